//! `aksfleet_stop_update_run`.

use async_trait::async_trait;

use super::Command;
use crate::plugin::{Diagnostic, Value};
use crate::provider::rollouts::run::{Rollout, arguments};
use crate::provider::schema::Fields;

pub struct Stop;

#[async_trait]
impl Command for Stop {
    const DESCRIPTION: &str = "\
        Stops an update run, and waits for the clusters in mid-upgrade to finish. It does nothing \
        to a run that is not under way.";

    fn fields(&self) -> Fields {
        Fields::new([arguments::run_field("The run to stop.")])
    }

    async fn give(&self, rollout: &mut Rollout<'_>, _: &Value) -> Result<(), Diagnostic> {
        rollout.stop().await
    }
}
