//! The private state of an upgrade.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::arm::ResourceId;
use crate::fleet::Version;
use crate::fleet::json::as_text;
use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::Strategy;
use crate::fleet::upgrade::Request;
use crate::plugin::Value;
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::schema::ids;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// Without it, the next plan finds the request's runs by their names.
    pub record: Option<Record>,
    /// The fleet as the refresh found it. A saved plan carries this to its apply.
    pub seen: Option<Seen>,
    /// What the plan hands to its apply. Without it, the apply only records the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
}

/// The last request, and how far it has come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub request: Request,
    /// The stages that its plan showed. No run passes by one of their gates.
    pub strategy: Strategy,
    pub hops: Vec<Hop>,
    /// Set while the run's stop is our own pause.
    pub pause: Option<Pause>,
    /// The approvals that an earlier request's run with the same target has used.
    pub spent: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hop {
    #[serde(with = "as_text")]
    pub version: Option<Version>,
    pub run: String,
    pub has_started: bool,
    pub has_ended: bool,
    /// Once it has ended: the members that failed, and those that it did not upgrade at all.
    pub failed: Vec<String>,
    pub missed: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pause {
    /// How many members the run had upgraded when it came to rest. If that grows, a person has
    /// started it and stopped it again.
    pub upgraded: Option<usize>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seen {
    /// Digests in place of the facts, which would not fit in state for a thousand members.
    pub members: BTreeMap<String, String>,
    pub stages: Option<Vec<String>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Order {
    /// The lines of `changes` for a new request, even where the plan must leave that unknown.
    pub changes: Option<BTreeMap<String, String>>,
    pub resumes_failure: bool,
    pub lifts_stop: bool,
}

/// The resource's `state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    Waiting,
    Paused,
    Stopped,
    Failed,
    Completed,
}

impl Phase {
    pub fn of(state: &Value) -> Option<Self> {
        STATE.of(state).keyword().known()
    }
}

impl Keyword for Phase {
    const ALL: &[Self] =
        &[Self::Running, Self::Waiting, Self::Paused, Self::Stopped, Self::Failed, Self::Completed];

    fn as_str(self) -> &'static str {
        match self {
            Self::Running => "Running",
            Self::Waiting => "Waiting",
            Self::Paused => "Paused",
            Self::Stopped => "Stopped",
            Self::Failed => "Failed",
            Self::Completed => "Completed",
        }
    }
}

impl Record {
    pub fn new(request: Request, strategy: Strategy, hops: Vec<Hop>) -> Self {
        Self { request, strategy, hops, pause: None, spent: BTreeSet::new() }
    }

    /// The first hop that has not ended.
    pub fn current(&self) -> Option<&Hop> {
        self.hops.iter().find(|hop| !hop.has_ended)
    }

    pub fn current_mut(&mut self) -> Option<&mut Hop> {
        self.hops.iter_mut().find(|hop| !hop.has_ended)
    }

    /// Ends the current hop without a run to go by.
    pub fn end_hop(&mut self) {
        self.current_mut().into_iter().for_each(|hop| hop.has_ended = true);
    }

    pub fn target(&self, hop: &Hop) -> String {
        self.request.target(hop.version)
    }

    pub fn targets(&self) -> Vec<String> {
        self.hops.iter().map(|hop| self.target(hop)).collect()
    }

    /// The members that failed in runs which went on to their end.
    pub fn failed(&self) -> BTreeSet<String> {
        self.hops.iter().flat_map(|hop| hop.failed.clone()).collect()
    }
}

impl Hop {
    pub fn run_id(&self, fleet: &ResourceId) -> ResourceId {
        fleet.child(ids::collection(ids::UPDATE_RUN), &self.run)
    }
}
