//! What a plan has to say, apart from its contract.

use std::collections::{BTreeMap, BTreeSet};

use super::contract::Cause;
use super::release::Unfit;
use crate::fleet::Version;
use crate::fleet::rollout::{Position, Strategy};
use crate::fleet::run::{NoSuchGate, Skip};
use crate::fleet::upgrade::Blocker;

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// The request with this target is left unfinished.
    Abandoned(String),
    /// The configuration has gone back, which upgrades nothing.
    Reverted,
    /// The new request waits behind this run of the one before.
    Queued(String),
    /// The contract is a further pass of the same request.
    CatchUp,
    /// The release goes on in a further run, with today's members and stages.
    DealtAnew,
    /// The new request waits for the next plan.
    Blind,
    /// The pause lands, and the rest is refused.
    Postponed(Box<Refusal>),
    /// These runs of the upgrade's name are under way, and are not the request's.
    Strays(Vec<String>),
    Dropped(BTreeMap<String, Cause>),
    AddedGates(Vec<Position>),
    /// The stages have other edits, which wait for the next request.
    StagesEdited,
    /// The targets of blocks that no run has.
    Stale(BTreeSet<String>),
    /// The targets of blocks that have served an earlier request.
    Spent(BTreeSet<String>),
    /// The run has failed, and the apply tries again.
    Retry,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// This run has the upgrade's name and other stages.
    Foreign(String),
    /// These members are not as the plan saw them.
    MembersMoved(Vec<String>),
    StagesMoved(Strategy),
    /// With the target.
    Blocked(String, BTreeMap<String, Blocker>),
    Downgrade(BTreeMap<String, Version>),
    /// The request with this target has a run that has been set going since the refresh.
    UnderWay(String),
    /// A person has stopped the request with this target.
    Stopped(String),
    Unfit(Unfit),
    /// No run of the placement can be made, for this reason.
    Unreleasable(String),
    /// The revision to roll back to, and those whose snapshots the hub has.
    NoSnapshot(String, Vec<String>),
    /// The `approve` with this index and target.
    NoSuchGate(usize, String, Box<NoSuchGate>),
    /// The `health_check` with this index.
    NoGateToCheck(usize, Box<NoSuchGate>),
    /// The `skip` with this index and target, and a name that it may be a typo of.
    NoSuchPart(usize, String, Skip, Option<String>),
}
