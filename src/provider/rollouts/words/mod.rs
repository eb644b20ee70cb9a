//! The engine's answers as sentences. Nothing reads these back.

pub mod failure;
pub mod release;
