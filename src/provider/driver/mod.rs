//! Drives the rollout engine, whatever service has the runs: it reads what the engine looks at,
//! sends what it asks for, and puts its answers in attributes and sentences.

pub mod blocks;
pub mod common;
mod executor;
mod health;
pub mod rollout;
mod service;
mod status;
pub mod words;

pub use executor::{Executor, Outcome};
pub use service::{Depth, Refusal, Sent, Service};
pub use status::Status;

use crate::plugin::Provider;
use crate::provider::session::Session;

pub fn register(provider: &mut Provider<Session>) {
    provider.functions.add("upgrade_report", Box::new(rollout::UpgradeReport));
}
