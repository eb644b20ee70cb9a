//! What is known of each cluster. One comes into being when it is first named.

use std::collections::BTreeMap;

use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::id::{ClusterId, ResourceId, region};
use crate::json::{Json, decode};
use crate::pattern::Pattern;
use crate::sign_in::SUBSCRIPTION_ID;

pub const OLD_NODE_IMAGE: &str = "AKSUbuntu-2204gen2containerd-202601.07.0";
pub const LATEST_NODE_IMAGE: &str = "AKSUbuntu-2204gen2containerd-202606.08.0";

/// The sizes of machine that every region has, each with its family and its vCPUs.
pub const SIZES: [(&str, &str, u8); 4] = [
    ("Standard_D2s_v5", "standardDSv5Family", 2),
    ("Standard_D4s_v5", "standardDSv5Family", 4),
    ("Standard_D16s_v5", "standardDSv5Family", 16),
    ("Standard_E8s_v5", "standardESv5Family", 8),
];

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Allowed,
    Forbidden,
    Missing,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    Open,
    Shut,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum PowerState {
    Running,
    Stopped,
}

#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodePool {
    pub name: String,
    /// The control plane's, if not set.
    pub kubernetes_version: Option<String>,
    pub node_image_version: String,
    pub count: u32,
    pub vm_size: String,
    pub os_sku: String,
    pub max_surge: String,
    pub subnet_id: String,
}

impl Default for NodePool {
    fn default() -> Self {
        Self {
            name: "system".into(),
            kubernetes_version: None,
            node_image_version: OLD_NODE_IMAGE.into(),
            count: 3,
            vm_size: SIZES[1].0.into(),
            os_sku: "Ubuntu".into(),
            max_surge: "10%".into(),
            subnet_id: format!(
                "/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/rg-network/providers/Microsoft.Network/virtualNetworks/platform/subnets/nodes"
            ),
        }
    }
}

/// What a scenario can say about a cluster.
#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traits {
    pub access: Access,
    pub location: String,
    pub tags: BTreeMap<String, String>,
    pub kubernetes_version: String,
    pub power_state: PowerState,
    pub provisioning_state: String,
    pub support_plan: String,
    pub maintenance_window: Window,
    pub node_pools: Vec<NodePool>,
    pub auto_upgrade_channel: Option<String>,
    pub node_os_upgrade_channel: Option<String>,
    pub node_auto_provisioning: bool,
    pub overlay_network: bool,
    pub upgrades: Option<Vec<String>>,
    pub preview_upgrades: Vec<String>,
    pub upgrade_error: String,
    pub mesh_error: String,
    pub upgrade_ms: Option<u64>,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            access: Access::Allowed,
            location: "westeurope".into(),
            tags: BTreeMap::new(),
            kubernetes_version: "1.32.5".into(),
            power_state: PowerState::Running,
            provisioning_state: "Succeeded".into(),
            support_plan: "KubernetesOfficial".into(),
            maintenance_window: Window::Open,
            node_pools: vec![NodePool::default()],
            auto_upgrade_channel: None,
            node_os_upgrade_channel: None,
            node_auto_provisioning: false,
            overlay_network: true,
            upgrades: None,
            preview_upgrades: Vec::new(),
            upgrade_error: String::new(),
            mesh_error: String::new(),
            upgrade_ms: None,
        }
    }
}

impl Traits {
    pub fn pool_version<'a>(&'a self, pool: &'a NodePool) -> &'a str {
        pool.kubernetes_version.as_ref().unwrap_or(&self.kubernetes_version)
    }

    pub fn is_newer_than(&self, version: &str) -> bool {
        let versions =
            Version::parse(&self.kubernetes_version).ok().zip(Version::parse(version).ok());
        versions.is_some_and(|(current, other)| current > other)
    }
}

pub struct Cluster {
    pub id: ClusterId,
    pub traits: Traits,
    /// The member that it last joined as, which may be gone.
    pub member: Option<ResourceId>,
    pub settles_at: Timestamp,
    pub upgrades_under_way: u32,
}

/// A `[[clusters]]` entry: a merge patch on the traits of the clusters that it names.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ClusterEntry {
    name: Pattern,
    patch: Value,
}

impl TryFrom<Map<String, Value>> for ClusterEntry {
    type Error = String;

    fn try_from(mut keys: Map<String, Value>) -> Result<Self, String> {
        let name: String = decode("name", keys.remove("name").ok_or("missing field `name`")?)?;
        let fits_a_name = |letter: char| letter.is_ascii_alphanumeric() || "-_*".contains(letter);
        if name.is_empty() || !(name.contains('/') || name.chars().all(fits_a_name)) {
            return Err(format!("name: {name:?} matches no cluster's name or id"));
        }
        for (key, value) in &mut keys {
            if let Value::String(text) = value {
                *text = respelled(key, text)?;
            }
        }
        let entry = Self { name: name.into(), patch: keys.into() };
        let traits = entry.applied_to(&Traits::default())?;
        let pools = traits.node_pools.iter().filter_map(|pool| pool.kubernetes_version.as_ref());
        let offers = traits.upgrades.iter().flatten().chain(&traits.preview_upgrades);
        for version in pools.chain(offers).chain([&traits.kubernetes_version]) {
            Version::parse(version).map_err(|_| format!("{version:?} is not major.minor.patch"))?;
        }
        Ok(entry)
    }
}

/// A trait's text as AKS writes it, whatever its letter case.
fn respelled(key: &str, text: &str) -> Result<String, String> {
    let words: &[&str] = match key {
        "location" => return region(text).map_err(|why| format!("{key}: {why}")),
        "access" => &["allowed", "forbidden", "missing"],
        "maintenance_window" => &["open", "shut"],
        "power_state" => &["Running", "Stopped"],
        "provisioning_state" => &[
            "Succeeded",
            "Failed",
            "Canceled",
            "Creating",
            "Updating",
            "Upgrading",
            "Scaling",
            "Starting",
            "Stopping",
            "Deleting",
        ],
        "support_plan" => &["KubernetesOfficial", "AKSLongTermSupport"],
        "auto_upgrade_channel" => &["none", "patch", "stable", "rapid", "node-image"],
        "node_os_upgrade_channel" => &["None", "Unmanaged", "NodeImage", "SecurityPatch"],
        _ => return Ok(text.to_owned()),
    };
    let word = words.iter().find(|word| word.eq_ignore_ascii_case(text.trim()));
    word.map(|word| (*word).to_owned())
        .ok_or_else(|| format!("{key}: {text:?} is not one of {}", words.join(", ")))
}

impl ClusterEntry {
    fn applied_to(&self, traits: &Traits) -> Result<Traits, String> {
        let mut document = serde_json::to_value(traits).map_err(|error| error.to_string())?;
        document.merge(&self.patch);
        decode("", document)
    }

    fn apply(&self, cluster: &mut Cluster) {
        let matches = if self.name.has_slash() {
            self.name.matches(&cluster.id.to_string())
        } else {
            self.name.matches(&cluster.id.name)
        };
        if matches && let Ok(traits) = self.applied_to(&cluster.traits) {
            cluster.traits = traits;
        }
    }
}

#[derive(Default)]
pub struct Clusters {
    entries: Vec<ClusterEntry>,
    known: BTreeMap<String, Cluster>,
}

impl Clusters {
    pub fn change(&mut self, entries: Vec<ClusterEntry>) {
        for entry in entries {
            self.known.values_mut().for_each(|cluster| entry.apply(cluster));
            self.entries.push(entry);
        }
    }

    pub fn get(&mut self, id: &ClusterId) -> &mut Cluster {
        self.get_or_make(id, Traits::default)
    }

    /// The scenario's entries apply on top of a new cluster's `traits`.
    pub(super) fn get_or_make(
        &mut self,
        id: &ClusterId,
        traits: impl FnOnce() -> Traits,
    ) -> &mut Cluster {
        self.known.entry(id.key()).or_insert_with(|| {
            let mut cluster = Cluster {
                id: id.clone(),
                traits: traits(),
                member: None,
                settles_at: Timestamp::MIN,
                upgrades_under_way: 0,
            };
            self.entries.iter().for_each(|entry| entry.apply(&mut cluster));
            cluster
        })
    }

    pub fn known(&self, id: &ClusterId) -> Option<&Cluster> {
        self.known.get(&id.key())
    }

    /// The clusters whose key starts with `prefix`, in order, from the key `prefix + from` on.
    pub fn under<'a>(
        &'a self,
        prefix: &'a str,
        from: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Cluster)> + use<'a> {
        let later = self.known.range(format!("{prefix}{from}")..);
        later.map_while(move |(key, cluster)| Some((key.strip_prefix(prefix)?, cluster)))
    }

    pub fn all(&self) -> impl Iterator<Item = &Cluster> {
        self.known.values()
    }
}
