//! Planning a new request, or one whose runs exist though its record is lost.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{self, CHANGES, RUN_IDS, SCOPE, STAGES, TARGETS};
use super::plan::Plan;
use super::record::{Hop, Order, Record, Seen};
use super::survey::{Mark, Survey};
use super::{account, directives};
use crate::arm::ResourceId;
use crate::fleet::Version;
use crate::fleet::rollout::Strategy;
use crate::fleet::run::State;
use crate::fleet::upgrade::{
    Blocker, Candidate, Change, Need, Proposal, Request, clean_target, digest,
};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::rollouts::blocks::stages::STRATEGY_ID;
use crate::provider::rollouts::run::{Rollout, scope, why_failed};
use crate::provider::schema::Timeout;
use crate::provider::schema::ids::{self, FLEET_ID, NAME};
use crate::provider::session::Azure;
use crate::provider::session::errors::{failed_to, some_of};
use crate::provider::session::runs::Runs;

/// All that a request is planned from.
pub struct Facts<'a> {
    azure: Azure<'a>,
    pub fleet: ResourceId,
    name: String,
    pub request: Request,
    pub survey: Survey,
    pub runs: Runs,
    /// A guess if `is_sure` is false.
    pub strategy: Option<Strategy>,
    is_sure: bool,
}

/// Every computed value of `plan` is unknown so far. `old` is the request before.
pub async fn new_request(
    plan: &mut Plan<'_>,
    before: &Value,
    old: Option<Record>,
    lifts_stop: bool,
) -> Result<(), Diagnostic> {
    let Some(facts) = Facts::read(plan).await? else {
        let detail = "Its fleet, members or version are not known until apply. It then upgrades every \
                      member of its stages that is behind. To see those first, apply it with paused = true.";
        plan.warn(Path::default(), "The plan cannot say which clusters are upgraded", detail);
        return Ok(());
    };
    let existing = facts.existing_hops(before);
    let mut order = Order { lifts_stop, ..Order::default() };
    let proposal = match existing.last() {
        None => facts.propose(plan).await?,
        Some(_) => facts.take_up(plan, &existing, &mut order).await?,
    };
    let needed: BTreeSet<_> = proposal.changes.values().flat_map(Change::hops).collect();
    let last = existing.last().map(|hop| hop.version);
    let needed =
        needed.into_iter().filter(|hop| Some(*hop) > last).map(|version| facts.hop(version));
    let hops = existing.iter().cloned().chain(needed).collect();
    let mut record =
        Record::new(facts.request.clone(), facts.strategy.clone().unwrap_or_default(), hops);
    if let Some(old) = old {
        let started = old.hops.iter().filter(|hop| hop.has_started);
        let used: Vec<_> = started.map(|hop| clean_target(&old.target(hop))).collect();
        let spent = &directives::approval_keys(before, |target| used.iter().any(|it| it == target))
            | &old.spent;
        record.spent = &spent & &directives::approval_keys(&plan.planned, |_| true);
    }

    if let Some(strategy) = &facts.strategy {
        let members = facts.survey.fleet.clusters.keys().cloned().collect();
        directives::check(&plan.planned, &record, &[strategy], &members)?;
    }
    plan.report.extend(directives::leftovers(&plan.planned, &record));
    if let Some(strategy) = facts.strategy.as_ref().filter(|_| facts.is_sure) {
        STAGES.set(&mut plan.planned, fields::stages_value(strategy));
    }
    // Only a refresh lets the apply's own plan come to the same lines.
    let is_in_stages =
        proposal.changes.values().all(|it| it.hops().is_empty() || it.stage_in(None).is_some());
    if facts.is_sure && is_in_stages && existing.is_empty() && !plan.prior.is_null() {
        CHANGES.set(&mut plan.planned, fields::changes_value(&proposal.changes));
        TARGETS.set(&mut plan.planned, Value::list(record.targets()));
    }
    plan.report.extend(account::of_request(&plan.planned, &facts, &record, &proposal.changes));
    let upgraded = proposal.changes.iter().filter(|(_, change)| !change.hops().is_empty());
    plan.session.pending.note_placed(&facts.fleet, upgraded.map(|(name, _)| name.clone()));
    plan.session.pending.note_start();
    order.changes =
        Some(proposal.changes.into_iter().map(|(name, it)| (name, it.to_string())).collect());
    plan.private.order = (facts.is_sure && is_in_stages).then_some(order);
    plan.private.record = Some(record);
    Ok(())
}

impl<'a> Facts<'a> {
    /// `None` while too little is known.
    async fn read(plan: &Plan<'a>) -> Result<Option<Self>, Diagnostic> {
        let (session, planned) = (plan.session, &plan.planned);
        let known = (ids::known(planned, FLEET_ID), NAME.known(planned), fields::request(planned));
        let (Some(fleet), Some(name), Some(request)) = known else { return Ok(None) };
        let Ok(azure) = session.azure(Timeout::READ.of(planned)) else { return Ok(None) };
        let members = scope::planned_members(session, &azure, &fleet).await;
        let Some(members) = members.map_err(failed_to("list the members of", &fleet))? else {
            return Ok(None);
        };
        let strategy = scope::planned_strategy(session, &azure, planned).await;
        let strategy = strategy.map_err(failed_to("read the strategy in", &fleet))?;
        if let Some(id) = ids::known(planned, STRATEGY_ID)
            .filter(|id| strategy.is_none() && session.pending.strategy(id).is_none())
        {
            let detail = format!(
                "Azure has no {id}, or its stages cannot be read. If this plan makes it, refer to its id."
            );
            return Err(Diagnostic::error("No such update strategy", detail).at(STRATEGY_ID));
        }
        let is_sure = strategy.is_some() && directives::are_known(planned);
        let guess = || {
            session.pending.only_strategy(&fleet).filter(|_| STRATEGY_ID.of(planned).is_unknown())
        };
        Ok(Some(Self {
            strategy: strategy.or_else(guess),
            survey: Survey::of(&azure, &session.clusters.reader(), members).await?,
            runs: session
                .runs(&azure, &fleet)
                .await
                .map_err(failed_to("list the runs of", &fleet))?,
            name: name.to_owned(),
            azure,
            fleet,
            request,
            is_sure,
        }))
    }

    fn hop(&self, version: Option<Version>) -> Hop {
        Hop { version, run: self.request.run_name(&self.name, version), ..Hop::default() }
    }

    /// The hops whose runs have started, by the service's word or by that of a tainted state.
    fn existing_hops(&self, before: &Value) -> Vec<Hop> {
        let started = self.runs.iter().filter(|run| run.state != State::NotStarted);
        let own = started
            .map(|run| (self.hop(run.update.version), run))
            .filter(|(hop, run)| hop.run == run.name);
        let mut hops: Vec<_> = own.map(|(hop, _)| hop).collect();
        hops.sort_by_key(|hop| hop.version);
        let recorded = RUN_IDS
            .of(before)
            .known()
            .filter(|_| fields::request(before).as_ref() == Some(&self.request));
        let last = recorded.and_then(|ids| Some(ids.last()?.rsplit('/').next()?.to_owned()));
        if let Some(run) = last.filter(|run| {
            hops.iter().all(|hop| hop.run != *run) && self.runs.iter().all(|it| it.name != *run)
        }) {
            hops.push(Hop { run, ..self.hop(self.request.version) });
        }
        hops.into_iter().map(|hop| Hop { has_started: true, ..hop }).collect()
    }

    async fn candidates(
        &self,
        plan: &Plan<'_>,
        seen: Option<&Seen>,
    ) -> Result<Vec<Candidate>, Diagnostic> {
        let Survey { fleet, clusters } = &self.survey;
        let offers = match self.request.version {
            Some(target) => {
                plan.session.clusters.reader().offers(&self.azure, clusters, target).await?
            }
            None => Default::default(),
        };
        let candidate = |(name, id): (&String, &ResourceId)| {
            let (cluster, is_changing) =
                (self.survey.cluster(name), plan.session.pending.changes_member(&self.fleet, name));
            let blocker = match seen.map(|seen| seen.members.get(name)) {
                // A join or a member's edit keeps its cluster busy for a few minutes.
                _ if is_changing => Blocker::of(cluster).filter(|it| *it != Blocker::Busy),
                Some(mark) => Mark::of(mark?).blocker,
                None => Blocker::of(cluster),
            };
            let cluster = cluster.filter(|_| blocker != Some(Blocker::Unreadable));
            Some(Candidate {
                name: name.clone(),
                need: Need::of(&self.request, cluster, offers.get(id)),
                blocker,
            })
        };
        Ok(fleet.clusters.iter().filter_map(candidate).collect())
    }

    fn proposal(&self, planned: &Value, candidates: &[Candidate]) -> Proposal {
        let places = self.strategy.as_ref().and_then(|it| it.places(&self.survey.fleet.members));
        let skips = |hop| directives::skips(planned, &self.request.target(hop));
        Proposal::new(candidates, places.as_ref(), self.request.version, skips)
    }

    /// Plans a request that has no run yet. A member that joined after the refresh is not in it.
    async fn propose(&self, plan: &mut Plan<'_>) -> Result<Proposal, Diagnostic> {
        let seen = plan.private.seen.clone();
        seen.iter().try_for_each(|seen| self.check_unmoved(plan, seen))?;
        let candidates = self.candidates(plan, seen.as_ref()).await?;
        let proposal = self.proposal(&plan.planned, &candidates);
        let target = self.request.target(self.request.version);
        account::refuse_downgrades(&proposal.downgrades, &target)?;
        // `changes` lists the ones that are skipped, so they need no warning.
        account::blocked(&plan.planned, &proposal.blocked, &target)?;

        let groups: BTreeMap<_, _> =
            self.survey.fleet.members.iter().map(|it| (&it.name, &it.group)).collect();
        let line = |it: &Candidate| {
            let cluster =
                self.survey.fleet.clusters.get(&it.name).map(|id| id.to_string().to_lowercase());
            format!("{it:?} {:?} {cluster:?}\n", groups.get(&it.name))
        };
        let lines = String::from_iter(candidates.iter().map(line));
        SCOPE.set(
            &mut plan.planned,
            format!("{} AKS members, digest {}", candidates.len(), digest(&lines, 8)),
        );
        Ok(proposal)
    }

    fn check_unmoved(&self, plan: &Plan<'_>, seen: &Seen) -> Result<(), Diagnostic> {
        let pending = &plan.session.pending;
        let minds_labels = self.strategy.iter().flat_map(Strategy::selectors).next().is_some();
        let mut moved = self.survey.moved_since(seen, minds_labels);
        moved.retain(|name| !pending.changes_member(&self.fleet, name));
        let id = ids::known(&plan.planned, STRATEGY_ID);
        let is_as_refreshed = id.is_some_and(|id| {
            pending.strategy(&id).is_none() && Some(id) == ids::known(plan.prior, STRATEGY_ID)
        });
        let stages = self
            .strategy
            .as_ref()
            .map(Strategy::outline)
            .filter(|it| is_as_refreshed && Some(it) != seen.stages.as_ref());
        let what = match stages {
            Some(lines) => format!("The strategy's stages are now: {}.", lines.join(" > ")),
            None if moved.is_empty() => return Ok(()),
            None => format!(
                "These members have left, or have another group, cluster, version or labels: {}.",
                some_of(moved)
            ),
        };
        Err(Diagnostic::error("The fleet has changed since the plan", what)
            .and("Nothing was started. Plan again, with a refresh."))
    }

    /// Plans the rest of a request whose runs exist. It reaches only those that the last one holds.
    async fn take_up(
        &self,
        plan: &mut Plan<'_>,
        existing: &[Hop],
        order: &mut Order,
    ) -> Result<Proposal, Diagnostic> {
        let (Some(last), session) = (existing.last(), plan.session) else {
            return Ok(Proposal::default());
        };
        let rollout = Rollout::find(session, self.azure.clone(), &last.run_id(&self.fleet)).await?;
        let run = rollout.as_ref().map(Rollout::run);
        let failed = run.filter(|run| *run.state() == State::Failed);
        order.resumes_failure = failed.is_some();
        order.lifts_stop &= run.is_some_and(|run| *run.state() == State::Stopped);
        let resumes =
            if order.resumes_failure || order.lifts_stop { ", and resumes the last" } else { "" };
        SCOPE.set(&mut plan.planned, format!("takes up the runs that exist{resumes}"));
        if let Some(failed) = failed {
            let summary = format!(
                "The run for {} has failed, and is to be resumed",
                self.request.target(last.version)
            );
            plan.warn(Path::default(), &summary, why_failed(failed));
        }

        let members = run.map(|run| run.members()).unwrap_or_default();
        let states: BTreeMap<_, _> = members.into_iter().map(|it| (it.name, it.state)).collect();
        let is_open = run.is_none_or(|run| !run.state().has_ended());
        let mut candidates = self.candidates(plan, None).await?;
        candidates.retain(|it| {
            let Need::Upgrade { hops, .. } = &it.need else { return false };
            match states.get(&it.name) {
                // Of a deleted run, only that it had work left is of interest.
                None => run.is_none(),
                Some(_) if hops.first().copied() > last.version => true,
                Some(state) => {
                    hops.first().copied() == last.version && is_open && !state.has_ended()
                }
            }
        });
        // The hop that reaches a cluster looks at whether it is blocked.
        candidates.iter_mut().for_each(|it| it.blocker = None);
        Ok(self.proposal(&plan.planned, &candidates))
    }
}
