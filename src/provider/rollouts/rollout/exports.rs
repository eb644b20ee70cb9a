//! The computed attributes of an upgrade or a release. They are written from its contract, and
//! never read back.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::blocks::TARGET;
use super::details::{self, count};
use super::fields::{
    BEHIND_MEMBERS, CHANGES, CLUSTERS, GATES, STAGE_PROGRESS, STAGES, TARGETS, WAITING_FOR,
};
use crate::fleet::engine::{
    CheckStatus, Config, Contract, Failure, HealthCheck, Rest, Snapshot, Step, Task, next,
};
use crate::fleet::health_check::Reading;
use crate::fleet::lists::some_of;
use crate::fleet::rollout::DEFAULT_NAME;
use crate::fleet::run::{Gates, Run};
use crate::plugin::Value;
use crate::provider::rollouts::blocks::progress::{self, FAILED_MEMBERS, PENDING_GATES};
use crate::provider::rollouts::blocks::run_status::STATE;
use crate::provider::schema::ids::NAME;

/// Where a request stands.
pub struct Status<'a> {
    pub contract: &'a Contract,
    pub config: &'a Config,
    pub snapshot: &'a Snapshot,
    /// What the engine would do next.
    pub step: Step,
}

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
            .for_each(|it| it.1.push(Value::object(progress::gate(gate).into_iter().skip(1))));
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

impl<'a> Status<'a> {
    pub fn new(contract: &'a Contract, config: &'a Config, snapshot: &'a Snapshot) -> Self {
        Self {
            contract,
            config,
            snapshot,
            step: next(contract, config, snapshot, Timestamp::now()),
        }
    }

    pub fn run(&self) -> Option<&'a Run> {
        self.snapshot.last_seen(&self.contract.current_run()?.name)
    }

    pub fn target(&self) -> String {
        self.contract.current().map(|(_, hop)| self.contract.target(hop)).unwrap_or_default()
    }

    pub fn state(&self) -> &'static str {
        match &self.step {
            Step::Done(Rest::Completed) => "Completed",
            Step::Done(Rest::Paused) => "Paused",
            Step::Done(Rest::Frozen(_)) => "Frozen",
            Step::Done(Rest::Queued(_)) => "Queued",
            Step::Done(Rest::Stopped | Rest::Deleted) => "Stopped",
            Step::Done(Rest::AtGate | Rest::Unproven(_)) | Step::Fail(Failure::Blocked(_)) => {
                "Waiting"
            }
            Step::Fail(_) => "Failed",
            _ => "Running",
        }
    }

    /// The readings of the checks that hold the run at an open gate, the worst first.
    pub fn soaks(&self) -> Vec<(&'a HealthCheck, &'a Reading)> {
        let checks = self
            .config
            .health_checks
            .iter()
            .filter(|_| self.run().is_some_and(|it| it.state().is_moving()));
        let mut soaks: Vec<_> = checks
            .filter_map(|check| match self.contract.check_status(check) {
                CheckStatus::Read(reading) if !reading.has_passed() => Some((check, reading)),
                _ => None,
            })
            .collect();
        soaks.sort_by_key(|(_, it)| Reverse((it.verdict, it.soak_end())));
        soaks
    }

    pub fn waiting_for(&self) -> Option<String> {
        let own = self.own_wait()?;
        let queued = self.contract.queued.as_ref().zip(self.contract.current_run());
        Some(queued.into_iter().fold(own, |own, (request, run)| {
            format!(
                "{own} The request for {} is queued behind its run {}.",
                request.last_target(),
                run.name
            )
        }))
    }

    fn own_wait(&self) -> Option<String> {
        let cause = self.run().and_then(Run::waiting_for);
        let predicate = match (&self.step, cause) {
            (Step::Done(Rest::Completed), _) => return None,
            (Step::Done(Rest::Unplanned), _) if let Some(request) = &self.contract.queued => {
                return Some(format!(
                    "The next plan shows the request for {}.",
                    request.last_target()
                ));
            }
            (Step::Done(Rest::Unplanned), _) => {
                return Some(
                    "The next plan shows the clusters that this one could not name.".into(),
                );
            }
            (Step::Stop(run), _) => {
                return Some(format!("The run {run} is to be stopped by the next apply."));
            }
            (Step::Done(Rest::Paused), _) if self.contract.current().is_none() => {
                return Some("Nothing starts until paused is false.".into());
            }
            (Step::Done(Rest::Paused), _) => "goes on once paused is false".to_owned(),
            (Step::Done(Rest::Frozen(end)), _) => format!("is held by a freeze until {end}"),
            (Step::Done(Rest::Queued(runs)), _) => {
                let runs = some_of(runs.iter().map(|it| &it.run));
                format!("is queued behind the run {runs}, which has some of the same clusters")
            }
            (Step::Done(Rest::Stopped), _) => {
                "was stopped by a person: to go on, start it by hand or change triggers".to_owned()
            }
            (Step::Done(Rest::Deleted), _) => {
                "was deleted outside Terraform before its end, and is not made again: to go on, \
                 change revision"
                    .to_owned()
            }
            (Step::Done(Rest::Unproven(stage)), _) => format!(
                "can upgrade no cluster of stage {stage:?}, so the later stages wait until a skip \
                 names it"
            ),
            (Step::Fail(Failure::Halted(_)), _) => {
                "has failed, and waits for an apply to resume it".to_owned()
            }
            (Step::Fail(Failure::RetriesUsed(_)), _) => {
                let other = if self.contract.is_release() { "a new revision" } else { "a skip" };
                format!("has failed too often, and waits for {other} or new triggers")
            }
            (Step::Fail(Failure::Stuck(members)), _) => {
                format!("is stuck, because it is not available on {}", some_of(members.keys()))
            }
            (
                Step::Fail(Failure::Unhealthy(_)) | Step::Wait(..) | Step::Measure(_) | Step::Read,
                _,
            ) if let Some((check, reading)) = self.soaks().first() => {
                format!(
                    "is waiting for the health check of the {} ({})",
                    check.gate,
                    reading.to_string().trim_end_matches('.')
                )
            }
            (Step::Fail(_), _) => "cannot go on, and the next plan says why".to_owned(),
            (_, Some(cause)) => format!("is waiting for {cause}"),
            (_, None) => "is set going by the next apply".to_owned(),
        };
        Some(format!("The run for {} {predicate}.", self.target()))
    }

    /// Each as the fields of `pending_gates` have it.
    pub fn pending_gates(&self) -> Vec<Value> {
        let run = self.contract.current_run().and_then(|it| self.snapshot.run(&it.name));
        let gates = run.into_iter().flat_map(Run::open_gates);
        gates
            .map(|it| {
                Value::object(progress::gate(it).into_iter().chain([TARGET.is(self.target())]))
            })
            .collect()
    }

    /// Whoever is not known to be at the version counts as behind.
    pub fn behind(&self) -> Vec<&'a String> {
        if self.config.task == Task::Release {
            return self.contract.behind_release(self.snapshot);
        }
        let Contract { request, members, left_out, .. } = self.contract;
        let Some(request) = request.as_ref().filter(|it| it.version.is_some()) else {
            return Vec::new();
        };
        match &self.snapshot.fleet {
            Some(fleet) => fleet.behind(request).collect(),
            None => {
                let open =
                    members.iter().filter(|(_, it)| it.next_hop().is_some()).map(|(name, _)| name);
                open.chain(left_out.keys()).collect::<BTreeSet<_>>().into_iter().collect()
            }
        }
    }

    /// Sets all that a state says of the request and its progress.
    pub fn export(&self, value: &mut Value) {
        let Self { contract, config, snapshot, .. } = *self;
        of_request(value, contract);
        let names = |names: Vec<&String>| Value::list(names.into_iter().map(String::as_str));
        let tallies = contract.tallies(snapshot);
        let stages = stage_names(contract)
            .map(|name| (name, tallies.get(name).copied().unwrap_or_default().to_string().into()));
        STATE.set(value, self.state());
        WAITING_FOR.set(value, self.waiting_for());
        PENDING_GATES.set(value, Value::List(self.pending_gates()));
        FAILED_MEMBERS.set(value, names(contract.failed(snapshot).into_iter().collect()));
        BEHIND_MEMBERS.set(value, names(self.behind()));
        STAGE_PROGRESS.set(value, Value::object(stages));
        details::export(value, contract, config, snapshot, self.state() == "Running");
    }
}

fn stage_names(contract: &Contract) -> impl Iterator<Item = &str> {
    let stages = &contract.strategy.stages;
    let default = (stages.is_empty() && !contract.members.is_empty()).then_some(DEFAULT_NAME);
    stages.iter().map(|stage| stage.own.name.as_str()).chain(default)
}
