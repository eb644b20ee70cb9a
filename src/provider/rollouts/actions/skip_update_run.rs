//! `aksfleet_skip_update_run`.

use async_trait::async_trait;

use super::Command;
use crate::plugin::{Diagnostic, Value};
use crate::provider::rollouts::run::{Rollout, arguments};
use crate::provider::schema::Fields;

pub struct Skip;

#[async_trait]
impl Command for Skip {
    const DESCRIPTION: &str = "\
        Skips members, groups, stages or waits of an update run. It neither starts the run nor \
        waits for it.";

    fn fields(&self) -> Fields {
        Fields::new([arguments::run_field("The run."), arguments::skip_blocks().required()])
    }

    async fn give(&self, rollout: &mut Rollout<'_>, config: &Value) -> Result<(), Diagnostic> {
        rollout.skip(&arguments::skips(config)?).await
    }
}
