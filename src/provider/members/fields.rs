//! The arguments of a member.

use crate::provider::schema::formats::{ArmId, LABEL_VALUE, Name, OWN_LABEL_KEY};
use crate::provider::schema::{Api, Attribute, Field, OWN_LABELS, Text, TextMap, ids};

pub const FLEET_ID: Attribute<Text> = Attribute::new("kubernetes_fleet_id");
pub const CLUSTER: Attribute<Text> = Attribute::new("kubernetes_cluster_id");
pub const GROUP: Attribute<Text> = Attribute::new("group");
pub const LABELS: Attribute<TextMap> = Attribute::new("labels");

pub const LONGEST_NAME: usize = 50;

/// What a membership has for each of its members too.
pub fn arguments() -> [Field; 3] {
    [
        Field::text(
            CLUSTER,
            ArmId([ids::AKS_CLUSTER, ids::ARC_CLUSTER]),
            "The AKS or Arc-enabled cluster. It can be in one fleet at a time.",
        )
        .arm("properties.clusterResourceId")
        .required(),
        Field::text(GROUP, Name(50), "The update group, by which a stage names its members.")
            .arm("properties.group"),
        Field::map(
            LABELS,
            OWN_LABEL_KEY,
            LABEL_VALUE,
            "Labels, by which selectors choose members.",
        )
        .arm_as("properties.labels", OWN_LABELS)
        .since(Api::V2026),
    ]
}
