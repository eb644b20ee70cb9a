//! A cluster as ARM shows it.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Cluster, NodePool};
use crate::api::id::ARC_TYPE;
use crate::json::{Json, compact};

/// The fields that no scenario changes. They give a body the size of a real one.
static CLUSTER: LazyLock<Value> = LazyLock::new(|| template(include_str!("cluster.json")));
static NODE_POOL: LazyLock<Value> = LazyLock::new(|| template(include_str!("node_pool.json")));

fn template(json: &str) -> Value {
    serde_json::from_str(json).expect("the template is JSON")
}

fn merged(mut template: Value, own: &Value) -> Value {
    template.merge(own);
    template
}

impl Cluster {
    pub fn describe(&self, now: Timestamp) -> Value {
        let traits = &self.traits;
        let state = match self.upgrades_under_way {
            1.. => "Upgrading",
            0 if now < self.settles_at => "Updating",
            0 => &traits.provisioning_state,
        };
        let common = json!({
            "id": self.id.to_string(),
            "name": self.id.name,
            "location": traits.location,
            "tags": (!traits.tags.is_empty()).then_some(&traits.tags),
            "properties": { "provisioningState": state, "kubernetesVersion": traits.kubernetes_version },
        });
        merged(if self.id.is_arc { self.arc_fields() } else { self.aks_fields(state) }, &common)
    }

    pub fn node_resource_group(&self) -> String {
        format!("MC_{}_{}_{}", self.id.group, self.id.name, self.traits.location)
    }

    fn arc_fields(&self) -> Value {
        let nodes: u64 = self.traits.node_pools.iter().map(|pool| u64::from(pool.count)).sum();
        json!({
            "type": ARC_TYPE.to_lowercase(),
            "identity": CLUSTER["identity"],
            "properties": {
                "agentPublicKeyCertificate": "",
                "connectivityStatus": "Connected",
                "distribution": "generic",
                "totalNodeCount": nodes,
            },
        })
    }

    fn aks_fields(&self, state: &str) -> Value {
        let traits = &self.traits;
        let power_state = json!({ "code": traits.power_state });
        let describe_pool = |(position, pool): (usize, &NodePool)| {
            let own = json!({
                "name": pool.name,
                "count": pool.count,
                "vmSize": pool.vm_size,
                "osType": if pool.os_sku.starts_with("Windows") { "Windows" } else { "Linux" },
                "osSKU": pool.os_sku,
                "vnetSubnetID": pool.subnet_id,
                "upgradeSettings": { "maxSurge": pool.max_surge },
                "mode": if position == 0 { "System" } else { "User" },
                "orchestratorVersion": traits.pool_version(pool),
                "currentOrchestratorVersion": traits.pool_version(pool),
                "nodeImageVersion": pool.node_image_version,
                "powerState": power_state,
                "provisioningState": state,
            });
            merged(NODE_POOL.clone(), &own)
        };
        let pools: Vec<Value> = traits.node_pools.iter().enumerate().map(describe_pool).collect();
        let channels = compact(json!({
            "upgradeChannel": traits.auto_upgrade_channel,
            "nodeOSUpgradeChannel": traits.node_os_upgrade_channel,
        }));
        let tier = if traits.support_plan == "AKSLongTermSupport" { "Premium" } else { "Standard" };
        let mode = if traits.node_auto_provisioning { "Auto" } else { "Manual" };
        let properties = json!({
            "powerState": power_state,
            "currentKubernetesVersion": traits.kubernetes_version,
            "supportPlan": traits.support_plan,
            "agentPoolProfiles": pools,
            "autoUpgradeProfile": (channels != json!({})).then_some(channels),
            "nodeProvisioningProfile": { "mode": mode },
            "nodeResourceGroup": self.node_resource_group(),
            "networkProfile": { "networkPluginMode": traits.overlay_network.then_some("overlay") },
        });
        merged(CLUSTER.clone(), &json!({ "sku": { "tier": tier }, "properties": properties }))
    }
}
