//! The fleet as a plan could see it.
//!
//! The CLI plans again during an apply, and hands that plan nothing of the first but the refreshed
//! state. With this in it, the second plan comes to the same contract or says what has moved.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::fleet::digest;
use crate::fleet::upgrade::Blocker;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Baseline {
    pub(super) members: BTreeMap<String, Fingerprint>,
    pub(super) hidden: BTreeSet<String>,
    /// A digest of the stages. `None` where they come from the configuration, which cannot move.
    pub strategy: Option<String>,
}

/// Digests of a member's cluster, group and versions, and of its labels, and what blocked it. The
/// facts themselves would not fit in state for a thousand members.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(super) struct Fingerprint(pub String, pub String, pub Option<Blocker>);

impl Fingerprint {
    pub fn new(facts: &impl Serialize, labels: &impl Serialize, blocker: Option<Blocker>) -> Self {
        Self(digest::of(facts, 6), digest::of(labels, 4), blocker)
    }
}
