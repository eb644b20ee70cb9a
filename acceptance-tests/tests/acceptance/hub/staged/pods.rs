//! The Deployment controllers of KubeFleet's members, which have no nodes.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use acceptance_tests::kubefleet::Fleet;
use acceptance_tests::*;

/// The tag of an image that never becomes available.
pub const BROKEN: &str = "broken";

/// Runs until it is dropped.
pub struct Pods(Option<(Sender<()>, JoinHandle<()>)>);

impl Pods {
    /// Brings up the Deployments in the namespaces whose names begin with `name`.
    pub fn run(fleet: Arc<Fleet>, name: &'static str) -> Self {
        let (stop, stopped) = channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
                fleet.members.values().for_each(|member| bring_up(member, name));
            }
        });
        Self(Some((stop, thread)))
    }
}

// The thread may be the last to hold the fleet, whose servers it must end before the process does.
impl Drop for Pods {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn bring_up(member: &Hub, name: &str) {
    for it in items(&member.get("/apis/apps/v1/deployments")) {
        let namespace = it["metadata"]["namespace"].as_str().unwrap();
        let is_due = it["status"]["observedGeneration"] != it["metadata"]["generation"];
        let is_sound = image(it).is_some_and(|it| !it.ends_with(BROKEN));
        if is_due && is_sound && namespace.starts_with(name) {
            member.bring_up(&web(namespace));
        }
    }
}

pub fn web(namespace: &str) -> String {
    format!("/apis/apps/v1/namespaces/{namespace}/deployments/web")
}

pub fn image(deployment: &Value) -> Option<String> {
    let image = deployment["spec"]["template"]["spec"]["containers"][0]["image"].as_str();
    image.filter(|_| deployment["metadata"]["deletionTimestamp"].is_null()).map(str::to_owned)
}
