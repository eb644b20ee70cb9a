//! Further passes of a request, for the members that were blocked or have joined since.

use std::collections::BTreeSet;

use super::config::Config;
use super::contract::{Cause, Contract, Participant};
use super::finding::Refusal;
use super::snapshot::{Fleet, Snapshot};
use super::view::View;
use crate::fleet::cluster::ClusterId;
use crate::fleet::upgrade::{Need, Request};

impl Participant {
    /// Whether it was dropped for a cause that nobody chose, and that can pass.
    fn may_catch_up(&self) -> bool {
        matches!(
            self.dropped,
            Some(
                Cause::Blocked(_) | Cause::LeftFleet | Cause::ClusterDeleted | Cause::OtherCluster
            )
        )
    }
}

impl Contract {
    /// Whether the request has yet to deal with a member that has this cluster.
    pub fn awaits(&self, member: &String, cluster: &ClusterId) -> bool {
        let own = self.members.get(member).filter(|it| it.assignment.cluster == *cluster);
        own.is_none_or(Participant::may_catch_up) && !self.is_settled(cluster)
    }

    /// The request and the fleet, if this plan may catch members up.
    fn to_catch_up<'a>(
        &'a self,
        config: &Config,
        snapshot: &'a Snapshot,
    ) -> Option<(&'a Request, &'a Fleet)> {
        let may = config.catches_up
            && !(config.is_paused || config.is_blind || config.is_import || self.is_revert);
        self.request.as_ref().zip(snapshot.fleet.as_ref()).filter(|_| may)
    }

    /// The members of an unproven stage that are new, or no longer blocked. The later stages wait
    /// for them, so they join the pass that is under way.
    pub(super) fn unblocked(
        &self,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<BTreeSet<String>, Refusal> {
        let stage = || View::new(self, config, snapshot)?.unproven_stage();
        let Some(((request, fleet), stage)) =
            self.to_catch_up(config, snapshot).and_then(|it| Some((it, stage()?)))
        else {
            return Ok(BTreeSet::new());
        };
        let places = self.strategy.places(&fleet.members).known;
        let is_awaited = |name: &String| {
            // Its namesake with another cluster must have been dropped first.
            self.members.get(name).is_none_or(|it| it.dropped.is_some())
                && !self.deferred.contains(name)
                && places.get(name).is_some_and(|it| it.stage == stage)
                && fleet.clusters.get(name).is_some_and(|it| self.awaits(name, &it.id))
        };
        let visible = fleet.visible(is_awaited, &self.strategy, snapshot.baseline.as_ref())?;
        let free = visible.members.into_iter().filter(|(name, blocker)| {
            blocker.is_none() && matches!(fleet.clusters[*name].need(request), Need::Upgrade { .. })
        });
        Ok(free.map(|it| it.0.clone()).collect())
    }

    /// The members that a request which has ended has left behind, for no reason that lasts.
    pub(super) fn latecomers_in(&self, fleet: &Fleet) -> BTreeSet<String> {
        let Some(request) = self.request.as_ref().filter(|_| self.current().is_none()) else {
            return BTreeSet::new();
        };
        let done = self.members.values().filter(|it| !it.may_catch_up());
        let done: BTreeSet<_> = done.map(|it| &it.assignment.cluster).collect();
        let late = fleet.clusters.iter().filter(|(_, it)| {
            !done.contains(&it.id) && it.need(request).is_behind() && !self.is_settled(&it.id)
        });
        late.map(|(name, _)| name.clone()).collect()
    }

    /// The next pass, if the last has ended and a member that it did not settle can be upgraded.
    /// `seen` are the latecomers of the refresh, which a plan may have shown.
    pub(super) fn next_pass(
        &self,
        seen: &BTreeSet<String>,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>, Refusal> {
        let found = self.to_catch_up(config, snapshot).filter(|_| self.current().is_none());
        let Some((request, fleet)) = found else { return Ok(None) };
        let runs = self.unrecorded_runs_of(request, config, snapshot);
        let mut new = self.succeeded_by(request, false, &runs, config, snapshot);
        // The request is the same, so what it skips stays skipped. Only its approvals are used up.
        for block in &config.skips {
            new.history.blocks.insert(block.key.clone(), self.history.is_spent(&block.key));
        }
        (new.settled, new.proven_stages) = (self.settled.clone(), self.proven_stages.clone());
        for member in self.members.values() {
            if !member.may_catch_up() {
                new.settle(&member.assignment.cluster);
            }
            new.proven_stages
                .extend(member.next_hop().is_none().then(|| member.stage().to_owned()));
        }
        if !runs.is_empty() {
            return Ok(new.take_over(&runs, config, snapshot).map(|()| new));
        }
        let late = seen | &self.latecomers;
        let Some(stages) = fleet.strategy.as_ref().filter(|_| !late.is_empty()) else {
            return Ok(None);
        };
        new.strategy = stages.clone();
        let config = Config { skips_blocked: true, ..config.clone() };
        new.take_in(|name| late.contains(name), &config, snapshot)?;
        Ok((!new.members.is_empty()).then_some(new))
    }
}
