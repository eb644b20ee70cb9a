//! The rules of a fleet, as pure functions: no I/O and no Terraform.

pub mod cluster;
pub mod digest;
pub mod engine;
pub mod health;
pub mod health_check;
pub mod json;
pub mod keyword;
pub mod labels;
mod limit;
pub mod lists;
mod member;
pub mod placement;
pub mod preflight;
mod quantity;
pub mod release;
pub mod rollout;
pub mod run;
mod selector;
pub mod spelling;
#[cfg(test)]
pub mod testing;
mod truth;
pub mod upgrade;
mod version;

pub use labels::Labels;
pub use limit::{Limit, LimitError};
pub use member::{Member, ResourceUsage};
pub use quantity::{Quantity, QuantityError};
pub use selector::{Selector, SelectorError};
pub use truth::Truth;
pub use version::{Version, VersionError};
