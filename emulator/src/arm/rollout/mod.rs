//! The state machine of an update run.
//!
//! A run is a tree of stages, groups and members. Whatever happens to it (an action, a finished
//! upgrade, a gate) changes one node, and then [`Run::step`] moves everything that can move.

mod events;
mod gates;
mod plan;
mod skip;
mod status;
mod step;
mod upgrade;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

pub use self::events::Events;
use self::gates::Gate;
pub use self::upgrade::{Target, Upgrade};
use super::Arm;
use crate::api::id::{ClusterId, ResourceId};
use crate::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum State {
    #[default]
    NotStarted,
    Running,
    Pending,
    Stopping,
    Stopped,
    Skipped,
    Failed,
    Completed,
}

/// The `status` that every node of the tree has.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    completed_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

impl Progress {
    fn begin(&mut self, state: State, now: Timestamp) {
        *self = Self { state, start_time: self.start_time.or(Some(now)), ..Self::default() };
    }

    fn end(&mut self, state: State, now: Timestamp) {
        self.state = state;
        self.completed_time = Some(now);
    }

    /// Whether nothing is left to do here, even on a resume.
    fn is_done(&self) -> bool {
        matches!(self.state, State::Completed | State::Skipped)
    }

    fn is_under_way(&self) -> bool {
        matches!(self.state, State::Running | State::Pending)
    }
}

struct Member {
    name: String,
    cluster: ClusterId,
    progress: Progress,
    operation_id: Option<String>,
    message: Option<String>,
}

/// What stages and groups have in common.
struct Scope {
    name: String,
    max_concurrency: usize,
    max_failures: usize,
    before: Vec<Gate>,
    after: Vec<Gate>,
    progress: Progress,
}

struct Group {
    scope: Scope,
    members: Vec<Member>,
}

impl Group {
    fn count(&self, state: State) -> usize {
        self.members.iter().filter(|member| member.progress.state == state).count()
    }
}

struct Stage {
    scope: Scope,
    groups: Vec<Group>,
    wait_seconds: u32,
    wait: Progress,
}

impl Stage {
    fn count(&self, state: State) -> usize {
        self.groups.iter().map(|group| group.count(state)).sum()
    }
}

/// Tells a run from a later one of the same name, for the timers that outlive it.
#[derive(Clone, PartialEq)]
pub struct RunKey {
    pub id: ResourceId,
    incarnation: Uuid,
}

pub struct Run {
    pub key: RunKey,
    target: Target,
    stages: Vec<Stage>,
    progress: Progress,
    /// Started, and yet to take its first step.
    is_waking: bool,
    /// The state that it ends in once the upgrades under way have finished.
    halt: Option<State>,
    /// Changed since its status was last written to the store.
    is_stale: bool,
}

impl Run {
    pub fn state(&self) -> State {
        self.progress.state
    }

    pub fn is_active(&self) -> bool {
        self.progress.is_under_way() || self.state() == State::Stopping
    }

    pub fn has_member(&self, name: &str) -> bool {
        self.groups().flat_map(|group| &group.members).any(|member| member.name == name)
    }

    fn groups(&self) -> impl Iterator<Item = &Group> {
        self.stages.iter().flat_map(|stage| &stage.groups)
    }

    fn count(&self, state: State) -> usize {
        self.groups().map(|group| group.count(state)).sum()
    }
}

impl Arm {
    /// Changes a run, and then lets it move on.
    pub(super) fn change_run<T>(
        &mut self,
        id: &ResourceId,
        change: impl FnOnce(&mut Run, &mut Self) -> T,
    ) -> Option<T> {
        let mut run = self.runs.remove(id)?;
        let result = change(&mut run, self);
        run.step(self);
        run.is_stale = true;
        self.runs.insert(id.clone(), run);
        Some(result)
    }

    /// The same for a timer, whose run may have been deleted or replaced.
    fn wake_run(&mut self, key: &RunKey, change: impl FnOnce(&mut Run, &mut Self)) {
        if self.runs.get(&key.id).is_some_and(|run| run.key == *key) {
            self.change_run(&key.id, change);
        }
    }

    pub(super) fn begin_run(&mut self, key: &RunKey) {
        self.wake_run(key, |run, _| run.is_waking = false);
    }

    pub(super) fn end_wait(&mut self, key: &RunKey, stage: usize) {
        self.wake_run(key, |run, arm| {
            if let Some(stage) = run.stages.get_mut(stage).filter(|stage| !stage.wait.is_done()) {
                stage.wait.end(State::Completed, arm.clock.now());
            }
        });
    }

    pub(super) fn step_all_runs(&mut self) {
        let active: Vec<ResourceId> = self
            .runs
            .values()
            .filter(|run| run.is_active())
            .map(|run| run.key.id.clone())
            .collect();
        for id in &active {
            self.change_run(id, |_, _| ());
        }
    }

    /// Writes changed statuses to the store: once for a request, however many steps it took.
    pub(super) fn publish_runs(&mut self) {
        for run in self.runs.values_mut().filter(|run| run.is_stale) {
            run.is_stale = false;
            self.store.update(&run.key.id, |body| body.set("/properties/status", run.status()));
        }
    }
}
