//! Starting a run, or resuming it.

use super::scope::{self, Scope};
use super::send::Attempts;
use super::{Goal, Rollout, Snapshot, listed, rewrite};
use crate::arm::{Error, ResourceId, Write};
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{Skip, State};
use crate::plugin::Diagnostic;
use crate::provider::session::errors::{failed_to, some_of};
use crate::provider::session::runs::{self, RunSummary};

/// The states from which the plan showed that the run would be set going.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consent {
    pub start: bool,
    pub resume_failed: bool,
    pub resume_stopped: bool,
}

impl Consent {
    /// What a plan shows that found the run in this state.
    pub fn shown_by(state: &State) -> Self {
        Self {
            start: *state == State::NotStarted,
            resume_failed: *state == State::Failed,
            resume_stopped: *state == State::Stopped,
        }
    }

    pub fn covers(self, state: &State) -> bool {
        match state {
            State::NotStarted => self.start,
            State::Failed => self.resume_failed,
            State::Stopped => self.resume_stopped,
            _ => true,
        }
    }
}

/// A request to set a run going.
pub struct Start<'a> {
    pub consent: Consent,
    /// What is not known of it is taken from the first look at the run.
    pub scope: Scope,
    pub skips: &'a [Skip],
    /// Whether the run is first written again for members that have joined, left or moved.
    pub catches_up: bool,
}

impl Rollout<'_> {
    /// Waits for the clusters that a run which is stopping has in mid-upgrade.
    pub async fn finish_stopping(&mut self) -> Result<(), Diagnostic> {
        self.wait(|now| *now.run.state() != State::Stopping).await
    }

    /// Starts the run and follows it. A stop that is to stay only gets the skips.
    pub async fn execute(&mut self, request: Start<'_>, goal: Goal) -> Result<(), Diagnostic> {
        self.finish_stopping().await?;
        let stays_stopped = goal.accepts_stop && !request.consent.resume_stopped;
        match self.run().state() {
            State::Stopped if stays_stopped => self.skip(request.skips).await?,
            _ => self.start(request).await?,
        }
        self.follow(goal).await
    }

    /// Asks for the skips, and then starts or resumes the run, unless it is under way or has ended.
    pub async fn start(&mut self, request: Start<'_>) -> Result<(), Diagnostic> {
        let outcome = self.try_to_start(request).await;
        if self.azure.deadline.check().is_err() {
            // State must know of a start that got through, or deleting the run would repeat it.
            let aftermath = self.azure.aftermath();
            let spent = std::mem::replace(&mut self.azure, aftermath);
            self.refresh().await.ok();
            self.azure = spent;
        }
        outcome
    }

    async fn try_to_start(&mut self, mut request: Start<'_>) -> Result<(), Diagnostic> {
        self.finish_stopping().await?;
        let found = self.run().state().clone();
        if !request.consent.covers(&found) {
            return Err(self.halted().and(format!(
                "This apply has left the run as it is, because its plan did not show the run as \
                 {found}."
            )));
        }
        if !found.needs_start() {
            self.check_reach()?;
            return self.skip(request.skips).await;
        }

        let (azure, id, pending) = (self.azure.clone(), self.id.clone(), &self.session.pending);
        if found == State::NotStarted && request.catches_up {
            pending.members_at_rest(&azure.deadline).await.map_err(failed_to("start", &id))?;
        }
        let turn = azure.deadline.run(pending.turn_to_start(&id.root())).await;
        let _turn = turn.map_err(failed_to("start", &id))?;
        self.refresh().await?;
        // A resumed run can fail again between two reads, and then only its times tell.
        let own_status = |now: &Snapshot| now.body["properties"]["status"]["status"].clone();
        let mut at_rest = own_status(&self.seen);
        let mut attempts = Attempts::new(&azure);
        let mut has_sent = false;
        while *self.run().state() == found && (!has_sent || own_status(&self.seen) == at_rest) {
            if found == State::NotStarted && !self.prepare(&mut request, &mut attempts).await? {
                continue;
            }
            self.check_reach()?;
            let judged = self.seen.etag().to_owned();
            self.skip(request.skips).await?;
            if self.seen.etag() != judged {
                continue;
            }
            self.check_alone().await?;
            at_rest = own_status(&self.seen);
            has_sent = true;
            let start = Write::action(&id, "start", None).if_match(judged);
            if self.attempt("start", azure.arm, start, &mut attempts).await? {
                self.started_from = Some(found);
                return self.settle(|now| own_status(now) != at_rest).await;
            }
        }
        self.started_from = has_sent.then_some(found);
        self.skip(request.skips).await
    }

    pub(super) fn check_scope(&self, planned: &Scope, now: &Scope) -> Result<(), Diagnostic> {
        let moved = planned.exceeded_by(now);
        if moved.is_empty() {
            return Ok(());
        }
        Err(self.error("has changed since the plan", moved.join("\n\n")).and(
            "It was not started. Plan again to see the run as it is. If this apply was to move \
             those members, add them to the depends_on of the run.",
        ))
    }

    /// The error for a run that has not started, and would pass by a gate of its strategy.
    pub(super) async fn gained_gates(&self, copy: &Strategy) -> Result<Option<Diagnostic>, Error> {
        let Some(id) = rewrite::strategy_of(&self.seen.body) else { return Ok(None) };
        let strategy = scope::strategy(self.session, &self.azure, &id).await?.unwrap_or_default();
        let missing = strategy.gates_missing_from(copy);
        let detail = format!(
            "The run has an older copy of its strategy, and would pass by these gates:\n\n{}\n\nIt \
             cannot be started. Give the run a new name, which makes it from the strategy as it is.",
            listed(&missing)
        );
        Ok((!missing.is_empty()).then(|| self.error("lacks gates of its strategy", detail)))
    }

    async fn check_alone(&self) -> Result<(), Diagnostic> {
        let runs = runs::list(&self.azure, &self.id.root()).await;
        let runs = runs.map_err(failed_to("see which runs are under way beside", &self.id))?;
        let members: Vec<_> =
            self.run().remaining_members().into_iter().map(|it| it.name).collect();
        match overlap(&runs, &[&self.id], &members) {
            Some(detail) => Err(self.error("would overlap another run", detail)),
            None => Ok(()),
        }
    }

    fn check_reach(&self) -> Result<(), Diagnostic> {
        if self.run().members_reached() > 0 {
            return Ok(());
        }
        let remedy = match self.run().state() {
            State::NotStarted => "It was not started.",
            _ => "It has started, so it cannot be mended: make a new run.",
        };
        Err(self.error(
            "reaches no cluster",
            format!(
                "No AKS member of the fleet is in any of its groups. {remedy} Compare the names \
                 of its groups with the members' group, and give the run a depends_on that names \
                 the members."
            ),
        ))
    }
}

/// Sentences about the runs, other than `own`, that are under way on any of `members`.
pub fn overlap(runs: &[RunSummary], own: &[&ResourceId], members: &[String]) -> Option<String> {
    let is_own = |run: &RunSummary| own.iter().any(|id| id.name().eq_ignore_ascii_case(&run.name));
    let others = runs.iter().filter(|run| run.state.is_under_way() && !is_own(run));
    let lines = listed(others.filter_map(|run| {
        let shared = some_of(members.iter().filter(|member| run.holds(member)));
        (!shared.is_empty()).then(|| format!("update run {:?} ({}): {shared}", run.name, run.state))
    }));
    (!lines.is_empty()).then(|| {
        format!(
            "A cluster takes one upgrade at a time, and these runs are under way on its \
             members:\n\n{lines}\n\nA start is refused while that lasts. Let them end or stop \
             them, and apply again."
        )
    })
}
