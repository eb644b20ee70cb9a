//! `aksfleet_gate_approval`: waits for a gate, approves it, and follows the run.

use async_trait::async_trait;

use super::run::{Rollout, arguments, preview};
use super::step::{Step, StepResource};
use crate::arm::ResourceId;
use crate::fleet::run::Run;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::schema::{Field, Fields};
use crate::provider::session::Session;

pub fn resource() -> StepResource<Approval> {
    StepResource::new(Approval)
}

pub struct Approval;

#[async_trait]
impl Step for Approval {
    const DESCRIPTION: &str = "\
        Waits until a run reaches a gate, approves it, and follows the run further. It never \
        starts or resumes a run. Approving a gate again is harmless, and destroying the approval \
        only forgets it. If the run is replaced, the approval is given again in the new run.";

    fn fields(&self) -> Fields {
        Fields::new(arguments::gate_fields().map(Field::forces_replacement))
            .and(arguments::after_approval_fields())
            .and([
                Field::output("id", "`gate_id`, or the run's id if there is none.").stable(),
                Field::output("gate_id", "The gate's id. One that never opened has none.").stable(),
            ])
    }

    /// A new run of the same name has its gate ahead of it, so the approval is planned anew.
    fn export(&self, id: &ResourceId, run: &Run, mut state: Value) -> Option<Value> {
        let gate = arguments::gate_address(&state)?.find(run).ok()?;
        state.set("id", gate.id.clone().unwrap_or_else(|| id.to_string()));
        state.set("gate_id", gate.id.clone());
        gate.state.has_ended().then_some(state)
    }

    async fn plan_warnings(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Value,
    ) -> Diagnostics {
        let mut warnings = preview::of_approval(session, planned).await;
        if !prior.is_null() && arguments::RUN.of(prior) != arguments::RUN.of(planned) {
            warnings.push(Diagnostic::warning(
                "An approval carries over to another run",
                "This approval was given for the run before. If it stays in the configuration, \
                 the new run passes the gate in this apply. To plan the new run at the gate, \
                 remove the approval first.",
            ));
        }
        warnings
    }

    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic> {
        let address = arguments::required_gate_address(planned)?;
        if !prior.is_null() && !address.is_passed(rollout.run()) {
            return Err(Diagnostic::error(
                "The update run has changed since the plan",
                "The plan showed the gate as approved. It is not, so this is a new run, and \
                 nothing was approved. Plan again.",
            ));
        }
        rollout.approve(&address, arguments::goal(planned)).await
    }
}
