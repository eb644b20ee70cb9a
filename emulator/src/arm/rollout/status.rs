//! A run's tree as ARM shows it.

use serde_json::{Value, json};

use super::gates::Gate;
use super::{Group, Member, Run, Scope, Stage, State};
use crate::aks::LATEST_NODE_IMAGE;
use crate::json::{Json, compact};

/// Sets a list, which the service leaves out when it is empty.
fn set_list<T>(node: &mut Value, pointer: &str, items: &[T], status: impl Fn(&T) -> Value) {
    if !items.is_empty() {
        node.set(pointer, items.iter().map(status).collect::<Value>());
    }
}

impl Run {
    pub fn status(&self) -> Value {
        let mut node = json!({
            "status": self.progress,
            "nodeImageSelection": {},
            "failureCount": self.count(State::Failed),
        });
        if self.target.is_consistent && self.state() != State::NotStarted {
            node.set(
                "/nodeImageSelection/selectedNodeImageVersions",
                json!([{ "version": LATEST_NODE_IMAGE }]),
            );
        }
        set_list(&mut node, "/stages", &self.stages, Stage::status);
        node
    }
}

impl Scope {
    fn status(&self, failures: usize) -> Value {
        let mut node = json!({
            "name": self.name,
            "status": self.progress,
            "maxConcurrency": self.max_concurrency,
            "maxAllowedFailures": self.max_failures,
            "failureCount": failures,
        });
        set_list(&mut node, "/beforeGates", &self.before, Gate::status);
        set_list(&mut node, "/afterGates", &self.after, Gate::status);
        node
    }
}

impl Stage {
    fn status(&self) -> Value {
        let mut node = self.scope.status(self.count(State::Failed));
        if self.wait_seconds > 0 {
            node.set(
                "/afterStageWaitStatus",
                json!({ "status": self.wait, "waitDurationInSeconds": self.wait_seconds }),
            );
        }
        set_list(&mut node, "/groups", &self.groups, Group::status);
        node
    }
}

impl Group {
    fn status(&self) -> Value {
        let mut node = self.scope.status(self.count(State::Failed));
        set_list(&mut node, "/members", &self.members, Member::status);
        node
    }
}

impl Member {
    fn status(&self) -> Value {
        compact(json!({
            "name": self.name,
            "clusterResourceId": self.cluster.to_string(),
            "operationId": self.operation_id,
            "message": self.message,
            "status": self.progress,
        }))
    }
}
