//! The `status` that an update run exports: ARM's tree of stages, groups, gates and members.

use crate::fleet::run::State;
use crate::plugin::Value;
use crate::provider::driver::common::STATE;
use crate::provider::lifecycle;
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Field, Fields, ids};

pub const STATES: &str = "`NotStarted`, `Running`, `Pending`, `Stopping`, `Stopped`, `Skipped`, \
                          `Failed` or `Completed`.";

/// The `state` of a resource whose run was deleted outside Terraform.
pub const DELETED: &str = "Deleted";

pub fn states_or_deleted() -> String {
    format!(
        "The run's state: {STATES} A resource shows `{DELETED}` for a run that was deleted outside Terraform."
    )
}

pub fn is_deleted(value: &Value) -> bool {
    STATE.known(value) == Some(DELETED)
}

/// The run's state in a resource's.
pub fn state_in(value: &Value) -> State {
    STATE.known(value).map(|state| state.to_owned().into()).unwrap_or_default()
}

pub fn tree() -> Field {
    let member = node([
        Field::output("name", "The member's name.").arm("name"),
        Field::text("kubernetes_cluster_id", ArmId([ids::AKS_CLUSTER]), "Its cluster.")
            .arm("clusterResourceId"),
        Field::output("operation_id", "The AKS operation that upgrades it.").arm("operationId"),
        Field::output("message", "What the service says about it.").arm("message"),
    ]);
    let group = scope([Field::blocks("members", "The group's members.", member).arm("members")]);
    let wait =
        node(
            [Field::count("wait_duration_in_seconds", "Its length.").arm("waitDurationInSeconds")],
        );
    let stage = scope([
        Field::blocks("groups", "The stage's groups.", group).arm("groups"),
        Field::object("after_stage_wait", "The wait after the stage.", wait)
            .arm("afterStageWaitStatus"),
    ]);
    let run = node([
        failure_count(),
        Field::blocks("stages", "The stages, in order.", stage).arm("stages"),
    ]);
    Field::object("status", "How far the run has come, at the last refresh.", run)
        .arm("properties.status")
        .computed()
}

/// A stage or a group.
fn scope(own: impl IntoIterator<Item = Field>) -> Fields {
    let gate = || {
        node([
            Field::output("display_name", "What approvers see.").arm("displayName"),
            Field::output("gate_id", "The gate's id, once the run has reached it.").arm("gateId"),
        ])
    };
    node([
        Field::output("name", "Its name.").arm("name"),
        Field::count("max_concurrency", "How many members may upgrade at once.")
            .arm("maxConcurrency"),
        Field::count("max_allowed_failures", "How many members may fail.")
            .arm("maxAllowedFailures")
            .preview(),
        failure_count(),
        Field::blocks("before_gates", "The gates before it.", gate()).arm("beforeGates"),
        Field::blocks("after_gates", "The gates after it.", gate()).arm("afterGates"),
    ])
    .and(own)
}

/// Anything that has a state.
fn node(own: impl IntoIterator<Item = Field>) -> Fields {
    Fields::new(own).and([
        Field::output(STATE, STATES).arm("status.state"),
        Field::output("start_time", "When it started.").arm("status.startTime"),
        Field::output("completed_time", "When it ended.").arm("status.completedTime"),
        lifecycle::error("error", "Why it failed.").arm("status.error"),
    ])
}

fn failure_count() -> Field {
    Field::count("failure_count", "How many members have failed.").arm("failureCount").preview()
}
