//! The one loop that moves runs: it reads, asks the engine for a step, and takes it.

use std::time::Duration;

use jiff::Timestamp;

use super::blocks::health_check::Checks;
use super::health::measure;
use super::service::{Depth, Sent, Service};
use crate::arm::{Poll, ResourceId};
use crate::fleet::engine::{Config, Contract, Failure, Rest, Snapshot, Step, Task, next};
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Progress};
use crate::provider::session::Session;
use crate::provider::session::errors::{cannot, failed_to};

/// How long the service may take to accept a write, or to show one that it has accepted.
const SETTLING: Duration = Duration::from_secs(120);

pub type Outcome = Result<Rest, Failure>;

pub struct Executor<'a, S: ?Sized = dyn Service<'a> + 'a> {
    pub service: Box<S>,
    session: &'a Session,
    fleet: ResourceId,
    pub snapshot: Snapshot,
    pub checks: Checks,
    /// The drops, and the writes that may have taken effect.
    pub taken: Vec<Step>,
    /// Hears of each change in a run.
    pub progress: Progress<'a>,
    /// Whether the runs were read since the last write or wait.
    has_fresh_runs: bool,
}

/// The attempts at one write.
struct Attempts {
    step: Step,
    is_repeat: bool,
    poll: Poll,
    /// A refusal that stands, unless the engine asks for the write no more.
    refusal: Option<Diagnostic>,
}

impl<'a, S: Service<'a> + ?Sized> Executor<'a, S> {
    pub fn new(service: Box<S>, session: &'a Session, fleet: ResourceId) -> Self {
        let (snapshot, checks, taken) = Default::default();
        Self {
            service,
            session,
            fleet,
            snapshot,
            checks,
            taken,
            progress: &log,
            has_fresh_runs: false,
        }
    }

    /// Takes steps until the engine has no more. `contract` is up to date after an error too.
    pub async fn run(
        &mut self,
        contract: &mut Contract,
        config: &Config,
    ) -> Result<Outcome, Diagnostic> {
        let outcome = self.take_steps(contract, config).await;
        if let (Err(_), Some(Step::Start(name))) =
            (self.service.azure().deadline.check(), self.taken.last().cloned())
            // State should know of a start that got through, or deleting the run would repeat it.
            && let Ok(run) = self.service.for_cleanup().read_run(&name).await
        {
            self.note(&name, run);
        }
        outcome
    }

    async fn take_steps(
        &mut self,
        contract: &mut Contract,
        config: &Config,
    ) -> Result<Outcome, Diagnostic> {
        let azure = self.service.azure().clone();
        let (mut attempts, mut turn) = (None, None);
        if !config.task.is_for_one_run() {
            self.read_runs(contract, config).await?;
        }
        loop {
            contract.observe(config, &self.snapshot);
            let step = next(contract, config, &self.snapshot, Timestamp::now());
            if step.written_run().is_none() {
                contract.record(&step, &self.snapshot);
            }
            match step {
                Step::Done(rest) => return Ok(Ok(rest)),
                Step::Fail(failure) => return Ok(Err(failure)),
                Step::Read => {
                    // The releases of different placements are in nobody's way.
                    if turn.is_none() && config.task != Task::Release {
                        let taken = self.session.pending.turn_to_start(&self.fleet);
                        let taken = azure.deadline.run(taken).await;
                        let (held, is_shared) = taken.map_err(failed_to("read", &self.fleet))?;
                        (turn, self.has_fresh_runs) =
                            (Some(held), self.has_fresh_runs && !is_shared);
                    }
                    self.read_all(contract, config).await?;
                }
                Step::Measure(probes) => {
                    let Self { fleet, checks, snapshot, .. } = self;
                    measure(&azure, fleet, checks, &probes, contract, snapshot).await?;
                }
                Step::Wait(name, end) => {
                    turn = None;
                    self.wait(&name, end).await?;
                }
                step @ Step::Drop(_) => self.taken.push(step),
                step => {
                    attempts.take_if(|it: &mut Attempts| it.step != step);
                    let first =
                        || Attempts { step, is_repeat: false, poll: Poll::new(), refusal: None };
                    if self.attempt(contract, attempts.get_or_insert_with(first)).await? {
                        attempts = None;
                    }
                }
            }
        }
    }

    async fn read_runs(&mut self, contract: &Contract, config: &Config) -> Result<(), Diagnostic> {
        self.snapshot.runs = self.service.list_runs().await?;
        for name in contract.runs_to_read(config, &self.snapshot) {
            self.read_run(&name).await?;
        }
        self.has_fresh_runs = true;
        Ok(())
    }

    async fn read_all(&mut self, contract: &Contract, config: &Config) -> Result<(), Diagnostic> {
        if self.snapshot.fleet.is_none() {
            let rest = self.session.pending.members_at_rest(&self.service.azure().deadline).await;
            rest.map_err(failed_to("read", &self.fleet))?;
        }
        if !self.has_fresh_runs {
            self.read_runs(contract, config).await?;
        }
        let depth = Depth { clusters: !config.task.is_for_one_run(), ..Depth::default() };
        self.snapshot.renew(self.service.read_fleet(depth).await?);
        self.has_fresh_runs = false;
        Ok(())
    }

    /// Reads one run, and reports what has changed in it.
    pub async fn read_run(&mut self, name: &str) -> Result<Option<&Run>, Diagnostic> {
        let run = self.service.read_run(name).await?;
        self.note(name, run);
        Ok(self.snapshot.run(name))
    }

    fn note(&mut self, name: &str, run: Option<Run>) {
        let pair =
            run.as_ref().zip(self.snapshot.last_seen(name)).filter(|(now, old)| now.continues(old));
        let events = pair.map(|(now, earlier)| now.events_since(earlier)).unwrap_or_default();
        events.iter().for_each(|event| (self.progress)(event.to_string()));
        self.snapshot.update(name, run, Timestamp::now());
    }

    /// Waits for what may take days, and so reads less often the older the run is.
    async fn wait(&mut self, name: &str, end: Option<Timestamp>) -> Result<(), Diagnostic> {
        (self.snapshot.is_fresh, self.has_fresh_runs) = (false, false);
        let now = Timestamp::now();
        let since = |earlier| now.duration_since(earlier).try_into().unwrap_or_default();
        let age = self.snapshot.last_seen(name).and_then(Run::started_at).map(since);
        let left =
            end.map_or(Duration::MAX, |end| end.duration_since(now).try_into().unwrap_or_default());
        let poll = self.service.poll_run(name, Poll::after(age.unwrap_or_default()));
        if let Ok(read) = tokio::time::timeout(left, poll).await {
            let run = read.map_err(|error| self.gave_up(name, error))?;
            self.note(name, run);
        }
        Ok(())
    }

    fn gave_up(&self, name: &str, error: Diagnostic) -> Diagnostic {
        let cause = self.snapshot.last_seen(name).and_then(Run::waiting_for);
        let cause = cause.map(|cause| {
            format!(
                "The run goes on, and the next apply attaches to it. It is waiting for {cause}."
            )
        });
        cause.into_iter().fold(error, Diagnostic::and)
    }

    /// Sends a write once, and tells whether the service took it. If not, the run may have moved or
    /// a reply may have been lost, so the engine judges the run again before any repeat.
    async fn attempt(
        &mut self,
        contract: &mut Contract,
        attempts: &mut Attempts,
    ) -> Result<bool, Diagnostic> {
        attempts.refusal.take().map_or(Ok(()), Err)?;
        let (deadline, step) = (self.service.azure().deadline.clone(), &attempts.step);
        let name = step.written_run().unwrap_or_default();
        let before = self.snapshot.run(name).cloned();
        let is_repeat = std::mem::replace(&mut attempts.is_repeat, true);

        let sent = self.service.send(step, before.as_ref(), is_repeat).await?;
        if !matches!(sent, Sent::Refused { may_have_applied: false, .. }) {
            contract.record(step, &self.snapshot);
            self.taken.push(step.clone());
        }
        self.snapshot.outdate(name);
        self.has_fresh_runs = false;
        let refusal = match sent {
            Sent::Refused { refusal, .. } => refusal,
            Sent::Accepted(rest) => {
                contract.confirm(step);
                rest.await?;
                let mut poll = Poll::new();
                while !step.shows_in(before.as_ref(), self.read_run(name).await?)
                    && poll.elapsed() < SETTLING
                {
                    self.snapshot.outdate(name);
                    let paused = poll.pause(&deadline).await;
                    paused
                        .map_err(|error| cannot(format_args!("wait for run {name:?}"), &error))?;
                }
                return Ok(true);
            }
        };
        if let Some(refusal) = &refusal {
            attempts.poll.pause(&deadline).await.map_err(|_| refusal.error.clone())?;
        }
        let has_moved = self.read_run(name).await?.map(Run::etag) != before.as_ref().map(Run::etag);
        let may_pass = has_moved && attempts.poll.elapsed() < SETTLING;
        attempts.refusal = refusal.filter(|it| !(may_pass && it.is_conflict)).map(|it| it.error);
        Ok(false)
    }
}

fn log(line: String) {
    tracing::info!("{line}");
}
