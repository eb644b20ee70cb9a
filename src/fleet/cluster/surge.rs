//! The nodes that an upgrade adds for a while, and the addresses that each of them takes.

use serde_json::Value;

use super::{is, text};
use crate::fleet::Version;

/// From this minor version on, AKS tries a surge that does not fit again with one node.
const RETRIES_WITH_ONE: &str = "1.35";
/// A pod subnet gives a node its addresses in blocks of this size.
const BLOCK: u64 = 16;
const DEFAULT_MAX_PODS: u64 = 30;

/// What one node pool needs for its surge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surge {
    pub pool_size: u64,
    nodes: u64,
    /// AKS does not surge less than this, before it retries.
    sure_nodes: u64,
    /// In lower case.
    pub vm_size: Option<String>,
    /// Each subnet's id in lower case, with the addresses that one node takes in it.
    pub subnets: Vec<(String, u64)>,
}

impl Surge {
    pub(super) fn from_arm(pool: &Value, network: &Value) -> Self {
        let (pool_size, settings) = (pool["count"].as_u64().unwrap_or(0), &pool["upgradeSettings"]);
        let share = |value: &Value| {
            let text = value.as_str()?.trim();
            Some(match text.strip_suffix('%') {
                Some(percent) => pool_size.saturating_mul(percent.parse().ok()?).div_ceil(100),
                None => text.parse().ok()?,
            })
        };
        let most = if is(&pool["scaleSetPriority"], "Spot") { 0 } else { pool_size };
        // Unset, it is a tenth by the API's reference and one node by AKS's own.
        let (set, may_do_without) =
            (share(&settings["maxSurge"]), share(&settings["maxUnavailable"]) > Some(0));

        let max_pods = pool["maxPods"].as_u64().unwrap_or(DEFAULT_MAX_PODS).saturating_add(1);
        let pod_subnet = text(&pool["podSubnetID"]);
        let shares_subnet = is(&network["networkPlugin"], "azure")
            && text(&network["networkPluginMode"]).is_none()
            && pod_subnet.is_none();
        let in_blocks = is(&pool["podIPAllocationMode"], "StaticBlock");
        let subnets = [
            (text(&pool["vnetSubnetID"]), if shares_subnet { max_pods } else { 1 }),
            (
                pod_subnet,
                if in_blocks { max_pods.div_ceil(BLOCK).saturating_mul(BLOCK) } else { BLOCK },
            ),
        ];
        Self {
            pool_size,
            nodes: set.unwrap_or(pool_size.div_ceil(10)).min(most),
            sure_nodes: if may_do_without { 0 } else { set.unwrap_or(1).min(most) },
            vm_size: text(&pool["vmSize"]).map(|it| it.to_lowercase()),
            subnets: subnets
                .into_iter()
                .filter_map(|(id, each)| Some((id?.to_lowercase(), each)))
                .collect(),
        }
    }

    /// The fewest nodes that an upgrade to `version` can do with, and the number that it asks for.
    pub fn nodes(&self, version: Option<Version>) -> [u64; 2] {
        let retries = version.is_none_or(|it| Some(it) >= RETRIES_WITH_ONE.parse().ok());
        [if retries { self.sure_nodes.min(1) } else { self.sure_nodes }, self.nodes]
    }
}

/// How many nodes the pod range has room for, if each takes a /24 of it.
pub(super) fn pod_ranges(network: &Value) -> Option<u64> {
    let is_overlay =
        is(&network["networkPluginMode"], "overlay") || is(&network["networkPlugin"], "kubenet");
    let prefix: u32 =
        network["podCidr"].as_str().filter(|_| is_overlay)?.split_once('/')?.1.parse().ok()?;
    Some(1 << 24_u32.checked_sub(prefix)?)
}
