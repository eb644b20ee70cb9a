//! `aksfleet_member`.

use async_trait::async_trait;

use super::membership::{self, MESH, MESH_PROFILE};
use crate::arm::{Error, ResourceId};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{self, ArmState, ArmType, Definition, Parent};
use crate::provider::schema::formats::{AnyText, ArmId, LABEL_VALUE, Name, OWN_LABEL_KEY};
use crate::provider::schema::{Api, Attribute, Field, Fields, OWN_LABELS, Text, ids};
use crate::provider::session::{Azure, Session};

const CLUSTER: Attribute<Text> = Attribute::new("kubernetes_cluster_id");

pub struct Member;

#[async_trait]
impl ArmType for Member {
    fn definition(&self) -> Definition {
        Definition {
            name: "member",
            plural: "members",
            description: "Joins a cluster to a fleet. Destroying the member leaves the cluster \
                          running.",
            resource_type: ids::MEMBER,
            longest_name: 50,
            parent: Parent::Fleet("kubernetes_fleet_id"),
            preview: false,
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(
                CLUSTER,
                ArmId([ids::AKS_CLUSTER, ids::ARC_CLUSTER]),
                "The AKS or Arc-enabled cluster. It can be in one fleet at a time.",
            )
            .arm("properties.clusterResourceId")
            .required()
            .forces_replacement(),
            Field::text("group", Name(50), "The update group, by which a stage names its members.")
                .arm("properties.group"),
            Field::map(
                "labels",
                OWN_LABEL_KEY,
                LABEL_VALUE,
                "Labels, by which selectors choose members.",
            )
            .arm_as("properties.labels", OWN_LABELS)
            .since(Api::V2026),
            Field::map(
                "reconcile_triggers",
                AnyText,
                AnyText,
                "Any change here sends the member again, without leaving the fleet. The service \
                 needs that after the fleet gains a hub or the cluster's identity changes.",
            )
            .triggers_write(),
            Field::map(
                "labels_all",
                AnyText,
                AnyText,
                "`labels`, with those that the service adds.",
            )
            .arm("properties.labels")
            .computed(),
            mesh(),
            lifecycle::last_operation_error(),
        ])
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &ArmState,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        report.extend(membership::held_by_mesh(session, &prior.value).await);
        Ok(())
    }

    async fn outwait(
        &self,
        azure: &Azure<'_>,
        id: &ResourceId,
        planned: &Value,
        error: Error,
        attempts: u32,
    ) -> Result<(), Error> {
        let Some(cluster) = ids::known(planned, CLUSTER) else { return Err(error) };
        membership::outwait_holder(azure, id, &cluster, error, attempts).await
    }
}

fn mesh() -> Field {
    let fields = [
        Field::output(MESH_PROFILE, "The mesh that it is in.").arm("clusterMeshProfileResourceId"),
        Field::count("cilium_id", "Its number in the mesh, from 1 to 255.")
            .arm("ciliumProperties.id"),
        Field::output("cilium_name", "Its name in the mesh.").arm("ciliumProperties.name"),
        Field::output("state", "`Connecting`, `Connected`, `Disconnecting` or `Failed`.")
            .arm("status.state"),
        Field::output("last_updated_at", "When `state` last changed.").arm("status.lastUpdatedAt"),
        Field::output("last_operation_id", "The operation that last changed it.")
            .arm("status.lastOperationId"),
        lifecycle::error("error", "Why it failed to connect.").arm("status.error"),
    ];
    Field::object(MESH, "The member's place in a cluster mesh, if it has one.", fields)
        .arm("properties.meshProperties")
        .computed()
        .preview()
}
