//! Taking a whole fleet to a version: who goes which way, and how to tell people about it.

mod change;
mod estimate;
mod proposal;
pub mod report;
mod request;
#[cfg(test)]
mod tests;

pub use change::{Change, Changes};
pub use estimate::estimate;
pub use proposal::{Blocker, Candidate, Need, Proposal};
pub use request::{Request, clean_target, digest};
