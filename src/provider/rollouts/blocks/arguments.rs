//! The arguments that the resources and actions on one run share, each beside its reader.

use crate::arm::ResourceId;
use crate::fleet::engine::{Block, Config, Goal, Task, WaitFor};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::blocks::{gate, skip};
use crate::provider::schema::formats::{ArmId, OneOf};
use crate::provider::schema::ids;
use crate::provider::schema::{Attribute, Field, Flag, Text};

pub const RUN: Attribute<Text> = Attribute::new("update_run_id");
pub const ALLOW_FAILED_MEMBERS: Attribute<Flag> = Attribute::new("allow_failed_members");
pub const RESUME_STOPPED: Attribute<Flag> = Attribute::new("resume_stopped");
const WAIT_FOR: Attribute<Text> = Attribute::new("wait_for");

pub fn run_field(description: &str) -> Field {
    Field::text(RUN, ArmId([ids::UPDATE_RUN]), description).required()
}

pub fn run_id(config: &Value) -> Result<ResourceId, Diagnostic> {
    ids::required(config, RUN, ids::UPDATE_RUN)
}

/// `at_later_gates` says what `completed` does at an approval.
fn goal_fields(at_later_gates: &str) -> [Field; 2] {
    let wait_for = format!(
        "How far to follow the run. `started` does not wait for it. `gate` waits for its end or \
         its next open approval. `completed` waits for its end, {at_later_gates}."
    );
    [
        Field::text(WAIT_FOR, OneOf(&["started", "gate", "completed"]), wait_for).default("gate"),
        allow_failed_members(),
    ]
}

pub fn allow_failed_members() -> Field {
    Field::flag(
        ALLOW_FAILED_MEMBERS,
        "Whether a run that completes with failed members, as `max_allowed_failures` lets it, \
         counts as a success.",
    )
    .default(false)
}

/// For a block that has the [`goal_fields`].
fn config(value: &Value, task: fn(Goal) -> Task, accepts_stop: bool) -> Config {
    let wait_for = WAIT_FOR.of(value).keyword().known().unwrap_or(WaitFor::Gate);
    let allows_failed_members = ALLOW_FAILED_MEMBERS.is_true(value);
    Config {
        task: task(Goal { wait_for, accepts_stop }),
        allows_failed_members,
        ..Config::default()
    }
}

/// What starting a run takes, other than the run.
pub fn start_fields() -> impl Iterator<Item = Field> {
    let resume = Field::flag(
        RESUME_STOPPED,
        "Whether to resume a run that a person has stopped. With `false` the stop holds, with a \
         warning, until a person starts the run or the `triggers` of an execution change.",
    );
    let own = [resume.default(false), skip::of_run()];
    goal_fields("so someone else has to approve its gates").into_iter().chain(own)
}

/// For a block that has the [`start_fields`].
pub fn to_start(value: &Value) -> Config {
    Config {
        skips: skip::read(value),
        ..config(value, Task::Start, !RESUME_STOPPED.is_true(value))
    }
}

pub fn to_stop() -> Config {
    Config { task: Task::Stop, ..Config::default() }
}

/// The run and the gate in it.
pub fn gate_fields() -> [Field; 5] {
    let run = "The run. Take it from the `aksfleet_update_run_execution`, or from the approval of \
        the gate before, so that those come first.";
    let [stage, group, timing, name] = gate::address_fields();
    [run_field(run), stage, group, timing, name]
}

/// How far to follow the run after an approval.
pub fn after_approval_fields() -> [Field; 2] {
    goal_fields("and fails if another approval holds it: use it on the last approval only")
}

/// For a block that has the [`gate_fields`] and the [`after_approval_fields`].
pub fn to_approve(value: &Value) -> Config {
    let approvals = Vec::from_iter(gate::address(value).map(|it| Block::approve(0, "", it)));
    Config { approvals, ..config(value, Task::Approve, false) }
}
