//! The contract of one run that something else has written, for the resources and actions that
//! start, approve, skip and stop such a run. The engine makes no further run for it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::approval::Opener;
use super::config::{Goal, Task, WaitFor};
use super::contract::{Assignment, Contract, Halt, Hop, Participant, RunRecord};
use super::snapshot::{Fleet, RunRead};
use super::step::{Difference, Failure, Obstacle, Rest, Step};
use super::view::View;
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{ClusterUpdate, Gate, Run, Standing, State};

/// How long to wait for what another resource has to do. That one may need our slot to do it.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(5);

/// What a plan showed that a run would do. Each part is `None` while it is not known.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Scope {
    pub update: Option<ClusterUpdate>,
    pub strategy: Option<Strategy>,
    pub members: Option<BTreeMap<String, Assignment>>,
}

/// The states from which a plan showed that a run would be set going.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Consent {
    pub start: bool,
    pub resume_failure: bool,
    pub resume_stop: bool,
    /// The failed members that the plan saw, if it saw the run.
    pub failed_members: Option<Vec<String>>,
}

impl Scope {
    /// The scope of a run with the members that it holds.
    pub fn of_run(run: &Run) -> Self {
        let members = run.members().iter().rev().map(|it| (it.name.clone(), Assignment::of(it)));
        Self {
            update: Some(run.update().clone()),
            strategy: run.strategy().cloned(),
            members: Some(members.collect()),
        }
    }

    /// This scope, with `other` for what it does not know.
    pub fn or(self, other: Self) -> Self {
        Self {
            update: self.update.or(other.update),
            strategy: self.strategy.or(other.strategy),
            members: self.members.or(other.members),
        }
    }
}

impl Consent {
    /// What a plan shows that found the run in this state.
    pub fn shown_by(state: &State) -> Self {
        Self {
            start: *state == State::NotStarted,
            resume_failure: *state == State::Failed,
            resume_stop: *state == State::Stopped,
            failed_members: None,
        }
    }

    /// Whether it allows a start of the run as it is.
    pub fn covers(&self, run: &Run) -> bool {
        let was_seen = |name| self.failed_members.as_ref().is_none_or(|seen| seen.contains(name));
        match run.state() {
            State::NotStarted => self.start,
            State::Failed => {
                self.resume_failure && run.members_in(State::Failed).all(|it| was_seen(&it.name))
            }
            State::Stopped => self.resume_stop,
            _ => false,
        }
    }
}

impl Contract {
    /// The contract of a run as it was just read. A part that `scope` lacks promises nothing.
    pub fn of_run(name: &str, run: &Run, scope: Scope, consent: &Consent) -> Self {
        let may_go_on = consent.covers(run);
        let has_halted = matches!(run.state(), State::Stopped | State::Failed);
        let mut halt = Halt::of(run);
        halt.is_answered = may_go_on;
        let record = RunRecord {
            may_start: may_go_on && !has_halted,
            halt: has_halted.then_some(halt),
            ..RunRecord::new(name)
        };
        let members = scope.members.unwrap_or_default().into_iter();
        Self {
            strategy: scope.strategy.unwrap_or_default(),
            members: members
                .map(|(name, it)| (name, Participant::new(it, None, vec![0])))
                .collect(),
            hops: vec![Hop { runs: vec![record], ..Hop::new(scope.update.unwrap_or_default()) }],
            ..Self::default()
        }
    }
}

impl<'a> View<'a> {
    pub(super) fn next_for_one_run(&self, now: Timestamp) -> Step {
        let Some(run) = self.run else {
            return match (self.config.task, self.snapshot.read(&self.run_name())) {
                (Task::Stop, RunRead::Gone) => Step::Done(Rest::Deleted),
                (_, RunRead::Gone) => Step::Fail(Failure::Gone),
                _ => Step::Fail(Failure::Replaced),
            };
        };
        match self.config.task {
            Task::Stop | Task::Upgrade | Task::Release => self.pause(),
            Task::Skip => self.skip(run).unwrap_or(Step::Done(Rest::Running)),
            _ if *run.state() == State::Stopping => self.wait(),
            Task::Start(goal) => self.start(run, goal).unwrap_or_else(|| self.follow_to(run, goal)),
            Task::Approve(goal) => {
                self.approve(run, goal, now).unwrap_or_else(|| self.follow_to(run, goal))
            }
        }
    }

    /// Asks for each skip that is still needed. A typo must not let the run upgrade what it was
    /// meant to spare, so if one names nothing, none is asked for.
    fn skip(&self, run: &Run) -> Option<Step> {
        for block in &self.config.skips {
            if let Standing::Absent(nearest) = run.standing(&block.item) {
                let failure = Failure::NoSuchPart(block.index, block.item.clone(), nearest);
                return Some(Step::Fail(failure));
            }
        }
        let skips = self.requested_skips(run);
        (!skips.is_empty()).then(|| Step::Skip(self.run_name(), skips))
    }

    /// `None` once there is nothing to do but follow the run.
    fn start(&self, run: &Run, goal: Goal) -> Option<Step> {
        let record = self.record?;
        let may_start = match run.state() {
            State::NotStarted => record.may_start,
            _ => record.halt.as_ref().is_some_and(|it| it.is_answered) && run.state().needs_start(),
        };
        let stays_stopped = *run.state() == State::Stopped && goal.accepts_stop;
        if run.state().needs_start() && !may_start {
            return self.skip(run).filter(|_| stays_stopped);
        }
        if may_start {
            let fleet = self.snapshot.fleet.as_ref().filter(|_| self.snapshot.is_fresh);
            let Some(fleet) = fleet else { return Some(Step::Read) };
            if let Some(step) = self.prepare(run, fleet) {
                return Some(step);
            }
        }
        if run.members().is_empty() {
            return Some(Step::Fail(Failure::ReachesNoCluster));
        }
        self.skip(run).or_else(|| {
            let remaining = run.members().iter().filter(|it| !it.state.has_ended());
            may_start.then(|| match self.overlaps(remaining.map(|it| &it.name)) {
                none if none.is_empty() => Step::Start(self.run_name()),
                overlaps => Step::Fail(Failure::Overlap(overlaps)),
            })
        })
    }

    /// Holds a run that has not started to its plan. It fixed its members when it was written, so
    /// it is written again if that would give it others.
    fn prepare(&self, run: &Run, fleet: &Fleet) -> Option<Step> {
        if *run.state() != State::NotStarted {
            return None;
        }
        let Some(own) = run.strategy() else { return Some(Step::Fail(Failure::UnreadableStages)) };
        let gained = fleet.strategy.iter().flat_map(|it| it.gates_missing_from(own.each_gate()));
        let gained: Vec<_> = gained.map(|(position, _)| position).collect();
        if !gained.is_empty() {
            return Some(Step::Fail(Failure::LacksGates(gained)));
        }
        let held = Scope::of_run(run).members.unwrap_or_default();
        // Once it is written again, the service has the last word on who is where.
        let due = fleet.assignments(own).filter(|_| self.record.is_some_and(|it| it.writes == 0));
        let due = due.as_ref().unwrap_or(&held);
        let differences = self.differences(run, own, due);
        if !differences.is_empty() {
            return Some(Step::Fail(Failure::Changed(differences)));
        }
        let misplaced = held.keys().chain(due.keys()).filter(|it| held.get(*it) != due.get(*it));
        let misplaced: BTreeSet<_> = misplaced.cloned().collect();
        (!misplaced.is_empty()).then(|| match self.obstacle_to_rewrite(run, own, fleet) {
            Some(obstacle) => Step::Fail(Failure::OutOfDate(misplaced, obstacle)),
            None => Step::RewriteRun(self.run_name(), misplaced),
        })
    }

    /// Each way in which the run goes beyond the contract. A member may have left.
    fn differences(
        &self,
        run: &Run,
        own: &Strategy,
        members: &BTreeMap<String, Assignment>,
    ) -> Vec<Difference> {
        let Contract { strategy, members: planned, .. } = self.contract;
        let mut strays = members.clone();
        strays.retain(|name, now| planned.get(name).is_none_or(|it| it.assignment != *now));
        let updates = || [self.hop.update.clone(), run.update().clone()];
        let differences = [
            (self.hop.update != *run.update()).then(|| Difference::Update(updates().into())),
            (strategy.outline() != own.outline())
                .then(|| Difference::Stages([strategy.clone(), own.clone()])),
            (!strays.is_empty()).then_some(Difference::Members(strays)),
        ];
        differences.into_iter().flatten().collect()
    }

    fn obstacle_to_rewrite(&self, run: &Run, own: &Strategy, fleet: &Fleet) -> Option<Obstacle> {
        // A write forgets every skip, and an apply can be killed before it has asked for them
        // again.
        let mut unrecorded = run.requested_skips();
        unrecorded.retain(|skip| !self.skips.contains(skip));
        if !unrecorded.is_empty() {
            return Some(Obstacle::Skips(unrecorded));
        }
        if run.strategy_id().is_some() {
            let is_same = fleet.strategy.as_ref().is_some_and(|it| it.outline() == own.outline());
            return (!is_same).then_some(Obstacle::StrategyChanged);
        }
        let mut stages = own.stages.iter();
        stages
            .any(|it| it.groups.is_empty() && it.own.member_selector.is_none())
            .then_some(Obstacle::HiddenSelectors)
    }

    /// `None` once the gate is passed and the run is only to be followed.
    fn approve(&self, run: &'a Run, goal: Goal, now: Timestamp) -> Option<Step> {
        let gate = match run.gates().find(&self.config.approvals.first()?.item) {
            Ok(gate) => gate,
            Err(why) => return Some(Step::Fail(Failure::NoSuchGate(why))),
        };
        let end = self.snapshot.changed_at.checked_add(SHORT_WAIT).unwrap_or(now);
        let briefly = |failure| match now < end {
            true => Step::Wait(self.run_name(), Some(end)),
            false => Step::Fail(failure),
        };
        let is_earlier = |open: &&Gate| run.order().blocks(&open.position, &gate.position);
        Some(match run.state() {
            State::NotStarted => briefly(Failure::Halted(State::NotStarted)),
            state if gate.state.has_ended() => {
                let is_held = state.is_moving() && run.open_approvals().next().is_some();
                let hangs = is_held && goal.wait_for == WaitFor::Completed;
                return hangs.then(|| briefly(Failure::HeldLater));
            }
            state if state.needs_start() => Step::Fail(Failure::Halted(state.clone())),
            state if state.has_ended() => Step::Fail(Failure::EndedBeforeGate(gate.clone())),
            state if state.is_moving() && gate.is_open() => {
                Step::Approve(self.run_name(), gate.clone(), Opener::Block(None))
            }
            _ => match run.open_approvals().find(is_earlier) {
                Some(earlier) => {
                    briefly(Failure::HeldEarlier([earlier.clone(), gate.clone()].into()))
                }
                None => self.wait(),
            },
        })
    }

    fn follow_to(&self, run: &Run, goal: Goal) -> Step {
        let has_failures = run.members_in(State::Failed).next().is_some();
        match (run.state(), goal.wait_for) {
            (State::Stopped, _) if goal.accepts_stop => Step::Done(Rest::Stopped),
            (state, _) if state.needs_start() => Step::Fail(Failure::Halted(state.clone())),
            (state, _)
                if state.has_ended() && has_failures && !self.config.allows_failed_members =>
            {
                Step::Fail(Failure::CompletedWithFailures)
            }
            (state, _) if state.has_ended() => Step::Done(Rest::Completed),
            (_, WaitFor::Started) => Step::Done(Rest::Running),
            (_, WaitFor::Gate) if run.open_approvals().next().is_some() => Step::Done(Rest::AtGate),
            _ => self.wait(),
        }
    }
}
