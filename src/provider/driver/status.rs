//! Where an upgrade or a release stands, for its exports and its messages.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::blocks::gate;
use super::blocks::target::TARGET;
use crate::fleet::engine::{
    CheckStatus, Config, Contract, Failure, HealthCheck, Rest, Snapshot, Step, Task, next,
};
use crate::fleet::health_check::Reading;
use crate::fleet::run::Run;
use crate::plugin::Value;

const RUNNING: &str = "Running";

pub struct Status<'a> {
    pub contract: &'a Contract,
    pub config: &'a Config,
    pub snapshot: &'a Snapshot,
    /// What the engine would do next.
    pub step: Step,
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
            _ => RUNNING,
        }
    }

    /// Whether it goes on, or would with an apply, and needs nobody.
    pub fn is_running(&self) -> bool {
        self.state() == RUNNING
    }

    /// The readings of the checks that hold the run at an open gate, the worst first.
    pub fn soaks(&self) -> Vec<(&'a HealthCheck, &'a Reading)> {
        if !self.run().is_some_and(|it| it.state().is_moving()) {
            return Vec::new();
        }
        let checks = self.contract.check_statuses(self.config).into_iter();
        let mut soaks: Vec<_> = checks
            .filter_map(|(check, status)| match status {
                CheckStatus::Read(reading) if !reading.has_passed() => Some((check, reading)),
                _ => None,
            })
            .collect();
        soaks.sort_by_key(|(_, it)| Reverse((it.verdict, it.soak_end())));
        soaks
    }

    /// Each as the fields of `pending_gates` have it.
    pub fn pending_gates(&self) -> Vec<Value> {
        let run = self.contract.current_run().and_then(|it| self.snapshot.run(&it.name));
        let gates = run.into_iter().flat_map(Run::open_gates);
        gates
            .map(|it| {
                Value::object(gate::entries(it).into_iter().chain([TARGET.is(self.target())]))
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
}

/// What messages call it.
pub fn noun(config: &Config) -> &'static str {
    if config.task == Task::Release { "release" } else { "upgrade" }
}
