//! How far a run has come, as the resources that follow one export it.

use super::run_status;
use crate::fleet::run::{Run, State};
use crate::plugin::Value;
use crate::provider::driver::blocks::gate::{self, PENDING_GATES};
use crate::provider::driver::common::{FAILED_MEMBERS, STATE, failed_members};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Texts};

pub const SKIPPED_MEMBERS: Attribute<Texts> = Attribute::new("skipped_members");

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
        Field::blocks(PENDING_GATES, "The gates that the run is waiting at.", gate::outputs())
            .computed(),
    ]
}

/// Sets the [`fields`] in a resource's state.
pub fn export(run: &Run, state: &mut Value) {
    STATE.set(state, run.state().as_str());
    FAILED_MEMBERS.set(state, Value::list(names(run, State::Failed)));
    SKIPPED_MEMBERS.set(state, Value::list(names(run, State::Skipped)));
    PENDING_GATES
        .set(state, Value::list(run.open_gates().map(|it| Value::object(gate::entries(it)))));
}

fn names(run: &Run, state: State) -> Vec<&str> {
    let mut names: Vec<_> = run.members_in(state).map(|member| member.name.as_str()).collect();
    names.sort();
    names
}
