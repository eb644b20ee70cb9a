//! A placement, an override, a strategy or a budget, as the hub has it.

use std::collections::BTreeMap;

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::FIELD_MANAGER;
use crate::fleet::placement::{Progress, Status};

/// Azure marks what it makes for a managed namespace with this label.
const MANAGED_BY: (&str, &str) = ("fleet.azure.com/managed-by", "arm");

/// What this provider needs of an object. Its status is condensed as soon as it has been parsed.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Whole")]
pub struct Object {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    /// Whether it has been deleted, and only its finalizers hold it.
    pub is_deleting: bool,
    pub finalizers: Vec<String>,
    /// Whether it belongs to a managed namespace.
    pub is_managed_by_azure: bool,
    /// Whether this provider has ever written it.
    pub is_written_by_us: bool,
    /// The labels that this provider has written.
    pub own_labels: BTreeMap<String, String>,
    /// Those under [`FIELD_MANAGER`]. Others can hold a copy of the whole object.
    pub annotations: BTreeMap<String, String>,
    pub spec: Value,
    /// Only a placement has a status. That of any other is the default.
    pub progress: Progress,
}

impl Object {
    pub fn annotation(&self, key: &str) -> Option<&String> {
        self.annotations.get(key)
    }

    /// Whether each of these annotations has its value, or is absent if it has none.
    pub fn has_annotations(&self, wanted: &[(&str, Option<String>)]) -> bool {
        wanted.iter().all(|(key, value)| self.annotation(key) == value.as_ref())
    }
}

#[derive(Deserialize)]
struct Whole {
    metadata: ObjectMeta,
    spec: Map<String, Value>,
    #[serde(default)]
    status: Status,
}

impl From<Whole> for Object {
    fn from(Whole { metadata, spec, status }: Whole) -> Self {
        let (key, azure) = MANAGED_BY;
        let ours = || {
            let entries = metadata.managed_fields.iter().flatten();
            entries.filter(|it| it.manager.as_deref() == Some(FIELD_MANAGER))
        };
        let mut own_labels = metadata.labels.clone().unwrap_or_default();
        own_labels.retain(|key, _| {
            let mut fields = ours().filter_map(|it| it.fields_v1.as_ref());
            fields.any(|it| it.0["f:metadata"]["f:labels"][format!("f:{key}")].is_object())
        });
        let mut annotations = metadata.annotations.clone().unwrap_or_default();
        annotations.retain(|key, _| key.split('/').next() == Some(FIELD_MANAGER));
        Self {
            own_labels,
            annotations,
            is_written_by_us: ours().next().is_some(),
            is_managed_by_azure: metadata
                .labels
                .iter()
                .any(|it| it.get(key).is_some_and(|by| by == azure)),
            is_deleting: metadata.deletion_timestamp.is_some(),
            name: metadata.name.unwrap_or_default(),
            namespace: metadata.namespace,
            uid: metadata.uid.unwrap_or_default(),
            resource_version: metadata.resource_version.unwrap_or_default(),
            finalizers: metadata.finalizers.unwrap_or_default(),
            spec: spec.into(),
            progress: status.progress(metadata.generation.unwrap_or_default()),
        }
    }
}
