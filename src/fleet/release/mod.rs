//! Releasing a placement's objects stage by stage: the hub's rules, and what it shows of them.

mod placed;
mod stages;
#[cfg(test)]
mod tests;

pub use placed::{Placed, ResourceSnapshot};
pub use stages::{Deal, Stages};
