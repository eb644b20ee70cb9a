//! `aksfleet_cluster`.

use super::*;

fn cluster(label: &str, body: &str) -> String {
    format!("data \"aksfleet_cluster\" \"{label}\" {{\n{body}\n}}\n")
}

#[test]
fn a_cluster_is_read_by_name_or_by_an_id_in_any_subscription() {
    let scenario = r#"
        [[clusters]]
        name = "Prod_1"
        location = "East US"
        tags = { team = "a" }
        kubernetes_version = "1.31.11"
        power_state = "Stopped"
        support_plan = "AKSLongTermSupport"
        auto_upgrade_channel = "patch"
        node_os_upgrade_channel = "SecurityPatch"
        upgrades = ["1.33.10", "1.33.2"]
        preview_upgrades = ["1.35.0"]
        node_pools = [{}, { name = "old", kubernetes_version = "1.30.14", count = 7 }]
        [[clusters]]
        name = "newest"
        kubernetes_version = "1.34.2"
    "#;
    let Some((emulator, tf)) = in_process::on_emulator(scenario) else { return };
    let elsewhere = cluster_id("newest").replace(SUBSCRIPTION_ID, TENANT_ID);
    tf.env("AKSFLEET_API_VERSION", "2026-06-02-preview")
        .config(&cluster("named", "name = \"Prod_1\"\nresource_group_name = \"rg-fleet\""))
        .append(&cluster("by_id", &format!("kubernetes_cluster_id = lower({elsewhere:?})")))
        .apply();

    let named = tf.attributes("data.aksfleet_cluster.named");
    let expected = json!({
        "id": cluster_id("Prod_1"), "kubernetes_cluster_id": cluster_id("Prod_1"),
        "location": "eastus", "power_state": "Stopped", "provisioning_state": "Succeeded",
        "kubernetes_version": "1.31.11", "current_kubernetes_version": "1.31.11",
        "support_plan": "AKSLongTermSupport", "tags": { "team": "a" },
        "upgrade_channel": "patch", "node_os_upgrade_channel": "SecurityPatch",
        "upgrades": [
            { "kubernetes_version": "1.33.2", "is_preview": false },
            { "kubernetes_version": "1.33.10", "is_preview": false },
            { "kubernetes_version": "1.35.0", "is_preview": true },
        ],
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&named[name], value, "{name}");
    }
    let pool = json!({
        "name": "old", "mode": "User", "node_count": 7, "vm_size": "Standard_D4s_v5",
        "os_type": "Linux", "os_sku": "Ubuntu",
        "orchestrator_version": "1.30.14", "current_orchestrator_version": "1.30.14",
        "node_image_version": "AKSUbuntu-2204gen2containerd-202601.07.0",
        "power_state": "Stopped", "provisioning_state": "Succeeded",
    });
    assert_eq!(named["node_pools"][1], pool);

    let by_id = tf.attributes("data.aksfleet_cluster.by_id");
    assert_eq!(by_id["kubernetes_cluster_id"], elsewhere.to_lowercase());
    assert_eq!([&by_id["id"], &by_id["name"]], [&elsewhere, "newest"]);
    assert_eq!([&by_id["upgrades"], &by_id["upgrade_channel"]], [&json!([]), &json!("none")]);

    let reads = reads_of_aks(&emulator);
    assert_eq!(reads.iter().filter(|it| it.path.starts_with(&elsewhere)).count(), 2);
    assert!(reads.iter().all(|it| it.query.as_deref() == Some(AKS_QUERY)));
}

#[test]
fn what_cannot_be_read_is_an_error_that_names_it() {
    let scenario = "clusters = [{ name = 'gone', access = 'missing' }]\n\
        faults = [{ effect = 'error', status = 403, path = '*/half/upgradeProfiles/*' }]";
    let Some((_emulator, tf)) = in_process::on_emulator(scenario) else { return };
    let by_id = |name| cluster(name, &format!("kubernetes_cluster_id = {:?}", cluster_id(name)));
    let output = tf.config(&(by_id("gone") + &by_id("half") + &readiness("1.33"))).plan_fails();
    output.assert_error_count(3);
    output.assert_error(r#"Cannot read managed cluster "gone""#).and("ResourceNotFound");
    output.assert_error(r#"the upgrades on offer to managed cluster "half""#).and("403");
    output.assert_error(r#"Cannot list the members of fleet "fleet1""#).and("NotFound");
}

#[test]
fn mistakes_are_refused_offline_and_unknown_values_pass() {
    let Some(tf) = in_process::offline() else { return };
    let output = tf
        .config("variable \"later\" {}")
        .append(&cluster("nothing", ""))
        .append(&cluster("no_group", "name = \"a\""))
        .append(&cluster("both", "name = \"a\"\nkubernetes_cluster_id = local.cluster_ids[0]"))
        .append(&cluster("slash", "name = \"a/b\"\nresource_group_name = \"rg\""))
        .append(&cluster("arc", &format!("kubernetes_cluster_id = {:?}", arc_cluster_id("arc"))))
        .append(&cluster("later", "kubernetes_cluster_id = var.later\nname = var.later"))
        .append(&readiness("\"latest\""))
        .validate();
    output.assert_error_count(6);
    for source in ["\"nothing\"", "\"no_group\"", "local.cluster_ids[0]"] {
        output.assert_error_on(source, "or both name and resource_group_name");
    }
    output.assert_error_on("a/b", "1 to 63 letters");
    output.assert_error_on("connectedClusters", "It is the id of a Microsoft.Kubernetes");
    output.assert_error_on("latest", "is not a Kubernetes version");
}
