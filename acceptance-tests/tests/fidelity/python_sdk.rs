use std::process::Command;

use acceptance_tests::*;

#[test]
fn microsofts_python_sdk_drives_a_fleet_through_a_rollout() {
    let Some(python) = python() else { return };
    let emulator = Emulator::start(
        r#"
        page_size = 2
        long_term_versions = ["1.30"]
        preview_versions = ["1.34"]
        regions.eastus.kubernetes_versions = ["1.32.5"]
        [[existing_clusters]]
        name = "found-{i}"
        count = 6
        subscriptions = ["00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-00000000000b"]
        resource_groups = ["rg-a", "rg-b", "rg-a"]
        locations = ["westeurope", "eastus", "eastus"]
        [[existing_clusters]]
        name = "edge"
        arc = true
        [[clusters]]
        name = "found-0"
        node_auto_provisioning = true
        [[clusters]]
        name = "a"
        tags = { team = "a" }
        auto_upgrade_channel = "patch"
        node_os_upgrade_channel = "NodeImage"
        preview_upgrades = ["1.35.0"]"#,
    );
    let script = checkout().join("acceptance-tests/tests/fidelity/python_sdk.py");
    run(Command::new(python).arg(script).env_clear().envs(emulator.variables())).assert_success();

    let upgraded = emulator.events().into_iter().filter(|event| event["event"] == "completed");
    assert_eq!(upgraded.map(|event| event["member"].clone()).collect::<Vec<_>>(), ["a", "b"]);
    for path in ["/managedClusters/a", "/managedClusters/a/upgradeProfiles/default"] {
        assert_eq!(emulator.requests_to("GET", path)[0].query.as_deref(), Some(AKS_QUERY));
    }
    assert_eq!(emulator.objects(), [] as [Value; 0]);
}
