//! What the resources of one plan or apply are changing in a fleet.
//!
//! A run takes its members and stages from other resources, so its plan must look at the fleet as
//! those will leave it. The CLI plans each change again in the apply, which fills this in alike.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};

use crate::arm::{Deadline, Error, ResourceId};
use crate::fleet::engine::Scope;
use crate::fleet::rollout::Strategy;
use crate::provider::schema::ids;

/// Without a `depends_on`, the CLI works on members and runs side by side, and gives no sign of
/// what is still to come. Calls that it has ready follow each other much sooner than this. A member
/// whose call comes later is not in the rollout's contract, and so is not upgraded.
const QUIET: Duration = Duration::from_millis(200);

/// Stands for every member whose name is not known.
const UNKNOWN_NAME: &str = "(known after apply)";

#[derive(Default)]
pub struct Pending {
    changes: Mutex<Changes>,
    /// By resource type, how many calls the CLI is waiting for.
    calls: Mutex<HashMap<&'static str, watch::Sender<usize>>>,
    starts: Mutex<HashMap<ResourceId, Arc<tokio::sync::Mutex<bool>>>>,
}

#[derive(Default)]
struct Changes {
    /// By fleet and name. The fleet is `None` while its id is unknown.
    members: HashMap<Option<ResourceId>, BTreeMap<String, MemberChange>>,
    strategies: HashMap<Option<ResourceId>, BTreeMap<String, PlannedStrategy>>,
    runs: HashMap<ResourceId, PlannedRun>,
    /// By fleet, the members whose place in a rollout a plan has shown.
    placed: HashMap<ResourceId, BTreeSet<String>>,
    replaced_runs: HashSet<ResourceId>,
    /// The runs that are to be started or resumed.
    started: HashSet<ResourceId>,
    has_start: bool,
    has_blind_run: bool,
    has_refreshed: bool,
}

#[derive(Clone)]
pub enum MemberChange {
    Leaves,
    /// It joins or changes, and its cluster, group or labels are not known yet.
    Unknown,
    Becomes(PlannedMember),
}

#[derive(Clone)]
pub struct PlannedMember {
    pub cluster: ResourceId,
    pub group: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub is_new: bool,
}

pub struct PlannedStrategy {
    /// `None` while they are not known.
    pub stages: Option<Strategy>,
    /// The blocks that refer to a new one do not know its id.
    pub is_new: bool,
}

/// A run that is written, and so has not started.
#[derive(Clone)]
pub struct PlannedRun {
    pub origin: Origin,
    /// What its plan showed.
    pub scope: Scope,
}

/// Why a run is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The configuration asks for a new run.
    Requested,
    Edited,
    /// It stands in for one that may have been run, and nobody has asked for that again.
    Restored,
}

/// Counts one call for as long as it lives.
pub struct OpenCall(watch::Sender<usize>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.send_modify(|calls| *calls -= 1);
    }
}

impl Pending {
    pub fn call_on(&self, resource_type: &'static str) -> OpenCall {
        let calls = self.calls.lock().entry(resource_type).or_default().clone();
        calls.send_modify(|calls| *calls += 1);
        OpenCall(calls)
    }

    /// Waits until the CLI has stopped asking about members.
    pub async fn members_at_rest(&self, deadline: &Deadline) -> Result<(), Error> {
        let mut calls = self.calls.lock().entry(ids::MEMBER).or_default().subscribe();
        let rest = async {
            while calls.wait_for(|calls| *calls == 0).await.is_ok()
                && tokio::time::timeout(QUIET, calls.changed()).await.is_ok()
            {}
        };
        deadline.run(rest).await
    }

    pub fn plan_member(&self, fleet: Option<ResourceId>, name: Option<&str>, change: MemberChange) {
        let change = if name.is_some() { change } else { MemberChange::Unknown };
        let name = name.unwrap_or(UNKNOWN_NAME).to_lowercase();
        self.changes.lock().members.entry(fleet).or_default().insert(name, change);
    }

    /// Notes a member that leaves, unless another takes its name.
    pub fn remove_member(&self, id: &ResourceId) {
        let mut changes = self.changes.lock();
        let members = changes.members.entry(Some(id.root())).or_default();
        members.entry(id.name().to_lowercase()).or_insert(MemberChange::Leaves);
    }

    pub fn members(&self, fleet: Option<&ResourceId>) -> BTreeMap<String, MemberChange> {
        self.changes.lock().members.get(&fleet.cloned()).cloned().unwrap_or_default()
    }

    pub fn plan_strategy(&self, fleet: Option<ResourceId>, name: &str, strategy: PlannedStrategy) {
        self.changes
            .lock()
            .strategies
            .entry(fleet)
            .or_default()
            .insert(name.to_lowercase(), strategy);
    }

    /// The stages that a strategy gets, if it is written. An unknown id is taken to mean the one
    /// new strategy of its fleet. Of several, the plan cannot tell which is meant, so the apply's
    /// own plan must not either.
    pub fn strategy(
        &self,
        fleet: Option<&ResourceId>,
        id: Option<&ResourceId>,
    ) -> Option<Option<Strategy>> {
        let changes = self.changes.lock();
        let written = changes.strategies.get(&fleet.cloned())?;
        let mut new = written.values().filter(|it| it.is_new);
        let only_new = new.next().filter(|_| new.next().is_none());
        let strategy = match id {
            Some(id) => Some(written.get(&id.name().to_lowercase())?).filter(|it| !it.is_new),
            None => None,
        };
        Some(strategy.or(only_new).and_then(|it| it.stages.clone()))
    }

    /// Notes a run whose plan cannot name its members.
    pub fn note_blind_run(&self) {
        self.changes.lock().has_blind_run = true;
    }

    pub fn has_blind_run(&self) -> bool {
        self.changes.lock().has_blind_run
    }

    pub fn plan_run(&self, id: ResourceId, run: PlannedRun) {
        self.changes.lock().runs.insert(id, run);
    }

    pub fn replace_run(&self, id: ResourceId) {
        self.changes.lock().replaced_runs.insert(id);
    }

    pub fn replaces_run(&self, id: &ResourceId) -> bool {
        self.changes.lock().replaced_runs.contains(id)
    }

    pub fn run(&self, id: &ResourceId) -> Option<PlannedRun> {
        self.changes.lock().runs.get(id).cloned()
    }

    pub fn note_refresh(&self) {
        self.changes.lock().has_refreshed = true;
    }

    /// Whether this is surely a plan, and not the apply that follows one.
    pub fn has_refreshed(&self) -> bool {
        self.changes.lock().has_refreshed
    }

    pub fn note_start(&self, run: Option<ResourceId>) {
        let mut changes = self.changes.lock();
        changes.has_start = true;
        changes.started.extend(run);
    }

    pub fn starts(&self, run: &ResourceId) -> bool {
        self.changes.lock().started.contains(run)
    }

    pub fn note_placed(&self, fleet: &ResourceId, members: impl IntoIterator<Item = String>) {
        self.changes.lock().placed.entry(fleet.clone()).or_default().extend(members);
    }

    /// Whether this is a plan, and has shown a start that takes a member where it now is. In an
    /// apply it is too late for that to matter.
    pub fn has_placed(&self, member: &ResourceId) -> bool {
        let changes = self.changes.lock();
        let placed = changes.placed.get(&member.root());
        changes.has_refreshed
            && changes.has_start
            && placed.is_some_and(|names| names.contains(&member.name().to_lowercase()))
    }

    /// Lets one run of a fleet start at a time, so that the next sees it. Also tells whether
    /// another has had a turn, and so may have started one.
    pub async fn turn_to_start(&self, fleet: &ResourceId) -> (OwnedMutexGuard<bool>, bool) {
        let turn = Arc::clone(self.starts.lock().entry(fleet.clone()).or_default());
        let mut turn = turn.lock_owned().await;
        let was_taken = std::mem::replace(&mut *turn, true);
        (turn, was_taken)
    }
}
