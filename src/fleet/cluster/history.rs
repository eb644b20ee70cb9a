//! The last upgrade that a fleet's runs gave each cluster.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::items;
use crate::fleet::run::State;

/// What one run did to one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastUpgrade {
    pub run_id: String,
    pub state: State,
    pub completed_at: Option<Timestamp>,
    /// An upgrade that is under way is later than any other. Then the later start decides.
    recency: (bool, Option<Timestamp>),
}

/// Grows with the clusters, and not with the runs.
#[derive(Default)]
pub struct History(HashMap<String, LastUpgrade>);

impl History {
    /// Takes in an update run's body. Runs may come in any order.
    pub fn add(&mut self, run: &Value) {
        let groups =
            items(&run["properties"]["status"]["stages"]).flat_map(|it| items(&it["groups"]));
        for member in groups.flat_map(|group| items(&group["members"])) {
            let status = &member["status"];
            let time = |name: &str| status[name].as_str()?.parse::<Timestamp>().ok();
            let state = State::from(status["state"].as_str().unwrap_or("Unknown").to_owned());
            let completed_at = time("completedTime");
            let began = time("startTime").or(completed_at);
            let is_upgrade = match state {
                State::Running | State::Completed | State::Failed => true,
                State::NotStarted | State::Pending | State::Skipped => false,
                _ => began.is_some(),
            };
            let cluster = member["clusterResourceId"].as_str().unwrap_or_default().to_lowercase();
            let recency = (state == State::Running, began);
            if is_upgrade && self.0.get(&cluster).is_none_or(|last| last.recency < recency) {
                let run_id = run["id"].as_str().unwrap_or_default().to_owned();
                self.0.insert(cluster, LastUpgrade { run_id, state, completed_at, recency });
            }
        }
    }

    /// `None` if every run has skipped the cluster or has yet to reach it.
    pub fn last_upgrade(&self, cluster_id: &str) -> Option<&LastUpgrade> {
        self.0.get(&cluster_id.to_lowercase())
    }
}
