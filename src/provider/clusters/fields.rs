//! What the data sources export of a cluster's body.

use crate::provider::lifecycle;
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Fields, Text};

pub const GROUP: Attribute<Text> = Attribute::new("resource_group_name");
pub const VERSION: Attribute<Text> = Attribute::new("kubernetes_version");
pub const CURRENT_VERSION: Attribute<Text> = Attribute::new("current_kubernetes_version");
pub const SUPPORT: Attribute<Text> = Attribute::new("support");

/// `Record::summary` must keep every path that is named here.
pub fn exports() -> Fields {
    Fields::new(control_plane()).and(lifecycle::metadata()).and([node_pools()])
}

pub fn support() -> Field {
    Field::output(
        SUPPORT,
        "How AKS supports its minor version in its region: `Supported`, `LongTermSupport` (only \
         through the cluster's long-term support plan), `Preview` or `Unsupported`. It is null for \
         an Arc-enabled cluster, and when the region's versions cannot be read.",
    )
}

fn control_plane() -> [Field; 9] {
    [
        Field::output("location", "Its region.").arm("location"),
        Field::map("tags", AnyText, AnyText, "Its tags.").arm("tags").computed(),
        Field::output(VERSION, "The version asked for, which may have no patch.")
            .arm("properties.kubernetesVersion"),
        Field::output(CURRENT_VERSION, "The version that the control plane runs.")
            .arm("properties.currentKubernetesVersion"),
        Field::output("power_state", "`Running` or `Stopped`.").arm("properties.powerState.code"),
        Field::output("provisioning_state", "`Succeeded`, unless it is busy or has failed.")
            .arm("properties.provisioningState"),
        Field::output("support_plan", "`KubernetesOfficial` or `AKSLongTermSupport`.")
            .arm("properties.supportPlan"),
        Field::output(
            "upgrade_channel",
            "Its own auto-upgrade channel: `none`, `patch`, `stable`, `rapid` or `node-image`.",
        )
        .arm("properties.autoUpgradeProfile.upgradeChannel")
        .default("none"),
        Field::output(
            "node_os_upgrade_channel",
            "How AKS updates its nodes: `None`, `Unmanaged`, `NodeImage` or `SecurityPatch`.",
        )
        .arm("properties.autoUpgradeProfile.nodeOSUpgradeChannel"),
    ]
}

fn node_pools() -> Field {
    let fields = [
        Field::output("name", "The pool's name.").arm("name"),
        Field::output("mode", "`System` or `User`.").arm("mode"),
        Field::count("node_count", "How many nodes it has.").arm("count"),
        Field::output("vm_size", "The size of its nodes.").arm("vmSize"),
        Field::output("os_type", "`Linux` or `Windows`.").arm("osType"),
        Field::output("os_sku", "Its operating system, such as `Ubuntu`.").arm("osSKU"),
        Field::output("orchestrator_version", "The Kubernetes version asked for.")
            .arm("orchestratorVersion"),
        Field::output("current_orchestrator_version", "The Kubernetes version that it runs.")
            .arm("currentOrchestratorVersion"),
        Field::output("node_image_version", "The image that its nodes run.")
            .arm("nodeImageVersion"),
        Field::output("power_state", "`Running` or `Stopped`.").arm("powerState.code"),
        Field::output("provisioning_state", "`Succeeded`, unless it is busy or has failed.")
            .arm("provisioningState"),
    ];
    Field::blocks("node_pools", "Its node pools.", fields)
        .arm("properties.agentPoolProfiles")
        .computed()
}
