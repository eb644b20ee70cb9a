//! Starting, following, skipping, approving and stopping an update run, for resources and actions.

mod approve;
pub mod arguments;
pub mod coverage;
mod follow;
pub mod preview;
mod rewrite;
pub mod risks;
pub mod scope;
mod send;
mod skip;
mod start;
mod stop;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;

pub use approve::GateAddress;
pub use follow::{Goal, STOP_HOLDS, WaitFor, why_failed};
pub use rewrite::misplaced_members;
pub use start::{Consent, Start, overlap};

use crate::arm::{Client, Error, Poll, ResourceId};
use crate::fleet::run::{Run, State};
use crate::fleet::spelling::start_of;
use crate::plugin::{Diagnostic, Diagnostics, Progress};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::versions::Whole;
use crate::provider::session::{Azure, Session};

pub const ASK_AGAIN: &str = "To ask for that upgrade again, give the run a new name.";

const IF_DELETED: &str = "If the run was deleted outside Terraform, remove this block, or give the \
                          run a new name to ask for its upgrade again.";

/// How long the service may take to accept a write, or to show one that it has accepted.
const SETTLING: Duration = Duration::from_secs(120);

/// One update run, as last read, and the means to move it.
pub struct Rollout<'a> {
    session: &'a Session,
    azure: Azure<'a>,
    /// Shows the whole run. An older API version would hide gates and selectors.
    reader: Client,
    id: ResourceId,
    seen: Snapshot,
    progress: Progress<'a>,
    warnings: Diagnostics,
    started_from: Option<State>,
    is_gone: bool,
}

/// A run's body, and what it says.
struct Snapshot {
    body: Json,
    run: Run,
}

impl<'a> Rollout<'a> {
    /// Reads a run, unless it is gone.
    pub async fn find(
        session: &'a Session,
        azure: Azure<'a>,
        id: &ResourceId,
    ) -> Result<Option<Self>, Diagnostic> {
        let whole = azure.read_whole(id).await.map_err(failed_to("read", id))?;
        let Some(Whole { body, arm: reader }) = whole else { return Ok(None) };
        let seen = Snapshot::of(id, body)?;
        Ok(Some(Self {
            session,
            azure,
            reader,
            id: id.clone(),
            seen,
            progress: &log,
            warnings: Vec::new(),
            started_from: None,
            is_gone: false,
        }))
    }

    /// Reads a run that must exist.
    pub async fn open(
        session: &'a Session,
        azure: Azure<'a>,
        id: &ResourceId,
    ) -> Result<Self, Diagnostic> {
        Self::find(session, azure, id).await?.ok_or_else(|| absent(id))
    }

    /// Tells `progress`, and not the log, of each change from now on.
    pub fn reporting_to(self, progress: Progress<'a>) -> Self {
        progress(format!("{} is {}", named(&self.id), self.run().state()));
        Self { progress, ..self }
    }

    pub fn run(&self) -> &Run {
        &self.seen.run
    }

    pub fn session(&self) -> &'a Session {
        self.session
    }

    pub fn id(&self) -> &ResourceId {
        &self.id
    }

    pub fn body(&self) -> &Json {
        &self.seen.body
    }

    /// The state from which we have set the run going, if we have.
    pub fn started_from(&self) -> Option<&State> {
        self.started_from.as_ref()
    }

    /// Whether the run was deleted or replaced while we followed it.
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// What the user should know of the work so far, whether or not it has succeeded.
    pub fn into_warnings(self) -> Diagnostics {
        self.warnings
    }

    /// `The update run "a"`, followed by `predicate`.
    fn summary(&self, predicate: &str) -> String {
        format!("The {} {predicate}", named(&self.id))
    }

    pub fn error(&self, predicate: &str, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.summary(predicate), detail)
    }

    pub fn warn(&mut self, predicate: &str, detail: impl Into<String>) {
        let warning = Diagnostic::warning(self.summary(predicate), detail);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    async fn refresh(&mut self) -> Result<(), Diagnostic> {
        self.watch(None, |_| true).await
    }

    /// Returns once `done` accepts the run, which may be as it was last read.
    async fn wait(&mut self, mut done: impl FnMut(&Snapshot) -> bool) -> Result<(), Diagnostic> {
        if done(&self.seen) { Ok(()) } else { self.watch(None, done).await }
    }

    /// Waits for what may take days, and reads less often the older the run is. Whether `done`
    /// accepted the run before `limit` passed, or the apply was interrupted.
    pub async fn wait_within(
        &mut self,
        limit: Duration,
        done: impl Fn(&Run) -> bool,
    ) -> Result<bool, Diagnostic> {
        if done(self.run()) {
            return Ok(true);
        }
        let age = self.run().started_at().map(|time| Timestamp::now().duration_since(time));
        let poll = Poll::after(age.and_then(|age| age.try_into().ok()).unwrap_or_default());
        match tokio::time::timeout(limit, self.watch(Some(poll), |now| done(&now.run))).await {
            Ok(Err(_)) if self.azure.deadline.is_cancelled() => Ok(false),
            Ok(waited) => waited.map(|()| true),
            Err(_) => Ok(false),
        }
    }

    pub async fn settle_until(&mut self, shows: impl Fn(&Run) -> bool) -> Result<(), Diagnostic> {
        self.settle(|now| shows(&now.run)).await
    }

    /// Waits until reads show a write that was accepted. The reply to one can be stale.
    async fn settle(&mut self, shows: impl Fn(&Snapshot) -> bool) -> Result<(), Diagnostic> {
        let clock = Poll::new();
        self.watch(None, |now| shows(now) || clock.elapsed() > SETTLING).await
    }

    /// Reads the run until `done` accepts it, and reports each change. A `poll` pauses first.
    async fn watch(
        &mut self,
        poll: Option<Poll>,
        mut done: impl FnMut(&Snapshot) -> bool,
    ) -> Result<(), Diagnostic> {
        let Self { azure, reader, id, seen, progress, is_gone, .. } = self;
        let mut outcome = Ok(());
        let observe = |body: Option<&Json>| {
            let mut is_replaced = false;
            let read = body.cloned().ok_or_else(|| absent(id));
            outcome = read.and_then(|body| Snapshot::of(id, body)).and_then(|now| {
                is_replaced = !now.run.continues(&seen.run);
                if is_replaced {
                    return Err(replaced(id));
                }
                now.run.events_since(&seen.run).iter().for_each(|it| progress(it.to_string()));
                *seen = now;
                Ok(())
            });
            *is_gone = body.is_none() || is_replaced;
            outcome.is_err() || done(seen)
        };
        let waited = match poll {
            Some(poll) => reader.poll_until(id, &azure.deadline, poll, observe).await,
            None => reader.wait_until(id, &azure.deadline, observe).await,
        };
        match waited {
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
    Diagnostic::error("No such update run", format!("Azure has no {id}.")).and(IF_DELETED)
}

fn replaced(id: &ResourceId) -> Diagnostic {
    Diagnostic::error(
        format!("The {} was replaced", named(id)),
        "Another run has taken its name since this apply first read it. Nothing was done to that \
         run. Plan again to see it.",
    )
}

fn log(line: String) {
    tracing::info!("{line}");
}

/// One item a line, indented so that the CLI does not wrap them. A long list is cut short.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 20;
    const MOST_CHARACTERS: usize = 3600;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    // Each gets a share, so that one long message hides neither the others nor the advice.
    let share = (MOST_CHARACTERS / shown.len().max(1)).max(600);
    let mut lines: Vec<_> =
        shown.iter().map(|item| format!("  - {}", start_of(item, share))).collect();
    lines.extend(Some(items.count()).filter(|more| *more > 0).map(|n| format!("  and {n} more")));
    lines.join("\n")
}
