//! Upgrades: strategies, runs, their gates, and the profiles that make runs.

mod auto_upgrade_profile;
mod blocks;
mod gates;
mod generate_update_run;
mod rollout_plan;
mod runs;
mod service;
mod update_strategy;
mod upgrade;

use super::driver::rollout;
use super::{Session, lifecycle};
use crate::plugin::Provider;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, auto_upgrade_profile::AutoUpgradeProfile);
    lifecycle::register(provider, update_strategy::UpdateStrategy);
    let generate = Box::new(generate_update_run::Generate::new());
    provider.actions.add("aksfleet_generate_update_run", generate);
    provider.data_sources.add("aksfleet_gates", Box::new(gates::Gates::new()));
    provider.functions.add("rollout_plan", Box::new(rollout_plan::RolloutPlan));
    runs::register(provider);
    rollout::serve(provider, upgrade::Upgrade);
}
