//! `aksfleet_start_update_run`.

use async_trait::async_trait;

use super::Command;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::rollouts::run::{Consent, Rollout, arguments, preview};
use crate::provider::schema::Fields;
use crate::provider::session::Session;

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
        preview::of_start(session, config).await
    }

    async fn give(&self, rollout: &mut Rollout<'_>, config: &Value) -> Result<(), Diagnostic> {
        rollout.start(&arguments::skips(config)?, Consent::FULL).await?;
        rollout.follow(arguments::goal(config)).await
    }
}
