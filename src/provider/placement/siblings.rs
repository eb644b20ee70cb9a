//! What the placements and overrides of one plan or apply know of each other before the hub does.

use std::collections::HashSet;

use parking_lot::Mutex;

use crate::arm::ResourceId;
use crate::plugin::Value;
use crate::provider::lifecycle::NAMESPACE;
use crate::provider::schema::ids::{self, FLEET_ID, NAME};

/// A placement's address. The fleet is `None` while its id is unknown.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PlacementKey {
    pub fleet: Option<ResourceId>,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Default)]
pub struct Siblings {
    /// The placements whose create has been planned.
    pub new: Mutex<HashSet<PlacementKey>>,
    /// Those that this apply has made, and those that it has taken back.
    pub made: Mutex<HashSet<PlacementKey>>,
    pub taken_back: Mutex<HashSet<PlacementKey>>,
    /// Each planned override's name, with the placement that it would name in the other scope.
    pub near_misses: Mutex<Vec<(String, PlacementKey)>>,
}

impl Siblings {
    /// Under `create_before_destroy`, the successor takes a placement back before its delete.
    pub fn has_taken_back(&self, placement: &Value) -> bool {
        PlacementKey::of(placement).is_some_and(|key| self.taken_back.lock().contains(&key))
    }
}

impl PlacementKey {
    pub fn of(placement: &Value) -> Option<Self> {
        Some(Self {
            fleet: ids::known(placement, FLEET_ID),
            namespace: NAMESPACE.of(placement).parse().optional()?,
            name: NAME.known(placement)?.to_owned(),
        })
    }
}
