//! `provider::aksfleet::upgrade_report`.

use super::details::{
    APPROVALS, APPROVED_AT, ESTIMATED_END, HEALTH, HOPS, MEMBERS, OPENED_BY, PERSON, PROGRESS,
    REASON,
};
use super::fields::{self, BEHIND_MEMBERS, CHANGES, CLUSTERS, GATES, STAGES, TARGETS, WAITING_FOR};
use crate::fleet::run::GateAddress;
use crate::fleet::upgrade::report::{Gate, Member, Progress, Report};
use crate::plugin::{Function, FunctionError, Signature, Type, Value};
use crate::provider::driver::blocks::approve::REFERENCE;
use crate::provider::driver::blocks::gate::{self, PENDING_GATES, STAGE, TYPE};
use crate::provider::driver::blocks::target::TARGET;
use crate::provider::driver::common::{PLACEMENT_ID, STATE};
use crate::provider::health::signals::{MESSAGE, VERDICT};
use crate::provider::schema::functions::{argument, open_parameter};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Field, Fields};

const DESCRIPTION: &str = "\
Gives Markdown for a pull request or a job summary: each stage's progress, the estimated end, the \
verdicts of the health checks, the gates that were passed, the members that need attention, and a \
Mermaid chart. Names and other texts are escaped.

The report is unknown in a plan that changes the upgrade, and says where it stands after the apply. \
To report the plan itself, pass an object with only `name`, `targets`, `changes` and `stages`, and \
for a release `placement_id`.

An upgrade with a `prometheus` block has a sensitive `bearer_token`, so the CLI takes its report for \
sensitive too. The report never holds that token: wrap the call in `nonsensitive`.";

pub struct UpgradeReport;

impl Function for UpgradeReport {
    fn signature(&self) -> Signature {
        Signature {
            summary: "Describes an upgrade or a release in Markdown.",
            description: DESCRIPTION,
            parameters: vec![open_parameter(
                "upgrade",
                "An `aksfleet_upgrade` or `aksfleet_release` resource, or a part of one.",
            )],
            returns: Type::String,
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let upgrade = argument(arguments, 0, |given| match given {
            Value::Unknown => Ok(None),
            _ if [CHANGES.name, STAGES.name]
                .iter()
                .all(|name| given.entries().any(|it| it.0 == *name)) =>
            {
                let is_release = given.entries().any(|it| it.0 == PLACEMENT_ID.name);
                let name = Field::output(NAME, "");
                Ok(Some((
                    Fields::new(fields::exports("", "")).and([name]).clean(given),
                    is_release,
                )))
            }
            _ => Err("Give a whole aksfleet_upgrade or aksfleet_release resource, such as \
                         aksfleet_upgrade.main."
                .to_owned()),
        })?;
        Ok(upgrade
            .as_ref()
            .and_then(|(value, is_release)| read(value, *is_release))
            .map_or(Value::Unknown, |report| report.markdown().into()))
    }
}

fn read(upgrade: &Value, is_release: bool) -> Option<Report> {
    Some(Report {
        is_release,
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
        members: Some(MEMBERS.value(upgrade))
            .filter(|it| !it.is_unknown())?
            .entries()
            .map(|(name, it)| Some((name.to_owned(), member(it)?)))
            .collect::<Option<_>>()?,
        estimated_end: ESTIMATED_END.of(PROGRESS.of(upgrade)).parse().optional()?,
        health: HEALTH.read(upgrade, |it| {
            Some([
                gate::address(it)?.to_string(),
                VERDICT.of(it).parse().known()?,
                MESSAGE.of(it).parse().known()?,
            ])
        })?,
        approvals: APPROVALS.read(upgrade, approval)?,
        behind: BEHIND_MEMBERS.of(upgrade).or_default()?.into_iter().collect(),
    })
}

fn member(member: &Value) -> Option<Member> {
    Some(Member {
        stage: STAGE.of(member).parse().optional()?.filter(|_| !HOPS.value(member).is_empty()),
        state: STATE.of(member).keyword().known()?,
        reason: REASON.of(member).parse().optional()?,
    })
}

fn approval(approval: &Value) -> Option<[String; 4]> {
    let by = match (OPENED_BY.known(approval)?, PERSON.known(approval), REFERENCE.known(approval)) {
        (_, Some(person), _) => person.to_owned(),
        (_, _, Some(reference)) => format!("an approve block, {reference}"),
        ("Approve", ..) => "an approve block".to_owned(),
        ("HealthCheck", ..) => "its health check".to_owned(),
        ("Schedule", ..) => "its schedule".to_owned(),
        _ => "a person".to_owned(),
    };
    let (target, at) =
        (TARGET.of(approval).parse().known()?, APPROVED_AT.of(approval).parse().or_default()?);
    Some([target, gate::address(approval)?.to_string(), at, by])
}

fn gate(gate: &Value) -> Option<Gate> {
    let GateAddress { position, display_name } = gate::address(gate)?;
    Some(Gate { position, display_name, kind: TYPE.of(gate).parse().known()? })
}
