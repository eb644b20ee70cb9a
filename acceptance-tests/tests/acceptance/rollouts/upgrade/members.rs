//! Members that fail, leave, are blocked or are not known yet.

use super::*;

#[test]
fn members_that_leave_or_lose_or_change_their_cluster_are_dropped() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.34").apply();
    emulator.set_cluster("c1", r#"access = "missing""#);
    emulator.delete("members/m2");
    emulator.delete("members/m4");
    emulator.join("m4", "europe");
    let approvals = ["1.33", "1.34"].map(|target| approve(target, "second", "Before"));
    let output = add(&tf, "upgrade", &approvals.join("\n")).converge();
    let warning = output.assert_warning("Members are dropped");
    warning.and("m1: its cluster is deleted").and("m2: has left").and("m4: has another cluster");
    assert_eq!(emulator.upgraded(), "m0 m0 m3 m3 m5 m5");
    assert_eq!(emulator.members_that("started").len(), 6);
    assert_eq!(export(&tf, "stage_progress")["second"], "1 upgraded, 3 skipped");
}

#[test]
fn retries_end_even_after_a_taint_until_new_triggers_answer() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    emulator.set_cluster("c0", r#"upgrade_error = "Drain failed""#);
    for _ in 0..3 {
        ask_for(&tf, "1.33").apply_fails().assert_error(r#"member "m0""#);
    }
    tf.apply_fails().assert_error("has failed too often").and("m0").and("change triggers");
    assert_eq!(emulator.members_that("started"), ["m0"; 3]);

    emulator.set_cluster("c0", r#"upgrade_error = """#);
    add(&tf, "upgrade", "triggers = { mended = 1 }").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_failure_between_two_applies_counts_too() {
    let Some((emulator, tf)) = under_way() else { return };
    emulator.set_cluster("c0", r#"upgrade_error = "Drain failed""#);
    add(&tf, "upgrade", "max_retries = 0").apply();
    emulator.release().wait_until(
        &run_for(&emulator, "1.33"),
        "/properties/status/status/state",
        "Failed",
    );
    tf.apply_fails().assert_error("No retry is left for m0");
    add(&tf, "upgrade", "paused = true").converge();
    assert_eq!(emulator.members_that("started"), ["m0"]);
}

#[test]
fn a_canary_that_is_blocked_holds_the_later_stages_until_it_is_skipped() {
    let Some((emulator, tf)) = settled("") else { return };
    for cluster in ["c0", "c3"] {
        emulator.set_cluster(cluster, r#"power_state = "Stopped""#);
    }
    add(ask_for(&tf, "1.33"), "upgrade", r#"on_blocked = "skip""#).apply();
    let plan = tf.assert_no_changes();
    let (_, block) = plan.assert_warning("is Waiting").detail.split_once("block:").unwrap();
    assert_eq!(emulator.events().len(), 0);
    add(&tf, "upgrade", block).converge();
    assert_eq!(emulator.upgraded(), "m1 m2 m4 m5");
}

#[test]
fn a_half_upgraded_cluster_is_behind_and_is_never_passed_over_in_silence() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.set_cluster("c5", r#"upgrade_error = "Drain failed""#);
    ask_for(&tf, "1.33").apply_fails();
    assert!(export(&tf, "behind_members").as_array().unwrap().contains(&json!("m5")));

    emulator.set_cluster("c5", r#"upgrade_error = """#);
    emulator.scenario("[rules]\nskip_failed_clusters = true");
    let plan = add(&tf, "upgrade", "revision = 2").plan();
    assert_eq!(plan.after(UPGRADE)["changes"]["m5"], "1.33.2 -> 1.33, stage second");
    plan.try_apply().assert_failure().assert_error("passed over failed clusters").and("m5");
    emulator.set_cluster("c5", r#"provisioning_state = "Succeeded""#);
    tf.converge();
    assert_eq!(export(&tf, "behind_members"), json!([]));
}

#[test]
fn an_unknown_value_hides_only_its_own_member_until_the_next_plan() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    tf.apply();
    tf.append(&member("new", "?").replace(r#""?""#, "terraform_data.ring.output"));
    tf.append(r#"resource "terraform_data" "ring" { input = "america" }"#);
    let plan = add(ask_for(&tf, "1.33"), "upgrade", "depends_on = [aksfleet_member.new]").plan();
    plan.assert_warning("Some members wait for the next plan").and("new");
    assert_eq!(plan.after(UPGRADE)["changes"].as_object().unwrap().len(), 6);
    plan.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);

    let plan = tf.plan();
    assert_eq!(plan.after(UPGRADE)["changes"]["new"], "1.32.5 -> 1.33, stage second");
    plan.apply();
    assert_eq!(emulator.upgraded(), format!("{EVERYONE} new"));
}

#[test]
fn the_saved_plan_of_a_create_reaches_no_member_that_it_showed_in_no_stage() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.join("frozen", "frozen");
    let plan = ask_for(tf.forget(UPGRADE), "1.33").plan();
    let stages = json!([{ "name": "all", "groups": [{ "name": "canary" }, { "name": "frozen" }] }]);
    emulator.put(
        "updateStrategies/rings",
        json!({ "properties": { "strategy": { "stages": stages } } }),
    );
    plan.try_apply().assert_failure();
    assert_eq!(emulator.list("updateRuns").len(), 0);
}
