//! From a configuration and the prior state to a planned state.

use super::field::{Change, Kind, Role, Slot, Unset};
use super::{Field, Fields};
use crate::plugin::{Path, Value};

impl Fields {
    /// The planned block. An argument that means the same as before keeps its prior value, so that
    /// it shows no diff. Exports keep theirs too, until [`Fields::expecting_write`] says otherwise.
    pub fn plan(&self, config: &Value, prior: &Value) -> Value {
        self.map(|field| match field.role {
            Role::Computed | Role::Derived if prior.is_null() => Value::Unknown,
            Role::Computed | Role::Derived => prior.get(field.name).clone(),
            Role::Required | Role::Optional => {
                field.plan(config.get(field.name), prior.get(field.name))
            }
        })
    }

    /// `planned` with every export unknown that a write may change. In an `unfinished` object that
    /// includes the stable ones that have no value yet.
    pub fn expecting_write(&self, planned: &Value, unfinished: bool) -> Value {
        self.map(|field| {
            let value = planned.get(field.name);
            let stays = field.stable && !(unfinished && value.is_null());
            match &field.kind {
                _ if field.is_computed() && !stays => Value::Unknown,
                Kind::Nested(count, inner) if !field.is_computed() => {
                    count.map(value, |_, object| inner.expecting_write(object, unfinished))
                }
                _ => value.clone(),
            }
        })
    }

    /// The state of a data source: its arguments as configured, and its exports as `found`.
    pub fn answer(&self, config: &Value, found: &Value) -> Value {
        self.map(|field| if field.is_computed() { found } else { config }.get(field.name).clone())
    }

    /// The places where the plan changes something that cannot change.
    pub fn replacements(&self, prior: &Value, planned: &Value) -> Vec<Path> {
        let changed =
            self.iter().map(|field| (field, prior.get(field.name), planned.get(field.name)));
        changed.flat_map(|(field, prior, planned)| field.replacements(prior, planned)).collect()
    }
}

impl Field {
    fn plan(&self, config: &Value, prior: &Value) -> Value {
        match (&self.kind, config, &self.unset) {
            (Kind::Nested(count, inner), ..) => {
                count.map(config, |slot, object| inner.plan(object, count.object_at(prior, slot)))
            }
            (_, Value::Null, Unset::Null) => Value::Null,
            (_, Value::Null, Unset::Chosen) if prior.is_null() => Value::Unknown,
            (_, Value::Null, Unset::Chosen) => prior.clone(),
            // Terraform accepts the prior value in place of the configured one, unless it is null.
            _ if prior.is_set() && self.same(config, prior) => prior.clone(),
            (_, Value::Null, _) => self.absent(),
            _ => config.clone(),
        }
    }

    fn replacements(&self, prior: &Value, planned: &Value) -> Vec<Path> {
        match &self.kind {
            _ if self.is_computed() || self.same(prior, planned) => Vec::new(),
            _ if self.change == Change::Replace => vec![Path::to(self.name)],
            Kind::Nested(count, inner) => {
                let most = count.objects(prior).len().max(count.objects(planned).len()).max(1);
                let mut paths = Vec::new();
                for slot in (0..most).map(Slot::Index) {
                    let before = count.object_at(prior, slot);
                    let after =
                        if planned.is_unknown() { planned } else { count.object_at(planned, slot) };
                    let within = inner.replacements(before, after);
                    if !(within.is_empty() || before.is_set() && after.is_set()) {
                        // Terraform cannot follow a path into a block that is absent or unknown.
                        return vec![Path::to(self.name)];
                    }
                    paths.extend(within.iter().map(|path| count.path(self, slot).join(path)));
                }
                paths
            }
            _ => Vec::new(),
        }
    }
}
