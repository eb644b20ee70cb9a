//! `aksfleet_member`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::fields::{CLUSTER, FLEET_ID, LONGEST_NAME, arguments};
use super::holders::{self, MESH, MESH_PROFILE};
use super::under_runs;
use crate::arm::{Error, Phase};
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::lifecycle::{
    self, ArmState, ArmType, Definition, Deletion, Outcome, Parent, Put, ResourcePlan,
};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Field, Fields, ids};
use crate::provider::session::Session;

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
    async fn before_put(&self, put: &mut Put<'_>) -> Result<(), Diagnostic> {
        let has_failed = !put.live.is_null() && Phase::of_body(&put.live) == Phase::Failed;
        if has_failed && under_runs::has_lost_cluster(put.azure, &put.planned).await {
            let detail = "Azure has no such cluster. Remove the member from the configuration.";
            return Err(Diagnostic::error("The member's cluster is gone", detail).at(CLUSTER));
        }
        Ok(())
    }

    async fn after_put(&self, put: &Put<'_>, result: Result<Json, Error>) -> Outcome {
        let error = match result {
            Ok(body) => return Outcome::Done(body),
            Err(error) => error,
        };
        if error.is_missing_dependency()
            && under_runs::has_lost_cluster(put.azure, &put.planned).await
        {
            return Outcome::Permanent(error);
        }
        holders::wait_for_holder(put, error).await.map_or_else(Outcome::Failed, |()| Outcome::Retry)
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
