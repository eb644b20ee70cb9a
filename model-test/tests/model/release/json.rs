//! The hub as a driver reads it. Runs and stages go through its JSON, as they do in the provider.

use model_test::fleet::engine::{ClusterRead, Fleet, MemberCluster};
use model_test::fleet::release::{Placed, ResourceSnapshot, Stages};
use model_test::fleet::rollout::{GateRule, Position, Stage, Strategy, Timing};
use model_test::fleet::run::{self, RunSummary, StagedRun};
use model_test::fleet::{Labels, Member};
use serde_json::{Value, json};

use super::hub::{Gate, Hub, MAX_REMOVALS, Run, Seat};
use crate::world::{cluster_id, time};

impl Hub {
    pub fn read_fleet(&self) -> Fleet {
        let snapshots = self.snapshots.iter().map(|(index, it)| {
            (
                *index,
                ResourceSnapshot {
                    created_at: time(it.created_at),
                    outdated_at: it.outdated_at.map(time),
                },
            )
        });
        let given = self.members.iter().filter_map(|(name, it)| Some((name.clone(), it.given?.0)));
        let placed = Placed {
            leaving: self.leaving(),
            max_removals: Some(MAX_REMOVALS as i64),
            snapshots: snapshots.collect(),
            given: given.collect(),
            ..Placed::default()
        };
        let mut fleet = Fleet { placed: Some(placed), read_at: time(self.now), ..Fleet::default() };
        for (name, it) in self.members.iter().filter(|(_, it)| it.is_picked) {
            let labels = Labels::complete([("ring".to_owned(), it.group.to_owned())].into());
            let cluster = MemberCluster {
                id: cluster_id(it.cluster),
                read: ClusterRead::Unasked,
                offer: None,
                obstacle: None,
            };
            fleet.clusters.insert(name.clone(), cluster);
            fleet.members.push(Member { name: name.clone(), labels, ..Member::default() });
        }
        set_stages(&mut fleet, &self.strategy);
        fleet
    }
}

pub fn set_stages(fleet: &mut Fleet, strategy: &Strategy) {
    let stages = Stages::from_hub(&spec(strategy)).expect("stages");
    fleet.strategy = Some(stages.strategy.clone());
    fleet.placed.iter_mut().for_each(|it| it.stages = Some(stages.clone()));
}

fn spec(strategy: &Strategy) -> Value {
    let tasks =
        |gates: &[GateRule]| Value::from_iter(gates.iter().map(|_| json!({ "type": "Approval" })));
    let stage = |Stage { own, groups, .. }: &Stage| {
        let rings = Vec::from_iter(groups.iter().map(|it| &it.name));
        json!({
            "name": own.name,
            "labelSelector": { "matchExpressions": [{ "key": "ring", "operator": "In", "values": rings }] },
            "beforeStageTasks": tasks(&own.before_gates),
            "afterStageTasks": tasks(&own.after_gates),
        })
    };
    json!({ "stages": Value::from_iter(strategy.stages.iter().map(stage)) })
}

impl Run {
    pub fn read(&self) -> &(run::Run, RunSummary) {
        self.read.get_or_init(|| {
            let run =
                run::Run::from(serde_json::from_value::<StagedRun>(self.body()).expect("a run"));
            (run.clone(), RunSummary::new(&self.new.name, &run))
        })
    }

    fn body(&self) -> Value {
        let notes = self.new.notes.as_ref().expect("notes");
        let progress = json!({
            "type": "Progressing",
            "reason": if self.is_stuck { "UpdateRunStuck" } else { "" },
            "observedGeneration": self.generation,
        });
        let mut conditions = vec![condition("Initialized", !self.is_refused, 0), progress];
        conditions.extend(self.end.map(|has_succeeded| condition("Succeeded", has_succeeded, 0)));
        let mut status = json!({ "conditions": conditions });
        if let Some((index, _)) = self.snapshot.filter(|_| !self.is_refused) {
            let leaving = self.removals.iter().map(|it| json!({ "clusterName": it }));
            status["resourceSnapshotIndexUsed"] = index.to_string().into();
            status["stagedUpdateStrategySnapshot"] = spec(&self.strategy);
            status["stagesStatus"] =
                self.strategy.stages.iter().map(|it| self.stage(&it.own.name)).collect();
            status["deletionStageStatus"]["clusters"] = leaving.collect();
        }
        let mut body = json!({
            "metadata": {
                "uid": (self.version / 10_000).to_string(),
                "resourceVersion": self.version.to_string(),
                "generation": self.generation,
                "creationTimestamp": time(self.created_at),
                "annotations": {
                    StagedRun::ORIGIN: json!(notes.origin).to_string(),
                    StagedRun::CLUSTERS: json!(notes.clusters).to_string(),
                    StagedRun::STOPPED_AT: json!(self.stopped_by_us_at).to_string(),
                },
            },
            "spec": { "state": self.state },
        });
        body["status"] = status;
        body
    }

    fn stage(&self, name: &str) -> Value {
        let seat = |Seat { member, times, .. }: &Seat| {
            let conditions = ["Started", "Succeeded"].into_iter().zip(times);
            let conditions =
                conditions.filter_map(|(kind, at)| Some(condition(kind, true, (*at)?)));
            json!({ "clusterName": member, "conditions": Value::from_iter(conditions) })
        };
        let tasks = |timing| {
            let gate = self.gates.get(&Position { stage: name.to_owned(), group: None, timing });
            Value::from_iter(gate.map(|gate| {
                let conditions = [
                    condition("ApprovalRequestCreated", *gate != Gate::Shut, 0),
                    condition("ApprovalRequestApproved", *gate == Gate::Passed, 0),
                ];
                json!({ "type": "Approval", "approvalRequestName": format!("{timing:?}-{name}"), "conditions": conditions })
            }))
        };
        let mut stage = json!({ "stageName": name });
        stage["clusters"] = self.seats.iter().filter(|it| it.stage == name).map(seat).collect();
        (stage["beforeStageTaskStatus"], stage["afterStageTaskStatus"]) =
            (tasks(Timing::Before), tasks(Timing::After));
        stage
    }
}

fn condition(kind: &str, holds: bool, at: i64) -> Value {
    json!({ "type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": time(at) })
}
