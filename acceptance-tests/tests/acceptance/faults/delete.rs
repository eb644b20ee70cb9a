use super::*;

const CONTENTS_GO: &str = "The namespace's contents will be deleted";

#[test]
fn a_failed_delete_gives_arms_error_and_stays_in_state() {
    let cases = [
        ("failed", json!({ "effect": "operation_fails", "code": "LeaveFailed" })),
        ("locked", json!({ "effect": "error", "status": 409, "code": "ScopeLocked" })),
        ("proxied", json!({ "effect": "html", "status": 404 })),
        ("lost", json!({ "effect": "html", "after": true })),
        ("preempted", json!({ "effect": "operation_canceled", "code": "OperationPreempted" })),
    ];
    let Some((emulator, tf)) = members_in_process("", &names(&cases)) else { return };
    tf.append(NAMESPACE).apply();
    cases.iter().for_each(|(name, fault)| inject_once(&emulator, "DELETE", name, fault.clone()));
    let stuck = json!({ "effect": "operation_fails", "code": "FinalizerStuck" });
    inject_once(&emulator, "DELETE", "team", stuck);

    let output = tf.destroy_fails();
    output.assert_error_count(4).assert_error("FinalizerStuck");
    assert_refused(&output, "failed", &["LeaveFailed", "request id"]);
    assert_refused(&output, "locked", &["ScopeLocked", "Remove the management lock"]);
    assert_refused(&output, "proxied", &["not an Azure error"]);
    assert_eq!(emulator.assert_faults_fired().list_names("members"), names(&cases[..3]));
    assert_eq!(tf.addresses().len(), 4);

    // The plan is made before someone else deletes one of them.
    let plan = tf.plan_with(&["-destroy"]);
    emulator.delete("members/locked");
    plan.apply();
    assert_eq!((tf.addresses().len(), emulator.objects().len()), (0, 1));
}

#[test]
fn a_delete_waits_for_the_operation_that_is_under_way_whatever_the_refusal() {
    let members = ["known-code", "unknown-code"];
    let Some((emulator, tf)) = with_members("", &members) else { return };
    emulator.hold("operation", "*");
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("both joins", || emulator.held().len() == 2);
    apply.interrupt();

    let refusal = json!({ "effect": "error", "status": 400, "code": "OperationNotAllowed" });
    inject_once(&emulator, "DELETE", "unknown-code", refusal);
    emulator.clear_requests();
    let mut destroy = tf.start_apply(&["-destroy"]);
    destroy.wait_for("both to wait", || {
        count(&emulator, "DELETE", "known-code") > 1 && count(&emulator, "GET", "unknown-code") > 3
    });
    emulator.release();
    destroy.wait().assert_success();
    assert!(emulator.assert_faults_fired().list("members").is_empty());
}

#[test]
fn an_object_whose_delete_was_interrupted_stays_in_state_and_is_made_again() {
    let Some((emulator, tf)) = with_members("", &["a"]) else { return };
    tf.apply();
    emulator.hold("operation", "*");
    interrupt_when_held(&emulator, &tf, &["-destroy"]).assert_error("Interrupted");
    assert_eq!(tf.addresses(), [address("a")]);

    let plan = tf.plan();
    plan.assert_changes(&[(&address("a"), Action::Replace)]);
    // Without its state, the object is still no obstacle: the create waits until it has left.
    apply_while_held(&emulator, tf.forget(&address("a")), "a");
    assert_eq!(live(&emulator, "a")["provisioningState"], "Succeeded");
    assert_eq!(tf.addresses(), [address("a")]);
}

/// Starts a run that waits at its first gate.
fn start_run(emulator: &Emulator, name: &str) {
    let path = format!("updateRuns/{name}");
    emulator.post(&format!("{path}/start"), Value::Null);
    emulator.wait_until(&path, "/properties/status/status/state", "Pending");
}

#[test]
fn a_fleet_in_use_is_deleted_only_by_force() {
    let Some((emulator, tf)) = in_process::on_emulator("page_size = 1") else { return };
    tf.config(HUB_FLEET).apply();
    join(&emulator, "east", "blue");
    join(&emulator, "west", "blue");
    let policies = json!({ "adoptionPolicy": "Never", "deletePolicy": "Keep" });
    emulator.put("managedNamespaces/team", json!({ "location": LOCATION, "properties": policies }));
    let gates = json!([{ "type": "Approval" }]);
    let stage = json!({ "name": "first", "groups": [{ "name": "blue" }], "beforeGates": gates });
    let run = json!({ "properties": {
        "managedClusterUpdate": { "upgrade": { "type": "NodeImageOnly" } },
        "strategy": { "stages": [stage] },
    }});
    emulator.put("updateRuns/idle", run.clone());
    emulator.put("updateRuns/weekly", run);
    start_run(&emulator, "weekly");
    emulator.clear_requests();

    let contents = "Members: east, west. Namespaces: team. Runs under way: weekly.";
    assert!(tf.destroy_fails().assert_error(contents).contains("force_destroy"));
    inject(&emulator, "GET", "members", json!({ "effect": "error", "status": 404 }));
    tf.destroy_fails().assert_error("Cannot see what is still in fleet");
    let elsewhere = tf.edit("local.location", r#""northeurope""#);
    emulator.clear_faults();
    elsewhere.apply_fails().assert_error(contents);
    emulator.assert_no_writes();

    tf.edit("hub_profile {}", "hub_profile {}\nforce_destroy = true").apply();
    assert_eq!(emulator.get("")["location"], "northeurope");
    assert_eq!(emulator.objects().len(), 1);
    join(&emulator, "east", "blue");
    tf.destroy();
    assert!(emulator.objects().is_empty());
}

#[test]
fn a_fleet_that_cannot_be_repaired_can_still_be_forced() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(FLEET).apply();
    join(&emulator, "east", "blue");
    emulator.tamper("", json!({ "properties": { "provisioningState": "Failed" } }));
    inject(&emulator, "PUT", FLEET_NAME, json!({ "effect": "operation_fails" }));
    tf.edit("local.location", "local.location\nforce_destroy = true").apply_fails();
    tf.destroy();
    assert!(emulator.objects().is_empty());
}

#[test]
fn a_run_under_way_is_deleted_only_by_force_and_is_stopped_first() {
    let Some((emulator, tf)) = in_process::on_emulator("rules.refuse_deletes_in_use = true") else {
        return;
    };
    emulator.create_fleet();
    join(&emulator, "east", "blue");
    tf.config(
        r#"
        resource "aksfleet_update_run" "test" {
          name                        = "weekly"
          kubernetes_fleet_manager_id = local.fleet_id
          force_destroy               = false
          managed_cluster_update {
            upgrade { type = "NodeImageOnly" }
          }
          stage {
            name = "first"
            before_gate {}
            group { name = "blue" }
          }
        }"#,
    )
    .apply();
    let plan = tf.plan_with(&["-destroy"]);
    start_run(&emulator, "weekly");
    emulator.clear_requests();
    plan.try_apply().assert_error(r#"The update run "weekly" is under way"#);

    // A started run takes no write, so this plans no repair.
    emulator
        .tamper("updateRuns/weekly", json!({ "properties": { "provisioningState": "Failed" } }));
    tf.edit("false", "true").apply();
    emulator.assert_no_writes();
    tf.destroy();
    let writes = emulator.writes();
    assert!(writes.len() == 2 && writes[0].path.ends_with("/stop"), "{writes:#?}");
    assert_eq!(emulator.get_opt("updateRuns/weekly"), None);
}

#[test]
fn a_plan_that_deletes_a_namespaces_contents_says_so() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_hub_fleet();
    tf.config(NAMESPACE).edit("labels", "delete_policy = \"Delete\"\nlabels");
    inject_once(&emulator, "PUT", "team", json!({ "effect": "operation_fails" }));
    tf.apply_fails().assert_lacks(CONTENTS_GO);
    assert_eq!(emulator.get("managedNamespaces/team")["properties"]["deletePolicy"], "Delete");

    tf.plan().assert_warning(CONTENTS_GO);
    tf.run(&["untaint", "aksfleet_managed_namespace.test"]).assert_success();
    tf.plan().assert_lacks(CONTENTS_GO);
    tf.plan_with(&["-destroy"]).assert_warning(CONTENTS_GO);
    tf.edit(r#""team""#, r#""other""#).plan().assert_warning(CONTENTS_GO);
}
