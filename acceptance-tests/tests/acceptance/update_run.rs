//! `aksfleet_update_run`: its fields, and what an edit does in each state.

use acceptance_tests::*;

const ADDRESS: &str = "aksfleet_update_run.a";
const STATE: &str = "/properties/status/status/state";
const RUN: &str = r#"
resource "aksfleet_update_run" "a" {
  name                        = "a"
  kubernetes_fleet_manager_id = local.fleet_id
  managed_cluster_update {
    upgrade {
      type               = "Full"
      kubernetes_version = "1.33.0"
    }
  }
  stage {
    name = "all"
    after_gate { display_name = "Review" }
    group { name = "canary" }
  }
}"#;

fn put_strategy(cloud: &Cloud, name: &str, group: &str) {
    let stages = json!([{ "name": name, "groups": [{ "name": group }] }]);
    let body = json!({ "properties": { "strategy": { "stages": stages } } });
    cloud.put(&format!("updateStrategies/{name}"), body);
}

/// A run over one member, started outside and held at its last gate.
fn pending_run() -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = in_process::on_emulator("")?;
    emulator.create_fleet();
    emulator.create_member("m", 0, json!({ "group": "canary" }));
    tf.config(RUN).apply();
    emulator.post("updateRuns/a/start", Value::Null);
    emulator.wait_until("updateRuns/a", STATE, "Pending");
    Some((emulator, tf))
}

#[test]
fn lifecycle() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    put_strategy(&emulator, "shared", "prod");
    let update = |rest: &str| format!("/properties/managedClusterUpdate/{rest}");
    let upgrade = "type = \"Full\"\nkubernetes_version = \"1.33.2\"";
    let image = "AKSUbuntu-2204gen2containerd-202605.05.0";
    let custom = format!("type = \"Custom\"\ncustom_node_image_versions = [{image:?}]");
    let selection = format!("node_image_selection {{\n{custom}\n}}");
    let stage = "stage {\nname = \"first\"\ngroup { name = \"canary\" }\n}";
    let strategy = r#"fleet_update_strategy_id = "${local.fleet_id}/updateStrategies/shared""#;
    Subject {
        resource_type: "aksfleet_update_run",
        collection: "updateRuns",
        body: &format!(
            "kubernetes_fleet_manager_id = local.fleet_id
             managed_cluster_update {{\nupgrade {{\n{upgrade}\n}}\n{selection}\n}}\n{stage}"
        ),
        stored: json!({ "properties": {
            "managedClusterUpdate": {
                "upgrade": { "type": "Full", "kubernetesVersion": "1.33.2" },
                "nodeImageSelection":
                    { "type": "Custom", "customNodeImageVersions": [{ "version": image }] },
            },
            "updateStrategyId": null,
            "strategy": { "stages": [{ "name": "first", "groups": [{ "name": "canary" }] }] },
        } }),
        edits: &[
            change("1.33.2", "1.34.0", &update("upgrade/kubernetesVersion"), "1.34.0"),
            change("Full", "ControlPlaneOnly", &update("upgrade/type"), "ControlPlaneOnly"),
            change(
                upgrade,
                r#"type = "NodeImageOnly""#,
                &update("upgrade"),
                json!({ "type": "NodeImageOnly", "kubernetesVersion": null }),
            ),
            change(
                "202605",
                "202606",
                &update("nodeImageSelection/customNodeImageVersions/0/version"),
                image.replace("202605", "202606"),
            ),
            change(&custom, r#"type = "Latest""#, &update("nodeImageSelection/type"), "Latest")
                .replaces(),
            remove(&selection, &update("nodeImageSelection")).replaces(),
            change("canary", "early", "/properties/strategy/stages/0/groups/0/name", "early"),
            remove(stage, "/properties/strategy"),
            change(stage, strategy, "/properties/strategy/stages/0/name", "shared"),
        ],
    }
    .assert_lifecycle(&emulator, &tf);
}

#[test]
fn the_strategy_that_the_service_copies_is_no_diff_and_is_not_sent_back() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_fleet();
    put_strategy(&cloud, "one", "prod");
    put_strategy(&cloud, "two", "prod");
    tf.config(
        r#"resource "aksfleet_update_run" "a" {
             name                        = "a"
             kubernetes_fleet_manager_id = local.fleet_id
             fleet_update_strategy_id    = "${local.fleet_id}/updateStrategies/one"
             managed_cluster_update {
               upgrade { type = "NodeImageOnly" }
             }
           }"#,
    );
    tf.converge();
    tf.assert_imports(&[ADDRESS]);
    assert_eq!(tf.attributes(ADDRESS)["stage"], json!([]));

    tf.edit("/one", "/two").converge();
    assert_eq!(cloud.get("updateRuns/a")["properties"]["strategy"]["stages"][0]["name"], "two");
}

#[test]
fn exports_the_whole_status_and_progress_is_no_diff() {
    let Some((emulator, tf)) = pending_run() else { return };
    tf.assert_no_changes().apply().assert_no_warnings();
    let gate = emulator.list("gates").remove(0);
    let member = json!({ "name": "m", "state": "Completed" });
    let stage = json!({
        "name": "all",
        "groups": [{ "name": "canary", "max_concurrency": 1, "members": [member] }],
        "after_gates": [{ "display_name": "Review", "state": "Pending", "gate_id": gate["id"] }],
    });
    let run = json!({ "state": "Pending", "status": { "state": "Pending", "stages": [stage] } });
    assert_holds(&tf.attributes(ADDRESS), &run);
}

#[test]
fn editing_a_started_run_is_an_error_unless_forced() {
    let Some((emulator, tf)) = pending_run() else { return };
    tf.edit("1.33.0", "1.33.2");
    tf.plan_fails().assert_error("The run is Pending").and("new name").and("\"a-2\"");
    emulator.post("updateRuns/a/stop", Value::Null);
    emulator.wait_until("updateRuns/a", STATE, "Stopped");
    tf.plan_fails().assert_error("The run is Stopped").and("force_destroy");

    let plan = tf.edit("  stage {", "  force_destroy = true\n  stage {").plan();
    plan.assert_warning("The update run is replaced").and("progress is lost");
    plan.assert_changes(&[(ADDRESS, Action::Replace)]).apply();
    assert_eq!(emulator.get("updateRuns/a").pointer(STATE).unwrap(), "NotStarted");
}

#[test]
fn editing_a_completed_run_replaces_it_but_respelling_does_not() {
    let Some((emulator, tf)) = pending_run() else { return };
    let gate = emulator.list("gates").remove(0);
    emulator.patch(gate["id"].as_str().unwrap(), json!({ "properties": { "state": "Completed" } }));
    emulator.wait_until("updateRuns/a", STATE, "Completed");

    emulator.clear_requests();
    tf.edit("\"Full\"", "\"full\"").edit("name = \"all\"", "name = \"all\"\nmax_concurrency = 50");
    tf.converge().assert_no_warnings();
    emulator.assert_no_writes();

    let plan = tf.edit("1.33.0", "1.34.0").plan();
    plan.assert_warning("The update run is replaced").and("the next upgrade");
    plan.assert_changes(&[(ADDRESS, Action::Replace)]).apply();
    let run = emulator.get("updateRuns/a");
    assert_eq!(run.pointer(STATE).unwrap(), "NotStarted");
    assert_eq!(run["properties"]["managedClusterUpdate"]["upgrade"]["kubernetesVersion"], "1.34.0");
}
