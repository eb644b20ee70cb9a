//! No diff comes from how the user or the service spells a value.

use acceptance_tests::*;

use crate::WHOLE_FLEET;

const RESPELLINGS: [(&str, &str); 13] = [
    ("West Europe", "westeurope"),
    ("= local.resource_group_name", "= upper(local.resource_group_name)"),
    ("aksfleet_fleet.test.id", "upper(aksfleet_fleet.test.id)"),
    ("aksfleet_update_strategy.test.id", "lower(aksfleet_update_strategy.test.id)"),
    ("local.cluster_ids[0]", "upper(local.cluster_ids[0])"),
    ("SystemAssigned", "systemassigned"),
    ("dns_prefix = \"Hub\"", "dns_prefix = \"hub\""),
    ("max_concurrency = 3", "max_concurrency = \"3\"\nafter_stage_wait_in_seconds = 0"),
    ("after_gate {}", "after_gate { type = \"approval\" }"),
    ("Latest", "LATEST"),
    ("\"0.5\"", "\"500m\""),
    ("1024Mi", "1Gi"),
    ("default_resource_quota {", "labels = {}\ntags = {}\ndefault_resource_quota {"),
];

#[test]
fn respelling_changes_nothing() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(WHOLE_FLEET).converge();
    assert_eq!(cloud.get("")["location"], "westeurope");
    assert_eq!(tf.attributes("aksfleet_fleet.test")["location"], "West Europe");
    for (from, to) in RESPELLINGS {
        tf.edit(from, to);
    }
    tf.assert_no_changes();
    let addresses = tf.addresses();
    tf.assert_imports(&addresses.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn the_other_spellings_can_be_created_too() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(WHOLE_FLEET);
    for (from, to) in RESPELLINGS {
        tf.edit(from, to);
    }
    tf.converge();
    let update = &cloud.get("updateRuns/next")["properties"]["managedClusterUpdate"];
    assert_eq!(update["nodeImageSelection"]["type"], "Latest");
    let cluster = tf.attributes("aksfleet_member.test")["kubernetes_cluster_id"].take();
    assert_eq!(cluster, cloud.cluster_ids[0].to_uppercase());
}

#[test]
fn no_habit_that_the_service_may_have_is_a_diff() {
    let habits = r#"
        [echo]
        default_concurrency = true
        canonical_quantities = true
        namespace_defaults = true
        empty_collections = true
        empty_first_page = true
        id_case = "upper"
        [rules]
        always_async = true
        refuse_service_labels = true
        refuse_read_only = true"#;
    let Some((emulator, tf)) = in_process::on_emulator(habits) else { return };
    tf.config(WHOLE_FLEET).converge();
    let quota = &tf.attributes("aksfleet_managed_namespace.test")["default_resource_quota"][0];
    assert_holds(quota, &json!({ "cpu_request": "0.5", "memory_limit": "1024Mi" }));

    // Each update starts from what the service echoed.
    tf.edit("default_resource_quota {", "max_removals = 1\ndefault_resource_quota {");
    tf.edit("platform", "other").edit("dev", "prod").edit("= 3", "= 4").edit("1.33.2", "1.33.0");
    tf.converge();
    emulator.scenario("echo.id_case = 'lower'");
    tf.assert_no_changes();
}

#[test]
fn what_a_newer_service_returns_is_kept() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(WHOLE_FLEET).apply();
    let upgrade = json!({ "upgrade": { "type": "Hotfix" } });
    emulator
        .tamper("updateRuns/next", json!({ "properties": { "managedClusterUpdate": upgrade } }));
    emulator.tamper("members/one", json!({ "properties": { "provisioningState": "Dormant" } }));

    tf.apply_with(&["-refresh-only"]);
    let run = tf.attributes("aksfleet_update_run.test");
    assert_eq!(run["managed_cluster_update"][0]["upgrade"][0]["type"], "Hotfix");
    assert_eq!(tf.attributes("aksfleet_member.test")["provisioning_state"], "Dormant");
    tf.plan().assert_changes(&[("aksfleet_update_run.test", Action::Update)]);
}
