//! `aksfleet_gate_approval`: waits for a gate, approves it, and follows the run.

use async_trait::async_trait;

use super::blocks::run_status::is_deleted;
use super::run::arguments::{self, RUN};
use super::run::scope::{self, GUARANTEE, SCOPE, UPGRADE};
use super::run::{Rollout, preview};
use super::step::{Step, StepPlan};
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, Text};
use crate::provider::session::roster::WARNING_TIMEOUT;

const GATE_ID: Attribute<Text> = Attribute::new("gate_id");
const STARTED_AT: Attribute<Text> = Attribute::new("started_at");

pub struct Approval;

#[async_trait]
impl Step for Approval {
    const DESCRIPTION: &str = "\
        Waits until a run reaches a gate, approves it, and follows the run further. It never \
        starts or resumes a run. Approving a gate again is harmless, and destroying the approval \
        only forgets it. If the configuration replaces the run, the approval is given again in \
        the new run.";

    fn fields(&self) -> Fields {
        let run = [scope::upgrade_field(), Field::output(STARTED_AT, "When the run started.")];
        Fields::new(arguments::gate_fields().map(Field::forces_replacement))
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
        arguments::gate_address(value).map(|it| format!("{} {:?}", it.position, it.display_name))
    }

    /// A new run of the same name has its gate ahead of it.
    fn export(&self, rollout: &Rollout<'_>, mut state: Value) -> Option<Value> {
        let gate = arguments::gate_address(&state)?.find(rollout.run()).ok()?;
        ID.set(&mut state, gate.id.clone().unwrap_or_else(|| rollout.id().to_string()));
        GATE_ID.set(&mut state, gate.id.clone());
        SCOPE.set(&mut state, scope_of(rollout.run()));
        gate.state.has_ended().then_some(state)
    }

    async fn plan(&self, plan: &mut StepPlan<'_>, earlier: &Value) {
        plan.report.extend(preview::of_approval(plan.session, plan.config).await);
        if plan.keeps_object() && earlier.is_set() {
            return;
        }
        let (gate_id, scope) = seen_by(plan).await.unwrap_or((Value::Unknown, Value::Unknown));
        ID.set(&mut plan.planned, gate_id.clone());
        GATE_ID.set(&mut plan.planned, gate_id);
        SCOPE.set(&mut plan.planned, scope);
    }

    fn carries_over(&self, before: &Value, planned: &Value) -> Option<Diagnostic> {
        (self.address(before)? == self.address(planned)?).then(|| {
            Diagnostic::warning(
                "An approval carries over to another run",
                "This approval was given for the run before. If it stays in the configuration, \
                 the new run passes the gate in this apply. To review the new run at the gate, \
                 remove the approval first.",
            )
        })
    }

    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic> {
        let address = arguments::required_gate_address(planned)?;
        let was_given =
            !prior.is_null() && !is_deleted(prior) && GATE_ID.of(planned).optional().is_some();
        if was_given && !address.is_passed(rollout.run()) {
            return Err(Diagnostic::error(
                "The update run has changed since the plan",
                "The plan showed the gate as approved. It is not, so this is a new run, and \
                 nothing was approved. Plan again.",
            ));
        }
        rollout.approve(&address, arguments::goal(planned)).await
    }
}

fn scope_of(run: &Run) -> Value {
    let started_at = run.started_at().map(|time| time.to_string());
    Value::object([UPGRADE.is(run.update().to_string()), STARTED_AT.is(started_at)])
}

/// The gate's id and the scope, as far as they tell the run from a later one of its name.
async fn seen_by(plan: &StepPlan<'_>) -> Option<(Value, Value)> {
    let session = plan.session;
    let id = ids::known(plan.config, RUN).filter(|id| session.pending.run(id).is_none())?;
    let azure = session.azure(WARNING_TIMEOUT.of(plan.config)).ok()?;
    let rollout = Rollout::find(session, azure, &id).await.ok()??;
    let run = rollout.run();
    let mut scope = scope_of(run);
    if run.state().needs_start() || run.started_at().is_none() {
        // A start gives it a time, and a resume may give it another.
        STARTED_AT.set(&mut scope, Value::Unknown);
    }
    let gate_id = arguments::gate_address(plan.config).and_then(|it| it.find(run).ok()?.id.clone());
    Some((gate_id.map_or(Value::Unknown, Value::from), scope))
}
