//! Deals a fleet's members out to a run's stages and groups.

use serde_json::{Value, json};
use uuid::Uuid;

use super::gates::Gate;
use super::{Group, Member, Progress, Run, RunKey, Scope, Stage, State, Target};
use crate::api::id::{ResourceId, cluster_of};
use crate::api::selector::Selector;
use crate::json::Json;
use crate::schema::Limit;

const STAGE_CONCURRENCY: usize = 50;
const GROUP_CONCURRENCY: usize = 1;

type Stored<'a> = &'a (ResourceId, Value);

impl Run {
    /// A run that has not started. With no stages, it takes every member, one at a time.
    pub fn plan(id: &ResourceId, target: Target, stages: &[Value], members: &[Stored<'_>]) -> Self {
        let everyone = [json!({ "name": "default" })];
        let stages = if stages.is_empty() { &everyone } else { stages };
        let mut unplaced = members.to_vec();
        Self {
            key: RunKey { id: id.clone(), incarnation: Uuid::new_v4() },
            target,
            stages: stages.iter().map(|stage| plan_stage(stage, &mut unplaced)).collect(),
            progress: Progress::default(),
            is_waking: false,
            halt: None,
            is_stale: false,
        }
    }
}

fn selector(definition: &Value) -> Option<Selector> {
    Selector::parse(definition.text("/memberSelector/byLabel")?)
}

/// Takes the stage's members out of `unplaced`, so that the first group to match one gets it.
fn plan_stage(stage: &Value, unplaced: &mut Vec<Stored<'_>>) -> Stage {
    let candidates = selector(stage);
    let mut plan_group = |group: &Value, belongs: &dyn Fn(&Value) -> bool| {
        let is_taken = |(_, member): &mut Stored<'_>| {
            belongs(member) && candidates.as_ref().is_none_or(|selector| selector.matches(member))
        };
        let members: Vec<Member> =
            unplaced.extract_if(.., is_taken).filter_map(plan_member).collect();
        let mut scope = plan_scope(group, members.len(), GROUP_CONCURRENCY);
        if members.is_empty() {
            scope.progress.state = State::Skipped;
        }
        Group { scope, members }
    };
    let groups: Vec<Group> = match stage.items("/groups") {
        [] => {
            let implicit = json!({
                "name": "default",
                "maxConcurrency": stage["maxConcurrency"].as_str().or(selector(stage).map(|_| "50")),
                "maxAllowedFailures": stage["maxAllowedFailures"],
            });
            vec![plan_group(&implicit, &|_| true)]
        }
        groups => (groups.iter())
            .map(|group| match selector(group) {
                Some(selector) => plan_group(group, &|member| selector.matches(member)),
                None => plan_group(group, &|member| member["properties"]["group"] == group["name"]),
            })
            .collect(),
    };
    let size = groups.iter().map(|group| group.members.len()).sum();
    let wait_seconds =
        stage["afterStageWaitInSeconds"].as_u64().and_then(|seconds| seconds.try_into().ok());
    Stage {
        scope: plan_scope(stage, size, STAGE_CONCURRENCY),
        groups,
        wait_seconds: wait_seconds.unwrap_or(0),
        wait: Progress::default(),
    }
}

/// Arc clusters take no part in runs.
fn plan_member((id, member): Stored<'_>) -> Option<Member> {
    Some(Member {
        name: id.name.clone(),
        cluster: cluster_of(member).filter(|cluster| !cluster.is_arc)?,
        progress: Progress::default(),
        operation_id: None,
        message: None,
    })
}

fn plan_scope(definition: &Value, size: usize, default_concurrency: usize) -> Scope {
    let limit = |pointer| definition.text(pointer).and_then(Limit::parse);
    let gates = |pointer| definition.items(pointer).iter().map(Gate::new).collect();
    Scope {
        name: definition.text("/name").unwrap_or_default().into(),
        max_concurrency: match limit("/maxConcurrency") {
            Some(Limit::Count(count)) => count.max(1),
            Some(Limit::Percent(percent)) => (size * percent / 100).max(1),
            None => default_concurrency,
        },
        max_failures: match limit("/maxAllowedFailures") {
            Some(Limit::Count(count)) => count,
            Some(Limit::Percent(percent)) => (size * percent).div_ceil(100),
            None => 0,
        },
        before: gates("/beforeGates"),
        after: gates("/afterGates"),
        progress: Progress::default(),
    }
}
