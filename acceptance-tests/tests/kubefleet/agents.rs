//! KubeFleet's agents and Kubernetes' own controllers, with every listener turned off.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use acceptance_tests::*;

/// A hub with the hub agent.
pub fn start_hub() -> Hub {
    let mut hub = start_cluster(|name| {
        let groups = ["cluster.kubernetes-fleet.io_", "placement.kubernetes-fleet.io_"];
        groups.iter().any(|it| name.starts_with(it)) && !name.contains("appliedworks")
    });
    let mut agent = agent("hubagent");
    agent.args([
        "--enable-webhook=false",
        "--enable-cluster-inventory-apis=false",
        "--resource-changes-collection-duration=0s",
        "--resource-snapshot-creation-minimum-interval=0s",
    ]);
    hub.cluster.run(&mut agent).unwrap();
    hub
}

/// A cluster whose member agent waits for the hub to invite it as `name`.
pub fn start_member(name: &str, hub: &Hub) -> Hub {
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
