//! Starting a run, or resuming it.

use super::{Rollout, Snapshot};
use crate::arm::Write;
use crate::fleet::run::{Skip, State};
use crate::plugin::Diagnostic;

/// The states from which the plan showed that the run would be set going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consent {
    pub start: bool,
    pub resume_failed: bool,
    pub resume_stopped: bool,
}

impl Consent {
    /// For a command whose whole purpose is to set the run going.
    pub const FULL: Self = Self { start: true, resume_failed: true, resume_stopped: true };

    /// What a plan shows that found the run in this state.
    pub fn shown_by(state: &State) -> Self {
        Self {
            start: *state == State::NotStarted,
            resume_failed: matches!(state, State::Failed | State::Stopped),
            resume_stopped: *state == State::Stopped,
        }
    }

    fn covers(self, state: &State) -> bool {
        match state {
            State::NotStarted => self.start,
            State::Failed => self.resume_failed,
            State::Stopped => self.resume_stopped,
            _ => true,
        }
    }
}

impl Rollout<'_> {
    /// Asks for `skips`, and then starts or resumes the run, unless it is under way or has ended.
    pub async fn start(&mut self, skips: &[Skip], consent: Consent) -> Result<(), Diagnostic> {
        self.wait(|now| *now.run.state() != State::Stopping).await?;
        let found = self.run().state().clone();
        if !consent.covers(&found) {
            return Err(self.halted().and(format!(
                "This apply has left the run as it is, because its plan did not show the \
                 execution's state as {found}."
            )));
        }
        if found == State::NotStarted {
            self.catch_up_with_members().await?;
        }
        self.check_reach()?;
        self.skip(skips).await?;
        if !found.needs_start() || *self.run().state() != found {
            return Ok(());
        }

        // A resumed run can fail again between two reads, and then only its times tell.
        let own_status = |now: &Snapshot| now.body["properties"]["status"]["status"].clone();
        let at_rest = own_status(&self.seen);
        let has_moved = |now: &Snapshot| own_status(now) != at_rest;
        let start = Write::action(&self.id, "start", None);
        // The tag keeps a repeated request from undoing a stop that came in between.
        self.send("start", |now| (!has_moved(now)).then(|| start.clone().if_match(now.etag())))
            .await?;
        self.settle(has_moved).await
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
