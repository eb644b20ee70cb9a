//! What a hub shows of the placement that is released, apart from its runs and its members.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::Stages;

#[derive(Clone, Debug, Default)]
pub struct Placed {
    /// Today's stages, if they are known.
    pub stages: Option<Stages>,
    /// Why no run of it can be made, in sentences.
    pub obstacle: Option<String>,
    /// The members that it no longer picks, and that the next run takes the objects off.
    pub leaving: BTreeSet<String>,
    pub max_removals: Option<i64>,
    /// The snapshots of its objects that the hub still has, by index.
    pub snapshots: BTreeMap<u32, ResourceSnapshot>,
    /// By member, the index of the snapshot that it has been given.
    pub given: BTreeMap<String, u32>,
    /// By member, the object that is in trouble and the hub's message.
    pub problems: BTreeMap<String, String>,
}

/// Its times are by the hub's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResourceSnapshot {
    pub created_at: Timestamp,
    /// When the hub first saw that the objects differ from it. That change may have been undone.
    pub outdated_at: Option<Timestamp>,
}
