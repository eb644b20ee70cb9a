//! What a run does to each cluster.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fleet::Version;
use crate::fleet::upgrade::Request;

/// A run's `managedClusterUpdate`. Two that mean the same display the same, as `Full 1.33.2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct ClusterUpdate {
    pub kind: String,
    pub version: Option<Version>,
    pub image_selection: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    custom_images: BTreeSet<String>,
    /// For a staged run, the index of the snapshot that it releases, once that is settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<u32>,
}

impl ClusterUpdate {
    pub fn new(kind: &str, version: Option<Version>, image_selection: Option<String>) -> Self {
        Self { kind: kind.to_owned(), version, image_selection, ..Self::default() }
    }

    pub fn of_snapshot(snapshot: Option<u32>) -> Self {
        Self { kind: "Release".to_owned(), snapshot, ..Self::default() }
    }

    /// As a run's `managedClusterUpdate`. No upgrade names images of its own.
    pub fn to_arm(&self) -> Value {
        let mut update = json!({ "upgrade": { "type": self.kind } });
        if let Some(version) = self.version {
            update["upgrade"]["kubernetesVersion"] = json!(version);
        }
        if let Some(kind) = &self.image_selection {
            update["nodeImageSelection"] = json!({ "type": kind });
        }
        update
    }

    /// Reads it from the body of a run.
    pub fn from_arm(body: &Value) -> Self {
        let update = &body["properties"]["managedClusterUpdate"];
        let (upgrade, images) = (&update["upgrade"], &update["nodeImageSelection"]);
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let custom = images["customNodeImageVersions"].as_array().into_iter().flatten();
        Self {
            kind: text(&upgrade["type"]).unwrap_or_default(),
            version: upgrade["kubernetesVersion"].as_str().and_then(|it| it.parse().ok()),
            image_selection: text(&images["type"]),
            custom_images: custom.filter_map(|image| text(&image["version"])).collect(),
            snapshot: None,
        }
    }

    /// Whether both take a cluster to the same version in the same way, whatever images they pick.
    pub fn is_same_upgrade(&self, other: &Self) -> bool {
        self.version == other.version && self.kind.eq_ignore_ascii_case(&other.kind)
    }

    /// Whether a request could have this hop. A person can edit a run before its start, so the
    /// run's name does not tell.
    pub fn is_hop_of(&self, request: &Request) -> bool {
        request.release.is_some()
            || (self.kind.eq_ignore_ascii_case(request.kind()) && self.version <= request.version)
    }

    pub fn touches_nodes(&self) -> bool {
        !self.kind.eq_ignore_ascii_case("ControlPlaneOnly")
    }
}

impl fmt::Display for ClusterUpdate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))?;
        self.image_selection.iter().try_for_each(|kind| write!(f, ", {kind} images"))?;
        self.custom_images.iter().try_for_each(|image| write!(f, " {image}"))
    }
}
