//! `aksfleet_fleet_inventory`.

use super::*;

const ADDRESS: &str = "data.aksfleet_fleet_inventory.test";

#[test]
fn every_member_is_listed_with_what_it_runs_or_why_that_is_unknown() {
    let scenario = fleet_of(5)
        + r#"long_term_versions = ["1.31"]
        clusters = [
          { name = "*-0", node_pools = [{}, { name = "old", kubernetes_version = "1.31.11", node_image_version = "Z-202501.02.0" }] },
          { name = "*-1", kubernetes_version = "1.31.11", power_state = "Stopped" },
          { name = "*-2", kubernetes_version = "1.31.11", support_plan = "AKSLongTermSupport" },
          { name = "*-3", access = "forbidden" },
          { name = "edge", kubernetes_version = "1.29.4+k3s1" },
        ]"#;
    let Some((emulator, tf)) = in_process::on_emulator(&scenario) else { return };
    join(&emulator, "x-edge", &arc_cluster_id("edge"));
    emulator.scenario("clusters = [{ name = '*-4', access = 'missing' }]");
    tf.config(INVENTORY).apply().assert_no_warnings();

    let state = tf.attributes(ADDRESS);
    let members = &state["members"];
    let first = json!({
        "name": "m0", "group": null, "kubernetes_cluster_id": members[0]["kubernetes_cluster_id"],
        "kubernetes_version": "1.32.5", "oldest_node_version": "1.31.11",
        "oldest_node_image": "Z-202501.02.0", "support": "Supported", "power_state": "Running",
        "unreadable_reason": null, "last_upgrade": null,
    });
    assert_eq!(members[0], first);
    assert_eq!(
        each(members, "support"),
        json!(["Supported", "Unsupported", "LongTermSupport", null, null, null])
    );
    assert_eq!(members[1]["power_state"], "Stopped");
    assert!(members[3]["unreadable_reason"].to_string().contains("AuthorizationFailed"));
    assert!(members[4]["unreadable_reason"].to_string().contains("ResourceNotFound"));
    assert_eq!(
        state["versions"],
        json!({ "1.29.4+k3s1": ["x-edge"], "1.31.11": ["m1", "m2"], "1.32.5": ["m0"] })
    );
    assert_eq!(state["unsupported_members"], json!(["m1"]));
    assert_eq!(state["unreadable_members"], json!(["m3", "m4"]));
}

#[test]
fn the_inventory_and_an_upgrades_plan_name_the_versions_that_are_next_to_leave_support() {
    let scenario = fleet_of(4)
        + r#"long_term_versions = ["1.30"]
        clusters = [
          { name = "*-0", kubernetes_version = "1.31.11" },
          { name = "*-1", kubernetes_version = "1.30.14", support_plan = "AKSLongTermSupport" },
          { name = "*-2", kubernetes_version = "1.30.14" },
        ]"#;
    let Some((_emulator, tf)) = in_process::on_emulator(&scenario) else { return };
    tf.config(INVENTORY).apply();
    assert_eq!(
        tf.attributes(ADDRESS)["next_to_leave_support"],
        json!({ "1.30": ["m1"], "1.31": ["m0"] })
    );

    let upgrade = "resource \"aksfleet_upgrade\" \"main\" {\nname = \"main\"\nkubernetes_fleet_manager_id = local.fleet_id\nrevision = \"1\"\n}";
    tf.config(upgrade)
        .plan()
        .assert_warning("m0: 1.31 is the next to leave")
        .and("m1: 1.30 is the next")
        .and("m2: 1.30 has left")
        .but_not("m3");
    tf.edit("revision = \"1\"", "kubernetes_version = \"1.31\"")
        .apply()
        .assert_warning("m2: the target 1.31 is the next");
    tf.assert_no_changes().assert_warning("m0, m2: 1.31 is the next");
}

#[test]
fn a_cluster_whose_upgrade_has_failed_is_not_counted_at_the_version_that_it_shows() {
    let scenario = fleet_of(2)
        + "upgrade_ms = 5\nclusters = [{ name = '*-1', upgrade_error = 'Drain failed' }]";
    let Some((emulator, tf)) = in_process::on_emulator(&scenario) else { return };
    let update = json!({ "upgrade": { "type": "Full", "kubernetesVersion": "1.33.2" } });
    emulator.put("updateRuns/test", json!({ "properties": { "managedClusterUpdate": update } }));
    emulator.post("updateRuns/test/start", Value::Null);
    emulator.wait_until("updateRuns/test", "/properties/status/status/state", "Failed");
    tf.config(INVENTORY).append(
        r#"data "aksfleet_upgrade_readiness" "test" {
          kubernetes_fleet_manager_id = local.fleet_id
          kubernetes_version          = "1.33"
        }"#,
    );
    tf.apply();

    let state = tf.attributes(ADDRESS);
    assert_eq!(each(&state["members"], "kubernetes_version"), json!(["1.33.2", "1.33.2"]));
    assert_eq!(state["versions"], json!({ "1.33.2": ["m0"] }));
    assert_eq!(state["half_upgraded_members"], json!(["m1"]));
    let readiness = tf.attributes("data.aksfleet_upgrade_readiness.test")["members"].take();
    assert!(readiness[1].to_string().contains("half_upgraded"), "{readiness}");
    assert!(!readiness[0].to_string().contains("half_upgraded"), "{readiness}");
}

#[test]
fn an_inventory_after_an_upgrade_in_the_same_apply_shows_it() {
    let Some((_emulator, tf)) = in_process::on_emulator(&(fleet_of(1) + "upgrade_ms = 10")) else {
        return;
    };
    tf.config(
        r#"resource "terraform_data" "first" {}
        data "aksfleet_fleet_inventory" "before" {
          kubernetes_fleet_manager_id = local.fleet_id
          depends_on                  = [terraform_data.first]
        }
        resource "aksfleet_update_run" "test" {
          name                        = "june"
          kubernetes_fleet_manager_id = data.aksfleet_fleet_inventory.before.kubernetes_fleet_manager_id
          managed_cluster_update {
            upgrade {
              type               = "Full"
              kubernetes_version = "1.33"
            }
          }
        }
        resource "aksfleet_update_run_execution" "test" { update_run_id = aksfleet_update_run.test.id }
        data "aksfleet_fleet_inventory" "test" {
          kubernetes_fleet_manager_id = local.fleet_id
          depends_on                  = [aksfleet_update_run_execution.test]
        }"#,
    )
    .apply();
    assert_eq!(
        tf.attributes("data.aksfleet_fleet_inventory.before")["versions"],
        json!({ "1.32.5": ["m0"] })
    );
    let after = tf.attributes(ADDRESS);
    assert_eq!(after["versions"], json!({ "1.33.2": ["m0"] }));
    let last = &after["members"][0]["last_upgrade"];
    assert_eq!(last["update_run_id"], tf.attributes("aksfleet_update_run.test")["id"]);
    assert_eq!(last["state"], "Completed");
    assert!(last["completed_at"].is_string());
}

#[test]
fn a_gate_names_its_approver() {
    let Some((emulator, tf)) = in_process::on_emulator(&fleet_of(1)) else { return };
    join(&emulator, "prod", &cluster_id("prod"));
    let stage = json!({ "name": "prod", "groups": [{ "name": "all" }], "beforeGates": [{ "type": "Approval" }] });
    let update = json!({ "upgrade": { "type": "NodeImageOnly" } });
    let run = json!({ "managedClusterUpdate": update, "strategy": { "stages": [stage] } });
    emulator.put("updateRuns/june", json!({ "properties": run }));
    tf.config(
        r#"resource "aksfleet_update_run_execution" "test" { update_run_id = "${local.fleet_id}/updateRuns/june" }
        data "aksfleet_gates" "test" {
          update_run_id = aksfleet_update_run_execution.test.update_run_id
          depends_on    = [aksfleet_update_run_execution.test]
        }"#,
    );
    let gate = || {
        tf.apply();
        tf.attributes("data.aksfleet_gates.test")["gates"][0].clone()
    };
    let pending = gate();
    assert_eq!(
        [&pending["state"], &pending["last_modified_by"]],
        [&json!("Pending"), &Value::Null]
    );

    let approval = json!({ "properties": { "state": "Completed" } });
    emulator.patch(&format!("gates/{}", pending["name"].as_str().unwrap()), approval);
    let approved = gate();
    assert_eq!(approved["last_modified_by"], CLIENT_ID);
    assert!(approved["last_modified_at"].is_string());
}
