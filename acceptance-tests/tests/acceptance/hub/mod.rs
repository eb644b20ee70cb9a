//! All that talks to a hub, against a real Kubernetes API server.

mod credentials;
mod definitions;
mod emulated;
mod example;
mod members;
mod namespaces;
mod overrides;
mod placements;
mod proxy;
mod removals;
mod staged;
mod taints;
mod validation;
mod waits;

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

/// As [`on_hub`], with no CLI.
fn on_hub_in_process() -> Option<(BorrowedHub, Emulator, Workspace)> {
    on_hub().map(|(hub, emulator, tf)| (hub, emulator, tf.in_process()))
}

const SHOP: &str = "aksfleet_placement.shop";
const PROD: &str = r#"cluster_selector { match_labels = { env = "prod" } }"#;
const EAST: &str = r#"cluster_selector { match_labels = { region = "east" } }"#;
const DELETE: &str = r#"delete_policy = "Delete""#;
const PLACEMENT: &str = r#"
resource "aksfleet_placement" "shop" {
  name                        = "shop"
  kubernetes_fleet_manager_id = local.fleet_id
  # more

  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = "shop"
  }
  placement {
    type = "PickAll"
    cluster_selector { match_labels = { env = "prod" } }
  }
}
"#;

/// Members `a`, `b` and `c` in production and `dev`, and the controllers. Only `a` is in the east.
fn populate(hub: &Hub) -> Controllers {
    for (name, env, region) in [
        ("a", "prod", "east"),
        ("b", "prod", "west"),
        ("c", "prod", "west"),
        ("dev", "dev", "west"),
    ] {
        hub.create_member(
            name,
            json!({ "metadata": { "labels": { "env": env, "region": region } } }),
        );
    }
    hub.ensure_namespace("shop");
    hub.deploy("shop", "web:1");
    hub.run_controllers()
}

/// Adds lines to the resource of [`PLACEMENT`].
fn add<'a>(tf: &'a Workspace, lines: &str) -> &'a Workspace {
    tf.edit("# more", &format!("{lines}\n# more"))
}

/// The path of the placement of [`PLACEMENT`].
fn shop() -> String {
    Definition::PLACEMENTS[0].collection(None) + "/shop"
}

/// It changes if the placement of [`PLACEMENT`] is deleted and made again.
fn uid(hub: &Hub) -> Value {
    hub.get(&shop())["metadata"]["uid"].take()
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
