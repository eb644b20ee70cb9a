//! The service as a driver reads it. Runs go through ARM's JSON, as they do in the provider.

use std::sync::{Arc, LazyLock};

use model_test::fleet::cluster::{self, Offer, Power, Provisioning, Region, Upgrade};
use model_test::fleet::engine::{ClusterRead, Fleet, MemberCluster};
use model_test::fleet::rollout::{Group, Timing};
use model_test::fleet::run::{self, RunSummary, State};
use model_test::fleet::{Member, Version};
use serde_json::{Value, json};

use super::service::{Cluster, Gate, Run, Service};
use crate::history::{NEWEST, OLDEST};
use crate::world::{cluster_id, time};

static REGION: LazyLock<Arc<Region>> = LazyLock::new(|| {
    let entry = |minor: u8| {
        let upgrades = Vec::from_iter((minor < NEWEST).then(|| patch(minor + 1)));
        let patches = json!({ patch(minor).to_string(): { "upgrades": upgrades } });
        json!({ "version": format!("1.{minor}"), "patchVersions": patches })
    };
    Region::from_arm(&Vec::from_iter((OLDEST..=NEWEST).map(entry))).expect("versions").into()
});

fn patch(minor: u8) -> Version {
    format!("1.{minor}.0").parse().expect("a version")
}

impl Service {
    pub fn read_fleet(&self) -> Fleet {
        let strategy = Some(self.strategy.clone());
        let mut fleet = Fleet { strategy, read_at: time(self.now), ..Fleet::default() };
        for (name, &(cluster, group)) in &self.members {
            let (name, group) = (name.clone(), Some(group.to_owned()));
            fleet.clusters.insert(name.clone(), self.clusters[cluster].read(cluster));
            fleet.members.push(Member { name, group, ..Member::default() });
        }
        fleet
    }

    /// What only a plan reads.
    pub fn preflight(&self, fleet: &mut Fleet) {
        for (name, it) in &mut fleet.clusters {
            it.obstacle = self.clusters[self.members[name].0].is_locked.then(|| "locked".into());
        }
    }

    pub fn list_runs(&self) -> Vec<RunSummary> {
        self.existing().map(|id| self.runs[id].read().1.clone()).collect()
    }

    pub fn read_run(&self, name: &str) -> Option<run::Run> {
        Some(self.runs[self.find(name)?].read().0.clone())
    }
}

impl Cluster {
    fn read(&self, index: usize) -> MemberCluster {
        let cluster = cluster::Cluster {
            version: Some(patch(self.shown)),
            power: Some(if self.is_off { Power::Stopped } else { Power::Running }),
            provisioning: match (self.is_upgrading, self.has_failed) {
                (true, _) => Provisioning::Busy("Upgrading".into()),
                (false, true) => Provisioning::Failed("Failed".into()),
                (false, false) => Provisioning::Succeeded,
            },
            ..cluster::Cluster::default()
        };
        let next = Upgrade { version: patch(self.shown + 1), is_preview: false };
        MemberCluster {
            id: cluster_id(index),
            read: if self.is_deleted {
                ClusterRead::Gone
            } else {
                ClusterRead::Found(cluster.into())
            },
            offer: Some(Offer { upgrades: Ok(vec![next]), region: Ok(REGION.clone()) }),
            obstacle: None,
        }
    }
}

impl Run {
    fn read(&self) -> &(run::Run, RunSummary) {
        self.read.get_or_init(|| {
            let run = run::Run::from_arm(&self.body()).expect("a run");
            (run.clone(), RunSummary::new(&self.name, &run))
        })
    }

    fn body(&self) -> Value {
        let stages = self.strategy.stages.iter().enumerate().map(|(index, stage)| {
            let name = &stage.own.name;
            let mut seats = self.seats.iter().filter(|it| it.stage == *name).peekable();
            let is_skipped = seats.peek().is_none()
                || (self.skipped_stages.contains(name) && !seats.any(|it| it.is_running()));
            let state = match (is_skipped, index < self.stage) {
                (true, _) => State::Skipped,
                (false, true) => State::Completed,
                (false, false) => State::NotStarted,
            };
            let mut body = self.scope(name, None, &state);
            body["groups"] = stage.groups.iter().map(|it| self.group(name, it, &state)).collect();
            body
        });
        let status =
            object([("status", status(&self.state, self.times)), ("stages", stages.collect())]);
        let properties = object([
            ("managedClusterUpdate", self.update.to_arm()),
            ("strategy", json!(self.strategy)),
            ("status", status),
        ]);
        object([("eTag", self.etag.to_string().into()), ("properties", properties)])
    }

    fn group(&self, stage: &str, group: &Group, state: &State) -> Value {
        let seats = self.seats.iter().filter(|it| it.stage == stage && it.group == group.name);
        let members = seats.map(|it| {
            object([
                ("name", it.member.clone().into()),
                ("clusterResourceId", it.cluster.to_string().into()),
                ("status", status(&it.state, it.times)),
            ])
        });
        let mut body = self.scope(stage, Some(&group.name), state);
        body["members"] = members.collect();
        body
    }

    fn scope(&self, stage: &str, group: Option<&str>, state: &State) -> Value {
        let gates = |timing| {
            let here = self.gates.iter().enumerate().filter(|(_, it)| {
                let at = &it.position;
                (&*at.stage, at.group.as_deref(), at.timing) == (stage, group, timing)
            });
            let gate = |(index, it): (usize, &Gate)| {
                let is_reached = matches!(it.state, State::Pending | State::Completed);
                object([
                    ("displayName", it.name.clone().into()),
                    (
                        "gateId",
                        is_reached.then(|| format!("{}/{index}", self.etag / 10_000)).into(),
                    ),
                    ("status", status(&it.state, [None; 2])),
                ])
            };
            here.map(gate).collect()
        };
        object([
            ("name", group.unwrap_or(stage).into()),
            ("status", status(state, [None; 2])),
            ("beforeGates", gates(Timing::Before)),
            ("afterGates", gates(Timing::After)),
        ])
    }
}

fn status(state: &State, times: [Option<i64>; 2]) -> Value {
    let times = ["startTime", "completedTime"].into_iter().zip(times);
    let times = times.filter_map(|(key, it)| Some((key, time(it?).to_string().into())));
    object(times.chain([("state", state.as_str().into())]))
}

/// Unlike `json!`, it does not copy its values.
fn object(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    entries.into_iter().collect()
}
