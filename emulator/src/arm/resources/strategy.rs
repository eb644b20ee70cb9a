use serde_json::Value;

use super::all_differ;
use crate::api::id::ResourceId;
use crate::arm::Arm;
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;

pub(super) const STRATEGY: &str = "/properties/strategy";
pub(super) const STAGES: &str = "/properties/strategy/stages";

/// The strategy that a run or a profile names.
pub(super) fn referenced_by(body: &Value) -> Option<ResourceId> {
    ResourceId::parse(body.text("/properties/updateStrategyId")?)
}

/// Checks the stages of a strategy or a run.
pub(super) fn prepare(body: &mut Value) -> ArmResult<()> {
    let stages = body.items(STAGES);
    let groups = || stages.iter().flat_map(|stage| stage.items("/groups"));
    require(!stages.is_empty(), "A strategy needs at least one stage.")?;
    require(all_differ(stages.iter().map(|stage| &stage["name"])), "Stage names must be unique.")?;
    require(
        all_differ(groups().map(|group| &group["name"])),
        "A group may appear only once in a strategy.",
    )?;
    require(
        stages.iter().all(|stage| stage.has("/groups") || stage.has("/memberSelector")),
        "A stage needs a group or a memberSelector.",
    )?;
    stages.iter().chain(groups()).try_for_each(check_gates)?;
    for stage in body.items_mut(STAGES) {
        stage.set_default("/afterStageWaitInSeconds", 0);
    }
    Ok(())
}

fn check_gates(scope: &Value) -> ArmResult<()> {
    let is_scheduled = |gate: &Value| gate["type"] == "ScheduledStart";
    let (before, after) = (scope.items("/beforeGates"), scope.items("/afterGates"));
    require(
        !after.iter().any(is_scheduled),
        "A ScheduledStart gate is allowed only in beforeGates.",
    )?;
    require(
        before
            .iter()
            .chain(after)
            .all(|gate| is_scheduled(gate) == gate.has("/scheduledStartConfiguration")),
        "scheduledStartConfiguration goes with a ScheduledStart gate, and only with that.",
    )
}

impl Arm {
    /// The stored strategy that `body` names, which must be in the same fleet as `id`.
    pub(super) fn referenced_strategy(
        &self,
        id: &ResourceId,
        body: &Value,
    ) -> ArmResult<Option<&Value>> {
        let Some(strategy) = referenced_by(body) else { return Ok(None) };
        require(
            strategy.fleet() == id.fleet(),
            "updateStrategyId must name a strategy of the same fleet.",
        )?;
        let missing =
            || ArmError::invalid(format!("The update strategy '{strategy}' was not found."));
        self.store.get(&strategy).map(Some).ok_or_else(missing)
    }
}
