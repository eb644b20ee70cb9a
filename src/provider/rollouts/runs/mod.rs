//! One run at a time: its definition, its execution, its approvals and the actions.

mod actions;
mod approval;
pub mod coverage;
mod execution;
mod follower;
mod one_run;
mod preview;
mod risks;
mod skips;
mod update_run;

use crate::plugin::Provider;
use crate::provider::{Session, lifecycle};
use follower::Followers;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, update_run::UpdateRun::default());
    lifecycle::serve(provider, "aksfleet_gate_approval", Followers::new(approval::Approval));
    lifecycle::serve(
        provider,
        "aksfleet_update_run_execution",
        Followers::new(execution::Execution),
    );
    actions::register(provider);
}
