use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::fleet::testing::seeded;

fn node(name: &str, state: &str) -> Value {
    json!({ "name": name, "displayName": name, "status": { "state": state } })
}

fn with(mut node: Value, more: Value) -> Value {
    node.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    node
}

fn run(state: &str, stages: Value, strategy: Value) -> Run {
    let status = json!({ "status": { "state": state }, "stages": stages });
    Run::from_arm(&json!({ "properties": { "status": status, "strategy": strategy } })).unwrap()
}

/// A run of one stage `s` with one group `g`, all three in `state`.
fn run_of(state: &str, members: Vec<Value>) -> Run {
    let group = with(node("g", state), json!({ "members": members }));
    run(state, json!([with(node("s", state), json!({ "groups": [group] }))]), Value::Null)
}

/// A run held before its first stage, whose first group matched nobody.
fn gated(strategy: Value) -> Run {
    let gates = |name: &str, before: &str| {
        let id = (before == "Pending").then_some("/gates/1");
        json!({
            "beforeGates": [with(node(&format!("{name}<"), before), json!({ "gateId": id }))],
            "afterGates": [node(&format!("{name}>"), "NotStarted")],
        })
    };
    let groups = [("empty", "Skipped"), ("g", "NotStarted")]
        .map(|(name, state)| with(node(name, state), gates(name, "NotStarted")));
    let first =
        with(with(node("s", "Pending"), gates("s", "Pending")), json!({ "groups": groups }));
    let second = with(node("t", "NotStarted"), gates("t", "NotStarted"));
    run("Pending", json!([first, second]), strategy)
}

fn names<'a>(gates: impl IntoIterator<Item = &'a Gate>) -> String {
    gates.into_iter().filter_map(|gate| gate.display_name.clone()).collect::<Vec<_>>().join(" ")
}

#[test]
fn gates_come_in_the_order_that_the_run_meets_them() {
    let run = gated(Value::Null);
    let all: Vec<_> = run.gates().iter().collect();
    let precedes = |one: &Gate, other: &Gate| run.order().blocks(&one.position, &other.position);
    assert_eq!(names(run.gates().iter()), "s< empty< g< empty> g> s> t< t>");
    assert_eq!(names(run.gates().iter().filter(|gate| precedes(gate, all[4]))), "s< g<");
    assert_eq!(names(run.gates().iter().filter(|gate| precedes(all[2], gate))), "g> s> t< t>");
    assert_eq!(
        names(run.gates().iter().filter(|gate| gate.state == State::Skipped)),
        "empty< empty>"
    );
    assert_eq!(all[4].position.to_string(), r#"after group "g" of stage "s""#);

    assert_eq!(names(run.open_approvals()), "s<");
    assert_eq!(all[0].id.as_deref(), Some("/gates/1"));
    assert_eq!(run.waiting_for().unwrap(), r#"approval of the gate "s<" before stage "s""#);
    assert_eq!(run.members().len(), 0);
}

#[test]
fn a_scheduled_gate_is_open_but_needs_nobody() {
    let schedule = json!({ "startDay": "Monday", "startTime": "09:00", "utcOffset": "+01:00" });
    let gate = json!({ "type": "ScheduledStart", "scheduledStartConfiguration": schedule });
    let run = gated(json!({ "stages": [{ "name": "s", "beforeGates": [gate] }] }));
    assert_eq!((run.open_gates().count(), run.open_approvals().count()), (1, 0));
    assert!(run.waiting_for().unwrap().ends_with("scheduled for Monday 09:00 +01:00"));
}

#[test]
fn a_completed_run_still_shows_its_failures() {
    let error = json!({ "code": "Drain", "message": "Stuck", "details": [{ "message": "pod x" }] });
    let failed = json!({
        "name": "b", "clusterResourceId": "/b", "message": "Stuck",
        "status": { "state": "Failed", "error": error },
    });
    let skipped = with(node("a", "Skipped"), json!({ "message": "Already there" }));
    let run = run_of("Completed", vec![failed, skipped, node("c", "Completed")]);
    assert_eq!(
        Vec::from_iter(run.members_in(State::Failed).map(RunMember::to_string)),
        [r#"member "b" (stage "s", group "g"), cluster /b: Drain: Stuck: pod x"#]
    );
    assert_eq!(run.members_in(State::Skipped).next().unwrap().message, "Already there");
    assert_eq!((run.members().len(), run.waiting_for()), (3, None));
}

#[test]
fn says_what_it_waits_for_briefly() {
    let held = run_of("Pending", vec![node("a", "Pending")]).waiting_for().unwrap();
    assert!(held.starts_with(r#"the maintenance window of member "a""#));

    let many = (0..50).map(|n| node(&format!("m{n}"), "Running")).collect();
    assert!(run_of("Running", many).waiting_for().unwrap().ends_with("; and 45 more"));

    let wait = with(node("", "Running"), json!({ "waitDurationInSeconds": 60 }));
    let stages = json!([with(node("s", "Running"), json!({ "afterStageWaitStatus": wait }))]);
    assert_eq!(
        run("Running", stages, Value::Null).waiting_for().unwrap(),
        r#"the end of the wait of 60 seconds after stage "s""#
    );
}

#[test]
fn a_stage_starts_before_its_members_and_ends_after_them() {
    let [running, done] =
        ["Running", "Completed"].map(|state| run_of(state, vec![node("a", state)]));
    let subjects = |events: Vec<Event>| Vec::from_iter(events.into_iter().map(|e| e.subject));
    let member = r#"member "a" (stage "s", group "g")"#;
    assert_eq!(
        subjects(running.events_since(&Run::default())),
        ["the run", r#"stage "s""#, member]
    );
    assert_eq!(subjects(done.events_since(&running)), [member, r#"stage "s""#, "the run"]);
    assert_eq!(done.events_since(&running)[2].to_string(), "the run is Completed");
}

#[test]
fn nulls_and_new_states_are_read_but_a_wrong_shape_is_not() {
    let stage = json!({ "name": null, "status": null, "groups": null, "beforeGates": null });
    assert_eq!(run("Paused", json!([stage]), json!(7)).state().as_str(), "Paused");
    assert_eq!(Run::from_arm(&json!({})).unwrap().state().as_str(), "Unknown");
    assert!(Run::from_arm(&json!({ "properties": { "status": { "stages": 1 } } })).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_change_of_a_member_is_one_event(
        states in prop::collection::vec(["NotStarted|Running|Failed|Odd"; 2], 0..8),
    ) {
        let snapshot = |at: usize| -> Vec<Value> {
            states.iter().enumerate().map(|(n, pair)| node(&n.to_string(), &pair[at])).collect()
        };
        // The service lists members in no fixed order.
        let earlier = run_of("Running", snapshot(0).into_iter().rev().collect());
        let events = run_of("Running", snapshot(1)).events_since(&earlier);
        let changed = states.iter().filter(|[from, to]| from != to).map(|[_, to]| to.as_str());
        prop_assert_eq!(
            Vec::from_iter(events.iter().map(|event| event.state.as_str())),
            Vec::from_iter(changed)
        );
    }
}

#[test]
fn a_state_that_we_do_not_know_is_under_way() {
    let paused = run_of("Paused", vec![node("a", "Completed"), node("b", "Parked")]);
    assert!(paused.state().is_under_way() && !paused.state().is_moving());
    assert_eq!(["a", "b"].map(|it| RunSummary::new("run", &paused).holds(it)), [false, true]);
    assert!(Run::default().state().is_under_way());
}

#[test]
fn a_new_run_under_the_same_name_does_not_continue_the_old_one() {
    let at = |state: &str, time: &str, version: &str| {
        let status =
            json!({ "status": { "state": state, "startTime": format!("2026-01-01T{time}:00Z") } });
        let update = json!({ "upgrade": { "type": "Full", "kubernetesVersion": version } });
        Run::from_arm(
            &json!({ "properties": { "status": status, "managedClusterUpdate": update } }),
        )
        .unwrap()
    };
    let running = at("Running", "09:00", "1.33");
    assert!(at("Completed", "09:00", "1.33").continues(&running));
    assert!(at("Running", "10:00", "1.33").continues(&at("Stopped", "09:00", "1.33")));
    assert!(!at("Running", "10:00", "1.33").continues(&running));
    assert!(!at("Running", "09:00", "1.34").continues(&running));
    assert!(!at("NotStarted", "09:00", "1.33").continues(&running));
    assert!(!run_of("Pending", Vec::new()).continues(&gated(Value::Null)));
}
