//! Pauses, stops, failures and short jobs.

use super::*;

#[test]
fn short_jobs_finish_a_long_rollout() {
    let Some((emulator, tf)) = under_way() else { return };
    assert!(!tf.is_tainted(UPGRADE));
    // The cluster that our own run is upgrading is busy, and is not blocked.
    tf.plan().assert_changes(&[(UPGRADE, Action::Update)]).apply();
    assert!(export(&tf, "waiting_for").as_str().unwrap().contains(r#"the upgrade of member "m0""#));
    ask_for(&tf, "1.34").plan().assert_warning("is queued").and("paused = true");

    emulator.release();
    ask_for(&tf, "1.33").edit("300ms", "1h").converge();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 1));
}

#[test]
fn a_pause_lets_the_cluster_in_mid_upgrade_finish_and_goes_on_when_lifted() {
    let Some((emulator, tf)) = under_way() else { return };
    add(&tf, "upgrade", "paused = true").apply();
    let run = run_for(&emulator, "1.33");
    emulator.release().wait_until(&run, "/properties/status/status/state", "Stopped");
    tf.assert_no_changes().assert_warning("is Paused");
    assert_eq!(emulator.upgraded(), "m0");

    tf.edit("paused = true", "paused = false").edit("300ms", "1h").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_paused_upgrade_can_be_abandoned_for_another_version() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.33.0").apply();
    add(&tf, "upgrade", "paused = true").converge();
    let plan = ask_for(&tf, "1.33.2").edit("paused = true", "").plan();
    plan.assert_warning("The upgrade to 1.33.0 is abandoned");
    plan.apply();
    assert_eq!(
        (state_of(&emulator, &run_for(&emulator, "1.33.0")), emulator.upgraded()),
        (json!("Stopped"), "m0 m0 m3 m3".into())
    );
}

#[test]
fn a_persons_stop_holds_through_every_apply_until_the_triggers_change() {
    let Some((emulator, tf)) = under_way() else { return };
    let run = run_for(&emulator, "1.33");
    let early = tf.edit("300ms", "1h").plan();
    stop(&emulator, &run);
    early.apply().assert_warning("stopped by a person").and("triggers");
    tf.assert_no_changes().assert_warning("is Stopped");
    add(&tf, "upgrade", "paused = true").converge();
    tf.edit("paused = true", "").converge();
    tf.forget(UPGRADE).converge();
    ask_for(&tf, "1.34").plan_fails().assert_error("also change triggers");
    assert_eq!(emulator.posts("start"), 1);

    add(ask_for(&tf, "1.33"), "upgrade", "triggers = { go = 1 }").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_failure_names_the_cluster_and_the_next_apply_resumes() {
    for is_new in [true, false] {
        let Some((emulator, tf)) = (if is_new { declared("") } else { settled("") }) else {
            return;
        };
        emulator.set_cluster("c3", r#"upgrade_error = "Drain failed""#);
        ask_for(&tf, "1.34").apply_fails().assert_error(r#"member "m3""#).and("Drain failed");
        assert_holds(
            &tf.attributes(UPGRADE),
            &json!({ "state": "Failed", "failed_members": ["m3"] }),
        );

        emulator.set_cluster("c3", r#"upgrade_error = """#);
        let plan = tf.plan();
        plan.assert_warning("has failed, and is to be resumed");
        plan.apply();
        assert_eq!(emulator.members_that("started")[..3], ["m0", "m3", "m3"]);
        assert_eq!(emulator.members_that("completed").len(), 12);
    }
}

#[test]
fn a_skip_gets_past_a_failure_and_keeps_the_member_out_of_later_hops() {
    let Some((emulator, tf)) = under_way() else { return };
    let early = tf.edit("300ms", "1h").plan();
    emulator.set_cluster("c3", r#"upgrade_error = "Drain failed""#);
    let run = run_for(&emulator, "1.33");
    emulator.release().wait_until(&run, "/properties/status/status/state", "Failed");
    early.try_apply().assert_failure().assert_error(r#"target = "1.33""#);
    assert_eq!(emulator.posts("start"), 1);

    let plan = ask_for(&tf, "1.34").plan();
    plan.assert_warning("is abandoned");
    plan.try_apply().assert_failure();
    let output = add(&tf, "upgrade", &skip_for("1.33", "Member", "m3")).apply();
    output.assert_warning("Members are behind").and("m3");
    assert_eq!(emulator.upgraded(), "m0 m0 m1 m1 m2 m2 m4 m4 m5 m5");
    assert_eq!(
        (export(&tf, "state"), export(&tf, "behind_members")),
        (json!("Completed"), json!(["m3"]))
    );
}

#[test]
fn failures_that_a_run_allows_stop_the_next_hop_unless_they_are_allowed_here_too() {
    let Some((emulator, tf)) = declared("") else { return };
    tf.preview()
        .edit(
            r#"group { name = "canary" }"#,
            "max_allowed_failures = 1\ngroup {\nname = \"canary\"\nmax_allowed_failures = 1\n}",
        )
        .apply();
    emulator.set_cluster("c0", r#"upgrade_error = "Out of quota""#);
    ask_for(&tf, "1.34").apply_fails().assert_error("Out of quota").and("allow_failed_members");
    assert_eq!(emulator.posts("start"), 1);

    add(&tf, "upgrade", "allow_failed_members = true").converge();
    assert_holds(
        &tf.attributes(UPGRADE),
        &json!({ "state": "Completed", "failed_members": ["m0"], "behind_members": ["m0"] }),
    );
}

#[test]
fn ctrl_c_taints_nothing() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    emulator.hold("upgrade", "*/m0");
    let mut apply = ask_for(&tf, "1.33").start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    apply.interrupt();
    assert!(!tf.is_tainted(UPGRADE));
    emulator.release();
    tf.converge();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 1));
}

#[test]
fn a_run_that_is_a_minute_old_is_not_polled_within_ten_seconds() {
    let Some((emulator, tf)) = under_way() else { return };
    let run = run_for(&emulator, "1.33");
    let status = json!({ "status": { "startTime": "2020-01-01T00:00:00Z" } });
    emulator.tamper(&run, json!({ "properties": { "status": status } }));
    let plan = tf.edit("300ms", "2s").plan();
    emulator.clear_requests();
    plan.apply();
    // One is for the apply's own plan, and one is its first look.
    assert_eq!(emulator.requests_to("GET", &run).len(), 2);
}

#[test]
fn a_run_that_is_deleted_while_we_follow_it_ends_the_apply_with_advice() {
    let Some((emulator, tf)) = declared("") else { return };
    emulator.hold("upgrade", "*/m0");
    let mut apply = ask_for(&tf, "1.33").start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    let run = run_for(&emulator, "1.33");
    let reads = emulator.requests_to("GET", &run).len();
    apply
        .wait_for("the provider to see it", || emulator.requests_to("GET", &run).len() > reads + 1);
    emulator.delete(&run);
    apply.wait().assert_success().assert_warning("was deleted outside Terraform");
    tf.assert_no_changes();
}

#[test]
fn a_new_upgrade_that_has_failed_or_was_stopped_can_be_abandoned_too() {
    let Some((emulator, tf)) = declared("") else { return };
    emulator.set_cluster("c3", r#"upgrade_error = "Drain failed""#);
    add(ask_for(&tf, "1.33.0"), "second", GATE).apply_fails();
    emulator.set_cluster("c3", r#"upgrade_error = """#);
    let plan = ask_for(&tf, "1.33.2").plan();
    plan.assert_warning("The upgrade to 1.33.0 is abandoned");
    plan.apply();

    stop(&emulator, &run_for(&emulator, "1.33.2"));
    add(ask_for(&tf, "1.34"), "upgrade", "triggers = { go = 1 }").apply();
    assert_eq!(export(&tf, "pending_gates")[0]["target"], "1.33");
}
