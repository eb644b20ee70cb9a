//! A stack moves from azurerm by its imports, its classes and `moveFromId`.

use acceptance_tests::*;

use crate::project::Project;

const STACK: &str = include_str!("azurerm.ts");

/// Each construct's id, azurerm's name for its type after `kubernetes_fleet_`, and ours.
const TYPES: [(&str, &str, &str); 4] = [
    ("fleet", "manager", "fleet"),
    ("member", "member", "member"),
    ("run", "update_run", "update_run"),
    ("strategy", "update_strategy", "update_strategy"),
];

#[test]
#[ignore = "is slow; `make test-all` runs it"]
fn a_stack_keeps_its_objects_only_with_move_from_id() {
    let Some((emulator, sources)) = on_emulator("retry_after_seconds = 0") else { return };
    let Some(tf) = Workspace::on(&emulator).and_then(Workspace::with_azurerm) else { return };
    let Some(project) = Project::with_bindings(&sources, "cdktf") else { return };
    sources.file("azurerm.json", &fleet_schemas(&tf).to_string());
    let generate = "require('@cdktf/provider-generator')
        .generateProviderBindingsFromSchema('.gen', require('./azurerm.json'))";
    project.run("node", &["--eval", generate]);

    // What `deploy` does, without its `init`, which would hash all of azurerm each time.
    let synthesised = |stack: &str| {
        sources.file("main.ts", stack);
        project.run("sh", &["-c", "tsc && node build/main.js"]);
        let json = sources.read_file("cdktf.out/stacks/shop/cdk.tf.json");
        let mut json: Value = serde_json::from_str(&json).unwrap();
        let required = &mut json["terraform"].take()["required_providers"];
        required["azurerm"] = json!({ "source": "hashicorp/azurerm" });
        json["terraform"] = json!({ "required_providers": required });
        tf.bare().file("cdk.tf.json", &json.to_string())
    };
    synthesised(STACK).apply();
    let objects = emulator.clear_requests().objects();
    assert_eq!(objects.len(), TYPES.len());

    let old = TYPES.map(|(id, theirs, _)| format!("azurerm_kubernetes_fleet_{theirs}.{id}"));
    let new = TYPES.map(|(id, _, ours)| format!("aksfleet_{ours}.{id}"));
    let rebuilt = [each(&old, Action::Delete), each(&new, Action::Create)].concat();
    synthesised(&renamed("")).plan().assert_changes(&rebuilt);

    let calls = TYPES.iter().zip(&old).map(|((id, ..), old)| format!("{id}.moveFromId({old:?});"));
    let plan = synthesised(&renamed(&calls.collect::<String>())).plan();
    plan.assert_changes(&each(&new, Action::Move)).apply();
    assert_eq!(tf.addresses(), new);
    assert_eq!(emulator.assert_no_writes().objects(), objects);
}

/// The stack with our imports, classes and provider, and with `calls` before it is synthesised.
fn renamed(calls: &str) -> String {
    let provider = r#"import { AksfleetProvider } from "./.gen/providers/aksfleet/provider";
        new AksfleetProvider(stack, "aksfleet");"#;
    STACK
        .replace("azurerm/kubernetes-fleet-manager", "aksfleet/fleet")
        .replace("azurerm/kubernetes-fleet-", "aksfleet/")
        .replace("KubernetesFleetManager", "Fleet")
        .replace("KubernetesFleet", "")
        .replace("app.synth();", &format!("{provider}\n{calls}\napp.synth();"))
}

/// The real azurerm's schema for its fleet types alone. All of its bindings would take minutes.
fn fleet_schemas(tf: &Workspace) -> Value {
    let mut all = tf.run(&["providers", "schema", "-json"]).assert_success().json();
    let providers = all["provider_schemas"].as_object_mut().unwrap();
    providers.retain(|source, _| source.ends_with("/azurerm"));
    for schemas in providers.values_mut() {
        let mut resources = schemas["resource_schemas"].take();
        resources.as_object_mut().unwrap().retain(|name, _| name.contains("_kubernetes_fleet_"));
        *schemas = json!({ "provider": schemas["provider"], "resource_schemas": resources });
    }
    all
}

fn each(addresses: &[String], action: Action) -> Vec<(&str, Action)> {
    addresses.iter().map(|address| (address.as_str(), action)).collect()
}
