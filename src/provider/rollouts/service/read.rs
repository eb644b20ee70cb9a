//! Reading a fleet and its runs from ARM.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

use crate::arm::ResourceId;
use crate::fleet::cluster::ClusterId;
use crate::fleet::engine::{ClusterRead, Fleet, MemberCluster};
use crate::fleet::rollout::Strategy;
use crate::fleet::run::Run;
use crate::fleet::{Labels, Member};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::Depth;
use crate::provider::rollouts::blocks::stages::{self, STRATEGY_ID};
use crate::provider::schema::{Maybe, ids};
use crate::provider::session::clusters::{ClusterReader, Unreadable};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::pending::MemberChange;
use crate::provider::session::roster::Roster;
use crate::provider::session::versions::Whole;
use crate::provider::session::{Azure, Session};

/// Where today's stages come from.
#[derive(Clone)]
pub enum Stages {
    /// From `stage` blocks. `None` while they are unknown, or if there are none to look at.
    Inline(Option<Strategy>),
    /// From a strategy, whose id may be unknown.
    Named(Option<ResourceId>),
}

impl Stages {
    /// For a block that takes either a strategy or `stage` blocks.
    pub fn of(block: &Value) -> Self {
        match STRATEGY_ID.of(block).parse() {
            Maybe::Null => Self::Inline(stages::read_whole(block)),
            id => Self::Named(id.known()),
        }
    }

    /// The strategy that a run has copied, if it names one.
    pub fn behind(run: &Run) -> Self {
        match run.strategy_id().and_then(|id| id.parse().ok()) {
            Some(id) => Self::Named(Some(id)),
            None => Self::Inline(None),
        }
    }
}

/// Reads one fleet.
#[derive(Clone)]
pub struct Reader<'a> {
    pub session: &'a Session,
    pub azure: Azure<'a>,
    /// `None` while its id is unknown, as for a fleet that this plan makes.
    pub fleet: Option<ResourceId>,
    pub stages: Stages,
    /// Whether to share the reads of a plan, and not ask afresh.
    pub is_shared: bool,
}

impl Reader<'_> {
    /// A fleet that does not exist has no members.
    pub async fn fleet(&self, depth: Depth) -> Result<Fleet, Diagnostic> {
        let new_fleet = self.session.rosters.only_new_fleet();
        let is_new = new_fleet.is_some_and(|new| {
            self.fleet.as_ref().is_none_or(|id| id.name().eq_ignore_ascii_case(&new))
        });
        let roster = self.roster().await?;
        let live = roster.iter().flat_map(|roster| {
            let with_cluster =
                |it: &Member| Some((it.clone(), roster.aks_clusters.get(&it.name)?.clone()));
            roster.members.iter().filter_map(with_cluster)
        });
        let mut members: BTreeMap<_, _> = live.map(|it| (it.0.name.clone(), it)).collect();
        let mut changes = self.session.pending.members(self.fleet.as_ref());
        if self.fleet.is_none() && !is_new {
            // Nothing says which of several new fleets each of them joins.
            changes.values_mut().for_each(|change| *change = MemberChange::Unknown);
        }
        let mut fleet = Fleet {
            strategy: self.strategy(depth.as_planned).await?.map(Strategy::without_defaults),
            changing: changes.keys().cloned().collect(),
            is_new,
            read_at: Timestamp::now(),
            ..Fleet::default()
        };
        for (name, change) in changes.into_iter().filter(|_| depth.as_planned) {
            let old = members.remove(&name);
            match change {
                MemberChange::Becomes(new) if new.cluster.is(ids::AKS_CLUSTER) => {
                    // The plan of a join cannot know the service's labels, so the apply's does
                    // without.
                    let kept = old.filter(|_| !new.is_new).map(|it| it.0.labels);
                    let labels = Labels::with_own(&kept.unwrap_or_default(), new.labels);
                    let member = Member {
                        name: name.clone(),
                        group: new.group,
                        labels,
                        ..Member::default()
                    };
                    members.insert(name, (member, new.cluster));
                }
                MemberChange::Unknown => drop(fleet.hidden.insert(name)),
                _ => {}
            }
        }
        fleet.clusters = self.clusters(&members, depth).await?;
        fleet.members = members.into_values().map(|it| it.0).collect();
        Ok(fleet)
    }

    async fn roster(&self) -> Result<Option<Arc<Roster>>, Diagnostic> {
        let Some(fleet) = &self.fleet else { return Ok(None) };
        let roster = match self.is_shared {
            true => self.session.roster(&self.azure, fleet).await,
            false => Roster::read(&self.azure, fleet).await.map(|it| it.map(Arc::new)),
        };
        roster.map_err(failed_to("list the members of", fleet))
    }

    /// `None` if the stages are unknown, or their strategy is gone.
    pub async fn strategy(&self, as_planned: bool) -> Result<Option<Strategy>, Diagnostic> {
        let id = match &self.stages {
            Stages::Inline(stages) => return Ok(stages.clone()),
            Stages::Named(id) => id.as_ref(),
        };
        let planned = self.session.pending.strategy(self.fleet.as_ref(), id).filter(|_| as_planned);
        let Some(id) = id.filter(|_| planned.is_none()) else { return Ok(planned.flatten()) };
        let whole = self.azure.read_whole(id).await.map_err(failed_to("read", id))?;
        whole.map(|it| Strategy::from_arm(&it.body).map_err(|why| unreadable(id, why))).transpose()
    }

    /// The error for a strategy that Azure does not have, and that this plan does not make.
    pub fn absent_strategy(&self, fleet: Option<&Fleet>) -> Option<Diagnostic> {
        let Stages::Named(Some(id)) = &self.stages else { return None };
        let is_planned = self.session.pending.strategy(self.fleet.as_ref(), Some(id)).is_some();
        let detail = format!("Azure has no {id}. If this plan makes it, refer to its id.");
        let error = Diagnostic::error("No such update strategy", detail).at(STRATEGY_ID);
        (fleet?.strategy.is_none() && !is_planned).then_some(error)
    }

    async fn clusters(
        &self,
        members: &BTreeMap<String, (Member, ResourceId)>,
        depth: Depth,
    ) -> Result<BTreeMap<String, MemberCluster>, Diagnostic> {
        let reader = match self.is_shared {
            true => self.session.clusters.reader(),
            false => Arc::new(ClusterReader::default()),
        };
        let wanted = members.values().map(|it| &it.1).filter(|_| depth.clusters);
        let found = reader.read(&self.azure, wanted).await?;
        let offers = match depth.offers {
            Some(target) => reader.offers(&self.azure, &found, target).await?,
            None => Default::default(),
        };
        let entry = |(name, (_, id)): (&String, &(Member, ResourceId))| {
            let read = match found.get(id) {
                Some(Ok(record)) => ClusterRead::Found(record.cluster.clone().into()),
                Some(Err(Unreadable::Gone(_))) => ClusterRead::Gone,
                _ => ClusterRead::Unreadable,
            };
            let offer = offers.get(id).cloned();
            (
                name.clone(),
                MemberCluster { id: ClusterId::new(&id.to_string()), read, offer, obstacle: None },
            )
        };
        Ok(members.iter().map(entry).collect())
    }
}

/// A run with all that any API version has stored in it. `None` if it is gone.
pub async fn read_run(
    azure: &Azure<'_>,
    id: &ResourceId,
) -> Result<Option<(Run, Whole)>, Diagnostic> {
    let whole = azure.read_whole(id).await.map_err(failed_to("read", id))?;
    whole.map(|whole| Ok((parse_run(id, &whole.body)?, whole))).transpose()
}

pub(super) fn parse_run(id: &ResourceId, body: &Json) -> Result<Run, Diagnostic> {
    Run::from_arm(body).map_err(|why| unreadable(id, why))
}

fn unreadable(id: &ResourceId, why: impl ToString) -> Diagnostic {
    Diagnostic::error(format!("Cannot read {}", named(id)), why.to_string())
}
