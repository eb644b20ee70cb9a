//! Adopting objects that something else made: imports, queries and generated configuration.

use std::collections::BTreeSet;

use acceptance_tests::*;

use crate::guides::hcl_in;

/// Each object's Terraform type, its path under the fleet, and its body in ARM.
const OBJECTS: &str = include_str!("importing.json");

const PREVIEW: &str = "2026-06-02-preview";

/// Every way in which the service might embellish what it was sent.
const ECHOING: &str = r#"
page_size = 2
[echo]
default_concurrency = true
canonical_quantities = true
namespace_defaults = true
empty_collections = true
id_case = "upper"
"#;

/// Makes a fleet that uses every argument, through ARM alone. Returns each type and id.
fn populate(emulator: &Emulator) -> Vec<(String, String)> {
    let group = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/{RESOURCE_GROUP}");
    let text = OBJECTS.replace("GROUP/", &format!("{group}/providers/"));
    let text = text.replace("FLEET/", &format!("{}/", emulator.fleet_id()));
    let objects: Vec<(String, String, Value)> = serde_json::from_str(&text).unwrap();
    let made = objects.into_iter().map(|(kind, path, body)| {
        emulator.put(&path, body);
        (kind, emulator.id(&path))
    });
    let mut made: Vec<_> = made.collect();
    let generated = emulator.post("autoUpgradeProfiles/pinned/generateUpdateRun", Value::Null);
    made.push(("aksfleet_update_run".into(), generated["id"].as_str().unwrap().into()));
    emulator.post("clusterMeshProfiles/preview/apply", Value::Null);
    emulator.wait_until("clusterMeshProfiles/preview", "/properties/status/state", "Connected");
    // A run that has started takes no change, so any difference would be an error.
    emulator.post("updateRuns/gated/start", Value::Null);
    emulator.wait_until("updateRuns/gated", "/properties/status/status/state", "Pending");
    made
}

fn import_block(address: &str, id: &str) -> String {
    format!("import {{\n  to = {address}\n  id = {id:?}\n}}\n")
}

/// Asserts that the generated file, as it stands, adopts `count` objects and changes none.
#[track_caller]
fn assert_adopts(emulator: &Emulator, tf: &Workspace, count: usize) {
    let generated = tf.read_file("generated.tf");
    tf.validate().assert_success().assert_no_warnings();
    let plan = tf.plan();
    let actions: Vec<_> = plan.changes().into_values().collect();
    assert_eq!(actions, vec![Action::Import; count], "{generated}\n{}", plan.text());
    plan.apply();
    tf.assert_no_changes();
    emulator.assert_no_writes();
}

#[test]
fn a_query_adopts_a_whole_fleet() {
    if is_tofu() {
        return;
    }
    let Some((emulator, tf)) = on_emulator("page_size = 2") else { return };
    let objects = populate(&emulator);
    tf.env("AKSFLEET_API_VERSION", PREVIEW);

    // The schema says which types there are, so a new one cannot go untested.
    let schema = &tf.run(&["providers", "schema", "-json"]).json()["provider_schemas"][SOURCE];
    let names = |key: &str| -> BTreeSet<_> { schema[key].as_object().unwrap().keys().collect() };
    let mut arm_types = names("resource_schemas");
    arm_types.retain(|name| {
        schema["resource_schemas"][name]["block"]["attributes"]["provisioning_state"].is_object()
    });
    let mut listed = names("list_resource_schemas");
    // The tests of the hub query these.
    listed.retain(|name| !name.starts_with("aksfleet_placement") && *name != "aksfleet_override");
    assert_eq!(listed, arm_types);
    assert!(names("resource_identity_schemas").is_superset(&arm_types));
    assert_eq!(objects.iter().map(|(kind, _)| kind).collect::<BTreeSet<_>>(), arm_types);

    let lists = arm_types.iter().map(|kind| {
        let scope = match kind.as_str() {
            "aksfleet_fleet" => format!("resource_group_name = {RESOURCE_GROUP:?}"),
            "aksfleet_member" => format!("kubernetes_fleet_id = {:?}", emulator.fleet_id()),
            _ => format!("kubernetes_fleet_manager_id = {:?}", emulator.fleet_id()),
        };
        format!("list {kind:?} \"all\" {{\n  provider = aksfleet\n  config {{ {scope} }}\n}}\n")
    });
    tf.file("fleet.tfquery.hcl", &lists.collect::<String>());
    tf.run(&["query", "-generate-config-out=generated.tf"]).assert_success().assert_lacks("limit");

    assert!(tf.read_file("generated.tf").contains("identity = {"));
    assert_adopts(&emulator, &tf, objects.len());
    let adopted: BTreeSet<_> = tf.addresses().iter().map(|address| tf.id(address)).collect();
    assert_eq!(adopted, objects.into_iter().map(|(_, id)| id).collect());
}

#[test]
fn a_query_says_when_its_limit_leaves_objects_out() {
    if is_tofu() {
        return;
    }
    let scenario = r#"fleets = [
      { name = "fleet1", members = 101 },
      { name = "elsewhere", resource_group = "rg-other" },
    ]"#;
    let Some((emulator, tf)) = on_emulator(scenario) else { return };
    let members = |name, limit| {
        let scope = format!("config {{ kubernetes_fleet_id = {:?} }}", emulator.fleet_id());
        format!("list \"aksfleet_member\" {name:?} {{\nprovider = aksfleet\n{limit}\n{scope}\n}}\n")
    };
    let fleets = r#"list "aksfleet_fleet" "everywhere" { provider = aksfleet }"#;
    let query = members("by_default", "") + &members("raised", "limit = 101") + fleets;
    let output = tf.file("fleet.tfquery.hcl", &query).run(&["query", "-json"]).assert_success();

    let found = output.events("list_resource_found");
    let count = |address| {
        found.iter().filter(|event| event["list_resource_found"]["address"] == address).count()
    };
    assert_eq!(count("list.aksfleet_member.by_default"), 100);
    assert_eq!(count("list.aksfleet_member.raised"), 101);
    assert_eq!(count("list.aksfleet_fleet.everywhere"), 2);
    output.assert_warning("first 100 of 101").and("limit = 101");
    assert_eq!(output.warnings().len(), 1, "{output}");
}

#[test]
fn a_plan_generates_configuration_from_ids_in_any_case() {
    let Some((emulator, tf)) = on_emulator(ECHOING) else { return };
    let objects = populate(&emulator);
    let spellings = [str::to_lowercase, str::to_uppercase, str::to_owned].into_iter().cycle();
    let blocks = objects.iter().zip(spellings).enumerate();
    let blocks =
        blocks.map(|(n, ((kind, id), spell))| import_block(&format!("{kind}.n{n}"), &spell(id)));
    tf.env("AKSFLEET_API_VERSION", PREVIEW).config(&blocks.collect::<String>());

    tf.try_plan(&["-generate-config-out=generated.tf"]).assert_success();
    assert_adopts(&emulator, &tf, objects.len());
}

#[test]
fn configuration_generated_on_the_stable_api_needs_no_preview() {
    let Some((emulator, tf)) = on_emulator(ECHOING) else { return };
    let mut objects = populate(&emulator);
    objects.retain(|(_, id)| !id.contains("/preview"));
    let blocks = objects.iter().enumerate();
    let blocks = blocks.map(|(n, (kind, id))| import_block(&format!("{kind}.n{n}"), id));
    tf.config(&blocks.collect::<String>());

    tf.try_plan(&["-generate-config-out=generated.tf"]).assert_success();
    assert_adopts(&emulator, &tf, objects.len());
}

#[test]
fn for_each_imports_every_member_that_a_data_source_finds() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    cloud.create_fleet();
    cloud.create_member("a", 0, json!({ "group": "canary", "labels": { "env": "staging" } }));
    cloud.create_member("b", 1, json!({}));
    let before = cloud.list("members");

    let example =
        hcl_in("docs/guides/importing.md").into_iter().find(|block| block.contains("for_each"));
    let plan = tf.config(&example.unwrap()).plan();
    plan.assert_changes(&[
        (r#"aksfleet_member.all["a"]"#, Action::Import),
        (r#"aksfleet_member.all["b"]"#, Action::Import),
    ]);
    plan.apply();
    tf.assert_no_changes();
    assert_eq!(cloud.list("members"), before);
}

#[test]
fn a_wrong_id_is_answered_with_the_expected_form() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    cloud.create_fleet();
    let fleets = "/subscriptions/<id>/resourceGroups/<name>/providers\
                  /Microsoft.ContainerService/fleets/<name>";
    let blocks = [
        import_block("aksfleet_fleet.by_name", "prod"),
        import_block("aksfleet_member.by_cluster", &cloud.cluster_ids[0]),
        import_block("aksfleet_update_run.by_fleet", &cloud.fleet_id()),
        import_block("aksfleet_update_strategy.absent", &cloud.id("updateStrategies/absent")),
    ];
    let output = tf.config(&blocks.concat()).try_plan(&["-generate-config-out=generated.tf"]);

    output.assert_error(r#""prod""#).and(fleets);
    output
        .assert_error("It is the id of a Microsoft.ContainerService/managedClusters.")
        .and(&format!("{fleets}/members/<name>"));
    output
        .assert_error("It is the id of a Microsoft.ContainerService/fleets.")
        .and(&format!("{fleets}/updateRuns/<name>"));
    output.assert_error("No such update strategy").and("updateStrategies/absent");
    output.assert_error_count(4);
}

#[test]
fn a_namespace_that_holds_what_our_checks_refuse_is_imported_as_it_is() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.create_hub_fleet();
    let (path, policies) =
        ("managedNamespaces/odd", json!({ "adoptionPolicy": "Never", "deletePolicy": "Keep" }));
    emulator.put(path, json!({ "location": "westeurope", "properties": policies }));
    let test = json!({ "key": "tier", "operator": "Exists", "values": ["gold"] });
    let terms = json!({ "clusterSelectorTerms": [{ "labelSelector": { "matchExpressions": [test] } }, { "labelSelector": {} }] });
    let policy = json!({
        "placementType": "PickAll",
        "affinity": { "clusterAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": terms } },
        "tolerations": [{ "key": "gpu", "operator": "Exists", "value": "a100" }, { "operator": "Equal", "effect": "NoExecute" }],
    });
    let own = json!({
        "labels": { "owner": "a b" },
        "annotations": { "a/b/c": "x" },
        "defaultResourceQuota": { "cpuRequest": "4", "cpuLimit": "2", "memoryLimit": "2 GB" },
    });
    let propagation = json!({ "type": "Placement", "placementProfile": { "defaultClusterResourcePlacement": { "policy": policy } } });
    emulator.tamper(path, json!({ "properties": { "managedNamespaceProperties": own, "propagationPolicy": propagation } }));

    let address = "aksfleet_managed_namespace.odd";
    tf.config(
        &import_block(address, &emulator.id(path))
            .replace("  to =", "  provider = aksfleet\n  to ="),
    );
    tf.run(&["plan", "-generate-config-out=generated.tf"]).assert_success();
    tf.config(&import_block(address, &emulator.id(path)))
        .plan()
        .assert_changes(&[(address, Action::Import)])
        .apply();
    tf.assert_no_changes();
    emulator.assert_no_writes();
    tf.file("generated.tf", &tf.read_file("generated.tf").replace("a b", "c d"));
    tf.plan_fails().assert_error_count(1).assert_error("c d");
}
