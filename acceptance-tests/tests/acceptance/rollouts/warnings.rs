//! What a plan says of the members that a rollout misses.

use super::*;

#[test]
fn a_new_or_changed_definition_warns_and_a_settled_one_is_quiet() {
    let Some((emulator, tf)) = defined("") else { return };
    let arc = cluster_id("edge").replace(
        "Microsoft.ContainerService/managedClusters",
        "Microsoft.Kubernetes/connectedClusters",
    );
    emulator.put("members/edge", json!({ "properties": { "clusterResourceId": arc } }));
    tf.edit(r#""europe""#, r#""eurpoe""#).append(
        r#"resource "aksfleet_update_strategy" "test" {
          name                        = "small"
          kubernetes_fleet_manager_id = local.fleet_id
          stage {
            name = "only"
            group { name = "canary" }
          }
        }"#,
    );
    let plan = tf.plan();
    plan.assert_warning(r#"No stage of "test" upgrades these members: m1, m4."#);
    plan.assert_warning(r#"group "eurpoe" of stage "second". Did you mean "europe"?"#);
    plan.assert_warning(r#"No stage of "small" upgrades these members: m1, m2, m4, m5."#);
    assert_eq!(plan.warnings().len(), 3);
    plan.apply();

    emulator.clear_requests();
    tf.assert_no_changes().assert_no_warnings();
    assert!(emulator.requests_to("GET", "/members").is_empty());

    let plan = tf.append(EXECUTE).plan();
    plan.assert_changes(&[(EXECUTION, Action::Create)]);
    assert_eq!(plan.assert_warning("m1, m4.").address, EXECUTION);
    plan.assert_warning(r#"Did you mean "europe"?"#);

    let (head, _) = TWO_STAGES.split_once("stage {").unwrap();
    let strategy = r#"fleet_update_strategy_id = "${local.fleet_id}/updateStrategies/small""#;
    tf.config(&format!("{head}{strategy}\n}}")).plan().assert_warning("m1, m2, m4, m5.");

    emulator.fault(json!({ "effect": "error", "status": 403, "path": "*/members" }));
    tf.plan().assert_warning("were not checked").and("AuthorizationFailed");
}

#[test]
fn a_changed_execution_names_latecomers_and_the_approvals_it_would_wait_for() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).apply();
    emulator.join("late", "europe");
    tf.assert_no_changes().assert_no_warnings();

    let plan = add(&tf, "execution", r#"wait_for = "completed""#).plan();
    plan.assert_warning("these members: late.").and("only another run");
    plan.assert_warning("needs approvals to complete").and("Change board");
    let plan = tf.append(&approval("board", EXECUTION, "first", "After")).plan();
    plan.assert_warning(r#"no gate after stage "first""#);
}

#[test]
fn the_plan_names_the_clusters_on_which_a_run_is_doomed() {
    let Some((emulator, tf)) = defined("") else { return };
    emulator.set_cluster("c0", r#"kubernetes_version = "1.34.0""#);
    emulator.set_cluster("c1", r#"power_state = "Stopped""#);
    emulator.set_cluster("c2", r#"upgrades = ["1.32.7"]"#);
    emulator.set_cluster("c3", r#"auto_upgrade_channel = "stable""#);
    let assert_named = |plan: &Plan<'_>| {
        let doomed = plan.assert_warning("may fail on these members").but_not("m4");
        doomed.and("m0: It runs 1.34.0, and AKS cannot go back").and("m1: The cluster is stopped");
        plan.assert_warning("also upgrade themselves").and("m3: ");
    };
    let plan = tf.plan();
    assert_named(&plan);
    plan.assert_warning("m2: It runs 1.32.5, and cannot go straight to 1.33.2");
    plan.apply();
    tf.assert_no_changes().assert_no_warnings();

    let plan = add(tf.append(EXECUTE), "execution", &skip("Member", "m2")).plan();
    assert_named(&plan);
    plan.assert_warning("may fail").but_not("m2");
}

#[test]
fn a_skip_does_not_count_for_the_next_run() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "execution", &skip("Member", "m4"))
        .edit("1.33.2", "1.33.0")
        .apply()
        .assert_no_warnings();
    emulator.control("DELETE", "events", Value::Null);
    let plan = rename_run(&tf, "next").edit("1.33.0", "1.33.2").plan();
    plan.assert_warning("A skip does not count for the new run").and(r#"member "m4""#);
    plan.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);

    // As the warning advises.
    tf.edit(&skip("Member", "m4"), "").apply();
    emulator.a_month_passes();
    add(&tf, "execution", &skip("Member", "m4")).edit(r#""next""#, r#""last""#).apply();
    assert_eq!(emulator.upgraded(), "m0 m1 m2 m3 m5");
}

#[test]
fn a_long_failure_is_cut_and_keeps_its_advice() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.set_cluster(
        "c0",
        &format!("upgrade_error = {:?}", "No pod can be evicted. ".repeat(9000)),
    );
    let output = tf.apply_fails();
    let error = output.assert_error("No pod can be evicted").and("add a skip block");
    assert!(error.detail.len() < 4000, "{} characters", error.detail.len());
}
