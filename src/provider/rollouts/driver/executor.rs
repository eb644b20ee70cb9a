//! The one loop that moves runs: it reads, asks the engine for a step, and takes it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;

use super::health::{Checks, measure};
use super::read::{Depth, Reader, parse_run, read_run};
use super::request::{self, Request};
use crate::arm::{Error, Poll, ResourceId, Retry, WriteError};
use crate::fleet::engine::{Config, Contract, Failure, Rest, Snapshot, Step, Task, next};
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Progress};
use crate::provider::schema::ids;
use crate::provider::session::errors::failed_to;
use crate::provider::session::versions::Whole;

/// How long the service may take to accept a write, or to show one that it has accepted.
const SETTLING: Duration = Duration::from_secs(120);

pub type Outcome = Result<Rest, Failure>;

pub struct Executor<'a> {
    pub reader: Reader<'a>,
    fleet: ResourceId,
    pub snapshot: Snapshot,
    pub checks: Checks,
    /// The drops, and the writes that may have taken effect.
    pub taken: Vec<Step>,
    /// Hears of each change in a run.
    pub progress: Progress<'a>,
    /// The run that was last read singly.
    whole: Option<Whole>,
    /// Whether the runs were read since the last write or wait.
    has_fresh_runs: bool,
}

/// The attempts at one write.
struct Attempts<'a> {
    step: Step,
    retry: Retry<'a>,
    poll: Poll,
    /// A refusal that stands, unless the engine asks for the write no more.
    refusal: Option<Error>,
}

impl<'a> Executor<'a> {
    pub fn new(reader: Reader<'a>, fleet: ResourceId) -> Self {
        let (snapshot, checks, taken) = Default::default();
        Self {
            reader,
            fleet,
            snapshot,
            checks,
            taken,
            progress: &log,
            whole: None,
            has_fresh_runs: false,
        }
    }

    pub fn run_id(&self, name: &str) -> ResourceId {
        self.fleet.child(ids::collection(ids::UPDATE_RUN), name)
    }

    /// Takes steps until the engine has no more. `contract` is up to date after an error too.
    pub async fn run(
        &mut self,
        contract: &mut Contract,
        config: &Config,
    ) -> Result<Outcome, Diagnostic> {
        let outcome = self.take_steps(contract, config).await;
        let azure = &self.reader.azure;
        if let (Err(_), Some(Step::Start(name))) =
            (azure.deadline.check(), self.taken.last().cloned())
        {
            // State should know of a start that got through, or deleting the run would repeat it.
            let aftermath = azure.aftermath();
            let spent = std::mem::replace(&mut self.reader.azure, aftermath);
            self.read_run(&name).await.ok();
            self.reader.azure = spent;
        }
        outcome
    }

    async fn take_steps(
        &mut self,
        contract: &mut Contract,
        config: &Config,
    ) -> Result<Outcome, Diagnostic> {
        let (session, azure) = (self.reader.session, self.reader.azure.clone());
        let (mut attempts, mut turn) = (None, None);
        if config.task == Task::Upgrade {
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
                    if turn.is_none() {
                        let taken =
                            azure.deadline.run(session.pending.turn_to_start(&self.fleet)).await;
                        let (held, is_shared) = taken.map_err(failed_to("read", &self.fleet))?;
                        (turn, self.has_fresh_runs) =
                            (Some(held), self.has_fresh_runs && !is_shared);
                    }
                    self.read_all(contract, config).await?;
                }
                Step::Measure(probes) => {
                    measure(
                        &azure,
                        &self.fleet,
                        &self.checks,
                        &probes,
                        contract,
                        &mut self.snapshot,
                    )
                    .await?;
                }
                Step::Wait(name, end) => {
                    turn = None;
                    self.wait(&name, end).await?;
                }
                step @ Step::Drop(_) => self.taken.push(step),
                step => {
                    attempts.take_if(|it: &mut Attempts<'_>| it.step != step);
                    let attempt = attempts.get_or_insert_with(|| {
                        let retry = azure.arm.retry(&azure.deadline);
                        Attempts { step, retry, poll: Poll::new(), refusal: None }
                    });
                    if self.attempt(contract, attempt).await? {
                        attempts = None;
                    }
                }
            }
        }
    }

    async fn read_runs(&mut self, contract: &Contract, config: &Config) -> Result<(), Diagnostic> {
        self.reader.list_runs(&self.fleet, &mut self.snapshot).await?;
        for name in contract.runs_to_read(config, &self.snapshot) {
            self.read_run(&name).await?;
        }
        self.has_fresh_runs = true;
        Ok(())
    }

    async fn read_all(&mut self, contract: &Contract, config: &Config) -> Result<(), Diagnostic> {
        let Reader { session, azure, .. } = &self.reader;
        if self.snapshot.fleet.is_none() {
            let rest = session.pending.members_at_rest(&azure.deadline).await;
            rest.map_err(failed_to("read", &self.fleet))?;
        }
        if !self.has_fresh_runs {
            self.read_runs(contract, config).await?;
        }
        let depth = Depth { clusters: config.task == Task::Upgrade, ..Depth::default() };
        self.snapshot.renew(self.reader.fleet(depth).await?);
        self.has_fresh_runs = false;
        Ok(())
    }

    /// Reads one run, and reports what has changed in it.
    pub async fn read_run(&mut self, name: &str) -> Result<Option<&Run>, Diagnostic> {
        let (run, whole) = read_run(&self.reader.azure, &self.run_id(name)).await?.unzip();
        self.whole = whole;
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
        let (id, now, azure) = (self.run_id(name), Timestamp::now(), &self.reader.azure);
        let since = |earlier| now.duration_since(earlier).try_into().unwrap_or_default();
        let age = self.snapshot.last_seen(name).and_then(Run::started_at).map(since);
        let left =
            end.map_or(Duration::MAX, |end| end.duration_since(now).try_into().unwrap_or_default());
        let client = self.whole.as_ref().map_or(azure.arm, |whole| &whole.arm);
        let poll =
            client.poll_until(&id, &azure.deadline, Poll::after(age.unwrap_or_default()), |_| true);
        let body: Option<Json> = match tokio::time::timeout(left, poll).await {
            Ok(read) => read.map_err(|error| self.gave_up(name, error))?,
            Err(_) => return Ok(()),
        };
        self.note(name, body.map(|body| parse_run(&id, &body)).transpose()?);
        Ok(())
    }

    fn gave_up(&self, name: &str, error: Error) -> Diagnostic {
        let cause = self.snapshot.last_seen(name).and_then(Run::waiting_for);
        let cause = cause.map(|cause| {
            format!(
                "The run goes on, and the next apply attaches to it. It is waiting for {cause}."
            )
        });
        cause.into_iter().fold(failed_to("wait for", &self.run_id(name))(error), Diagnostic::and)
    }

    /// Sends a write once, and tells whether the service took it. If not, the run may have moved or
    /// a reply may have been lost, so the engine judges the run again before any repeat.
    async fn attempt(
        &mut self,
        contract: &mut Contract,
        attempts: &mut Attempts<'_>,
    ) -> Result<bool, Diagnostic> {
        let (azure, step) = (self.reader.azure.clone(), &attempts.step);
        let name = step.written_run().unwrap_or_default();
        let (id, before) = (self.run_id(name), self.snapshot.run(name).cloned());
        let Request { verb, client, write } =
            request::of(step, &azure, &id, before.as_ref(), self.whole.as_ref())?;
        let failure = |error: Error| failed_to(verb, &id)(error);
        attempts.refusal.take().map_or(Ok(()), |refusal| Err(failure(refusal)))?;

        let sent = client.write(write, &azure.deadline).await;
        if sent.as_ref().map_or_else(|refused| refused.may_have_applied, |_| true) {
            contract.record(step, &self.snapshot);
            self.taken.push(step.clone());
        }
        self.snapshot.outdate(name);
        self.has_fresh_runs = false;
        let error = match sent {
            Err(WriteError { error, .. }) => error,
            Ok(accepted) => {
                contract.confirm(step);
                if let Some(operation) = &accepted.operation {
                    client.finish(operation, &azure.deadline).await.map_err(failure)?;
                }
                let mut poll = Poll::new();
                while !step.shows_in(before.as_ref(), self.read_run(name).await?)
                    && poll.elapsed() < SETTLING
                {
                    self.snapshot.outdate(name);
                    poll.pause(&azure.deadline).await.map_err(failure)?;
                }
                return Ok(true);
            }
        };
        let refusal = match error.code() {
            Some("OperationNotAllowed") => Some(error),
            _ => attempts.retry.back_off(error).await.err(),
        };
        if let Some(refusal) = &refusal {
            attempts.poll.pause(&azure.deadline).await.map_err(|_| failure(refusal.clone()))?;
        }
        let has_moved = self.read_run(name).await?.map(Run::etag) != before.as_ref().map(Run::etag);
        let may_pass = has_moved && attempts.poll.elapsed() < SETTLING;
        attempts.refusal =
            refusal.filter(|it| !(may_pass && matches!(it.status(), Some(400 | 409))));
        Ok(false)
    }
}

fn log(line: String) {
    tracing::info!("{line}");
}
