//! Hands the engine the contract of one run, and puts its answer in words.

use crate::arm::ResourceId;
use crate::fleet::engine::{Config, Consent, Contract, Failure, Rest, Scope, Step, Task};
use crate::fleet::lists::{listed, some_of};
use crate::fleet::run::{Run, Standing, State};
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::driver::words::failure::{IF_DELETED, Subject};
use crate::provider::driver::{Depth, Executor, Outcome};
use crate::provider::rollouts::blocks::arguments::to_stop;
use crate::provider::rollouts::service::{Reader, Stages, UpdateRuns};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

pub const STOP_HOLDS: &str = "Someone stopped it, and resume_stopped is false. To go on, start it \
                              by hand, or change the triggers of its execution.";

pub struct OneRun<'a> {
    pub executor: Executor<'a, UpdateRuns<'a>>,
    pub id: ResourceId,
    /// As it was first read.
    first: Run,
    pub warnings: Diagnostics,
}

impl<'a> OneRun<'a> {
    /// Reads a run, unless it is gone.
    pub async fn find(
        session: &'a Session,
        azure: Azure<'a>,
        id: &ResourceId,
    ) -> Result<Option<Self>, Diagnostic> {
        let (fleet, stages) = (Some(id.root()), Stages::Inline(None));
        let service = UpdateRuns::new(Reader { session, azure, fleet, stages, is_shared: false });
        let mut executor = Executor::new(service.into(), session, id.root());
        let Some(first) = executor.read_run(&id.name().to_lowercase()).await?.cloned() else {
            return Ok(None);
        };
        executor.service.reader.stages = Stages::behind(&first);
        Ok(Some(Self { executor, id: id.clone(), first, warnings: Vec::new() }))
    }

    /// Reads a run that must exist.
    pub async fn open(
        session: &'a Session,
        azure: Azure<'a>,
        id: &ResourceId,
    ) -> Result<Self, Diagnostic> {
        Self::find(session, azure, id).await?.ok_or_else(|| absent(id))
    }

    pub fn run(&self) -> &Run {
        self.executor.snapshot.last_seen(&self.id.name().to_lowercase()).unwrap_or(&self.first)
    }

    /// The state from which we have set the run going, if we have.
    pub fn started_from(&self) -> Option<&State> {
        self.executor
            .taken
            .iter()
            .any(|step| matches!(step, Step::Start(_)))
            .then(|| self.first.state())
    }

    /// Whom the run reaches: the members that it holds, or before its start the fleet's present
    /// ones.
    pub async fn scope(&self, as_planned: bool) -> Result<Scope, Diagnostic> {
        let own = Scope::of_run(self.run());
        let Some(strategy) =
            own.strategy.as_ref().filter(|_| *self.run().state() == State::NotStarted)
        else {
            return Ok(own);
        };
        let reader = Reader {
            stages: Stages::Inline(None),
            is_shared: as_planned,
            ..self.executor.service.reader.clone()
        };
        let rest = reader.session.pending.members_at_rest(&reader.azure.deadline).await;
        rest.map_err(failed_to("read", &self.id))?;
        let fleet = reader.fleet(Depth { as_planned, ..Depth::default() }).await?;
        Ok(Scope { members: fleet.assignments(strategy), ..own })
    }

    /// Does the task of `config`. A start stays within `scope` and `consent`.
    pub async fn execute(
        &mut self,
        config: &Config,
        mut scope: Scope,
        consent: &Consent,
    ) -> Result<(), Diagnostic> {
        if matches!(config.task, Task::Start(_)) && *self.first.state() == State::Stopping {
            // The consent is for the state that the run comes to rest in.
            self.drive(&to_stop(), Scope::default(), consent).await?.ok();
            self.first = self.run().clone();
        }
        if consent.start && scope.members.is_none() {
            scope = scope.or(self.scope(false).await?);
        }
        let scope = scope.or(Scope::of_run(&self.first));
        let outcome = self.drive(config, scope, consent).await;
        self.comment(config, outcome.as_ref().ok().and_then(|it| it.as_ref().ok()));
        outcome?.map(drop).map_err(|failure| self.error(&failure, config, consent))
    }

    async fn drive(
        &mut self,
        config: &Config,
        scope: Scope,
        consent: &Consent,
    ) -> Result<Outcome, Diagnostic> {
        let name = self.id.name().to_lowercase();
        self.executor.run(&mut Contract::of_run(&name, &self.first, scope, consent), config).await
    }

    fn error(&self, failure: &Failure, config: &Config, consent: &Consent) -> Diagnostic {
        let error = subject(&self.id, Some(self.run())).error(failure);
        let Failure::Halted(state) = failure else { return error };
        let gate = config.approvals.first().and_then(|it| self.run().gates().get(&it.item));
        let was_unplanned = self.first.state().needs_start() && !consent.covers(&self.first);
        match (config.task, gate.filter(|gate| !gate.state.has_ended())) {
            (Task::Approve(_), Some(gate)) => error.and(format!("The {gate} was not approved.")),
            (Task::Start(_), _) if was_unplanned => error.and(format!(
                "This apply has left the run as it is, because its plan did not show the run as \
                 {state}."
            )),
            _ => error,
        }
    }

    /// What the user should know of the work, whether or not it has succeeded.
    fn comment(&mut self, config: &Config, rest: Option<&Rest>) {
        let run = self.run();
        let mut comments = Vec::new();
        for step in &self.executor.taken {
            if let Step::RewriteRun(_, members) = step {
                let detail = format!(
                    "These members have joined, left or moved since the run was written: {}. It \
                     now has the fleet's present members.",
                    some_of(members)
                );
                comments.push(("was written again", detail));
            }
        }
        let missed = listed(config.skips.iter().filter_map(|it| match run.standing(&it.item) {
            Standing::TooLate(state) => Some(format!("{} is {state}", it.item)),
            _ => None,
        }));
        if !missed.is_empty() {
            comments.push(("is past a skip", format!("It is too late to skip these:\n\n{missed}")));
        }
        let gate = config.approvals.first().and_then(|it| run.gates().get(&it.item));
        if let Some(gate) = gate.filter(|gate| gate.state == State::Skipped) {
            let detail = format!("The {gate} needs no approval: its part of the run is skipped.");
            comments.push(("has skipped the gate", detail));
        }
        match (rest, config.task) {
            (Some(Rest::Stopped), Task::Start(_)) => {
                comments.push(("stays stopped", STOP_HOLDS.to_owned()))
            }
            (Some(Rest::AtGate), _) => {
                let gates = listed(run.open_approvals());
                let mut detail = format!(
                    "It is not finished. It goes on once an aksfleet_gate_approval or a person \
                     approves:\n\n{gates}"
                );
                let failures = listed(run.members_in(State::Failed));
                if !failures.is_empty() {
                    detail += &format!("\n\nThese members have failed so far:\n\n{failures}");
                }
                comments.push(("is waiting at a gate", detail));
            }
            _ => {}
        }
        comments.dedup();
        let warnings: Vec<_> =
            comments.into_iter().map(|(what, detail)| warning(&self.id, what, detail)).collect();
        self.warnings.extend(warnings);
    }
}

/// A warning whose summary is `The update run "a"`, followed by `predicate`.
pub fn warning(run: &ResourceId, predicate: &str, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(format!("The {} {predicate}", named(run)), detail)
}

pub fn subject<'a>(id: &ResourceId, run: Option<&'a Run>) -> Subject<'a> {
    Subject { name: format!("The {}", named(id)), run, target: None }
}

pub fn absent(id: &ResourceId) -> Diagnostic {
    Diagnostic::error("No such update run", format!("Azure has no {id}.")).and(IF_DELETED)
}
