//! `aksfleet_approve_gate`.

use async_trait::async_trait;

use super::Command;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::rollouts::run::{Rollout, arguments, preview};
use crate::provider::schema::Fields;
use crate::provider::session::Session;

pub struct Approve;

#[async_trait]
impl Command for Approve {
    const DESCRIPTION: &str = "\
        Waits until an update run reaches a gate, and approves it unless that is done. It then \
        follows the run, and reports each stage, gate and cluster.";

    fn fields(&self) -> Fields {
        Fields::new(arguments::gate_fields()).and(arguments::after_approval_fields())
    }

    async fn plan_warnings(&self, session: &Session, config: &Value) -> Diagnostics {
        preview::of_approval(session, config).await
    }

    async fn give(&self, rollout: &mut Rollout<'_>, config: &Value) -> Result<(), Diagnostic> {
        rollout.approve(&arguments::required_gate_address(config)?, arguments::goal(config)).await
    }
}
