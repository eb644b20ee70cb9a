//! Following a run, and judging where it has come to.

use super::{Rollout, listed};
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Run, State};
use crate::plugin::Diagnostic;

/// How far to follow a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitFor {
    Started,
    /// To the end, or to the next open approval.
    Gate,
    Completed,
}

impl Keyword for WaitFor {
    const ALL: &[Self] = &[Self::Started, Self::Gate, Self::Completed];

    fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Gate => "gate",
            Self::Completed => "completed",
        }
    }
}

/// What counts as success.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub wait_for: WaitFor,
    pub allow_failed_members: bool,
    /// Whether a stop is there to stay, and so is no failure.
    pub accepts_stop: bool,
}

impl Goal {
    /// Whether the run has ended with failures that are not allowed.
    pub fn is_spoiled_by(self, run: &Run) -> bool {
        run.state().has_ended() && !self.allow_failed_members && !run.failed_members().is_empty()
    }

    /// Whether there is nothing more to wait for, for better or worse.
    pub(super) fn is_decided_by(self, run: &Run) -> bool {
        match (run.state(), self.wait_for) {
            (state, _) if state.needs_start() || state.has_ended() => true,
            (State::Stopping, _) | (_, WaitFor::Completed) => false,
            (_, WaitFor::Started) => true,
            (_, WaitFor::Gate) => run.open_approvals().next().is_some(),
        }
    }
}

pub const STOP_HOLDS: &str = "Someone stopped it, and resume_stopped is false. To go on, start it \
                              by hand, or change the triggers of its execution.";

impl Rollout<'_> {
    /// Waits as `goal` says, and fails unless the run is then well.
    pub async fn follow(&mut self, goal: Goal) -> Result<(), Diagnostic> {
        self.wait(|now| goal.is_decided_by(&now.run)).await?;
        let run = self.run();
        if goal.accepts_stop && *run.state() == State::Stopped {
            self.warn("stays stopped", STOP_HOLDS);
            return Ok(());
        }
        if run.state().needs_start() {
            return Err(self.halted());
        }
        let failures = listed(run.failed_members());
        if goal.is_spoiled_by(run) {
            return Err(self.error("completed with failed members", failures).and(
                "The run's max_allowed_failures let it go on, and a completed run cannot be \
                 resumed. Upgrade these members with a new run. To accept this result, set \
                 allow_failed_members = true.",
            ));
        }
        let gates = listed(run.open_approvals());
        if goal.wait_for == WaitFor::Gate && !gates.is_empty() {
            let mut detail = format!(
                "It is not finished. It goes on once an aksfleet_gate_approval or a person \
                 approves:\n\n{gates}"
            );
            if !failures.is_empty() {
                detail += &format!("\n\nThese members have failed so far:\n\n{failures}");
            }
            self.warn("is waiting at a gate", detail);
        }
        Ok(())
    }

    /// The error for a run that needs a start.
    pub(super) fn halted(&self) -> Diagnostic {
        match self.run().state() {
            State::Failed => self.error("failed", why_failed(self.run())).and(
                "Mend the cause, or add a skip block for the member. The next apply of its \
                 execution resumes the run, and does not redo the clusters that are finished.",
            ),
            State::Stopped => self.error(
                "was stopped",
                "Someone stopped it. The next plan of its execution shows that, and applying that \
                 plan resumes the run. With resume_stopped = false, it stays stopped until the \
                 triggers of the execution change.",
            ),
            State::NotStarted => self.error(
                "has not started",
                "It may have been replaced by a new run of the same name. Plan again.",
            ),
            state => self.error(&format!("is {state}"), "Apply again once it goes on."),
        }
    }
}

/// Each failed member with its place and the service's message, or else the run's own error.
pub fn why_failed(run: &Run) -> String {
    let members = run.failed_members();
    let is_explained = members.iter().any(|member| !member.message.is_empty());
    let own = run.error().filter(|_| !is_explained);
    let causes = listed(members.iter().map(ToString::to_string).chain(own));
    if causes.is_empty() { "The service gave no reason.".to_owned() } else { causes }
}
