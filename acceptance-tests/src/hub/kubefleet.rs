//! KubeFleet's agents and Kubernetes' own controllers, with every listener turned off.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Weak};
use std::{env, fs};

use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};

use super::{Definition, Hub};
use crate::{checkout, tool, wait_for};

pub const ALL: [&str; 3] = ["a", "b", "c"];

/// Written by a test that changes the members, and read by any other.
pub static MEMBERSHIP: RwLock<()> = RwLock::new(());
static RUNNING: Mutex<Weak<Fleet>> = Mutex::new(Weak::new());

/// A hub and three members that the tests share, each in a namespace of its own.
pub struct Fleet {
    pub members: BTreeMap<&'static str, Hub>,
    pub hub: Hub,
}

impl Fleet {
    /// The first caller decides whether its hub delays snapshots, as a real one does.
    pub fn shared(delays_snapshots: bool) -> Arc<Self> {
        let mut running = RUNNING.lock();
        let fleet = running.upgrade().unwrap_or_else(|| {
            let hub = start_hub(delays_snapshots);
            let members = BTreeMap::from(ALL.map(|name| (name, start_member(name, &hub))));
            let fleet = Self { members, hub };
            ALL.iter().for_each(|name| fleet.join(name));
            Arc::new(fleet)
        });
        *running = Arc::downgrade(&fleet);
        fleet
    }

    pub fn join(&self, name: &str) {
        invite(&self.hub, name);
        wait_for("a member to join", || {
            let conditions = self.hub.member(name)["status"]["conditions"].take();
            let is_joined = |it: &Value| it["type"] == "Joined" && it["status"] == "True";
            conditions.as_array().is_some_and(|all| all.iter().any(is_joined))
        });
    }
}

/// A hub with the hub agent.
pub fn start_hub(delays_snapshots: bool) -> Hub {
    let mut hub = start_cluster(|name| {
        let groups = ["cluster.kubernetes-fleet.io_", "placement.kubernetes-fleet.io_"];
        groups.iter().any(|it| name.starts_with(it)) && !name.contains("appliedworks")
    });
    let mut agent = agent("hubagent");
    agent.args(["--enable-webhook=false", "--enable-cluster-inventory-apis=false"]);
    if !delays_snapshots {
        agent.arg("--resource-changes-collection-duration=0s");
        agent.arg("--resource-snapshot-creation-minimum-interval=0s");
    }
    hub.cluster.run(&mut agent).unwrap();
    hub
}

/// A cluster whose member agent waits for the hub to invite it as `name`.
fn start_member(name: &str, hub: &Hub) -> Hub {
    let mut member = start_cluster(|name| name.contains("appliedworks"));
    fs::write(member.cluster.file("token"), Hub::ADMIN_TOKEN).unwrap();
    let mut agent = agent("memberagent");
    agent.env("MEMBER_CLUSTER_NAME", name).env("CONFIG_PATH", "token");
    agent.env("HUB_SERVER_URL", hub.url()).env("CA_BUNDLE", hub.ca_file());
    agent.args([
        "--hub-metrics-bind-address=0",
        "--hub-health-probe-bind-address=0",
        "--property-provider=none",
        "--work-applier-requeue-rate-limiter-attempts-with-fixed-delay=40",
        "--work-applier-requeue-rate-limiter-fixed-delay-seconds=3",
    ]);
    member.cluster.run(&mut agent).unwrap();
    member
}

/// Makes a `MemberCluster`, and waits for the namespace in which its agent reports.
pub fn invite(hub: &Hub, name: &str) -> String {
    let member = json!({
        "apiVersion": Definition::MEMBER.api_version(), "kind": "MemberCluster",
        "metadata": { "name": name, "labels": { "name": name } },
        "spec": { "identity": { "kind": "User", "name": "admin" } },
    });
    hub.post(&Definition::MEMBER.collection(None), member);
    let api = Definition::MEMBER.api_version();
    let report =
        format!("/apis/{api}/namespaces/fleet-member-{name}/internalmemberclusters/{name}");
    wait_for("the hub agent", || hub.get_opt(&report).is_some());
    report
}

/// Keeps an object that the real controllers have reported on, for the stand-in to be held to.
pub fn save_status(fixture: &str, object: &Value) {
    let Value::Object(mut kept) = object.clone() else { panic!("no object for {fixture}") };
    let metadata = json!({ "name": object["metadata"]["name"], "generation": object["metadata"]["generation"] });
    kept.retain(|key, _| ["kind", "spec", "status"].contains(&key.as_str()));
    kept.insert("metadata".into(), metadata);
    let file = checkout().join(format!("emulator/hub/statuses/{fixture}.json"));
    fs::write(file, format!("{:#}\n", Value::Object(kept))).unwrap();
}

fn start_cluster(is_needed: impl Fn(&str) -> bool) -> Hub {
    let files = folder().read_dir().unwrap().map(Result::unwrap);
    let files = files.filter(|it| is_needed(&it.file_name().to_string_lossy()));
    let definitions = files.map(|it| fs::read(it.path()).unwrap());
    let mut hub = Hub::serving(Definition::MEMBER, definitions).expect("etcd and kube-apiserver");
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "own",
        "clusters": [{ "name": "own", "cluster": { "server": hub.url(), "certificate-authority": "ca.pem" } }],
        "users": [{ "name": "own", "user": { "token": Hub::ADMIN_TOKEN } }],
        "contexts": [{ "name": "own", "context": { "cluster": "own", "user": "own" } }],
    });
    fs::write(hub.cluster.file("kubeconfig"), kubeconfig.to_string()).unwrap();
    let mut manager =
        Command::new(tool("kube-controller-manager").expect("kube-controller-manager"));
    manager.args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]);
    manager.arg("--controllers=garbage-collector-controller,namespace-controller");
    hub.cluster.run(&mut manager).unwrap();
    hub
}

fn agent(name: &str) -> Command {
    let mut agent = Command::new(folder().join(name));
    agent.args([
        "--kubeconfig=kubeconfig",
        "--metrics-bind-address=0",
        "--health-probe-bind-address=0",
    ]);
    agent
}

fn folder() -> PathBuf {
    let folder = env::var_os("AKSFLEET_KUBEFLEET_DIR").expect("AKSFLEET_KUBEFLEET_DIR is set");
    checkout().join(folder)
}
