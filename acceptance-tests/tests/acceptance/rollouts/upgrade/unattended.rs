//! What lets a pipeline go on with no commit: the queue, freezes, `all_hops` and `catch_up`.

use jiff::{SignedDuration, Timestamp};

use super::*;

/// A freeze between two times, in seconds from now.
fn freeze(start: i64, end: i64) -> String {
    let [start, end] = [start, end].map(|it| Timestamp::now() + SignedDuration::from_secs(it));
    format!("freeze {{\nstart_time = \"{start}\"\nend_time = \"{end}\"\n}}")
}

fn apply_until_completed(tf: &Workspace) {
    wait_for("the end", || tf.apply().succeeded() && export(tf, "state") == "Completed");
}

#[test]
fn only_the_newest_request_waits_behind_a_run_under_way() {
    let Some((emulator, tf)) = under_way() else { return };
    let run = run_for(&emulator, "1.33").replace("updateRuns/", "");
    add(&tf, "upgrade", "revision = \"a\"").apply().assert_warning("is queued").and(&run);
    let plan = ask_for(tf.edit("revision = \"a\"", ""), "1.34").plan();
    assert!(export(&tf, "waiting_for").as_str().unwrap().contains(&run));
    // The run ends between the plan and its apply, which still starts nothing that it did not show.
    emulator.release().wait_until(
        &run_for(&emulator, "1.33"),
        "/properties/status/status/state",
        "Completed",
    );
    plan.apply().assert_warning("The next plan shows the request for 1.34");
    assert_eq!((emulator.posts("stop"), emulator.upgraded()), (0, EVERYONE.into()));

    apply_until_completed(&tf);
    assert_eq!((export(&tf, "targets"), emulator.list("updateRuns").len()), (json!(["1.34"]), 2));
}

#[test]
fn a_request_waits_behind_another_run_on_its_clusters_with_an_empty_plan() {
    let Some((emulator, tf)) = settled("") else { return };
    let stages = json!([{ "name": "only", "groups": [{ "name": "canary" }] }]);
    emulator.hold("upgrade", "*/m0").put_run("updateRuns/theirs", stages);
    emulator.post("updateRuns/theirs/start", Value::Null);
    wait_for("their upgrade", || !emulator.held().is_empty());
    ask_for(&tf, "1.34").apply().assert_warning("is Queued").and("behind the run theirs");
    tf.assert_no_changes();
    assert_eq!(emulator.posts("start"), 0);

    emulator.release().wait_until(
        "updateRuns/theirs",
        "/properties/status/status/state",
        "Completed",
    );
    tf.converge();
    assert_eq!(export(&tf, "behind_members"), json!([]));
}

#[test]
fn a_freeze_stops_the_run_and_the_first_apply_after_it_goes_on() {
    let Some((emulator, tf)) = under_way() else { return };
    let frozen = freeze(-1, 3600);
    add(&tf, "upgrade", &frozen).apply();
    emulator.release().wait_until(
        &run_for(&emulator, "1.33"),
        "/properties/status/status/state",
        "Stopped",
    );
    tf.assert_no_changes().assert_warning("is Frozen").and("by a freeze until");
    assert_eq!(emulator.upgraded(), "m0");

    tf.edit(&frozen, &freeze(3600, -1)).validate().assert_error("must end after");
    tf.config(
        &tf.read_file("main.tf")
            .lines()
            .filter(|it| !it.contains("_time"))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    apply_until_completed(tf.edit("freeze {\n}", &freeze(-3600, -1)));
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn an_apply_stops_the_run_when_a_freeze_begins_or_is_nearer_than_the_next_apply() {
    let Some((emulator, tf)) = under_way() else { return };
    let (far, near) = (freeze(7200, 9000), freeze(1800, 9000));
    add(&tf, "upgrade", &far).apply();
    assert_eq!(emulator.posts("stop"), 0);
    tf.edit(&far, &near).apply();
    assert_eq!(emulator.posts("stop"), 1);

    emulator.release().wait_until(
        &run_for(&emulator, "1.33"),
        "/properties/status/status/state",
        "Stopped",
    );
    emulator.hold("upgrade", "*/m3");
    let mut apply =
        tf.edit(&near, &freeze(8, 9000)).edit("max_wait", "# max_wait").start_apply(&[]);
    apply.wait_for("the stop", || emulator.posts("stop") == 2);
    emulator.release();
    apply.wait().assert_success().assert_warning("is Frozen");
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn one_approval_counts_for_all_hops_of_its_own_request() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    let approval = approve("1.34", "second", "Before")
        .replace("}", "all_hops = true\nreference = \"CHG-1042\"\n}");
    add(ask_for(&tf, "1.34"), "upgrade", &approval).converge();
    let passed = |target| json!({ "target": target, "stage": "second", "reference": "CHG-1042" });
    assert_holds(&export(&tf, "approvals"), &json!([passed("1.33"), passed("1.34")]));
    let member = json!({
        "cluster_id": cluster_id("c1"), "stage": "second", "group": "europe", "from_version": "1.32.5",
        "hops": ["1.33", "1.34"], "state": "Completed", "reason": null,
    });
    assert_holds(&export(&tf, "members")["m1"], &member);
    assert_eq!(
        export(&tf, "progress"),
        json!({ "total": 6, "completed": 6, "failed": 0, "skipped": 0, "estimated_end": null })
    );

    // A newcomer's pass is no part of what was approved.
    emulator.join("late", "europe");
    add(&tf, "upgrade", "catch_up = true").apply().assert_warning("is Waiting");
    let gate = emulator
        .list("gates")
        .into_iter()
        .find(|it| it["properties"]["state"] == "Pending")
        .unwrap();
    emulator.patch(gate["id"].as_str().unwrap(), json!({ "properties": { "state": "Completed" } }));
    tf.apply();
    let by_hand = export(&tf, "approvals")[0].take();
    assert!(
        by_hand["opened_by"] == "Person"
            && by_hand["person"].is_string()
            && by_hand["approved_at"].is_string(),
        "{by_hand}"
    );
}

#[test]
fn catch_up_takes_members_that_were_blocked_or_join_and_no_others() {
    let Some((emulator, tf)) = settled("") else { return };
    for cluster in ["c0", "c3", "c1"] {
        emulator.set_cluster(cluster, "power_state = 'Stopped'");
    }
    let settings =
        format!("on_blocked = \"skip\"\ncatch_up = true\n{}", skip_for("1.33", "Member", "m2"));
    add(ask_for(&tf, "1.33"), "upgrade", &settings).converge();
    assert_eq!(emulator.upgraded(), "");

    emulator.set_cluster("c0", "power_state = 'Running'");
    tf.converge();
    assert_eq!(emulator.upgraded(), "m0 m4 m5");

    emulator.set_cluster("c1", "power_state = 'Running'");
    set_version(&emulator, "c4", "1.32.5");
    emulator.join("late", "america");
    let plan = tf.plan();
    assert_eq!(plan.after(UPGRADE)["members"]["late"]["hops"], json!(["1.33"]));
    plan.apply();
    tf.assert_no_changes();
    assert_eq!(
        (emulator.upgraded(), export(&tf, "behind_members")),
        ("late m0 m1 m4 m5".into(), json!(["m2", "m3", "m4"]))
    );

    emulator.join("later", "america");
    set_version(&emulator, "later", "1.31.11");
    ask_for(&tf, "1.32").converge();
    assert_eq!(emulator.upgraded(), "late m0 m1 m4 m5");
}
