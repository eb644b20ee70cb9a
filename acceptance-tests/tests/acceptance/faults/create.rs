use super::*;

#[test]
fn a_failed_create_is_tainted_and_once_untainted_is_repaired_in_place() {
    let members = ["canceled", "failed", "kept"];
    let Some((emulator, tf)) = with_members("", &members) else { return };
    let details = json!([{ "code": "NoRoute", "message": "The hub is out of reach." }]);
    let failure = json!({ "effect": "operation_fails", "code": "JoinFailed", "details": details });
    inject_once(&emulator, "PUT", "failed", failure.clone());
    inject_once(&emulator, "PUT", "kept", failure);
    inject_once(&emulator, "PUT", "canceled", json!({ "effect": "operation_canceled" }));

    let output = tf.apply_fails();
    let untaint = "terraform untaint 'aksfleet_member.<name>'";
    assert_refused(&output, "failed", &["JoinFailed", "out of reach", "request id", untaint]);
    assert!(members.iter().all(|name| tf.is_tainted(&address(name))));
    let state = tf.attributes(&address("kept"));
    assert_eq!(state["provisioning_state"], "Failed");
    assert_eq!(state["last_operation_error"]["code"], "JoinFailed");

    tf.run(&["untaint", &address("kept")]).assert_success();
    let (replace, update) = (Action::Replace, Action::Update);
    assert_plans(&tf, &[("canceled", replace), ("failed", replace), ("kept", update)]);
    assert_eq!(members.map(|name| count(&emulator, "DELETE", name)), [1, 1, 0]);
    assert!(members.iter().all(|name| live(&emulator, name)["provisioningState"] == "Succeeded"));
    tf.assert_no_changes();
}

#[test]
fn a_timed_out_create_is_tainted_and_once_untainted_is_waited_for() {
    let Some((emulator, tf)) = members_in_process("", &["slow"]) else { return };
    emulator.hold("operation", "*/slow");
    let output = time_out(&tf, "create", |_| !tf.addresses().is_empty());
    assert_refused(&output, "slow", &["Timed out", "timeouts block", "untaint"]);
    assert!(tf.is_tainted(&address("slow")));

    tf.run(&["untaint", &address("slow")]).assert_success();
    apply_while_held(&emulator, &tf, "slow");
    assert_eq!(emulator.writes().len(), 1);
    assert_eq!(tf.attributes(&address("slow"))["provisioning_state"], "Succeeded");
}

#[test]
fn after_ctrl_c_the_next_apply_waits_for_the_hub_and_does_not_rebuild_it() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    tf.config(HUB_FLEET)
        .append(r#"output "fqdn" { value = aksfleet_fleet.test.hub_profile[0].fqdn }"#);
    emulator.hold("operation", "*");
    interrupt_when_held(&emulator, &tf, &[]).assert_warning("Interrupted while creating fleet");
    assert!(!tf.is_tainted("aksfleet_fleet.test"));

    apply_while_held(&emulator, &tf, FLEET_NAME);
    assert_eq!(emulator.writes().len(), 1);
    let fqdn = tf.output("fqdn");
    assert!(fqdn.is_string() && fqdn == emulator.get("")["properties"]["hubProfile"]["fqdn"]);
    tf.assert_no_changes();
}

#[test]
fn after_ctrl_c_an_unconfirmed_create_is_kept_only_if_it_turns_out_ours() {
    let unanswered = json!({ "effect": "error", "status": 500 });
    let cases = [
        ("made", json!({ "effect": "html", "after": true })),
        ("made-late", unanswered.clone()),
        ("made-by-another", unanswered.clone()),
        ("never-made", unanswered),
        ("refused", json!({ "effect": "error", "status": 409, "retry_after_seconds": 600 })),
    ];
    let Some((emulator, tf)) = with_members("", &names(&cases)) else { return };
    cases.iter().for_each(|(name, fault)| inject(&emulator, "PUT", name, fault.clone()));
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("each PUT", || names(&cases).iter().all(|it| count(&emulator, "PUT", it) > 0));
    apply.interrupt().assert_warning("in state in case it exists");
    let recorded = ["made", "made-by-another", "made-late", "never-made"].map(address);
    assert_eq!(tf.addresses(), recorded);
    assert!(!recorded.iter().any(|address| tf.is_tainted(address)));

    join(&emulator, "made-late", "blue");
    join(&emulator, "made-by-another", "theirs");
    emulator.clear_faults().clear_requests();
    let output = tf.apply_fails();
    output.assert_error_count(1).assert_warning(r#""made-by-another" is not ours"#);
    assert_refused(&output, "made-by-another", &["already exists"]);
    assert_eq!(live(&emulator, "made-by-another")["group"], "theirs");
    assert_eq!(tf.addresses(), ["made", "made-late", "never-made", "refused"].map(address));
    assert_eq!(emulator.list("members").len(), 5);
    assert_eq!(emulator.writes().len(), 2);
}

#[test]
fn a_create_never_takes_over_an_object() {
    let members = ["older", "raced", "raced-unanswered"];
    let Some((emulator, tf)) = members_in_process("", &members) else { return };
    join(&emulator, "older", "blue");
    inject_once(&emulator, "PUT", "raced-unanswered", json!({ "effect": "drop" }));
    emulator.scenario(r#"holds = [{ on = "request", method = "PUT" }]"#);
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("both PUTs", || emulator.held().len() == 2);
    join(&emulator, "raced", "theirs");
    join(&emulator, "raced-unanswered", "theirs");
    emulator.release();

    let output = apply.wait().assert_failure();
    let errors = members.map(|name| assert_refused(&output, name, &["already exists"]));
    assert!(tf.addresses().is_empty());
    assert_eq!(members.map(|it| live(&emulator, it)["group"].take()), ["blue", "theirs", "theirs"]);

    let block = &errors[0].detail[errors[0].detail.find("import {").unwrap()..];
    tf.file("import.tf", &block.replace("<name>", r#"all["older"]"#));
    assert_eq!(tf.plan().changes()[address("older").as_str()], Action::Import);
}

#[test]
fn a_create_is_recognised_when_its_reply_is_lost_or_arm_lags() {
    let cases = [
        ("dropped", json!({ "effect": "drop", "after": true })),
        ("errored", json!({ "effect": "error", "status": 500, "after": true })),
        ("proxied", json!({ "effect": "html", "after": true })),
        ("cut", json!({ "effect": "truncate" })),
        ("unseen", json!({ "effect": "not_found_after_create", "reads": 3 })),
    ];
    let scenario = "echo.namespace_defaults = true";
    let Some((emulator, tf)) = members_in_process(scenario, &names(&cases)) else { return };
    tf.append(NAMESPACE).append(
        r#"
        resource "aksfleet_update_strategy" "test" {
          name                        = "staged"
          kubernetes_fleet_manager_id = local.fleet_id
          stage {
            name = "first"
            group { name = "blue" }
          }
        }"#,
    );
    cases.iter().for_each(|(name, fault)| inject_once(&emulator, "PUT", name, fault.clone()));
    inject_once(&emulator, "PUT", "team", cases[0].1.clone());
    // A strategy has no operation, so these reads reach into the plan that follows.
    inject_once(&emulator, "PUT", "staged", cases[4].1.clone());

    tf.converge().assert_no_warnings();
    emulator.assert_faults_fired();
    assert_eq!((tf.addresses().len(), emulator.objects().len()), (7, 8));
    assert!(emulator.writes().iter().all(|it| it.if_none_match.as_deref() == Some("*")));
}
