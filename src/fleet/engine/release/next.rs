//! The next step of a release.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::fleet::engine::snapshot::{Fleet, Snapshot};
use crate::fleet::engine::step::{Difference, Failure, NewRun, Rest, StagedNotes, Step};
use crate::fleet::engine::view::View;
use crate::fleet::release::Placed;
use crate::fleet::run::{Run, State};
use crate::fleet::upgrade::Request;

/// Azure says that its hub takes a new snapshot within 60 seconds of a change.
const SNAPSHOT_DELAY: SignedDuration = SignedDuration::from_secs(75);

impl<'a> View<'a> {
    /// `stray` is the wait for another run of this release, until the hub has seen its stop.
    pub(in crate::fleet::engine) fn decide_release(
        &self,
        request: &Request,
        (fleet, placed): (&Fleet, &Placed),
        stray: Option<Step>,
        now: Timestamp,
    ) -> Step {
        let step = match self.run {
            Some(run) if run.state().is_moving() => self.follow_release(run, fleet, now),
            Some(run) if run.state().is_under_way() => self.wait(),
            _ if self.record.is_some_and(|it| it.is_deleted) => Step::Done(Rest::Deleted),
            _ => self.release(request, fleet, placed),
        };
        match step {
            Step::Approve(..) | Step::Start(_) | Step::WriteRun(_) if !fleet.hidden.is_empty() => {
                Step::Done(Rest::Unplanned)
            }
            Step::Approve(..)
            | Step::Start(_)
            | Step::WriteRun(_)
            | Step::Done(Rest::Queued(_)) => stray.unwrap_or(step),
            step => step,
        }
    }

    fn follow_release(&self, run: &'a Run, fleet: &Fleet, now: Timestamp) -> Step {
        if !self.contract.fits(run, fleet) {
            return Step::Stop(self.run_name());
        }
        let stuck = run.members_in(State::Failed);
        let stuck: BTreeMap<_, _> =
            stuck.map(|it| (it.name.clone(), self.snapshot.problem(&it.name).cloned())).collect();
        match self.open_gate(run, now) {
            _ if !stuck.is_empty() => Step::Fail(Failure::Stuck(stuck)),
            None if run.needs_approval() => Step::Done(Rest::AtGate),
            step => step.unwrap_or_else(|| self.wait()),
        }
    }

    /// Resumes or starts the run if it is fit for that, and otherwise writes one that is.
    fn release(&self, request: &Request, fleet: &Fleet, placed: &Placed) -> Step {
        let halt = self.unanswered_halt();
        if halt == Some(Step::Done(Rest::Stopped)) {
            return Step::Done(Rest::Stopped);
        }
        let fit = self.run.filter(|run| self.contract.fits(run, fleet));
        let is_resumable = fit.is_some_and(|run| *run.state() == State::Stopped);
        // A run that the fleet's moving has failed needs no person, only a plan.
        if let Some(end) = self.unless_dealt(fleet, placed).filter(|_| !is_resumable).or(halt) {
            return end;
        }
        let overlaps = self.overlaps(self.contract.members.keys().chain(&self.contract.removals));
        match self.run {
            _ if !overlaps.is_empty() => Step::Done(Rest::Queued(overlaps)),
            _ if is_resumable => Step::Start(self.run_name()),
            Some(run) if *run.state() == State::NotStarted => {
                self.start_written(run, fleet, placed)
            }
            _ => match self.contract.run_to_prune(self.snapshot) {
                Some(old) => Step::Delete(old.clone()),
                None => Step::WriteRun(self.new_staged_run(request)),
            },
        }
    }

    /// The end of the apply, unless a run that is written now would be the contract's.
    fn unless_dealt(&self, fleet: &Fleet, placed: &Placed) -> Option<Step> {
        if let Some(why) = &placed.obstacle {
            return Some(Step::Fail(Failure::Unreleasable(why.clone())));
        }
        match self.contract.dealt(fleet, false) {
            Some(Ok(today)) if self.contract.covers(&today) => None,
            Some(Err(why)) => Some(Step::Fail(Failure::Unfit(why))),
            _ => Some(Step::Done(Rest::Unplanned)),
        }
    }

    /// A run takes its snapshot when it is written, so one that an earlier apply wrote is not used.
    fn start_written(&self, run: &Run, fleet: &Fleet, placed: &Placed) -> Step {
        let writes = self.record.map_or(0, |it| it.writes);
        let refusal = run.staged().and_then(|it| it.refusal.clone());
        let is_doubtful = refusal.is_some()
            || !self.contract.fits(run, fleet)
            || (self.hop.update.snapshot.is_none() && may_be_stale(run, placed, writes));
        match refusal {
            _ if writes == 0 => Step::Delete(self.run_name()),
            // The hub's controllers may not have seen the last changes of this apply at first.
            Some(why) if writes > 1 => Step::Fail(Failure::Unreleasable(why)),
            None if writes > 1 && run.strategy().is_some() && !self.contract.fits(run, fleet) => {
                Step::Fail(Failure::Changed(self.unplanned(run)))
            }
            _ if is_doubtful => Step::Delete(self.run_name()),
            _ => Step::Start(self.run_name()),
        }
    }

    fn unplanned(&self, run: &Run) -> Vec<Difference> {
        let (contract, own) = (self.contract, run.strategy().cloned().unwrap_or_default());
        let unplanned = run
            .members()
            .iter()
            .filter(|seat| !contract.members.get(&seat.name).is_some_and(|it| it.is_in(seat)));
        let unplanned = unplanned.map(|it| format!("{} (stage {})", it.name, it.place.stage));
        let removals =
            run.staged().into_iter().flat_map(|it| it.removals.difference(&contract.removals));
        let members: Vec<_> =
            unplanned.chain(removals.map(|it| format!("{it} (loses the objects)"))).collect();
        let differences = [
            (own != contract.strategy)
                .then(|| Difference::Stages([contract.strategy.clone(), own])),
            (!members.is_empty()).then_some(Difference::Picks(members)),
        ];
        differences.into_iter().flatten().collect()
    }

    fn new_staged_run(&self, request: &Request) -> NewRun {
        let members = self.contract.members.iter();
        let notes = StagedNotes {
            origin: self.snapshot.origin(request),
            clusters: members
                .map(|(name, it)| (name.clone(), it.assignment.cluster.digest()))
                .collect(),
            is_repeat: self.record.is_some_and(|it| it.writes > 0 && !it.has_started),
        };
        NewRun { notes: Some(notes), ..self.new_run(request) }
    }
}

/// The hub gives a run its last snapshot for a while after a change, and only marks that snapshot.
/// It leaves the mark if the change is undone, and needs a moment to see a change at all.
fn may_be_stale(run: &Run, placed: &Placed, writes: u32) -> bool {
    let taken = run.update().snapshot.and_then(|index| placed.snapshots.get(&index));
    taken.zip(run.staged()).is_none_or(|(snapshot, run)| match snapshot.outdated_at {
        Some(since) => run.created_at.duration_since(since) < SNAPSHOT_DELAY,
        None => writes == 1 && snapshot.created_at < run.created_at,
    })
}

impl Snapshot {
    /// What the placement says is wrong on a member.
    pub(in crate::fleet::engine) fn problem(&self, member: &str) -> Option<&String> {
        self.fleet.as_ref()?.placed.as_ref()?.problems.get(member)
    }
}
