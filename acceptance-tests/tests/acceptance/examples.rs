//! Runs the example on each reference page. `tests/reference` fails when a type has none.
//!
//! The examples describe one fleet and refer to each other, so they are run side by side in one
//! module. They are found by their folders: a new one is run with no change here.

use std::fs;

use acceptance_tests::*;

const FLEET_PATH: &str = "resourceGroups/rg-platform/providers/Microsoft.ContainerService/fleets";

/// The types that talk to a hub's API server.
const ON_HUB: [&str; 5] =
    ["member_taint", "placement", "override", "hub_members", "hub_credentials"];

/// They run on a hub too, and the drain would move the other examples' placement.
const STAGED: [&str; 3] = ["placement_strategy", "release", "member_drain"];

/// Its members would be in the other examples' runs and queries.
const MEMBERSHIP: [&str; 1] = ["membership"];

/// The resources that do what the actions do.
const DRIVE_THE_RUN: [&str; 2] = ["update_run_execution", "gate_approval"];

/// They do what the run and those two do, on the same clusters.
const UPGRADE: [&str; 2] = ["upgrade", "upgrade_report"];

#[test]
fn the_upgrade_and_the_membership_are_applied_and_imported() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let needed = |name: &str| ["fleet", "member", "update_strategy"].contains(&name);
    add(with_provider(&tf), "resources", "resource.tf", needed);
    let upgrade = add(&tf, "resources", "resource.tf", |name| UPGRADE.contains(&name));
    add(&tf, "functions", "function.tf", |name| UPGRADE.contains(&name));
    tf.apply();
    assert!(tf.output("report").as_str().unwrap().contains("| production | 2 | 2 upgraded |"));
    assert_imports(&tf, &upgrade);

    let membership = add(&tf, "resources", "resource.tf", |name| MEMBERSHIP.contains(&name));
    tf.apply();
    assert_eq!(emulator.list(&in_fleet("members")).len(), 6);
    assert_imports(&tf, &membership);
}

#[test]
fn the_fleet_is_built_read_imported_queried_and_destroyed() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let needs_no_hub =
        |name: &str| ![&ON_HUB[..], &STAGED, &MEMBERSHIP, &UPGRADE].concat().contains(&name);
    let resources = add(with_provider(&tf), "resources", "resource.tf", needs_no_hub);
    let functions = add(&tf, "functions", "function.tf", needs_no_hub);
    let output = tf.apply();
    output.assert_warning("waiting at a gate");
    assert_eq!(output.warnings().len(), 1, "{output}");
    assert_eq!(read(&emulator, "updateRuns/to-1-33")["status"]["status"]["state"], "Completed");

    let data_sources = add(&tf, "data-sources", "data-source.tf", needs_no_hub);
    tf.apply().assert_no_warnings();
    tf.assert_no_changes();
    assert_in_state(&tf, "", &resources);
    assert_in_state(&tf, "data.", &data_sources);
    functions.iter().chain(&data_sources).for_each(|example| example.assert_outputs(&tf));

    if !is_tofu() {
        assert_queries_find_their_resources(&tf, needs_no_hub);
    }
    assert_imports(&tf, &resources);
    tf.destroy();
    assert_eq!(emulator.objects(), [] as [Value; 0]);
}

#[test]
fn the_hub_is_written_and_read() {
    let Some(hub) = Hub::borrow() else { return };
    let Some((_emulator, tf)) = on_emulator(&hub.scenario(Hub::ADMIN_TOKEN)) else { return };
    let Some(tf) = tf.with_kubernetes() else { return };
    for member in ["staging", "prod-dublin", "prod-iowa"] {
        hub.create_member(member, json!({ "metadata": { "labels": { "env": &member[..4] } } }));
    }
    hub.ensure_namespace("shop");
    let _controllers = hub.run_controllers();
    let and_hub =
        |others: &'static [&str]| move |name: &str| [others, &ON_HUB].concat().contains(&name);
    let resources =
        add(with_provider(&tf), "resources", "resource.tf", and_hub(&["fleet", "member"]));
    add(&tf, "ephemeral-resources", "ephemeral-resource.tf", |_| true);
    let output = tf.apply();
    assert!(output.warnings().iter().all(|it| it.contains("will reach 2 clusters")), "{output}");
    assert_eq!(tf.attributes("aksfleet_placement.example")["state"], "Available");
    assert_eq!(hub.taints("staging"), ["dedicated=payments:NoSchedule"]);
    let contacts = hub.get("/api/v1/namespaces/default/configmaps/contacts");
    assert_eq!(contacts["data"]["owner"], "platform-team");

    let data_sources = add(&tf, "data-sources", "data-source.tf", and_hub(&["fleet"]));
    tf.converge();
    assert_in_state(&tf, "data.", &data_sources);
    data_sources.iter().for_each(|example| example.assert_outputs(&tf));
    if !is_tofu() {
        assert_queries_find_their_resources(&tf, |name| ON_HUB.contains(&name));
    }
    assert_imports(&tf, &resources);
}

#[test]
fn the_release_completes_and_is_imported_and_a_member_is_drained() {
    let Some(hub) = Hub::borrow() else { return };
    let Some((_emulator, tf)) = on_emulator(&hub.scenario(Hub::ADMIN_TOKEN)) else { return };
    for (member, env) in [("staging", "staging"), ("prod-dublin", "prod"), ("prod-iowa", "prod")] {
        hub.create_member(member, json!({ "metadata": { "labels": { "env": env } } }));
    }
    hub.ensure_namespace("store");
    let controllers = hub.run_controllers();
    let placed = || Vec::from_iter(controllers.script().placed["store"].keys().cloned());
    add(with_provider(&tf), "resources", "resource.tf", |name| ["fleet", "member"].contains(&name));
    tf.apply();
    let resources = add(&tf, "resources", "resource.tf", |name| STAGED[..2].contains(&name));
    tf.apply();
    assert_eq!(placed(), ["prod-dublin", "prod-iowa", "staging"]);
    if !is_tofu() {
        assert_queries_find_their_resources(&tf, |name| STAGED.contains(&name));
    }
    assert_imports(&tf, &resources);
    add(&tf, "resources", "resource.tf", |name| name == "member_drain");
    tf.apply();
    assert_eq!(placed(), ["prod-dublin", "staging"]);
}

#[test]
fn the_actions_take_a_run_to_its_end() {
    if is_tofu() {
        return;
    }
    let Some((emulator, tf)) = on_emulator("") else { return };
    add(with_provider(&tf), "resources", "resource.tf", |name| {
        ![&ON_HUB[..], &STAGED, &MEMBERSHIP, &DRIVE_THE_RUN, &UPGRADE].concat().contains(&name)
    });
    let mut actions = add(&tf, "actions", "action.tf", |_| true);
    let examples = actions.clone();
    tf.apply();

    let mut invoke = |name: &str| {
        let example = examples.iter().find(|example| example.is(name)).expect("an example");
        tf.apply_with(&[example.flag()]);
        actions.retain(|example| !example.is(name));
        read(&emulator, "updateRuns/to-1-33")["status"]["status"]["state"].clone()
    };
    assert_eq!(invoke("start_update_run"), "Pending");
    assert_eq!(invoke("stop_update_run"), "Stopped");
    assert_eq!(invoke("start_update_run"), "Pending");
    invoke("skip_update_run");
    assert_eq!(invoke("approve_gate"), "Completed");
    let completed = emulator.events().into_iter().filter(|event| event["event"] == "completed");
    let upgraded: Vec<_> = completed.map(|event| event["member"].clone()).collect();
    assert_eq!(upgraded, ["staging", "prod-dublin"]);
    invoke("generate_update_run");
    assert_eq!(emulator.list(&in_fleet("updateRuns")).len(), 2);

    for example in actions {
        tf.apply_with(&[example.flag()]);
    }
}

/// One type's example.
#[derive(Clone)]
struct Example {
    /// The type, or the function.
    name: String,
    text: String,
}

impl Example {
    fn is(&self, short_name: &str) -> bool {
        self.name.trim_start_matches("aksfleet_") == short_name
    }

    /// The flag in its `# Run: terraform COMMAND FLAG` comment.
    fn flag(&self) -> &str {
        let command = self.text.lines().find(|line| line.starts_with("# Run: terraform "));
        command.and_then(|line| line.rsplit(' ').next()).expect("a comment with the command")
    }

    /// Each output has a value, which is the JSON in its `# Gives` comment if it has one.
    fn assert_outputs(&self, tf: &Workspace) {
        let blocks: Vec<_> = self.text.split("\noutput \"").skip(1).collect();
        assert!(!blocks.is_empty(), "the example of {} shows no result", self.name);
        for block in blocks {
            let name = block.split('"').next().expect("a name");
            let value = tf.output(name);
            assert!(!value.is_null(), "the output {name} is null");
            if let Some(json) = block.lines().find_map(|line| line.strip_prefix("  # Gives ")) {
                assert_eq!(value, serde_json::from_str::<Value>(json).unwrap(), "{name}");
            }
        }
    }
}

fn source(path: &str) -> std::io::Result<String> {
    fs::read_to_string(checkout().join("examples").join(path))
}

fn with_provider(tf: &Workspace) -> &Workspace {
    tf.bare().file("provider.tf", &source("provider/provider.tf").unwrap())
}

/// Copies into the module each example of one kind whose name, without `aksfleet_`, is wanted.
fn add(tf: &Workspace, kind: &str, file: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Example> {
    let mut examples = Vec::new();
    for folder in checkout().join("examples").join(kind).read_dir().unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        if is_wanted(name.trim_start_matches("aksfleet_")) {
            let text = source(&format!("{kind}/{name}/{file}")).unwrap();
            tf.file(&format!("{name}-{file}"), &text);
            examples.push(Example { name, text });
        }
    }
    assert!(!examples.is_empty(), "examples/{kind} has nothing to run");
    examples
}

/// Each example shows its own type.
fn assert_in_state(tf: &Workspace, prefix: &str, examples: &[Example]) {
    let addresses = tf.addresses();
    for Example { name, .. } in examples {
        let address = format!("{prefix}{name}.example");
        assert!(addresses.iter().any(|it| it.starts_with(&address)), "{address} is not in state");
    }
}

/// Forgets what each import example names, and gets it back unchanged.
fn assert_imports(tf: &Workspace, resources: &[Example]) {
    let mut imported = Vec::new();
    for Example { name, text } in resources {
        // Azure holds no triggers, approvals or memberships, so they are new to an imported object.
        let is_new = ["triggers =", "approve {", "members = {"].iter().any(|it| text.contains(it));
        let action = if is_new { Action::Update } else { Action::Import };
        let Ok(text) = source(&format!("resources/{name}/import-by-string-id.tf")) else {
            continue;
        };
        let address = text.lines().find_map(|line| line.strip_prefix("  to = ")).expect("a target");
        imported.push((address.to_owned(), tf.id(address), action));
        tf.forget(address).file(&format!("{name}-import.tf"), &text);
    }
    let expected: Vec<_> =
        imported.iter().map(|(address, _, action)| (&**address, *action)).collect();
    tf.plan().assert_changes(&expected).apply();
    for (address, id, _) in &imported {
        assert_eq!(tf.id(address), *id);
    }
}

fn assert_queries_find_their_resources(tf: &Workspace, is_wanted: impl Fn(&str) -> bool) {
    let lists = add(tf, "list-resources", "list-resource.tfquery.hcl", is_wanted);
    let output = tf.run(&["query", "-json", lists[0].flag()]).assert_success();
    let found = output.events("list_resource_found");
    for Example { name, .. } in &lists {
        let of_type = found.iter().map(|event| &event["list_resource_found"]);
        let of_type = of_type.filter(|it| it["resource_type"] == **name);
        let mut found: Vec<_> = of_type.map(|it| it["identity"]["id"].clone()).collect();
        found.sort_by_key(Value::to_string);
        let managed = tf.addresses().into_iter().filter(|it| it.starts_with(&format!("{name}.")));
        let managed: Vec<_> = managed.map(|address| tf.id(&address)).collect();
        assert!(!managed.is_empty() && found == managed, "{name} found {found:?}, not {managed:?}");
    }
    tf.remove_file("generated.tf");
}

fn in_fleet(path: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION_ID}/{FLEET_PATH}/platform/{path}")
}

/// The properties of an object in the examples' fleet.
fn read(cloud: &Cloud, path: &str) -> Value {
    cloud.get(&in_fleet(path))["properties"].take()
}
