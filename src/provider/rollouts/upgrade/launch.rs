//! Writing the run of a hop, and keeping it to the members and gates that the plan showed.

use std::collections::{BTreeMap, BTreeSet};

use super::fields;
use super::record::{Hop, Record};
use super::survey::Survey;
use crate::arm::{ResourceId, Write};
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{Run, Skip, SkipKind};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{self, Call};
use crate::provider::rollouts::run::{Rollout, listed, misplaced_members, scope};
use crate::provider::session::Session;
use crate::provider::session::errors::failed_to;

/// Refuses stages that have lost a gate since the request was planned.
pub fn check_gates(record: &Record, strategy: &Strategy) -> Result<(), Diagnostic> {
    let lost = record.strategy.gates_missing_from(strategy);
    if lost.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "The plan for this upgrade showed gates that its stages no longer have:\n\n{}",
        listed(lost)
    );
    Err(Diagnostic::error("The next run would pass by a gate", detail).and(
        "Put them back. To go on without them, apply paused = true, and then change revision and \
         set paused = false.",
    ))
}

/// Whether a busy cluster is blocked. After our own run, join or edit, one is busy for a while.
pub fn minds_busy(session: &Session, fleet: &ResourceId, record: &Record, member: &str) -> bool {
    record.hops.iter().all(|hop| !hop.has_started) && !session.pending.changes_member(fleet, member)
}

/// Takes out of `members` those that `skips` spare.
pub fn spare(members: &mut Vec<&String>, skips: &[Skip], survey: &Survey, strategy: &Strategy) {
    let places = strategy.places(&survey.fleet.members).unwrap_or_default();
    let place = |name: &str| places.get(name).and_then(|all| all.first());
    members.retain(|name| !skips.iter().any(|skip| skip.covers(name, place(name))));
}

/// The hop's run as the arguments in `value` have it. `written` is one that has not started.
pub async fn write<'a>(
    call: &Call<'a>,
    value: &Value,
    id: &ResourceId,
    record: &Record,
    hop: &Hop,
    written: Option<Rollout<'a>>,
) -> Result<(Rollout<'a>, Strategy), Diagnostic> {
    let Call { session, azure, .. } = call;
    let strategy = scope::planned_strategy(session, azure, value)
        .await
        .map_err(failed_to("read the strategy of", id))?;
    let strategy = strategy.ok_or_else(|| {
        Diagnostic::error("No such update strategy", "It is gone, or cannot be read. Plan again.")
    })?;
    check_gates(record, &strategy)?;
    let put = Write::put(id, fields::run_body(value, &record.request, hop.version));
    let put = match &written {
        None => Some(put.if_absent()),
        // A write would forget what has been skipped in it, perhaps by a person.
        Some(old) if !old.run().requested_skips().is_empty() => None,
        Some(old) => Some(put.if_match(old.body()["eTag"].as_str().unwrap_or("*"))),
    };
    if let Some(put) = put {
        let outcome = match azure.arm.write(put, &azure.deadline).await {
            Ok(accepted) => lifecycle::finish_put(azure, id, &accepted).await.map(drop),
            // Perhaps only our own reply was lost. What is there is checked below.
            Err(refused) if refused.error.is_precondition_failed() => Ok(()),
            Err(refused) => Err(refused.error),
        };
        outcome.map_err(failed_to("write", id))?;
        lifecycle::find_new(azure, id, lifecycle::VISIBILITY_LAG)
            .await
            .map_err(failed_to("read", id))?;
    }
    let rollout = Rollout::open(session, azure.clone(), id).await?;
    let (update, copy) = (rollout.run().update(), Strategy::from_arm(rollout.body()).ok());
    let is_ours =
        update.version == hop.version && update.kind.eq_ignore_ascii_case(record.request.kind());
    if !is_ours || copy.map(|it| it.outline()) != Some(strategy.outline()) {
        let detail = "Its upgrade or its stages are not those of the configuration, so it was not \
                      started. Delete that run, and apply again.";
        return Err(rollout.error("is not as it should be", detail));
    }
    Ok((rollout, strategy))
}

/// The skips that leave a run with only `wanted`, each in the stage that the plan showed, and why
/// each of those is left out that is somewhere else. Stages that come after the last with any work
/// guard nothing, and one with no work needs no wait. Every other gate stays.
pub fn confine(
    run: &Run,
    strategy: &Strategy,
    survey: &Survey,
    wanted: &[&String],
    stage_of: impl Fn(&str) -> Option<String>,
) -> (Vec<Skip>, BTreeMap<String, String>) {
    let misplaced = misplaced_members(run, strategy, &survey.fleet);
    let wanted: BTreeSet<_> = wanted.iter().copied().collect();
    let (kept, others): (Vec<_>, Vec<_>) = run.members().into_iter().partition(|it| {
        wanted.contains(&it.name)
            && !misplaced.contains(&it.name)
            && stage_of(&it.name).as_ref() == Some(&it.stage)
    });
    let names: BTreeSet<_> = kept.iter().map(|member| &member.name).collect();
    let moved = (&wanted - &names)
        .into_iter()
        .map(|name| (name.clone(), "is no longer where the plan showed it".to_owned()));

    let has_work: BTreeSet<_> = kept.iter().map(|member| &member.stage).collect();
    let last = strategy.stages.iter().rposition(|stage| has_work.contains(&stage.own.name));
    let (leading, trailing) =
        strategy.stages.split_at(last.map_or(strategy.stages.len(), |at| at + 1));
    let skip = |kind, name: &String| Skip { kind, name: name.clone() };
    let stages = trailing.iter().map(|stage| skip(SkipKind::Stage, &stage.own.name));
    let idle = leading
        .iter()
        .filter(|it| it.after_stage_wait_in_seconds > 0 && !has_work.contains(&it.own.name));
    let waits = idle.map(|stage| skip(SkipKind::AfterStageWait, &stage.own.name));
    let members =
        others.iter().filter(|it| trailing.iter().all(|stage| stage.own.name != it.stage));
    let members = members.map(|member| skip(SkipKind::Member, &member.name));
    (members.chain(waits).chain(stages).collect(), moved.collect())
}
