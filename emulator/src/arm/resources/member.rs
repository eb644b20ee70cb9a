use std::time::Duration;

use serde_json::{Value, json};

use crate::aks::Access;
use crate::api::id::{ClusterId, Kind, ResourceId, cluster_of};
use crate::api::selector::is_label_value;
use crate::arm::Arm;
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;

const LABELS: &str = "/properties/labels";
const SERVICE_PREFIX: &str = "fleet.azure.com/";
const MOST_MEMBERS: usize = 1000;

/// Removes the labels that the service adds, and tells whether there were any.
pub fn drop_service_labels(member: &mut Value) -> bool {
    let Some(Value::Object(labels)) = member.pointer_mut(LABELS) else { return false };
    let before = labels.len();
    labels.retain(|key, _| !key.starts_with(SERVICE_PREFIX));
    labels.len() < before
}

impl Arm {
    pub(super) fn prepare_member(&mut self, id: &ResourceId, body: &mut Value) -> ArmResult<()> {
        let cluster =
            cluster_of(body).ok_or_else(|| ArmError::invalid("clusterResourceId is required."))?;
        let sent_service_labels = drop_service_labels(body);
        require(
            !(sent_service_labels && self.settings.rules.refuse_service_labels),
            "Labels under fleet.azure.com/ are reserved.",
        )?;
        let mut values =
            body["properties"]["labels"].as_object().into_iter().flat_map(|labels| labels.values());
        require(
            values.all(|value| value.as_str().is_some_and(is_label_value)),
            "'properties.labels' must hold Kubernetes label values.",
        )?;
        if self.store.get(id).is_none() {
            self.join(id, &cluster)?;
        }
        let labels = json!({
            "fleet.azure.com/cluster-name": cluster.name,
            "fleet.azure.com/location": self.clusters.get(&cluster).traits.location,
            "fleet.azure.com/member-name": id.name,
            "fleet.azure.com/resource-group": cluster.group,
            "fleet.azure.com/subscription-id": cluster.subscription,
            "fleet.azure.com/group": body["properties"]["group"],
        });
        let added = json!({ "labels": labels, "clusterResourceId": cluster.to_string() });
        body.merge(&json!({ "properties": added }));
        Ok(())
    }

    fn join(&mut self, id: &ResourceId, cluster_id: &ClusterId) -> ArmResult<()> {
        let is_full = self.store.children(id, Kind::Member).count() >= MOST_MEMBERS;
        require(!is_full, "A fleet can have at most 1000 members.")?;
        let cluster = self.clusters.get(cluster_id);
        if cluster.traits.access == Access::Missing {
            let message = format!("The cluster '{cluster_id}' was not found.");
            return Err(ArmError::new(400, "DependentResourceNotFound", message));
        }
        let still_joined = |member: &&ResourceId| {
            self.store
                .get(member)
                .and_then(cluster_of)
                .is_some_and(|joined| joined.key() == cluster_id.key())
        };
        if let Some(member) = cluster.member.as_ref().filter(still_joined) {
            let message = format!("The cluster '{cluster_id}' is already the member '{member}'.");
            return Err(ArmError::new(409, "ClusterAlreadyJoinedAnotherFleet", message));
        }
        cluster.member = Some(id.clone());
        Ok(())
    }

    pub(super) fn finish_member(&mut self, id: &ResourceId) {
        if let Some(cluster) = self.store.get(id).and_then(cluster_of) {
            let settles_at = self.clock.after(Duration::from_millis(self.settings.settle_ms));
            self.clusters.get(&cluster).settles_at = settles_at;
        }
    }

    /// Refuses a write to a member whose cluster is still taking in the last one.
    pub(in crate::arm) fn check_cluster_settled(&self, id: &ResourceId) -> ArmResult<()> {
        let cluster =
            self.store.get(id).and_then(cluster_of).and_then(|id| self.clusters.known(&id));
        match cluster.filter(|cluster| self.clock.now() < cluster.settles_at) {
            Some(cluster) => {
                let message = format!("The cluster '{}' is Updating.", cluster.id);
                Err(ArmError::new(409, "ManagedClusterNotInExpectedState", message))
            }
            None => Ok(()),
        }
    }
}
