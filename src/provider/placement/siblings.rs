//! What the resources on hubs in one plan or apply know of each other before the hub does.

use std::collections::{BTreeSet, HashMap, HashSet};

use parking_lot::Mutex;

use crate::arm::ResourceId;
use crate::fleet::release::Stages;
use crate::plugin::Value;
use crate::provider::lifecycle::{Address, NAMESPACE};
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
    /// By the keys of their addresses, each planned placement, and the stages of each strategy that
    /// is written, if they are known.
    pub placements: Mutex<HashMap<String, PlannedPlacement>>,
    pub strategies: Mutex<HashMap<String, Option<Stages>>>,
}

#[derive(Clone)]
pub struct PlannedPlacement {
    pub is_external: bool,
    pub max_removals: Option<i64>,
    pub picks: PlannedPicks,
}

#[derive(Clone)]
pub enum PlannedPicks {
    Kept,
    /// So they are too while the strategy or the limit is.
    Unknown,
    Become {
        picked: BTreeSet<String>,
        leaving: BTreeSet<String>,
    },
}

impl Siblings {
    pub fn picks_anew(&self, placement: &Address) -> bool {
        let all = self.placements.lock();
        all.get(&placement.key()).is_some_and(|it| !matches!(it.picks, PlannedPicks::Kept))
    }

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
