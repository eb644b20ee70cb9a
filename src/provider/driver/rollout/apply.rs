//! Applying an upgrade or a release: handing its contract to the executor, and keeping what comes
//! of it.

use jiff::Timestamp;

use super::fields::{MAX_WAIT, SCOPE};
use super::kind::{Context, Rollout};
use super::private::Private;
use super::refresh::fleet_of;
use super::{exports, plan};
use crate::fleet::engine::{Config, Contract, Step};
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::driver::blocks::health_check;
use crate::provider::driver::{Depth, Executor, Status, words};
use crate::provider::lifecycle::{Call, State};
use crate::provider::schema::duration;

fn executor<'a, R: Rollout>(
    rollout: &'a R,
    call: &Call<'a>,
    value: &'a Value,
) -> Result<Executor<'a>, Diagnostic> {
    let service = rollout.service(Context { is_shared: false, ..Context::shared(call, value) });
    let mut executor = Executor::new(service, call.session, fleet_of::<R>(value)?);
    executor.checks = health_check::signals(value);
    Ok(executor)
}

pub async fn apply<R: Rollout>(
    rollout: &R,
    call: &mut Call<'_>,
    planned: &State<Private>,
    is_create: bool,
) -> Result<State<Private>, Failure> {
    let mut config = R::config(&planned.value);
    let is_damaged = planned.private.is_unreadable || planned.private.planned.is_none();
    if is_damaged && !config.is_paused {
        return Err(plan::unreadable().into());
    }
    let promise = planned.private.planned.clone().unwrap_or_default();
    let (mut contract, mut value) = (promise.contract, planned.value.clone());
    let kept_scope = promise.scope.filter(|_| {
        planned.private.contract.as_ref().is_some_and(|it| it.digest() == contract.digest())
    });
    SCOPE.set(&mut value, kept_scope.unwrap_or_else(|| exports::scope(&contract)));

    let limit = MAX_WAIT.known(&value).and_then(duration);
    let gives_up_at = limit.and_then(|limit| Timestamp::now().checked_add(limit).ok());
    config.request.take_if(|_| is_damaged);
    let mut executor = executor(rollout, call, &planned.value)?;
    let for_apply =
        Config { gives_up_at, is_import: planned.private.import.is_some(), ..config.clone() };
    let outcome = executor.run(&mut contract, &for_apply).await;

    let Executor { service, mut snapshot, taken, .. } = executor;
    if !snapshot.is_fresh {
        let fleet = service.for_cleanup().read_fleet(Depth::CLUSTERS).await;
        (snapshot.is_fresh, snapshot.fleet) = (fleet.is_ok(), fleet.ok());
    }
    contract.observe(&config, &snapshot);
    service.for_cleanup().name_approvers(&mut contract, &snapshot).await;
    let status = Status::new(&contract, &config, &snapshot);
    exports::set(&mut value, &status);
    R::export(&mut value, &status);
    call.warnings.extend(R::remark(&status, &taken));
    let drops = taken
        .iter()
        .filter_map(|step| if let Step::Drop(members) = step { Some(members) } else { None });
    call.warnings.extend(drops.filter_map(words::dropped));
    let error = match outcome {
        Ok(Err(failure)) => Some(words::halt(&failure, &status)),
        // After Ctrl-C, an error would only taint a new resource.
        Err(error) if !call.azure.deadline.is_cancelled() => Some(error),
        _ => None,
    };
    call.warnings.extend(words::standing(&status).filter(|_| error.is_none()));

    let contract =
        Some(contract).filter(|_| !is_damaged && (is_create || planned.private.contract.is_some()));
    let private =
        Private { contract, is_tainted: is_create && error.is_some(), ..Private::default() };
    let state = State { value: planned.value.resolved_from(&value), private };
    match error {
        Some(error) => Err(Failure::leaving(state, error)),
        None => Ok(state),
    }
}

/// Stops its runs. It does not wait for the clusters that they have begun, which finish.
pub async fn stop<R: Rollout>(
    rollout: &R,
    call: &mut Call<'_>,
    value: &Value,
    contract: &mut Contract,
) -> Result<(), Diagnostic> {
    let config =
        Config { is_paused: true, gives_up_at: Some(Timestamp::now()), ..R::config(value) };
    let mut executor = executor(rollout, call, value)?;
    executor.run(contract, &config).await?.ok();
    for step in executor.taken {
        let detail = "The clusters that it has begun finish, and the others stay as they are.";
        call.warnings.extend(
            step.written_run()
                .map(|run| Diagnostic::warning(format!("The run {run} is stopped"), detail)),
        );
    }
    Ok(())
}
