//! The lifecycle of a resource that moves a run and follows it, but has no object of its own.
//!
//! A new run is an update of such a resource, and no replacement. A replacement would forget what
//! it did for the run before, and that must not count again.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::one_run::{OneRun, absent};
use super::preview;
use crate::arm::ResourceId;
use crate::fleet::engine::{Consent, Scope};
use crate::fleet::json::is_default;
use crate::fleet::run::{Run, Skip, State as RunState};
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::driver::blocks::gate::PENDING_GATES;
use crate::provider::driver::common::{STATE, TIMEOUTS};
use crate::provider::lifecycle::{Call, ResourcePlan, ResourceType, State};
use crate::provider::rollouts::blocks::arguments::{self, RUN};
use crate::provider::rollouts::blocks::progress;
use crate::provider::rollouts::blocks::run_status::{DELETED, is_deleted};
use crate::provider::rollouts::blocks::scope::{SCOPE, UPGRADE};
use crate::provider::rollouts::service::read_run;
use crate::provider::schema::{Fields, Timeout, ids};
use crate::provider::session::pending::Origin;
use crate::provider::session::roster::WARNING_TIMEOUT;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// An update has failed. Unlike a create, that leaves no taint to say so.
    #[serde(skip_serializing_if = "is_default")]
    pub unfinished: bool,
    /// The create has failed. The CLI does not tell a provider that a resource is tainted.
    #[serde(skip_serializing_if = "is_default")]
    is_tainted: bool,
    /// The skips that have served an earlier run.
    #[serde(skip_serializing_if = "is_default")]
    pub spent_skips: Vec<Skip>,
    /// The run has yet to pass the gate, so the approval was given for an earlier one.
    #[serde(skip_serializing_if = "is_default")]
    pub is_spent: bool,
    /// The resource exists already, so it keeps its state whatever the run shows.
    #[serde(skip)]
    pub is_given: bool,
    /// What the plan hands to its apply. Without it, the apply only records the arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub promise: Option<(Scope, Consent)>,
}

pub type Plan<'a> = ResourcePlan<'a, Private>;

/// What one such resource does to its run.
#[async_trait]
pub trait Follower: Send + Sync + 'static {
    /// What the resource is for, in Markdown.
    const DESCRIPTION: &str;

    /// Its arguments, and the computed fields that are its own. It has a `scope` with an `upgrade`.
    fn fields(&self) -> Fields;

    /// What tells it from the others of its kind in one run.
    fn address(&self, _value: &Value) -> Option<String> {
        Some(String::new())
    }

    /// Whether it has acted on its run, so that it must outlast the run or it would act again.
    fn has_acted(&self, state: &Value) -> bool;

    /// Sets its own computed fields. `None` if it has no state in this run.
    fn export(&self, id: &ResourceId, run: &Run, state: State<Private>) -> Option<State<Private>>;

    /// Whether the run's state, as last refreshed, calls for an apply.
    fn is_due(&self, plan: &mut Plan<'_>) -> bool;

    /// Plans a create or an update. `earlier` is its last state in this run, even if that is
    /// tainted, or else null.
    async fn plan(&self, plan: &mut Plan<'_>, earlier: &Value);

    /// What `before` has done that `planned` would do again, if it were for another run.
    fn repeats(&self, before: &Value, planned: &Value) -> Option<String>;

    /// The outputs to assume on a restored run, if it has no state. An interrupt between the two
    /// halves of a replacement loses that, and a killed CLI never wrote it.
    fn presumed(&self, _run_id: &ResourceId, _scope: Scope) -> Option<Value> {
        None
    }

    /// Comments on a plan that does nothing, because the run is deleted.
    fn plan_without_run(&self, _plan: &mut Plan<'_>) {}

    /// Acts on the run, and adjusts the state that is to be kept. `prior` is null in a create.
    async fn apply(
        &self,
        run: &mut OneRun<'_>,
        prior: &Value,
        state: &mut State<Private>,
    ) -> Result<(), Diagnostic>;
}

/// The resources of one kind of [`Follower`].
pub struct Followers<F> {
    kind: F,
    /// The states that were refreshed or deleted and have no successor yet. The CLI plans the
    /// successor of a replaced or tainted resource as if nothing had been there.
    predecessors: Mutex<HashMap<String, State<Private>>>,
}

impl<F: Follower> Followers<F> {
    pub fn new(kind: F) -> Self {
        Self { kind, predecessors: Mutex::default() }
    }

    fn key(&self, value: &Value) -> Option<String> {
        Some(format!("{} {}", ids::known(value, RUN)?, self.kind.address(value)?).to_lowercase())
    }

    fn remember(&self, state: &State<Private>) {
        self.predecessors.lock().extend(self.key(&state.value).map(|key| (key, state.clone())));
    }

    fn state(
        &self,
        id: &ResourceId,
        run: &Run,
        mut state: State<Private>,
    ) -> Option<State<Private>> {
        progress::export(run, &mut state.value);
        self.kind.export(id, run, state)
    }

    /// Its last state, if that is about the very run that the plan has.
    fn earlier(&self, plan: &mut Plan<'_>) -> Option<Value> {
        let key = self.key(&plan.planned)?;
        let earlier = if plan.prior.is_null() {
            let State { value, private } = self.predecessors.lock().get(&key).cloned()?;
            plan.private.spent_skips = private.spent_skips;
            value
        } else {
            Some(plan.prior.clone()).filter(|it| self.key(it).as_ref() == Some(&key))?
        };
        match plan.session.pending.run(&ids::known(&earlier, RUN)?).map(|run| run.origin) {
            Some(Origin::Requested) => None,
            Some(Origin::Restored) if self.kind.has_acted(&earlier) => Some(deleted(earlier)),
            _ => Some(earlier),
        }
    }

    fn presumed(&self, plan: &Plan<'_>) -> Option<Value> {
        let id = ids::known(&plan.planned, RUN)?;
        let run = plan.session.pending.run(&id).filter(|run| run.origin == Origin::Restored)?;
        Some(deleted(plan.fields.answer(&plan.planned, &self.kind.presumed(&id, run.scope)?)))
    }

    /// A tainted resource is replaced, so nothing could keep it from acting again on a new run.
    fn refuse_repeat_after_taint(&self, plan: &Plan<'_>) -> Result<(), Diagnostic> {
        let id = ids::known(&plan.planned, RUN);
        let predecessors = self.predecessors.lock();
        let tainted = predecessors
            .values()
            .filter(|it| it.private.is_tainted && self.kind.has_acted(&it.value));
        let mut tainted = tainted.filter(|it| {
            let old = ids::known(&it.value, RUN);
            old.is_some_and(|old| {
                Some(&old) == id.as_ref() || plan.session.pending.replaces_run(&old)
            })
        });
        let Some(what) = tainted.find_map(|it| self.kind.repeats(&it.value, &plan.planned)) else {
            return Ok(());
        };
        let detail = format!(
            "This resource is tainted, and replacing it would repeat {what} in the new run. \
             Remove that from the configuration, or first run `terraform untaint` on the \
             resource."
        );
        Err(Diagnostic::error("What served an earlier run would count again", detail))
    }

    async fn apply(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        if planned.private.promise.is_none() {
            return Ok(planned.clone());
        }
        let id = arguments::run_id(&planned.value)?;
        let mut run = OneRun::open(call.session, call.azure.clone(), &id).await?;
        let mut state = planned.clone();
        let outcome = self.kind.apply(&mut run, prior, &mut state).await;
        let (unfinished, is_tainted) =
            (outcome.is_err() && prior.is_set(), outcome.is_err() && prior.is_null());
        state.private = Private { unfinished, is_tainted, promise: None, ..state.private };
        let state = self.state(&id, run.run(), state);
        call.warnings.extend(run.warnings);
        match (outcome, state) {
            (Ok(()), Some(state)) => {
                Ok(State { value: planned.value.resolved_from(&state.value), ..state })
            }
            (Ok(()), None) => Err(Diagnostic::error(
                "The service does not show the change",
                "It accepted the request, but the run does not reflect it. Apply again.",
            )
            .into()),
            (Err(diagnostic), Some(state)) => Err(Failure::leaving(state, diagnostic)),
            (Err(diagnostic), None) => Err(diagnostic.into()),
        }
    }
}

#[async_trait]
impl<F: Follower> ResourceType for Followers<F> {
    type Private = Private;

    const TIMEOUTS: &[Timeout] = &TIMEOUTS;

    fn description(&self) -> &str {
        F::DESCRIPTION
    }

    fn fields(&self) -> Fields {
        self.kind.fields().and(progress::fields())
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let (id, has_acted) = (arguments::run_id(&prior.value)?, self.kind.has_acted(&prior.value));
        let prior = State {
            private: Private { promise: None, is_given: true, ..prior.private.clone() },
            ..prior.clone()
        };
        let live = read_run(&call.azure, &id).await?.map(|it| it.0);
        let live = live.filter(|run| !has_acted || *run.state() != RunState::NotStarted);
        let state = live.and_then(|run| self.state(&id, &run, prior.clone()));
        let state =
            state.or_else(|| has_acted.then(|| State { value: deleted(prior.value), ..prior }));
        Ok(state.inspect(|state| self.remember(state)))
    }

    async fn modify_plan(&self, plan: &mut Plan<'_>) -> Result<(), Diagnostic> {
        if plan.prior.is_null() {
            plan.private = Private::default();
        }
        let mut earlier = self.earlier(plan).or_else(|| self.presumed(plan)).unwrap_or_default();
        let is_due = !plan.prior.is_null() && self.kind.is_due(plan);
        if let Some(key) = self.key(plan.prior).filter(|_| plan.keeps_object()) {
            self.predecessors.lock().remove(&key);
        }
        plan.private.promise = None;
        if is_deleted(&earlier) && !is_another_upgrade(plan, &earlier).await {
            plan.planned = plan.fields.answer(&plan.planned, &earlier);
            self.kind.plan_without_run(plan);
            return Ok(());
        }
        if is_deleted(&earlier) {
            earlier = Value::Null;
        }
        if earlier.is_null() && plan.prior.is_null() {
            self.refuse_repeat_after_taint(plan)?;
        }
        if is_due || plan.private.unfinished || plan.planned != *plan.prior || earlier.is_null() {
            plan.planned = plan.fields.expecting_write(&plan.planned, false);
            self.kind.plan(plan, &earlier).await;
            // Last, since the run can go while the plan reads it.
            refuse_absent_run(plan).await?;
        }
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
        self.remember(prior);
        Ok(())
    }
}

fn deleted(mut state: Value) -> Value {
    STATE.set(&mut state, DELETED);
    PENDING_GATES.set(&mut state, Value::List(Vec::new()));
    state
}

/// Whether the run that has the deleted one's name is known to do something else.
async fn is_another_upgrade(plan: &Plan<'_>, earlier: &Value) -> bool {
    let Some(before) = UPGRADE.known(SCOPE.of(earlier)) else { return false };
    let now =
        preview::outlook(plan.session, &plan.planned).await.and_then(|(_, scope)| scope.update);
    now.is_some_and(|now| now.to_string() != before)
}

/// In the apply's own plan, says that the run has gone, before the CLI finds the plan inconsistent.
async fn refuse_absent_run(plan: &Plan<'_>) -> Result<(), Diagnostic> {
    let pending = &plan.session.pending;
    let id = ids::known(&plan.planned, RUN)
        .filter(|id| !pending.has_refreshed() && pending.run(id).is_none());
    let Some((id, azure)) = id.zip(plan.session.azure(WARNING_TIMEOUT.of(&plan.planned)).ok())
    else {
        return Ok(());
    };
    match azure.arm.get_opt(&id, &azure.deadline).await {
        Ok(None) => Err(absent(&id)),
        _ => Ok(()),
    }
}
