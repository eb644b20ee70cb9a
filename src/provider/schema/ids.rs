//! The ARM types that we deal in, and their ids in configuration and state.

use super::formats::ArmId;
use super::{Attribute, Text};
use crate::arm::ResourceId;
use crate::fleet::cluster::ClusterId;
use crate::plugin::{Diagnostic, Value};

pub const FLEET: &str = "Microsoft.ContainerService/fleets";
pub const MEMBER: &str = "Microsoft.ContainerService/fleets/members";
pub const UPDATE_STRATEGY: &str = "Microsoft.ContainerService/fleets/updateStrategies";
pub const UPDATE_RUN: &str = "Microsoft.ContainerService/fleets/updateRuns";
pub const GATE: &str = "Microsoft.ContainerService/fleets/gates";
pub const MANAGED_NAMESPACE: &str = "Microsoft.ContainerService/fleets/managedNamespaces";
pub const AUTO_UPGRADE_PROFILE: &str = "Microsoft.ContainerService/fleets/autoUpgradeProfiles";
pub const CLUSTER_MESH_PROFILE: &str = "Microsoft.ContainerService/fleets/clusterMeshProfiles";
pub const AKS_CLUSTER: &str = "Microsoft.ContainerService/managedClusters";
pub const ARC_CLUSTER: &str = "Microsoft.Kubernetes/connectedClusters";
pub const SUBNET: &str = "Microsoft.Network/virtualNetworks/subnets";
pub const USER_ASSIGNED_IDENTITY: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";

/// The argument with which everything but a member names its fleet.
pub const FLEET_ID: Attribute<Text> = Attribute::new("kubernetes_fleet_manager_id");
pub const ID: Attribute<Text> = Attribute::new("id");
pub const NAME: Attribute<Text> = Attribute::new("name");

/// The id in an attribute, if that is known and well formed.
pub fn known(value: &Value, attribute: Attribute<Text>) -> Option<ResourceId> {
    attribute.of(value).parse().known()
}

/// The id of a `resource_type` that an attribute must hold by now.
pub fn required(
    value: &Value,
    attribute: Attribute<Text>,
    resource_type: &'static str,
) -> Result<ResourceId, Diagnostic> {
    ArmId([resource_type])
        .parse(attribute.known(value).unwrap_or_default())
        .map_err(|why| Diagnostic::error(format!("Invalid {attribute}"), why).at(attribute))
}

/// The id that the fleet and the name in a plan lead to, if both are known.
pub fn planned_child(planned: &Value, resource_type: &str) -> Option<ResourceId> {
    Some(known(planned, FLEET_ID)?.child(collection(resource_type), NAME.known(planned)?))
}

/// The last part of a type, such as `members`.
pub fn collection(resource_type: &str) -> &str {
    resource_type.rsplit('/').next().unwrap_or_default()
}

/// The id of a cluster, with its names in lower case.
pub fn of_cluster(cluster: &ClusterId) -> ResourceId {
    let [subscription, group, name] = cluster.parts().unwrap_or_default();
    ResourceId::new(
        subscription,
        group,
        if cluster.is_arc() { ARC_CLUSTER } else { AKS_CLUSTER },
        name,
    )
}
