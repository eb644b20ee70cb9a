//! The project's own definitions of the hub's kinds, held against KubeFleet's.

use std::collections::BTreeSet;

use acceptance_tests::*;

#[test]
fn our_own_say_nothing_that_upstreams_do_not() {
    let Some(_) = reference("kubefleet") else { return };
    let Some(hub) = Hub::borrow() else { return };
    // The provider reads only the metadata of a work or a snapshot.
    let is_read = |it: &Definition| *it != Definition::WORK && !Definition::SNAPSHOTS.contains(it);
    let kinds = Definition::all().into_iter().filter(is_read);
    for definition in kinds.chain([Definition::PLACEMENT_AT_V1]) {
        let file = reference(&Hub::upstream_file(definition)).unwrap();
        let (ours, theirs) = (definition.manifest(), hub.parse_definition(definition, &file));
        assert_eq!(ours["spec"]["scope"], theirs["spec"]["scope"]);
        let version = &ours["spec"]["versions"][0];
        let mut versions = theirs["spec"]["versions"].as_array().unwrap().iter();
        let theirs = versions.find(|it| it["name"] == version["name"]).unwrap();
        let [ours, theirs] = [version, theirs].map(|it| &it["schema"]["openAPIV3Schema"]);
        assert_agrees(ours, theirs, definition.kind());
    }
}

fn assert_agrees(ours: &Value, theirs: &Value, path: &str) {
    for keyword in ["type", "default"] {
        assert_eq!(ours[keyword], theirs[keyword], "{keyword} of {path}");
    }
    for keyword in ["enum", "required"] {
        assert_eq!(words(&ours[keyword]), words(&theirs[keyword]), "{keyword} of {path}");
    }
    for (name, field) in ours["properties"].as_object().into_iter().flatten() {
        assert!(theirs["properties"][name].is_object(), "upstream has no {path}.{name}");
        assert_agrees(field, &theirs["properties"][name], &format!("{path}.{name}"));
    }
    if let Some(items) = ours.get("items") {
        assert_agrees(items, &theirs["items"], path);
    }
}

fn words(list: &Value) -> BTreeSet<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
