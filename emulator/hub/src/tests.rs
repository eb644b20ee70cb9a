//! The stand-in, held to the statuses that KubeFleet's controllers wrote.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::client::{each, text};
use crate::runs::{Pass, Scene};
use crate::{Bindings, Definition, Report, Script, Trouble, evictions, members, picks};

fn real(name: &str) -> Value {
    let file = format!("{}/statuses/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

/// The members as the staged tests label them.
fn fleet() -> [Value; 3] {
    [("a", "canary", "1"), ("b", "prod", "10"), ("c", "prod", "9")].map(|(name, ring, order)| {
        let mut member = members::manifest(Definition::MEMBER, name);
        member["metadata"]["labels"] = json!({ "ring": ring, "order": order });
        member
    })
}

/// All of its conditions but their times and messages.
fn conditions(of: &Value) -> Value {
    let parts =
        |it: &Value| json!([it["type"], it["status"], it["reason"], it["observedGeneration"]]);
    each(&of["conditions"]).iter().map(parts).collect()
}

/// All of a placement's status but its times, its messages and its lists of objects.
fn shape(status: &Value) -> Value {
    let member = |it: &Value| {
        let failure = &it["failedPlacements"][0]["condition"];
        let shape = json!([
            conditions(it),
            it["observedResourceIndex"],
            failure["type"],
            failure["status"]
        ]);
        (text(&it["clusterName"]).to_owned(), shape)
    };
    let members = BTreeMap::from_iter(each(&status["placementStatuses"]).iter().map(member));
    json!([conditions(status), status["observedResourceIndex"], members])
}

#[test]
fn writes_the_placements_that_the_real_controllers_wrote() {
    for (name, trouble) in [
        ("available", None),
        ("diff_reported", None),
        ("failed", Some(Trouble::Fails(String::new()))),
        ("lagging", Some(Trouble::Lags)),
        ("no_member", None),
        ("no_object", None),
        ("too_few_members", None),
    ] {
        let placement = &real(name);
        let mut picks = Vec::new();
        picks::extend(&mut picks, &placement["spec"]["policy"], &fleet(), &[]);
        let trouble = &trouble.into_iter().map(|it| ("b".to_owned(), it)).collect();
        let picks = &Vec::from_iter(picks.into_iter().map(|it| (it, Some(0))));
        let objects = each(&placement["status"]["selectedResources"]);
        let ours = Report { placement, picks, objects, latest: Some(0), trouble }.status();
        assert_eq!(shape(&ours), shape(&placement["status"]), "{name}");
    }
}

#[test]
fn writes_the_external_placements_that_the_real_controllers_wrote() {
    for name in ["external_in_part", "external_unreleased"] {
        let placement = &real(name);
        let given = each(&placement["status"]["placementStatuses"]).iter().map(|it| {
            (text(&it["clusterName"]).to_owned(), text(&it["observedResourceIndex"]).parse().ok())
        });
        let (picks, trouble) = (&Vec::from_iter(given), &BTreeMap::new());
        let ours = Report { placement, picks, objects: &[], latest: Some(0), trouble }.status();
        assert_eq!(shape(&ours), shape(&placement["status"]), "{name}");
    }
}

/// All of a run's status but its times, its messages and its copies of other objects.
fn run_shape(status: &Value) -> Value {
    let stage = |stage: &Value| {
        let part = |it: &Value| {
            json!([it["clusterName"], it["type"], it["approvalRequestName"], conditions(it)])
        };
        let parts = ["clusters", "beforeStageTaskStatus", "afterStageTaskStatus"];
        let parts = parts.map(|key| Value::from_iter(each(&stage[key]).iter().map(part)));
        json!([stage["stageName"], conditions(stage), parts])
    };
    let stages = each(&status["stagesStatus"]).iter().chain([&status["deletionStageStatus"]]);
    json!([
        conditions(status),
        status["resourceSnapshotIndexUsed"],
        Value::from_iter(stages.map(stage))
    ])
}

#[test]
fn writes_the_runs_that_the_real_controllers_wrote() {
    let placement = &json!({ "spec": { "strategy": { "type": "External" } } });
    // With the members that the placement picks before the run, at its start and at its end.
    for (name, picks) in [
        ("run_at_gate", [3, 3, 3]),
        ("run_completed", [3, 3, 3]),
        ("run_stuck", [3, 3, 3]),
        ("run_stopped", [3, 3, 3]),
        ("run_failed", [2, 2, 3]),
        ("run_with_removal", [3, 2, 2]),
    ] {
        let (real, members) = (real(name), &fleet());
        let mut script = Script { stuck_after: SignedDuration::ZERO, ..Script::default() };
        script.trouble.extend((name == "run_stuck").then(|| ("a".to_owned(), Trouble::Lags)));
        let gate = format!("{}-before-prod", text(&real["metadata"]["name"]));
        let approved = &Vec::from_iter((name == "run_completed").then_some(gate));
        let (bindings, script) = (&mut Bindings::default(), &script);
        let scene = &mut Scene { placement, members, bindings, approved, script };
        let pick = |scene: &mut Scene<'_>, count| {
            let names = Vec::from_iter(["a", "b", "c"].into_iter().take(count));
            scene.bindings.picks = names.iter().map(|it| (*it).to_owned()).collect();
            scene.bindings.given.extend(names.iter().map(|it| ((*it).to_owned(), None)));
            scene.bindings.is_scheduled = true;
        };
        let mut run = real.clone();
        (run["status"], run["spec"]["state"]) = (Value::Null, json!("Run"));
        let stages = real["status"]["stagedUpdateStrategySnapshot"].to_string();
        let strategy =
            json!({ "spec": stages.replace("\"1s\"", "\"0s\"").parse::<Value>().unwrap() });
        let index = text(&real["status"]["resourceSnapshotIndexUsed"]).parse().unwrap();

        picks[..2].iter().for_each(|count| pick(scene, *count));
        let mut pass = Pass::new(&run);
        pass.initialize(&strategy, scene, |_| Ok(index));
        (0..10).for_each(|_| pass.advance(scene));
        if picks[2] != picks[1] {
            pick(scene, picks[2]);
        }
        pass.run = &real;
        if !pass.has_ended() {
            pass.advance(scene);
        }
        assert_eq!(run_shape(&pass.status), run_shape(&real["status"]), "{name}");
    }
}

#[test]
fn judges_evictions_as_the_real_controllers_did() {
    let placement =
        json!({ "spec": { "policy": { "placementType": "PickN", "numberOfClusters": 2 } } });
    for (name, least) in [("eviction_blocked", 2), ("eviction_executed", 1)] {
        let (real, mut bindings) = (real(name), Bindings::default());
        bindings.given = ["a", "c"].map(|it| (it.to_owned(), Some(0))).into();
        let budget = json!({ "spec": { "minAvailable": least } });
        let ours = evictions::judge(&real, &placement, &budget, &mut bindings, &Script::default());
        assert_eq!(conditions(&ours), conditions(&real["status"]), "{name}");
    }
}
