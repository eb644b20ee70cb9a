//! Planning an upgrade: carrying on with the last request, going back, or a new request.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::config::{Config, Task};
use super::contract::Contract;
use super::finding::{Finding, Refusal};
use super::next::next;
use super::snapshot::{Fleet, Snapshot};
use super::step::{Rest, Step};
use crate::fleet::upgrade::{Request, RunName};

pub struct Plan {
    pub contract: Contract,
    /// Whether the contract is of another request than before, or has more members.
    pub is_new: bool,
    /// Whether it was made from runs that exist, so that it moves as they do.
    pub is_recovered: bool,
    /// What the apply does first, apart from dropping members.
    pub step: Step,
    pub findings: Vec<Finding>,
}

impl Plan {
    /// Whether the apply takes in members, or makes the first run of its request.
    pub fn sets_out(&self) -> bool {
        self.is_new
            || (matches!(self.step, Step::WriteRun(_)) && self.contract.runs().next().is_none())
    }

    /// Whether an apply has something to send, or a change in the contract to keep.
    pub fn is_due(&self) -> bool {
        let drops = self.findings.iter().any(|it| matches!(it, Finding::Dropped(_)));
        self.is_new || drops || !matches!(self.step, Step::Done(_))
    }
}

/// The members that a request was still to take in at the refresh.
struct Refreshed {
    deferred: BTreeSet<String>,
    /// `None` if it had not ended.
    latecomers: Option<BTreeSet<String>>,
}

/// `earlier` is the contract as the last refresh left it.
pub fn plan(
    config: &Config,
    earlier: Option<Contract>,
    snapshot: &Snapshot,
    now: Timestamp,
) -> Result<Plan, Refusal> {
    let mut contract = earlier.unwrap_or_default();
    contract.name = contract.next_name.take().unwrap_or(contract.name);
    let known_gates = contract.added_gates.len();
    let has_new_triggers =
        contract.history.triggers.as_ref().is_some_and(|it| *it != config.triggers);
    // Only a halt that the refresh saw is answered, so a saved plan undoes no later one.
    contract.answer_halt(config, has_new_triggers);
    // These go by the refresh too, so that the apply's own plan finds the same.
    let seen = Refreshed {
        deferred: contract.deferred.clone(),
        latecomers: contract.current().is_none().then(|| contract.latecomers.clone()),
    };
    let moving = contract.current_run().filter(|it| it.is_moving).map(|it| it.name.clone());
    let needs_run = config.task == Task::Release && contract.needs_run(config, snapshot);
    contract.queued = None;
    contract.observe(config, snapshot);
    contract.refuse_foreign_runs(config, snapshot)?;
    if let Some(request) = contract.request.as_ref().filter(|_| config.is_import) {
        contract.history.blocks = contract.after_import(request, config, snapshot).history.blocks;
    }

    let mut findings = Vec::new();
    let proposed = match (&config.request, moving) {
        (None, _) => Ok(None),
        (Some(request), _)
            if contract.request.as_ref() == Some(request)
                && !contract.is_overtaken(config, snapshot) =>
        {
            contract.abandon_unrecorded_runs(config, snapshot);
            match config.task == Task::Release && !config.is_blind && !config.is_import {
                true => contract.dealt_anew(needs_run, has_new_triggers, snapshot, &mut findings),
                false => contract.carried_on(seen, config, snapshot, &mut findings),
            }
        }
        (Some(request), Some(run)) if contract.may_queue(request, config, snapshot) => {
            contract.queued = Some(request.clone());
            findings.push(Finding::Queued(run));
            Ok(None)
        }
        (Some(request), _) => contract.followed_by(request, config, snapshot, &mut findings),
    };
    let proposed = proposed.and_then(|new| {
        new.as_ref().unwrap_or(&contract).check_blocks(config, snapshot)?;
        new.as_ref().unwrap_or(&contract).check_health_gates(config, snapshot)?;
        Ok(new)
    });
    let proposed = match proposed {
        Err(refusal) if config.is_paused => {
            findings = vec![Finding::Postponed(refusal.into())];
            None
        }
        proposed => proposed?,
    };
    let is_new = proposed.is_some();
    let is_recovered = proposed
        .as_ref()
        .is_some_and(|new| new.runs().any(|run| config.is_import || !contract.knows(&run.name)));
    let mut contract = proposed.unwrap_or(contract);
    if is_recovered {
        contract.answer_halt(config, has_new_triggers);
    }
    contract.note_config(config);
    let step = contract.first_step(config, snapshot, now, &mut findings);
    findings.extend(contract.comments(config, snapshot, if is_new { 0 } else { known_gates }));
    Ok(Plan { contract, is_new, is_recovered, step, findings })
}

impl Contract {
    /// A plan consents to another try after a failure. A person's stop needs new triggers.
    fn answer_halt(&mut self, config: &Config, has_new_triggers: bool) {
        if let Some(halt) = self.current_run_mut().and_then(|run| run.halt.as_mut()) {
            halt.is_answered |= halt.is_failure || has_new_triggers;
        }
        if has_new_triggers || config.is_paused {
            self.hops.iter_mut().for_each(|hop| hop.failures.clear());
        }
    }

    /// Remembers what the next plan compares its configuration with.
    fn note_config(&mut self, config: &Config) {
        let blocks = config.blocks().map(|(key, _)| (key.clone(), self.history.is_spent(key)));
        self.history.blocks = blocks.collect();
        self.history.triggers = Some(config.triggers.clone());
        if self.name.is_empty() {
            self.name.clone_from(&config.name);
        }
        // Under its old name, the next plan can still find the runs that a killed job has made.
        let is_renamed = self.request == config.request && self.name != config.name;
        self.next_name = is_renamed.then(|| config.name.clone());
    }

    /// With no record, only their stages can show that the runs of this name are this upgrade's.
    fn refuse_foreign_runs(&self, config: &Config, snapshot: &Snapshot) -> Result<(), Refusal> {
        let stages = snapshot.fleet.as_ref().and_then(|fleet| fleet.strategy.as_ref());
        let runs = self.unrecorded_runs(config, snapshot);
        // A release sees only the runs of its own placement.
        let may_be_foreign = self.request.is_none() && config.task != Task::Release;
        let Some((last, stages)) = runs.last().zip(stages).filter(|_| may_be_foreign) else {
            return Ok(());
        };
        let theirs = snapshot.run(&last.summary.name).and_then(|run| run.strategy());
        match theirs.is_some_and(|it| it.outline() == stages.outline()) {
            true => Ok(()),
            false => Err(Refusal::Foreign(last.summary.name.clone())),
        }
    }

    /// Only a pause or going back calls off the run of an upgrade. A release gives way to the next,
    /// which may be what mends it.
    fn may_queue(&self, request: &Request, config: &Config, snapshot: &Snapshot) -> bool {
        config.task == Task::Upgrade
            && !config.is_paused
            && !config.is_import
            && !self.goes_back_to(request, config, snapshot)
    }

    /// The contract for the same request, if it has more members to take in.
    fn carried_on(
        &self,
        Refreshed { mut deferred, latecomers }: Refreshed,
        config: &Config,
        snapshot: &Snapshot,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Self>, Refusal> {
        deferred.extend(self.unblocked(config, snapshot)?);
        match (self.extended(&deferred, config, snapshot)?, latecomers) {
            (None, Some(seen)) => {
                let next = self.next_pass(&seen, config, snapshot)?;
                Ok(next.inspect(|_| findings.push(Finding::CatchUp)))
            }
            (extended, _) => Ok(extended),
        }
    }

    /// This contract with the members that it waits for, if any of them needs a line.
    fn extended(
        &self,
        deferred: &BTreeSet<String>,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>, Refusal> {
        if deferred.is_empty() || config.is_blind || config.is_import {
            return Ok(None);
        }
        let mut new = self.clone();
        new.take_in(|name| deferred.contains(name), config, snapshot)?;
        new.observe(config, snapshot);
        let has_grown = deferred
            .iter()
            .any(|name| new.members.contains_key(name) || new.left_out.contains_key(name));
        Ok(has_grown.then_some(new))
    }

    /// The contract for another request. `None` if that has to wait for the next plan.
    fn followed_by(
        &self,
        request: &Request,
        config: &Config,
        snapshot: &Snapshot,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Self>, Refusal> {
        let fleet = snapshot.fleet.as_ref().filter(|_| !config.is_blind);
        let known = fleet.and_then(|fleet| Some((fleet, fleet.strategy.as_ref()?)));
        if let Some(imported) = self.respelled_as(request, config, snapshot) {
            return Ok(Some(imported));
        }
        let unfinished = self.request.as_ref().filter(|_| self.current().is_some());
        let abandoned = unfinished.map(|it| Finding::Abandoned(it.last_target()));

        if self.goes_back_to(request, config, snapshot) {
            let reverted = self.succeeded_by(request, true, &[], config, snapshot);
            // With nothing to call off, a version that was never asked for is most likely a typo.
            let is_typo = unfinished.is_none()
                && reverted.history.runs.values().all(|is_abandoned| !is_abandoned)
                && !self.has_asked_for(request, config, snapshot);
            let downgrade = known.and_then(|(fleet, stages)| fleet.downgrades(request, stages));
            downgrade.filter(|_| is_typo).map_or(Ok(()), Err)?;
            findings.extend(abandoned.into_iter().chain([Finding::Reverted]));
            return Ok(Some(reverted));
        }
        let is_seen = |fleet: &Fleet| {
            fleet.placed.is_none() || (fleet.hidden.is_empty() && !snapshot.has_hidden_members())
        };
        let Some((fleet, stages)) = known.filter(|it| !config.is_import && is_seen(it.0)) else {
            return Ok(None);
        };
        // A rollback is what a person's stop waits for.
        if !request.is_rollback() {
            self.refuse_to_abandon(config, snapshot)?;
        }
        let runs = self.unrecorded_runs_of(request, config, snapshot);
        let mut new = self.succeeded_by(request, false, &runs, config, snapshot);
        if runs.is_empty() && new.is_release() {
            new.take_in_picks(request, fleet, snapshot)?;
        } else if runs.is_empty() {
            let seen = snapshot.baseline.as_ref().and_then(|it| it.strategy.as_ref());
            if seen.is_some_and(|seen| Some(seen) != fleet.baseline().strategy.as_ref()) {
                return Err(Refusal::StagesMoved(stages.clone()));
            }
            fleet.downgrades(request, stages).map_or(Ok(()), Err)?;
            new.strategy = stages.clone();
            new.take_in(|_| true, config, snapshot)?;
        } else if new.take_over(&runs, config, snapshot).is_none() {
            return Ok(None);
        }
        findings.extend(abandoned);
        Ok(Some(new))
    }

    /// The imported runs as those of `request`, if they are, or if their names spell it too.
    fn respelled_as(
        &self,
        request: &Request,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Option<Self> {
        let last =
            RunName::parse(&config.name, &self.runs().last().filter(|_| config.is_import)?.name)?;
        let own = RunName::new(&config.name, request, None, 0);
        // The runs of a release have its request in full.
        let is_spelled = !self.is_release() && last.spells(&request.last_target());
        if !last.has_request_of(&own) && !is_spelled {
            return None;
        }
        let runs: Vec<_> = self.runs().map(|run| run.name.as_str()).collect();
        let mut new = self.after_import(request, config, snapshot);
        new.take_over(&runs, config, snapshot)?;
        Some(new)
    }

    /// An empty contract for the imported runs. An import sees no blocks, so only a plan can tell
    /// which of them have served other runs.
    fn after_import(&self, request: &Request, config: &Config, snapshot: &Snapshot) -> Self {
        let runs: Vec<_> = self.runs().map(|run| run.name.as_str()).collect();
        let before = Self { history: self.history.clone(), ..Self::default() };
        before.succeeded_by(request, false, &runs, config, snapshot)
    }

    /// A new request ends neither a run that is under way nor a person's stop, unless it says so.
    fn refuse_to_abandon(&self, config: &Config, snapshot: &Snapshot) -> Result<(), Refusal> {
        let record = self.current_run().filter(|it| !it.is_deleted);
        let Some((record, request)) = record.zip(self.request.as_ref()) else { return Ok(()) };
        let is_moving = snapshot.run(&record.name).is_some_and(|run| run.state().is_moving());
        if is_moving && !config.is_paused && !self.is_release() {
            return Err(Refusal::UnderWay(request.last_target()));
        }
        match record.halt.as_ref().is_some_and(|it| !it.is_failure && !it.is_answered) {
            true => Err(Refusal::Stopped(request.last_target())),
            false => Ok(()),
        }
    }

    /// Asks the engine what the apply would do. A failure is no refusal, since the CLI plans before
    /// a destroy too.
    fn first_step(
        &self,
        config: &Config,
        snapshot: &Snapshot,
        now: Timestamp,
        findings: &mut Vec<Finding>,
    ) -> Step {
        let mut step = next(self, config, snapshot, now);
        let mut trial = None;
        while let Step::Drop(causes) = &step {
            findings.push(Finding::Dropped(causes.clone()));
            let trial = trial.get_or_insert_with(|| self.clone());
            trial.record(&step, snapshot);
            trial.observe(config, snapshot);
            step = next(trial, config, snapshot, now);
        }
        let has_failed =
            self.current_run().and_then(|it| it.halt.as_ref()).is_some_and(|it| it.is_failure);
        match &step {
            Step::Start(_) | Step::WriteRun(_) | Step::Delete(_) if has_failed => {
                findings.push(Finding::Retry)
            }
            Step::Done(Rest::Unplanned) if !self.serves(config) || config.request.is_none() => {
                findings.push(Finding::Blind);
            }
            _ => {}
        }
        step
    }
}
