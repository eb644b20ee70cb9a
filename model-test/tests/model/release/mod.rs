//! Releases, on a small hub.

mod advice;
mod hub;
mod json;
mod oracle;
mod scenes;

use std::fmt::Debug;

use model_test::fleet::engine::{Config, Contract, Fleet, Plan, Rest, Snapshot, Step};
use model_test::fleet::health_check::{Reading, Window};
use model_test::fleet::run::{Run, RunSummary};

use self::hub::{Hub, Objects};
use self::oracle::{Memory, Oracle, Shown};
use crate::commit::Commit;
use crate::history::{Event, Setting};
use crate::pipeline::{Outcome, Pipeline, State};
use crate::world::{Breach, World, time};

/// The objects of this revision never become available.
const BROKEN_REVISION: u8 = 2;

pub struct Releases {
    hub: Hub,
    oracle: Oracle,
    /// The revision whose objects were last applied.
    revision: u8,
}

impl World for Releases {
    const IS_RELEASE: bool = true;
    type Memory = Memory;
    type Shown = Shown;

    fn new(setting: &Setting, commit: &Commit) -> Self {
        Self {
            hub: Hub::new(setting, commit.stages()),
            oracle: Oracle::default(),
            revision: commit.revision,
        }
    }

    fn now(&self) -> i64 {
        self.hub.now
    }

    fn list_runs(&self) -> Vec<RunSummary> {
        self.hub.existing().map(|id| self.hub.runs[id].read().1.clone()).collect()
    }

    fn read_run(&self, name: &str) -> Option<Run> {
        Some(self.hub.runs[self.hub.find(name)?].read().0.clone())
    }

    fn read_fleet(&self) -> Fleet {
        self.hub.read_fleet()
    }

    fn plan_fleet(&self, commit: &Commit, fleet: &mut Fleet) {
        json::set_stages(fleet, &commit.stages());
    }

    fn apply_rest(&mut self, commit: &Commit) {
        self.hub.strategy = commit.stages();
        if std::mem::replace(&mut self.revision, commit.revision) != commit.revision {
            let is_broken = commit.revision == BROKEN_REVISION;
            self.hub.objects = Objects { serial: self.hub.objects.serial + 1, is_broken };
        }
    }

    fn unrecorded_changes(&self) -> (usize, usize) {
        let runs = self.hub.runs.iter().map(|run| 1 + run.version + usize::from(run.is_deleted));
        let leaving =
            self.hub.leaving().into_iter().map(|name| 1 << self.hub.members[&name].cluster);
        (runs.sum(), leaving.sum())
    }

    fn happen(&mut self, event: &Event) {
        self.hub.happen(event);
    }

    fn measure(&mut self, window: &Window) -> Reading {
        self.oracle.watch.measure(&self.hub.signals, self.hub.now, window)
    }

    fn send(
        &mut self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<bool, Breach> {
        let (Self { hub, oracle, .. }, name) = (self, step.written_run().expect("a write"));
        oracle.note_runs(contract, hub);
        let Some(id) = hub.find(name) else {
            return Ok(if let Step::WriteRun(new) = step { hub.write(new) } else { false });
        };
        let read = snapshot.run(name).and_then(|run| run.etag()?.parse().ok());
        let is_unchanged = read.is_none_or(|version: usize| version == hub.runs[id].version);
        match step {
            Step::Start(_) if is_unchanged => {
                oracle.judge_start(id, config, hub)?;
                hub.set_state(id, "Run");
            }
            Step::Stop(_) if hub.runs[id].state == "Run" => {
                hub.runs[id].stopped_by_us_at = Some(hub.runs[id].generation + 1);
                hub.set_state(id, "Stop");
            }
            Step::Approve(_, gate, opener) => {
                oracle.judge_approval(id, &gate.position, opener, config, hub)?;
                hub.approve(id, &gate.position);
            }
            Step::Delete(_) if is_unchanged => hub.runs[id].is_deleted = true,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn judge(&mut self, mut tell: impl FnMut(&dyn Debug)) -> Result<(), Breach> {
        std::mem::take(&mut self.hub.facts).into_iter().try_for_each(|fact| {
            tell(&fact);
            self.oracle.judge(fact, &self.hub)
        })
    }

    fn judge_progress(&self, contract: &Contract) -> Result<(), Breach> {
        self.oracle.judge_progress(contract, &self.hub)
    }

    fn show(&self, contract: &Contract, _: &Option<String>) -> Shown {
        self.oracle.show(contract)
    }

    fn begin_apply(
        &mut self,
        commit: &Commit,
        plan: &Plan,
        prior: Option<&State<Self>>,
        shown: Shown,
    ) -> Result<(), Breach> {
        self.oracle.begin_apply(commit, plan, prior, shown, &self.hub)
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
        let Self { hub, oracle, .. } = self;
        oracle.note_runs(contract, hub);
        match step {
            Step::Done(_) | Step::Fail(_) if knows => {
                oracle.judge_end(step, contract, config, hub)?
            }
            Step::Read => oracle.note_read(hub),
            Step::Wait(_, end) => oracle.watch.note_wait(*end, config, time(hub.now))?,
            _ => {}
        }
        let own = contract.current_run().and_then(|run| hub.find(&run.name));
        let lets_it_go_on = knows && matches!(step, Step::Done(Rest::AtGate) | Step::Wait(..));
        own.filter(|id| lets_it_go_on && hub.runs[*id].is_moving())
            .into_iter()
            .for_each(|id| oracle.promise(id));
        Ok(())
    }

    fn end_apply(&mut self, _: &Config, _: &Outcome, _: bool) -> Memory {
        self.oracle.memory.clone()
    }

    fn approve_open_gates(pipeline: &mut Pipeline<Self>) {
        advice::approve_open_gate(pipeline);
    }

    fn follow_to_the_end(pipeline: &mut Pipeline<Self>) -> Result<(), Breach> {
        advice::follow_to_the_end(pipeline)
    }
}
