//! AKS clusters, the versions on offer to them, and their way to a version.

mod history;
mod id;
mod limits;
mod member_name;
mod offer;
pub mod readiness;
mod route;
mod surge;
#[cfg(test)]
mod tests;

use std::fmt;

use serde_json::Value;

pub use history::{History, LastUpgrade};
pub use id::ClusterId;
pub use member_name::member_name;
pub use offer::{Offer, Region, Support, Upgrade, offered_upgrades};
pub use route::{Hop, NotOffered, Route};
pub use surge::Surge;

use super::Version;

/// The operations that are known to change no version. Any other may be an upgrade.
const NO_UPGRADE: [&str; 6] =
    ["Creating", "Updating", "Scaling", "Starting", "Stopping", "Deleting"];

/// What an upgrade depends on, of an AKS cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    /// The short name of its region, such as `westeurope`.
    pub location: String,
    /// The version that the control plane runs.
    pub version: Option<Version>,
    pub power: Option<Power>,
    pub provisioning: Provisioning,
    pub plan: SupportPlan,
    /// The auto-upgrade channel by which it upgrades itself, if it does.
    pub upgrade_channel: Option<String>,
    /// With node auto-provisioning, Fleet Manager can upgrade only the control plane.
    pub auto_provisions_nodes: bool,
    /// An AKS Automatic cluster has both of those, and can turn neither off.
    pub is_automatic: bool,
    /// In lower case.
    pub node_resource_group: Option<String>,
    /// How many nodes its pod range has room for, if that sets a limit.
    pub pod_ranges: Option<u64>,
    pub node_pools: Vec<NodePool>,
}

/// One of a cluster's node pools.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePool {
    pub name: String,
    pub version: Option<Version>,
    pub node_image: Option<String>,
    /// Its `osSKU`.
    pub system: Option<String>,
    pub surge: Surge,
    pub provisioning: Provisioning,
}

/// Whether a cluster is switched on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Power {
    Running,
    Stopped,
    /// A word that this release does not know, which counts as busy.
    Other(String),
}

/// Where an object is in its last operation, with Azure's word for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Provisioning {
    /// By ARM's rules, an object with no state has also finished.
    #[default]
    Succeeded,
    Failed(String),
    /// Any other word, known or not.
    Busy(String),
}

/// Which versions AKS supports a cluster on. Long-term support needs the Premium tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SupportPlan {
    #[default]
    Community,
    LongTerm,
}

impl Cluster {
    /// Reads the body of a managed cluster.
    pub fn from_arm(cluster: &Value) -> Self {
        let properties = &cluster["properties"];
        let location = cluster["location"].as_str().unwrap_or_default().to_lowercase();
        let network = &properties["networkProfile"];
        let channel = &properties["autoUpgradeProfile"]["upgradeChannel"];
        Self {
            location: location.chars().filter(char::is_ascii_alphanumeric).collect(),
            version: version(&properties["currentKubernetesVersion"])
                .or_else(|| version(&properties["kubernetesVersion"])),
            power: properties["powerState"]["code"].as_str().map(Power::parse),
            provisioning: Provisioning::of(properties),
            plan: SupportPlan::parse(&properties["supportPlan"]).unwrap_or_default(),
            upgrade_channel: text(channel).filter(|_| !is(channel, "none")),
            auto_provisions_nodes: is(&properties["nodeProvisioningProfile"]["mode"], "Auto"),
            is_automatic: is(&cluster["sku"]["name"], "Automatic"),
            node_resource_group: text(&properties["nodeResourceGroup"]).map(|it| it.to_lowercase()),
            pod_ranges: surge::pod_ranges(network),
            node_pools: items(&properties["agentPoolProfiles"])
                .map(|it| NodePool::from_arm(it, network))
                .collect(),
        }
    }

    /// Whether the control plane has yet to reach `target`. Only then does the offer matter.
    pub fn is_behind(&self, target: Version) -> bool {
        self.version.is_some_and(|current| current < target && !target.includes(current))
    }

    /// Whether its last operation failed, on the cluster or on a node pool.
    pub fn has_failed(&self) -> bool {
        self.states().any(|state| matches!(state, Provisioning::Failed(_)))
    }

    /// Whether the versions that it shows may be only the aim of an upgrade. AKS shows them as soon
    /// as one begins, and keeps them if it fails.
    pub fn is_half_upgraded(&self) -> bool {
        self.states().any(|state| match state {
            Provisioning::Succeeded => false,
            Provisioning::Failed(_) => true,
            Provisioning::Busy(word) => !NO_UPGRADE.iter().any(|it| it.eq_ignore_ascii_case(word)),
        })
    }

    fn states(&self) -> impl Iterator<Item = &Provisioning> {
        self.node_pools.iter().map(|pool| &pool.provisioning).chain([&self.provisioning])
    }

    /// The names of the node pools that run an older version than the control plane.
    pub fn lagging_pools(&self) -> Vec<String> {
        let lags = |pool: &&NodePool| {
            let versions = pool.version.zip(self.version);
            versions.is_some_and(|(own, plane)| own < plane && !own.includes(plane))
        };
        self.node_pools.iter().filter(lags).map(|pool| pool.name.clone()).collect()
    }

    /// The oldest Kubernetes version on any node pool.
    pub fn oldest_node_version(&self) -> Option<Version> {
        self.node_pools.iter().filter_map(|pool| pool.version).min()
    }

    /// The node image with the earliest date, whatever its operating system.
    pub fn oldest_node_image(&self) -> Option<&str> {
        let images = self.node_pools.iter().filter_map(|pool| pool.node_image.as_deref());
        images.min_by_key(|image| (image_date(image).unwrap_or(u64::MAX), *image))
    }
}

/// An image's date as the number `YYYYMMDD`. Linux images end in `202601.07.0`, or in `2023.01.07`
/// if they are old, and Windows images in a build and a date, as in `20348.2582.240716`.
fn image_date(image: &str) -> Option<u64> {
    let numbers = image.rsplit('-').next()?.split('.').map(|part| part.parse::<u32>().ok());
    match numbers.map(|number| number.map(u64::from)).collect::<Option<Vec<_>>>()?[..] {
        [_, _, date @ 100_000..=999_999] => Some(20_000_000 + date),
        [month @ 100_000..=999_999, day, _] => Some(month * 100 + day),
        [year @ 1000..=9999, month, day] => Some(year * 10_000 + month * 100 + day),
        _ => None,
    }
}

impl NodePool {
    fn from_arm(pool: &Value, network: &Value) -> Self {
        let node_image = text(&pool["nodeImageVersion"]);
        // An older Windows pool may name its system only in its image.
        let in_image =
            node_image.as_deref().and_then(|it| it.strip_prefix("AKSWindows-")?.get(..4));
        Self {
            system: text(&pool["osSKU"]).or(in_image.map(|year| format!("Windows{year}"))),
            surge: Surge::from_arm(pool, network),
            name: text(&pool["name"]).unwrap_or_default(),
            version: version(&pool["currentOrchestratorVersion"])
                .or_else(|| version(&pool["orchestratorVersion"])),
            node_image,
            provisioning: Provisioning::of(pool),
        }
    }
}

impl Power {
    fn parse(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "running" => Self::Running,
            "stopped" => Self::Stopped,
            _ => Self::Other(word.to_owned()),
        }
    }
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "Running",
            Self::Stopped => "Stopped",
            Self::Other(word) => word,
        })
    }
}

impl Provisioning {
    /// Reads the `provisioningState` among an object's properties.
    pub fn of(properties: &Value) -> Self {
        let word = properties["provisioningState"].as_str().unwrap_or("Succeeded");
        match word.to_lowercase().as_str() {
            "succeeded" => Self::Succeeded,
            "failed" | "canceled" => Self::Failed(word.to_owned()),
            _ => Self::Busy(word.to_owned()),
        }
    }
}

impl SupportPlan {
    fn parse(word: &Value) -> Option<Self> {
        let plans =
            [("KubernetesOfficial", Self::Community), ("AKSLongTermSupport", Self::LongTerm)];
        plans.into_iter().find(|(name, _)| is(word, name)).map(|(_, plan)| plan)
    }
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn version(text: &Value) -> Option<Version> {
    text.as_str()?.parse().ok()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
