use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fleet::placement::{Goal, Progress, State, Status};
use crate::fleet::testing::{real_status, seeded};

const GENERATION: i64 = 2;
const DONE: &str = "Scheduled Applied Available";

/// Conditions for steps such as `Scheduled !Applied`, where `!` makes one false.
fn conditions(prefix: &str, steps: &str, generation: i64) -> Value {
    let condition = |step: &str| {
        let status = if step.starts_with('!') { "False" } else { "True" };
        let kind = format!("{prefix}{}", step.trim_start_matches('!'));
        json!({ "type": kind, "status": status, "message": "said", "observedGeneration": generation })
    };
    steps.split_whitespace().map(condition).collect()
}

fn on(name: &str, steps: &str) -> Value {
    json!({ "clusterName": name, "conditions": conditions("", steps, GENERATION) })
}

fn troubled(name: &str, steps: &str, step: &str, message: &str) -> Value {
    let mut member = on(name, steps);
    let condition = json!({ "type": step, "status": "False", "message": message });
    member["failedPlacements"] = json!([{ "kind": "Deployment", "namespace": "shop", "name": "web", "condition": condition }]);
    member
}

fn read(steps: &str, members: &[Value]) -> Progress {
    let status = json!({
        "conditions": conditions("ResourcePlacement", steps, GENERATION),
        "observedResourceIndex": "7",
        "placementStatuses": members,
        "selectedResources": [{ "kind": "Namespace", "name": "shop" }],
    });
    serde_json::from_value::<Status>(status).unwrap().progress(GENERATION)
}

#[test]
fn reads_what_the_real_controllers_wrote() {
    for (name, state, problems) in [
        ("available", State::Available, ""),
        ("untracked", State::Available, ""),
        ("diff_reported", State::DiffReported, "abc"),
        ("failed", State::Failed, "b"),
        ("invalid_selectors", State::Failed, ""),
        ("lagging", State::Applied, "b"),
        ("waiting_its_turn", State::Scheduled, "abc"),
        ("no_member", State::Scheduled, ""),
        ("no_object", State::Scheduled, ""),
        ("too_few_members", State::Unschedulable, ""),
    ] {
        let placement = real_status(name);
        let status: Status = serde_json::from_value(placement["status"].clone()).unwrap();
        let progress = status.progress(placement["metadata"]["generation"].as_i64().unwrap());
        let troubled = String::from_iter(progress.problems.keys().cloned());
        assert_eq!((progress.state, &*troubled), (state, problems), "{name}");
        assert_eq!(progress.has_untracked_objects, name == "untracked", "{name}");
    }
}

#[test]
fn only_its_message_tells_a_failed_diff_from_one_under_way() {
    let mut member = on("a", "Scheduled !DiffReported");
    assert_eq!(read("Scheduled", &[member.clone()]).state, State::Scheduled);
    member["conditions"][1]["message"] = json!("Work object a has failed to report diff");
    assert_eq!(read("Scheduled", &[member]).state, State::Failed);
}

#[test]
fn a_failure_names_the_member_the_object_and_the_message() {
    let failed = troubled("b", "Scheduled !Applied", "Applied", "quota\n exceeded");
    let progress = read("Scheduled !Applied", &[on("a", DONE), failed]);
    assert_eq!((progress.state, progress.reached), (State::Failed, Goal::Scheduled));
    assert_eq!(progress.failed_members, ["b"]);
    assert_eq!(progress.problems["b"], "Deployment shop/web: quota exceeded");
    assert_eq!(read("Scheduled", &[on("a", "Scheduled !Overridden")]).state, State::Failed);
}

#[test]
fn slowness_is_no_failure() {
    let steps = "Scheduled Applied !Available";
    let progress = read(steps, &[troubled("a", steps, "Available", &"é".repeat(9000))]);
    assert_eq!((progress.state, progress.reached), (State::Applied, Goal::Applied));
    assert!(progress.problems["a"].chars().count() < 500);
    for steps in ["Scheduled !RolloutStarted", "Scheduled !WorkSynchronized", "Scheduled !Applied"]
    {
        assert_eq!(read(steps, &[on("a", steps)]).state, State::Scheduled, "{steps}");
    }
}

#[test]
fn a_member_that_could_not_be_picked_is_not_among_the_picks() {
    let progress =
        read("!Scheduled", &[on("a", DONE), on("b", "!Scheduled"), on("", "!Scheduled")]);
    assert_eq!((progress.state, progress.reached), (State::Unschedulable, Goal::Nothing));
    assert_eq!(Vec::from_iter(progress.members), [("a".to_owned(), Goal::Available)]);
    assert_eq!(Vec::from_iter(progress.problems.keys()), ["b"]);
}

#[test]
fn a_member_on_an_older_release_is_not_there_yet() {
    let mut behind = on("a", DONE);
    behind["observedResourceIndex"] = json!("6");
    assert_eq!(read(DONE, &[behind]).reached, Goal::Scheduled);
}

#[test]
fn a_reported_diff_ends_the_wait_and_is_shown() {
    let steps = "Scheduled DiffReported";
    let mut member = on("a", steps);
    member["diffedPlacements"] =
        json!([{ "kind": "Namespace", "name": "shop", "observedDiffs": [{ "path": "/spec" }] }]);
    let progress = read(steps, &[member]);
    assert_eq!((progress.state, progress.reached), (State::DiffReported, Goal::Available));
    assert_eq!(progress.problems["a"], "Namespace shop: it differs from the hub at /spec");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_the_current_generation_counts(own in 1..=GENERATION, members in 1..=GENERATION, fails: bool) {
        let steps = if fails { "Scheduled !Overridden" } else { DONE };
        let status = json!({
            "conditions": conditions("ClusterResourcePlacement", steps, own),
            "placementStatuses": [{ "clusterName": "a", "conditions": conditions("", steps, members) }],
        });
        let progress = serde_json::from_value::<Status>(status).unwrap().progress(GENERATION);
        let is_done = !fails && own == GENERATION && members == GENERATION;
        prop_assert_eq!(progress.reached == Goal::Available, is_done);
        prop_assert_eq!(progress.state == State::Failed, fails && members == GENERATION);
        prop_assert!(progress.members.contains_key("a"));
    }
}
