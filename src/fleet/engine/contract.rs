//! What a plan promised, and how much of that has been done. Private state holds it as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::approval::Approvals;
use super::config::{Block, Config};
use crate::fleet::cluster::ClusterId;
use crate::fleet::health_check::Reading;
use crate::fleet::json::is_default;
use crate::fleet::rollout::{GateRule, Place, Position, Strategy};
use crate::fleet::run::{ClusterUpdate, Gate, GateAddress, Run, RunMember, Skip, State};
use crate::fleet::upgrade::{Blocker, Request, clean_target};
use crate::fleet::{Version, digest};

/// The default promises nothing, and remembers nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Contract {
    pub(super) format: Format,
    /// The upgrade's name in the runs that it makes.
    pub name: String,
    /// A new name, which counts only once a state has it. No refresh would find the runs that a
    /// killed job had made under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) next_name: Option<String>,
    /// `None` before the first request, and for a run that something else has written.
    pub request: Option<Request>,
    /// A later request, which waits until this one's run is no longer under way.
    #[serde(default)]
    pub queued: Option<Request>,
    /// The configuration has gone back to the request, which therefore upgrades nothing.
    #[serde(default)]
    pub(super) is_revert: bool,
    /// The stages as the plan showed them. Each run of the request is written with these.
    pub strategy: Strategy,
    /// The only clusters that are upgraded, by their members' names.
    pub members: BTreeMap<String, Participant>,
    pub hops: Vec<Hop>,
    /// The only members that a release takes the objects off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removals: BTreeSet<String>,
    /// The members that needed the upgrade, or may have, and do not get it.
    pub left_out: BTreeMap<String, LeftOut>,
    /// Digests of the clusters that needed nothing, that a person left out, or that an earlier pass
    /// has dealt with. No further pass of the request takes those.
    #[serde(default)]
    pub(super) settled: BTreeSet<String>,
    /// The members that the plan could not name. The next plan takes them in.
    pub deferred: BTreeSet<String>,
    /// The members that a further pass would have taken when the fleet was last read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) latecomers: BTreeSet<String>,
    /// The stages that have a blocked or deferred member, and those with one that needed nothing.
    pub(super) blocked_stages: BTreeSet<String>,
    pub(super) proven_stages: BTreeSet<String>,
    pub(super) added_gates: Vec<AddedGate>,
    /// How many hops had ended when an apply last did. A killed one may have worked on the others.
    pub(super) settled_hops: usize,
    pub history: History,
}

/// A release that changes the JSON adds a variant, which earlier releases then refuse to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(super) enum Format {
    #[default]
    #[serde(rename = "1")]
    V1,
}

/// Which cluster a member has, and where it is upgraded.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Assignment {
    pub cluster: ClusterId,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Participant {
    #[serde(flatten)]
    pub assignment: Assignment,
    /// The version that the plan showed. `None` in a release, and if the plan found nothing left
    /// to do for it.
    pub from: Option<Version>,
    /// Its hops, as indexes of the contract's.
    pub hops: Vec<usize>,
    /// How many of those it has made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub done: usize,
    /// Why it makes no more of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Cause>,
    /// When it made the last of them, or was first seen to have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LeftOut {
    pub cause: Cause,
    pub cluster: Option<ClusterId>,
    pub place: Option<Place>,
}

/// Why a member is not upgraded.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Cause {
    Blocked(Blocker),
    Ahead(Version),
    InNoStage,
    SkipBlock,
    /// By a person, or by the service for a reason of its own.
    SkippedInRun,
    LeftFleet,
    ClusterDeleted,
    OtherCluster,
    Moved,
    MissedHop,
    Failed,
    /// The run has passed over it because it shows the version, though its last operation failed.
    Unrepaired,
    /// In the words of a release that kept no more than words.
    Recorded(String),
}

/// One version on the way. It takes a further run when its run can neither be edited nor resumed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Hop {
    pub update: ClusterUpdate,
    /// Its runs, of which only the last may move.
    pub runs: Vec<RunRecord>,
    /// The gates that its runs have passed, and the waits that they have sat out. A further run
    /// does not ask for those again.
    #[serde(default)]
    pub approvals: Approvals,
    pub(super) finished_waits: BTreeSet<String>,
    /// The last reading of each health check, by its key.
    #[serde(default)]
    pub(super) readings: BTreeMap<String, Reading>,
    /// How often each member has failed. A failure that names none counts under the run's name.
    pub(super) failures: BTreeMap<String, u32>,
    pub has_ended: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct RunRecord {
    pub name: String,
    pub has_started: bool,
    #[serde(default)]
    pub is_moving: bool,
    /// It was deleted after its start. A later run of its name is someone else's.
    pub(super) is_deleted: bool,
    /// The members that are skipped in it only to be upgraded by a further run.
    pub(super) withheld: BTreeSet<String>,
    /// How many added gates it was written with.
    pub(super) added_gates: usize,
    /// The stages, groups and waits whose skip was sent. The service shows none on a busy stage.
    pub(super) sent_skips: BTreeSet<Skip>,
    /// The ETag on which a start was sent, until a read shows what came of it.
    pub(super) start_sent_on: Option<String>,
    /// We have asked for the stop that is under way.
    pub is_stopping_for_us: bool,
    /// When the run had last begun an upgrade, once a read showed that stop. If it begins a later
    /// one, someone has resumed it.
    #[serde(default)]
    pub(super) last_start_before_stop: Option<Timestamp>,
    pub halt: Option<Halt>,
    /// For a run that something else has written: whether it may get its first start.
    #[serde(skip)]
    pub(super) may_start: bool,
    /// How often this apply has written it.
    #[serde(skip)]
    pub(super) writes: u32,
}

/// One stop or failure of a run. Consent to go on is given for that one, and for no later one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Halt {
    pub is_failure: bool,
    pub is_answered: bool,
    upgraded: usize,
    #[serde(default)]
    reached_gates: usize,
    last_activity: Option<Timestamp>,
    /// That of a staged run, which alone tells one of its halts from the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    generation: Option<i64>,
}

/// A gate that the request has gained since it was planned.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(super) struct AddedGate {
    /// The gate as the configuration knows it.
    pub source: GateAddress,
    /// Where it stands in the request's own stages.
    pub position: Position,
    pub rule: GateRule,
}

/// What outlasts a request.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct History {
    /// Digests of the requests that came before, oldest first.
    pub(super) requests: Vec<String>,
    /// Their runs, each with whether a revert abandoned it.
    pub(super) runs: BTreeMap<String, bool>,
    /// The blocks at the last plan, by key, each with whether it has served an earlier request.
    pub blocks: BTreeMap<String, bool>,
    /// The triggers at the last plan.
    pub triggers: Option<String>,
}

impl Contract {
    /// The first hop that has not ended, with its index.
    pub fn current(&self) -> Option<(usize, &Hop)> {
        self.hops.iter().enumerate().find(|(_, hop)| !hop.has_ended)
    }

    /// The only run that may move.
    pub fn current_run(&self) -> Option<&RunRecord> {
        self.current()?.1.runs.last()
    }

    pub fn current_run_mut(&mut self) -> Option<&mut RunRecord> {
        self.hops.iter_mut().find(|hop| !hop.has_ended)?.runs.last_mut()
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        self.hops.iter().flat_map(|hop| &hop.runs)
    }

    /// The target of a hop's runs, as people write it.
    pub fn target(&self, hop: &Hop) -> String {
        self.request.as_ref().map(|it| it.target(hop.update.version)).unwrap_or_default()
    }

    /// Whether the configuration asks for this request, or has its own wait behind it.
    pub fn serves(&self, config: &Config) -> bool {
        self.request == config.request || (self.queued.is_some() && self.queued == config.request)
    }

    /// Whether a block counts for a hop.
    pub(super) fn counts_for<T>(&self, hop: &Hop) -> impl Fn(&&Block<T>) -> bool {
        let own = clean_target(&self.target(hop));
        let last = self.request.as_ref().map(|it| clean_target(&it.last_target()));
        move |block| {
            (block.target == own || (block.all_hops && Some(&block.target) == last.as_ref()))
                && !self.history.is_spent(&block.key)
        }
    }

    pub(super) fn settle(&mut self, cluster: &ClusterId) {
        self.settled.insert(cluster.digest());
    }

    pub(super) fn is_settled(&self, cluster: &ClusterId) -> bool {
        self.settled.contains(&cluster.digest())
    }

    /// The members whose next hop is this one.
    pub(super) fn open_in(&self, hop: usize) -> impl Iterator<Item = (&String, &Participant)> {
        self.members.iter().filter(move |(_, it)| it.is_open_in(hop))
    }

    /// The stages with the gates that they have gained.
    pub fn stages(&self) -> Strategy {
        let mut strategy = self.strategy.clone();
        for AddedGate { position, rule, .. } in &self.added_gates {
            if let Some(gates) = strategy.gates_at_mut(position) {
                gates.push(rule.clone());
            }
        }
        strategy
    }

    /// Changes with anything that an apply could do beyond what the plan showed. Arguments that the
    /// CLI itself compares are left out, and so is progress.
    pub fn digest(&self) -> String {
        let version = |hop: &usize| self.hops.get(*hop).and_then(|hop| hop.update.version);
        let members = self.members.iter().map(|(name, it)| {
            (name, &it.assignment, it.hops.iter().map(version).collect::<Vec<_>>())
        });
        let members: Vec<_> = members.collect();
        let stages = (!members.is_empty()).then_some(&self.strategy);
        let kind = self.hops.first().map(|hop| &hop.update.kind);
        let resumed =
            self.current_run().and_then(|it| it.halt.as_ref()).filter(|it| it.is_answered);
        let blocked = self.left_out.values().filter(|it| matches!(it.cause, Cause::Blocked(_)));
        let blocked = blocked.filter_map(|it| Some(&it.place.as_ref()?.stage));
        let unproven: BTreeSet<_> =
            blocked.filter(|it| !self.proven_stages.contains(*it)).collect();
        let is_rollback = self.request.as_ref().is_some_and(Request::is_rollback);
        let snapshot = self.hops.first().filter(|_| is_rollback).map(|hop| hop.update.snapshot);
        digest::of(&(kind, stages, members, unproven, resumed, &self.removals, snapshot), 16)
    }
}

impl History {
    pub fn is_spent(&self, block: &str) -> bool {
        self.blocks.get(block) == Some(&true)
    }
}

impl Assignment {
    pub fn of(member: &RunMember) -> Self {
        Self { cluster: ClusterId::new(&member.cluster_id), place: member.place.clone() }
    }
}

impl Participant {
    pub fn new(assignment: Assignment, from: Option<Version>, hops: Vec<usize>) -> Self {
        Self { assignment, from, hops, done: 0, dropped: None, completed_at: None }
    }

    pub fn stage(&self) -> &str {
        &self.assignment.place.stage
    }

    pub fn next_hop(&self) -> Option<usize> {
        self.hops.get(self.done).copied()
    }

    pub(super) fn is_open_in(&self, hop: usize) -> bool {
        self.dropped.is_none() && self.next_hop() == Some(hop)
    }

    /// One that is unrepaired comes back once its cluster is repaired.
    pub(super) fn may_go_on(&self) -> bool {
        matches!(self.dropped, None | Some(Cause::Unrepaired))
    }

    /// Whether the hop cannot end yet because of it.
    pub(super) fn is_unsettled_in(&self, hop: usize) -> bool {
        self.may_go_on() && self.next_hop() == Some(hop)
    }

    /// Whether a run has it with this cluster, in this place.
    pub(super) fn is_in(&self, seat: &RunMember) -> bool {
        let Assignment { cluster, place } = &self.assignment;
        *place == seat.place
            && (*cluster == ClusterId::new(&seat.cluster_id) || cluster.digest() == seat.cluster_id)
    }

    pub(super) fn has_made(&self, hop: usize) -> bool {
        self.hops.iter().take(self.done).any(|it| *it == hop)
    }
}

impl Hop {
    pub fn new(update: ClusterUpdate) -> Self {
        Self { update, ..Self::default() }
    }

    pub(super) fn note_progress(&mut self, run: &Run) {
        self.approvals.note_passed(run);
        self.finished_waits.extend(run.finished_waits().cloned());
    }

    pub(super) fn has_started(&self) -> bool {
        self.runs.iter().any(|run| run.has_started)
    }
}

impl RunRecord {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

impl Halt {
    pub fn of(run: &Run) -> Self {
        if let Some(staged) = run.staged() {
            let generation = Some(staged.generation);
            return Self { is_failure: !staged.is_stopped, generation, ..Self::default() };
        }
        let is_reached = |gate: &&Gate| !matches!(gate.state, State::NotStarted | State::Skipped);
        Self {
            is_failure: *run.state() != State::Stopped,
            is_answered: false,
            upgraded: run.members_in(State::Completed).count(),
            reached_gates: run.gates().iter().filter(is_reached).count(),
            last_activity: run.last_activity(),
            generation: None,
        }
    }

    /// Whether the run has done nothing since `earlier`. A skip can take a member's times away.
    pub(super) fn is_still(&self, earlier: &Self) -> bool {
        self.is_failure == earlier.is_failure
            && self.generation == earlier.generation
            && self.upgraded == earlier.upgraded
            && self.reached_gates <= earlier.reached_gates
            && self.last_activity <= earlier.last_activity
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blocked(blocker) => return blocker.fmt(f),
            Self::Ahead(version) => return write!(f, "already at {version}"),
            Self::InNoStage => "in no stage",
            Self::SkipBlock => "by a skip block",
            Self::SkippedInRun => "skipped in its run",
            Self::LeftFleet => "has left the fleet",
            Self::ClusterDeleted => "its cluster is deleted",
            Self::OtherCluster => "has another cluster than the plan showed",
            Self::Moved => "is no longer where the plan showed it",
            Self::MissedHop => "has not made an earlier hop",
            Self::Failed => "has failed",
            Self::Unrepaired => "shows the version, but its last operation failed",
            Self::Recorded(words) => words,
        })
    }
}
