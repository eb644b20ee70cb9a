//! `aksfleet_upgrade`: says which version a fleet is to run, and makes the runs that get there.

mod apply;
mod blocks;
mod config;
mod details;
mod exports;
mod fields;
mod legacy;
mod plan;
mod preflight;
mod private;
mod refresh;
mod report;
mod resource;
mod words;

use crate::plugin::Provider;
use crate::provider::lifecycle;
use crate::provider::session::Session;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::serve(provider, "aksfleet_upgrade", resource::Upgrade::default());
    provider.functions.add("upgrade_report", Box::new(report::UpgradeReport));
}
