//! The provider under a real CLI. The crate's library explains how to write and run these tests.

mod api_versions;
mod auto_upgrade_profile;
mod chaos;
mod clusters;
mod data_sources;
mod demo;
mod examples;
mod faults;
mod fleet;
mod functions;
mod guides;
mod harness;
mod hub;
mod importing;
mod managed_namespace;
mod member;
mod membership;
mod mesh;
mod mistakes;
mod module;
mod moving;
mod pipelines;
mod plugin;
mod request_counts;
mod rollouts;
mod spelling;
mod states;
mod tags;
mod unknown_values;
mod update_run;
mod update_strategy;
mod validation;

/// One of each core resource, each named `test`.
const WHOLE_FLEET: &str = include_str!("whole_fleet.tf");
