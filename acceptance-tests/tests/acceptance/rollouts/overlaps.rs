//! One upgrade at a time on a cluster, and no member leaves from under one.

use super::*;

const OTHER: &str = "updateRuns/other";

/// Starts a run by hand that waits at a gate before one group.
fn start_other(emulator: &Emulator, group: &str) {
    let gates = json!([{ "type": "Approval" }]);
    emulator.put_run(
        OTHER,
        json!([{ "name": "s", "beforeGates": gates, "groups": [{ "name": group }] }]),
    );
    emulator.post(&format!("{OTHER}/start"), Value::Null);
    emulator.wait_until(OTHER, "/properties/status/status/state", "Pending");
}

#[test]
fn a_start_that_would_overlap_another_run_is_refused_until_that_stops() {
    let Some((emulator, tf)) = executed("") else { return };
    start_other(&emulator, "europe");
    let plan = tf.plan();
    plan.assert_warning("would overlap").and(r#""other" (Pending): m1, m4"#);
    plan.try_apply().assert_failure().assert_error("would overlap").and(r#""other""#);
    assert_eq!(emulator.posts("start"), 0);

    emulator.post(&format!("{OTHER}/stop"), Value::Null);
    tf.converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn of_two_executions_in_one_apply_one_starts() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "first", GATE);
    let twin =
        tf.read_file("main.tf").replace(r#""test""#, r#""twin""#).replace(".test.", ".twin.");
    tf.append(&twin).apply_fails().assert_error("would overlap").and("(Pending)");
    assert_eq!(emulator.posts("start"), 1);
}

#[test]
fn runs_on_other_clusters_go_side_by_side() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.join("apart", "asia");
    start_other(&emulator, "asia");
    tf.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_member_leaves_a_run_only_when_it_is_skipped_or_forced() {
    let Some((emulator, tf)) = defined("") else { return };
    let [a, b] = ["a", "b"].map(|name| member(name, "asia"));
    tf.config(&a).append(&b).apply();
    start_other(&emulator, "asia");
    let plan = tf.edit(r#""asia""#, r#""frozen""#).plan();
    plan.assert_warning("A run still holds the member").and(r#""other""#);

    let plan = tf.config("").plan();
    plan.assert_warning("under way").and(r#"update run "other" (Pending)"#);
    plan.try_apply().assert_failure().assert_error("skip the member").and("force_destroy");
    assert!(emulator.requests_to("DELETE", "").is_empty());

    emulator
        .post(&format!("{OTHER}/skip"), json!({ "targets": [{ "type": "Member", "name": "a" }] }));
    add(tf.config(&b), "b", "force_destroy = true").apply();
    tf.destroy();
    assert_eq!((emulator.get_opt("members/a"), emulator.get_opt("members/b")), (None, None));
}

#[test]
fn a_started_run_takes_a_new_name_once_it_is_stopped() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "first", GATE).apply();
    tf.edit("1.33.2", "1.33.0").plan_fails().assert_error("stop the run and then give");
    rename_run(&tf, "test-2").plan_fails().assert_error("is under way").and("stop it");

    emulator.stop_by_hand();
    tf.converge();
    assert_eq!(emulator.list_names("updateRuns"), ["test-2"]);
}

#[test]
fn a_member_stays_while_the_runs_cannot_be_listed_unless_it_is_forced() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.config(&member("a", "asia")).apply();
    emulator.fault(json!({ "effect": "error", "status": 403, "path": "*/updateRuns" }));
    tf.destroy_fails().assert_error("whether a run holds").and("force_destroy = true");

    add(&tf, "a", "force_destroy = true").apply();
    tf.destroy();
    assert_eq!(emulator.get_opt("members/a"), None);
}
