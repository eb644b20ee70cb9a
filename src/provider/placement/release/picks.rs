//! Reading whom a release reaches: the members that its placement picks, and its stages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::runs::StagedRuns;
use crate::arm::Poll;
use crate::fleet::cluster::ClusterId;
use crate::fleet::engine::{ClusterRead, Fleet, MemberCluster};
use crate::fleet::lists::some_of;
use crate::fleet::placement::State;
use crate::fleet::release::{Placed, ResourceSnapshot, Stages};
use crate::hub::placements::OVERRIDES;
use crate::hub::runs::SNAPSHOTS;
use crate::hub::{HubMember, Object};
use crate::plugin::Diagnostic;
use crate::provider::lifecycle::Address;
use crate::provider::placement::removals::limit_of;
use crate::provider::placement::siblings::{PlannedPicks, PlannedPlacement};
use crate::provider::session::hub::{NoAccess, recent_members, recent_snapshots, within};
use crate::provider::session::roster::Roster;

/// Stands among a fleet's hidden members for picks that are not known.
const UNKNOWN_PICKS: &str = "(known after apply)";
/// How long an apply waits for the hub to pick after a change.
const SCHEDULING: Duration = Duration::from_secs(60);

impl StagedRuns<'_> {
    /// With `as_planned`, the placement and the strategy are as this plan leaves them.
    pub async fn picks(&mut self, as_planned: bool) -> Result<Fleet, Diagnostic> {
        let mut fleet = Fleet {
            read_at: Timestamp::now(),
            placed: Some(Placed::default()),
            ..Fleet::default()
        };
        let Some(at) = self.placement.clone() else {
            return Ok(Fleet { hidden: [UNKNOWN_PICKS.to_owned()].into(), ..fleet });
        };
        match self.read_picks(&at, as_planned, &mut fleet).await {
            // This plan may make them.
            Err(NoAccess::NoFleet(_) | NoAccess::NoHub(_)) => {
                fleet.hidden.extend([UNKNOWN_PICKS.to_owned()])
            }
            read => read.map_err(|why| why.prevents(format!("read the members of the {at}")))?,
        }
        if !self.is_shared
            && fleet.hidden.is_empty()
            && let Some(why) = self.read_for_run(&mut fleet).await?
        {
            fleet
                .placed
                .iter_mut()
                .for_each(|it| _ = it.obstacle.get_or_insert_with(|| why.clone()));
        }
        Ok(fleet)
    }

    async fn read_picks(
        &mut self,
        at: &Address,
        as_planned: bool,
        fleet: &mut Fleet,
    ) -> Result<(), NoAccess> {
        let planned =
            self.siblings.placements.lock().get(&at.key()).cloned().filter(|_| as_planned);
        let live = self.scheduled(at, planned.is_some()).await?;
        let mut placed = Placed {
            obstacle: obstacle(at, live.as_ref(), planned.as_ref()),
            max_removals: planned
                .as_ref()
                .map_or(live.as_ref().and_then(limit_of), |it| it.max_removals),
            snapshots: self.snapshots(at).await?,
            ..Placed::default()
        };
        let progress = live.as_ref().map(|it| &it.progress);
        if let Some(progress) = progress {
            let given =
                progress.members.keys().filter_map(|it| Some((it.clone(), progress.index_on(it)?)));
            (placed.given, placed.problems) = (given.collect(), progress.problems.clone());
        }
        let mut picks = BTreeSet::new();
        match (planned.map_or(PlannedPicks::Kept, |it| it.picks), progress) {
            (PlannedPicks::Become { picked, leaving }, _) => {
                (picks, placed.leaving) = (picked, leaving)
            }
            (PlannedPicks::Kept, None) => {}
            (PlannedPicks::Kept, Some(it)) if it.state != State::Pending => {
                picks.extend(it.members.keys().cloned())
            }
            _ => fleet.hidden.extend([UNKNOWN_PICKS.to_owned()]),
        }
        if as_planned {
            // Any member that changes may be picked anew, and reaches the hub only some time later.
            fleet.hidden.extend(self.session.pending.members(Some(&at.fleet)).into_keys());
        }
        match self.stages(as_planned).await? {
            Ok(stages) => placed.stages = stages,
            Err(why) => placed.obstacle = Some(why),
        }
        fleet.strategy = placed.stages.as_ref().map(|it| it.strategy.clone());
        fleet.placed = Some(placed);
        self.read_members(at, &picks, fleet).await
    }

    /// The placement. An apply gives the hub some time to make its picks.
    async fn scheduled(
        &mut self,
        at: &Address,
        is_planned: bool,
    ) -> Result<Option<Object>, NoAccess> {
        let waits = !self.is_shared || (is_planned && !self.session.pending.has_refreshed());
        let (mut live, mut poll) = (self.find(at, self.is_shared).await?, Poll::new());
        while waits
            && live.as_ref().is_some_and(|it| it.progress.state == State::Pending)
            && poll.elapsed() < SCHEDULING.min(self.azure.deadline.limit() / 2)
        {
            poll.pause(&self.azure.deadline).await?;
            live = self.find(at, false).await?;
        }
        Ok(live)
    }

    /// The inner error says why there are none.
    async fn stages(
        &mut self,
        as_planned: bool,
    ) -> Result<Result<Option<Stages>, String>, NoAccess> {
        let Some(at) = self.strategy.clone() else { return Ok(Ok(None)) };
        if let Some(planned) = self.siblings.strategies.lock().get(&at.key()).filter(|_| as_planned)
        {
            return Ok(Ok(planned.clone()));
        }
        Ok(match self.find(&at, self.is_shared).await? {
            Some(live) => Stages::from_hub(&live.spec)
                .map(Some)
                .map_err(|why| format!("The {at} cannot be used: {why}.")),
            None => Err(format!("The hub has no {at}. If this plan makes it, refer to its id.")),
        })
    }

    async fn snapshots(
        &mut self,
        at: &Address,
    ) -> Result<BTreeMap<u32, ResourceSnapshot>, NoAccess> {
        let all = match self.is_shared {
            true => {
                recent_snapshots(
                    self.session,
                    &self.azure,
                    &at.fleet,
                    SNAPSHOTS.kind(at.namespace.as_deref()),
                )
                .await?
            }
            false => {
                let api = self.api(SNAPSHOTS, at).await?;
                within(&self.azure, api.snapshots(Some(&at.name))).await?.into()
            }
        };
        let own = all.iter().filter(|it| it.placement == at.name && it.namespace == at.namespace);
        Ok(own.map(|it| (it.index, it.times)).collect())
    }

    /// Their labels are the hub's, and their clusters ARM's.
    async fn read_members(
        &mut self,
        at: &Address,
        picks: &BTreeSet<String>,
        fleet: &mut Fleet,
    ) -> Result<(), NoAccess> {
        let (members, roster) = match self.is_shared {
            true => (
                recent_members(self.session, &self.azure, &at.fleet).await?,
                self.session.roster(&self.azure, &at.fleet).await?,
            ),
            false => {
                let hub = self.hub(at).await?;
                let members = within(&self.azure, hub.members()).await?;
                let roster = Roster::read(&self.azure, &at.fleet).await?;
                (members.iter().map(HubMember::to_member).collect(), roster.map(Arc::new))
            }
        };
        let memberships =
            roster.iter().flat_map(|it| &it.memberships).filter(|it| picks.contains(&it.name));
        let ids: BTreeMap<_, _> = memberships.map(|it| (&it.name, &it.cluster_text)).collect();
        for member in members.iter().filter(|it| picks.contains(&it.name)) {
            let id = ClusterId::new(ids.get(&member.name).copied().unwrap_or(&member.name));
            let cluster =
                MemberCluster { id, read: ClusterRead::Unasked, offer: None, obstacle: None };
            fleet.clusters.insert(member.name.clone(), cluster);
            fleet.members.push(member.clone());
        }
        Ok(())
    }

    /// Adds the members that a new run would take the objects off. Also tells of overrides that it
    /// would leave out, as KubeFleet does with those that name a placement in a namespace.
    pub async fn read_for_run(&mut self, fleet: &mut Fleet) -> Result<Option<String>, Diagnostic> {
        let Some((at, placed)) = self.placement.clone().zip(fleet.placed.as_mut()) else {
            return Ok(None);
        };
        let read = async {
            let hub = self.hub(&at).await?;
            let unpicked =
                within(&self.azure, hub.unpicked(at.namespace.as_deref(), &at.name)).await?;
            placed
                .leaving
                .extend(unpicked.into_iter().filter(|it| !fleet.clusters.contains_key(it)));
            if at.namespace.is_none() {
                return Ok(Vec::new());
            }
            let api = self.api(OVERRIDES, &at).await?;
            within(&self.azure, api.list::<Object>(None)).await
        };
        let overrides =
            read.await.map_err(|why: NoAccess| why.prevents(format!("read the {at}")))?;
        let ignored = overrides.iter().filter(|it| {
            it.spec["placement"]["name"] == at.name && it.spec["placement"]["scope"] == "Namespaced"
        });
        Ok(Some(some_of(ignored.map(|it| &it.name))).filter(|it| !it.is_empty()).map(|names| {
            format!(
                "A staged run leaves out the overrides that name a placement in a namespace, so \
                 the members would lose these: {names}. Remove placement_name and placement_scope \
                 from each."
            )
        }))
    }
}

fn obstacle(
    at: &Address,
    live: Option<&Object>,
    planned: Option<&PlannedPlacement>,
) -> Option<String> {
    let is_external = planned
        .map(|it| it.is_external)
        .or(live.map(|it| it.spec["strategy"]["type"] == "External"));
    let keeps_picks = planned.is_none_or(|it| matches!(it.picks, PlannedPicks::Kept));
    let shortage =
        live.filter(|_| keeps_picks).and_then(|it| it.progress.scheduling_problem.as_ref());
    Some(match is_external {
        None => format!("The hub has no {at}. If this plan makes it, refer to its id."),
        Some(false) => format!(
            "The {at} rolls its objects out by itself. Add rollout_strategy {{ type = \
             \"External\" }} to its placement block, which moves no workload."
        ),
        Some(true) => format!(
            "The hub starts no run of the {at} until it has made all its picks: {}",
            shortage?
        ),
    })
}
