//! Starting, following, skipping, approving and stopping an update run, for resources and actions.

mod approve;
pub mod arguments;
pub mod coverage;
mod follow;
pub mod preview;
mod rewrite;
mod skip;
mod start;
mod stop;

use std::time::Duration;

use serde_json::Value as Json;

pub use approve::GateAddress;
pub use follow::{Goal, WaitFor};
pub use start::Consent;

use crate::arm::{Error, Poll, ResourceId, Write};
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Diagnostics, Progress};
use crate::provider::session::Azure;
use crate::provider::session::errors::{failed_to, named};

/// How long the service may take to accept a write, or to show one that it has accepted.
const SETTLING: Duration = Duration::from_secs(120);

/// One update run, as last read, and the means to move it.
pub struct Rollout<'a> {
    azure: Azure<'a>,
    id: ResourceId,
    seen: Snapshot,
    progress: Progress<'a>,
    warnings: Diagnostics,
}

/// A run's body, and what it says.
struct Snapshot {
    body: Json,
    run: Run,
}

impl<'a> Rollout<'a> {
    /// Reads a run, unless it is gone.
    pub async fn find(azure: Azure<'a>, id: &ResourceId) -> Result<Option<Self>, Diagnostic> {
        let body = azure.arm.get_opt(id, &azure.deadline).await.map_err(failed_to("read", id))?;
        let Some(body) = body else { return Ok(None) };
        let seen = Snapshot::of(id, body)?;
        Ok(Some(Self { azure, id: id.clone(), seen, progress: &log, warnings: Vec::new() }))
    }

    /// Reads a run that must exist.
    pub async fn open(azure: Azure<'a>, id: &ResourceId) -> Result<Self, Diagnostic> {
        Self::find(azure, id).await?.ok_or_else(|| absent(id))
    }

    /// Tells `progress`, and not the log, of each change from now on.
    pub fn reporting_to(self, progress: Progress<'a>) -> Self {
        progress(format!("{} is {}", named(&self.id), self.run().state()));
        Self { progress, ..self }
    }

    pub fn run(&self) -> &Run {
        &self.seen.run
    }

    /// What the user should know of the work so far, whether or not it has succeeded.
    pub fn into_warnings(self) -> Diagnostics {
        self.warnings
    }

    /// `The update run "a"`, followed by `predicate`.
    fn summary(&self, predicate: &str) -> String {
        format!("The {} {predicate}", named(&self.id))
    }

    fn error(&self, predicate: &str, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.summary(predicate), detail)
    }

    fn warn(&mut self, predicate: &str, detail: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(self.summary(predicate), detail));
    }

    async fn refresh(&mut self) -> Result<(), Diagnostic> {
        self.watch(|_| true).await
    }

    /// Returns once `done` accepts the run, which may be as it was last read.
    async fn wait(&mut self, mut done: impl FnMut(&Snapshot) -> bool) -> Result<(), Diagnostic> {
        if done(&self.seen) { Ok(()) } else { self.watch(done).await }
    }

    /// Waits until reads show a write that was accepted. The reply to one can be stale.
    async fn settle(&mut self, shows: impl Fn(&Snapshot) -> bool) -> Result<(), Diagnostic> {
        let clock = Poll::new();
        self.watch(|now| shows(now) || clock.elapsed() > SETTLING).await
    }

    /// Reads the run until `done` accepts it, and reports each change.
    async fn watch(&mut self, mut done: impl FnMut(&Snapshot) -> bool) -> Result<(), Diagnostic> {
        let Self { azure, id, seen, progress, .. } = self;
        let mut outcome = Ok(());
        let observe = |body: Option<&Json>| {
            let read = body.cloned().ok_or_else(|| absent(id));
            outcome = read.and_then(|body| Snapshot::of(id, body)).map(|now| {
                now.run.events_since(&seen.run).iter().for_each(|it| progress(it.to_string()));
                *seen = now;
            });
            outcome.is_err() || done(seen)
        };
        match azure.arm.wait_until(id, &azure.deadline, observe).await {
            Ok(_) => outcome,
            Err(error) => Err(self.gave_up(&error)),
        }
    }

    fn gave_up(&self, error: &Error) -> Diagnostic {
        let mut diagnostic = failed_to("wait for", &self.id)(error.clone());
        if let Some(cause) = self.run().waiting_for() {
            diagnostic = diagnostic.and(format!(
                "The run goes on, and the next apply attaches to it. It is waiting for {cause}."
            ));
        }
        diagnostic
    }

    /// Sends the write that `needed` derives from the run, unless the run needs none. A refusal
    /// may mean that the run has moved, or that a reply was lost, so the question is put again.
    async fn send(
        &mut self,
        verb: &str,
        mut needed: impl FnMut(&Snapshot) -> Option<Write>,
    ) -> Result<(), Diagnostic> {
        let mut poll = Poll::new();
        while let Some(write) = needed(&self.seen) {
            let Azure { arm, deadline } = &self.azure.clone();
            let refusal = match arm.write(write.fail_if_busy(), deadline).await {
                Ok(accepted) => {
                    let Some(operation) = accepted.operation else { break };
                    return arm
                        .finish(&operation, deadline)
                        .await
                        .map_err(failed_to(verb, &self.id));
                }
                Err(refused) => refused.error,
            };
            let tag = self.seen.etag().to_owned();
            let is_read = poll.pause(deadline).await.is_ok() && self.refresh().await.is_ok();
            let may_pass = refusal.is_precondition_failed()
                || (refusal.is_busy() && refusal.code() != Some("OperationNotAllowed"))
                || (matches!(refusal.status(), Some(400 | 409)) && self.seen.etag() != tag);
            let tries_again = is_read && may_pass && poll.elapsed() < SETTLING;
            if !tries_again && needed(&self.seen).is_some() {
                return Err(failed_to(verb, &self.id)(refusal));
            }
        }
        Ok(())
    }
}

impl Snapshot {
    fn of(id: &ResourceId, body: Json) -> Result<Self, Diagnostic> {
        match Run::from_arm(&body) {
            Ok(run) => Ok(Self { body, run }),
            Err(error) => {
                Err(Diagnostic::error(format!("Cannot read {}", named(id)), error.to_string()))
            }
        }
    }

    fn etag(&self) -> &str {
        self.body["eTag"].as_str().unwrap_or("*")
    }
}

fn absent(id: &ResourceId) -> Diagnostic {
    Diagnostic::error("No such update run", format!("Azure has no {id}."))
}

fn log(line: String) {
    tracing::info!("{line}");
}

/// One item a line, indented so that the CLI does not wrap them. A long list is cut short.
fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 20;
    let mut items = items.into_iter().map(|item| format!("  - {}", item.to_string()));
    let mut lines: Vec<_> = items.by_ref().take(MOST).collect();
    lines.extend(Some(items.count()).filter(|more| *more > 0).map(|n| format!("  and {n} more")));
    lines.join("\n")
}
