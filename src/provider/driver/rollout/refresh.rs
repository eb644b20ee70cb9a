//! Refreshing an upgrade or a release: bringing its contract up to date, and deciding nothing.

use jiff::Timestamp;

use super::exports;
use super::fields::CHANGES;
use super::kind::{Context, Rollout};
use super::private::{Import, Private};
use crate::arm::ResourceId;
use crate::fleet::engine::{self, Config, Contract, Snapshot};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::blocks::health_check;
use crate::provider::driver::health::measure;
use crate::provider::driver::{Depth, Service, Status};
use crate::provider::lifecycle::{Call, State};
use crate::provider::session::errors::failed_to;

/// The fleet of a state, or of a plan that is being applied.
pub fn fleet_of<R: Rollout>(value: &Value) -> Result<ResourceId, Diagnostic> {
    let fleet = R::parent(value).map(|(_, fleet)| fleet);
    fleet.ok_or_else(|| Diagnostic::bug(format!("The {} has no valid {}.", R::NOUN, R::PARENT)))
}

/// Never drops the resource, because a new one would be a new request.
pub async fn refresh<R: Rollout>(
    rollout: &R,
    call: &mut Call<'_>,
    prior: &State<Private>,
) -> Result<State<Private>, Diagnostic> {
    if prior.private.is_damaged() {
        return Ok(prior.clone());
    }
    let (fleet, config) = (fleet_of::<R>(&prior.value)?, R::config(&prior.value));
    let mut service = rollout.service(Context::shared(call, &prior.value));
    let rest = call.session.pending.members_at_rest(&call.azure.deadline).await;
    rest.map_err(failed_to("read", &fleet))?;
    let (mut contract, import) = contract_of(prior, &config, &mut *service).await?;
    let mut snapshot = Snapshot::default();
    service.read_runs(&contract, &config, &mut snapshot).await?;
    // A fleet that cannot be read must not keep a pause or a destroy from stopping the run.
    let mut baseline = None;
    match service.read_fleet(Depth::CLUSTERS).await {
        Err(error) => call.warnings.push(error.into_warning()),
        Ok(live) => {
            let as_planned =
                service.read_fleet(Depth { as_planned: true, ..Depth::CLUSTERS }).await;
            baseline = as_planned.ok().map(|fleet| fleet.baseline());
            snapshot.renew(live);
        }
    }
    contract.observe(&config, &snapshot);
    let probes = engine::probes(&contract, &config, &snapshot, Timestamp::now());
    if !probes.is_empty() {
        let checks = health_check::signals(&prior.value);
        measure(&call.azure, &fleet, &checks, &probes, &contract, &mut snapshot).await?;
        contract.observe(&config, &snapshot);
    }
    service.name_approvers(&mut contract, &snapshot).await;
    let mut value = prior.value.clone();
    let status = Status::new(&contract, &config, &snapshot);
    exports::set(&mut value, &status);
    R::export(&mut value, &status);
    let import = match import {
        Some(Import::Whole) => Some(Import::Refreshed),
        other => other.filter(|it| *it == Import::Partial),
    };
    let is_tainted = prior.private.is_tainted;
    let private =
        Private { contract: Some(contract), baseline, import, is_tainted, ..Private::default() };
    Ok(State { value, private })
}

/// The contract in a state, or the one that its older form comes to.
pub async fn contract_of(
    state: &State<Private>,
    config: &Config,
    service: &mut dyn Service<'_>,
) -> Result<(Contract, Option<Import>), Diagnostic> {
    let Private { contract, legacy, import, .. } = &state.private;
    if let Some(contract) = contract {
        return Ok((contract.clone(), *import));
    }
    let outline = legacy.record.as_ref().map(|record| record.outline(config)).unwrap_or_default();
    let snapshot = read_all(service, &outline, config).await?;
    Ok(match &legacy.record {
        Some(record) => {
            let changes = CHANGES.of(&state.value).known().unwrap_or_default();
            (record.contract(changes, config, &snapshot), None)
        }
        None => (engine::import(config, &snapshot).unwrap_or_default(), Some(Import::Partial)),
    })
}

pub async fn read_all(
    service: &mut dyn Service<'_>,
    contract: &Contract,
    config: &Config,
) -> Result<Snapshot, Diagnostic> {
    let mut snapshot = Snapshot::default();
    service.read_runs(contract, config, &mut snapshot).await?;
    snapshot.renew(service.read_fleet(Depth::CLUSTERS).await?);
    Ok(snapshot)
}
