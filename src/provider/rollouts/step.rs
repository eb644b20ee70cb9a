//! The lifecycle of a resource that moves a run and follows it, but has no object of its own.

use async_trait::async_trait;

use super::blocks::run_status;
use super::run::{Rollout, arguments};
use crate::arm::ResourceId;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Gate, Run, RunMember};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Plan, Resource, Stored, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Declared, Field, Fields, Timeout};
use crate::provider::session::Session;

const CREATE: Timeout = Timeout::new("create", arguments::DAY);
const UPDATE: Timeout = Timeout::new("update", arguments::DAY);

/// The private state after an update that failed. Unlike a create, that leaves no taint to say so.
const UNFINISHED: &[u8] = br#"{"unfinished":true}"#;

/// What one such resource does to its run.
#[async_trait]
pub trait Step: Send + Sync {
    /// What the resource is for, in Markdown.
    const DESCRIPTION: &str;

    /// Its arguments, and the exports that are its own.
    fn fields(&self) -> Fields;

    /// Sets its own exports. `None` if the step is not, or is no longer, taken in this run.
    fn export(&self, id: &ResourceId, run: &Run, state: Value) -> Option<Value>;

    /// Whether the run's state, as last refreshed, calls for an apply.
    fn is_due(&self, _prior: &Value, _config: &Value) -> bool {
        false
    }

    /// Warnings for a plan that creates, updates or replaces the resource.
    async fn plan_warnings(&self, session: &Session, prior: &Value, planned: &Value)
    -> Diagnostics;

    /// Takes the step. `prior` is null in a create.
    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic>;

    /// Hears of a delete, which does nothing to the run.
    fn forget(&self, _prior: &Value) {}
}

/// A [`Step`] as a resource.
pub struct StepResource<S> {
    step: S,
    fields: Fields,
}

impl<S: Step> StepResource<S> {
    pub fn new(step: S) -> Self {
        let timeouts = Timeout::block(&[CREATE, Timeout::READ, UPDATE]);
        Self { fields: step.fields().and(progress_fields()).and([timeouts]), step }
    }

    /// `arguments` with every export as `run` has it.
    fn state(&self, id: &ResourceId, run: &Run, arguments: &Value) -> Option<Value> {
        let names = |members: Vec<RunMember>| {
            let mut names: Vec<_> = members.into_iter().map(|member| member.name).collect();
            names.sort();
            Value::list(names)
        };
        let mut state = arguments.clone();
        state.set("state", run.state().as_str());
        state.set("failed_members", names(run.failed_members()));
        state.set("skipped_members", names(run.skipped_members()));
        state.set("pending_gates", Value::list(run.open_gates().map(pending_gate)));
        self.step.export(id, run, state)
    }

    async fn apply(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Value,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let id = arguments::run_id(planned)?;
        let limit = if prior.is_null() { CREATE } else { UPDATE }.of(planned);
        let mut rollout = Rollout::open(session.azure(limit)?, &id).await?;
        let outcome = self.step.take(&mut rollout, prior, planned).await;
        // An update that fails keeps the prior arguments, so that the next plan shows it again.
        let is_retried = outcome.is_err() && !prior.is_null();
        let state = self.state(&id, rollout.run(), if is_retried { prior } else { planned });
        report.extend(rollout.into_warnings());
        match (outcome, state) {
            (Ok(()), Some(state)) => Ok(planned.resolved_from(&state).into()),
            (Ok(()), None) => Err(Diagnostic::error(
                "The service does not show the change",
                "It accepted the request, but the run does not reflect it. Apply again.",
            )
            .into()),
            (Err(diagnostic), Some(value)) => {
                let private = if is_retried { UNFINISHED.to_vec() } else { Vec::new() };
                Err(Failure::leaving(Stored { value, private }, diagnostic))
            }
            (Err(diagnostic), None) => Err(diagnostic.into()),
        }
    }
}

impl<S: Step> Declared for StepResource<S> {
    fn description(&self) -> String {
        S::DESCRIPTION.to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

#[async_trait]
impl<S: Step> Resource<Session> for StepResource<S> {
    async fn read(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        if let Some(warning) = session.cannot_refresh() {
            report.push(warning);
            return Ok(Some(prior.clone()));
        }
        let id = arguments::run_id(&prior.value)?;
        let rollout = Rollout::find(session.azure(Timeout::READ.of(&prior.value))?, &id).await?;
        let state = rollout.and_then(|rollout| self.state(&id, rollout.run(), &prior.value));
        Ok(state.map(|value| Stored { value, private: prior.private.clone() }))
    }

    async fn plan(
        &self,
        session: &Session,
        stored: &Stored,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        let prior = &stored.value;
        let mut planned = self.fields.plan(config, prior);
        if planned != *prior || stored.private == UNFINISHED || self.step.is_due(prior, config) {
            planned = self.fields.expecting_write(&planned, false);
            report.extend(self.step.plan_warnings(session, prior, &planned).await);
        }
        let replace =
            if prior.is_null() { Vec::new() } else { self.fields.replacements(prior, &planned) };
        Ok(Plan { planned: Stored { value: planned, private: stored.private.clone() }, replace })
    }

    async fn create(
        &self,
        session: &Session,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        self.apply(session, &Value::Null, &planned.value, report).await
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        self.apply(session, prior, &planned.value, report).await
    }

    async fn delete(
        &self,
        _: &Session,
        prior: &Stored,
        _: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        self.step.forget(&prior.value);
        Ok(())
    }
}

/// Where a gate is and what it is, as exports.
pub fn gate_exports() -> [Field; 6] {
    const PLACE: &str = "properties.target.updateRunProperties";
    [
        Field::output("id", "The gate's id.").arm("id"),
        Field::output("display_name", "What approvers see.").arm("properties.displayName"),
        Field::output("type", "`Approval` or `ScheduledStart`.").arm("properties.gateType"),
        Field::output("stage", "Its stage.").arm(format!("{PLACE}.stage")),
        Field::output("group", "Its group, unless it is the stage's.")
            .arm(format!("{PLACE}.group")),
        Field::output("timing", "`Before` or `After`.").arm(format!("{PLACE}.timing")),
    ]
}

fn progress_fields() -> [Field; 4] {
    [
        Field::output("state", format!("The run's state: {}", run_status::STATES)),
        Field::list("failed_members", AnyText, "The members whose upgrade failed.").computed(),
        Field::list(
            "skipped_members",
            AnyText,
            "The members that were skipped, on request or because they needed no upgrade.",
        )
        .computed(),
        Field::blocks("pending_gates", "The gates that the run is waiting at.", gate_exports())
            .computed(),
    ]
}

fn pending_gate(gate: &Gate) -> Value {
    Value::object([
        ("id", gate.id.clone().into()),
        ("display_name", gate.display_name.clone().into()),
        ("type", gate.kind.as_str().into()),
        ("stage", gate.position.stage.as_str().into()),
        ("group", gate.position.group.clone().into()),
        ("timing", gate.position.timing.as_str().into()),
    ])
}
