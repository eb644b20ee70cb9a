//! Which request an apply belongs to, and what its state can be expected to know.

use std::collections::BTreeSet;

use model_test::fleet::engine::{Cause, Config, Contract};
use model_test::fleet::run::{Skip, SkipKind, State as RunState};
use model_test::fleet::upgrade::Request;

use super::{Memory, Oracle, Pass, RunNotes, Shown, identity};
use crate::commit::Commit;
use crate::pipeline::State;
use crate::upgrade::Upgrades;
use crate::upgrade::service::{Roster, Service};
use crate::watch::Watch;
use crate::world::{Breach, ensure};

impl Oracle {
    pub fn show(&self, contract: &Contract, hidden: &Option<String>, service: &Service) -> Shown {
        let members = contract.members.iter().map(|(name, it)| {
            let hops = it.hops.iter().map(|hop| contract.hops[*hop].update.version);
            (name.clone(), (it.assignment.clone(), hops.collect()))
        });
        let (roster, hidden) = (service.members.clone(), hidden.clone());
        let blocked = contract.left_out.iter().filter(|it| matches!(it.1.cause, Cause::Blocked(_)));
        let blocked = blocked.map(|it| it.0.clone()).collect();
        let unfit = unfit(service, &roster);
        let locked = roster.iter().filter(|it| service.clusters[it.1.0].is_locked);
        let locked = locked.map(|it| it.0.clone()).collect();
        let had_moving_run = service.existing().any(|id| service.runs[id].state.is_moving());
        Shown {
            members: members.collect(),
            roster,
            hidden,
            blocked,
            unfit,
            locked,
            had_moving_run,
            clock: self.clock,
        }
    }

    /// Whether anything could tell the provider that this run has started.
    pub(super) fn has_trace(&self, id: usize, config: &Config, service: &Service) -> bool {
        let run = &service.runs[id];
        let is_listed =
            !run.is_deleted && [&config.name, &self.memory.name].contains(&&self.runs[id].upgrade);
        self.memory.runs.contains(&id) || (is_listed && run.state != RunState::NotStarted)
    }

    /// Finds the pass that an apply belongs to, and notes what its commit allows.
    pub fn begin_apply(
        &mut self,
        commit: &Commit,
        planned: &Contract,
        is_catch_up: bool,
        prior: Option<&State<Upgrades>>,
        shown: Shown,
        service: &Service,
    ) -> Result<(), Breach> {
        let config = &commit.config;
        self.memory = prior.map(|it| it.memory.clone()).unwrap_or_default();
        (self.memory.is_queued, self.watch) = (planned.queued.is_some(), Watch::default());
        ensure!(
            !self.memory.is_queued || shown.had_moving_run,
            "A request is queued behind no run."
        );
        let versions = self.memory.pass.and_then(|it| self.passes[it].request.version);
        let versions = versions.zip(planned.queued.as_ref().and_then(|it| it.version));
        ensure!(versions.is_none_or(|(old, new)| old <= new), "A revert is queued.");
        self.began_at = service.now;
        self.keeps_completed_request = !is_catch_up
            && prior.is_some_and(|State { contract, .. }| {
                contract.request == planned.request && contract.current().is_none()
            });
        let earlier = self.memory.pass.filter(|_| is_catch_up).map(|it| &self.passes[it]);
        ensure!(
            earlier.is_none_or(|it| config.catches_up && !it.is_revert),
            "Nothing asks for a further pass."
        );
        let stop = earlier.and_then(|it| it.stop);
        let upgraded = earlier.map(|it| it.upgraded.clone()).unwrap_or_default();
        self.served.retain(|key, _| config.approvals.iter().any(|it| it.key == *key));
        let traced = (0..self.runs.len()).filter(|id| self.has_trace(*id, config, service));
        let mut unrecorded: Vec<_> = traced
            .filter(|id| !self.memory.runs.contains(id) && !self.memory.written.contains(id))
            .collect();
        unrecorded.sort_by_key(|id| service.runs[*id].times[0]);
        let last = unrecorded.last().filter(|_| prior.is_none()).map(|id| &service.runs[*id]);
        ensure!(
            last.is_none_or(|it| it.strategy.has_stages_of(&service.strategy)),
            "A create takes the name of runs with other stages."
        );
        // A person may have edited it to do what its request does not.
        let is_of = |id: &usize, request: &Request| {
            let version = service.runs[*id].update.version;
            self.passes[self.runs[*id].pass].request == *request
                && version.is_some() == request.version.is_some()
                && version <= request.version
        };
        let recorded = self.memory.pass.map(|pass| &self.passes[pass].request);

        if let Some(request) =
            planned.request.as_ref().filter(|it| Some(*it) != recorded || is_catch_up)
        {
            let last_run = unrecorded.last().filter(|id| !is_of(id, request));
            let last_run = last_run.and_then(|id| service.runs[*id].update.version);
            let last = recorded.and_then(|it| it.version).max(last_run);
            let is_revert =
                !is_catch_up && request.version.zip(last).is_some_and(|(new, old)| new < old);
            let own = unrecorded.iter().rfind(|id| is_of(id, request)).filter(|_| !is_revert);
            // The names of its runs are all that an import knows of a request.
            let is_import = prior.is_some_and(|it| it.is_import) && planned.runs().next().is_some();
            self.memory.pass = Some(match unrecorded.last().filter(|_| is_import).or(own) {
                Some(&id) => self.recover(id, request, service),
                None => {
                    let is_repeat = self.passes.iter().any(|it| it.request == *request);
                    let is_under_way = |id: &usize| {
                        let RunNotes { pass, promise, .. } = &self.runs[*id];
                        let run = &service.runs[*id];
                        Some(*pass) == self.memory.pass
                            && promise.is_some()
                            && prior
                                .iter()
                                .flat_map(|it| it.contract.runs())
                                .any(|it| it.name == run.name)
                            && !run.is_deleted
                            && run.state.is_moving()
                    };
                    ensure!(
                        is_repeat
                            || is_revert
                            || config.is_paused
                            || planned.current().is_none()
                            || !self.memory.runs.iter().any(is_under_way),
                        "A new request ends one whose run is under way."
                    );
                    let locked = shown.locked.iter().find(|it| {
                        shown.members.contains_key(*it) && planned.members.contains_key(*it)
                    });
                    ensure!(
                        locked.is_none() || planned.runs().next().is_some(),
                        "The plan upgrades {locked:?}, which is locked."
                    );
                    self.passes.push(Pass {
                        request: request.clone(),
                        // A paused apply starts nothing, so nothing holds it to its plan.
                        roster: if config.is_paused { &service.members } else { &shown.roster }
                            .clone(),
                        hidden: shown.hidden.clone(),
                        stages: service.strategy.clone(),
                        is_revert,
                        admits_newcomers: config.catches_up,
                        is_completed: false,
                        passed_gates: BTreeSet::new(),
                        upgraded,
                        stop,
                        excused: Some(&shown.unfit | &unfit(service, &shown.roster))
                            .filter(|_| !is_repeat && !is_revert && planned.current().is_some()),
                    });
                    self.passes.len() - 1
                }
            });
        }
        if let Some(pass) = self.memory.pass {
            // With no record, nothing tells two passes of one request apart.
            for &id in &unrecorded {
                if self.passes[self.runs[id].pass].request == self.passes[pass].request {
                    self.assign(id, pass, service);
                }
            }
        }
        if prior.is_some_and(|it| it.is_import) {
            self.memory.runs.extend(unrecorded);
        }
        let has_new_triggers =
            self.memory.triggers.as_ref().is_some_and(|it| *it != config.triggers);
        if has_new_triggers || config.is_paused {
            self.memory.is_answered = true;
            self.memory.retries.clear();
        }
        if let Some(pass) = self.memory.pass.map(|pass| &mut self.passes[pass]) {
            pass.stop.take_if(|(_, at)| has_new_triggers && *at <= shown.clock);
            for Skip { kind, name } in config.skips.iter().map(|it| &it.item) {
                pass.excused.take_if(|_| *kind != SkipKind::Member);
                pass.excused.iter_mut().for_each(|it| _ = it.insert(name.clone()));
            }
        }
        if let Some(pass) = self.memory.pass {
            self.passes[pass].is_completed = false;
        }
        self.shown = shown;
        Ok(())
    }

    /// A pass that takes over a run takes the gates that this has passed.
    pub(super) fn assign(&mut self, id: usize, pass: usize, service: &Service) {
        let run = &service.runs[id];
        let passed = run.gates.iter().filter(|it| it.state == RunState::Completed);
        self.passes[pass].passed_gates.extend(passed.map(|it| (run.minor, identity(&it.name))));
        self.runs[id].pass = pass;
    }

    /// Without a state, a run's members are all that is left of its pass.
    fn recover(&mut self, id: usize, request: &Request, service: &Service) -> usize {
        let (pass, run) = (&mut self.passes[self.runs[id].pass], &service.runs[id]);
        pass.roster =
            run.seats.iter().map(|it| (it.member.clone(), (it.cluster, it.group))).collect();
        (pass.request, pass.stages, pass.excused) = (request.clone(), run.strategy.clone(), None);
        self.runs[id].pass
    }

    pub fn note_completed(&mut self) {
        self.memory.pass.into_iter().for_each(|pass| self.passes[pass].is_completed = true);
    }

    /// What a killed job has seen is lost with it.
    pub fn end_apply(&mut self, is_killed: bool, service: &Service) {
        for (run, notes) in service.runs.iter().zip(&mut self.runs) {
            if !is_killed && !run.is_deleted {
                notes.recorded_until = self.clock;
            }
            let is_seen = std::mem::take(&mut notes.is_seen_moving);
            let is_over = is_seen && (!is_killed || run.state == RunState::Stopped);
            if let Some(stop) = notes.stop_before_resume.take_if(|_| is_over).filter(|_| is_killed)
            {
                self.passes[notes.pass].stop = stop;
            }
        }
    }

    /// What the state that an apply writes now knows.
    pub fn remember(&self, config: &Config, service: &Service) -> Memory {
        // A pause can land while its request is refused, and then it takes over no run.
        let is_planned = self.memory.is_queued
            || self.memory.pass.map(|it| &self.passes[it].request) == config.request.as_ref();
        let knows = |id: &usize| {
            let is_further_pass = self.keeps_completed_request
                && config.catches_up
                && Some(self.runs[*id].pass) == self.memory.pass
                && !self.memory.written.contains(id);
            self.memory.runs.contains(id)
                || (is_planned && !is_further_pass && self.has_trace(*id, config, service))
        };
        let runs = (0..self.runs.len()).filter(knows);
        let keeps_name = (self.memory.is_queued || !is_planned) && !self.memory.name.is_empty();
        Memory {
            name: if keeps_name { &self.memory.name } else { &config.name }.clone(),
            runs: runs.collect(),
            triggers: Some(config.triggers.clone()),
            ..self.memory.clone()
        }
    }
}

/// The members that a new request may leave out from the start.
fn unfit(service: &Service, roster: &Roster) -> BTreeSet<String> {
    let is_fit = |name: &String| {
        let seen = roster.get(name).filter(|seen| service.members.get(name) == Some(seen));
        seen.map(|seen| &service.clusters[seen.0]).is_some_and(|it| {
            !(it.is_off
                || it.is_locked
                || it.is_deleted
                || it.is_broken
                || it.has_failed
                || it.is_upgrading)
        })
    };
    roster.keys().chain(service.members.keys()).filter(|name| !is_fit(name)).cloned().collect()
}
