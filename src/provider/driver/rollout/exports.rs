//! The computed attributes of an upgrade or a release. They are written from its contract, and
//! never read back.

use super::details::{self, count};
use super::fields::{
    BEHIND_MEMBERS, CHANGES, CLUSTERS, GATES, STAGE_PROGRESS, STAGES, TARGETS, WAITING_FOR,
};
use crate::fleet::engine::{Contract, Snapshot};
use crate::fleet::rollout::DEFAULT_NAME;
use crate::fleet::run::Gates;
use crate::plugin::Value;
use crate::provider::driver::Status;
use crate::provider::driver::blocks::gate::{self, PENDING_GATES};
use crate::provider::driver::common::{FAILED_MEMBERS, STATE};
use crate::provider::driver::words::waiting_for;
use crate::provider::schema::ids::NAME;

/// Sets what the plan of a request shows.
pub fn of_request(value: &mut Value, contract: &Contract) {
    CHANGES.set(
        value,
        Value::object(contract.changes().into_iter().map(|(name, line)| (name, line.into()))),
    );
    TARGETS.set(value, Value::list(contract.targets()));
    let none = Snapshot::default();
    let (tallies, gates) = (contract.tallies(&none), Gates::planned(&contract.stages()));
    let mut stages: Vec<_> = stage_names(contract).map(|name| (name, Vec::new())).collect();
    let order = contract.strategy.order();
    for gate in gates.iter() {
        let stage = stages.get_mut(order.of_stage(&gate.position.stage));
        stage
            .into_iter()
            .for_each(|it| it.1.push(Value::object(gate::entries(gate).into_iter().skip(1))));
    }
    let stages = stages.into_iter().map(|(name, gates)| {
        let clusters = count(tallies.get(name).map_or(0, |it| it.total));
        Value::object([NAME.is(name), CLUSTERS.is(clusters), GATES.is(Value::List(gates))])
    });
    STAGES.set(value, Value::list(stages));
}

pub fn scope(contract: &Contract) -> String {
    let kind = if contract.is_release() { "" } else { "AKS " };
    format!("{} {kind}members, digest {}", contract.members.len(), contract.digest())
}

/// Sets all that a state says of the request and its progress.
pub fn set(value: &mut Value, status: &Status<'_>) {
    let Status { contract, config, snapshot, .. } = *status;
    of_request(value, contract);
    let names = |names: Vec<&String>| Value::list(names.into_iter().map(String::as_str));
    let tallies = contract.tallies(snapshot);
    let stages = stage_names(contract)
        .map(|name| (name, tallies.get(name).copied().unwrap_or_default().to_string().into()));
    STATE.set(value, status.state());
    WAITING_FOR.set(value, waiting_for(status));
    PENDING_GATES.set(value, Value::List(status.pending_gates()));
    FAILED_MEMBERS.set(value, names(contract.failed(snapshot).into_iter().collect()));
    BEHIND_MEMBERS.set(value, names(status.behind()));
    STAGE_PROGRESS.set(value, Value::object(stages));
    details::export(value, contract, config, snapshot, status.is_running());
}

fn stage_names(contract: &Contract) -> impl Iterator<Item = &str> {
    let stages = &contract.strategy.stages;
    let default = (stages.is_empty() && !contract.members.is_empty()).then_some(DEFAULT_NAME);
    stages.iter().map(|stage| stage.own.name.as_str()).chain(default)
}
