//! State that any release wrote opens, whole, in this one.
//!
//! `TYPE.vN.json` is the state that an apply of `main.tf` left, cut down to the resource of that
//! type, at the time when its schema version was N. That of a release has its placement too.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use acceptance_tests::*;

const CONFIGURATION: &str = include_str!("main.tf");

#[test]
fn the_state_of_every_schema_version_opens_whole_and_plans_nothing() {
    let Some((_emulator, tf)) = on_emulator("") else { return };
    let versions = schema_versions(tf.config(CONFIGURATION));
    if env::var("AKSFLEET_WRITE_STATES").is_ok_and(|it| it == "true") {
        write_missing(&versions);
    }

    for round in 0..=*versions.values().max().unwrap() {
        let files: Vec<_> = versions.iter().map(|(it, now)| read(it, round.min(*now))).collect();
        let resources: Vec<_> =
            files.iter().flat_map(|file| file["resources"].as_array().unwrap()).collect();
        let mut state = files[0].clone();
        state["resources"] = json!(resources);

        // With no refresh, nothing that the opening has lost can come back from the service.
        let plan = tf.set_state(&state).plan_with(&["-refresh=false"]);
        plan.assert_changes(&[]).assert_no_warnings();
        for resource in resources {
            let (kind, written) = (resource["type"].as_str().unwrap(), &resource["instances"][0]);
            let opened = plan.after(&format!("{kind}.{}", resource["name"].as_str().unwrap()));
            assert_holds(opened, &written["attributes"]);
        }
        // Version 0 lacks this, so only the upgrade of its state can have made it a map.
        assert!(plan.after("aksfleet_upgrade.test")["stage_progress"].is_object());
    }
}

fn schema_versions(tf: &Workspace) -> BTreeMap<String, u64> {
    let schemas = tf.run(&["providers", "schema", "-json"]).assert_success().json();
    let resources = schemas["provider_schemas"][SOURCE]["resource_schemas"].as_object().unwrap();
    resources.iter().map(|(kind, it)| (kind.clone(), it["version"].as_u64().unwrap())).collect()
}

fn path(kind: &str, version: u64) -> PathBuf {
    checkout().join(format!("acceptance-tests/tests/acceptance/states/{kind}.v{version}.json"))
}

fn read(kind: &str, version: u64) -> Value {
    let Ok(text) = fs::read_to_string(path(kind, version)) else {
        panic!("{kind} has no state of version {version}. AKSFLEET_WRITE_STATES=true writes it.")
    };
    serde_json::from_str(&text).unwrap()
}

fn write_missing(versions: &BTreeMap<String, u64>) {
    let hub = Hub::borrow().expect("a taint needs a hub");
    hub.create_member("one", json!({ "metadata": { "labels": { "env": "dev" } } }));
    hub.ensure_namespace("shop");
    hub.deploy("shop", "web:v1");
    let _controllers = hub.run_controllers();
    let (_emulator, tf) = on_emulator(&hub.scenario(Hub::ADMIN_TOKEN)).unwrap();
    // The first plan changes members, so it leaves the release to the second.
    tf.config(CONFIGURATION).apply();
    tf.apply();
    // The run's status is only filled in by a refresh.
    tf.apply_with(&["-refresh-only"]);
    for (kind, version) in versions.iter().filter(|(it, version)| !path(it, **version).exists()) {
        let mut state = tf.state();
        state["resources"].as_array_mut().unwrap().retain(|it| match it["name"].as_str() {
            Some("released") => kind == "aksfleet_release",
            _ => it["type"] == **kind,
        });
        assert_ne!(state["resources"], json!([]), "main.tf has no {kind}");
        fs::write(path(kind, *version), format!("{state:#}\n")).unwrap();
    }
}
