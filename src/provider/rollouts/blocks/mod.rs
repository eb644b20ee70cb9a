//! The blocks that strategies, runs, upgrades and profiles share.

pub mod arguments;
pub mod cluster_update;
pub mod progress;
pub mod run_status;
pub mod scope;
pub mod stages;
