//! Pauses, freezes, short jobs, and what people do on the hub.

use super::*;

fn set_state(rings: &Rings, state: &str) {
    let path = Definition::RUNS[0].path_of(&rings.runs().pop().unwrap());
    rings.hub().merge(&path, json!({ "spec": { "state": state } }));
}

#[test]
fn a_pause_and_a_freeze_hold_the_run_and_it_goes_on_after_lost_state() {
    let Some(rings) = Rings::start("paused").map(Rings::in_process) else { return };
    let tf = rings.at_gate();
    rings.add("release", "paused = true").converge();
    assert_eq!(
        (rings.export("state"), rings.states().pop()),
        (json!("Paused"), Some(json!("Stop")))
    );

    let freeze =
        "freeze {\nstart_time = \"2000-01-01T00:00:00Z\"\nend_time = \"2999-01-01T00:00:00Z\"\n}";
    rings.approve("v2").edit("paused = true", freeze).converge();
    assert_eq!((rings.export("state"), rings.tags()), (json!("Frozen"), "a=v2 b=v1 c=v1".into()));

    // It goes on with its own snapshot, whatever is on the hub by now.
    rings.hub().deploy(rings.name, "web:v3");
    tf.forget(RELEASE).edit(freeze, r#"max_wait = "1s""#);
    wait_for("short jobs to finish it", || {
        tf.apply().succeeded() && rings.export("state") == "Completed"
    });
    assert_eq!((rings.runs().len(), rings.tags()), (2, "a=v2 b=v2 c=v2".into()));
}

#[test]
fn a_persons_stop_holds_until_triggers_change() {
    let Some(rings) = Rings::start("stopped").map(Rings::in_process) else { return };
    let tf = rings.at_gate();
    // Our own stop, which a person lifts and makes again, is theirs.
    rings.add("release", "paused = true").apply();
    set_state(&rings, "Run");
    set_state(&rings, "Stop");
    rings.approve("v2").edit("paused = true", "").apply().assert_warning("stopped by a person");
    tf.forget(RELEASE).converge().assert_warning("stopped by a person");
    rings.commit("v3").plan_fails().assert_error("A person has stopped its run");
    assert_eq!(rings.tags(), "a=v2 b=v1 c=v1");

    rings.commit("v2");
    rings.add("release", "triggers = { attempt = 2 }").converge();
    assert_eq!(rings.tags(), "a=v2 b=v2 c=v2");
}

#[test]
fn a_persons_stop_of_a_run_holds_when_its_successor_is_deleted_unstarted() {
    let Some(rings) = Rings::start("back").map(Rings::in_process) else { return };
    let tf = rings.at_gate();
    let starts_further_run =
        "object.metadata.name.matches('^back-.*-1$') && object.spec.state == 'Run'";
    rings.hub().refuse(&Definition::RUNS[0].plural(), starts_further_run, "not this one");
    rings.add("canary", "after_gate {}").apply_fails().assert_error("not this one");
    assert_eq!(rings.states(), ["Run", "Stop", "Initialize"]);

    rings.delete_run();
    set_state(&rings, "Run");
    set_state(&rings, "Stop");
    wait_for("the hub to see the stop", || {
        let run = rings.wait_for_run("UpdateRunStopped");
        let is_current = |it: &Value| {
            it["type"] == "Progressing" && it["observedGeneration"] == run["metadata"]["generation"]
        };
        run["status"]["conditions"].as_array().unwrap().iter().any(is_current)
    });
    tf.apply_with(&["-refresh-only"]);
    assert_eq!(rings.export("state"), "Stopped");
    rings.approve("v2").converge().assert_warning("stopped by a person");
    assert_eq!((rings.runs().len(), rings.tags()), (2, "a=v2 b=v1 c=v1".into()));
}

#[test]
fn a_deleted_run_is_not_made_again_and_anothers_is_waited_for() {
    let Some(rings) = Rings::start("deleted").map(Rings::in_process) else { return };
    let tf = rings.at_gate();
    rings.hub().delete(&Definition::RUNS[0].path_of(&rings.runs().pop().unwrap()));
    rings.approve("v2").converge().assert_warning("was deleted outside Terraform");

    let spec = json!({ "placementName": "deleted", "stagedRolloutStrategyName": "deleted", "resourceSnapshotIndex": "1", "state": "Run" });
    let theirs = Definition::RUNS[0].object(json!({ "name": "by-kubectl" }), spec);
    let path = Definition::RUNS[0]
        .path_of(&rings.hub().post(&Definition::RUNS[0].collection(None), theirs));
    rings.commit("v3").apply().assert_warning("is Queued").and("by-kubectl");
    assert_eq!(rings.tags(), "a=v2 b=v1 c=v1");
    rings.hub().delete(&path);
    tf.apply().assert_warning("is Waiting");
    assert_eq!(rings.tags(), "a=v3 b=v1 c=v1");
}

#[test]
fn a_gate_that_is_added_holds_the_members_behind_it() {
    let Some(rings) = Rings::start("added").map(Rings::in_process) else { return };
    let tf = rings.at_gate();
    rings.hub().deploy(rings.name, "web:v3");
    rings.add("canary", "after_gate {}");
    let output = rings.approve("v2").apply();
    output.assert_warning("goes on in a further run");
    output.assert_warning("is Waiting").and(r#"after stage "canary""#);
    assert_eq!(
        (rings.tags(), rings.states()),
        ("a=v2 b=v1 c=v1".into(), vec![json!("Run"), json!("Stop"), json!("Run")])
    );

    // A person approves it on the hub.
    let run = rings.runs().pop().unwrap()["metadata"]["name"].take();
    let request = format!(
        "{}/{}-after-canary",
        Definition::APPROVALS[0].collection(None),
        run.as_str().unwrap()
    );
    let generation =
        wait_for_some("the request", || rings.hub().get_opt(&request))["metadata"]["generation"]
            .take();
    let approved = json!({
        "type": "Approved", "status": "True", "reason": "Fine", "message": "",
        "observedGeneration": generation, "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    rings
        .hub()
        .merge(&format!("{request}/status"), json!({ "status": { "conditions": [approved] } }));
    wait_for("the release", || tf.apply().succeeded() && rings.export("state") == "Completed");
    assert_eq!(rings.tags(), "a=v2 b=v2 c=v2");
    let openers = rings
        .export("approvals")
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["opened_by"].clone())
        .collect::<Vec<_>>();
    assert_eq!(openers, ["Person", "Approve"]);
}

#[test]
fn a_first_release_that_is_interrupted_is_carried_on() {
    let Some(rings) = Rings::start("cut").map(Rings::with_objects) else { return };
    let mut apply = rings.add("canary", "after_stage_wait_in_seconds = 3600").start_apply(&[]);
    apply.wait_for("the canary", || rings.tags() == "a=v1");
    apply.interrupt();
    assert!(!rings.tf.is_tainted(RELEASE));
    rings.add("release", r#"max_wait = "1s""#).apply().assert_warning("is Running");
    assert_eq!((rings.states(), rings.tags()), (vec![json!("Run")], "a=v1".into()));
}
