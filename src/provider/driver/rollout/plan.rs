//! Planning an upgrade or a release: asking the engine, and showing its answer in values that bind
//! the apply.

use jiff::Timestamp;

use super::details::{self, HEALTH, MEMBERS};
use super::fields::{CHANGES, REVISION, SCOPE, STAGES, TARGETS};
use super::kind::{Context, Plan, Rollout};
use super::private::{Planned, Private};
use super::{exports, refresh};
use crate::fleet::engine::{self, Config, Contract, Finding, Rest, Snapshot, Step, Task};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::driver::blocks::health_check::{self, HEALTH_CHECK};
use crate::provider::driver::{Depth, Status, words};
use crate::provider::health::refuse_queries;
use crate::provider::lifecycle::{RECOVERY, State, UNREADABLE_PRIVATE, import_block};
use crate::provider::schema::Timeout;
use crate::provider::schema::ids::{self, ID};

pub fn unreadable() -> Diagnostic {
    let detail = "It holds the contract of the last request. Without that, only paused = true and \
        a destroy work.";
    Diagnostic::error(UNREADABLE_PRIVATE, detail).and(RECOVERY)
}

/// `before` is the state that this plan follows on: the prior one, or one that a create replaces.
pub async fn modify<R: Rollout>(
    rollout: &R,
    plan: &mut Plan<'_>,
    before: Option<State<Private>>,
) -> Result<(), Diagnostic> {
    for it in plan.fields.newer_uses(plan.config, plan.session.api()) {
        plan.report.extend(plan.session.too_new(&it.path.to_string(), it.since, it.path));
    }
    let id = R::id(&plan.planned);
    if !id
        .as_ref()
        .zip(ID.known(plan.prior))
        .is_some_and(|(new, old)| new.eq_ignore_ascii_case(old))
    {
        ID.set(&mut plan.planned, id.clone().map_or(Value::Unknown, Value::from));
    }
    let is_damaged = before.as_ref().is_some_and(|it| it.private.is_damaged());
    let mut config = R::config(&plan.planned);
    if is_damaged && !config.is_paused {
        if plan.prior.is_null() {
            return Err(unreadable());
        }
        // An error here would also fail the plan that the CLI makes before a destroy.
        plan.warn(Path::default(), "The apply fails", unreadable().detail);
        plan.planned = plan.fields.expecting_write(&plan.planned, false);
        return Ok(());
    }

    let before = before.filter(|_| !is_damaged);
    let inherited = before.as_ref().and_then(|it| it.private.planned.clone());
    let scope = inherited.as_ref().map_or_else(
        || before.as_ref().and_then(|it| SCOPE.known(&it.value).map(str::to_owned)),
        |it| it.scope.clone(),
    );
    let mut snapshot = Snapshot::default();
    let (mut earlier, mut preflight) = (None, Ok(R::Preflight::default()));
    if let Ok(azure) = plan.session.azure(Timeout::READ.of(&plan.planned)) {
        let context =
            Context { session: plan.session, azure, value: &plan.planned, is_shared: true };
        if let Some(before) = &before {
            let (own, mut service) = (R::config(&before.value), rollout.service(context.clone()));
            let (contract, import) = refresh::contract_of(before, &own, &mut *service).await?;
            (earlier, config.is_import) = (Some(contract), import.is_some());
        }
        if is_damaged && plan.prior.is_set() {
            config.request = None;
        }
        preflight = read(rollout, context, earlier.as_ref(), &config, &mut snapshot).await?;
    }
    let earlier = earlier.or_else(|| before.as_ref()?.private.contract.clone());
    let baseline = before.as_ref().and_then(|it| it.private.baseline.clone());
    snapshot.baseline = baseline.clone().map(|mut it| {
        it.strategy.take_if(|_| !keeps_strategy(rollout, plan));
        it
    });
    // An unknown revision leaves `scope` unknown, and then only a baseline can hold the apply.
    let may_be_unchanged = REVISION.of(&plan.planned).is_unknown() && before.is_some();
    config.is_blind |= inherited.is_some_and(|it| it.is_blind)
        || (may_be_unchanged && baseline.is_none())
        || (R::PARENT.of(&plan.planned).is_unknown() && before.is_some());

    let advice = import_block(&format!("aksfleet_{}", R::NOUN), id.unwrap_or_default());
    let planned = engine::plan(&config, earlier.clone(), &snapshot, Timestamp::now());
    let planned = planned.map_err(|refusal| words::refusal(&refusal, &config, &advice))?;
    let is_unplanned = config.request.is_none() || !planned.contract.serves(&config);
    let preflight = match preflight {
        Err(error) if !config.is_paused && (is_unplanned || planned.step == Step::Read) => {
            return Err(error);
        }
        preflight => preflight.unwrap_or_default(),
    };
    check_queries(plan, &planned, &config).await?;
    let is_blind = is_unplanned && !config.is_import && !config.is_paused;
    if plan.prior.is_set() && is_blind && lacks_values::<R>(plan, &config, &snapshot) {
        // The apply of an update could not tell that its plan was blind. That of a replacement can.
        plan.replace.push(SCOPE.into());
        SCOPE.set(&mut plan.planned, Value::Unknown);
    }
    show(plan, &planned, &config, &snapshot, scope.as_deref(), may_be_unchanged);
    R::review(plan, &planned, &snapshot, preflight);

    let ends_runs =
        config.is_paused || before.is_none() || R::PARENT.of(&plan.planned).is_unknown();
    let successor = plan
        .prior
        .is_null()
        .then(|| (ids::NAME.known(&plan.planned).map(str::to_owned), ends_runs));
    let import = before.as_ref().and_then(|it| it.private.import);
    let planned = Some(Planned { contract: planned.contract, scope, is_blind, successor });
    plan.private = Private { contract: earlier, baseline, import, planned, ..Private::default() };
    Ok(())
}

/// Tries the Prometheus queries that are new, or that a new request will need. Nothing that stops a
/// run waits for that.
async fn check_queries(
    plan: &Plan<'_>,
    planned: &engine::Plan,
    config: &Config,
) -> Result<(), Diagnostic> {
    let is_due = plan.prior.is_null()
        || plan.surely_changes(HEALTH_CHECK)
        || (planned.is_new && planned.contract.current().is_some());
    let is_stop = config.is_paused || planned.findings.contains(&Finding::Reverted);
    let azure = plan.session.azure(Timeout::READ.of(&plan.planned)).ok();
    let Some(azure) = azure.filter(|_| is_due && !is_stop) else { return Ok(()) };
    for (index, signals) in health_check::signals(&plan.planned) {
        refuse_queries(&azure, &signals, &Path::to(HEALTH_CHECK).index(index)).await?;
    }
    Ok(())
}

/// The inner error says that only the fleet could not be read, since a stop does without that.
async fn read<R: Rollout>(
    rollout: &R,
    context: Context<'_>,
    earlier: Option<&Contract>,
    config: &Config,
    snapshot: &mut Snapshot,
) -> Result<Result<R::Preflight, Diagnostic>, Diagnostic> {
    let (none, mut service) = (Contract::default(), rollout.service(context.clone()));
    let contract = earlier.unwrap_or(&none);
    service.read_runs(contract, config, snapshot).await?;
    if config.request.is_none() && earlier.is_none() {
        return Ok(Ok(Default::default()));
    }
    let is_queued = contract.current_run().is_some_and(|it| it.is_moving)
        && config.task == Task::Upgrade
        && !config.is_paused;
    let is_new = match contract.request == config.request {
        true => !contract.deferred.is_empty() || config.catches_up,
        false => !is_queued,
    };
    let Context { session, azure, .. } = &context;
    if is_new && let Err(error) = session.pending.members_at_rest(&azure.deadline).await {
        return Err(Diagnostic::error(format!("Cannot plan the {}", R::NOUN), error.to_string()));
    }
    let offers = config.request.as_ref().and_then(|it| it.version).filter(|_| is_new);
    match service.read_fleet(Depth { as_planned: true, offers, ..Depth::CLUSTERS }).await {
        Ok(fleet) => snapshot.renew(fleet),
        Err(error) => return Ok(Err(error)),
    }
    Ok(rollout.preflight(context, (contract, config), is_new, snapshot).await)
}

/// Whether the stages come from the strategy that the refresh read, and this plan leaves that
/// alone.
fn keeps_strategy<R: Rollout>(rollout: &R, plan: &Plan<'_>) -> bool {
    R::STRATEGY.of(&plan.planned).is_known()
        && !plan.changes(R::STRATEGY)
        && !rollout.writes_strategy(plan)
}

/// Whether the apply's own plan may know more than this one.
fn lacks_values<R: Rollout>(plan: &Plan<'_>, config: &Config, snapshot: &Snapshot) -> bool {
    let stages = snapshot.fleet.as_ref().and_then(|fleet| fleet.strategy.as_ref());
    let is_known_strategy = stages.is_some()
        || (R::STRATEGY.of(&plan.planned).is_known() && !plan.session.pending.has_refreshed());
    config.is_blind || config.request.is_none() || !is_known_strategy
}

fn show(
    plan: &mut Plan<'_>,
    planned: &engine::Plan,
    config: &Config,
    snapshot: &Snapshot,
    scope: Option<&str>,
    may_be_unchanged: bool,
) {
    let engine::Plan { contract, is_new, is_recovered, step, findings } = planned;
    let is_create = plan.prior.is_null();
    let is_due = planned.is_due();
    let is_update =
        is_due || plan.planned != *plan.prior || (config.is_import && contract.current().is_some());
    if is_update {
        plan.planned = plan.fields.expecting_write(&plan.planned, false);
    }
    // A paused apply starts nothing, so no value needs to hold it, and none may make it fail.
    let is_open = config.is_paused || may_be_unchanged;
    let shows_changes =
        *is_new && !is_create && !is_open && !is_recovered && plan.replace.is_empty();
    if *is_new || is_create || (is_update && is_open && contract.request != config.request) {
        CHANGES.set(&mut plan.planned, Value::Unknown);
        TARGETS.set(&mut plan.planned, Value::Unknown);
        STAGES.set(&mut plan.planned, Value::Unknown);
        // With `create_before_destroy` the successor comes to its contract from the runs alone.
        let has_runs = contract.runs().next().is_some() && contract.request == config.request;
        let pinned = match scope {
            _ if is_open && (*is_new || !is_create || config.is_paused) => None,
            Some(_) if !is_new && has_runs => None,
            Some(kept) if !is_new => Some(kept.to_owned()),
            _ => Some(exports::scope(contract)),
        };
        SCOPE.set(&mut plan.planned, pinned.map_or(Value::Unknown, Value::from));
    }
    if shows_changes {
        exports::of_request(&mut plan.planned, contract);
    }

    if is_update && CHANGES.value(&plan.planned).is_wholly_known() {
        let prior = if *is_new { &Value::Null } else { MEMBERS.value(plan.prior) };
        MEMBERS.set(&mut plan.planned, details::planned_members(contract, prior));
    }
    if is_update && HEALTH_CHECK.value(&plan.planned).is_empty() {
        HEALTH.set(&mut plan.planned, Value::List(Vec::new()));
    }

    let status = Status { contract, config, snapshot, step: step.clone() };
    let is_pinned = is_create && scope.is_none() && plan.replace.is_empty();
    if planned.sets_out() {
        plan.report.extend(words::account(contract, config, snapshot, !shows_changes));
        let is_new_fleet = snapshot.fleet.as_ref().is_some_and(|fleet| fleet.is_new);
        plan.report.extend(words::deferred(contract, is_pinned && is_new_fleet));
    }
    plan.report.extend(findings.iter().filter_map(|it| words::finding(it, &status, is_pinned)));
    match step {
        Step::Fail(failure) => {
            let warning = words::halt(failure, &status).into_warning();
            plan.report.push(warning.and("The apply fails while that lasts."));
        }
        Step::Done(rest) if !is_update || matches!(rest, Rest::Unproven(_)) => {
            plan.report.extend(words::standing(&status));
        }
        // The refresh has read the checks as they were before this plan.
        Step::Measure(_) if !plan.surely_changes(HEALTH_CHECK) => {
            plan.report.extend(words::soaks(&status))
        }
        _ => {}
    }
}
