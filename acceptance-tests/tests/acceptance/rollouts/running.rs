//! Starting a run and waiting for it.

use super::*;

#[test]
fn upgrades_in_order_within_the_limits_and_destroying_only_forgets() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    add(&tf, "second", "max_concurrency = 3");
    add(&tf, "europe", r#"max_concurrency = "100%""#);
    // The reply to `start` says NotStarted, and the apply must not take that for the result.
    tf.converge().assert_no_warnings();

    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 1));
    assert_eq!(emulator.requests_to("PUT", RUN).len(), 1);
    let events = emulator.events();
    let stages: Vec<_> = events.iter().map(|it| it["stage"].as_str().unwrap()).collect();
    assert_eq!(stages, [["first"; 4].as_slice(), &["second"; 8]].concat());
    let peak = |scope: &str, name: &str| {
        let within = events.iter().filter(|it| it[scope] == name);
        within.filter_map(|it| it[format!("in_{scope}")].as_u64()).max().unwrap()
    };
    let groups = ["canary", "europe", "america"].map(|group| peak("group", group));
    assert_eq!((peak("stage", "second"), groups), (3, [1, 2, 1]));
    let cluster = emulator.control("GET", "clusters", Value::Null)["clusters"][0].take();
    assert_eq!(cluster["properties"]["kubernetesVersion"], "1.33.2");
    let state = tf.attributes(EXECUTION);
    assert_eq!([&state["state"], &state["failed_members"]], [&json!("Completed"), &json!([])]);

    emulator.clear_requests();
    tf.apply_with(&["-replace", EXECUTION]);
    tf.edit(EXECUTE, "").apply();
    emulator.assert_no_writes();
}

#[test]
fn a_start_whose_reply_is_lost_is_not_repeated() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.set_cluster("c0", r#"upgrade_error = "Drain failed""#);
    emulator.fault(json!({ "effect": "move_etag", "path": "*/start", "count": 1 }));
    emulator.fault(json!({ "effect": "drop", "after": true, "path": "*/start", "count": 1 }));
    // The run has failed by the time of the retry, which would resume it if it got through.
    tf.apply_fails().assert_error("Drain failed");
    assert_eq!(emulator.assert_faults_fired().members_that("started"), ["m0"]);
}

#[test]
fn a_timeout_names_what_the_run_waits_for_and_the_next_apply_attaches() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE);
    add(&tf, "execution", r#"wait_for = "Started""#);
    emulator.set_cluster("c0", r#"maintenance_window = "shut""#);
    tf.apply();
    emulator.wait_for_run("Pending");
    tf.assert_no_changes();

    tf.edit(r#""Started""#, "\"completed\"\ntimeouts { update = \"1s\" }");
    // On a loaded machine the time can pass before the first read, and then nothing is known.
    let times_out = |cause: &str| {
        let output = wait_for_some("a timeout while following", || {
            Some(tf.apply_fails()).filter(|output| !output.contains("Cannot read"))
        });
        output.assert_error("Timed out after 1s").and("The run goes on").and(cause);
    };
    times_out(r#"member "m0" (stage "first", group "canary"), which is held: Waiting for the"#);

    emulator.hold("upgrade", "*/m3").set_cluster("c0", r#"maintenance_window = "open""#);
    wait_for("the upgrade of m3", || !emulator.held().is_empty());
    times_out(r#"the upgrade of member "m3""#);

    emulator.release().wait_for_run("Pending");
    times_out(r#"approval of the gate "Change board" before stage "second""#);

    emulator.patch(
        emulator.list("gates")[0]["id"].as_str().unwrap(),
        json!({ "properties": { "state": "Completed" } }),
    );
    tf.edit("1s", "1h").converge();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 1));
}

#[test]
fn ctrl_c_leaves_the_run_going_and_the_next_apply_attaches() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    apply_until_upgrade_of("m3", &emulator, &tf)
        .interrupt()
        .assert_failure()
        .assert_error("Interrupted");
    assert_eq!(emulator.run_state(), "Running");

    let plan = tf.plan();
    plan.assert_changes(&[(EXECUTION, Action::Replace)]).assert_no_warnings();
    emulator.release();
    plan.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
    assert_eq!((emulator.posts("start"), emulator.posts("stop")), (1, 0));
}

#[test]
fn skips_can_be_added_while_it_runs() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "first", "after_stage_wait_in_seconds = 2000000000");
    add(&tf, "execution", r#"wait_for = "started""#);
    add(&tf, "execution", &skip("member", "m33"));
    emulator.hold("upgrade", "*/m0");
    tf.apply_fails().assert_error_on("m33", r#"no member "m33""#).and(r#"Did you mean "m3"?"#);
    assert_eq!(emulator.run_state(), "NotStarted");

    tf.edit("m33", "m3").apply();
    wait_for("the upgrade of m0", || !emulator.held().is_empty());
    let more = [skip("Group", "america"), skip("AfterStageWait", "first"), skip("Member", "m0")];
    let plan = add(&tf, "execution", &more.join("\n")).plan();
    let output = plan.assert_changes(&[(EXECUTION, Action::Update)]).apply();
    output.assert_warning("too late").and(r#"member "m0" is Running"#).but_not("america");
    let asked = emulator.requests_to("POST", "/skip");
    let targets = json!([
        { "type": "Group", "name": "america" }, { "type": "AfterStageWait", "name": "first" },
    ]);
    assert_eq!((asked.len(), &asked[1].body["targets"]), (2, &targets));

    emulator.release();
    let plan = tf.edit(&more[0], "").edit(r#""started""#, r#""completed""#).plan();
    plan.assert_warning("cannot be undone").and(r#"group "america""#);
    plan.apply();
    assert_eq!(emulator.upgraded(), "m0 m1 m4");
    assert_eq!(tf.attributes(EXECUTION)["skipped_members"], json!(["m2", "m3", "m5"]));
}

#[test]
fn a_run_that_is_replaced_under_its_name_is_executed_again() {
    let Some((emulator, tf)) = executed("") else { return };
    tf.apply();
    let run = ("aksfleet_update_run.test", Action::Replace);
    tf.edit("1.33.2", "1.34.2").plan().assert_changes(&[run, (EXECUTION, Action::Update)]).apply();
    assert_eq!(emulator.members_that("completed").len(), 12);

    tf.plan_with(&["-replace", run.0]).assert_changes(&[run, (EXECUTION, Action::Update)]).apply();
    assert_eq!(emulator.posts("start"), 3);
    assert_eq!(tf.attributes(EXECUTION)["skipped_members"].as_array().unwrap().len(), 6);

    // With an id that is spelled out, the plan shows the execution only if it comes after the run.
    tf.edit("aksfleet_update_run.test.id", r#""${local.fleet_id}/updateRuns/test""#);
    add(&tf, "execution", "depends_on = [aksfleet_update_run.test]");
    tf.plan_with(&["-replace", run.0]).assert_changes(&[run, (EXECUTION, Action::Update)]).apply();
    assert_eq!(emulator.posts("start"), 4);
}
