//! The blocks that open a run's gates, pass over its parts or hold it, each beside its reader.

pub mod approve;
pub mod freeze;
pub mod gate;
pub mod health_check;
pub mod skip;
pub mod target;
