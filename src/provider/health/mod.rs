//! Health checks: the signals that one may name, reading them, and `aksfleet_health`.

mod data_source;
mod measure;
pub mod signals;

pub use measure::{incidents, refuse_queries};
pub use signals::Signals;

use crate::plugin::Provider;
use crate::provider::session::Session;

pub fn register(provider: &mut Provider<Session>) {
    provider.data_sources.add("aksfleet_health", Box::new(data_source::Health::new()));
}
