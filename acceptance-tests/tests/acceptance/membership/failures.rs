//! What a failure, a timeout or Ctrl-C leaves, and what the next apply then sends.

use super::*;

fn fail_once(emulator: &Emulator, name: &str, mut fault: Value) {
    (fault["method"], fault["path"], fault["count"]) =
        (json!("PUT"), json!(format!("*/{name}")), json!(1));
    emulator.fault(fault);
}

fn fail_b_and_c(emulator: &Emulator) {
    fail_once(emulator, "b", json!({ "effect": "operation_fails", "code": "JoinFailed" }));
    fail_once(emulator, "c", json!({ "effect": "error", "status": 400, "code": "Refused" }));
}

#[test]
fn failed_joins_are_named_and_only_they_are_sent_again() {
    let Some((emulator, tf)) = joined(&["a"]) else { return };
    fail_b_and_c(&emulator);
    let output = tf.config(&config(&["a", "b", "c", "d"])).apply_fails();
    output
        .assert_error_count(1)
        .assert_error("2 of 3 changes")
        .and("b, c")
        .and("JoinFailed")
        .and("Refused")
        .but_not("taint");
    assert_eq!((in_state(&tf), tf.is_tainted(IT)), (emulator.list_names("members"), false));
    assert_eq!(tf.attributes(IT)["unfinished_members"], json!({ "b": "Failed" }));
    writes(&emulator);
    tf.plan().assert_changes(&[(IT, Action::Update)]).apply();
    assert_eq!(writes(&emulator), "PUT b, PUT c");
    tf.assert_no_changes();
}

#[test]
fn the_taint_of_a_failed_create_costs_no_member() {
    for untaints in [false, true] {
        let Some((emulator, tf)) = with_members(&["a", "b", "c"]) else { return };
        fail_b_and_c(&emulator);
        add(&tf, "arguments", "force_destroy = true")
            .apply_fails()
            .assert_error("b, c")
            .and("terraform untaint");
        assert_eq!(in_state(&tf), ["a", "b"]);
        writes(&emulator);
        if untaints {
            tf.run(&["untaint", IT]).assert_success();
            tf.converge().assert_no_warnings();
        } else {
            tf.converge().assert_warning("The replacement removes no member");
        }
        assert_eq!(writes(&emulator), "PUT b, PUT c");
    }
}

#[test]
fn a_tainted_membership_can_be_destroyed() {
    let Some((emulator, tf)) = with_members(&["a", "b", "c"]) else { return };
    fail_b_and_c(&emulator);
    add(&tf, "arguments", "force_destroy = true").apply_fails();
    tf.destroy();
    assert!(emulator.list("members").is_empty());
}

#[test]
fn after_a_timeout_the_next_apply_waits_and_sends_nothing_twice() {
    let Some((emulator, tf)) = joined(&["a"]) else { return };
    emulator.hold("operation", "*/slow");
    let whole = config(&["a", "quick", "slow"]);
    let output = add(tf.config(&whole), "arguments", "timeouts { update = \"5s\" }").apply_fails();
    output.assert_error("slow").and("timeouts block");
    assert_eq!(in_state(&tf), ["a", "quick", "slow"]);
    let plan = tf.config(&whole).plan();
    emulator.release();
    plan.apply();
    assert_eq!(writes(&emulator), "PUT quick, PUT slow");
    tf.assert_no_changes();
}

#[test]
fn after_ctrl_c_it_is_not_tainted_and_owns_only_what_it_sent() {
    let names = Vec::from_iter((0..160).map(|n| format!("m{n:03}")));
    let Some((emulator, tf)) = with_members(&names) else { return };
    emulator.hold("operation", "*/members/*");
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("as many joins as go side by side", || emulator.held().len() == 150);
    apply.interrupt().assert_warning("Interrupted").and("m150");
    assert!(!tf.is_tainted(IT));
    emulator.release();
    writes(&emulator);

    join(&emulator, "m159", "m159");
    tf.apply_fails().assert_error("same clusters: m159");
    tf.edit(&entry("m159"), "").converge();
    let rest = Vec::from_iter(names[150..159].iter().map(|name| format!("PUT {name}")));
    assert_eq!(writes(&emulator), rest.join(", "));
}
