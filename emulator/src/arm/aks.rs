//! The two AKS reads: a managed cluster, and the upgrades on offer to it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Arm;
use super::clusters::{Access, Cluster, NodePool};
use crate::api::id::{AKS_TYPE, ClusterId};
use crate::http::{ArmError, ArmResult, Reply};
use crate::json::compact;

impl Arm {
    fn check_readable(&mut self, id: &ClusterId) -> ArmResult<()> {
        self.check_scope(&id.subscription, Some(&id.group))?;
        match self.clusters.get(id).traits.access {
            Access::Allowed => Ok(()),
            Access::Missing => {
                Err(ArmError::new(404, "ResourceNotFound", format!("'{id}' was not found.")))
            }
            Access::Forbidden => {
                let message = format!(
                    "The client has no authorization to perform '{AKS_TYPE}/read' over '{id}'."
                );
                Err(ArmError::new(403, "AuthorizationFailed", message))
            }
        }
    }

    pub(super) fn read_cluster(&mut self, id: &ClusterId) -> ArmResult {
        self.check_readable(id)?;
        Ok(Reply::json(200, describe(self.clusters.get(id), self.clock.now())))
    }

    pub(super) fn read_upgrade_profile(&mut self, id: &ClusterId) -> ArmResult {
        self.check_readable(id)?;
        let traits = &self.clusters.get(id).traits;
        let offered = traits.offered(&self.settings);
        let upgrade = |version: &String| {
            let is_preview = traits.preview_upgrades.contains(version).then_some(true);
            compact(json!({ "kubernetesVersion": version, "isPreview": is_preview }))
        };
        let upgrades: Vec<Value> = offered.iter().map(upgrade).collect();
        let control_plane = json!({
            "kubernetesVersion": traits.kubernetes_version,
            "osType": "Linux",
            // Null, not empty, where nothing is on offer.
            "upgrades": (!upgrades.is_empty()).then_some(upgrades),
        });
        let profile = json!({
            "id": format!("{id}/upgradeprofiles/default"),
            "name": "default",
            "type": format!("{AKS_TYPE}/upgradeprofiles"),
            "properties": { "controlPlaneProfile": control_plane, "agentPoolProfiles": null },
        });
        Ok(Reply::json(200, profile))
    }

    pub fn dump_clusters(&self) -> Vec<Value> {
        let exists =
            |cluster: &&Cluster| !cluster.id.is_arc && cluster.traits.access != Access::Missing;
        self.clusters
            .all()
            .filter(exists)
            .map(|cluster| describe(cluster, self.clock.now()))
            .collect()
    }
}

fn describe(cluster: &Cluster, now: Timestamp) -> Value {
    let traits = &cluster.traits;
    let state = match cluster.upgrades_under_way {
        1.. => "Upgrading",
        0 if now < cluster.settles_at => "Updating",
        0 => &traits.provisioning_state,
    };
    let power_state = json!({ "code": traits.power_state });
    let describe_pool = |(position, pool): (usize, &NodePool)| {
        json!({
            "name": pool.name,
            "count": pool.count,
            "mode": if position == 0 { "System" } else { "User" },
            "osType": "Linux",
            "osSKU": "Ubuntu",
            "vmSize": "Standard_D4s_v5",
            "orchestratorVersion": traits.pool_version(pool),
            "currentOrchestratorVersion": traits.pool_version(pool),
            "nodeImageVersion": pool.node_image_version,
            "powerState": power_state,
            "provisioningState": state,
        })
    };
    let pools: Vec<Value> = traits.node_pools.iter().enumerate().map(describe_pool).collect();
    let channels = compact(json!({
        "upgradeChannel": traits.auto_upgrade_channel,
        "nodeOSUpgradeChannel": traits.node_os_upgrade_channel,
    }));
    let properties = compact(json!({
        "provisioningState": state,
        "powerState": power_state,
        "kubernetesVersion": traits.kubernetes_version,
        "currentKubernetesVersion": traits.kubernetes_version,
        "supportPlan": traits.support_plan,
        "agentPoolProfiles": pools,
        "autoUpgradeProfile": (channels != json!({})).then_some(channels),
    }));
    compact(json!({
        "id": cluster.id.to_string(),
        "name": cluster.id.name,
        "type": "Microsoft.ContainerService/ManagedClusters",
        "location": traits.location,
        "tags": (!traits.tags.is_empty()).then_some(&traits.tags),
        "properties": properties,
    }))
}
