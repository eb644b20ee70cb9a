//! Joins the plugin protocol, ARM, the hub and the fleet's rules into the types that users write.

mod clusters;
mod driver;
mod fleets;
mod health;
mod lifecycle;
mod members;
mod placement;
mod rollouts;
mod schema;
mod session;

pub use session::Session;

use crate::plugin::Provider;

/// Everything that aksfleet serves.
pub fn provider() -> Provider<Session> {
    let mut provider = Provider::new(session::ProviderBlock::new());
    fleets::register(&mut provider);
    clusters::register(&mut provider);
    health::register(&mut provider);
    members::register(&mut provider);
    driver::register(&mut provider);
    rollouts::register(&mut provider);
    placement::register(&mut provider);
    provider
}
