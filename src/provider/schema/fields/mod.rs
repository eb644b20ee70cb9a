//! Says each field once.
//!
//! A [`Field`] holds a name, type, description, ARM path, checks, default, equality and replace
//! rule. The other files here derive one thing each from that: the schema, validation, comparison,
//! the plan, ARM's JSON, and HCL for messages.

mod arm_json;
mod compare;
mod field;
mod hcl;
mod plan;
mod schema;
#[cfg(test)]
mod tests;
mod validate;
mod versions;

pub use arm_json::{Codec, OWN_LABELS};
pub use field::Field;
pub use validate::{BlockDiagnostics, Declared, Rule};

/// The fields of one block, and the rules that tie them together.
#[derive(Clone, Default)]
pub struct Fields {
    fields: Vec<Field>,
    rules: Vec<Rule>,
}

impl Fields {
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self::default().and(fields)
    }

    /// Adds fields.
    pub fn and(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    /// Adds a check that spans several fields.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Field> {
        self.iter().find(|field| field.name == name)
    }

    /// What a data source shows of these fields: all that the object itself holds, as exports.
    pub fn as_computed(&self) -> Self {
        Self::new(self.iter().filter(|field| !field.is_local()).cloned().map(Field::computed))
    }

    pub fn without(mut self, name: &str) -> Self {
        self.fields.retain(|field| field.name != name);
        self
    }

    /// Puts `first` in front, in place of any fields of the same names.
    pub fn led_by(mut self, first: impl IntoIterator<Item = Field>) -> Self {
        let first = Self::new(first);
        self.fields.retain(|field| first.get(field.name).is_none());
        Self { fields: first.and(self.fields).fields, rules: self.rules }
    }
}

impl<const N: usize> From<[Field; N]> for Fields {
    fn from(fields: [Field; N]) -> Self {
        Self::new(fields)
    }
}
