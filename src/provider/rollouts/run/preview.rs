//! What a plan says about starting a run or approving a gate. It is advice, and never fails.

use super::follow::why_failed;
use super::{Rollout, WaitFor, arguments, coverage, listed};
use crate::fleet::run::State;
use crate::plugin::{Diagnostics, Value};
use crate::provider::schema::ids;
use crate::provider::session::Session;
use crate::provider::session::roster::FleetReader;

/// Warnings for an execution or an action that will start its run, resume it or attach to it.
pub async fn of_start(session: &Session, config: &Value) -> Diagnostics {
    let Some((reader, mut rollout)) = look(session, config).await else { return Vec::new() };
    let (run, goal) = (rollout.run().clone(), arguments::goal(config));
    match run.state() {
        State::Stopped => rollout.warn(
            "was stopped, and is to be resumed",
            "Someone stopped it. To leave it stopped, do not apply this plan, and remove what \
             starts the run from the configuration.\n\nAn execution that is not in the state yet \
             only records the stop, and fails. The apply after that resumes the run.",
        ),
        State::Failed => rollout.warn("has failed, and is to be resumed", why_failed(&run)),
        _ if goal.is_spoiled_by(&run) => rollout.warn(
            "completed with failed members",
            format!(
                "{}\n\nThe apply fails unless allow_failed_members is set.",
                listed(run.failed_members())
            ),
        ),
        _ => {}
    }
    if run.state().has_ended() {
        return rollout.warnings;
    }
    let gates = listed(run.approvals_ahead());
    if goal.wait_for == WaitFor::Completed && !gates.is_empty() {
        let detail = format!(
            "With wait_for = \"completed\", the apply waits until someone else approves these. An \
             aksfleet_gate_approval that depends on this block cannot.\n\n{gates}"
        );
        rollout.warn("needs approvals to complete", detail);
    }
    let gaps = coverage::of_run(&reader, &rollout).await;
    rollout.warnings.into_iter().chain(gaps).collect()
}

/// Warnings for an approval. The same plan may still change the run, so none is an error.
pub async fn of_approval(session: &Session, config: &Value) -> Diagnostics {
    let Some(address) = arguments::gate_address(config) else { return Vec::new() };
    let Some((_, mut rollout)) = look(session, config).await else { return Vec::new() };
    if let Err(why) = address.find(rollout.run()) {
        rollout.warn("has no such gate", why);
    }
    rollout.warnings
}

async fn look<'a>(session: &'a Session, config: &Value) -> Option<(FleetReader<'a>, Rollout<'a>)> {
    let id = ids::known(config, arguments::RUN)?;
    let reader = FleetReader::of_fleet(session, config, id.root())?;
    let rollout = Rollout::find(reader.azure.clone(), &id).await.ok()??;
    Some((reader, rollout))
}
