//! Why a plan is refused, and what to do about it.

use super::failure::{UNBLOCK, did_you_mean, no_such_gate};
use super::release;
use crate::fleet::engine::{Config, Refusal, Task};
use crate::fleet::lists::{by_cause, some_of};
use crate::plugin::Diagnostic;
use crate::provider::driver::blocks::approve::APPROVE;
use crate::provider::driver::blocks::gate::STAGE;
use crate::provider::driver::blocks::health_check::HEALTH_CHECK;
use crate::provider::driver::blocks::skip::SKIP;
use crate::provider::driver::common::{ROLL_BACK_TO, VERSION};
use crate::provider::driver::status::noun;
use crate::provider::schema::ids::NAME;

pub fn refusal(refusal: &Refusal, config: &Config, import_block: &str) -> Diagnostic {
    let noun = noun(config);
    let moved = |what: String| {
        Diagnostic::error("The fleet has changed since the plan", what).and(format!(
            "Nothing was started. Plan again, with a refresh. If this apply was to change them, \
             add them to the depends_on of the {noun}."
        ))
    };
    match refusal {
        Refusal::Foreign(run) => Diagnostic::error(
            "An upgrade of this name already exists",
            format!(
                "The run {run} has this upgrade's name and other stages, so it may be someone \
                 else's. Choose another name or, if the runs are yours, add this block with the \
                 address shown above:"
            ),
        )
        .and(import_block),
        Refusal::Unfit(why) => {
            let (summary, detail) = release::unfit(why);
            Diagnostic::error(format!("The release {:?} {summary}", config.name), detail)
        }
        Refusal::Unreleasable(why) => {
            Diagnostic::error(format!("The release {:?} cannot be made", config.name), why)
        }
        Refusal::NoSnapshot(revision, others) => {
            release::no_snapshot(revision, others).at(ROLL_BACK_TO)
        }
        Refusal::MembersMoved(names) if config.task == Task::Release => moved(format!(
            "These members are newly picked, no longer picked, or have another cluster or labels: \
             {}.",
            some_of(names)
        )),
        Refusal::MembersMoved(names) => moved(format!(
            "These members have left, or have another group, cluster, version or labels: {}.",
            some_of(names)
        )),
        Refusal::StagesMoved(now) => {
            moved(format!("The strategy's stages are now: {}.", now.outline().join(" > ")))
        }
        Refusal::Blocked(target, members) => {
            Diagnostic::error(format!("Clusters cannot be upgraded to {target}"), by_cause(members))
                .and(UNBLOCK)
        }
        Refusal::Downgrade(members) => {
            let lines =
                by_cause(members.iter().map(|(name, version)| (name, format!("runs {version}"))));
            Diagnostic::error("That version would be a downgrade", lines)
                .and(format!(
                    "AKS cannot go back. Set {VERSION} to the version that they run, or a later \
                     one."
                ))
                .at(VERSION)
        }
        Refusal::UnderWay(target) => Diagnostic::error(
            format!("The upgrade to {target} is not over"),
            "Its run has been set going since the refresh. Plan again, with a refresh, to queue \
             the new request behind it.",
        ),
        Refusal::Stopped(target) => Diagnostic::error(
            format!("The {noun} to {target} is not over"),
            "A person has stopped its run. To lift that stop and abandon the run, also change \
             triggers.",
        ),
        Refusal::NoSuchGate(index, target, why) => {
            Diagnostic::error(format!("The run for {target} has no such gate"), no_such_gate(why))
                .at(APPROVE.then(*index, STAGE))
        }
        Refusal::NoGateToCheck(index, why) => Diagnostic::error(
            "The stages have no such approval gate for the health check",
            no_such_gate(why),
        )
        .and(
            "A check opens a before_gate or an after_gate of type Approval. Add one, or correct \
             the check.",
        )
        .at(HEALTH_CHECK.then(*index, STAGE)),
        Refusal::NoSuchPart(index, target, skip, guess) => {
            let detail = format!("Correct the block, or remove it.{}", did_you_mean(guess));
            Diagnostic::error(format!("The run for {target} has no {skip}"), detail)
                .at(SKIP.then(*index, NAME))
        }
    }
}
