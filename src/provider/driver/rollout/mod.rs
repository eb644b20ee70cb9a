//! What `aksfleet_upgrade` and `aksfleet_release` share: a resource whose state holds a contract.

mod apply;
mod details;
mod exports;
pub mod fields;
mod import;
mod kind;
mod plan;
mod private;
mod refresh;
mod report;
mod resource;

pub use import::Imported;
pub use kind::{Context, Plan, Rollout};
pub use private::Private;
pub use report::UpgradeReport;
pub use resource::serve;
