//! Planning an upgrade: asking the engine, and showing its answer in values that bind the apply.

use jiff::Timestamp;

use super::blocks::{self, HEALTH_CHECK};
use super::details::{self, HEALTH, MEMBERS};
use super::exports::{self, Status};
use super::fields::{self, CHANGES, REVISION, SCOPE, STAGES, TARGETS};
use super::preflight::Preflight;
use super::private::{Planned, Private};
use super::refresh::{self, CLUSTERS};
use super::{config, words};
use crate::fleet::engine::{self, Config, Contract, Finding, Rest, Snapshot, Step};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::health::refuse_queries;
use crate::provider::lifecycle::{RECOVERY, ResourcePlan, State, UNREADABLE_PRIVATE, import_block};
use crate::provider::rollouts::blocks::stages::STRATEGY_ID;
use crate::provider::rollouts::driver::{Depth, Reader};
use crate::provider::schema::Timeout;
use crate::provider::schema::ids::{self, FLEET_ID, ID};

pub type Plan<'a> = ResourcePlan<'a, Private>;

pub fn unreadable() -> Diagnostic {
    let detail =
        "It holds the upgrade's contract. Without that, only paused = true and a destroy work.";
    Diagnostic::error(UNREADABLE_PRIVATE, detail).and(RECOVERY)
}

/// `before` is the state that this plan follows on: the prior one, or one that a create replaces.
pub async fn modify(plan: &mut Plan<'_>, before: Option<State<Private>>) -> Result<(), Diagnostic> {
    for it in plan.fields.newer_uses(plan.config, plan.session.api()) {
        plan.report.extend(plan.session.too_new(&it.path.to_string(), it.since, it.path));
    }
    let id = fields::id(&plan.planned);
    if !id
        .as_ref()
        .zip(ID.known(plan.prior))
        .is_some_and(|(new, old)| new.eq_ignore_ascii_case(old))
    {
        ID.set(&mut plan.planned, id.clone().map_or(Value::Unknown, Value::from));
    }
    let is_damaged = before.as_ref().is_some_and(|it| it.private.is_damaged());
    let mut config = config::read(&plan.planned);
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
    let (mut earlier, mut preflight) = (None, Ok(Preflight::default()));
    if let Ok(azure) = plan.session.azure(Timeout::READ.of(&plan.planned)) {
        let reader = refresh::reader(plan.session, azure, &plan.planned);
        if let Some(before) = &before {
            let (contract, import) = refresh::contract_of(before, &reader).await?;
            (earlier, config.is_import) = (Some(contract), import.is_some());
        }
        if is_damaged && plan.prior.is_set() {
            config.request = None;
        }
        preflight = read(&reader, earlier.as_ref(), &config, &mut snapshot).await?;
    }
    let earlier = earlier.or_else(|| before.as_ref()?.private.contract.clone());
    let baseline = before.as_ref().and_then(|it| it.private.baseline.clone());
    snapshot.baseline = baseline.clone().map(|mut it| {
        it.strategy.take_if(|_| !keeps_strategy(plan));
        it
    });
    // An unknown revision leaves `scope` unknown, and then only a baseline can hold the apply.
    let may_be_unchanged = REVISION.of(&plan.planned).is_unknown() && before.is_some();
    config.is_blind |= inherited.is_some_and(|it| it.is_blind)
        || (may_be_unchanged && baseline.is_none())
        || (FLEET_ID.of(&plan.planned).is_unknown() && before.is_some());

    let advice = import_block("aksfleet_upgrade", id.unwrap_or_default());
    let planned = engine::plan(&config, earlier.clone(), &snapshot, Timestamp::now());
    let planned = planned.map_err(|refusal| words::refusal(&refusal, &advice))?;
    let is_unplanned = config.request.is_none() || !planned.contract.serves(&config);
    let preflight = match preflight {
        Err(error) if !config.is_paused && (is_unplanned || planned.step == Step::Read) => {
            return Err(error);
        }
        preflight => preflight.unwrap_or_default(),
    };
    check_queries(plan, &planned, &config).await?;
    let is_blind = is_unplanned && !config.is_import && !config.is_paused;
    if plan.prior.is_set() && is_blind && lacks_values(plan, &config, &snapshot) {
        // The apply of an update could not tell that its plan was blind. That of a replacement can.
        plan.replace.push(SCOPE.into());
        SCOPE.set(&mut plan.planned, Value::Unknown);
    }
    show(plan, &planned, &config, &snapshot, scope.as_deref(), may_be_unchanged);
    if let Some(fleet) = snapshot.fleet.as_ref().filter(|_| planned.is_new) {
        plan.report.extend(preflight.warnings(&planned.contract, fleet));
    }

    let ends_runs = config.is_paused || before.is_none() || FLEET_ID.of(&plan.planned).is_unknown();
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
    for (index, signals) in blocks::signals(&plan.planned) {
        refuse_queries(&azure, &signals, &Path::to(HEALTH_CHECK).index(index)).await?;
    }
    Ok(())
}

/// The inner error says that only the fleet could not be read, since a stop does without that.
async fn read(
    reader: &Reader<'_>,
    earlier: Option<&Contract>,
    config: &Config,
    snapshot: &mut Snapshot,
) -> Result<Result<Preflight, Diagnostic>, Diagnostic> {
    let Reader { session, azure, .. } = reader;
    let none = Contract::default();
    let contract = earlier.unwrap_or(&none);
    reader.runs(contract, config, snapshot).await?;
    if config.request.is_none() && earlier.is_none() {
        return Ok(Ok(Preflight::default()));
    }
    let is_queued = contract.current_run().is_some_and(|it| it.is_moving) && !config.is_paused;
    let is_new = match contract.request == config.request {
        true => !contract.deferred.is_empty() || config.catches_up,
        false => !is_queued,
    };
    if is_new && let Err(error) = session.pending.members_at_rest(&azure.deadline).await {
        return Err(Diagnostic::error("Cannot plan the upgrade", error.to_string()));
    }
    let offers = config.request.as_ref().and_then(|it| it.version).filter(|_| is_new);
    match reader.fleet(Depth { as_planned: true, offers, ..CLUSTERS }).await {
        Ok(fleet) => snapshot.renew(fleet),
        Err(error) => return Ok(Err(error)),
    }
    if let Some(error) = reader.absent_strategy(snapshot.fleet.as_ref()).filter(|_| is_new) {
        return Ok(Err(error));
    }
    Ok(match config.request.as_ref().filter(|_| is_new) {
        Some(request) => {
            Preflight::run(azure, reader.fleet.as_ref(), request, contract, snapshot).await
        }
        None => Ok(Preflight::default()),
    })
}

/// Whether the stages come from the strategy that the refresh read, and this plan leaves that
/// alone.
fn keeps_strategy(plan: &Plan<'_>) -> bool {
    let id = ids::known(&plan.planned, STRATEGY_ID)
        .filter(|id| Some(id) == ids::known(plan.prior, STRATEGY_ID).as_ref());
    id.is_some_and(|id| plan.session.pending.strategy(Some(&id.root()), Some(&id)).is_none())
}

/// Whether the apply's own plan may know more than this one.
fn lacks_values(plan: &Plan<'_>, config: &Config, snapshot: &Snapshot) -> bool {
    let stages = snapshot.fleet.as_ref().and_then(|fleet| fleet.strategy.as_ref());
    let is_known_strategy = stages.is_some()
        || (STRATEGY_ID.of(&plan.planned).is_known() && !plan.session.pending.has_refreshed());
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
    let first_start = matches!(step, Step::WriteRun(_)) && contract.runs().next().is_none();
    if *is_new || first_start {
        plan.report.extend(words::account(contract, config, snapshot, !shows_changes));
        let is_new_fleet = snapshot.fleet.as_ref().is_some_and(|fleet| fleet.is_new);
        plan.report.extend(words::deferred(contract, is_pinned && is_new_fleet));
        if let Some(fleet) = ids::known(&plan.planned, FLEET_ID) {
            plan.session.pending.note_placed(&fleet, contract.members.keys().cloned());
            plan.session.pending.note_start(None);
        }
    }
    plan.report.extend(findings.iter().filter_map(|it| words::finding(it, &status, is_pinned)));
    match step {
        Step::Fail(failure) => {
            let Diagnostic { summary, detail, .. } = words::failure(failure, &status);
            plan.report.push(
                Diagnostic::warning(summary, detail).and("The apply fails while that lasts."),
            );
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
