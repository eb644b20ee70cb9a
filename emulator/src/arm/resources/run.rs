//! An update run as an ARM object: its definition and its actions.

use serde_json::Value;

use super::all_differ;
use super::strategy::{self, STAGES, STRATEGY};
use crate::api::id::{Kind, ResourceId};
use crate::api::version::Api;
use crate::arm::Arm;
use crate::arm::rollout::{Run, State, Target};
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;

fn check_update(update: &Value) -> ArmResult<()> {
    require(
        (update["upgrade"]["type"] == "NodeImageOnly") != update.has("/upgrade/kubernetesVersion"),
        "Full and ControlPlaneOnly need a kubernetesVersion, and NodeImageOnly takes none.",
    )?;
    let images = update.items("/nodeImageSelection/customNodeImageVersions");
    require(
        (update["nodeImageSelection"]["type"] == "Custom") != images.is_empty(),
        "customNodeImageVersions goes with the type Custom, and only with that.",
    )?;
    let families =
        images.iter().filter_map(|image| image.text("/version")).map(Target::image_family);
    require(all_differ(families), "customNodeImageVersions may name each image family once.")
}

impl Arm {
    pub(super) fn prepare_run(&mut self, id: &ResourceId, body: &mut Value) -> ArmResult<()> {
        if self.runs.contains_key(id) {
            self.require_state(id, "changed", &[State::NotStarted])?;
        }
        check_update(&body["properties"]["managedClusterUpdate"])?;
        if let Some(named) = self.referenced_strategy(id, body)? {
            require(!body.has(STAGES), "updateStrategyId and strategy cannot both be set.")?;
            body.set(STRATEGY, named["properties"]["strategy"].clone());
        } else if body.has(STRATEGY) {
            strategy::prepare(body)?;
        }
        let target = Target::new(&body["properties"]["managedClusterUpdate"]);
        let members: Vec<_> = self.store.children(id, Kind::Member).collect();
        let run = Run::plan(id, target, body.items(STAGES), &members);
        body.set("/properties/status", run.status());
        self.runs.insert(id.clone(), run);
        Ok(())
    }

    fn require_state(&self, id: &ResourceId, verb: &str, allowed: &[State]) -> ArmResult<()> {
        match self.runs.get(id).map(Run::state).filter(|state| !allowed.contains(state)) {
            Some(state) => {
                Err(ArmError::not_allowed(format!("A run that is {state:?} cannot be {verb}.")))
            }
            None => Ok(()),
        }
    }

    /// Answers with the run as it was before, like the service.
    pub(in crate::arm) fn start_run(&mut self, id: &ResourceId, api: Api) -> ArmResult<Value> {
        self.require_state(id, "started", &[State::NotStarted, State::Stopped, State::Failed])?;
        let before = self.show(id, api)?;
        self.change_run(id, Run::start);
        Ok(before)
    }

    pub(in crate::arm) fn stop_run(&mut self, id: &ResourceId, api: Api) -> ArmResult<Value> {
        self.require_state(id, "stopped", &[State::Running, State::Pending, State::Skipped])?;
        self.change_run(id, |run, _| run.stop());
        self.publish_runs();
        self.show(id, api)
    }

    pub(in crate::arm) fn skip_in_run(
        &mut self,
        id: &ResourceId,
        api: Api,
        body: &Value,
    ) -> ArmResult<Value> {
        let mut allowed = vec![State::NotStarted, State::Running, State::Pending];
        if !self.settings.rules.refuse_skip_when_halted {
            allowed.extend([State::Stopped, State::Failed]);
        }
        self.require_state(id, "given skips", &allowed)?;
        self.change_run(id, |run, arm| run.skip(arm, body.items("/targets"))).transpose()?;
        self.publish_runs();
        self.show(id, api)
    }
}
