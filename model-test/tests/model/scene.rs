//! A history that is written out step by step, for what chance seldom finds or no invariant says.
//! The oracle still judges each apply and event, but not a step that a test asks for by itself.

use model_test::fleet::engine::{Contract, Rest, Snapshot, Step, next};

use crate::history::{Edit, Event, Fault, Job, OLDEST, Readings, Setting, Sight};
use crate::pipeline::{Outcome, Pipeline};
use crate::world::{World, time};

/// The indexes of the commit's gates.
pub const BEFORE_SECOND: usize = 0;
pub const BEFORE_FIRST: usize = 4;
pub const AFTER_SECOND: usize = 5;

impl Job {
    /// It leaves as soon as it would have to wait.
    pub const SHORT: Self = Self { patience: 0, ..Self::CALM };
    /// It leaves its plan's contract in the state, and sends nothing.
    pub const IDLE: Self = Self { fault: Some((0, Fault::Interrupted)), ..Self::CALM };
}

impl<W: World> Pipeline<W> {
    /// Asks for the version after the oldest. Members 0 and 3 are in the first stage.
    pub fn of(members: usize, gates: &[usize]) -> Self {
        let setting = Setting {
            minors: vec![OLDEST; members],
            gates: gates.iter().map(|index| 1 << index).sum(),
            checks: 0,
            catches_up: false,
            version: Some(OLDEST + 1),
            skips_blocked: true,
            tolerates_failures: false,
            readings: Readings { skips_failed_clusters: false, refuses_skip_when_halted: false },
        };
        Self::new(&setting, false)
    }

    pub fn commits(&mut self, edit: Edit) -> &mut Self {
        self.edit(&edit);
        self
    }

    #[track_caller]
    pub fn meets(&mut self, events: &[Event]) -> &mut Self {
        events.iter().try_for_each(|it| self.happen(it)).unwrap();
        self
    }

    #[track_caller]
    pub fn runs(&mut self, job: &Job) -> Outcome {
        self.plan_and_apply(job).unwrap()
    }

    /// Applies a plan after `events` have happened.
    #[track_caller]
    pub fn runs_late(&mut self, sight: Sight, events: &[Event]) -> Outcome {
        self.save_plan(sight).unwrap();
        self.meets(events).apply_saved(&Job::CALM).unwrap().expect("a plan")
    }

    /// Applies with no fault, and expects this end.
    #[track_caller]
    pub fn ends(&mut self, expected: Rest) -> &mut Self {
        self.runs(&Job::CALM).assert_rest(expected);
        self
    }

    /// Takes the place of the executor for one read, of which `adjust` may change anything.
    pub fn next_step(&mut self, adjust: impl FnOnce(&mut Snapshot)) -> (Step, Snapshot) {
        let config = &self.commit.config;
        let mut snapshot = self.read(self.contract(), config);
        adjust(&mut snapshot);
        let contract = &mut self.state.as_mut().expect("a state").contract;
        contract.observe(config, &snapshot);
        (next(contract, config, &snapshot, time(self.world.now())), snapshot)
    }

    /// Tells the contract of a step that was sent.
    pub fn record(&mut self, (step, snapshot): &(Step, Snapshot)) {
        self.state.as_mut().expect("a state").contract.record(step, snapshot);
    }

    pub fn contract(&self) -> &Contract {
        &self.state.as_ref().expect("a state").contract
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_rest(&self, expected: Rest) {
        let expected = Step::Done(expected);
        assert!(matches!(self, Self::Ended(step) if *step == expected), "{self:?}");
    }
}
