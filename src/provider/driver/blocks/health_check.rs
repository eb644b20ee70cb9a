//! The `health_check` block of an upgrade or a release.

use std::collections::BTreeMap;

use super::gate;
use crate::fleet::digest;
use crate::fleet::engine::HealthCheck;
use crate::plugin::Value;
use crate::provider::health::Signals;
use crate::provider::schema::{Attribute, Blocks};

pub const HEALTH_CHECK: Attribute<Blocks> = Attribute::new("health_check");

/// What each health check reads, by its index.
pub type Checks = BTreeMap<usize, Signals>;

pub fn read(value: &Value) -> Vec<HealthCheck> {
    HEALTH_CHECK.known(value, |index, it| {
        let (gate, signals) = (gate::address(it)?, Signals::read(it)?);
        let key = digest::of(&(&gate, signals.identity()), 12);
        Some(HealthCheck { index, key, gate, soak: signals.soak })
    })
}

pub fn signals(value: &Value) -> Checks {
    Checks::from_iter(HEALTH_CHECK.known(value, |index, it| Some((index, Signals::read(it)?))))
}
