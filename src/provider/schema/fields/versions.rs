//! What in a block needs a newer API version than the one in use.

use super::field::{Kind, Unset};
use super::{Field, Fields};
use crate::plugin::{Path, Value};
use crate::provider::schema::Api;

/// An argument that is set, and that a generation of the API lacks.
pub struct NewerUse {
    pub path: Path,
    pub since: Api,
    /// Whether it only spells out what the service assumes anyway.
    pub is_default: bool,
}

impl Fields {
    /// The arguments in `object` that `api` lacks.
    pub fn newer_uses(&self, object: &Value, api: Api) -> Vec<NewerUse> {
        let arguments = self.iter().filter(|field| !field.is_computed());
        arguments.flat_map(|field| field.newer_uses(object.get(field.name), api)).collect()
    }

    /// The first generation that has every argument.
    pub fn newest(&self) -> Api {
        let of_each = self.iter().filter(|field| !field.is_computed()).map(|field| {
            let within =
                if let Kind::Nested(_, inner) = &field.kind { inner.newest() } else { field.since };
            field
                .newer_values
                .iter()
                .map(|(_, since)| *since)
                .fold(within.max(field.since), Ord::max)
        });
        of_each.max().unwrap_or(Api::Original)
    }
}

impl Field {
    fn newer_uses(&self, value: &Value, api: Api) -> Vec<NewerUse> {
        let is_unset = matches!(&self.unset, Unset::Default(default) if default == value);
        if !value.is_set() || value.is_empty() || is_unset {
            return Vec::new();
        }
        let of_value =
            self.newer_values.iter().filter(|(word, _)| self.same(value, &(*word).into()));
        let since = of_value.map(|(_, since)| *since).fold(self.since, Ord::max);
        match &self.kind {
            _ if since > api => {
                let is_default = self.same(value, &Value::Null);
                vec![NewerUse { path: Path::to(self.name), since, is_default }]
            }
            Kind::Nested(count, inner) => (count.objects(value).into_iter())
                .flat_map(|(slot, object)| {
                    let (block, uses) = (count.path(self, slot), inner.newer_uses(object, api));
                    uses.into_iter().map(move |it| NewerUse { path: block.join(&it.path), ..it })
                })
                .collect(),
            _ => Vec::new(),
        }
    }
}
