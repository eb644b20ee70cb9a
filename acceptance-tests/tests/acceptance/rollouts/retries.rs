//! A write that is sent again first rechecks what allowed it.

use super::*;

const START: [&str; 2] = ["POST", "*/start"];

#[test]
fn a_run_that_is_edited_while_its_start_is_retried_is_not_started() {
    let Some((emulator, tf)) = executed("") else { return };
    let stages = json!([{ "name": "all", "groups": [{ "name": "europe" }] }]);
    let output = during_outage(&emulator, &tf, START, || emulator.put_run(RUN, stages));
    output.assert_failure().assert_error("has changed since the plan").and("all: europe");
    assert_eq!(emulator.run_state(), "NotStarted");

    tf.converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_run_that_starts_while_its_delete_is_retried_stays() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.apply();
    emulator.hold("upgrade", "*");
    let start = || drop(emulator.post(&format!("{RUN}/start"), Value::Null));
    let output = during_outage(&emulator, tf.config(""), ["DELETE", "*/updateRuns/*"], start);
    output.assert_failure().assert_error("is under way").and("stop it");

    emulator.stop_by_hand();
    tf.apply();
    assert_eq!(emulator.get_opt(RUN), None);
}

#[test]
fn a_run_that_is_stopped_while_its_approval_is_retried_keeps_its_gate() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).append(&approval("board", EXECUTION, "second", "Before"));
    let output = during_outage(&emulator, &tf, ["PATCH", "*"], || emulator.stop_by_hand());
    output.assert_failure().assert_error("was stopped").and("was not approved");
    assert_eq!(emulator.list("gates")[0]["properties"]["state"], "Pending");

    add(&tf, "execution", "triggers = { go = 1 }").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_run_that_is_replaced_while_we_wait_for_its_gate_is_not_approved() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).append(&approval("board", EXECUTION, "second", "Before"));
    let output = during_outage(&emulator, &tf, ["PATCH", "*"], || {
        let stages = emulator.get(RUN)["properties"]["strategy"]["stages"].take();
        emulator.hold("request", &format!("*/{RUN}")).delete(RUN);
        emulator.put_run(RUN, stages);
        emulator.post(&format!("{RUN}/start"), Value::Null);
        emulator.wait_for_run("Pending");
        emulator.release();
    });
    output.assert_failure().assert_error("was replaced");
    assert_eq!(emulator.list("gates")[0]["properties"]["state"], "Pending");
}
