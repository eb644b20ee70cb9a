//! What the resources of one plan or apply are changing in a fleet.
//!
//! A run takes its members and stages from other resources, so its plan must look at the fleet as
//! those will leave it. The CLI plans each change again in the apply, which fills this in alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::roster::{AksMembers, Roster};
use crate::arm::{Deadline, Error, ResourceId};
use crate::fleet::Member;
use crate::fleet::rollout::Strategy;
use crate::plugin::Value;
use crate::provider::schema::ids;

/// Without a `depends_on`, the CLI works on members and runs side by side, and gives no sign of
/// what is still to come. Calls that it has ready follow each other much sooner than this.
const QUIET: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Pending {
    changes: Mutex<Changes>,
    calls_on_members: watch::Sender<usize>,
    starts: Mutex<HashMap<ResourceId, Arc<tokio::sync::Mutex<()>>>>,
}

#[derive(Default)]
struct Changes {
    /// `None` for a member that leaves.
    members: HashMap<ResourceId, Option<PlannedMember>>,
    has_unknown_member: bool,
    /// `None` for stages that are not known yet.
    strategies: HashMap<ResourceId, Option<Strategy>>,
    runs: HashMap<ResourceId, PlannedRun>,
    /// By fleet, the members whose place in a rollout a plan has shown.
    placed: HashMap<ResourceId, BTreeSet<String>>,
    has_start: bool,
    has_refreshed: bool,
}

/// A member that joins or changes.
pub struct PlannedMember {
    pub cluster: ResourceId,
    pub group: Option<String>,
    pub labels: BTreeMap<String, String>,
}

/// A run that is written, and so has not started.
#[derive(Clone)]
pub struct PlannedRun {
    pub origin: Origin,
    /// The `scope` that its plan showed.
    pub scope: Value,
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

/// Counts one call on a member for as long as it lives.
pub struct MemberCall<'a>(&'a watch::Sender<usize>);

impl Drop for MemberCall<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|calls| *calls -= 1);
    }
}

impl Pending {
    pub fn member_call(&self) -> MemberCall<'_> {
        self.calls_on_members.send_modify(|calls| *calls += 1);
        MemberCall(&self.calls_on_members)
    }

    /// Waits until the CLI has stopped asking about members.
    pub async fn members_at_rest(&self, deadline: &Deadline) -> Result<(), Error> {
        let mut calls = self.calls_on_members.subscribe();
        let rest = async {
            while calls.wait_for(|calls| *calls == 0).await.is_ok()
                && tokio::time::timeout(QUIET, calls.changed()).await.is_ok()
            {}
        };
        deadline.run(rest).await
    }

    /// Notes a member that joins or changes. `None` if it is not wholly known.
    pub fn plan_member(&self, member: Option<(ResourceId, PlannedMember)>) {
        let mut changes = self.changes.lock();
        changes.has_unknown_member |= member.is_none();
        changes.members.extend(member.map(|(id, member)| (id, Some(member))));
    }

    /// Notes a member that leaves, unless another takes its name.
    pub fn remove_member(&self, id: &ResourceId) {
        self.changes.lock().members.entry(id.clone()).or_default();
    }

    pub fn changes_member(&self, fleet: &ResourceId, name: &str) -> bool {
        self.changes.lock().members.contains_key(&fleet.child(ids::collection(ids::MEMBER), name))
    }

    /// A fleet's AKS members as they will be. `None` if that is not known yet.
    pub fn members(&self, fleet: &ResourceId, roster: &Roster) -> Option<AksMembers> {
        let changes = Some(self.changes.lock()).filter(|changes| !changes.has_unknown_member)?;
        let AksMembers { members, mut clusters } = roster.aks_members();
        let mut members: BTreeMap<_, _> =
            members.into_iter().map(|it| (it.name.clone(), it)).collect();
        for (id, planned) in changes.members.iter().filter(|(id, _)| id.root() == *fleet) {
            let name = id.name().to_lowercase();
            let labels = members.remove(&name).map(|old| old.labels).unwrap_or_default();
            clusters.remove(&name);
            if let Some(planned) = planned.as_ref().filter(|it| it.cluster.is(ids::AKS_CLUSTER)) {
                let (group, labels) =
                    (planned.group.clone(), labels.with_own(planned.labels.clone()));
                clusters.insert(name.clone(), planned.cluster.clone());
                members.insert(name.clone(), Member { name, group, labels, ..Member::default() });
            }
        }
        Some(AksMembers { members: members.into_values().collect(), clusters })
    }

    pub fn plan_strategy(&self, id: ResourceId, strategy: Option<Strategy>) {
        self.changes.lock().strategies.insert(id, strategy);
    }

    /// The stages that a strategy gets, if it is written.
    pub fn strategy(&self, id: &ResourceId) -> Option<Option<Strategy>> {
        self.changes.lock().strategies.get(id).cloned()
    }

    /// The stages of the one strategy that is written in a fleet, which an unknown id most likely
    /// refers to.
    pub fn only_strategy(&self, fleet: &ResourceId) -> Option<Strategy> {
        let changes = self.changes.lock();
        let mut written = changes.strategies.iter().filter(|(id, _)| id.root() == *fleet);
        written.next().filter(|_| written.next().is_none())?.1.clone()
    }

    pub fn plan_run(&self, id: ResourceId, run: PlannedRun) {
        self.changes.lock().runs.insert(id, run);
    }

    pub fn run(&self, id: &ResourceId) -> Option<PlannedRun> {
        self.changes.lock().runs.get(id).cloned()
    }

    pub fn note_refresh(&self) {
        self.changes.lock().has_refreshed = true;
    }

    pub fn note_start(&self) {
        self.changes.lock().has_start = true;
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

    /// Lets one run of a fleet start at a time, so that the next sees it.
    pub async fn turn_to_start(&self, fleet: &ResourceId) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = Arc::clone(self.starts.lock().entry(fleet.clone()).or_default());
        turn.lock_owned().await
    }
}
