//! `aksfleet_update_run_execution`: starts a run, and follows it.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::blocks::run_status::state_in;
use super::run::{Consent, Rollout, arguments, preview};
use super::step::{Step, StepResource};
use crate::arm::ResourceId;
use crate::fleet::run::{Run, State};
use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Field, Fields, ids};
use crate::provider::session::Session;
use crate::provider::session::errors::some_of;

pub fn resource() -> StepResource<Execution> {
    StepResource::new(Execution::default())
}

#[derive(Default)]
pub struct Execution {
    /// The state in which the plan showed each run whose execution this apply has deleted. The
    /// create that replaces a tainted execution is told nothing else of it.
    forgotten: Mutex<HashMap<ResourceId, State>>,
}

#[async_trait]
impl Step for Execution {
    const DESCRIPTION: &str = "\
        Starts an update run and follows it. After a timeout or Ctrl-C the run goes on, and the \
        next apply attaches to it. A run that has failed or was stopped shows as a change in the \
        next plan, whose apply resumes it. Destroying the execution only forgets it.";

    fn fields(&self) -> Fields {
        let triggers =
            "Any change here attaches to the run again. It never repeats a completed run.";
        Fields::new([arguments::run_field("The run to start.").forces_replacement()])
            .and(arguments::start_fields())
            .and([
                Field::map("triggers", AnyText, AnyText, triggers).forces_replacement(),
                Field::output("id", "The run's id.").stable(),
            ])
    }

    fn export(&self, id: &ResourceId, _: &Run, mut state: Value) -> Option<Value> {
        if !state.get("id").is_set() {
            state.set("id", id.to_string());
        }
        Some(state)
    }

    fn is_due(&self, prior: &Value, config: &Value) -> bool {
        let state = state_in(prior);
        let hides_failures = state.has_ended() && !prior.get("failed_members").is_empty();
        state.needs_start() || (hides_failures && !arguments::goal(config).allow_failed_members)
    }

    async fn plan_warnings(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Value,
    ) -> Diagnostics {
        let mut warnings = preview::of_start(session, planned).await;
        let run = ids::known(planned, arguments::RUN);
        if run.is_some() && run == ids::known(prior, arguments::RUN) {
            warnings.extend(lasting_skips(prior, planned));
        }
        warnings
    }

    async fn take(
        &self,
        rollout: &mut Rollout<'_>,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Diagnostic> {
        let consent = if prior.is_null() {
            // A create always shows a start. Only a `state` of Stopped shows that it undoes a stop.
            let shown = self.forgotten.lock().get(&arguments::run_id(planned)?).cloned();
            Consent { start: true, ..Consent::shown_by(&shown.unwrap_or(State::Failed)) }
        } else {
            Consent::shown_by(&state_in(prior))
        };
        rollout.start(&arguments::skips(planned)?, consent).await?;
        rollout.follow(arguments::goal(planned)).await
    }

    fn forget(&self, prior: &Value) {
        self.forgotten
            .lock()
            .extend(ids::known(prior, arguments::RUN).map(|id| (id, state_in(prior))));
    }
}

fn lasting_skips(prior: &Value, planned: &Value) -> Option<Diagnostic> {
    let known = Some(planned).filter(|it| it.get("skip").is_wholly_known());
    let kept = arguments::skips(known?).ok()?;
    let mut removed = arguments::skips(prior).ok()?;
    removed.retain(|skip| !kept.contains(skip));
    let detail = format!("In this run, these stay skipped: {}.", some_of(&removed));
    (!removed.is_empty())
        .then(|| Diagnostic::warning("A skip cannot be undone", detail).at(Path::to("skip")))
}
