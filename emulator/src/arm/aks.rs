//! The reads of AKS and Azure Arc: clusters, their upgrades, and a region's versions.

use serde_json::{Value, json};

use super::list::start_of_page;
use super::{Arm, Call};
use crate::aks::{Access, Cluster, describe_region};
use crate::api::id::{AKS_TYPE, ClusterId, region};
use crate::api::version;
use crate::http::{ArmError, ArmResult, Reply};
use crate::json::compact;

/// The clusters of one type in a subscription or a resource group. Both are in lower case.
pub(super) struct ClusterScope {
    pub subscription: String,
    pub group: Option<String>,
    pub is_arc: bool,
}

impl Arm {
    fn check_aks_version(&self, call: Call<'_>, is_arc: bool) -> ArmResult<()> {
        let (version, known) = (version::requested(call.request)?, &self.settings.aks_api_versions);
        if is_arc || known.is_empty() || known.contains(&version) {
            return Ok(());
        }
        let message = format!("The api-version '{version}' is not one of {}.", known.join(", "));
        Err(ArmError::new(400, "NoRegisteredProviderFound", message))
    }

    fn check_readable(&mut self, call: Call<'_>, id: &ClusterId) -> ArmResult<()> {
        self.check_aks_version(call, id.is_arc)?;
        self.check_access(id)
    }

    pub(super) fn check_access(&mut self, id: &ClusterId) -> ArmResult<()> {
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

    pub(super) fn read_cluster(&mut self, call: Call<'_>, id: &ClusterId) -> ArmResult {
        self.check_readable(call, id)?;
        Ok(Reply::json(200, self.clusters.get(id).describe(self.clock.now())))
    }

    pub(super) fn read_upgrade_profile(&mut self, call: Call<'_>, id: &ClusterId) -> ArmResult {
        self.check_readable(call, id)?;
        let traits = &self.clusters.get(id).traits;
        let upgrade = |(version, is_preview): (String, bool)| {
            compact(
                json!({ "kubernetesVersion": version, "isPreview": is_preview.then_some(true) }),
            )
        };
        let upgrades: Vec<Value> =
            traits.in_profile(&self.settings).into_iter().map(upgrade).collect();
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

    /// Like ARM, leaves out what the caller may not read.
    pub(super) fn list_clusters(&self, call: Call<'_>, scope: &ClusterScope) -> ArmResult {
        self.check_aks_version(call, scope.is_arc)?;
        let prefix = self.key_prefix(&scope.subscription, scope.group.as_deref())?;
        let from = start_of_page(call.request)?;
        let shown =
            self.clusters.under(&prefix, &from).filter(|(_, Cluster { id, traits, .. })| {
                id.is_arc == scope.is_arc
                    && traits.access == Access::Allowed
                    && self.check_scope(&id.subscription, Some(&id.group)).is_ok()
            });
        let entries = shown.map(|(key, cluster)| (key, cluster.id.name.as_str(), cluster));
        self.page(call, entries, |cluster| cluster.describe(self.clock.now()))
    }

    pub(super) fn list_versions(
        &self,
        call: Call<'_>,
        subscription: &str,
        location: &str,
    ) -> ArmResult {
        self.check_aks_version(call, false)?;
        self.check_scope(subscription, None)?;
        let location = region(location).map_err(ArmError::invalid)?;
        Ok(Reply::json(200, describe_region(&self.settings, &location)))
    }

    pub fn dump_clusters(&self) -> Vec<Value> {
        let exists =
            |cluster: &&Cluster| !cluster.id.is_arc && cluster.traits.access != Access::Missing;
        self.clusters
            .all()
            .filter(exists)
            .map(|cluster| cluster.describe(self.clock.now()))
            .collect()
    }
}
