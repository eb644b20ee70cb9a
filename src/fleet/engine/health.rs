//! Gates that open by themselves, once the clusters before them have been healthy for long enough.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::approval::Opener;
use super::config::HealthCheck;
use super::snapshot::Fleet;
use super::step::{Failure, Probe, Step};
use super::view::View;
use crate::fleet::health_check::{Reading, Window};
use crate::fleet::rollout::Place;
use crate::fleet::run::{Gate, Run};
use crate::fleet::upgrade::Request;

impl<'a> View<'a> {
    /// Each check whose gate is open, with that gate.
    fn open_checks(&self, run: &'a Run) -> Vec<(&'a HealthCheck, &'a Gate)> {
        let with_gates = self.config.health_checks.iter().flat_map(|check| {
            self.contract.checked_by(check, run.gates()).into_iter().map(move |gate| (check, gate))
        });
        with_gates.filter(|(_, gate)| gate.is_open()).collect()
    }

    fn reading(&self, check: &HealthCheck, gate: &Gate) -> Option<&'a Reading> {
        self.snapshot.readings.get(&(check.key.clone(), gate.position.clone()))
    }

    /// What the checks on the open gates have to read.
    pub(super) fn probes(&self, now: Timestamp) -> Vec<Probe> {
        let Some((run, fleet)) = self.run.zip(self.snapshot.fleet.as_ref()) else {
            return Vec::new();
        };
        let checks = self.open_checks(run).into_iter().filter(|_| run.state().is_moving());
        let probe = |(check, gate): (&HealthCheck, &Gate)| Probe {
            check: check.clone(),
            gate: gate.position.clone(),
            window: self.window(check, gate, run, fleet, now),
        };
        checks.map(probe).collect()
    }

    /// `None` if no open gate has a check.
    pub(super) fn on_health(&self, run: &'a Run, now: Timestamp) -> Option<Step> {
        let checks = Some(self.open_checks(run)).filter(|it| !it.is_empty())?;
        let is_current = |it: &&Reading| self.snapshot.is_fresh || now < it.next_look();
        let read = |&(check, gate)| Some((gate, self.reading(check, gate).filter(is_current)?));
        let Some(readings) = checks.iter().map(read).collect::<Option<Vec<_>>>() else {
            return Some(Step::Measure(self.probes(now)));
        };
        let failed = readings.iter().filter(|(_, it)| it.has_failed());
        let failed: Vec<_> = failed.map(|(gate, it)| ((*gate).clone(), (*it).clone())).collect();
        if !failed.is_empty() {
            return Some(Step::Fail(Failure::Unhealthy(failed)));
        }
        let passes = |gate: &&Gate| readings.iter().all(|it| it.0 != *gate || it.1.has_passed());
        Some(match readings.iter().map(|it| it.0).find(passes) {
            Some(gate) => Step::Approve(self.run_name(), gate.clone(), Opener::HealthCheck),
            None => self.wait_until(readings.iter().map(|it| it.1.next_look()).min()),
        })
    }

    /// The clusters that this hop has upgraded, from the end of the last upgrade before the gate.
    ///
    /// Where it has upgraded none before the gate, those that were at its version already stand in,
    /// from the start of the run. Before the first stage, the clusters that wait there do.
    fn window(
        &self,
        check: &HealthCheck,
        gate: &Gate,
        run: &Run,
        fleet: &Fleet,
        now: Timestamp,
    ) -> Window {
        let (contract, at) = (self.contract, &gate.position);
        let order = contract.strategy.order();
        let present = |name: &String| fleet.clusters.get(name).filter(|it| !it.is_gone());
        let mut upgraded: BTreeMap<_, _> = contract.members.iter().collect();
        upgraded.retain(|name, it| {
            it.has_made(self.index)
                && present(name).is_some_and(|now| now.id == it.assignment.cluster)
        });
        let before = upgraded.values().filter(|it| order.follows(at, &it.assignment.place));
        let last_end = before.map(|it| it.completed_at.unwrap_or(now)).max();

        let mut names: Vec<_> = upgraded.into_keys().cloned().collect();
        if last_end.is_none() {
            let request = contract
                .request
                .clone()
                .map(|it| Request { version: self.hop.update.version, ..it });
            let is_there = |name: &String| match request.as_ref().filter(|it| it.version.is_some())
            {
                Some(request) => present(name).is_some_and(|it| !it.need(request).is_behind()),
                None => present(name).is_some_and(|it| contract.is_settled(&it.id)),
            };
            let stands_in = |(name, place): &(String, Place)| match order.is_at_start(at) {
                true => {
                    order.of_stage(&place.stage) == 0
                        && order.blocks(at, place)
                        && contract.members.contains_key(name)
                }
                false => order.follows(at, place) && is_there(name),
            };
            let planned = contract.members.iter();
            let places = match contract.is_release() {
                true => {
                    planned.map(|(name, it)| (name.clone(), it.assignment.place.clone())).collect()
                }
                false => contract.strategy.places(&fleet.members).known,
            };
            names = places.into_iter().filter(stands_in).map(|it| it.0).collect();
        }
        let clusters =
            names.into_iter().filter_map(|name| Some((name.clone(), present(&name)?.id.clone())));
        Window::new(
            clusters.collect(),
            last_end.or(run.started_at()).unwrap_or(now),
            check.soak,
            now,
        )
    }
}
