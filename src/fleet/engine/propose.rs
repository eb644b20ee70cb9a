//! Taking the members of a fleet into a contract, each with its hops or the reason to leave it out.

use std::collections::{BTreeMap, BTreeSet};

use super::baseline::{Baseline, Fingerprint};
use super::config::Config;
use super::contract::{Assignment, Cause, Contract, Hop, LeftOut, Participant};
use super::finding::Refusal;
use super::snapshot::{Fleet, MemberCluster, Snapshot};
use crate::fleet::rollout::{Place, Strategy};
use crate::fleet::run::{ClusterUpdate, Skip, State};
use crate::fleet::upgrade::{Blocker, Need, Request, clean_target};
use crate::fleet::{Member, Version, digest};

/// By member, the versions of its hops.
type Routes = BTreeMap<String, Vec<Option<Version>>>;

/// The members that a plan may name.
pub(super) struct Visible<'a> {
    /// Each with what blocks it, as the plan first saw that.
    pub members: BTreeMap<&'a String, Option<Blocker>>,
    deferred: BTreeSet<String>,
}

impl Fleet {
    /// What a refresh keeps for the plans that follow it.
    pub fn baseline(&self) -> Baseline {
        let members =
            self.members.iter().filter_map(|it| Some((it.name.clone(), self.fingerprint(it)?)));
        Baseline {
            members: members.collect(),
            hidden: self.hidden.clone(),
            strategy: match &self.placed {
                Some(placed) => placed.stages.as_ref().map(|it| it.digest.clone()),
                None => self.strategy.as_ref().map(|it| digest::of(it, 8)),
            },
        }
    }

    fn fingerprint(&self, member: &Member) -> Option<Fingerprint> {
        let found = self.clusters.get(&member.name)?;
        let versions = found.cluster().map(|it| (it.version, it.lagging_pools(), it.has_failed()));
        let facts = (&found.id, &member.group, versions);
        Some(Fingerprint::new(&facts, member.labels.values(), found.blocker()))
    }

    /// Those of `names` that this plan and the apply's own plan are sure to see alike. With no
    /// baseline, the apply cannot tell whether the plan knew of a member's change, so it waits for
    /// the next plan, unless there was no fleet before.
    pub(super) fn visible(
        &self,
        is_asked_for: impl Fn(&String) -> bool,
        strategy: &Strategy,
        baseline: Option<&Baseline>,
    ) -> Result<Visible<'_>, Refusal> {
        let minds_labels = strategy.selectors().next().is_some();
        let hidden = self.hidden.iter().chain(baseline.iter().flat_map(|it| &it.hidden));
        let mut deferred: BTreeSet<_> = hidden.filter(|it| is_asked_for(it)).cloned().collect();
        let seen = baseline.iter().flat_map(|it| it.members.keys());
        let left =
            seen.filter(|it| !self.clusters.contains_key(*it) && !self.changing.contains(*it));
        let mut moved: Vec<_> = left.filter(|it| is_asked_for(it)).cloned().collect();
        let mut members = BTreeMap::new();
        for member @ Member { name, .. } in self.members.iter().filter(|it| is_asked_for(&it.name))
        {
            let Some(now) = self.fingerprint(member).filter(|_| !deferred.contains(name)) else {
                continue;
            };
            let is_changing = self.changing.contains(name);
            let is_same = |then: &Fingerprint| {
                then.2 == Some(Blocker::Unreadable)
                    || (then.0 == now.0 && (!minds_labels || then.1 == now.1))
            };
            match baseline.map(|it| it.members.get(name)) {
                None if !is_changing || self.is_new => drop(members.insert(name, now.2)),
                Some(Some(then)) if is_same(then) => drop(members.insert(name, then.2.clone())),
                _ if is_changing => drop(deferred.insert(name.clone())),
                Some(Some(_)) => moved.push(name.clone()),
                // It has joined since the plan.
                _ => {}
            }
        }
        moved.sort();
        if moved.is_empty() {
            Ok(Visible { members, deferred })
        } else {
            Err(Refusal::MembersMoved(moved))
        }
    }

    /// The members that are past the version, if nobody is behind it.
    pub(super) fn downgrades(&self, request: &Request, strategy: &Strategy) -> Option<Refusal> {
        let places = strategy.places(&self.members).known;
        let mut ahead = BTreeMap::new();
        for (name, it) in self.clusters.iter().filter(|(_, it)| it.cluster().is_some()) {
            match it.need(request) {
                Need::Ahead(version) if places.contains_key(name) => {
                    ahead.insert(name.clone(), version);
                }
                need if need.is_behind() => return None,
                _ => {}
            }
        }
        (!ahead.is_empty()).then_some(Refusal::Downgrade(ahead))
    }
}

impl Contract {
    /// Takes in each member of the fleet that `is_asked_for` accepts.
    pub(super) fn take_in(
        &mut self,
        is_asked_for: impl Fn(&String) -> bool,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<(), Refusal> {
        let Some((fleet, request)) = snapshot.fleet.as_ref().zip(self.request.clone()) else {
            return Ok(());
        };
        let mut visible =
            fleet.visible(is_asked_for, &self.strategy, snapshot.baseline.as_ref())?;
        let places = self.strategy.places(&fleet.members);
        let skips = config.skips.iter().filter(|it| !self.history.is_spent(&it.key));
        let skips: BTreeSet<_> = skips.map(|it| (it.target.clone(), it.item.clone())).collect();
        let is_skipped = |name: &str, place: &Place, hop: Option<Version>| {
            let target = clean_target(&request.target(hop));
            !skips.is_empty()
                && Skip::sparing(name, place).any(|it| skips.contains(&(target.clone(), it)))
        };

        let (mut routes, mut blocked) = (Vec::new(), BTreeMap::new());
        for (name, blocker) in visible.members {
            let (found, place) = (&fleet.clusters[name], places.known.get(name));
            let need = match blocker {
                Some(Blocker::Unreadable) => Need::Blocked(Blocker::Unreadable),
                _ if self.is_settled(&found.id) => Need::Nothing,
                _ => with_repair(found, name, &request, snapshot),
            };
            let is_passing = fleet.changing.contains(name) || snapshot.is_upgrading(name);
            let blocker = blocker.filter(|it| *it != Blocker::Busy || !is_passing);
            let first_hop = match &need {
                Need::Upgrade { hops, .. } => hops.first().copied().flatten(),
                _ => request.version,
            };
            let cause = match (need, place, blocker) {
                (need, ..) if need.is_behind() && places.undetermined.contains(name) => {
                    visible.deferred.insert(name.clone());
                    continue;
                }
                (Need::Nothing, place, _) | (Need::Ahead(_), place @ None, _) => {
                    self.proven_stages.extend(place.map(|it| it.stage.clone()));
                    self.settle(&found.id);
                    continue;
                }
                (Need::Ahead(version), Some(place), _) => {
                    self.proven_stages.insert(place.stage.clone());
                    Cause::Ahead(version)
                }
                (_, None, _) => Cause::InNoStage,
                _ if found.is_gone() => Cause::ClusterDeleted,
                (_, Some(place), _) if is_skipped(name, place, first_hop) => Cause::SkipBlock,
                (_, Some(place), Some(blocker)) | (Need::Blocked(blocker), Some(place), None) => {
                    self.blocked_stages.insert(place.stage.clone());
                    blocked.insert(name.clone(), blocker.clone());
                    Cause::Blocked(blocker)
                }
                (Need::Upgrade { from, hops }, Some(place), None) => {
                    let hops = hops.into_iter().take_while(|hop| !is_skipped(name, place, *hop));
                    let assignment = Assignment { cluster: found.id.clone(), place: place.clone() };
                    routes.push((name, assignment, from, hops.collect::<Vec<_>>()));
                    continue;
                }
            };
            if matches!(cause, Cause::Ahead(_) | Cause::SkipBlock) {
                self.settle(&found.id);
            }
            let (cluster, place) = (Some(found.id.clone()), place.cloned());
            self.left_out.insert(name.clone(), LeftOut { cause, cluster, place });
        }
        if !blocked.is_empty() && !config.skips_blocked {
            return Err(Refusal::Blocked(request.last_target(), blocked));
        }

        // A newcomer that needs an earlier hop must not be overtaken, so the others wait for it.
        let waiting = self.take_hops_outside_run();
        // A person's stop of a killed job's run holds, even if nobody needs that hop any more.
        let unrecorded = self.unrecorded_runs_of(&request, config, snapshot);
        let runs = snapshot.runs.iter().filter(|run| unrecorded.contains(&run.name.as_str()));
        let stopped = runs.filter(|run| run.state == State::Stopped).map(|run| &run.update.version);
        let versions = routes.iter().map(|it| &it.3).chain(waiting.values()).flatten();
        let hops = self.hops_for(versions.chain(stopped), &request, config);
        self.extend_routes(waiting, &hops);
        for (name, assignment, from, route) in routes {
            let route: Vec<_> = route.iter().map(|version| hops[version]).collect();
            for hop in &route {
                // A run that is written already has skipped the member, or lacks it.
                self.hops[*hop].runs.last_mut().map(|run| run.withheld.insert(name.clone()));
            }
            self.left_out.remove(name);
            self.members.insert(name.clone(), Participant::new(assignment, Some(from), route));
        }
        let is_behind = |name: &&String| {
            fleet.clusters.get(*name).is_some_and(|it| it.need(&request).is_behind())
        };
        let stages =
            visible.deferred.iter().filter(is_behind).filter_map(|it| places.known.get(it));
        self.blocked_stages.extend(stages.map(|place| place.stage.clone()));
        self.deferred = visible.deferred;
        Ok(())
    }

    /// Takes from each member the hops that no run has it for yet, and gives their versions.
    fn take_hops_outside_run(&mut self) -> Routes {
        let current = self.current().map(|(index, _)| index);
        let withheld = self.current_run().map(|run| run.withheld.clone());
        let open = self.members.iter_mut().filter(|(_, it)| it.may_go_on());
        let routes = open.map(|(name, it)| {
            let is_in_run =
                it.next_hop() == current && withheld.as_ref().is_some_and(|it| !it.contains(name));
            let rest = it.hops.split_off(it.hops.len().min(it.done + usize::from(is_in_run)));
            (name.clone(), rest.iter().map(|hop| self.hops[*hop].update.version).collect())
        });
        let routes = routes.collect();
        let last_used = self.members.values().filter_map(|it| it.hops.last().copied()).max();
        let last_begun = self.hops.iter().rposition(|hop| hop.has_ended || !hop.runs.is_empty());
        self.hops.truncate(last_used.max(last_begun).map_or(0, |last| last + 1));
        routes
    }

    pub(super) fn extend_routes(
        &mut self,
        routes: Routes,
        hops: &BTreeMap<Option<Version>, usize>,
    ) {
        for (name, route) in routes {
            let route = route.iter().map(|version| hops[version]);
            self.members.entry(name).and_modify(|it| it.hops.extend(route));
        }
    }

    /// By version, the index of a hop that has not ended. They rise with the versions, and a hop is
    /// added where there is none.
    pub(super) fn hops_for<'a>(
        &mut self,
        versions: impl Iterator<Item = &'a Option<Version>>,
        request: &Request,
        config: &Config,
    ) -> BTreeMap<Option<Version>, usize> {
        let mut indexes = BTreeMap::new();
        let mut first = self.current().map_or(self.hops.len(), |(index, _)| index);
        for version in versions.copied().collect::<BTreeSet<_>>() {
            let found =
                (first..self.hops.len()).find(|it| self.hops[*it].update.version == version);
            let index = found.unwrap_or_else(|| {
                let images = config.image_selection.clone();
                self.hops.push(Hop::new(ClusterUpdate::new(request.kind(), version, images)));
                self.hops.len() - 1
            });
            indexes.insert(version, index);
            first = index + 1;
        }
        indexes
    }
}

/// What a cluster needs. One that a run has left half upgraded first finishes that upgrade, since
/// its nodes may still run the minor version before.
fn with_repair(found: &MemberCluster, name: &str, request: &Request, snapshot: &Snapshot) -> Need {
    let mut need = found.need(request);
    if let Need::Upgrade { from, hops } = &mut need
        && found.cluster().is_some_and(|it| it.is_half_upgraded())
        && hops
            .first()
            .copied()
            .flatten()
            .is_some_and(|next| from.without_patch() < next.without_patch())
    {
        let unfinished = snapshot.runs.iter().filter(|run| run.unfinished.contains(name));
        if unfinished.filter_map(|run| run.update.version).any(|it| it.includes(*from)) {
            hops.insert(0, Some(from.without_patch()));
        }
    }
    need
}
