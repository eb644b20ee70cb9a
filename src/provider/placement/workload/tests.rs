//! KubeFleet's own scheduler cases, read as a placement on a hub would be.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::{Workload, fields, policy};
use crate::fleet::Member;
use crate::fleet::placement::{Picks, Placement, reschedule};
use crate::fleet::testing::reference;
use crate::hub::HubMember;
use crate::provider::lifecycle::HubType;
use crate::provider::placement::policy::PLACEMENT;

#[test]
fn picks_as_upstreams_scheduler_does() {
    let Some(file) = reference("kubefleet/scheduler-cases.json") else { return };
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let mut clusters = file["clusters"].clone();
        let mut earlier: Option<(Placement, Picks)> = None;
        for step in case["steps"].as_array().unwrap() {
            if let Some(changes) = step.get("changes") {
                merge(&mut clusters, changes);
            }
            let members: Vec<_> = clusters.as_object().unwrap().iter().map(member).collect();
            let placement = placement(&step["policy"]);
            let before = earlier.as_ref().map(|(placement, picks)| (placement, picks));
            let selection = reschedule(&members, &placement, case["namespace"].as_str(), before);

            assert_eq!(json!(selection.selected), step["picked"], "{}", case["name"]);
            for (name, expected) in step["scores"].as_object().into_iter().flatten() {
                let score = selection.scores[name];
                let score =
                    json!({ "affinity": score.affinity, "topologySpread": score.topology_spread });
                assert_eq!(score, *expected, "{name} in {}", case["name"]);
            }
            earlier = Some((placement, selection.scores));
        }
    }
}

fn placement(policy: &Json) -> Placement {
    let object = json!({ "metadata": {}, "spec": { "policy": policy } });
    let state = fields::all().read(&Workload::view(&serde_json::from_value(object).unwrap()));
    policy::read(PLACEMENT.of(&state)).unwrap()
}

fn member((name, facts): (&String, &Json)) -> Member {
    let entries = |key: &str| facts[key].as_object().into_iter().flatten();
    let holds = |kind| json!({ "type": kind, "status": "True" });
    let silence =
        SignedDuration::from_mins(if facts["state"] == "heartbeat-lost" { 60 } else { 0 });
    let namespaces = facts["namespaces"].as_array();
    let namespace_names = namespaces.into_iter().flatten().filter_map(Json::as_str);
    let object = json!({
        "metadata": {
            "name": name,
            "labels": facts["labels"],
            "deletionTimestamp": (facts["state"] == "leaving").then(Timestamp::now),
        },
        "spec": { "taints": facts["taints"].as_array().cloned().unwrap_or_default() },
        "status": {
            "agentStatus": [{
                "type": "MemberAgent",
                "lastReceivedHeartbeat": Timestamp::now() - silence,
                "conditions": [holds("Joined"), holds("Healthy")],
            }],
            "conditions": Vec::from_iter(namespaces.map(|_| holds("NamespaceCollectionSucceeded"))),
            "namespaces": BTreeMap::from_iter(namespace_names.map(|name| (name, ""))),
            "properties": BTreeMap::from_iter(entries("properties").map(|(key, it)| (key, json!({ "value": it })))),
            "resourceUsage": BTreeMap::from_iter(entries("resourceUsage")),
        },
    });
    serde_json::from_value::<HubMember>(object).unwrap().to_member()
}

fn merge(target: &mut Json, changes: &Json) {
    match changes.as_object() {
        Some(changes) => changes.iter().for_each(|(key, it)| merge(&mut target[key], it)),
        None => *target = changes.clone(),
    }
}
