//! An apply reaches only what its plan listed, and a completed request stays completed.

use super::*;

#[test]
fn a_saved_plan_leaves_out_a_latecomer_and_stops_at_any_other_move() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    add(&tf, "second", GATE).apply();
    let refused = |cause: &str, change: &dyn Fn()| {
        let plan = ask_for(&tf, "1.33").plan();
        change();
        plan.try_apply().assert_failure().assert_error("changed since the plan").and(cause);
        assert_eq!(emulator.list("updateRuns").len(), 0);
    };
    refused("m1", &|| {
        drop(emulator.patch("members/m1", json!({ "properties": { "group": "canary" } })))
    });
    let stages = json!([{ "name": "all", "groups": [{ "name": "canary" }, { "name": "europe" }] }]);
    refused("all: canary, europe", &|| {
        emulator.put(
            "updateStrategies/rings",
            json!({ "properties": { "strategy": { "stages": stages } } }),
        );
    });

    let plan = tf.plan();
    emulator.join("late", "canary");
    plan.apply();
    assert_eq!(emulator.upgraded(), "m0 m1 m3");
    assert_eq!(export(&tf, "behind_members"), json!(["late", "m2", "m4", "m5"]));
}

#[test]
fn the_saved_plan_of_a_create_reaches_no_latecomer_either() {
    let Some((emulator, tf)) = declared("") else { return };
    let plan = ask_for(&tf, "1.33").plan();
    emulator.join("late", "canary");
    plan.try_apply().assert_failure().assert_error(STALE_PLAN).and("7 AKS members");
    assert_eq!(emulator.list("updateRuns").len(), 0);
}

#[test]
fn a_member_that_joins_in_the_same_plan_is_listed_and_upgraded() {
    let Some((emulator, tf)) = settled("") else { return };
    add(ask_for(&tf, "1.33"), "upgrade", "depends_on = [aksfleet_member.new]");
    let plan = tf.append(&member("new", "canary")).plan();
    assert_eq!(plan.after(UPGRADE)["changes"]["new"], "1.32.5 -> 1.33, stage first");
    plan.apply();
    assert_eq!(emulator.upgraded(), format!("{EVERYONE} new"));
}

#[test]
fn only_a_new_revision_repeats_a_node_image_upgrade() {
    let Some((emulator, tf)) = declared("") else { return };
    let age_images = || {
        emulator.set_cluster(
            "*",
            r#"node_pools = [{ node_image_version = "AKSUbuntu-2204gen2containerd-202501.01.0" }]"#,
        )
    };
    age_images();
    tf.edit(r#"kubernetes_version          = "1.32""#, r#"revision = "2026-11""#).converge();
    assert_eq!(
        (emulator.upgraded(), &export(&tf, "changes")["m0"]),
        (EVERYONE.into(), &json!("node images on 1.32.5, stage first"))
    );
    age_images();
    emulator.join("late", "canary");

    tf.forget(UPGRADE).converge();
    let import = format!("import {{\nto = {UPGRADE}\nid = {:?}\n}}", emulator.id("upgrades/main"));
    tf.forget(UPGRADE).append(&import).plan().assert_changes(&[(UPGRADE, Action::Import)]).apply();
    emulator.delete(&run_for(&emulator, "2026.11"));
    tf.edit(&import, "").assert_no_changes();
    tf.edit(r#"= "rings""#, r#"= "waves""#).edit(r#"= "main""#, r#"= "renamed""#).converge();
    assert_eq!((emulator.posts("start"), export(&tf, "state")), (1, json!("Completed")));

    tf.edit("2026-11", "2026-12").converge();
    assert_eq!(emulator.members_that("completed").len(), 6 + 7);
    tf.destroy();
}

#[test]
fn lost_state_takes_up_the_hops_where_they_are_and_adds_nobody() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.34").apply();
    emulator.join("late", "europe");
    set_version(&emulator, "late", "1.33.2");
    let approvals = ["1.33", "1.34"].map(|target| approve(target, "second", "Before"));
    add(tf.forget(UPGRADE), "upgrade", &approvals.join("\n")).converge();
    assert_eq!(emulator.upgraded(), "m0 m0 m1 m1 m2 m2 m3 m3 m4 m4 m5 m5");
    assert_eq!((emulator.posts("start"), export(&tf, "behind_members")), (2, json!(["late"])));
}

#[test]
fn a_run_that_is_deleted_under_way_is_not_made_again_without_a_new_revision() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.33").apply();
    emulator.delete(&run_for(&emulator, "1.33"));
    tf.assert_no_changes().assert_warning("was deleted outside Terraform").and("change revision");

    add(&tf, "upgrade", &format!("revision = 2\n{}", approve("1.33/2", "second", "Before")))
        .converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_later_hop_keeps_the_gates_and_places_that_the_plan_showed() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    add(ask_for(&tf, "1.34"), "upgrade", "paused = true").apply();
    emulator.patch("members/m1", json!({ "properties": { "group": "canary" } }));
    let output = tf.edit(GATE, "").edit("paused = true", "paused = false").apply();
    output.assert_warning("Edited stages wait for the next request");
    output.assert_warning("Members are dropped").and("m1: is no longer where");
    assert_eq!(export(&tf, "pending_gates")[0]["display_name"], "Change board");
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn an_import_needs_a_run_of_that_upgrade() {
    let Some((emulator, tf)) = declared("") else { return };
    let import = |id: &str| format!("{CONFIGURATION}import {{\nto = {UPGRADE}\nid = {id:?}\n}}");
    tf.config(&import(&emulator.id("upgrades/main"))).plan_fails().assert_error("No such upgrade");
    tf.config(&import(&emulator.id(RUN))).plan_fails().assert_error("<fleet id>/upgrades/<name>");
}

#[test]
fn a_gate_is_dropped_for_good_by_a_pause_and_a_new_revision() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    add(ask_for(&tf, "1.34"), "upgrade", &approve("1.34", "second", "Before")).apply();
    tf.edit(GATE, "")
        .edit(&approve("1.34", "second", "Before"), &approve("1.33", "second", "Before"));
    tf.apply().assert_warning("is Waiting").and("The run for 1.34");
    assert_eq!(emulator.upgraded(), "m0 m0 m1 m2 m3 m3 m4 m5");

    add(&tf, "upgrade", "paused = true").apply();
    tf.edit("paused = true", "revision = 2").converge();
    assert_eq!(emulator.members_that("completed").len(), 12);
}

#[test]
fn a_run_that_someone_edits_before_its_start_is_not_started() {
    let Some((emulator, tf)) = settled("") else { return };
    let output = during_outage(&emulator, ask_for(&tf, "1.33"), ["POST", "*/start"], || {
        let run = run_for(&emulator, "1.33");
        emulator.hold("request", &format!("*/{run}"));
        emulator.put_run(&run, json!([{ "name": "all", "groups": [{ "name": "europe" }] }]));
        emulator.post(
            &format!("{run}/skip"),
            json!({ "targets": [{ "type": "Member", "name": "m1" }] }),
        );
        emulator.release();
    });
    output.assert_failure().assert_error("has changed since the plan");
    tf.apply_fails().assert_error("not as the upgrade wrote it").and("Delete that run");
    assert_eq!(emulator.events().len(), 0);

    emulator.delete(&run_for(&emulator, "1.33"));
    tf.converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

/// The apply's run for 1.33 as a person has edited it before its start, and then run it.
fn run_by_hand_as(emulator: &Emulator, tf: &Workspace, upgrade: Value, end: &str) {
    let output = during_outage(emulator, ask_for(tf, "1.33"), ["POST", "*/start"], || {
        let run = run_for(emulator, "1.33");
        let strategy = emulator.get(&run)["properties"]["strategy"].take();
        let update = json!({ "upgrade": upgrade });
        let properties = json!({ "strategy": strategy, "managedClusterUpdate": update });
        emulator.put(&run, json!({ "properties": properties }));
    });
    output.assert_failure();
    let run = run_for(emulator, "1.33");
    emulator.post(&format!("{run}/start"), Value::Null);
    emulator.wait_until(&run, "/properties/status/status/state", end);
}

#[test]
fn a_run_that_someone_has_turned_to_node_images_does_not_count_for_the_version() {
    let Some((emulator, tf)) = settled("") else { return };
    run_by_hand_as(&emulator, &tf, json!({ "type": "NodeImageOnly" }), "Completed");
    tf.converge();
    assert_eq!(emulator.list_names("updateRuns").len(), 2);
    assert_eq!(export(&tf, "state"), "Completed");
    assert_eq!(export(&tf, "behind_members"), json!([]));
}

#[test]
fn a_higher_version_that_someone_has_put_in_a_run_is_not_taken_up_after_a_killed_job() {
    let Some((emulator, tf)) = settled("") else { return };
    let before = tf.state();
    run_by_hand_as(
        &emulator,
        &tf,
        json!({ "type": "Full", "kubernetesVersion": "1.34" }),
        "Failed",
    );
    emulator.clear_requests();
    tf.set_state(&before).apply();
    emulator.assert_no_writes();

    add(&tf, "upgrade", "revision = 2").converge();
    assert_eq!(export(&tf, "targets").as_array().map(Vec::len), Some(1));
    assert_eq!(export(&tf, "behind_members"), json!([]));
}
