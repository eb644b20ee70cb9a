//! Runs that fail or are stopped, and what may resume them.

use super::*;

const BROKEN: &str = r#"upgrade_error = "A disruption budget blocks the drain""#;
const MENDED: &str = r#"upgrade_error = """#;

#[test]
fn a_failure_names_its_place_and_the_next_apply_resumes() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.set_cluster("c3", BROKEN);
    let cause = format!(
        r#"member "m3" (stage "first", group "canary"), cluster {}: UpgradeFailed: A disruption"#,
        cluster_id("c3").replace("resourceGroups", "resourcegroups")
    );
    tf.apply_fails().assert_error(r#"update run "test" failed"#).and(&cause);
    assert_eq!(tf.attributes(EXECUTION)["failed_members"], json!(["m3"]));
    // It fails again before the first read, which must not be taken for a stale one.
    tf.apply_fails().assert_error(&cause);

    emulator.set_cluster("c3", MENDED);
    let plan = tf.plan();
    plan.assert_warning("has failed, and is to be resumed").and(&cause);
    plan.assert_changes(&[(EXECUTION, Action::Replace)]).apply();
    assert_eq!(emulator.members_that("started")[..4], ["m0", "m3", "m3", "m3"]);
    assert_eq!(emulator.upgraded(), EVERYONE);
    assert_eq!(emulator.requests_to("PUT", RUN).len(), 1);
}

#[test]
fn a_run_that_fails_after_we_stopped_waiting_is_resumed_once_a_plan_shows_it() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.hold("upgrade", "*/m3").set_cluster("c3", BROKEN);
    add(&tf, "execution", r#"wait_for = "started""#).apply();
    let early = tf.edit(r#""started""#, r#""completed""#).plan();
    emulator.release().wait_for_run("Failed");
    early.try_apply().assert_failure().assert_error("A disruption").and("left the run as it is");
    assert_eq!(emulator.posts("start"), 1);

    emulator.set_cluster("c3", MENDED);
    tf.converge();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 2));
}

#[test]
fn a_later_failure_alone_plans_a_resume_and_a_skip_gets_past_it() {
    let Some((emulator, tf)) = executed("[rules]\nrefuse_skip_when_halted = true") else { return };
    emulator.hold("upgrade", "*/m3").set_cluster("c3", BROKEN);
    add(&tf, "execution", r#"wait_for = "started""#).apply();
    emulator.release().wait_for_run("Failed");
    tf.plan().assert_changes(&[(EXECUTION, Action::Update)]).assert_warning("to be resumed");

    // To resume without the skip would upgrade what the user has asked to spare.
    add(&tf, "execution", &skip("Member", "m3")).apply_fails().assert_error("Cannot skip");
    assert_eq!(emulator.posts("start"), 1);
    emulator.scenario("[rules]\nrefuse_skip_when_halted = false");
    tf.apply();
    emulator.wait_for_run("Completed");
    assert_eq!(emulator.upgraded(), "m0 m1 m2 m4 m5");
}

#[test]
fn with_resume_stopped_a_stop_is_an_error_and_shows_in_the_plan_that_resumes() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    add(&tf, "execution", "resume_stopped = true");
    let apply = apply_until_upgrade_of("m3", &emulator, &tf);
    emulator.stop_by_hand();
    apply.wait().assert_failure().assert_error("was stopped");
    assert_eq!((emulator.upgraded(), emulator.posts("start")), ("m0 m3".into(), 1));

    let plan = tf.plan();
    plan.assert_warning("was stopped, and is to be resumed");
    assert!(plan.text().contains(r#""Stopped" -> (known after apply)"#), "{}", plan.text());
    plan.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn no_plan_from_before_a_stop_undoes_it() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.hold("upgrade", "*/m0");
    add(&tf, "execution", "wait_for = \"started\"\nresume_stopped = true").apply();
    let refused = |plan: Plan<'_>| {
        emulator.stop_by_hand();
        plan.try_apply().assert_failure().assert_error("was stopped").and("left the run as it is");
        assert_eq!(emulator.run_state(), "Stopped");
    };
    refused(add(&tf, "execution", "allow_failed_members = true").plan());

    emulator.hold("upgrade", "*/m1");
    let plan = tf.edit("allow_failed_members = true", "").plan();
    plan.assert_changes(&[(EXECUTION, Action::Update)]).assert_warning("to be resumed");
    plan.apply();
    refused(add(&tf, "execution", "triggers = { again = 1 }").plan());

    assert_eq!(emulator.posts("start"), 2);
    let plan = tf.forget(EXECUTION).plan();
    plan.assert_warning("was stopped, and is to be resumed");
    plan.apply();
    emulator.wait_for_run("Completed");
}

#[test]
fn failed_members_in_a_completed_run_are_an_error_unless_allowed() {
    let Some((emulator, tf)) = executed("") else { return };
    tf.env("AKSFLEET_API_VERSION", PREVIEW_API_VERSION);
    for scope in ["first", "canary"] {
        add(&tf, scope, "max_allowed_failures = 1");
    }
    emulator.set_cluster("c0", BROKEN);
    tf.apply_fails().assert_error("completed with failed members").and(r#"member "m0""#);
    assert_eq!(emulator.upgraded(), "m1 m2 m3 m4 m5");

    // The same holds for a run that completes after we stopped waiting.
    tf.run(&["untaint", EXECUTION]).assert_success();
    let plan = tf.plan();
    plan.assert_changes(&[(EXECUTION, Action::Update)]).assert_warning("allow_failed_members");
    plan.try_apply().assert_failure().assert_error("completed with failed members");

    add(&tf, "execution", "allow_failed_members = true").converge();
    assert_eq!(tf.attributes(EXECUTION)["failed_members"], json!(["m0"]));
    assert_eq!(emulator.posts("start"), 1);
}

#[test]
fn a_stop_holds_until_the_triggers_change() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "execution", "triggers = { go = 1 }");
    let apply = apply_until_upgrade_of("m0", &emulator, &tf);
    emulator.stop_by_hand();
    apply.wait().assert_success().assert_warning("stays stopped").and("triggers");
    tf.assert_no_changes().assert_warning("stays stopped");

    add(&tf, "execution", &skip("Member", "m5")).converge();
    tf.forget(EXECUTION).converge().assert_warning("stays stopped");
    assert_eq!((emulator.run_state(), emulator.posts("start")), ("Stopped".into(), 1));

    tf.edit("go = 1", "go = 2").converge();
    assert_eq!(emulator.upgraded(), "m0 m1 m2 m3 m4");
}

#[test]
fn with_create_before_destroy_the_next_apply_resumes_too() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    add(&tf, "execution", "resume_stopped = true\nlifecycle { create_before_destroy = true }");
    let apply = apply_until_upgrade_of("m0", &emulator, &tf);
    emulator.stop_by_hand();
    apply.wait().assert_failure().assert_error("resumes the run");
    tf.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_state_that_we_do_not_know_lets_no_delete_or_start_through() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).apply();
    emulator
        .tamper(RUN, json!({ "properties": { "status": { "status": { "state": "Paused" } } } }));
    tf.assert_no_changes();
    tf.destroy_fails().assert_error("is under way").and("It is Paused");
    assert_eq!((emulator.run_state(), emulator.posts("start")), ("Paused".into(), 1));

    tf.edit(EXECUTE, "")
        .edit("managed_cluster_update {", "force_destroy = true\nmanaged_cluster_update {");
    tf.apply();
    tf.destroy();
    assert_eq!(emulator.get_opt(RUN), None);
}
