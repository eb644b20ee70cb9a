//! Upgrades, on a small Fleet Manager.

mod advice;
mod arm;
mod oracle;
mod scenes;
mod service;

use std::fmt::Debug;

use model_test::fleet::engine::{Config, Contract, Finding, Fleet, Plan, Rest, Snapshot, Step};
use model_test::fleet::health_check::{Reading, Window};
use model_test::fleet::run::{Run, RunSummary};

use self::oracle::{Memory, Oracle, Shown};
use self::service::Service;
use crate::commit::Commit;
use crate::history::{Event, Setting};
use crate::pipeline::{Outcome, Pipeline, State};
use crate::world::{Breach, World, time};

pub struct Upgrades {
    service: Service,
    oracle: Oracle,
}

impl World for Upgrades {
    const IS_RELEASE: bool = false;
    type Memory = Memory;
    type Shown = Shown;

    fn new(setting: &Setting, commit: &Commit) -> Self {
        Self { service: Service::new(setting, commit.stages()), oracle: Oracle::default() }
    }

    fn now(&self) -> i64 {
        self.service.now
    }

    fn list_runs(&self) -> Vec<RunSummary> {
        self.service.list_runs()
    }

    fn read_run(&self, name: &str) -> Option<Run> {
        self.service.read_run(name)
    }

    fn read_fleet(&self) -> Fleet {
        self.service.read_fleet()
    }

    fn plan_fleet(&self, commit: &Commit, fleet: &mut Fleet) {
        fleet.strategy = Some(commit.stages());
        self.service.preflight(fleet);
    }

    fn apply_rest(&mut self, commit: &Commit) {
        self.service.strategy = commit.stages();
    }

    fn unrecorded_changes(&self) -> (usize, usize) {
        self.service.unrecorded_changes()
    }

    fn happen(&mut self, event: &Event) {
        self.service.happen(event);
    }

    fn measure(&mut self, window: &Window) -> Reading {
        self.oracle.watch.measure(&self.service.signals, self.service.now, window)
    }

    fn send(
        &mut self,
        step: &Step,
        _: &Contract,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<bool, Breach> {
        let Self { service, oracle } = self;
        Ok(match (step, step.written_run().and_then(|name| service.find(name))) {
            (Step::WriteRun(new), _) => {
                service.write(new) && {
                    oracle.note_written(&new.name, service);
                    true
                }
            }
            (Step::Skip(_, skips), Some(id)) => {
                oracle.note_skips(id, skips, config, service);
                service.skip(id, skips)
            }
            (Step::Stop(_), Some(id)) => service.stop(id),
            (Step::Start(name), Some(id)) => {
                let etag = snapshot.run(name).and_then(|run| run.etag()?.parse().ok());
                etag == Some(service.runs[id].etag) && {
                    oracle.judge_start(id, config, service)?;
                    service.start(id)
                }
            }
            (Step::Approve(_, gate, opener), Some(id)) => {
                let index = gate.id.as_ref().and_then(|it| it.rsplit('/').next()?.parse().ok());
                let index = index.expect("a gate's id");
                oracle.judge_approval(id, index, opener, config, service)?;
                service.approve(id, index)
            }
            _ => false,
        })
    }

    fn judge(&mut self, mut tell: impl FnMut(&dyn Debug)) -> Result<(), Breach> {
        std::mem::take(&mut self.service.facts).into_iter().try_for_each(|fact| {
            tell(&fact);
            self.oracle.judge(fact, &self.service)
        })
    }

    fn judge_progress(&self, contract: &Contract) -> Result<(), Breach> {
        self.oracle.judge_progress(contract, &self.service)
    }

    fn show(&self, contract: &Contract, hidden: &Option<String>) -> Shown {
        self.oracle.show(contract, hidden, &self.service)
    }

    fn begin_apply(
        &mut self,
        commit: &Commit,
        plan: &Plan,
        prior: Option<&State<Self>>,
        shown: Shown,
    ) -> Result<(), Breach> {
        let is_catch_up = plan.findings.contains(&Finding::CatchUp);
        self.oracle.begin_apply(commit, &plan.contract, is_catch_up, prior, shown, &self.service)
    }

    fn begin_destroy(&mut self, memory: Memory) {
        self.oracle.memory = memory;
    }

    fn note_step(
        &mut self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        knows: bool,
    ) -> Result<(), Breach> {
        let Self { service, oracle } = self;
        match step {
            Step::Done(_) | Step::Fail(_) if knows => {
                oracle.judge_end(step, contract, config, service)?
            }
            Step::Read => oracle.note_read(service),
            Step::Wait(_, end) => oracle.watch.note_wait(*end, config, time(service.now))?,
            _ => {}
        }
        if matches!(step, Step::Done(Rest::AtGate) | Step::Wait(..)) {
            oracle.vouch(contract, config, service, knows);
        }
        Ok(())
    }

    fn note_unanswered(&mut self, step: &Step) {
        if let Step::Stop(name) = step {
            self.service.find(name).into_iter().for_each(|id| self.oracle.note_unanswered_stop(id));
        }
    }

    fn end_apply(&mut self, config: &Config, outcome: &Outcome, is_killed: bool) -> Memory {
        self.oracle.end_apply(is_killed, &self.service);
        if matches!(outcome, Outcome::Ended(Step::Done(Rest::Completed))) {
            self.oracle.note_completed();
        }
        self.oracle.remember(config, &self.service)
    }

    fn approve_open_gates(pipeline: &mut Pipeline<Self>) {
        let newest = pipeline.world.service.existing().next();
        newest.into_iter().for_each(|id| advice::approve_open_gates(pipeline, id));
    }

    fn follow_to_the_end(pipeline: &mut Pipeline<Self>) -> Result<(), Breach> {
        advice::follow_to_the_end(pipeline)
    }
}
