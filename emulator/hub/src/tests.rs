//! The stand-in, held to the statuses that KubeFleet's controllers wrote.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{each, text};
use crate::{Definition, Report, Trouble, members, picks};

/// All of a status but its times, its messages and its lists of objects.
fn shape(status: &Value) -> Value {
    let conditions = |of: &Value| {
        let parts = |it: &Value| {
            ["type", "status", "reason", "observedGeneration"].map(|part| it[part].clone())
        };
        json!(Vec::from_iter(each(&of["conditions"]).iter().map(parts)))
    };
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
fn writes_what_the_real_controllers_wrote() {
    let fleet = ["a", "b", "c"].map(|name| members::manifest(Definition::MEMBER, name));
    for (name, trouble) in [
        ("available", None),
        ("diff_reported", None),
        ("failed", Some(Trouble::Fails(String::new()))),
        ("lagging", Some(Trouble::Lags)),
        ("no_member", None),
        ("no_object", None),
        ("too_few_members", None),
    ] {
        let file = format!("{}/statuses/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let placement = &serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap();
        let mut picks = Vec::new();
        picks::extend(&mut picks, &placement["spec"]["policy"], &fleet, &[]);
        let trouble = &trouble.into_iter().map(|it| ("b".to_owned(), it)).collect();
        let picks = &Vec::from_iter(picks.into_iter().map(|it| (it, Some(0))));
        let objects = each(&placement["status"]["selectedResources"]);
        let ours = Report { placement, picks, objects, latest: Some(0), trouble }.status();
        assert_eq!(shape(&ours), shape(&placement["status"]), "{name}");
    }
}
