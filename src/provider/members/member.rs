//! `aksfleet_member`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::holders::{self, MESH, MESH_PROFILE};
use super::under_runs;
use crate::arm::{Error, Phase, ResourceId};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{
    self, ArmState, ArmType, Call, Definition, Deletion, Parent, ResourcePlan,
};
use crate::provider::schema::formats::{AnyText, ArmId, LABEL_VALUE, Name, OWN_LABEL_KEY};
use crate::provider::schema::{Api, Attribute, Field, Fields, OWN_LABELS, Text, TextMap, ids};
use crate::provider::session::pending::MemberCall;
use crate::provider::session::{Azure, Session};

pub const FLEET_ID: Attribute<Text> = Attribute::new("kubernetes_fleet_id");
pub const CLUSTER: Attribute<Text> = Attribute::new("kubernetes_cluster_id");
pub const GROUP: Attribute<Text> = Attribute::new("group");
pub const LABELS: Attribute<TextMap> = Attribute::new("labels");

pub const LONGEST_NAME: usize = 50;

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
            longest_name: LONGEST_NAME,
            parent: Parent::Fleet(FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        let [cluster, group, labels] = arguments();
        Fields::new([
            cluster.forces_replacement(),
            group,
            labels,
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
            lifecycle::force_destroy(
                "Whether the member may leave while a run that is under way has yet to upgrade it. \
                 One whose cluster is gone always may.",
            ),
            mesh(),
            lifecycle::last_operation_error(),
        ])
    }

    fn during_call<'a>(&self, session: &'a Session) -> Option<MemberCall<'a>> {
        Some(session.pending.member_call())
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        under_runs::plan_change(plan).await
    }

    async fn before_delete(&self, deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        under_runs::guard_removal(deletion).await
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &ArmState,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        report.extend(under_runs::plan_removal(session, &prior.value).await);
        report.extend(holders::held_by_mesh(session, &prior.value).await);
        report.extend(holders::keeps_workloads(session, &prior.value).await);
        Ok(())
    }

    /// A member that has failed is sent again, which would wait in vain for a cluster that is gone.
    async fn before_put(
        &self,
        call: &Call<'_>,
        _: &ResourceId,
        planned: &ArmState,
        live: &Json,
    ) -> Result<(), Diagnostic> {
        let has_failed = !live.is_null() && Phase::of_body(live) == Phase::Failed;
        if has_failed && self.lacks_dependency(&call.azure, &planned.value).await {
            let detail = "Azure has no such cluster. Remove the member from the configuration.";
            return Err(Diagnostic::error("The member's cluster is gone", detail).at(CLUSTER));
        }
        Ok(())
    }

    async fn lacks_dependency(&self, azure: &Azure<'_>, planned: &Value) -> bool {
        under_runs::has_lost_cluster(azure, planned).await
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
        holders::outwait_holder(azure, id, &cluster, error, attempts).await
    }
}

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
