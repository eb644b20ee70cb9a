//! Stopping a run.

use super::Rollout;
use crate::arm::Write;
use crate::fleet::run::State;
use crate::plugin::Diagnostic;

impl Rollout<'_> {
    /// Stops the run if it is under way, and waits for the clusters in mid-upgrade.
    pub async fn stop(&mut self) -> Result<(), Diagnostic> {
        let stop = Write::action(&self.id, "stop", None);
        self.send("stop", |now| {
            matches!(now.run.state(), State::Running | State::Pending).then(|| stop.clone())
        })
        .await?;
        self.wait(|now| !now.run.state().is_under_way()).await
    }
}
