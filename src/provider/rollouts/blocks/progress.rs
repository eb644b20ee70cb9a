//! How far a run has come, as the resources that follow one export it.

use super::run_status::{self, STATE};
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Gate, Run, State};
use crate::plugin::Value;
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::ids::ID;
use crate::provider::schema::{Attribute, Blocks, Field, Text, Texts};

pub const FAILED_MEMBERS: Attribute<Texts> = Attribute::new("failed_members");
pub const PENDING_GATES: Attribute<Blocks> = Attribute::new("pending_gates");
pub const SKIPPED_MEMBERS: Attribute<Texts> = Attribute::new("skipped_members");

pub const TYPE: Attribute<Text> = Attribute::new("type");
pub const STAGE: Attribute<Text> = Attribute::new("stage");
pub const GROUP: Attribute<Text> = Attribute::new("group");
pub const TIMING: Attribute<Text> = Attribute::new("timing");
pub const DISPLAY_NAME: Attribute<Text> = Attribute::new("display_name");

pub fn fields() -> [Field; 4] {
    [
        Field::output(STATE, run_status::states_or_deleted()),
        failed_members(),
        Field::list(
            SKIPPED_MEMBERS,
            AnyText,
            "The members that were skipped, on request or because they needed no upgrade.",
        )
        .computed(),
        Field::blocks(PENDING_GATES, "The gates that the run is waiting at.", gate_fields())
            .computed(),
    ]
}

pub fn failed_members() -> Field {
    Field::list(FAILED_MEMBERS, AnyText, "The members on which it has failed.").computed()
}

/// Sets the [`fields`] in a resource's state.
pub fn export(run: &Run, state: &mut Value) {
    STATE.set(state, run.state().as_str());
    FAILED_MEMBERS.set(state, Value::list(names(run, State::Failed)));
    SKIPPED_MEMBERS.set(state, Value::list(names(run, State::Skipped)));
    PENDING_GATES.set(state, Value::list(run.open_gates().map(|it| Value::object(gate(it)))));
}

fn names(run: &Run, state: State) -> Vec<&str> {
    let mut names: Vec<_> = run.members_in(state).map(|member| member.name.as_str()).collect();
    names.sort();
    names
}

/// Where a gate is and what it is.
pub fn gate_fields() -> [Field; 6] {
    const PLACE: &str = "properties.target.updateRunProperties";
    [
        Field::output(ID, "The gate's id.").arm("id"),
        Field::output(DISPLAY_NAME, "What approvers see.").arm("properties.displayName"),
        Field::output(TYPE, "`Approval` or `ScheduledStart`.").arm("properties.gateType"),
        Field::output(STAGE, "Its stage.").arm(format!("{PLACE}.stage")),
        Field::output(GROUP, "Its group, unless it is the stage's.").arm(format!("{PLACE}.group")),
        Field::output(TIMING, "`Before` or `After`.").arm(format!("{PLACE}.timing")),
    ]
}

/// The entries of the [`gate_fields`].
pub fn gate(gate: &Gate) -> [(&'static str, Value); 6] {
    [
        ID.is(gate.id.clone()),
        DISPLAY_NAME.is(gate.display_name.clone()),
        TYPE.is(gate.kind.as_str()),
        STAGE.is(gate.position.stage.as_str()),
        GROUP.is(gate.position.group.clone()),
        TIMING.is(gate.position.timing.as_str()),
    ]
}
