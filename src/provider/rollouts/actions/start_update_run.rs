//! `aksfleet_start_update_run`.

use async_trait::async_trait;

use super::Command;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::rollouts::run::ASK_AGAIN;
use crate::provider::rollouts::run::scope::Scope;
use crate::provider::rollouts::run::{self, Consent, Rollout, arguments, preview};
use crate::provider::schema::Fields;
use crate::provider::session::Session;
use crate::provider::session::pending::Origin;

pub struct Start;

#[async_trait]
impl Command for Start {
    const DESCRIPTION: &str = "\
        Starts an update run, resumes one that has failed or was stopped, or attaches to one that \
        is under way. It then follows the run, and reports each stage, gate and cluster.";

    fn fields(&self) -> Fields {
        Fields::new([arguments::run_field("The run to start.")]).and(arguments::start_fields())
    }

    async fn plan_warnings(&self, session: &Session, config: &Value) -> Diagnostics {
        session.pending.note_start();
        preview::of_start(session, config, !arguments::start_goal(config).accepts_stop).await
    }

    async fn give(&self, rollout: &mut Rollout<'_>, config: &Value) -> Result<(), Diagnostic> {
        let written = rollout.session().pending.run(rollout.id());
        if written.as_ref().is_some_and(|run| run.origin == Origin::Restored) {
            let detail =
                format!("It was deleted outside Terraform, perhaps after it had run. {ASK_AGAIN}");
            rollout.warn("is not started again", detail);
            return Ok(());
        }
        let goal = arguments::start_goal(config);
        // An action has no state, and setting the run going is its whole purpose.
        let consent =
            Consent { start: true, resume_failed: true, resume_stopped: !goal.accepts_stop };
        let scope = written.map(|run| Scope::from_value(&run.scope)).unwrap_or_default();
        let skips = &arguments::skips(config)?;
        rollout.execute(run::Start { consent, scope, skips, catches_up: true }, goal).await
    }
}
