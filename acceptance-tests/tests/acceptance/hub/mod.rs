//! All that talks to a hub, against a real Kubernetes API server.

mod credentials;
mod definitions;
mod example;
mod members;
mod namespaces;
mod proxy;
mod taints;

use std::fs;
use std::net::TcpListener;

use acceptance_tests::*;

/// A fleet whose hub is the shared server, and a workspace that may do anything there.
fn on_hub() -> Option<(BorrowedHub, Emulator, Workspace)> {
    let (emulator, tf) = on_emulator("")?;
    let hub = Hub::borrow()?;
    emulator.scenario(&hub.scenario(Hub::ADMIN_TOKEN)).create_hub_fleet();
    Some((hub, emulator, tf))
}

/// Makes the emulator hand out an address where this listener hangs up on every caller.
fn make_hub_unreachable(emulator: &Emulator) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    emulator.scenario(&format!("hub.server = 'https://{address}'"));
}

/// Copies an example into the workspace, with values for its variables.
pub fn load_example(tf: &Workspace, name: &str, variables: Value) {
    tf.bare().file("terraform.tfvars.json", &variables.to_string());
    for entry in checkout().join("examples").join(name).read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "tf") {
            fs::copy(&path, tf.path("").join(path.file_name().unwrap())).unwrap();
        }
    }
}

/// A patch that gives a member these taints, each written `key=value`.
fn tainted(taints: &[&str]) -> Value {
    let taint = |text: &&str| {
        let (key, value) = text.split_once('=').unwrap();
        json!({ "key": key, "value": value, "effect": "NoSchedule" })
    };
    json!({ "spec": { "taints": taints.iter().map(taint).collect::<Vec<_>>() } })
}

/// A patch that makes a member's agent last report this long ago.
fn last_heard(minutes_ago: i64, healthy: bool) -> Value {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes_ago);
    json!({ "status": { "agentStatus": [Hub::member_agent(healthy, time)] } })
}
