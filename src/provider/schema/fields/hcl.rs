//! Values as HCL, for messages that print the fix.

use super::Field;
use super::field::{Kind, Role};
use crate::fleet::spelling::as_hcl;
use crate::plugin::Value;

impl Field {
    /// The lines that give this field `value`, indented so that the CLI does not wrap them.
    pub fn hcl(&self, value: &Value) -> String {
        let lines: Vec<_> = self.hcl_lines(value).iter().map(|line| format!("  {line}")).collect();
        lines.join("\n")
    }

    fn hcl_lines(&self, value: &Value) -> Vec<String> {
        match &self.kind {
            _ if matches!(self.role, Role::Computed | Role::Derived) => Vec::new(),
            Kind::Nested(count, inner) => (count.objects(value).into_iter())
                .flat_map(|(_, object)| {
                    let body =
                        inner.iter().flat_map(|field| field.hcl_lines(object.get(field.name)));
                    let body = body.map(|line| format!("  {line}"));
                    [format!("{} {{", self.name)].into_iter().chain(body).chain(["}".to_owned()])
                })
                .collect(),
            _ if self.role == Role::Optional && self.same(value, &Value::Null) => Vec::new(),
            _ => vec![format!("{} = {}", self.name, expression(value))],
        }
    }
}

pub(super) fn expression(value: &Value) -> String {
    match value {
        Value::Decimal(digits) => digits.clone(),
        _ => as_hcl(&value.into()),
    }
}
