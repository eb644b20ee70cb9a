//! Dealing a placement's members into the contract of a release.

use std::collections::{BTreeMap, BTreeSet};

use crate::fleet::engine::config::Config;
use crate::fleet::engine::contract::{Assignment, Contract, Hop, Participant};
use crate::fleet::engine::finding::{Finding, Refusal};
use crate::fleet::engine::snapshot::{Fleet, Snapshot};
use crate::fleet::release::Deal;
use crate::fleet::rollout::{Place, PlannedGroup, PlannedStage, Position, Stage, Strategy};
use crate::fleet::run::{ClusterUpdate, Run};
use crate::fleet::upgrade::Request;

/// Why a placement's members, as they are today, make no run.
#[derive(Clone, Debug, PartialEq)]
pub enum Unfit {
    Misdealt(Deal),
    NoMember,
    /// The hub would pass over this stage, and so over what it holds the later ones for.
    EmptyStage(String),
    /// These members would lose the objects, which is past this limit or leaves them nowhere.
    Removals(BTreeSet<String>, Option<i64>),
    /// These members would get ahead of a stage or a gate that the request has them behind.
    Overtaking(Vec<String>),
}

/// What a member must wait for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Hold<'a> {
    Gate(Position),
    Stage(&'a str),
}

impl Fleet {
    /// Where today's stages put the picked members. `None` unless both are known.
    pub(in crate::fleet::engine) fn deal(&self) -> Option<Deal> {
        let stages = self.placed.as_ref()?.stages.as_ref().filter(|_| self.hidden.is_empty())?;
        Some(stages.deal(&self.members))
    }
}

impl Contract {
    /// Gives a new request its one hop, and its members.
    pub(in crate::fleet::engine) fn take_in_picks(
        &mut self,
        request: &Request,
        fleet: &Fleet,
        snapshot: &Snapshot,
    ) -> Result<(), Refusal> {
        snapshot.refuse_moved_picks()?;
        let obstacle = fleet.placed.as_ref().and_then(|it| it.obstacle.clone());
        obstacle.map_or(Ok(()), |why| Err(Refusal::Unreleasable(why)))?;
        let mut index = None;
        if let Some(revision) = request.revision.as_ref().filter(|_| request.is_rollback()) {
            let revisions = snapshot.revisions();
            let found = revisions.iter().find(|it| it.0.to_lowercase() == revision.to_lowercase());
            let absent = || revisions.iter().map(|it| it.0.clone()).collect();
            index = Some(found.ok_or_else(|| Refusal::NoSnapshot(revision.clone(), absent()))?.1);
        }
        self.hops.push(Hop::new(ClusterUpdate::of_snapshot(index)));
        if let Some(dealt) = self.dealt(fleet, true) {
            *self = dealt.map_err(Refusal::Unfit)?;
        }
        Ok(())
    }

    /// Takes over all that a run has. A member whose cluster is another by now keeps the digest of
    /// the old one in place of its id.
    pub(in crate::fleet::engine) fn take_picks_of(&mut self, run: &Run, snapshot: &Snapshot) {
        for seat in run.members() {
            let mut assignment = Assignment::of(seat);
            let today = snapshot.fleet.as_ref().and_then(|fleet| fleet.clusters.get(&seat.name));
            if let Some(today) = today.filter(|it| it.id.digest() == seat.cluster_id) {
                assignment.cluster = today.id.clone();
            }
            self.members.insert(seat.name.clone(), Participant::new(assignment, None, vec![0]));
        }
        self.removals = run.staged().map(|it| it.removals.clone()).unwrap_or_default();
        self.hops.iter_mut().for_each(|hop| hop.update = run.update().clone());
    }

    /// Whether a plan with this configuration may have to deal the members.
    pub fn needs_run(&self, config: &Config, snapshot: &Snapshot) -> bool {
        let Some(fleet) = &snapshot.fleet else { return false };
        let record = self.current_run().filter(|it| it.has_started && !it.is_deleted);
        let live = record.filter(|it| it.halt.as_ref().is_none_or(|halt| !halt.is_failure));
        let goes_on =
            live.and_then(|it| snapshot.run(&it.name)).is_some_and(|it| self.fits(it, fleet));
        self.request != config.request
            || self.is_overtaken(config, snapshot)
            || (self.current().is_some() && !goes_on)
    }

    /// This contract with today's members and stages, if those are others. What makes no run is
    /// left for the apply to report, so that it fails no plan of a destroy.
    pub(in crate::fleet::engine) fn dealt_anew(
        &self,
        needs_run: bool,
        has_new_triggers: bool,
        snapshot: &Snapshot,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Self>, Refusal> {
        let is_open =
            self.current().is_some() && self.current_run().is_none_or(|it| !it.is_deleted);
        let Some(fleet) =
            snapshot.fleet.as_ref().filter(|_| is_open && !snapshot.has_hidden_members())
        else {
            return Ok(None);
        };
        // Even if the run fits by now, a saved plan may have dealt the members as they were.
        snapshot.refuse_moved_picks()?;
        let dealt = needs_run.then(|| self.dealt(fleet, has_new_triggers)?.ok()).flatten();
        Ok(dealt.filter(|it| !self.covers(it)).map(|mut it| {
            findings.push(Finding::DealtAnew);
            it.hops.iter_mut().for_each(|hop| hop.failures.clear());
            it
        }))
    }

    /// The contract that a run would fit if it were written now. `None` if that is not known.
    pub(super) fn dealt(&self, fleet: &Fleet, may_overtake: bool) -> Option<Result<Self, Unfit>> {
        let (deal, placed) = fleet.deal().zip(fleet.placed.as_ref())?;
        let mut new = self.clone();
        new.strategy = fleet.strategy.clone()?;
        new.removals = placed.leaving.clone();
        let done = self.members.values().filter(|it| it.next_hop().is_none());
        new.proven_stages.extend(done.map(|it| it.stage().to_owned()));
        let members = deal.members().filter_map(|(name, stage)| {
            let place = Place { stage: stage.clone(), group: None };
            let assignment = Assignment { cluster: fleet.clusters.get(name)?.id.clone(), place };
            let member = match self.members.get(name) {
                Some(old) if old.assignment.cluster == assignment.cluster => {
                    Participant { assignment, ..old.clone() }
                }
                _ => Participant::new(assignment, None, vec![0]),
            };
            Some((name.clone(), member))
        });
        new.members = members.collect();

        let overtaking = self.overtaking(&new);
        let is_past_limit = match placed.max_removals {
            Some(limit) => new.removals.len() as i64 > limit,
            None => new.members.is_empty(),
        };
        Some(Err(match new.empty_stage() {
            _ if !deal.is_valid() => Unfit::Misdealt(deal),
            _ if new.members.is_empty() && new.removals.is_empty() => Unfit::NoMember,
            _ if is_past_limit => Unfit::Removals(new.removals, placed.max_removals),
            Some(stage) => Unfit::EmptyStage(stage),
            None if !overtaking.is_empty() && !may_overtake => Unfit::Overtaking(overtaking),
            None => return Some(Ok(new)),
        }))
    }

    /// Its stages, each as one group of its members.
    pub(in crate::fleet::engine) fn dealt_stages(&self) -> Vec<PlannedStage> {
        let stage = |Stage { own, .. }: &Stage| {
            let members = self.members.iter().filter(|(_, it)| it.stage() == own.name);
            let members: Vec<_> = members.map(|(name, _)| name.clone()).collect();
            let max_concurrency = own.max_concurrency.map(|it| it.resolve(members.len()));
            let groups = vec![PlannedGroup { name: String::new(), max_concurrency, members }];
            PlannedStage { name: own.name.clone(), max_concurrency, groups }
        };
        self.strategy.stages.iter().map(stage).collect()
    }

    /// Whether a run of `other` would do nothing that this contract does not promise.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let assignments = |it: &'_ Self| {
            it.members
                .iter()
                .map(|(name, it)| (name.clone(), it.assignment.clone()))
                .collect::<Vec<_>>()
        };
        self.strategy == other.strategy
            && assignments(self) == assignments(other)
            && other.removals.is_subset(&self.removals)
    }

    /// Whether a run is the one that this contract promises.
    pub(in crate::fleet::engine) fn is_contract_of(&self, run: &Run) -> bool {
        let index = self.hops.first().and_then(|hop| hop.update.snapshot);
        run.strategy() == Some(&self.strategy)
            && index.is_none_or(|it| Some(it) == run.update().snapshot)
            && run.staged().is_some_and(|it| it.removals.is_subset(&self.removals))
            && run.members().len() == self.members.len()
            && (run.members().iter())
                .all(|seat| self.members.get(&seat.name).is_some_and(|it| it.is_in(seat)))
    }

    /// Whether it may also go on in today's fleet. One that a person has started may have an empty
    /// stage.
    pub(super) fn fits(&self, run: &Run, fleet: &Fleet) -> bool {
        let has_same_clusters = fleet.clusters.len() == self.members.len()
            && (self.members.iter()).all(|(name, it)| {
                fleet.clusters.get(name).is_some_and(|now| now.id == it.assignment.cluster)
            });
        self.is_contract_of(run)
            && (has_same_clusters || !fleet.hidden.is_empty())
            && !self.lacks_gate(fleet)
            && self.empty_stage().is_none()
    }

    /// Whether today's stages hold a member at a gate at which the request's own do not.
    fn lacks_gate(&self, fleet: &Fleet) -> bool {
        let Some((deal, today)) = fleet.deal().zip(fleet.strategy.as_ref()) else { return false };
        let moves = deal.members().filter_map(|(name, stage)| {
            Some((self.members.get(name).filter(|it| it.is_open_in(0))?.stage(), stage))
        });
        moves.collect::<BTreeSet<_>>().into_iter().any(|(own, todays)| {
            let own = self.holds(&self.strategy, own);
            self.holds(today, todays).difference(&own).any(|it| matches!(it, Hold::Gate(_)))
        })
    }

    fn overtaking(&self, new: &Self) -> Vec<String> {
        let waits = |stage: &str| {
            let own = self.strategy.stages.iter().find(|it| it.own.name == stage);
            own.is_some_and(|it| it.after_stage_wait_in_seconds > 0)
                && self.hops.iter().all(|hop| !hop.finished_waits.contains(stage))
        };
        let unfinished: BTreeSet<_> = self.open_in(0).map(|(_, it)| it.stage()).collect();
        let mut verdicts = BTreeMap::new();
        let overtaking = self.open_in(0).filter(|(name, old)| {
            let same = |it: &&Participant| it.assignment.cluster == old.assignment.cluster;
            let Some(now) = new.members.get(*name).filter(same) else { return false };
            *verdicts.entry((old.stage(), now.stage())).or_insert_with(|| {
                let (before, after) = (
                    self.holds(&self.strategy, old.stage()),
                    self.holds(&new.strategy, now.stage()),
                );
                before.difference(&after).any(|hold| match hold {
                    Hold::Gate(_) => true,
                    Hold::Stage(stage) => unfinished.contains(stage) || waits(stage),
                })
            })
        });
        overtaking.map(|(name, _)| name.clone()).collect()
    }

    /// The earlier stages, and the gates still shut, that some stages have ahead of one of them.
    fn holds<'a>(&self, stages: &'a Strategy, stage: &str) -> BTreeSet<Hold<'a>> {
        let (order, place) = (stages.order(), Place { stage: stage.to_owned(), group: None });
        let gates = stages.gates().map(|(at, _)| at);
        let shut = gates.filter(|at| order.blocks(at, &place) && !self.has_passed(at));
        let earlier = stages.stages.iter().take(order.of_stage(stage));
        shut.map(Hold::Gate).chain(earlier.map(|it| Hold::Stage(&it.own.name))).collect()
    }

    fn has_passed(&self, at: &Position) -> bool {
        self.hops.iter().flat_map(|hop| hop.approvals.given()).any(|it| it.position == *at)
    }

    /// The first stage with no member that has a gate, a wait or the canary's place ahead of a
    /// member that is still to get the release.
    fn empty_stage(&self) -> Option<String> {
        let order = self.strategy.order();
        let last = self.open_in(0).map(|(_, it)| order.of_stage(it.stage())).max()?;
        let taken: BTreeSet<_> = self.members.values().map(Participant::stage).collect();
        let mut earlier = self.strategy.stages.iter().take(last).enumerate();
        let (_, stage) = earlier.find(|(index, stage)| {
            let name = &stage.own.name;
            let is_proof = *index == 0 || stage.after_stage_wait_in_seconds > 0;
            !taken.contains(&**name)
                && ((is_proof && !self.proven_stages.contains(name))
                    || self
                        .strategy
                        .gates()
                        .any(|(at, _)| at.stage == *name && !self.has_passed(&at)))
        })?;
        Some(stage.own.name.clone())
    }
}

impl Snapshot {
    /// A run takes all the picks or none, so a plan needs each as the refresh before it found it.
    fn refuse_moved_picks(&self) -> Result<(), Refusal> {
        let Some((then, fleet)) = self.baseline.as_ref().zip(self.fleet.as_ref()) else {
            return Ok(());
        };
        let now = fleet.baseline();
        let names: BTreeSet<_> = then.members.keys().chain(now.members.keys()).collect();
        let moved = names.into_iter().filter(|it| then.members.get(*it) != now.members.get(*it));
        match (Vec::from_iter(moved.cloned()), &fleet.strategy) {
            (moved, _) if !moved.is_empty() => Err(Refusal::MembersMoved(moved)),
            (_, Some(stages)) if then.strategy.is_some() && then.strategy != now.strategy => {
                Err(Refusal::StagesMoved(stages.clone()))
            }
            _ => Ok(()),
        }
    }
}
