//! The actions, a file each. They leave no state, and report each change in the run as it happens.

mod approve_gate;
mod generate_update_run;
mod skip_update_run;
mod start_update_run;
mod stop_update_run;

use async_trait::async_trait;

use crate::plugin::{Action, Diagnostic, Diagnostics, Progress, Provider, Value};
use crate::provider::rollouts::run::{Rollout, arguments};
use crate::provider::schema::{Declared, Fields, Timeout};
use crate::provider::session::Session;

const INVOKE: Timeout = Timeout::new("invoke", arguments::DAY);

pub fn register(provider: &mut Provider<Session>) {
    let actions = &mut provider.actions;
    actions.add("aksfleet_approve_gate", OnRun::boxed(approve_gate::Approve));
    actions.add("aksfleet_generate_update_run", Box::new(generate_update_run::Generate::new()));
    actions.add("aksfleet_skip_update_run", OnRun::boxed(skip_update_run::Skip));
    actions.add("aksfleet_start_update_run", OnRun::boxed(start_update_run::Start));
    actions.add("aksfleet_stop_update_run", OnRun::boxed(stop_update_run::Stop));
}

/// What one action does to the run that its `update_run_id` names.
#[async_trait]
trait Command: Send + Sync + 'static {
    /// What the action is for, in Markdown.
    const DESCRIPTION: &str;

    /// Its arguments, other than `timeouts`.
    fn fields(&self) -> Fields;

    /// Warnings for a plan that invokes it.
    async fn plan_warnings(&self, _session: &Session, _config: &Value) -> Diagnostics {
        Vec::new()
    }

    async fn give(&self, rollout: &mut Rollout<'_>, config: &Value) -> Result<(), Diagnostic>;
}

/// A [`Command`] as an action.
struct OnRun<C> {
    command: C,
    fields: Fields,
}

impl<C: Command> OnRun<C> {
    fn boxed(command: C) -> Box<Self> {
        Box::new(Self { fields: command.fields().and([Timeout::block(&[INVOKE])]), command })
    }
}

impl<C: Command> Declared for OnRun<C> {
    fn description(&self) -> String {
        C::DESCRIPTION.to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

#[async_trait]
impl<C: Command> Action<Session> for OnRun<C> {
    async fn plan(&self, session: &Session, config: &Value, report: &mut Diagnostics) {
        report.extend(self.command.plan_warnings(session, config).await);
    }

    async fn invoke(
        &self,
        session: &Session,
        config: &Value,
        progress: Progress<'_>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let (azure, id) = (session.azure(INVOKE.of(config))?, arguments::run_id(config)?);
        let mut rollout = Rollout::open(session, azure, &id).await?.reporting_to(progress);
        let outcome = self.command.give(&mut rollout, config).await;
        report.extend(rollout.into_warnings());
        outcome
    }
}
