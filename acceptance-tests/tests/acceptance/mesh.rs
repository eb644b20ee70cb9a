//! `aksfleet_cluster_mesh_profile`.

use acceptance_tests::*;

use crate::hub::load_example;

const MESH: &str = "aksfleet_cluster_mesh_profile.west";
const PROFILE: &str = "clusterMeshProfiles/west";
const CONFIG: &str = r#"
provider "aksfleet" {
  api_version = "2026-06-02-preview"
}
resource "aksfleet_cluster_mesh_profile" "west" {
  name                        = "west"
  kubernetes_fleet_manager_id = local.fleet_id
  member_selector             = "env=prod"
}
"#;

/// A fleet whose members `a` and `b` are in prod, and `c` in dev.
fn on_fleet(scenario: &str) -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = on_emulator(scenario)?;
    emulator.create_fleet();
    for (cluster, (name, env)) in [("a", "prod"), ("b", "prod"), ("c", "dev")].iter().enumerate() {
        emulator.create_member(name, cluster, json!({ "labels": { "env": env } }));
    }
    tf.config(CONFIG);
    Some((emulator, tf))
}

/// The name of each member of the fleet that is connected to a mesh.
fn connected(emulator: &Emulator, fleet: &str) -> Vec<Value> {
    let mut members = emulator.list(&format!("{fleet}/members"));
    members.retain(|it| it["properties"]["meshProperties"]["status"]["state"] == "Connected");
    members.iter().map(|member| member["name"].clone()).collect()
}

#[test]
fn the_example_connects_a_later_member_and_goes_in_one_destroy() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    for names in [&["a", "b"][..], &["a", "b", "c"]] {
        let ids: Value = names.iter().map(|name| (*name, cluster_id(name))).collect();
        let variables = json!({ "resource_group_name": RESOURCE_GROUP, "cluster_ids": ids });
        load_example(&tf, "cluster-mesh", variables);
        tf.converge().assert_no_warnings();
        assert_eq!(connected(&emulator, &fleet_id("shop")), names);
    }
    tf.destroy();
    assert_eq!(emulator.objects(), [Value::Null; 0]);
}

#[test]
fn applies_its_selector_and_notices_what_was_not_applied() {
    let slow_to_show = "faults = [{ effect = 'not_found_after_create', reads = 2 }]";
    for scenario in [slow_to_show, "rules.always_async = true"] {
        let Some((emulator, tf)) = on_fleet(scenario) else { return };
        let tf = tf.in_process();
        let connected = || connected(&emulator, &emulator.fleet_id());
        tf.apply();
        assert_eq!(tf.attributes(MESH)["state"], "Connected");
        assert_eq!(connected(), ["a", "b"]);
        tf.assert_imports(&[MESH]);
        tf.edit("env=prod", "env == prod").assert_no_changes().assert_no_warnings();

        let select = |text| json!({ "properties": { "memberSelector": { "byLabel": text } } });
        emulator.put(PROFILE, select("env=dev"));
        tf.edit("env == prod", "env=dev").plan().assert_changes(&[(MESH, Action::Update)]).apply();
        assert_eq!(connected(), ["c"]);

        for (name, env) in [("a", "dev"), ("c", "prod")] {
            let labels = json!({ "properties": { "labels": { "env": env } } });
            emulator.patch(&format!("members/{name}"), labels);
        }
        (tf.assert_no_changes().assert_warning("The mesh is out of date"))
            .and("Selected but not in the mesh: a.")
            .and("In the mesh but not selected: c.");

        tf.destroy();
        assert!(connected().is_empty() && emulator.get_opt(PROFILE).is_none());
    }
}

#[test]
fn names_the_members_that_failed_and_repairs_them() {
    let broken = |error: &str| format!("[[clusters]]\nname = 'aks-1'\nmesh_error = '{error}'");
    let Some((emulator, tf)) = on_fleet(&broken("No route")) else { return };
    let assert_b_fails = |task: &str| {
        (tf.apply_fails().assert_error(&format!("Cannot {task} cluster mesh profile \"west\"")))
            .and("member \"b\" is Failed: ConnectivityTimeout: No route")
            .but_not("member \"a\"");
        assert_eq!(tf.attributes(MESH)["state"], "Degraded");
    };
    assert_b_fails("create");
    let degraded = tf.state();
    tf.plan().assert_warning("A tainted object is taken back");
    assert_b_fails("update");

    emulator.scenario(&broken(""));
    tf.converge();
    assert_eq!(connected(&emulator, &emulator.fleet_id()), ["a", "b"]);
    assert!(emulator.requests_to("DELETE", "").is_empty());
    let disconnects = |put: &Request| put.body.to_string().contains("disconnect");
    assert!(!emulator.requests_to("PUT", PROFILE).iter().any(disconnects));

    emulator.scenario(&broken("No route")).post(&format!("{PROFILE}/apply"), Value::Null);
    tf.set_state(&degraded).destroy();
    emulator.delete("members/b");
}

#[test]
fn without_a_refresh_a_tainted_mesh_is_repaired_and_an_asked_replacement_is_made() {
    let Some((emulator, tf)) = on_fleet("clusters = [{ name = 'aks-1', mesh_error = 'No route' }]")
    else {
        return;
    };
    let deletes = || emulator.requests_to("DELETE", PROFILE).len();
    tf.apply_fails();
    assert!(tf.is_tainted(MESH));
    tf.try_apply(&["-refresh=false"]).assert_error("Cannot update cluster mesh profile");
    assert_eq!(deletes(), 0);
    assert_eq!(connected(&emulator, &emulator.fleet_id()), ["a"]);

    tf.run(&["untaint", MESH]);
    tf.try_apply(&["-refresh=false", &format!("-replace={MESH}")])
        .assert_error("Cannot create cluster mesh profile");
    assert_eq!(deletes(), 1);

    tf.apply_with(&["-destroy", "-refresh=false"]);
    assert_eq!(deletes(), 2);
}

#[test]
fn waits_for_the_mesh_and_takes_up_an_interrupted_wait() {
    let Some((emulator, tf)) = on_fleet("") else { return };
    emulator.hold("operation", "*/clusterMeshProfiles/west");
    let mut apply = tf.start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    apply.interrupt().assert_warning("Interrupted while creating");
    assert_eq!(tf.attributes(MESH)["state"], "Applying");
    assert!(!tf.is_tainted(MESH));

    let plan = tf.plan();
    plan.assert_changes(&[(MESH, Action::Update)]);
    emulator.release();
    plan.apply();
    assert_eq!(tf.attributes(MESH)["state"], "Connected");
}

#[test]
fn refuses_a_stable_api_version_and_a_selector_that_a_mesh_cannot_take() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    let output = tf.config(CONFIG).edit("2026-06-02-preview", "2026-06-01").plan_fails();
    output.assert_error("A preview API version is needed").and("api_version");
    for (selector, why) in [("env!=dev", "only key=value terms"), ("", "cannot be empty")] {
        let output = tf.config(CONFIG).edit("env=prod", selector).validate();
        output.assert_error_on("member_selector", why);
    }
    assert!(emulator.requests().is_empty());
}
