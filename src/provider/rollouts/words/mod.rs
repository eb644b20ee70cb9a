//! The engine's answers as sentences. Nothing reads these back.

pub mod failure;
mod lists;
pub mod release;

pub use lists::{by_cause, listed};
