//! A saved plan never starts, resumes, widens or approves what it did not show.

use super::*;

fn everyone_at_once() -> Value {
    json!([{ "name": "all", "groups": [{ "name": "canary" }, { "name": "europe" }] }])
}

#[test]
fn a_new_execution_resumes_no_failure_that_came_after_its_plan() {
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    tf.apply();
    let plan = tf.append(EXECUTE).plan();
    emulator.set_cluster("c0", r#"upgrade_error = "Drain failed""#);
    emulator.post(&format!("{RUN}/start"), Value::Null);
    emulator.wait_for_run("Failed");
    let output = plan.try_apply().assert_failure();
    output.assert_error(STALE_PLAN).and("resumed_failure");
    output.assert_warning("needs a new plan");
    assert_eq!(emulator.members_that("started"), ["m0"]);

    emulator.set_cluster("c0", r#"upgrade_error = """#);
    tf.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_new_execution_attaches_to_a_run_that_someone_started_after_its_plan() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.apply();
    let plan = tf.append(EXECUTE).plan();
    emulator.post(&format!("{RUN}/start"), Value::Null);
    plan.apply();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 0));
    assert_eq!(tf.attributes(EXECUTION)["last_apply"]["started"], false);
}

#[test]
fn a_member_that_joins_after_the_plan_is_not_reached() {
    for run_exists in [false, true] {
        let Some((emulator, tf)) = defined("") else { return };
        if run_exists {
            tf.apply();
        }
        let plan = tf.append(EXECUTE).plan();
        emulator.join("late", "canary");
        plan.try_apply().assert_failure().assert_error(STALE_PLAN).and("late");
        assert_eq!(emulator.posts("start"), 0);
        tf.apply();
        assert_eq!(emulator.upgraded(), format!("late {EVERYONE}"));
    }
}

#[test]
fn a_run_or_strategy_that_is_edited_after_the_plan_is_not_started() {
    let Some((emulator, tf)) = defined("") else { return };
    add(&tf, "second", GATE).apply();
    let plan = tf.append(EXECUTE).plan();
    emulator.put_run(RUN, everyone_at_once());
    plan.try_apply().assert_failure().assert_error(STALE_PLAN);

    with_strategy(tf.edit(EXECUTE, "")).apply();
    let plan = rename_run(&tf, "next").append(EXECUTE).plan();
    let edited = json!({ "properties": { "strategy": { "stages": everyone_at_once() } } });
    emulator.put("updateStrategies/staged", edited);
    plan.try_apply().assert_failure().assert_error(STALE_PLAN);
    assert_eq!(emulator.posts("start"), 0);

    tf.converge();
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn an_approval_is_not_given_to_a_new_run_of_the_same_name() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).apply();
    let plan = tf.append(&approval("board", EXECUTION, "second", "Before")).plan();
    let stages = emulator.get(RUN)["properties"]["strategy"]["stages"].take();
    emulator.delete(RUN);
    emulator.put_run(RUN, stages);
    emulator.post(&format!("{RUN}/start"), Value::Null);
    emulator.wait_for_run("Pending");
    let refusal = plan.try_apply();
    refusal
        .assert_failure()
        .assert_contains("aksfleet_gate_approval.board")
        .assert_error(STALE_PLAN);
    assert_eq!(emulator.approvals(), 0);
}

#[test]
fn a_run_that_goes_between_two_reads_of_the_apply_is_said_to_have_gone() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.apply();
    tf.append(EXECUTE);
    for reads in 0..3 {
        emulator.clear_faults();
        let plan = tf.plan();
        emulator.fault(json!({
            "effect": "error", "status": 404, "code": "ResourceNotFound",
            "method": "GET", "path": format!("*/{RUN}"), "skip": reads,
        }));
        plan.try_apply().assert_error("No such update run").and("remove this block");
    }
    assert_eq!(emulator.posts("start"), 0);
}
