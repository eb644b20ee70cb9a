//! Approving a gate.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Goal, IF_DELETED, Rollout, Snapshot, WaitFor, listed};
use crate::arm::Write;
use crate::fleet::rollout::Position;
use crate::fleet::run::{Gate, Run, State};
use crate::plugin::Diagnostic;
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Api, ids};

/// How long to wait for what another resource has to do. That one may need our slot to do it.
const SHORT_WAIT: Duration = Duration::from_secs(5);

/// Which gate of a run is meant.
pub struct GateAddress {
    pub position: Position,
    pub display_name: Option<String>,
}

impl GateAddress {
    /// The one gate that is meant, or sentences that say why there is none.
    pub fn find<'a>(&self, run: &'a Run) -> Result<&'a Gate, String> {
        let Self { position, display_name } = self;
        let name = display_name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
        match run.gates_at(position, display_name.as_deref())[..] {
            [gate] => Ok(gate),
            [] if run.gates().is_empty() => Err("It has no gates at all.".to_owned()),
            [] => Err(format!(
                "It has no gate{name} {position}. Its gates are:\n\n{}",
                listed(run.gates())
            )),
            ref several => Err(format!(
                "Several gates fit. Set display_name to choose one, for which each needs a \
                 display_name of its own:\n\n{}",
                listed(several)
            )),
        }
    }

    /// Whether the run has left the gate behind.
    pub fn is_passed(&self, run: &Run) -> bool {
        self.find(run).is_ok_and(|gate| gate.state.has_ended())
    }
}

impl Rollout<'_> {
    /// Waits for a gate, approves it unless that is done, and follows the run as `goal` says.
    pub async fn approve(&mut self, address: &GateAddress, goal: Goal) -> Result<(), Diagnostic> {
        let gate = self.reach(address).await?;
        if gate.is_open() {
            self.pass(&gate, address).await?;
            if !address.is_passed(self.run()) {
                self.finish_stopping().await?;
                return Err(self.halted().and(format!("The {gate} was not approved.")));
            }
        } else if gate.state == State::Skipped {
            let detail = format!("The {gate} needs no approval: its part of the run is skipped.");
            self.warn("has skipped the gate", detail);
        }
        if goal.wait_for == WaitFor::Completed {
            self.pass_other_approvals(goal).await?;
        }
        self.follow(goal).await
    }

    /// Approves the open `gate` at `address`, unless the run halts first.
    pub async fn pass(&mut self, gate: &Gate, address: &GateAddress) -> Result<(), Diagnostic> {
        let id = ArmId([ids::GATE]).parse(gate.id.as_deref().unwrap_or_default());
        let id = id.map_err(|why| self.error("shows a gate without a valid id", why))?;
        let approval = Write::patch(&id, json!({ "properties": { "state": "Completed" } }));
        let is_passed = |now: &Snapshot| address.is_passed(&now.run);
        let is_due = |now: &Snapshot| !is_passed(now) && now.run.state().is_moving();
        let client = self.azure.at_least(Api::of_type(ids::GATE));
        self.send("approve a gate of", &client, |now| is_due(now).then(|| approval.clone()))
            .await?;
        self.settle(|now| !is_due(now)).await
    }

    /// Waits until the gate is open in a run that can go on, or is behind it.
    async fn reach(&mut self, address: &GateAddress) -> Result<Gate, Diagnostic> {
        let mut timer = ObstacleTimer::default();
        self.wait(|Snapshot { run, .. }| {
            let Ok(gate) = address.find(run) else { return true };
            let has_arrived = gate.is_open() || gate.state.has_ended();
            match run.state() {
                State::NotStarted => timer.has_run_out_on(Some("the start".to_owned())),
                State::Stopping | State::Other(_) => false,
                state if has_arrived || state.needs_start() || state.has_ended() => true,
                _ => timer.has_run_out_on(earlier_approval(run, gate).map(ToString::to_string)),
            }
        })
        .await?;

        let run = self.run();
        let gate = address.find(run).map_err(|why| self.error("has no such gate", why))?;
        match (run.state(), earlier_approval(run, gate)) {
            (State::NotStarted, _) => Err(self.error(
                "has not started",
                "An approval does not start a run. Take update_run_id from the execution, so that \
                 it comes first:\n\n  \
                 update_run_id = aksfleet_update_run_execution.<name>.update_run_id",
            ).and(IF_DELETED)),
            _ if gate.state.has_ended() => Ok(gate.clone()),
            (state, _) if state.needs_start() => {
                Err(self.halted().and(format!("The {gate} was not approved.")))
            }
            (state, _) if state.has_ended() => {
                Err(self.error("ended before the gate", format!("It never opened the {gate}.")))
            }
            (_, Some(earlier)) if !gate.is_open() => Err(self.error(
                "is held at an earlier gate",
                format!(
                    "The {earlier} must be approved before the {gate} opens. Chain the approvals \
                     in the order of the stages, each on the one before:\n\n  \
                     update_run_id = aksfleet_gate_approval.<earlier>.update_run_id"
                ),
            )),
            _ => Ok(gate.clone()),
        }
    }

    /// Waits for the run to come to rest, but only briefly at each further approval.
    async fn pass_other_approvals(&mut self, goal: Goal) -> Result<(), Diagnostic> {
        let mut timer = ObstacleTimer::default();
        self.wait(|Snapshot { run, .. }| {
            let open = run.open_approvals().next().filter(|_| *run.state() != State::Stopping);
            goal.is_decided_by(run) || timer.has_run_out_on(open.map(ToString::to_string))
        })
        .await?;
        if goal.is_decided_by(self.run()) {
            return Ok(());
        }
        let detail = format!(
            "This gate is approved, but the run cannot complete without:\n\n{}\n\nSet \
             wait_for = \"completed\" on the last approval only, and make that one depend on the \
             others.",
            listed(self.run().open_approvals())
        );
        Err(self.error("is held at another gate", detail))
    }
}

fn earlier_approval<'a>(run: &'a Run, gate: &Gate) -> Option<&'a Gate> {
    run.open_approvals().find(|open| open.precedes(gate))
}

/// Times how long one and the same obstacle has been in the way.
#[derive(Default)]
struct ObstacleTimer(Option<(String, Instant)>);

impl ObstacleTimer {
    fn has_run_out_on(&mut self, obstacle: Option<String>) -> bool {
        if self.0.as_ref().map(|(known, _)| known) != obstacle.as_ref() {
            self.0 = obstacle.map(|obstacle| (obstacle, Instant::now()));
        }
        self.0.as_ref().is_some_and(|(_, since)| since.elapsed() > SHORT_WAIT)
    }
}
