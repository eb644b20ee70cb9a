//! Upgrades: strategies, runs, their gates, and the profiles that make runs.
//!
//! Releases use the driver, and the resource that `rollout/` has for them and for upgrades.

mod auto_upgrade_profile;
pub mod blocks;
pub mod driver;
mod gates;
mod generate_update_run;
pub mod rollout;
mod rollout_plan;
mod runs;
mod update_strategy;
mod upgrade;
pub mod words;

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
    provider.functions.add("upgrade_report", Box::new(rollout::UpgradeReport));
}
