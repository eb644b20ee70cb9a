//! A plan, as it is saved, announced and shown.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use aksfleet::plugin::Value;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::consistency::differences;
use crate::state::State;

/// An object with this key stands for an unknown value in a saved plan.
const UNKNOWN: &str = "?";

#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    /// The configuration, which may be edited before the plan is applied.
    pub files: BTreeMap<String, String>,
    /// The state after the refresh.
    pub state: State,
    pub changes: BTreeMap<String, Change>,
    pub destroys: bool,
    #[serde(with = "with_unknowns")]
    pub outputs: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Change {
    pub action: Action,
    #[serde(with = "with_unknowns")]
    pub after: Value,
    pub private: Vec<u8>,
    /// The steps to each attribute that forces a replacement.
    pub replace_paths: Vec<Json>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Noop,
    Create,
    Update,
    Replace,
    Delete,
    Read,
    Import,
}

impl SavedPlan {
    pub fn read(file: &str) -> Self {
        serde_json::from_slice(&fs::read(file).expect("read the plan")).expect("a saved plan")
    }

    pub fn write(&self, file: Option<String>) {
        if let Some(file) = file {
            fs::write(file, json!(self).to_string()).expect("write the plan");
        }
    }

    /// Prints the events of `plan -json`.
    pub fn announce(&self) {
        for (address, Change { action, .. }) in &self.changes {
            let change = json!({ "resource": { "addr": address }, "action": action });
            println!("{}", json!({ "type": "planned_change", "change": change }));
        }
        let before = Value::Map(self.state.outputs.clone());
        let outputs = before.entries().chain(self.outputs.entries()).map(|(name, _)| {
            let is_same = before.get(name) == self.outputs.get(name);
            (name, json!({ "action": if is_same { Action::Noop } else { Action::Update } }))
        });
        println!("{}", json!({ "type": "outputs", "outputs": Json::from_iter(outputs) }));
    }

    /// The parts of `show -json` that the harness reads.
    pub fn json(&self) -> Json {
        let changes = self.changes.iter().map(|(address, Change { after, replace_paths, .. })| {
            let change = json!({
                "after": Json::from(after),
                "after_unknown": map_leaves(after, &|leaf| leaf.is_unknown().into()),
                "replace_paths": replace_paths,
            });
            json!({ "address": address, "change": change })
        });
        let known = self.outputs.entries().filter(|(_, value)| value.is_wholly_known());
        let outputs = known.map(|(name, value)| (name, json!({ "value": Json::from(value) })));
        json!({
            "resource_changes": Json::from_iter(changes),
            "planned_values": { "outputs": Json::from_iter(outputs) },
        })
    }

    /// What changes, for the message of a test that fails. It is not the CLI's text.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (address, change) in self.changes.iter().filter(|(_, it)| it.action != Action::Noop) {
            let _ = writeln!(text, "{:?} {address}", change.action);
            let before = self.state.objects.get(address).filter(|_| change.after.is_set());
            for (path, was, now) in
                before.iter().flat_map(|it| differences(&it.stored.value, &change.after))
            {
                let _ = writeln!(text, "  {path}: {was:?} -> {now:?}");
            }
        }
        text
    }
}

fn map_leaves(value: &Value, map: &impl Fn(&Value) -> Json) -> Json {
    match value {
        Value::List(items) => items.iter().map(|item| map_leaves(item, map)).collect(),
        Value::Map(_) => value.entries().map(|(key, it)| (key, map_leaves(it, map))).collect(),
        leaf => map(leaf),
    }
}

/// A value of a saved plan, with its unknown parts.
pub fn revive(json: &Json) -> Value {
    match json {
        Json::Object(entries) if entries.contains_key(UNKNOWN) => Value::Unknown,
        Json::Object(entries) => Value::object(entries.iter().map(|(key, it)| (key, revive(it)))),
        Json::Array(items) => Value::list(items.iter().map(revive)),
        leaf => leaf.into(),
    }
}

mod with_unknowns {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
        let mark = |it: &Value| if it.is_unknown() { json!({ UNKNOWN: true }) } else { it.into() };
        map_leaves(value, &mark).serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Value, D::Error> {
        Json::deserialize(from).map(|json| revive(&json))
    }
}
