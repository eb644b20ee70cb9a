//! `aksfleet_gate_approval`: waits for a gate, approves it, and follows the run.

use async_trait::async_trait;

use super::follower::{Follower, Plan, Private};
use super::one_run::OneRun;
use super::preview;
use crate::arm::ResourceId;
use crate::fleet::engine::{Consent, Scope};
use crate::fleet::run::{Gate, Run};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::blocks::gate;
use crate::provider::driver::common::GUARANTEE;
use crate::provider::lifecycle::State;
use crate::provider::rollouts::blocks::arguments::{self, RUN};
use crate::provider::rollouts::blocks::scope::{self, SCOPE, UPGRADE};
use crate::provider::rollouts::service::read_run;
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, Text};
use crate::provider::session::roster::WARNING_TIMEOUT;

const GATE_ID: Attribute<Text> = Attribute::new("gate_id");
const STARTED_AT: Attribute<Text> = Attribute::new("started_at");

pub struct Approval;

#[async_trait]
impl Follower for Approval {
    const DESCRIPTION: &str = "\
        Waits until a run reaches a gate, approves it, and follows the run further. It never \
        starts or resumes a run, and destroying it only forgets it. It approves once, when it is \
        created: if its run is replaced, it does not count for the new one.";

    fn fields(&self) -> Fields {
        let run = [scope::upgrade_field(), Field::output(STARTED_AT, "When the run started.")];
        let [run_id, place @ ..] = arguments::gate_fields();
        Fields::new([run_id])
            .and(place.map(Field::forces_replacement))
            .and(arguments::after_approval_fields())
            .and([
                Field::output(ID, "`gate_id`, or the run's id if there is none.").stable(),
                Field::output(GATE_ID, "The gate's id. One that never opened has none.").stable(),
                Field::object(SCOPE, format!("The run that the plan saw. {GUARANTEE}"), run)
                    .computed()
                    .stable(),
            ])
    }

    fn address(&self, value: &Value) -> Option<String> {
        gate::address(value).map(|it| it.to_string())
    }

    fn has_acted(&self, _: &Value) -> bool {
        true
    }

    fn export(
        &self,
        id: &ResourceId,
        run: &Run,
        mut state: State<Private>,
    ) -> Option<State<Private>> {
        let value = &mut state.value;
        let Some(gate) = passed_gate(value, run) else {
            state.private.is_spent = true;
            return state.private.is_given.then_some(state);
        };
        ID.set(value, gate.id.clone().unwrap_or_else(|| id.to_string()));
        GATE_ID.set(value, gate.id.clone());
        SCOPE.set(value, scope_of(run));
        (state.private.is_given, state.private.is_spent) = (true, false);
        Some(state)
    }

    fn is_due(&self, plan: &mut Plan<'_>) -> bool {
        let is_unchanged = plan.private.is_spent && plan.planned == *plan.prior;
        plan.report.extend(is_unchanged.then(spent));
        false
    }

    async fn plan(&self, plan: &mut Plan<'_>, earlier: &Value) {
        plan.private.promise = Some(Default::default());
        if plan.keeps_object() {
            plan.report.extend((earlier.is_null() || plan.private.is_spent).then(spent));
            return;
        }
        plan.report.extend(preview::of_approval(plan.session, plan.config).await);
        let (gate_id, scope) = seen_by(plan).await.unwrap_or((Value::Unknown, Value::Unknown));
        ID.set(&mut plan.planned, gate_id.clone());
        GATE_ID.set(&mut plan.planned, gate_id);
        SCOPE.set(&mut plan.planned, scope);
    }

    fn repeats(&self, before: &Value, planned: &Value) -> Option<String> {
        let gate = self.address(before).filter(|it| Some(it) == self.address(planned).as_ref())?;
        Some(format!("the approval of the {gate}"))
    }

    async fn apply(
        &self,
        run: &mut OneRun<'_>,
        prior: &Value,
        state: &mut State<Private>,
    ) -> Result<(), Diagnostic> {
        state.private.is_given = prior.is_set();
        if prior.is_set() && passed_gate(&state.value, run.run()).is_none() {
            return Ok(());
        }
        run.execute(&arguments::to_approve(&state.value), Scope::default(), &Consent::default())
            .await
    }
}

fn passed_gate<'a>(approval: &Value, run: &'a Run) -> Option<&'a Gate> {
    run.gates().get(&gate::address(approval)?).filter(|gate| gate.state.has_ended())
}

fn spent() -> Diagnostic {
    Diagnostic::warning(
        "An approval does not count for the new run",
        "It was given for the run before, so the new run waits at its gate. To approve that one, \
         remove this resource, apply, and add it again, or apply with -replace on it.",
    )
}

fn scope_of(run: &Run) -> Value {
    let started_at = run.started_at().map(|time| time.to_string());
    Value::object([UPGRADE.is(run.update().to_string()), STARTED_AT.is(started_at)])
}

/// The gate's id and the scope, as far as they tell the run from a later one of its name.
async fn seen_by(plan: &Plan<'_>) -> Option<(Value, Value)> {
    let session = plan.session;
    let id = ids::known(plan.config, RUN).filter(|id| session.pending.run(id).is_none())?;
    let (run, _) =
        read_run(&session.azure(WARNING_TIMEOUT.of(plan.config)).ok()?, &id).await.ok()??;
    let mut scope = scope_of(&run);
    if run.started_at().is_none() || (run.state().needs_start() && session.pending.starts(&id)) {
        // A start gives it a time, and a resume may give it another.
        STARTED_AT.set(&mut scope, Value::Unknown);
    }
    let gate_id = gate::address(plan.config).and_then(|it| run.gates().get(&it)?.id.clone());
    Some((gate_id.map_or(Value::Unknown, Value::from), scope))
}
