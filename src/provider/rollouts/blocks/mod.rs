//! The blocks that strategies, runs and profiles share.

pub mod cluster_update;
pub mod progress;
pub mod run_status;
pub mod stages;
