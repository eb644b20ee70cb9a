//! Stopping a run.

use super::Rollout;
use crate::arm::Write;
use crate::fleet::run::State;
use crate::plugin::Diagnostic;

impl Rollout<'_> {
    /// Stops the run if it is under way, and waits for the clusters in mid-upgrade.
    pub async fn stop(&mut self) -> Result<(), Diagnostic> {
        self.ask_to_stop().await?;
        self.wait(|now| !now.run.state().is_under_way()).await
    }

    pub async fn ask_to_stop(&mut self) -> Result<(), Diagnostic> {
        let stop = Write::action(&self.id, "stop", None);
        let may_move = |state: &State| state.is_under_way() && *state != State::Stopping;
        self.send("stop", self.azure.arm, |now| may_move(now.run.state()).then(|| stop.clone()))
            .await
    }
}
