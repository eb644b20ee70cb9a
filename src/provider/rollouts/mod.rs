//! Upgrades: strategies, runs, their gates, and the profiles that make runs.

mod actions;
mod auto_upgrade_profile;
mod blocks;
mod gate_approval;
mod gates;
mod rollout_plan;
mod run;
mod step;
mod update_run;
mod update_run_execution;
mod update_strategy;
mod upgrade;

use super::{Session, lifecycle};
use crate::plugin::Provider;
use step::Steps;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, auto_upgrade_profile::AutoUpgradeProfile);
    lifecycle::register(provider, update_run::UpdateRun::default());
    lifecycle::register(provider, update_strategy::UpdateStrategy);
    lifecycle::serve(provider, "aksfleet_gate_approval", Steps::new(gate_approval::Approval));
    let executions = Steps::new(update_run_execution::Execution);
    lifecycle::serve(provider, "aksfleet_update_run_execution", executions);
    provider.data_sources.add("aksfleet_gates", Box::new(gates::Gates::new()));
    provider.functions.add("rollout_plan", Box::new(rollout_plan::RolloutPlan));
    actions::register(provider);
    upgrade::register(provider);
}
