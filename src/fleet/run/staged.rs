//! A hub's staged update run, read as a [`Run`], and the notes that a release writes on it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ClusterUpdate, Gates, Run, State, members, tree};
use crate::fleet::health::Condition;
use crate::fleet::release::Stages;
use crate::fleet::upgrade::Request;

/// A run as the hub writes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StagedRun {
    pub metadata: Metadata,
    pub spec: Spec,
    status: Status,
}

/// What only a staged run has.
#[derive(Clone, Debug, Default)]
pub struct Staged {
    pub(super) uid: String,
    /// It rises with each start and each stop.
    pub generation: i64,
    /// Whether a stop was asked for, even of a run that has then failed, and whether by us.
    pub is_stopped: bool,
    pub is_stopped_by_us: bool,
    pub created_at: Timestamp,
    /// Whether the hub has worked out its stages, or has tried to.
    pub is_initialized: bool,
    /// Why the hub could not work out its stages.
    pub refusal: Option<String>,
    /// The members that its last step takes the objects off.
    pub removals: BTreeSet<String>,
    /// `None` if no release has written it.
    pub origin: Option<Origin>,
}

/// What a release notes on a run, since nothing else is left of its request once state is lost.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Origin {
    /// The run's place among those of its placement. Times on a hub are too coarse for that.
    pub sequence: u64,
    pub request: Request,
    /// The earlier revisions with their snapshots, oldest first, so that no older run is needed.
    pub history: Vec<(String, u32)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: Option<String>,
    pub owner_references: Vec<Owner>,
    pub deletion_timestamp: Option<Timestamp>,
    uid: String,
    resource_version: Option<String>,
    generation: i64,
    creation_timestamp: Timestamp,
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Owner {
    pub uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub placement_name: String,
    pub staged_rollout_strategy_name: String,
    state: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    resource_snapshot_index_used: String,
    staged_update_strategy_snapshot: Option<Value>,
    stages_status: Vec<Stage>,
    deletion_stage_status: Stage,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stage {
    stage_name: String,
    conditions: Vec<Condition>,
    clusters: Vec<Cluster>,
    before_stage_task_status: Vec<Task>,
    after_stage_task_status: Vec<Task>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cluster {
    cluster_name: String,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    #[serde(rename = "type")]
    kind: String,
    approval_request_name: Option<String>,
    conditions: Vec<Condition>,
}

impl StagedRun {
    /// The annotation that holds an [`Origin`], as JSON.
    pub const ORIGIN: &str = "aksfleet/origin";
    /// The one that holds, by member, a digest of the cluster that the plan showed.
    pub const CLUSTERS: &str = "aksfleet/clusters";
    /// The one that holds the generation which our last stop gave the run.
    pub const STOPPED_AT: &str = "aksfleet/stopped-at-generation";

    fn annotation<T: for<'a> Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.metadata.annotations.get(key)?).ok()
    }

    fn state(&self, stages: &[tree::Stage]) -> State {
        let find = |kind| Condition::find(&self.status.conditions, kind);
        let progress = find("Progressing")
            .filter(|it| it.observed_generation == Some(self.metadata.generation));
        let mut gates =
            stages.iter().flat_map(|it| it.gates.before_gates.iter().chain(&it.gates.after_gates));
        match (find("Succeeded"), self.spec.state.as_str()) {
            (Some(end), _) if end.holds() => State::Completed,
            (Some(_), _) => State::Failed,
            (_, "" | "Initialize") => State::NotStarted,
            _ if find("Initialized").is_some_and(Condition::fails) => State::Failed,
            (_, "Run") if gates.any(|it| it.status.state == State::Pending) => State::Pending,
            (_, "Run") => State::Running,
            // The hub goes on waiting for the members that it has begun, which a stuck one never
            // ends. It begins no other once it has seen the stop.
            (_, "Stop") if progress.is_some() => State::Stopped,
            (_, "Stop") => State::Stopping,
            (_, other) => State::Other(other.to_owned()),
        }
    }

    fn is_stuck(&self) -> bool {
        let progress = Condition::find(&self.status.conditions, "Progressing");
        self.spec.state == "Run" && progress.is_some_and(|it| it.reason == "UpdateRunStuck")
    }
}

impl From<StagedRun> for Run {
    fn from(run: StagedRun) -> Self {
        let StagedRun { metadata, status, .. } = &run;
        let copy = status.staged_update_strategy_snapshot.as_ref();
        let strategy = copy.and_then(|it| Stages::from_hub(it).ok()).map(|it| it.strategy);
        let (none, clusters) = (Default::default(), run.annotation(StagedRun::CLUSTERS));
        let (rules, clusters) = (strategy.as_ref().unwrap_or(&none), clusters.unwrap_or_default());
        let stages = status.stages_status.iter().enumerate().map(|(index, stage)| {
            let wait = rules.stages.get(index).map(|it| it.after_stage_wait_in_seconds);
            stage.to_tree(wait.unwrap_or_default(), &clusters, run.is_stuck())
        });
        let stages: Vec<_> = stages.collect();

        let failure = |kind| Condition::find(&status.conditions, kind).filter(|it| it.fails());
        let [refusal, error] =
            ["Initialized", "Succeeded"].map(|it| Some(failure(it)?.message.clone()));
        let state = run.state(&stages);
        let started_at = (state != State::NotStarted).then_some(metadata.creation_timestamp);
        let ended_at = time_of(&status.conditions, "Succeeded");
        let own =
            tree::Status::new(state, started_at, ended_at).with_error(error.or(refusal.clone()));
        let tree = tree::Run { status: own, stages };

        let origin: Option<Origin> = run.annotation(StagedRun::ORIGIN);
        let leaving = status.deletion_stage_status.clusters.iter();
        Self {
            gates: Gates::reported(&tree, rules),
            members: members(&tree, rules),
            update: ClusterUpdate::of_snapshot(status.resource_snapshot_index_used.parse().ok()),
            etag: metadata.resource_version.clone(),
            strategy_id: None,
            staged: Some(Box::new(Staged {
                uid: metadata.uid.clone(),
                generation: metadata.generation,
                is_stopped: run.spec.state == "Stop",
                is_stopped_by_us: run.annotation(StagedRun::STOPPED_AT)
                    == Some(metadata.generation),
                created_at: metadata.creation_timestamp,
                is_initialized: Condition::find(&status.conditions, "Initialized").is_some(),
                refusal,
                removals: leaving.map(|it| it.cluster_name.clone()).collect(),
                origin,
            })),
            tree,
            strategy,
        }
    }
}

impl Stage {
    fn to_tree(
        &self,
        wait: u64,
        clusters: &BTreeMap<String, String>,
        is_stuck: bool,
    ) -> tree::Stage {
        let member = |Cluster { cluster_name, conditions }: &Cluster| {
            let state = match Condition::find(conditions, "Succeeded") {
                Some(end) if end.holds() => State::Completed,
                // Another run has taken it over, which fails this one.
                Some(_) => State::Stopped,
                None if !holds(conditions, "Started") => State::NotStarted,
                None if is_stuck => State::Failed,
                None => State::Running,
            };
            let [started_at, ended_at] = ["Started", "Succeeded"].map(|it| time_of(conditions, it));
            let cluster = clusters.get(cluster_name).cloned().unwrap_or_default();
            tree::Member::new(cluster_name, cluster, tree::Status::new(state, started_at, ended_at))
        };
        let members: Vec<_> = self.clusters.iter().map(member).collect();
        let state = match Condition::find(&self.conditions, "Succeeded") {
            Some(_) if members.is_empty() => State::Skipped,
            Some(end) if end.holds() => State::Completed,
            Some(_) => State::Failed,
            None if self.conditions.is_empty() => State::NotStarted,
            None => State::Running,
        };
        let are_done =
            state == State::Running && members.iter().all(|it| it.status.state == State::Completed);
        let timed = self.after_stage_task_status.iter().find(|it| it.kind == "TimedWait");
        let wait = timed.map(|task| tree::Wait {
            wait_duration_in_seconds: wait.try_into().ok(),
            status: task.status("WaitTimeElapsed", are_done.then_some(State::Running)),
        });
        let status = tree::Status::new(state, None, None);
        tree::Stage {
            name: self.stage_name.clone(),
            groups: vec![tree::Group { members, status: status.clone(), ..Default::default() }],
            gates: tree::Gates {
                before_gates: gates(&self.before_stage_task_status),
                after_gates: gates(&self.after_stage_task_status),
            },
            status,
            wait,
        }
    }
}

fn gates(tasks: &[Task]) -> Vec<tree::Gate> {
    let gate = |task: &Task| {
        let is_open = holds(&task.conditions, "ApprovalRequestCreated");
        let status = task.status("ApprovalRequestApproved", is_open.then_some(State::Pending));
        let gate_id =
            task.approval_request_name.clone().filter(|_| status.state != State::NotStarted);
        tree::Gate { display_name: None, gate_id, status }
    };
    tasks.iter().filter(|it| it.kind != "TimedWait").map(gate).collect()
}

impl Task {
    /// `end` is the condition that ends it, and `meanwhile` its state once the run has reached it.
    fn status(&self, end: &str, meanwhile: Option<State>) -> tree::Status {
        let state = holds(&self.conditions, end).then_some(State::Completed).or(meanwhile);
        tree::Status::new(state.unwrap_or(State::NotStarted), None, time_of(&self.conditions, end))
    }
}

fn holds(conditions: &[Condition], kind: &str) -> bool {
    Condition::find(conditions, kind).is_some_and(Condition::holds)
}

fn time_of(conditions: &[Condition], kind: &str) -> Option<Timestamp> {
    Condition::find(conditions, kind)?.last_transition_time
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::testing::real_status;

    #[test]
    fn reads_the_runs_that_the_real_controllers_wrote() {
        use State::{Completed, Failed, NotStarted, Pending, Stopped};
        for (name, state, members, removals) in [
            ("run_at_gate", Pending, &[Completed, NotStarted, NotStarted][..], ""),
            ("run_completed", Completed, &[Completed, Completed, Completed], ""),
            ("run_stuck", State::Running, &[Failed, NotStarted, NotStarted], ""),
            ("run_stopped", Stopped, &[Completed, NotStarted, NotStarted], ""),
            ("run_failed", Failed, &[Completed, NotStarted], ""),
            ("run_with_removal", Completed, &[Completed, Completed], "c"),
        ] {
            let run = Run::from(serde_json::from_value::<StagedRun>(real_status(name)).unwrap());
            assert_eq!(*run.state(), state, "{name}");
            assert_eq!(
                Vec::from_iter(run.members().iter().map(|it| it.state.clone())),
                members,
                "{name}"
            );
            assert_eq!(
                String::from_iter(run.staged().unwrap().removals.clone()),
                removals,
                "{name}"
            );
            assert!(run.strategy().is_some() && run.update().snapshot.is_some(), "{name}");
        }
    }
}
