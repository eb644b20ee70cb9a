//! Fleets, and the functions that build and split ids.

mod fleet;
mod fleet_id;
mod hub_profile;
mod identity;
mod parse_id;

use super::{Session, lifecycle};
use crate::plugin::Provider;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, fleet::Fleet);
    provider.functions.add("fleet_id", Box::new(fleet_id::FleetId));
    provider.functions.add("parse_id", Box::new(parse_id::ParseId));
}
