use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Deal, Stages};
use crate::fleet::testing::{member, reference, seeded};
use crate::fleet::{Labels, Member};

#[test]
fn deals_as_upstreams_controller_does() {
    let Some(file) = reference("kubefleet/stage-cases.json") else { return };
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let (name, fleet) = (&case["name"], &file["fleets"][case["fleet"].as_str().unwrap()]);
        let Ok(stages) = Stages::from_hub(case) else {
            assert_eq!(case["error"], "tasks", "{name}");
            continue;
        };
        let deal = |changes: &Value| {
            let picked = case["picked"].as_array().unwrap().iter().filter_map(Value::as_str);
            let members = picked.map(|name| {
                let labels = [fleet, changes].map(|it| it[name]["labels"].as_object());
                let labels = labels.into_iter().flatten().flatten();
                let labels = labels.map(|(key, it)| (key.clone(), it.as_str().unwrap().to_owned()));
                Member { labels: Labels::complete(labels.collect()), ..member(name, "") }
            });
            stages.deal(&Vec::from_iter(members))
        };
        let first = deal(&Value::Null);
        assert_eq!(json!(error(&first)), case["error"], "{name}");
        if case["error"].is_null() {
            assert_eq!(json!(BTreeMap::from_iter(first.stages.clone())), case["dealt"], "{name}");
        }
        let has_changed = case["afterChanges"]["error"] == "stages-changed";
        assert_eq!(deal(&case["changes"]) != first, has_changed, "{name}");
    }
}

/// In the words of the cases.
fn error(deal: &Deal) -> Option<&'static str> {
    let errors = [
        (!deal.unsortable.is_empty(), "sorting-label"),
        (!deal.in_several_stages.is_empty(), "two-stages"),
        (!deal.in_no_stage.is_empty(), "no-stage"),
        (deal.members().next().is_none(), "no-members"),
    ];
    errors.into_iter().find(|it| it.0).map(|it| it.1)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_member_is_dealt_once_in_the_order_of_its_label_or_is_named(
        fleet in btree_map("[a-f]{2}", ("[xyz]", "-?[0-9]{1,2}|one|"), 0..12),
        rings in vec("[xyz]", 0..4),
    ) {
        let stage = |(index, ring): (usize, _)| json!({
            "name": index.to_string(),
            "labelSelector": { "matchLabels": { "ring": ring } },
            "sortingLabelKey": "order",
        });
        let spec = json!({ "stages": Vec::from_iter(rings.iter().enumerate().map(stage)) });
        let members = fleet.iter().rev().map(|(name, (ring, order))| member(name, &format!("ring={ring},order={order}")));
        let deal = Stages::from_hub(&spec).unwrap().deal(&Vec::from_iter(members));

        for (name, (ring, order)) in &fleet {
            let matches = rings.iter().filter(|it| *it == ring).count();
            let own = deal.members().filter(|it| it.0 == name).map(|it| it.1.parse::<usize>().unwrap());
            prop_assert_eq!(Vec::from_iter(own), Vec::from_iter(rings.iter().position(|it| it == ring)));
            prop_assert_eq!(deal.in_no_stage.contains(name), matches == 0);
            prop_assert_eq!(deal.in_several_stages.contains_key(name), matches > 1);
            prop_assert_eq!(deal.unsortable.contains_key(name), matches > 0 && order.parse::<i8>().is_err());
        }
        for (_, names) in &deal.stages {
            prop_assert!(names.is_sorted_by_key(|name| (fleet[name].1.parse::<i8>().ok(), name)));
        }
    }
}
