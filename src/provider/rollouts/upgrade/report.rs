//! `provider::aksfleet::upgrade_report`.

use super::fields::{
    self, BEHIND_MEMBERS, CHANGES, CLUSTERS, GATES, STAGE_PROGRESS, STAGES, TARGETS, WAITING_FOR,
};
use crate::fleet::rollout::Position;
use crate::fleet::upgrade::report::{Gate, Progress, Report};
use crate::plugin::{Function, FunctionError, Signature, Type, Value};
use crate::provider::rollouts::blocks::progress::{
    DISPLAY_NAME, FAILED_MEMBERS, GROUP, PENDING_GATES, SKIPPED_MEMBERS, STAGE, TIMING, TYPE,
};
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::schema::functions::{argument, open_parameter};
use crate::provider::schema::ids::NAME;

const DESCRIPTION: &str = "\
Gives Markdown for a pull request or a job summary: a table of the stages with their counts, the \
members that need attention, and a Mermaid chart of the stages and gates. Names and other texts are \
escaped.

The report is unknown in a plan that changes the upgrade, and says where it stands after the apply. \
To report the plan itself, pass an object with only `name`, `targets`, `changes` and `stages`.";

pub struct UpgradeReport;

impl Function for UpgradeReport {
    fn signature(&self) -> Signature {
        Signature {
            summary: "Describes an upgrade in Markdown.",
            description: DESCRIPTION,
            parameters: vec![open_parameter(
                "upgrade",
                "An `aksfleet_upgrade` resource, or a part of one.",
            )],
            returns: Type::String,
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let upgrade =
            argument(arguments, 0, |given| match given {
                Value::Unknown => Ok(None),
                _ if [CHANGES.name, STAGES.name]
                    .iter()
                    .all(|name| given.entries().any(|it| it.0 == *name)) =>
                {
                    Ok(Some(fields::all().clean(given)))
                }
                _ => Err("Give a whole aksfleet_upgrade resource, such as aksfleet_upgrade.main."
                    .to_owned()),
            })?;
        Ok(upgrade
            .as_ref()
            .and_then(read)
            .map_or(Value::Unknown, |report| report.markdown().into()))
    }
}

fn read(upgrade: &Value) -> Option<Report> {
    Some(Report {
        name: NAME.of(upgrade).parse().or_default()?,
        targets: TARGETS.of(upgrade).or_default()?,
        changes: CHANGES.of(upgrade).or_default()?,
        stages: STAGES.read(upgrade, |stage| {
            NAME.of(stage).parse().known().zip(CLUSTERS.of(stage).or_default())
        })?,
        gates: STAGES
            .read(upgrade, |stage| GATES.read(stage, gate))?
            .into_iter()
            .flatten()
            .collect(),
        progress: match STATE.of(upgrade).optional()? {
            Some(_) => Some(progress(upgrade)?),
            None => None,
        },
    })
}

fn progress(upgrade: &Value) -> Option<Progress> {
    Some(Progress {
        state: STATE.of(upgrade).parse().known()?,
        waiting_for: WAITING_FOR.of(upgrade).parse().optional()?,
        pending_gates: PENDING_GATES.read(upgrade, gate)?,
        failed: FAILED_MEMBERS.of(upgrade).or_default()?.into_iter().collect(),
        skipped: SKIPPED_MEMBERS.of(upgrade).or_default()?.into_iter().collect(),
        stages: STAGE_PROGRESS.of(upgrade).or_default()?,
        behind: BEHIND_MEMBERS.of(upgrade).or_default()?.into_iter().collect(),
    })
}

fn gate(gate: &Value) -> Option<Gate> {
    let position = Position {
        stage: STAGE.of(gate).parse().known()?,
        group: GROUP.of(gate).parse().optional()?,
        timing: TIMING.of(gate).keyword().known()?,
    };
    Some(Gate {
        position,
        display_name: DISPLAY_NAME.of(gate).parse().optional()?,
        kind: TYPE.of(gate).parse().known()?,
    })
}
