//! What the engine asks of its driver.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::approval::Opener;
use super::config::HealthCheck;
use super::contract::{Assignment, Cause};
use super::release::Unfit;
use crate::fleet::health_check::{Reading, Window};
use crate::fleet::rollout::{Position, Strategy};
use crate::fleet::run::{ClusterUpdate, Gate, NoSuchGate, Origin, Run, RunSummary, Skip, State};
use crate::fleet::upgrade::Blocker;

/// Each step names the run that it is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Reads the whole snapshot again.
    Read,
    /// Reads the signals of health checks into the snapshot.
    Measure(Vec<Probe>),
    /// Takes members out of the request. It sends nothing.
    Drop(BTreeMap<String, Cause>),
    WriteRun(NewRun),
    /// Writes a run as it is, which gives it the fleet's present members in place of these.
    RewriteRun(String, BTreeSet<String>),
    Skip(String, Vec<Skip>),
    Start(String),
    Approve(String, Gate, Opener),
    Stop(String),
    Delete(String),
    /// Reads the run again after a pause, which ends no later than the time.
    Wait(String, Option<Timestamp>),
    Done(Rest),
    Fail(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewRun {
    pub name: String,
    pub update: ClusterUpdate,
    pub strategy: Strategy,
    pub notes: Option<StagedNotes>,
    pub(super) withheld: BTreeSet<String>,
}

/// What a staged run is written with.
#[derive(Clone, Debug, PartialEq)]
pub struct StagedNotes {
    pub origin: Origin,
    /// By member, the digest of its cluster's id.
    pub clusters: BTreeMap<String, String>,
    /// The last attempt came too soon for the hub, so this one follows a pause.
    pub is_repeat: bool,
}

/// What one health check is to look at, for the gate at one position.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub check: HealthCheck,
    pub gate: Position,
    pub window: Window,
}

/// Where things stand when there is nothing to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rest {
    Completed,
    /// It needs nobody, but this apply follows it no further.
    Running,
    AtGate,
    /// No cluster of this stage can be upgraded, so the later ones wait for a `skip` of it.
    Unproven(String),
    Paused,
    /// Until this time.
    Frozen(Timestamp),
    /// Behind other runs on the same members.
    Queued(Vec<Overlap>),
    /// By a person.
    Stopped,
    Deleted,
    /// The configuration asks for something that no plan has shown yet.
    Unplanned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The run is in this state, and nothing allows a start from it.
    Halted(State),
    /// These members, or else the run, have failed more often than `max_retries` allows.
    RetriesUsed(Vec<String>),
    Blocked(BTreeMap<String, Blocker>),
    Unrepaired(Vec<String>),
    /// The checks that have failed, each with its gate.
    Unhealthy(Vec<(Gate, Reading)>),
    /// The run is not the one that the plan showed.
    Changed(Vec<Difference>),
    UnreadableStages,
    /// These members have long not made a release available. Each has the cause, if that is known.
    Stuck(BTreeMap<String, Option<String>>),
    Unfit(Unfit),
    /// No run of the placement can be made, for this reason.
    Unreleasable(String),
    // The rest are only for a run that something else has written.
    Overlap(Vec<Overlap>),
    Gone,
    Replaced,
    CompletedWithFailures,
    ReachesNoCluster,
    LacksGates(Vec<Position>),
    /// These members have joined, left or moved, and the run cannot be written again.
    OutOfDate(BTreeSet<String>, Obstacle),
    /// The skip with this index, and a name that it may be a typo of.
    NoSuchPart(usize, Skip, Option<String>),
    NoSuchGate(NoSuchGate),
    EndedBeforeGate(Gate),
    /// The first gate holds the run, and comes before the second.
    HeldEarlier(Box<[Gate; 2]>),
    HeldLater,
}

/// Another run that is under way on some of the same members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub run: String,
    pub state: State,
    pub members: Vec<String>,
}

/// What the plan showed, and what the run has.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    Update(Box<[ClusterUpdate; 2]>),
    Stages([Strategy; 2]),
    /// The members that the plan did not show where they are.
    Members(BTreeMap<String, Assignment>),
    /// The same for a staged run, each with what the run does to it.
    Picks(Vec<String>),
}

/// Why writing a run again would change more than its members.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It would forget these.
    Skips(Vec<Skip>),
    StrategyChanged,
    HiddenSelectors,
}

impl Overlap {
    /// The runs, other than `own`, that are under way on any of `members`.
    pub fn among(runs: &[RunSummary], own: &[&str], members: &[&String]) -> Vec<Self> {
        let is_own = |run: &RunSummary| own.iter().any(|it| it.eq_ignore_ascii_case(&run.name));
        let others = runs.iter().filter(|run| run.state.is_under_way() && !is_own(run));
        let all = others.map(|run| Self {
            run: run.name.clone(),
            state: run.state.clone(),
            members: members.iter().filter(|it| run.holds(it)).map(|it| (*it).clone()).collect(),
        });
        all.filter(|it| !it.members.is_empty()).collect()
    }
}

impl Step {
    /// The run that it writes to, if it writes.
    pub fn written_run(&self) -> Option<&str> {
        match self {
            Self::WriteRun(NewRun { name, .. })
            | Self::RewriteRun(name, _)
            | Self::Skip(name, _)
            | Self::Start(name)
            | Self::Approve(name, ..)
            | Self::Stop(name)
            | Self::Delete(name) => Some(name),
            Self::Read
            | Self::Measure(_)
            | Self::Drop(_)
            | Self::Wait(..)
            | Self::Done(_)
            | Self::Fail(_) => None,
        }
    }

    /// Whether a read shows this write, which the service has accepted. Reads can lag behind it.
    pub fn shows_in(&self, before: Option<&Run>, after: Option<&Run>) -> bool {
        let Some((before, after)) = before.zip(after) else {
            return after.is_some() || !matches!(self, Self::WriteRun(_));
        };
        match self {
            Self::Start(_) => after.has_moved_since(before),
            Self::Stop(_) => !after.state().is_moving(),
            Self::Delete(_) => false,
            Self::WriteRun(_) if after.staged().is_some() => true,
            Self::Approve(_, gate, _) => {
                !after.state().is_moving() || after.open_gates().all(|it| it.id != gate.id)
            }
            _ => after.etag().is_none() || after.etag() != before.etag(),
        }
    }
}
