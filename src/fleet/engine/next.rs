//! The next step of an upgrade.

use jiff::{SignedDuration, Timestamp};

use super::config::{Config, Freeze};
use super::contract::{Cause, Contract};
use super::snapshot::{Fleet, RunRead, Snapshot};
use super::step::{Difference, Failure, NewRun, Probe, Rest, Step};
use super::view::View;
use crate::fleet::run::{Gate, Run, State};
use crate::fleet::upgrade::{Request, RunName};

/// While a run goes on by itself, members that leave and gates that are added are seen this soon.
const FLEET_LIFETIME: SignedDuration = SignedDuration::from_mins(5);

/// What to do now. `contract` must have observed `snapshot`.
pub fn next(contract: &Contract, config: &Config, snapshot: &Snapshot, now: Timestamp) -> Step {
    let view = View::new(contract, config, snapshot);
    let record = contract.current_run().filter(|it| !it.is_deleted);
    if record.is_some_and(|it| matches!(snapshot.read(&it.name), RunRead::Unread)) {
        return Step::Read;
    }
    if let Some(view) = view.as_ref().filter(|_| config.task.is_for_one_run()) {
        return view.next_for_one_run(now);
    }
    // A stop needs nothing but the runs, so that it lands whatever state the fleet is in.
    let strays = contract.strays(config, snapshot);
    if let Some(stray) = strays.iter().find(|it| it.state != State::Stopping) {
        return Step::Stop(stray.name.clone());
    }
    let step = match (&view, &contract.request) {
        (Some(view), _) if config.is_paused => view.pause(),
        (Some(view), _) if let Some(end) = view.freeze(now) => match view.pause() {
            Step::Done(Rest::Paused) => Step::Done(Rest::Frozen(end)),
            step => step,
        },
        _ if !contract.serves(config) || contract.request.is_none() => {
            Step::Done(if config.is_paused { Rest::Paused } else { Rest::Unplanned })
        }
        (Some(_), _) if config.is_import => Step::Done(Rest::Running),
        (Some(view), Some(request)) => {
            view.carry_on(request, strays.first().map(|it| &it.name), now)
        }
        _ if !contract.deferred.is_empty() && snapshot.fleet.is_none() && !config.is_paused => {
            Step::Read
        }
        _ if contract.has_deferred_work(snapshot) || contract.queued.is_some() => {
            Step::Done(Rest::Unplanned)
        }
        _ => Step::Done(Rest::Completed),
    };
    match step {
        Step::Wait(..) if config.gives_up_at.is_some_and(|end| end <= now) => {
            Step::Done(Rest::Running)
        }
        Step::Wait(run, end) => {
            let freezes = config.freezes.iter().map(|it| it.start).filter(|start| *start > now);
            Step::Wait(run, freezes.chain(end).min())
        }
        step => step,
    }
}

/// What the health checks on the open gates have to read. A refresh reads it to show their
/// verdicts.
pub fn probes(
    contract: &Contract,
    config: &Config,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Vec<Probe> {
    View::new(contract, config, snapshot).map(|view| view.probes(now)).unwrap_or_default()
}

impl Contract {
    fn has_deferred_work(&self, snapshot: &Snapshot) -> bool {
        let is_member =
            |name| snapshot.fleet.as_ref().is_none_or(|it| it.clusters.contains_key(name));
        self.deferred.iter().any(is_member)
    }
}

impl<'a> View<'a> {
    /// The end of the freeze that holds the run, if one does. A run at a gate starts nothing by
    /// itself, so it need not be stopped ahead of time.
    fn freeze(&self, now: Timestamp) -> Option<Timestamp> {
        let is_leaving = self.config.gives_up_at.is_some_and(|end| end <= now)
            && !self.run.is_some_and(Run::needs_approval);
        let holds = |it: &&Freeze| {
            now < it.end
                && (it.start <= now || (is_leaving && it.start.duration_since(now) < it.lead))
        };
        self.config.freezes.iter().filter(holds).map(|it| it.end).max()
    }

    /// Stops the run, and lets the clusters in mid-upgrade finish.
    pub(super) fn pause(&self) -> Step {
        let halt = self.record.and_then(|it| it.halt.as_ref());
        match self.run.map(Run::state) {
            Some(State::Stopping) => self.wait(),
            Some(state) if state.is_under_way() => Step::Stop(self.run_name()),
            _ if self.record.is_some_and(|it| it.is_deleted) => Step::Done(Rest::Deleted),
            _ if halt.is_some_and(|it| !it.is_failure && !it.is_answered) => {
                Step::Done(Rest::Stopped)
            }
            _ => Step::Done(Rest::Paused),
        }
    }

    /// Only a fresh snapshot may let a cluster start, drop a member or end an apply.
    fn carry_on(&self, request: &Request, stopping: Option<&String>, now: Timestamp) -> Step {
        let Some(fleet) = &self.snapshot.fleet else { return Step::Read };
        // Until it has stopped, another run of this upgrade may be at work on the same clusters.
        let stray = stopping.map(|run| Step::Wait(run.clone(), self.config.gives_up_at));
        let step = match &fleet.placed {
            Some(placed) => self.decide_release(request, (fleet, placed), stray, now),
            None => self.decide(request, fleet, stray, now),
        };
        let is_recent = now.duration_since(fleet.read_at) < FLEET_LIFETIME;
        match step {
            Step::Stop(_) | Step::Skip(..) => step,
            Step::Wait(..) if is_recent => step,
            _ if self.snapshot.is_fresh => step,
            _ => Step::Read,
        }
    }

    fn decide(
        &self,
        request: &Request,
        fleet: &Fleet,
        stray: Option<Step>,
        now: Timestamp,
    ) -> Step {
        let state = self.run.map(Run::state);
        if state.is_some_and(|it| it.is_under_way() && !it.is_moving()) {
            return self.wait();
        }
        if let Some(failure) = self.run.and_then(|run| self.alteration(run)) {
            return Step::Fail(failure);
        }
        let drops = self.drops(fleet);
        if !drops.is_empty() {
            return Step::Drop(drops);
        }
        match self.run {
            Some(run) if run.state().is_moving() => match self.follow(run, fleet, now) {
                approval @ Step::Approve(..) => stray.unwrap_or(approval),
                step => step,
            },
            _ if self.record.is_some_and(|it| it.is_deleted) => Step::Done(Rest::Deleted),
            _ => (self.unanswered_halt())
                .or_else(|| self.nothing_to_start())
                .or(stray)
                .or_else(|| self.on_blocked(fleet))
                .unwrap_or_else(|| self.set_going(request)),
        }
    }

    /// How the run differs from the one that was written, if it does and can still move.
    fn alteration(&self, run: &Run) -> Option<Failure> {
        if run.state().has_ended() {
            return None;
        }
        let Some(own) = run.strategy() else { return Some(Failure::UnreadableStages) };
        let has_every_gate = self.record?.added_gates == self.contract.added_gates.len();
        let stages =
            if has_every_gate { self.contract.stages() } else { self.contract.strategy.clone() };
        let (planned, found) = (&self.hop.update, run.update());
        let is_same_update = planned.is_same_upgrade(found);
        let is_same_stages =
            stages.has_stages_of(own) && stages.gates_missing_from(own.each_gate()).is_empty();
        let differences = [
            (!is_same_update).then(|| Difference::Update([planned.clone(), found.clone()].into())),
            (!is_same_stages).then(|| Difference::Stages([stages, own.clone()])),
        ];
        let differences: Vec<_> = differences.into_iter().flatten().collect();
        (!differences.is_empty()).then_some(Failure::Changed(differences))
    }

    fn follow(&self, run: &'a Run, fleet: &Fleet, now: Timestamp) -> Step {
        // A started run takes no new gate, so a further run takes over from it.
        if self.overreaches(run) {
            return Step::Stop(self.run_name());
        }
        let skips = self.needed_skips(run);
        if !skips.is_empty() {
            return Step::Skip(self.run_name(), skips);
        }
        match self.open_gate(run, now) {
            None if run.needs_approval() => Step::Done(Rest::AtGate),
            None => self.on_blocked(fleet).unwrap_or_else(|| self.wait()),
            Some(approval @ Step::Approve(..)) => self.on_blocked(fleet).unwrap_or(approval),
            Some(step) => step,
        }
    }

    /// What to do about an open gate that a block or a health check is for.
    pub(super) fn open_gate(&self, run: &'a Run, now: Timestamp) -> Option<Step> {
        let approve =
            |(gate, opener): (&Gate, _)| Step::Approve(self.run_name(), gate.clone(), opener);
        self.approved_gate(run).map(approve).or_else(|| self.on_health(run, now))
    }

    /// The end of the apply, if the run has halted and may not go on.
    pub(super) fn unanswered_halt(&self) -> Option<Step> {
        let (halt, run) = self.record?.halt.as_ref().zip(self.run)?;
        if !halt.is_failure && !halt.is_answered {
            return Some(Step::Done(Rest::Stopped));
        }
        let counts = |name: &String| {
            self.contract.members.get(name).is_none_or(|it| it.is_open_in(self.index))
        };
        let used_up =
            self.hop.failures.iter().filter(|(_, count)| **count > self.config.max_retries);
        let used_up: Vec<_> =
            used_up.map(|(name, _)| name).filter(|it| counts(it)).cloned().collect();
        if !used_up.is_empty() {
            return Some(Step::Fail(Failure::RetriesUsed(used_up)));
        }
        // A failure needs no answer once its members have left the request.
        let failed: Vec<_> = run.members_in(State::Failed).map(|it| &it.name).collect();
        let is_open = |name: &&String| self.contract.members.contains_key(*name) && counts(name);
        let stands = failed.is_empty() || failed.iter().any(is_open);
        (stands && !halt.is_answered).then(|| Step::Fail(Failure::Halted(run.state().clone())))
    }

    /// The end of the apply, if members remain and none of them may be upgraded.
    fn nothing_to_start(&self) -> Option<Step> {
        if !self.wanted().is_empty() {
            return None;
        }
        let unrepaired = self.contract.members.iter().filter(|(_, it)| {
            it.next_hop() == Some(self.index) && it.dropped == Some(Cause::Unrepaired)
        });
        let unrepaired: Vec<_> = unrepaired.map(|(name, _)| name.clone()).collect();
        if !unrepaired.is_empty() {
            return Some(Step::Fail(Failure::Unrepaired(unrepaired)));
        }
        let stage = self.unproven_stage().filter(|_| !self.held().is_empty())?;
        Some(Step::Done(match self.contract.has_deferred_work(self.snapshot) {
            true => Rest::Unplanned,
            false => Rest::Unproven(stage.to_owned()),
        }))
    }

    fn on_blocked(&self, fleet: &Fleet) -> Option<Step> {
        let blocked = Some(self.blocked(fleet)).filter(|it| !it.is_empty())?;
        Some(match self.config.skips_blocked {
            true => {
                Step::Drop(blocked.into_iter().map(|(k, it)| (k, Cause::Blocked(it))).collect())
            }
            false => Step::Fail(Failure::Blocked(blocked)),
        })
    }

    /// Starts or resumes the run if it is fit for that, and otherwise writes one that is.
    fn set_going(&self, request: &Request) -> Step {
        let overlaps = self.overlaps(self.wanted().into_keys());
        if !overlaps.is_empty() {
            return Step::Done(Rest::Queued(overlaps));
        }
        let is_withheld =
            |name: &&String| self.record.is_some_and(|it| it.withheld.contains(*name));
        let fit = self.run.filter(|run| {
            !run.state().has_ended()
                && !self.overreaches(run)
                && !self.wanted().keys().any(is_withheld)
        });
        match fit.map(|run| (run.state(), self.needed_skips(run))) {
            Some((_, skips)) if skips.is_empty() => Step::Start(self.run_name()),
            Some((State::NotStarted, skips)) => Step::Skip(self.run_name(), skips),
            // The service may take no skip in a run that has halted.
            _ => Step::WriteRun(self.new_run(request)),
        }
    }

    pub(super) fn new_run(&self, request: &Request) -> NewRun {
        NewRun {
            name: self.new_run_name(request),
            update: self.hop.update.clone(),
            strategy: self.contract.stages(),
            notes: None,
            withheld: self.held(),
        }
    }

    fn new_run_name(&self, request: &Request) -> String {
        if let Some(unwritten) = self.record.filter(|it| self.run.is_none() && !it.has_started) {
            return unwritten.name.clone();
        }
        let Contract { name: upgrade, history, .. } = self.contract;
        let name = |serial| RunName::new(upgrade, request, self.hop.update.version, serial);
        let listed = self.snapshot.runs.iter().map(|run| &run.name).chain(history.runs.keys());
        let taken = listed.chain(self.contract.runs().map(|run| &run.name));
        let taken = taken.filter_map(|run| RunName::parse(upgrade, run));
        let serials =
            taken.filter(|it| *it == name(it.serial)).map(|it| it.serial.saturating_add(1));
        name(serials.max().unwrap_or(0)).to_string()
    }
}
