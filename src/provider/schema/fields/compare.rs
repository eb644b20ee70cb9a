//! Equality by meaning, and the state that keeps the user's spelling.

use super::field::{Kind, Source, Unset, present};
use super::{Field, Fields};
use crate::plugin::Value;
use crate::provider::schema::formats::Format;

impl Fields {
    /// The top-level fields whose change would have to reach the service. An unknown value counts
    /// as changed.
    pub fn changed(&self, before: &Value, after: &Value) -> Vec<&Field> {
        self.iter()
            .filter(|field| !field.is_computed() && !matches!(field.source, Source::Local))
            .filter(|field| !field.same(before.get(field.name), after.get(field.name)))
            .collect()
    }

    /// The state for a `live` object: its values, spelled as in `prior` where they mean the same,
    /// and the fields that only Terraform knows. `prior` is null for an import.
    pub fn refreshed(&self, live: &Value, prior: &Value) -> Value {
        if prior.is_null() {
            return live.clone();
        }
        self.map(|field| field.refreshed(live.get(field.name), prior.get(field.name)))
    }

    /// A state with the default of each top-level field that it is too old to have.
    pub fn completed(&self, state: &Value) -> Value {
        let has = |name| state.entries().any(|(key, _)| key == name);
        self.map(
            |field| if has(field.name) { state.get(field.name).clone() } else { field.absent() },
        )
    }

    fn same(&self, one: &Value, other: &Value) -> bool {
        let mut arguments = self.iter().filter(|field| !field.is_computed());
        arguments.all(|field| field.same(one.get(field.name), other.get(field.name)))
    }

    /// Whether a block holds nothing but defaults.
    pub(super) fn is_blank(&self, object: &Value) -> bool {
        self.same(object, &Value::Null)
    }
}

impl Field {
    /// Whether two values of this field are known to mean the same.
    pub fn same(&self, one: &Value, other: &Value) -> bool {
        let (one, other) = (self.or_default(one), self.or_default(other));
        match &self.kind {
            _ if one.is_unknown() || other.is_unknown() => false,
            Kind::Text(format) => same_text(&**format, one, other),
            Kind::Int(_) | Kind::Number | Kind::Flag | Kind::Grouped => one == other,
            Kind::List(format) | Kind::Set(format) => {
                let covers = |all: &Value, part: &Value| {
                    part.items().iter().all(|item| twin(&**format, item, all).is_some())
                };
                covers(one, other) && covers(other, one)
            }
            Kind::Map { values, .. } => {
                present(one).count() == present(other).count()
                    && present(one).all(|(key, value)| same_text(&**values, value, other.get(key)))
            }
            Kind::Nested(count, inner) => {
                match (&count.objects(one)[..], &count.objects(other)[..]) {
                    ([(_, only)], []) | ([], [(_, only)]) => {
                        self.blank_is_absent && inner.is_blank(only)
                    }
                    (ones, others) => {
                        ones.len() == others.len()
                            && ones
                                .iter()
                                .all(|(slot, it)| inner.same(it, count.object_at(other, *slot)))
                    }
                }
            }
        }
    }

    fn or_default<'a>(&'a self, value: &'a Value) -> &'a Value {
        match (value, &self.unset) {
            (Value::Null, Unset::Default(default) | Unset::ServiceDefault(default)) => default,
            _ => value,
        }
    }

    fn refreshed(&self, live: &Value, prior: &Value) -> Value {
        // Null stands for a field that the state did not have yet, if the field has a default.
        let prior_or_default = || if prior.is_null() { self.absent() } else { prior.clone() };
        match &self.kind {
            _ if self.is_local() => prior_or_default(),
            _ if self.is_computed() => live.clone(),
            Kind::Nested(count, inner) if !live.is_empty() => count
                .map(live, |slot, object| inner.refreshed(object, count.object_at(prior, slot))),
            _ if self.same(live, prior) => prior_or_default(),
            Kind::List(format) | Kind::Set(format) if live.is_set() => Value::list(
                live.items()
                    .iter()
                    .map(|item| twin(&**format, item, prior).unwrap_or(item).clone()),
            ),
            _ => live.clone(),
        }
    }
}

/// The item of `list` that means the same as `item`.
fn twin<'a>(format: &dyn Format, item: &Value, list: &'a Value) -> Option<&'a Value> {
    list.items().iter().find(|candidate| same_text(format, item, candidate))
}

fn same_text(format: &dyn Format, one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => one == other || format.same(one, other),
        _ => one.is_null() && other.is_null(),
    }
}
