//! What Azure shows.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::baseline::Baseline;
use super::contract::Assignment;
use super::step::Probe;
use crate::fleet::Member;
use crate::fleet::cluster::{Cluster, ClusterId, Offer};
use crate::fleet::health_check::Reading;
use crate::fleet::release::Placed;
use crate::fleet::rollout::{Position, Strategy};
use crate::fleet::run::{Run, RunSummary};
use crate::fleet::upgrade::{Blocker, Need, Request};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Every run of the fleet.
    pub runs: Vec<RunSummary>,
    /// The runs that were read whole, by name.
    details: BTreeMap<String, Detail>,
    /// `None` until it has been read.
    pub fleet: Option<Fleet>,
    /// Whether nothing has been waited for or written since all of this was read.
    pub is_fresh: bool,
    /// What the health checks have found since the fleet was read, by their keys and gates.
    pub(super) readings: BTreeMap<(String, Position), Reading>,
    /// When a run was last seen to change.
    pub changed_at: Timestamp,
    /// In a plan, the fleet as the refresh before it found it.
    pub baseline: Option<Baseline>,
}

#[derive(Clone, Debug)]
struct Detail {
    /// As it last was, even if it is now gone.
    last: Option<Run>,
    is_gone: bool,
    is_replaced: bool,
    /// It has been written to since.
    is_outdated: bool,
}

/// What is known of one run.
#[derive(Clone, Copy)]
pub(super) enum RunRead<'a> {
    Unread,
    Gone,
    /// Another run has taken its name since it was first read.
    Replaced,
    Found(&'a Run),
}

/// A fleet's AKS members, or those that a placement picks. In a plan, they are as that plan leaves
/// them.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub members: Vec<Member>,
    /// By the names of `members`.
    pub clusters: BTreeMap<String, MemberCluster>,
    /// The stages as they are today, if they are known.
    pub strategy: Option<Strategy>,
    /// The members of which the plan does not know enough. They are not among `members`.
    pub hidden: BTreeSet<String>,
    /// The members that the same plan or apply adds, changes or removes.
    pub changing: BTreeSet<String>,
    /// Whether the same plan or apply makes this fleet, and no other.
    pub is_new: bool,
    pub read_at: Timestamp,
    /// Only for a release.
    pub placed: Option<Placed>,
}

#[derive(Clone, Debug)]
pub struct MemberCluster {
    pub id: ClusterId,
    pub read: ClusterRead,
    /// Only the plan of a new request asks for this, and only of a cluster that is behind.
    pub offer: Option<Offer>,
    /// What preflight has found that AKS is sure to refuse the upgrade for, as a clause.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug)]
pub enum ClusterRead {
    Found(Box<Cluster>),
    Gone,
    Unreadable,
    /// A release does not look at it.
    Unasked,
}

impl Snapshot {
    /// Takes in a read of one run. `None` if it does not exist.
    pub fn update(&mut self, name: &str, run: Option<Run>, now: Timestamp) {
        let earlier = self.details.remove(name);
        let was_replaced = earlier.as_ref().is_some_and(|it| it.is_replaced);
        let earlier = earlier.and_then(|it| it.last);
        let pair = run.as_ref().zip(earlier.as_ref());
        if pair.is_none_or(|(run, earlier)| run.etag() != earlier.etag()) {
            self.changed_at = now;
        }
        let is_replaced = was_replaced || pair.is_some_and(|(run, old)| !run.continues(old));
        self.runs.retain(|it| it.name != name);
        self.runs.extend(run.iter().map(|run| RunSummary::new(name, run)));
        let is_gone = run.is_none();
        let last = if is_replaced { earlier } else { run.or(earlier) };
        self.details.insert(name.into(), Detail { last, is_gone, is_replaced, is_outdated: false });
    }

    /// Takes in a read of the fleet that follows on one of the runs.
    pub fn renew(&mut self, fleet: Fleet) {
        (self.fleet, self.is_fresh) = (Some(fleet), true);
        self.readings.clear();
    }

    pub fn note_reading(&mut self, probe: &Probe, reading: Reading) {
        self.readings.insert((probe.check.key.clone(), probe.gate.clone()), reading);
    }

    /// Notes that a run has been written to, so that nothing is judged by its last read.
    pub fn outdate(&mut self, name: &str) {
        self.is_fresh = false;
        self.details.get_mut(name).into_iter().for_each(|it| it.is_outdated = true);
    }

    /// A run as it last was, whatever has become of it.
    pub fn last_seen(&self, name: &str) -> Option<&Run> {
        self.details.get(name)?.last.as_ref()
    }

    /// A run as it is.
    pub fn run(&self, name: &str) -> Option<&Run> {
        match self.read(name) {
            RunRead::Found(run) => Some(run),
            _ => None,
        }
    }

    /// Whether the plan could not see some member, though the apply's own plan may.
    pub(super) fn has_hidden_members(&self) -> bool {
        self.baseline.as_ref().is_some_and(|it| !it.hidden.is_empty())
    }

    /// Whether a run is upgrading this member, and so is what keeps its cluster busy.
    pub(super) fn is_upgrading(&self, member: &str) -> bool {
        self.runs.iter().any(|run| run.state.is_under_way() && run.unfinished.contains(member))
    }

    pub(super) fn read(&self, name: &str) -> RunRead<'_> {
        match self.details.get(name) {
            None | Some(Detail { is_outdated: true, .. }) => RunRead::Unread,
            Some(Detail { is_replaced: true, .. }) => RunRead::Replaced,
            Some(Detail { last: Some(run), is_gone: false, .. }) => RunRead::Found(run),
            Some(_) => RunRead::Gone,
        }
    }
}

impl Fleet {
    /// Where these stages put each member. `None` if that is not known of them all.
    pub fn assignments(&self, strategy: &Strategy) -> Option<BTreeMap<String, Assignment>> {
        let places = strategy.places(&self.members);
        let assign = |(name, place): (String, _)| {
            let cluster = self.clusters.get(&name)?.id.clone();
            Some((name, Assignment { cluster, place }))
        };
        let is_known = self.hidden.is_empty() && places.undetermined.is_empty();
        is_known.then(|| places.known.into_iter().filter_map(assign).collect())
    }

    /// The members that are not known to be at the version, or past it.
    pub fn behind(&self, request: &Request) -> impl Iterator<Item = &String> {
        let all = self.clusters.iter().filter(|_| request.version.is_some());
        all.filter(|(_, it)| it.need(request).is_behind()).map(|(name, _)| name)
    }
}

impl MemberCluster {
    pub fn cluster(&self) -> Option<&Cluster> {
        match &self.read {
            ClusterRead::Found(cluster) => Some(cluster),
            _ => None,
        }
    }

    pub(super) fn is_gone(&self) -> bool {
        matches!(self.read, ClusterRead::Gone)
    }

    pub(super) fn blocker(&self) -> Option<Blocker> {
        let counts = !matches!(self.read, ClusterRead::Gone | ClusterRead::Unasked);
        Blocker::of(self.cluster()).filter(|_| counts)
    }

    pub fn need(&self, request: &Request) -> Need {
        match (Need::of(request, self.cluster(), self.offer.as_ref()), &self.obstacle) {
            (Need::Upgrade { .. }, Some(why)) => Need::Blocked(Blocker::Refused(why.clone())),
            (need, _) => need,
        }
    }
}
