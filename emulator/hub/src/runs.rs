//! A staged update run's status, in the shape of those that KubeFleet wrote in `statuses/`.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::client::{each, text};
use crate::conditions::{self, holds, since};
use crate::picks::has_labels;
use crate::{Bindings, Script};

/// What a run works on.
pub struct Scene<'a> {
    pub placement: &'a Value,
    pub members: &'a [Value],
    pub bindings: &'a mut Bindings,
    /// The names of the approval requests that are approved.
    pub approved: &'a [String],
    pub script: &'a Script,
}

/// One pass of the controller over a run.
pub struct Pass<'a> {
    pub run: &'a Value,
    pub status: Value,
    /// The approval requests that it needs, each with its stage.
    pub requests: Vec<(String, String)>,
}

impl<'a> Pass<'a> {
    pub fn new(run: &'a Value) -> Self {
        let mut status = run["status"].clone();
        conditions::renew(&mut status, &run["metadata"]["generation"]);
        Self { run, status, requests: Vec::new() }
    }

    pub fn is_initialized(&self) -> bool {
        conditions::find(&self.status, "Initialized").is_some()
    }

    pub fn has_ended(&self) -> bool {
        conditions::find(&self.status, "Succeeded").is_some()
            || (self.is_initialized() && !holds(&self.status, "Initialized"))
    }

    /// `snapshot` gives the index of the one to release. It is asked last, since it may take one.
    pub fn initialize(
        &mut self,
        strategy: &Value,
        scene: &mut Scene<'_>,
        snapshot: impl FnOnce(&mut Bindings) -> Result<u32, String>,
    ) {
        let initialized = match scene.placement["spec"]["strategy"]["type"].as_str() {
            Some("External") if strategy.is_null() => {
                Err("referenced updateStrategy not found".to_owned())
            }
            Some("External") => self.deal(&strategy["spec"], scene),
            _ => Err("parent placement does not have an external rollout strategy".to_owned()),
        };
        let initialized = initialized.and_then(|stages| Ok((stages, snapshot(scene.bindings)?)));
        let (stages, index) = match initialized {
            Ok(found) => found,
            Err(why) => {
                return self.set("", ("Initialized", "False", "UpdateRunInitializedFailed"), &why);
            }
        };
        let leaving = scene.bindings.leaving().map(|name| json!({ "clusterName": name }));
        self.status = json!({
            "policySnapshotIndexUsed": scene.bindings.policy_index.to_string(),
            "resourceSnapshotIndexUsed": index.to_string(),
            "stagedUpdateStrategySnapshot": strategy["spec"],
            "stagesStatus": stages,
            "deletionStageStatus": { "stageName": "kubernetes-fleet.io/deleteStage", "clusters": Vec::from_iter(leaving) },
        });
        self.set("", ("Initialized", "True", "UpdateRunInitializedSuccessfully"), "");
    }

    pub fn advance(&mut self, scene: &mut Scene<'_>) {
        if let Err(why) = self.validate(scene) {
            return self.fail(&why);
        }
        let stages = each(&self.status["stagesStatus"]);
        let current = stages.iter().position(|it| !holds(it, "Succeeded"));
        match (text(&self.run["spec"]["state"]), current) {
            ("Run", Some(stage)) => self.execute(stage, scene),
            ("Run", None) => self.remove(scene),
            ("Stop", _) => self.stop(current, scene),
            _ => {}
        }
    }

    fn deal(&self, strategy: &Value, scene: &Scene<'_>) -> Result<Vec<Value>, String> {
        let (picks, mut dealt) = (&scene.bindings.picks, Vec::new());
        if !scene.bindings.is_scheduled {
            return Err("policy snapshot not fully scheduled yet".to_owned());
        }
        let stage = |stage: &Value| {
            let (selector, mut ranked) = (&stage["labelSelector"], Vec::new());
            for member in scene.members.iter().map(|it| &it["metadata"]) {
                let name = text(&member["name"]).to_owned();
                if selector.is_null()
                    || !has_labels(selector, &member["labels"])
                    || !picks.contains(&name)
                {
                    continue;
                }
                if dealt.contains(&name) {
                    return Err(format!("cluster `{name}` appears in more than one stages"));
                }
                let rank = stage["sortingLabelKey"]
                    .as_str()
                    .map(|key| text(&member["labels"][key]).parse::<i64>());
                let rank = rank
                    .transpose()
                    .map_err(|_| format!("the sorting label on cluster `{name}` is not valid"))?;
                dealt.push(name.clone());
                ranked.push((rank, name));
            }
            ranked.sort();
            let clusters = Vec::from_iter(ranked.iter().map(|it| json!({ "clusterName": it.1 })));
            let mut status = json!({ "stageName": stage["name"], "clusters": clusters });
            for side in ["before", "after"] {
                let request = format!(
                    "{}-{side}-{}",
                    text(&self.run["metadata"]["name"]),
                    text(&stage["name"])
                );
                let task = |task: &Value| match text(&task["type"]) {
                    "Approval" => json!({ "type": "Approval", "approvalRequestName": request }),
                    other => json!({ "type": other }),
                };
                status[format!("{side}StageTaskStatus")] =
                    each(&stage[format!("{side}StageTasks")]).iter().map(task).collect();
            }
            Ok(status)
        };
        let stages = each(&strategy["stages"]).iter().map(stage).collect::<Result<_, _>>()?;
        match picks.iter().find(|it| !dealt.contains(it)) {
            Some(name) => Err(format!("some clusters are not placed in any stage: {name}")),
            None if picks.is_empty() && scene.bindings.leaving().next().is_none() => {
                Err("no scheduled or to-be-deleted bindings found".to_owned())
            }
            None => Ok(stages),
        }
    }

    fn validate(&self, scene: &Scene<'_>) -> Result<(), String> {
        let index = scene.bindings.policy_index.to_string();
        if self.status["policySnapshotIndexUsed"] != index {
            return Err("the policy snapshot index used in the updateRun is outdated".to_owned());
        }
        let names = |stages: &[Value]| Vec::from_iter(stages.iter().map(clusters));
        let today = self.deal(&self.status["stagedUpdateStrategySnapshot"], scene)?;
        let planned = clusters(&self.status["deletionStageStatus"]);
        let is_same = names(&today) == names(each(&self.status["stagesStatus"]))
            && scene.bindings.leaving().all(|it| planned.contains(it));
        if is_same { Ok(()) } else { Err("the clusters in a stage have changed".to_owned()) }
    }

    fn execute(&mut self, index: usize, scene: &mut Scene<'_>) {
        let at = format!("/stagesStatus/{index}");
        let members = clusters(&self.status["stagesStatus"][index]);
        if members.is_empty() {
            self.progress("True", "Progressing");
            return self.end_stage(&at, "StageUpdatingSkippedNoClusters");
        }
        if !self.passes(index, "before", scene) {
            return self.wait(&at);
        }
        let limit = &self.status["stagedUpdateStrategySnapshot"]["stages"][index]["maxConcurrency"];
        let share = limit.as_str().and_then(|it| it.trim_end_matches('%').parse::<u64>().ok());
        let mut slots =
            limit.as_u64().or(share.map(|it| it * members.len() as u64 / 100)).unwrap_or(1).max(1);
        let (snapshot, mut is_done) = (self.snapshot(), true);
        for (seat, name) in members.iter().enumerate() {
            let member = format!("{at}/clusters/{seat}");
            if slots == 0 || self.holds(&member, "Succeeded") {
                continue;
            }
            if !self.holds(&member, "Started") {
                scene.bindings.given.insert(name.clone(), Some(snapshot));
                self.set(&member, ("Started", "True", "ClusterUpdatingStarted"), "");
                self.set(&at, ("Progressing", "True", "StageUpdatingStarted"), "");
            } else if scene.bindings.given.get(name) != Some(&Some(snapshot)) {
                self.set(&member, ("Succeeded", "False", "ClusterUpdatingFailed"), "");
                return self.fail(&format!("another run has changed the cluster `{name}`"));
            } else if self.finish(&member, name, scene) {
                continue;
            }
            (slots, is_done) = (slots - 1, false);
        }
        match is_done {
            false if self.is_stuck(index, scene) => self.progress("False", "Stuck"),
            false => self.progress("True", "Progressing"),
            true => {
                self.wait(&at);
                if self.passes(index, "after", scene) {
                    self.progress("True", "Progressing");
                    self.end_stage(&at, "StageUpdatingSucceeded");
                }
            }
        }
    }

    /// The members that it has begun must end before the run has stopped.
    fn stop(&mut self, stage: Option<usize>, scene: &Scene<'_>) {
        let Some(index) = stage else { return self.progress("False", "Stopped") };
        let (at, mut is_over) = (format!("/stagesStatus/{index}"), true);
        for (seat, name) in clusters(&self.status["stagesStatus"][index]).iter().enumerate() {
            let member = format!("{at}/clusters/{seat}");
            is_over &= !self.holds(&member, "Started")
                || self.holds(&member, "Succeeded")
                || self.finish(&member, name, scene);
        }
        let (status, word) = if is_over { ("False", "Stopped") } else { ("Unknown", "Stopping") };
        self.set(&at, ("Progressing", status, &format!("StageUpdating{word}")), "");
        if self.is_stuck(index, scene) {
            self.progress("False", "Stuck")
        } else {
            self.progress(status, word)
        }
    }

    fn remove(&mut self, scene: &mut Scene<'_>) {
        let at = "/deletionStageStatus";
        for (seat, name) in clusters(&self.status["deletionStageStatus"]).iter().enumerate() {
            scene.bindings.given.remove(name);
            let member = format!("{at}/clusters/{seat}");
            self.set(&member, ("Started", "True", "ClusterUpdatingStarted"), "");
            self.set(&member, ("Succeeded", "True", "ClusterUpdatingSucceeded"), "");
        }
        self.end_stage(at, "StageUpdatingSucceeded");
        self.progress("False", "Succeeded");
        self.set("", ("Succeeded", "True", "UpdateRunSucceeded"), "");
    }

    /// Works on the tasks on one side of a stage, and tells whether all are done.
    fn passes(&mut self, index: usize, side: &str, scene: &Scene<'_>) -> bool {
        let stage = self.status["stagedUpdateStrategySnapshot"]["stages"][index].clone();
        let waited = since(&self.status["stagesStatus"][index], "Progressing");
        let mut passes = true;
        for (seat, task) in each(&stage[format!("{side}StageTasks")]).iter().enumerate() {
            let at = format!("/stagesStatus/{index}/{side}StageTaskStatus/{seat}");
            let request = self
                .status
                .pointer(&at)
                .map(|it| text(&it["approvalRequestName"]).to_owned())
                .unwrap_or_default();
            if let Ok(wait) = text(&task["waitTime"]).parse::<SignedDuration>() {
                if Timestamp::now().duration_since(waited) >= wait {
                    self.set(&at, ("WaitTimeElapsed", "True", "AfterStageTaskWaitTimeElapsed"), "");
                }
                passes &= self.holds(&at, "WaitTimeElapsed");
                continue;
            }
            self.set(
                &at,
                ("ApprovalRequestCreated", "True", "StageTaskApprovalRequestCreated"),
                "",
            );
            if scene.approved.contains(&request) {
                self.set(
                    &at,
                    ("ApprovalRequestApproved", "True", "StageTaskApprovalRequestApproved"),
                    "",
                );
            }
            if !self.holds(&at, "ApprovalRequestApproved") {
                self.requests.push((request, text(&stage["name"]).to_owned()));
                passes = false;
            }
        }
        passes
    }

    fn finish(&mut self, at: &str, member: &str, scene: &Scene<'_>) -> bool {
        let is_available = scene.bindings.is_available(member, scene.script);
        if is_available {
            self.set(at, ("Succeeded", "True", "ClusterUpdatingSucceeded"), "");
        }
        is_available
    }

    fn is_stuck(&self, stage: usize, scene: &Scene<'_>) -> bool {
        each(&self.status["stagesStatus"][stage]["clusters"]).iter().any(|it| {
            holds(it, "Started")
                && !holds(it, "Succeeded")
                && Timestamp::now().duration_since(since(it, "Started")) >= scene.script.stuck_after
        })
    }

    fn wait(&mut self, stage: &str) {
        self.set(stage, ("Progressing", "False", "StageUpdatingWaiting"), "");
        self.progress("False", "Waiting");
    }

    fn end_stage(&mut self, at: &str, reason: &str) {
        self.set(at, ("Progressing", "False", reason), "");
        self.set(at, ("Succeeded", "True", reason), "");
    }

    fn fail(&mut self, why: &str) {
        self.progress("False", "Failed");
        self.set("", ("Succeeded", "False", "UpdateRunFailed"), why);
    }

    fn progress(&mut self, status: &str, word: &str) {
        self.set("", ("Progressing", status, &format!("UpdateRun{word}")), "");
    }

    fn snapshot(&self) -> u32 {
        text(&self.status["resourceSnapshotIndexUsed"]).parse().unwrap_or_default()
    }

    fn holds(&self, at: &str, kind: &str) -> bool {
        self.status.pointer(at).is_some_and(|it| holds(it, kind))
    }

    /// `at` is a JSON pointer into the status.
    fn set(&mut self, at: &str, condition: (&str, &str, &str), message: &str) {
        if let Some(holder) = self.status.pointer_mut(at) {
            conditions::set(holder, condition, message, &self.run["metadata"]["generation"]);
        }
    }
}

fn clusters(stage: &Value) -> Vec<String> {
    each(&stage["clusters"]).iter().map(|it| text(&it["clusterName"]).to_owned()).collect()
}
