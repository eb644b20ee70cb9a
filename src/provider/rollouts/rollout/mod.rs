//! What `aksfleet_upgrade` and `aksfleet_release` share: a resource whose state holds a contract.

mod apply;
pub mod blocks;
mod details;
pub mod exports;
pub mod fields;
mod kind;
mod plan;
pub mod private;
pub mod refresh;
mod report;
mod resource;
mod words;

pub use kind::{Context, Plan, Rollout};
pub use report::UpgradeReport;
pub use resource::serve;
