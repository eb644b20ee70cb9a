//! A placement or an override, as the hub has it.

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
    pub spec: Value,
    /// An override has no status, so its progress is always the default.
    pub progress: Progress,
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
        let mut managers = metadata.managed_fields.iter().flatten().flat_map(|it| &it.manager);
        Self {
            is_written_by_us: managers.any(|manager| manager == FIELD_MANAGER),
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
