//! What a pipeline works on: a model of a service, with the oracle that judges what happens in it.

use jiff::Timestamp;
use model_test::fleet::cluster::ClusterId;
use model_test::fleet::engine::{Config, Contract, Fleet, Plan, Snapshot, Step};
use model_test::fleet::health_check::{Reading, Window};
use model_test::fleet::run::{Run, RunSummary};

use crate::commit::Commit;
use crate::history::{Event, Setting};
use crate::pipeline::{Outcome, Pipeline, State};

pub const TICK_SECONDS: i64 = 120;

pub type Breach = String;

macro_rules! ensure {
    ($holds:expr, $($breach:tt)+) => {
        if !$holds {
            return Err(format!($($breach)+));
        }
    };
}

pub(crate) use ensure;

pub fn member_name(index: usize) -> String {
    format!("m{index}")
}

pub fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).expect("a time")
}

/// Any text that is no resource id stands for itself.
pub fn cluster_id(cluster: usize) -> ClusterId {
    ClusterId::new(&cluster.to_string())
}

pub trait World: Sized {
    const IS_RELEASE: bool;
    /// What the oracle expects a state to know.
    type Memory: Clone + Default;
    /// What a plan showed, and what the fleet was then.
    type Shown;

    fn new(setting: &Setting, commit: &Commit) -> Self;

    // The service.
    fn now(&self) -> i64;
    fn list_runs(&self) -> Vec<RunSummary>;
    fn read_run(&self, name: &str) -> Option<Run>;
    fn read_fleet(&self) -> Fleet;
    /// Makes a fleet what the plan of a commit sees.
    fn plan_fleet(&self, commit: &Commit, fleet: &mut Fleet);
    /// Applies what the commit has besides its upgrade or release.
    fn apply_rest(&mut self, commit: &Commit);
    /// It moves with each change of which a refresh keeps no record.
    fn unrecorded_changes(&self) -> (usize, usize);
    fn happen(&mut self, event: &Event);
    fn measure(&mut self, window: &Window) -> Reading;
    /// Whether the service takes a write, if the oracle allows it.
    fn send(
        &mut self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        snapshot: &Snapshot,
    ) -> Result<bool, Breach>;

    // The oracle.
    /// Judges what has happened in the service since the last call, and tells each fact.
    fn judge(&mut self, tell: impl FnMut(&dyn std::fmt::Debug)) -> Result<(), Breach>;
    fn judge_progress(&self, contract: &Contract) -> Result<(), Breach>;
    fn show(&self, contract: &Contract, hidden: &Option<String>) -> Self::Shown;
    fn begin_apply(
        &mut self,
        commit: &Commit,
        plan: &Plan,
        prior: Option<&State<Self>>,
        shown: Self::Shown,
    ) -> Result<(), Breach>;
    fn begin_destroy(&mut self, memory: Self::Memory);
    /// For a step that writes nothing, once it has been taken. `knows` unless something has
    /// happened since the executor last read the fleet.
    fn note_step(
        &mut self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        knows: bool,
    ) -> Result<(), Breach>;
    /// For a write whose request or reply was lost.
    fn note_unanswered(&mut self, _step: &Step) {}
    /// What the state knows that the apply writes, unless it was killed.
    fn end_apply(&mut self, config: &Config, outcome: &Outcome, is_killed: bool) -> Self::Memory;

    // The people.
    fn approve_open_gates(pipeline: &mut Pipeline<Self>);
    /// The fifth invariant: with no more faults, a person who does as each message says gets to the
    /// end.
    fn follow_to_the_end(pipeline: &mut Pipeline<Self>) -> Result<(), Breach>;
}
