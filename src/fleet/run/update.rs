//! What a run does to each cluster.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::fleet::Version;

/// A run's `managedClusterUpdate`. Two that mean the same display the same, as `Full 1.33.2`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterUpdate {
    pub kind: String,
    pub version: Option<Version>,
    image_selection: Option<String>,
    custom_images: BTreeSet<String>,
}

impl ClusterUpdate {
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
        }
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
