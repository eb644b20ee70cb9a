//! The provider's pure rules, built on their own: with optimisation, which the rest of a debug
//! build does without, and with no crate that could do I/O.

// The rules have their unit tests in the provider.
#[cfg(not(test))]
#[path = "../../src/fleet/mod.rs"]
pub mod fleet;
