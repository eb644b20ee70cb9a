//! What the reader asks Azure for. `make bench` does the same with 1,000 members.

use super::*;

/// How many lists of clusters, single clusters, regions and upgrade profiles were read.
fn reads(emulator: &Emulator) -> [usize; 4] {
    let [lists, regions, profiles] =
        ["/managedClusters", "/kubernetesVersions", "/upgradeProfiles/default"]
            .map(|end| emulator.requests_to("GET", end).len());
    [lists, reads_of_aks(emulator).len() - profiles, regions, profiles]
}

#[test]
fn three_data_sources_share_each_page_and_each_region() {
    let subscriptions = json!([SUBSCRIPTION_ID, OTHER_SUBSCRIPTION]);
    let scenario = format!(
        "page_size = 10
        [[fleets]]
        name = 'fleet1'
        members = 60
        cluster_subscriptions = {subscriptions}
        cluster_resource_groups = ['a', 'b', 'c']
        cluster_locations = ['westeurope', 'eastus', 'japaneast']"
    );
    let Some((emulator, tf)) = in_process::on_emulator(&scenario) else { return };
    tf.config(&search("all", &format!("subscription_ids = {subscriptions}")));
    tf.append(INVENTORY).append(&readiness("1.33")).plan();
    assert_eq!(reads(&emulator), [6, 0, 3, 0]);
    assert_eq!(emulator.requests_to("GET", "/members").len(), 6);
}

#[test]
fn a_small_fleet_does_not_pay_for_a_huge_subscription() {
    let others = "page_size = 10\nexisting_clusters = [{ count = 500 }]";
    for (members, expected) in [(5, [0, 5, 1, 0]), (12, [2, 12, 1, 0])] {
        let Some((emulator, tf)) = in_process::on_emulator(&(fleet_of(members) + others)) else {
            return;
        };
        tf.config(INVENTORY).plan();
        assert_eq!(reads(&emulator), expected);
    }
}

#[test]
fn a_list_that_is_too_long_to_keep_is_whole_for_each_reader() {
    let others = "existing_clusters = [
        { name = 'a-{i}', count = 2100 },
        { name = 'z-{i}', count = 3, tags = { env = 'prod' } },
    ]";
    let Some((emulator, tf)) = in_process::on_emulator(&(fleet_of(500) + others)) else { return };
    let tagged = "tags = { env = \"prod\" }";
    let after = |label| format!("depends_on = [data.aksfleet_clusters.{label}]");
    tf.config(&search("first", tagged))
        .append(&search("second", &format!("{tagged}\n{}", after("first"))))
        .append(&INVENTORY.replace('{', "{\n").replace('}', &format!("\n{}\n}}", after("second"))))
        .apply();
    for label in ["first", "second"] {
        let found = tf.attributes(&format!("data.aksfleet_clusters.{label}"));
        assert_eq!(each(&found["clusters"], "name"), json!(["z-0", "z-1", "z-2"]));
    }
    assert_eq!(reads(&emulator)[1], 0, "a member's cluster was read singly");
}

#[test]
fn a_role_on_resource_groups_is_enough() {
    let scenario =
        "fleets = [{ name = 'fleet1', members = 40, cluster_resource_groups = ['a', 'b'] }]";
    let Some((emulator, tf)) = in_process::on_emulator(scenario) else { return };
    let whole = format!("/subscriptions/{SUBSCRIPTION_ID}/providers/*");
    emulator.fault(json!({ "effect": "error", "status": 403, "path": whole }));
    emulator.fault(json!({ "effect": "omit_from_list", "object": "fleet1-7" }));
    let output = tf.config(INVENTORY).append(&readiness("1.33")).apply();
    output.assert_warning("Support is not known").and("westeurope").and("AuthorizationFailed");
    assert_eq!(tf.attributes(READINESS)["ready"], true);
    assert_eq!(reads(&emulator), [3, 1, 1, 1]);
}

#[test]
fn a_cloud_that_lags_needs_an_older_aks_api_version() {
    let scenario = fleet_of(8) + "aks_api_versions = ['2024-09-01']";
    let Some((_emulator, tf)) = in_process::on_emulator(&scenario) else { return };
    tf.config(&search("all", "")).plan_fails().assert_error("aks_api_version");
    tf.env("AKSFLEET_AKS_API_VERSION", "2024-09-01")
        .append(&readiness("1.33"))
        .apply()
        .assert_no_warnings();
    assert_eq!(tf.attributes(READINESS)["ready"], true);
}
