//! The lifecycle of a resource that moves a run and follows it, but has no object of its own.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::blocks::progress::{self, PENDING_GATES};
use super::blocks::run_status::{DELETED, STATE, is_deleted, state_in};
use super::run::arguments::{self, RUN};
use super::run::scope::{SCOPE, Scope, UPGRADE};
use super::run::{Rollout, preview};
use crate::arm::ResourceId;
use crate::fleet::run::State as RunState;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::{Call, ResourcePlan, ResourceType, State};
use crate::provider::schema::{Fields, Timeout, ids};
use crate::provider::session::pending::Origin;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// An update has failed. Unlike a create, that leaves no taint to say so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// The run is deleted, so the apply only records the arguments.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    record_only: bool,
    /// The run's state in the first half of a replacement, for the second half's plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_in: Option<String>,
}

pub type StepPlan<'a> = ResourcePlan<'a, Private>;

/// What one such resource does to its run.
#[async_trait]
pub trait Step: Send + Sync + 'static {
    /// What the resource is for, in Markdown.
    const DESCRIPTION: &str;

    /// Its arguments, and the computed fields that are its own. It has a `scope` with an `upgrade`.
    fn fields(&self) -> Fields;

    /// What tells it from the other steps of its kind in one run.
    fn address(&self, _value: &Value) -> Option<String> {
        Some(String::new())
    }

    /// Sets its own computed fields. `None` if the step is not, or is no longer, taken in this run.
    fn export(&self, rollout: &Rollout<'_>, state: Value) -> Option<Value>;

    /// Whether the run's state, as last refreshed, calls for an apply.
    fn is_due(&self, _plan: &mut StepPlan<'_>) -> bool {
        false
    }

    /// Plans a create, update or replacement. `earlier` is this step's last state in this run, even
    /// if that is tainted, or else null.
    async fn plan(&self, plan: &mut StepPlan<'_>, earlier: &Value);

    /// The warning for a step that the run before had too, and now acts on another.
    fn carries_over(&self, before: &Value, planned: &Value) -> Option<Diagnostic>;

    /// The outputs to assume on a restored run, if the step has no state. An interrupt between the
    /// two halves of a replacement loses that, and a killed CLI never wrote it.
    fn presumed(&self, _run_id: &ResourceId, _scope: Scope) -> Option<Value> {
        None
    }

    /// Comments on a plan that does nothing, because the run is deleted.
    fn plan_without_run(&self, _plan: &mut StepPlan<'_>) {}

    /// Takes the step. `prior` is null in a create.
    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic>;

    /// The arguments to keep after an update that failed, so that the next plan shows it again.
    fn after_failure(&self, _rollout: &Rollout<'_>, prior: &Value, _planned: &Value) -> Value {
        prior.clone()
    }
}

/// The resources of one kind of [`Step`].
pub struct Steps<S> {
    step: S,
    /// The states that were refreshed or deleted and have no successor yet. The CLI plans the
    /// successor of a replaced or tainted resource as if nothing had been there.
    predecessors: Mutex<HashMap<String, Value>>,
}

impl<S: Step> Steps<S> {
    pub fn new(step: S) -> Self {
        Self { step, predecessors: Mutex::default() }
    }

    fn key(&self, value: &Value) -> Option<String> {
        Some(format!("{} {}", ids::known(value, RUN)?, self.step.address(value)?).to_lowercase())
    }

    fn remember(&self, state: &Value) {
        self.predecessors.lock().extend(self.key(state).map(|key| (key, state.clone())));
    }

    fn state(&self, rollout: &Rollout<'_>, arguments: &Value) -> Option<Value> {
        let mut state = arguments.clone();
        progress::export(rollout.run(), &mut state);
        self.step.export(rollout, state)
    }

    /// This step's last state, if it is about the very run that the plan has.
    fn earlier(&self, plan: &StepPlan<'_>) -> Option<Value> {
        let key = self.key(&plan.planned)?;
        let earlier = match plan.prior.is_null() {
            true => self.predecessors.lock().get(&key).cloned()?,
            false => Some(plan.prior.clone()).filter(|it| self.key(it).as_ref() == Some(&key))?,
        };
        let written = plan.session.pending.run(&ids::known(&earlier, RUN)?);
        match written.map(|run| run.origin) {
            Some(Origin::Requested) => None,
            Some(Origin::Restored) if has_started(&earlier) => Some(deleted(earlier)),
            _ => Some(earlier),
        }
    }

    fn presumed(&self, plan: &StepPlan<'_>) -> Option<Value> {
        let id = ids::known(&plan.planned, RUN)?;
        let run = plan.session.pending.run(&id).filter(|run| run.origin == Origin::Restored)?;
        let outputs = self.step.presumed(&id, Scope::from_value(&run.scope))?;
        Some(deleted(plan.fields.answer(&plan.planned, &outputs)))
    }

    /// Warns of what the resource did for another run, if the plan gives it a new one.
    fn warn_of_carry_over(&self, plan: &mut StepPlan<'_>) {
        let mut before = vec![plan.prior.clone()];
        if plan.prior.is_null() {
            // A tainted resource is not known by its run, as that is what changes.
            before = self.predecessors.lock().values().cloned().collect();
        }
        before.retain(|it| RUN.of(it) != RUN.of(&plan.planned));
        plan.report.extend(before.iter().find_map(|it| self.step.carries_over(it, &plan.planned)));
    }

    async fn apply(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        if planned.private.record_only {
            return Ok(planned.value.clone().into());
        }
        let planned = &planned.value;
        let id = arguments::run_id(planned)?;
        let mut rollout = Rollout::open(call.session, call.azure.clone(), &id).await?;
        let outcome = self.step.take(&mut rollout, prior, planned).await;
        let unfinished = outcome.is_err() && !prior.is_null();
        let state = match unfinished {
            true => self.state(&rollout, &self.step.after_failure(&rollout, prior, planned)),
            false => self.state(&rollout, planned),
        };
        call.warnings.extend(rollout.into_warnings());
        match (outcome, state) {
            (Ok(()), Some(state)) => Ok(planned.resolved_from(&state).into()),
            (Ok(()), None) => Err(Diagnostic::error(
                "The service does not show the change",
                "It accepted the request, but the run does not reflect it. Apply again.",
            )
            .into()),
            (Err(diagnostic), Some(value)) => {
                let private = Private { unfinished, ..Private::default() };
                Err(Failure::leaving(State { value, private }, diagnostic))
            }
            (Err(diagnostic), None) => Err(diagnostic.into()),
        }
    }
}

#[async_trait]
impl<S: Step> ResourceType for Steps<S> {
    type Private = Private;

    const TIMEOUTS: &[Timeout] = &arguments::TIMEOUTS;

    fn description(&self) -> &str {
        S::DESCRIPTION
    }

    fn fields(&self) -> Fields {
        self.step.fields().and(progress::fields())
    }

    /// A step that left state would be taken again, so it outlasts its run.
    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let private = Private { unfinished: prior.private.unfinished, ..Private::default() };
        let prior = &prior.value;
        let id = arguments::run_id(prior)?;
        let live = Rollout::find(call.session, call.azure.clone(), &id).await?;
        let is_the_same =
            |it: &&Rollout<'_>| !has_started(prior) || *it.run().state() != RunState::NotStarted;
        let state = live.as_ref().filter(is_the_same).and_then(|it| self.state(it, prior));
        let state = state.or_else(|| has_started(prior).then(|| deleted(prior.clone())));
        Ok(state.inspect(|state| self.remember(state)).map(|value| State { value, private }))
    }

    async fn modify_plan(&self, plan: &mut StepPlan<'_>) -> Result<(), Diagnostic> {
        let mut earlier = self.earlier(plan).or_else(|| self.presumed(plan)).unwrap_or_default();
        let is_due = !plan.prior.is_null() && self.step.is_due(plan);
        if let Some(key) = self.key(plan.prior).filter(|_| plan.keeps_object()) {
            self.predecessors.lock().remove(&key);
        }
        plan.private.record_only =
            is_deleted(&earlier) && !is_another_upgrade(plan, &earlier).await;
        if plan.private.record_only {
            plan.planned = plan.fields.answer(&plan.planned, &earlier);
            self.step.plan_without_run(plan);
            return Ok(());
        }
        if is_deleted(&earlier) {
            plan.report.extend(self.step.carries_over(&earlier, &plan.planned));
            earlier = Value::Null;
        }
        if is_due || plan.private.unfinished || plan.planned != *plan.prior || earlier.is_null() {
            plan.planned = plan.fields.expecting_write(&plan.planned, false);
            self.step.plan(plan, &earlier).await;
            self.warn_of_carry_over(plan);
        }
        plan.private.replaced_in = STATE.known(plan.prior).map(str::to_owned);
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        self.apply(call, &Value::Null, planned).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        self.apply(call, &prior.value, planned).await
    }

    async fn delete(&self, _: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        self.remember(&prior.value);
        Ok(())
    }
}

fn has_started(state: &Value) -> bool {
    state_in(state) != RunState::NotStarted
}

fn deleted(mut state: Value) -> Value {
    STATE.set(&mut state, DELETED);
    PENDING_GATES.set(&mut state, Value::List(Vec::new()));
    state
}

/// Whether the run that has the deleted one's name is known to do something else.
async fn is_another_upgrade(plan: &StepPlan<'_>, earlier: &Value) -> bool {
    let Some(before) = UPGRADE.known(SCOPE.of(earlier)) else { return false };
    let now = preview::outlook(plan.session, &plan.planned).await.map(|it| it.scope);
    matches!(now, Some(Scope { upgrade: Some(now), .. }) if now != before)
}
