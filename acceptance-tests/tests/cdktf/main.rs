//! `examples/cdktf` under cdktf and its successor cdktn, and the move of a stack from azurerm.

mod moving;
mod project;

use acceptance_tests::*;

use project::Project;

#[test]
#[ignore = "is slow; `make test-all` runs it"]
fn cdktf_deploys_the_example() {
    deploys_the_example("cdktf");
}

#[test]
#[ignore = "is slow; `make test-all` runs it"]
fn cdktn_deploys_the_example() {
    deploys_the_example("cdktn");
}

fn deploys_the_example(cdk: &'static str) {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let Some(project) = Project::with_bindings(&tf, cdk) else { return };
    // `providers lock` would ask `terraform.local` for checksums, and there is no such host.
    project.cdk(&[
        "deploy",
        "--skip-provider-lock",
        "--auto-approve",
        "--outputs-file=outputs.json",
    ]);

    let fleet = fleet_id("shop").replace(RESOURCE_GROUP, "rg-shop");
    let properties = |path| emulator.get(&format!("{fleet}{path}"))["properties"].take();
    assert_eq!(emulator.list_names(&format!("{fleet}/members")), ["dublin", "paris", "staging"]);

    let run = properties("/updateRuns/to-1-33-2");
    assert_eq!(run["managedClusterUpdate"]["upgrade"]["kubernetesVersion"], "1.33.2");
    assert_eq!(run["strategy"]["stages"][1]["beforeGates"][0]["displayName"], "Go ahead");
    assert_eq!(run["status"]["stages"][0]["groups"][0]["members"][0]["name"], "staging");

    let namespace = properties("/managedNamespaces/payments");
    assert_eq!(namespace["managedNamespaceProperties"]["defaultResourceQuota"]["cpuLimit"], "4");
    assert!(namespace["propagationPolicy"].to_string().contains(r#"{"env":"prod"}"#));

    let outputs: Value = serde_json::from_str(&tf.read_file("outputs.json")).unwrap();
    let hub = properties("")["hubProfile"]["fqdn"].take();
    assert_eq!(outputs, json!({ "shop": { "hub": hub, "run_state": "NotStarted" } }));
}
