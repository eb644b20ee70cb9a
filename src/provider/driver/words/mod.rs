//! The engine's answers as sentences. Nothing reads these back.

pub mod failure;
mod findings;
mod refusal;
pub mod release;
mod standing;

pub use findings::{account, deferred, dropped, finding};
pub use refusal::refusal;
pub use standing::{halt, soaks, standing, waiting_for};
