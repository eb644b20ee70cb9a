//! What a row has to work with: an emulator, the contenders, and ways to let them take turns.

use std::collections::BTreeMap;

use acceptance_tests::{Emulator, Workspace};

use crate::Options;
use crate::measure::Sample;
use crate::report::{Report, Target};
use crate::rows::Row;
use crate::stack::Contender::{self, Aksfleet, Azurerm, Floor};
use crate::stack::FIRST_FLEET;

/// Exits with 0 only if nothing changes.
pub const EMPTY_PLAN: &[&str] = &["plan", "-detailed-exitcode"];
/// The scenario of a service that is as slow and as strict as ARM.
pub const ARM_LIMITS: &str = "latency_ms = 80\npage_size = 100\n[throttle]\nenabled = true\n";
/// The scenario with which each row's emulator starts.
pub const OPERATIONS: &str = "operation_ms = 1000\nrules.always_async = true\n";

pub type Medians = BTreeMap<Contender, Sample>;

/// One row's sizes and emulator.
pub struct Bench<'a> {
    pub report: &'a mut Report,
    pub emulator: Emulator,
    pub contenders: Vec<Contender>,
    no_sha: bool,
    pub runs: usize,
    pub members: usize,
}

impl<'a> Bench<'a> {
    pub fn new(options: &Options, report: &'a mut Report, row: &Row) -> Self {
        let Row { runs, members, .. } = *row;
        let mut contenders = vec![Aksfleet, Azurerm, Floor];
        contenders.retain(|contender| *contender != Azurerm || !options.no_azurerm);
        Self {
            report,
            emulator: Emulator::start(OPERATIONS),
            contenders,
            no_sha: options.no_sha,
            runs: options.runs.unwrap_or(runs).into(),
            members: members.min(options.max_members.unwrap_or(members)).into(),
        }
    }

    pub fn workspace(&self, contender: Contender, with_rollout: bool) -> Workspace {
        let tf = contender.workspace(&self.emulator);
        tf.config(&contender.fleet(FIRST_FLEET, self.members));
        if with_rollout {
            tf.append(&contender.rollout());
        }
        tf
    }

    pub fn configured(&self, with_rollout: bool) -> Vec<(Contender, Workspace)> {
        self.contenders.iter().map(|it| (*it, self.workspace(*it, with_rollout))).collect()
    }

    /// Runs one command once. `report.runs` prints samples, and `report.figure` judges a number.
    pub fn sample(&self, tf: &Workspace, args: &[&str]) -> Sample {
        if self.no_sha {
            tf.env("GODEBUG", "cpu.sha=off");
        }
        Sample::take(&self.emulator, tf, args)
    }

    /// In each round, every contender in turn runs all the steps.
    pub fn race<const N: usize>(
        &self,
        stacks: &[(Contender, Workspace)],
        steps: [(&str, &[&str]); N],
    ) -> [Medians; N] {
        let mut samples: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (contender, tf) in stacks.iter().cycle().take(self.runs * stacks.len()) {
            for (work, args) in steps {
                let sample = self.sample(tf, args);
                samples.entry((work, *contender)).or_default().push(sample);
            }
        }
        steps.map(|(work, _)| {
            let runs = samples.iter().filter(|((step, _), _)| *step == work);
            runs.map(|((_, it), samples)| (*it, self.report.runs(work, *it, samples))).collect()
        })
    }

    /// In each round, every one of aksfleet's workspaces in turn makes a no-change plan.
    pub fn alternate<const N: usize>(&self, stacks: &[(String, Workspace); N]) -> [Sample; N] {
        let round = |_| stacks.each_ref().map(|(_, tf)| self.sample(tf, EMPTY_PLAN));
        let rounds: Vec<_> = (0..self.runs).map(round).collect();
        std::array::from_fn(|index| {
            let samples: Vec<_> = rounds.iter().map(|round| round[index]).collect();
            self.report.runs(&stacks[index].0, Aksfleet, &samples)
        })
    }

    pub fn ratios(&mut self, work: &str, medians: &Medians, on_azurerm: Target, on_floor: Target) {
        let ours = medians[&Aksfleet].seconds;
        if let Some(azurerm) = medians.get(&Azurerm) {
            let times = azurerm.seconds / ours;
            self.report.figure(work, "times as fast as azurerm", times, on_azurerm);
        }
        self.report.figure(work, "times the floor", ours / medians[&Floor].seconds, on_floor);
    }

    pub fn memory(&mut self, work: &str, sample: Sample) {
        assert!(sample.provider_mib > 0.0, "no provider process was seen in /proc");
        self.report.figure(work, "MiB in the provider", sample.provider_mib, Target::AtMost(40.0));
    }
}
