//! The `api_version` and `kind` of a `resource_selector`, and other forms that the hub's JSON has.

use serde_json::Value as Json;

use crate::plugin::Value;
use crate::provider::schema::formats::{API_VERSION_TEXT, KIND_NAME};
use crate::provider::schema::{Attribute, Blocks, Codec, Field, Text};

pub const RESOURCE_SELECTOR: Attribute<Blocks> = Attribute::new("resource_selector");
pub const API_VERSION: Attribute<Text> = Attribute::new("api_version");
pub const KIND: Attribute<Text> = Attribute::new("kind");

/// The hub takes a number or a percentage, and no number in quotes.
pub const INT_OR_STRING: Codec = Codec {
    read: |json| json.as_str().map_or_else(|| json.to_string(), str::to_owned).into(),
    write: |text| {
        let text = text.as_str().unwrap_or_default();
        text.parse::<i64>().map_or_else(|_| text.into(), Json::from)
    },
};

/// By group, Kubernetes' own kinds that lie outside namespaces, and those that lie in one.
const BUILT_IN: [(&str, &str, &str); 10] = [
    (
        "",
        "Namespace Node PersistentVolume",
        "ConfigMap Endpoints LimitRange PersistentVolumeClaim Pod ResourceQuota Secret Service \
         ServiceAccount",
    ),
    ("apps", "", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("batch", "", "CronJob Job"),
    ("autoscaling", "", "HorizontalPodAutoscaler"),
    ("policy", "", "PodDisruptionBudget"),
    ("networking.k8s.io", "IngressClass", "Ingress NetworkPolicy"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding", "Role RoleBinding"),
    ("apiextensions.k8s.io", "CustomResourceDefinition", ""),
    ("scheduling.k8s.io", "PriorityClass", ""),
    ("storage.k8s.io", "StorageClass", ""),
];

/// A kind of object, as a selector names it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SelectedKind<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
}

impl<'a> SelectedKind<'a> {
    pub const NAMESPACE: Self = Self { api_version: "v1", kind: "Namespace" };

    pub fn fields() -> [Field; 2] {
        [
            Field::text(API_VERSION, API_VERSION_TEXT, "The objects' `apiVersion`.")
                .arm("apiVersion")
                .required(),
            Field::text(KIND, KIND_NAME, "Their `kind`.").arm("kind").required(),
        ]
    }

    pub fn read(selector: &'a Value) -> Option<Self> {
        Some(Self { api_version: API_VERSION.known(selector)?, kind: KIND.known(selector)? })
    }

    /// Whether its objects lie in namespaces, if that is known without asking a hub.
    pub fn is_namespaced(self) -> Option<bool> {
        let (_, outside, inside) = BUILT_IN.iter().find(|it| it.0 == split(self.api_version).0)?;
        let is_in = |kinds: &str| kinds.split(' ').any(|kind| kind == self.kind);
        (is_in(outside) || is_in(inside)).then(|| is_in(inside))
    }
}

/// The `apiVersion` of a group, which may be empty, and a version.
pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Gives one of the hub's selectors the `apiVersion` that the fields read.
pub fn join_api_version(selector: &mut Json) {
    let [group, version] = ["group", "version"].map(|it| selector[it].as_str().unwrap_or_default());
    selector["apiVersion"] = api_version(group, version).into();
}

/// The reverse of [`join_api_version`].
pub fn split_api_version(selector: &mut Json) {
    let joined = take(selector, "apiVersion");
    let (group, version) = split(joined.as_str().unwrap_or_default());
    (selector["group"], selector["version"]) = (group.into(), version.into());
}

/// Removes a key, and gives its value or null.
pub fn take(object: &mut Json, key: &str) -> Json {
    object.as_object_mut().and_then(|entries| entries.remove(key)).unwrap_or_default()
}

/// The objects in the list at a JSON pointer.
pub fn objects_at<'a>(
    json: &'a mut Json,
    pointer: &str,
) -> impl Iterator<Item = &'a mut Json> + use<'a> {
    let list = json.pointer_mut(pointer).and_then(Json::as_array_mut);
    list.into_iter().flatten().filter(|item| item.is_object())
}
