//! What the plan shows and refuses, and the hops that follow.

use super::*;

#[test]
fn one_line_shows_every_clusters_way_and_the_hops_go_in_turn() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    let outputs = checkout().join("examples/functions/upgrade_report/function.tf");
    tf.append(&std::fs::read_to_string(outputs).unwrap().replace(".example", ".main")).apply();
    assert_eq!(emulator.list("updateRuns").len(), 0);
    set_version(&emulator, "c1", "1.33.2");
    set_version(&emulator, "c2", "1.34.0");
    emulator.join("stray", "asia");

    let plan = ask_for(&tf, "1.34").plan();
    let far = |stage| format!("1.32.5 -> 1.33 -> 1.34, stage {stage}");
    let changes = json!({
        "m0": far("first"), "m3": far("first"), "m4": far("second"), "m5": far("second"),
        "m1": "1.33.2 -> 1.34, stage second", "stray": "skipped: in no stage",
    });
    assert_holds(plan.after(UPGRADE), &json!({ "targets": ["1.33", "1.34"] }));
    assert_eq!(plan.after(UPGRADE)["changes"], changes);
    assert!(plan.output("planned").as_str().unwrap().contains("| second | 3 |"));
    plan.apply().assert_warning("Members are behind").and("stray").and("change revision");

    assert_eq!(emulator.members_that("completed")[..4].iter().filter(|it| *it == "m1").count(), 0);
    assert_eq!(emulator.upgraded(), "m0 m0 m1 m3 m3 m4 m4 m5 m5");
    let state = json!({ "state": "Completed", "behind_members": ["stray"], "changes": changes });
    assert_holds(&tf.attributes(UPGRADE), &state);
    assert_eq!(export(&tf, "update_run_ids").as_array().unwrap().len(), 2);
    assert!(tf.output("report").as_str().unwrap().starts_with("## Upgrade main: Completed"));
    tf.assert_no_changes();
    emulator.clear_requests();
    tf.apply_with(&["-destroy", "-target", UPGRADE]);
    emulator.assert_no_writes();
}

#[test]
fn a_plan_is_short_and_names_the_gates_and_the_time() {
    let Some((_emulator, tf)) = declared_on_cli("") else { return };
    let approved = approve("1.33", "second", "Before");
    add(add(&tf, "second", GATE), "upgrade", &approved);
    ask_for(&tf, "1.33").apply();
    let output = ask_for(tf.edit(&approved, ""), "1.34").run(&["plan"]).assert_success();
    output
        .assert_contains(r#"Gates ahead: approval before stage "second"."#)
        .assert_contains("takes about 1m");
    let (_, plan) = output.stdout.split_once("the following actions:").unwrap();
    let (plan, _) = plan.split_once('─').unwrap();
    // The CLI prints each member on one line of `changes`, and on up to eleven of `members`.
    assert!(plan.lines().count() <= 65 + 12 * 6, "{} lines:\n{plan}", plan.lines().count());
}

#[test]
fn a_create_gives_its_account_in_a_warning() {
    let Some((emulator, tf)) = declared("") else { return };
    let plan = ask_for(&tf, "1.33").plan();
    assert!(plan.is_unknown(UPGRADE, "changes"));
    plan.assert_warning("takes 6 clusters to 1.33").and("m0, m3: 1.32.5 -> 1.33, stage first");
    plan.apply();
    assert_eq!(
        (emulator.upgraded(), &export(&tf, "changes")["m1"]),
        (EVERYONE.into(), &json!("1.32.5 -> 1.33, stage second"))
    );
}

#[test]
fn a_blocked_cluster_fails_the_plan_or_is_left_out_until_a_new_revision() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.set_cluster("c1", r#"power_state = "Stopped""#);
    emulator.set_cluster("c2", r#"provisioning_state = "Scaling""#);
    emulator.set_cluster("c4", r#"access = "forbidden""#);
    emulator.set_cluster("c5", r#"upgrades = ["1.32.7"]"#);
    let output = ask_for(&tf, "1.33").plan_fails();
    let error = output.assert_error("cannot be upgraded to 1.33").and(r#"on_blocked = "skip""#);
    error.and("m1: stopped").and("m2: busy").and("m4: unreadable").and("m5: not on offer");

    let plan = add(&tf, "upgrade", r#"on_blocked = "Skip""#).plan();
    assert_eq!(plan.after(UPGRADE)["changes"]["m1"], "skipped: stopped");
    // It is mended too late for this plan.
    emulator.set_cluster("c1", r#"power_state = "Running""#);
    plan.apply();
    assert_eq!(
        (emulator.upgraded(), export(&tf, "behind_members")),
        ("m0 m3".into(), json!(["m1", "m2", "m4", "m5"]))
    );
    tf.assert_no_changes().assert_warning("Members are behind");

    add(&tf, "upgrade", r#"revision = "again""#).converge();
    assert_eq!(
        (emulator.upgraded(), export(&tf, "targets")),
        ("m0 m1 m3".into(), json!(["1.33/again"]))
    );
}

#[test]
fn a_downgrade_is_an_error_unless_others_are_behind() {
    let Some((emulator, tf)) = settled("") else { return };
    add(ask_for(&tf, "1.31"), "upgrade", r#"on_blocked = "skip""#);
    tf.plan_fails().assert_error("would be a downgrade").and("m0, m1, m2, m3, m4, m5: runs 1.32.5");

    set_version(&emulator, "c0", "1.34.0");
    ask_for(&tf, "1.33").converge();
    assert_eq!(
        (emulator.upgraded(), export(&tf, "behind_members")),
        ("m1 m2 m3 m4 m5".into(), json!([]))
    );
}

#[test]
fn long_term_support_jumps_and_node_pools_catch_up() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.set_cluster(
        "*",
        "kubernetes_version = \"1.30.14\"\nsupport_plan = \"AKSLongTermSupport\"",
    );
    add(ask_for(&tf, "1.33"), "upgrade", "control_plane_only = true").converge();
    assert_eq!((emulator.upgraded(), export(&tf, "targets")), (EVERYONE.into(), json!(["1.33"])));

    let plan = tf.edit("control_plane_only = true", "").plan();
    assert_eq!(plan.after(UPGRADE)["changes"]["m0"], "1.33.2 -> 1.33, stage first");
    plan.apply();
    assert_eq!(
        (emulator.members_that("completed").len(), export(&tf, "behind_members")),
        (12, json!([]))
    );
}

#[test]
fn bad_arguments_are_refused_offline() {
    let Some(tf) = in_process::offline() else { return };
    tf.config(CONFIGURATION).edit(r#"kubernetes_version          = "1.32""#, "");
    let output =
        add(&tf, "upgrade", "control_plane_only = true\nmax_wait = \"50\"\non_blocked = \"warn\"")
            .validate();
    output.assert_error("or set revision");
    output.assert_error("control_plane_only needs a kubernetes_version");
    output.assert_error("not a positive duration");
    output.assert_error("error or skip");
    output.assert_error_count(4);
}
