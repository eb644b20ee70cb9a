//! `aksfleet_clusters`.

use super::*;

fn estate() -> String {
    format!(
        r#"page_size = 2
        missing_resource_groups = ["typo"]
        existing_clusters = [
          {{ name = "Prod_{{i}}", count = 2, tags = {{ Env = "prod", ring = "1" }} }},
          {{ name = "Prod_0", subscriptions = ["{OTHER_SUBSCRIPTION}"], resource_groups = ["b"], tags = {{ env = "prod" }} }},
          {{ name = "shouting", tags = {{ env = "PROD" }} }},
          {{ name = "untagged" }},
          {{ name = "edge", arc = true, tags = {{ env = "prod" }} }},
        ]
        clusters = [{{ name = "Prod_1", kubernetes_version = "1.28.3", auto_upgrade_channel = "patch" }}]"#
    )
}

#[test]
fn clusters_are_found_by_tag_subscription_and_resource_group() {
    let Some((_emulator, tf)) = in_process::on_emulator(&estate()) else { return };
    let both = json!([OTHER_SUBSCRIPTION.to_uppercase(), SUBSCRIPTION_ID, OTHER_SUBSCRIPTION]);
    let everywhere =
        format!("subscription_ids = {both}\ntags = {{ ENV = \"prod\" }}\ninclude_arc = true");
    tf.config(&search("everywhere", &everywhere))
        .append(&search("ring", "tags = { env = \"prod\", ring = 1 }"))
        .append(&search("group", "resource_group_names = [\"RG-Fleet\"]"))
        .append(&format!(
            "data \"aksfleet_cluster\" \"one\" {{ kubernetes_cluster_id = {:?} }}",
            cluster_id("Prod_1")
        ))
        .apply()
        .assert_no_warnings();
    let found =
        |label| tf.attributes(&format!("data.aksfleet_clusters.{label}"))["clusters"].clone();
    assert_eq!(each(&found("ring"), "name"), json!(["Prod_0", "Prod_1"]));
    assert_eq!(each(&found("group"), "name"), json!(["Prod_0", "Prod_1", "shouting", "untagged"]));

    let all = found("everywhere");
    assert_eq!(each(&all, "type"), json!(["AKS", "AKS", "Arc", "AKS"]));
    assert_eq!(each(&all, "support"), json!(["Supported", "Unsupported", null, "Supported"]));
    assert_eq!(all[2]["current_kubernetes_version"], "1.32.5");
    assert_eq!(all[0]["member_name"], found("ring")[0]["member_name"]);
    assert_ne!(all[0]["member_name"], all[3]["member_name"]);
    for (name, value) in tf.attributes("data.aksfleet_cluster.one").as_object().unwrap() {
        assert!(&all[1][name] == value || name == "upgrades", "{name}");
    }
}

#[test]
fn a_list_that_cannot_be_read_whole_is_an_error_and_an_empty_one_a_warning() {
    let Some((emulator, tf)) = in_process::on_emulator(&estate()) else { return };
    let both = format!("subscription_ids = {}", json!([SUBSCRIPTION_ID, OTHER_SUBSCRIPTION]));
    let hostile = "tags = { \"a' or 1 eq 1&b\" = \"#\" }";
    tf.config(&search("none", hostile))
        .apply()
        .assert_warning("No clusters found")
        .and("may not read");
    assert!(
        emulator.requests().iter().all(|it| !it
            .query
            .as_deref()
            .unwrap_or_default()
            .contains("eq"))
    );

    tf.config(&search("typo", &format!("{both}\nresource_group_names = [\"b\", \"typo\"]")));
    tf.plan_fails().assert_error("resource group \"typo\"").and("ResourceGroupNotFound");

    let absent = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/b/*");
    emulator.fault(json!({ "effect": "error", "code": "ResourceGroupNotFound", "path": absent }));
    tf.edit(", \"typo\"]", "]").plan_fails().assert_error("resource group \"b\"").and("of its own");
    let each = format!(
        "for_each = {}\nsubscription_ids = [each.key]\nresource_group_names = [each.value]",
        json!({ SUBSCRIPTION_ID: "rg-fleet", OTHER_SUBSCRIPTION: "b" })
    );
    tf.config(&search("each", &each)).apply().assert_no_warnings();

    let second_page = format!("/subscriptions/{SUBSCRIPTION_ID}/*/managedClusters");
    emulator.fault(json!({ "effect": "error", "status": 403, "path": second_page, "skip": 1 }));
    let output = tf.config(&search("all", &both)).plan_fails();
    output.assert_error(&format!("Cannot list the AKS clusters in subscription {SUBSCRIPTION_ID}"));
}

#[test]
fn nothing_empty_means_every_cluster() {
    let Some((_emulator, tf)) = in_process::on_emulator(&estate()) else { return };
    for (argument, words) in [
        ("subscription_ids = []", "may not be empty"),
        ("resource_group_names = []", "may not be empty"),
        ("tags = {}", "may not be empty"),
        ("tags = { env = null }", "cannot be null"),
        ("resource_group_names = [null]", "null"),
        ("subscription_ids = [\"Production\"]", "GUID"),
    ] {
        tf.config(&search("test", argument)).plan_fails().assert_error(words);
    }
}
