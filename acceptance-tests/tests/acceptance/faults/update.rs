use super::*;

#[test]
fn an_update_overwrites_no_change_made_since_the_plan() {
    let members = ["agreed", "deleted", "lost", "raced", "regrouped", "relabelled", "touched"];
    let Some((emulator, tf)) = members_in_process("", &members) else { return };
    tf.apply();
    let plan = tf.edit("blue", "green").plan();

    let change = |properties| json!({ "properties": properties });
    emulator.patch("members/agreed", change(json!({ "group": "green" })));
    emulator.patch("members/regrouped", change(json!({ "group": "theirs" })));
    emulator.patch("members/relabelled", change(json!({ "labels": { "by": "them" } })));
    emulator.delete("members/deleted");
    let race = json!({ "effect": "move_etag", "patch": change(json!({ "group": "theirs" })) });
    inject_once(&emulator, "PUT", "raced", race);
    inject_once(&emulator, "PUT", "touched", json!({ "effect": "move_etag" }));
    inject_once(&emulator, "PUT", "lost", json!({ "effect": "drop", "after": true }));
    emulator.clear_requests();

    let output = plan.try_apply();
    output.assert_error_count(4);
    for (name, cause) in [
        ("regrouped", "its group"),
        ("raced", "its group"),
        ("relabelled", "its labels"),
        ("deleted", "been deleted"),
    ] {
        assert_refused(&output, name, &["has changed since the plan", cause]);
    }
    for (name, group) in [
        ("agreed", "green"),
        ("lost", "green"),
        ("touched", "green"),
        ("raced", "theirs"),
        ("regrouped", "theirs"),
        ("relabelled", "blue"),
    ] {
        assert_eq!(live(&emulator, name)["group"], group, "{name}");
        assert_eq!(tf.attributes(&address(name))["group"], group, "{name}");
    }
    assert_eq!(emulator.assert_faults_fired().get_opt("members/deleted"), None);
    assert_eq!(count(&emulator, "PUT", "agreed"), 0);
}

#[test]
fn an_update_keeps_ignored_tags_and_fields_that_it_does_not_know() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(&FLEET.replace("local.location", "local.location\ntags = { tier = \"blue\" }"));
    tf.append("provider \"aksfleet\" {\nignore_tags { keys = [\"audit\"] }\n}").apply();
    let plan = tf.edit("blue", "green").plan();
    let newer = json!({ "tags": { "audit": "done" }, "properties": { "newSetting": "on" } });
    emulator.tamper("", newer).clear_requests();
    // The emulator does not know the field either, so it is not asked to take it.
    inject_once(&emulator, "PUT", FLEET_NAME, json!({ "effect": "error", "status": 400 }));

    plan.try_apply().assert_error("BadRequest");
    let sent = &emulator.writes()[0].body;
    assert_eq!(sent["tags"], json!({ "audit": "done", "tier": "green" }));
    assert_eq!(sent["properties"], json!({ "newSetting": "on" }));
}

#[test]
fn what_the_service_fills_in_after_a_lost_reply_is_nobody_elses_change() {
    let Some((emulator, tf)) = in_process::on_emulator("echo.namespace_defaults = true") else {
        return;
    };
    emulator.create_hub_fleet();
    tf.config(NAMESPACE).apply();
    inject_once(&emulator, "PUT", "team", json!({ "effect": "drop", "after": true }));
    let policy = "default_network_policy { ingress = \"DenyAll\" }\nlabels";
    tf.edit("labels", policy).converge();
    let namespace = emulator.assert_faults_fired().get("managedNamespaces/team");
    let policy = &namespace["properties"]["managedNamespaceProperties"]["defaultNetworkPolicy"];
    assert!(policy["ingress"] == "DenyAll" && policy["egress"].is_string(), "{policy}");
}

#[test]
fn a_failed_update_leaves_true_state_and_is_planned_again() {
    let Some((emulator, tf)) = members_in_process("", &["failed", "refused"]) else { return };
    tf.apply();
    inject_once(&emulator, "PUT", "failed", json!({ "effect": "operation_fails", "code": "Oops" }));
    inject_once(&emulator, "PUT", "refused", json!({ "effect": "error", "status": 400 }));
    let output = tf.edit(r#""blue""#, "\"green\"\nreconcile_triggers = { n = 1 }").apply_fails();

    for (name, code, group, phase) in
        [("failed", "Oops", "green", "Failed"), ("refused", "BadRequest", "blue", "Succeeded")]
    {
        assert_refused(&output, name, &[code]);
        let (state, live) = (tf.attributes(&address(name)), live(&emulator, name));
        assert_eq!([&state["group"], &state["provisioning_state"]], [group, phase]);
        assert_eq!([&live["group"], &live["provisioningState"]], [group, phase]);
        assert!(state["reconcile_triggers"]["n"].is_null() && !tf.is_tainted(&address(name)));
    }
    assert_plans(&tf, &[("failed", Action::Update), ("refused", Action::Update)]);
    assert_eq!(live(&emulator, "failed")["provisioningState"], "Succeeded");
    tf.assert_no_changes();
}

#[test]
fn an_update_waits_for_the_operation_that_is_under_way() {
    let Some((emulator, tf)) = with_members("", &["a"]) else { return };
    tf.apply();
    emulator.hold("operation", "*/a").clear_requests();
    interrupt_when_held(&emulator, tf.edit("blue", "green"), &[]).assert_error("Interrupted");
    assert_eq!(tf.attributes(&address("a"))["provisioning_state"], "Updating");

    apply_while_held(&emulator, tf.edit("green", "red"), "a");
    assert_eq!(live(&emulator, "a")["group"], "red");
    let statuses: Vec<_> = emulator.writes().iter().map(|it| it.status).collect();
    assert_eq!(statuses, [Some(200); 2]);
}
