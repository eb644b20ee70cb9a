//! Planning an upgrade: nothing, carrying on with the last request, or a new request.

use std::collections::BTreeSet;

use super::fields::{
    self, BEHIND_MEMBERS, CHANGES, PAUSED, RUN_IDS, SCOPE, STAGES, TARGETS, WAITING_FOR,
};
use super::record::{Order, Phase, Private, Record};
use super::survey::Survey;
use super::{account, directives, launch, propose, status};
use crate::arm::ResourceId;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::State;
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::rollouts::blocks::progress::{FAILED_MEMBERS, PENDING_GATES};
use crate::provider::rollouts::run::arguments::TRIGGERS;
use crate::provider::rollouts::run::{Rollout, scope, why_failed};
use crate::provider::schema::Timeout;
use crate::provider::schema::ids::{self, FLEET_ID, ID};
use crate::provider::session::errors::{failed_to, some_of};

pub type Plan<'a> = ResourcePlan<'a, Private>;

/// `before` is the prior state, or a tainted one, or null.
pub async fn modify(plan: &mut Plan<'_>, before: &Value) -> Result<(), Diagnostic> {
    for it in plan.fields.newer_uses(plan.config, plan.session.api()) {
        plan.report.extend(plan.session.too_new(&it.path.to_string(), it.since, it.path));
    }
    if FLEET_ID.of(&plan.planned).is_unknown() {
        // A fleet that is made again under its name is no reason to upgrade again.
        plan.replace.clear();
    }
    if plan.prior.is_null() || !plan.replace.is_empty() {
        plan.private = Private::default();
    }
    if !plan.replace.is_empty() {
        return Ok(());
    }
    let id = fields::id(&plan.planned);
    if !id
        .as_ref()
        .zip(ID.known(plan.prior))
        .is_some_and(|(new, old)| new.eq_ignore_ascii_case(old))
    {
        ID.set(&mut plan.planned, id.map_or(Value::Unknown, Value::from));
    }
    plan.private.order = None;
    let lifts_stop = before.is_set() && TRIGGERS.value(before) != TRIGGERS.value(&plan.planned);
    let request = fields::request(&plan.planned);
    match plan.private.record.clone() {
        Some(record) if Some(&record.request) == request.as_ref() => {
            carry_on(plan, record, lifts_stop).await
        }
        old => {
            if request.is_some() && request != fields::request(before) {
                abandon(plan, before, lifts_stop)?;
            }
            plan.planned = plan.fields.expecting_write(&plan.planned, false);
            CHANGES.set(&mut plan.planned, Value::Unknown);
            TARGETS.set(&mut plan.planned, Value::Unknown);
            STAGES.set(&mut plan.planned, Value::Unknown);
            SCOPE.set(&mut plan.planned, Value::Unknown);
            propose::new_request(plan, before, old, lifts_stop).await
        }
    }
}

/// Refuses to leave a request that is under way, or says that it is left unfinished.
fn abandon(plan: &mut Plan<'_>, before: &Value, lifts_stop: bool) -> Result<(), Diagnostic> {
    let Some(old) = fields::request(before) else { return Ok(()) };
    let (target, standing) =
        (old.target(old.version), WAITING_FOR.known(before).unwrap_or_default());
    let way_out = match Phase::of(before) {
        None | Some(Phase::Completed) => return Ok(()),
        Some(Phase::Paused | Phase::Failed) => None,
        Some(Phase::Stopped) if lifts_stop || standing.contains(status::DELETED) => None,
        Some(Phase::Stopped) => {
            Some("To lift that stop and abandon the run, also change triggers.")
        }
        _ => Some(
            "Undo the change, and let it complete. To abandon it, first apply paused = true on its own.",
        ),
    };
    if let Some(way_out) = way_out {
        let summary = format!("The upgrade to {target} is not over");
        return Err(Diagnostic::error(summary, standing).and(way_out));
    }
    let detail = "Its run is never resumed. The clusters that it has upgraded stay as they are.";
    plan.warn(Path::default(), &format!("The upgrade to {target} is abandoned"), detail);
    Ok(())
}

async fn carry_on(
    plan: &mut Plan<'_>,
    mut record: Record,
    lifts_stop: bool,
) -> Result<(), Diagnostic> {
    let kept = directives::approval_keys(&plan.planned, |_| true);
    record.spent.retain(|key| kept.contains(key));
    plan.report.extend(directives::leftovers(&plan.planned, &record));
    plan.private.record = Some(record.clone());
    let (phase, is_paused) =
        (Phase::of(plan.prior).unwrap_or(Phase::Running), PAUSED.is_true(&plan.planned));
    if phase == Phase::Completed {
        plan.report.extend(left_behind(plan.prior));
        return Ok(());
    }
    let is_due = match phase {
        Phase::Running => true,
        Phase::Waiting => is_paused,
        Phase::Paused | Phase::Failed => !is_paused,
        Phase::Stopped | Phase::Completed => false,
    };
    if !is_due && plan.planned == *plan.prior {
        plan.report.extend(standing(plan.prior));
        return Ok(());
    }

    plan.planned = plan.fields.expecting_write(&plan.planned, false);
    if record.hops.iter().all(|hop| hop.has_started) {
        RUN_IDS.set(&mut plan.planned, RUN_IDS.value(plan.prior).clone());
    }
    let lifts_stop = lifts_stop && phase == Phase::Stopped;
    plan.private.order =
        Some(Order { changes: None, resumes_failure: phase == Phase::Failed, lifts_stop });
    if status::is_spoiled(&plan.planned, &record) {
        plan.warn(Path::default(), "The apply fails", status::spoiled(&record));
        return Ok(());
    }
    let moves = !is_paused && (phase != Phase::Stopped || lifts_stop);
    match ids::known(&plan.planned, FLEET_ID) {
        Some(fleet) => preflight(plan, &fleet, &record, moves).await,
        None => Ok(()),
    }
}

/// Checks the blocks and, if the apply `moves` the run, the clusters that it has ahead of it.
async fn preflight(
    plan: &mut Plan<'_>,
    fleet: &ResourceId,
    record: &Record,
    moves: bool,
) -> Result<(), Diagnostic> {
    let session = plan.session;
    let (Ok(azure), Some(hop)) = (session.azure(Timeout::READ.of(&plan.planned)), record.current())
    else {
        return Ok(());
    };
    let members = scope::planned_members(session, &azure, fleet).await;
    let Some(members) = members.map_err(failed_to("list the members of", fleet))? else {
        return Ok(());
    };
    let strategy = scope::planned_strategy(session, &azure, &plan.planned).await;
    let strategy = strategy.map_err(failed_to("read the strategy in", fleet))?;
    let changes = fields::changes_in(CHANGES.value(plan.prior));
    let names: BTreeSet<_> = members.clusters.keys().chain(changes.keys()).cloned().collect();
    if let Some(strategy) = &strategy {
        directives::check(&plan.planned, record, &[strategy, &record.strategy], &names)?;
    }
    if !moves {
        return Ok(());
    }
    if let Some(strategy) = strategy.as_ref().filter(|_| !hop.has_started) {
        launch::check_gates(record, strategy)?;
    }
    let rollout = Rollout::find(session, azure.clone(), &hop.run_id(fleet)).await?;
    let run = rollout.as_ref().map(Rollout::run);
    let target = record.target(hop);
    if let Some(failed) = run
        .filter(|run| *run.state() == State::Failed && Phase::of(plan.prior) == Some(Phase::Failed))
    {
        plan.warn(
            Path::default(),
            &format!("The run for {target} has failed, and is to be resumed"),
            why_failed(failed),
        );
    }
    let survey = Survey::of(&azure, &session.clusters.reader(), members).await?;
    let (mut ahead, _) = survey.ahead(record, hop, &changes, run);
    launch::spare(
        &mut ahead,
        &directives::skips(&plan.planned, &target),
        &survey,
        &record.strategy,
    );
    let blocked = survey.blocked(&ahead, |name| launch::minds_busy(session, fleet, record, name));
    plan.report.extend(account::blocked(&plan.planned, &blocked, &target)?);
    Ok(())
}

/// The warning for a request that only a person moves on, or that goes on without us.
pub fn standing(state: &Value) -> Option<Diagnostic> {
    let (phase, detail) = Phase::of(state).zip(WAITING_FOR.known(state))?;
    let name = ids::NAME.known(state).unwrap_or_default();
    let warning =
        Diagnostic::warning(format!("The upgrade {name:?} is {}", phase.as_str()), detail);
    let failed = some_of(FAILED_MEMBERS.of(state).known().unwrap_or_default());
    let warning = if failed.is_empty() {
        warning
    } else {
        warning.and(format!("These members have failed: {failed}."))
    };
    let gate =
        PENDING_GATES.each(state).next().map(|(_, gate)| gate).filter(|_| phase == Phase::Waiting);
    Some(match gate {
        Some(gate) => {
            warning.and("To approve it, add this block:").and(directives::approval_hcl(gate))
        }
        None if phase == Phase::Running => warning.and("The next apply carries on."),
        None => warning,
    })
}

/// The warning for a completed request that has not taken every member along.
pub fn left_behind(state: &Value) -> Option<Diagnostic> {
    let behind = Some(some_of(BEHIND_MEMBERS.of(state).known()?)).filter(|it| !it.is_empty())?;
    let detail = format!(
        "The upgrade is completed, and these members are not at its version: {behind}. To upgrade them, change revision."
    );
    Some(Diagnostic::warning("Members are behind", detail))
}
