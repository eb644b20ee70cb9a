//! State, in the layout of the CLI's own file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use aksfleet::plugin::{Stored, Value};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::module::is_data;

const FILE: &str = "terraform.tfstate";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Json", into = "Json")]
pub struct State {
    /// By the address of the instance, such as `aksfleet_member.all["a"]`.
    pub objects: BTreeMap<String, Object>,
    pub outputs: BTreeMap<String, Value>,
}

#[derive(Clone, Default)]
pub struct Object {
    pub stored: Stored,
    pub schema_version: i64,
    pub is_tainted: bool,
    /// The resources that must outlive it.
    pub dependencies: BTreeSet<String>,
}

impl State {
    pub fn read() -> Self {
        let parse = |text: String| serde_json::from_str(&text).expect("state is JSON");
        fs::read_to_string(FILE).map(parse).unwrap_or_default()
    }

    pub fn write(&self) {
        fs::write(FILE, json!(self).to_string()).expect("write the state");
    }
}

/// The address of an instance's resource, and the instance's key or null.
pub fn split(address: &str) -> (&str, Json) {
    match address.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some((resource, key)) => (resource, key.parse().expect("a number or a string")),
        None => (address, Json::Null),
    }
}

/// The reverse of [`split`].
pub fn join(resource: &str, key: &Json) -> String {
    if key.is_null() { resource.to_owned() } else { format!("{resource}[{key}]") }
}

impl From<Json> for State {
    fn from(file: Json) -> Self {
        let mut state = Self::default();
        for resource in file["resources"].as_array().into_iter().flatten() {
            let [mode, ty, name] = ["mode", "type", "name"].map(|it| resource[it].as_str());
            let parts = [mode.filter(|mode| *mode == "data"), ty, name];
            let address = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
            for instance in resource["instances"].as_array().into_iter().flatten() {
                let private = instance["private"].as_str().unwrap_or_default();
                let private = BASE64_STANDARD.decode(private).expect("Base64");
                let object = Object {
                    stored: Stored { value: Value::from(&instance["attributes"]), private },
                    schema_version: instance["schema_version"].as_i64().unwrap_or_default(),
                    is_tainted: instance["status"] == "tainted",
                    dependencies: BTreeSet::deserialize(&instance["dependencies"])
                        .unwrap_or_default(),
                };
                state.objects.insert(join(&address, &instance["index_key"]), object);
            }
        }
        for (name, output) in Value::from(&file["outputs"]).entries() {
            state.outputs.insert(name.to_owned(), output.get("value").clone());
        }
        state
    }
}

impl From<State> for Json {
    fn from(state: State) -> Self {
        let mut instances: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (address, object) in &state.objects {
            let (resource, key) = split(address);
            let mut instance = json!({
                "status": object.is_tainted.then_some("tainted"),
                "schema_version": object.schema_version,
                "attributes": Json::from(&object.stored.value),
                "private": BASE64_STANDARD.encode(&object.stored.private),
                "dependencies": object.dependencies,
            });
            if !key.is_null() {
                instance["index_key"] = key;
            }
            instances.entry(resource).or_default().push(instance);
        }
        let resources = instances.into_iter().map(|(address, instances)| {
            let mode = if is_data(address) { "data" } else { "managed" };
            let mut parts = address.rsplit('.');
            let (name, ty) = (parts.next(), parts.next());
            json!({ "mode": mode, "type": ty, "name": name, "instances": instances })
        });
        let outputs = state.outputs.iter();
        let outputs = outputs.map(|(name, value)| (name, json!({ "value": Json::from(value) })));
        json!({ "resources": Json::from_iter(resources), "outputs": Json::from_iter(outputs) })
    }
}
