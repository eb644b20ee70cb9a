//! `aksfleet_auto_upgrade_profile` and its data sources.

use acceptance_tests::*;

const ADDRESS: &str = "aksfleet_auto_upgrade_profile.test";
const PATH: &str = "autoUpgradeProfiles/test";

/// A profile in the test's fleet, with `body` as the rest of its block.
fn profile(name: &str, body: &str) -> String {
    format!(
        "resource \"aksfleet_auto_upgrade_profile\" \"{name}\" {{\n name = \"{name}\"\n \
         kubernetes_fleet_manager_id = local.fleet_id\n{body}\n}}\n"
    )
}

/// What the service holds of a profile, without its provisioning state.
fn settings(cloud: &Cloud, path: &str) -> Value {
    let mut properties = cloud.get(path)["properties"].take();
    properties.as_object_mut().unwrap().remove("provisioningState");
    properties
}

fn create_strategies(cloud: &Cloud) {
    let stages = json!({ "stages": [{ "name": "all", "groups": [{ "name": "all" }] }] });
    for path in ["updateStrategies/one", "updateStrategies/two"] {
        cloud.put(path, json!({ "properties": { "strategy": stages } }));
    }
}

#[test]
fn every_field_is_sent_changed_and_cleared() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_fleet();
    create_strategies(&cloud);
    let everything = r#"
        channel                   = "targetkubernetesversion"
        target_kubernetes_version = "v1.33"
        long_term_support         = true
        disabled                  = true
        fleet_update_strategy_id  = lower("${local.fleet_id}/updateStrategies/one")
        node_image_selection { type = "consistent" }"#;
    tf.config(&profile("test", everything)).converge();
    let mut expected = json!({
        "channel": "TargetKubernetesVersion", "targetKubernetesVersion": "1.33",
        "longTermSupport": true, "disabled": true,
        "updateStrategyId": cloud.id("updateStrategies/one"),
        "nodeImageSelection": { "type": "Consistent" },
    });
    assert_eq!(settings(&cloud, PATH), expected);
    tf.assert_imports(&[ADDRESS]);

    tf.edit("v1.33", "1.34").edit("long_term_support         = true", "");
    tf.plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
    expected["targetKubernetesVersion"] = json!("1.34");
    expected["longTermSupport"] = json!(false);
    assert_eq!(settings(&cloud, PATH), expected);

    let plan = tf.edit("/one", "/two").edit("consistent", "Latest").plan();
    assert_eq!(plan.replace_paths(ADDRESS), ["fleet_update_strategy_id", "node_image_selection"]);
    plan.apply();
    expected["updateStrategyId"] = json!(cloud.id("updateStrategies/two"));
    expected["nodeImageSelection"]["type"] = json!("Latest");
    expected.as_object_mut().unwrap().remove("longTermSupport");
    assert_eq!(settings(&cloud, PATH), expected);

    tf.edit("targetkubernetesversion", "Rapid").edit(r#"target_kubernetes_version = "1.34""#, "");
    tf.plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
    assert_eq!(settings(&cloud, PATH).get("targetKubernetesVersion"), None);

    let plan = tf.config(&profile("test", "channel = \"Stable\"\ndisabled = true")).plan();
    plan.assert_changes(&[(ADDRESS, Action::Replace)]).apply();
    let bare = json!({ "channel": "Stable", "disabled": true });
    assert_eq!(settings(&cloud, PATH), bare);
    tf.assert_no_changes();

    tf.destroy();
    assert_eq!(cloud.get_opt(PATH), None);
}

#[test]
fn outside_changes_are_planned_away_and_a_trigger_is_no_change() {
    let Some((emulator, tf)) = in_process::on_emulator("rules = { refuse_read_only = true }")
    else {
        return;
    };
    emulator.create_fleet();
    tf.config(&profile("test", "channel = \"Stable\"\ndisabled = true")).apply();
    assert_eq!(tf.attributes(ADDRESS)["last_trigger_status"], Value::Null);

    emulator.post(&format!("{PATH}/generateUpdateRun"), Value::Null);
    tf.assert_no_changes();
    tf.edit("disabled = true", "").plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
    assert_eq!(settings(&emulator, PATH)["disabled"], false);
    let state = tf.attributes(ADDRESS);
    assert_eq!(state["last_trigger_status"], "Succeeded");
    assert_eq!(state["last_trigger_upgrade_versions"], json!(["1.33.2"]));

    // Other clients leave the two flags out, and a newer service may have more channels.
    emulator.put(PATH, json!({ "properties": { "channel": "Stable" } }));
    tf.assert_no_changes();
    emulator.tamper(PATH, json!({ "properties": { "channel": "Nightly", "disabled": true } }));
    tf.plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
    let repaired = settings(&emulator, PATH);
    assert_eq!([&repaired["channel"], &repaired["disabled"]], [&json!("Stable"), &json!(false)]);

    emulator.delete(PATH);
    tf.plan().assert_changes(&[(ADDRESS, Action::Create)]);
}

#[test]
fn every_channel_is_served_and_the_data_sources_show_it() {
    let Some((emulator, tf)) = in_process::on_emulator("page_size = 2") else { return };
    emulator.create_fleet();
    let channels = ["NodeImage", "Rapid", "SecurityPatch", "Stable"];
    let profiles = channels.map(|it| profile(&it.to_lowercase(), &format!("channel = {it:?}")));
    let refusal = tf.config(&profiles.concat()).plan_fails();
    refusal.assert_error_count(1).assert_error_on("SecurityPatch", "api_version");

    tf.env("AKSFLEET_API_VERSION", "2026-06-02-preview").apply();
    let status = json!({
        "lastTriggeredAt": "2026-06-01T00:00:00Z", "lastTriggerStatus": "Failed",
        "lastTriggerMessage": "No run was made.",
        "lastTriggerError": { "code": "NoMembers", "message": "The fleet is empty." },
    });
    let failed = json!({ "properties": { "autoUpgradeProfileStatus": status } });
    emulator.tamper("autoUpgradeProfiles/rapid", failed);
    tf.append(
        r#"
        data "aksfleet_auto_upgrade_profile" "one" {
          name                        = "rapid"
          kubernetes_fleet_manager_id = local.fleet_id
        }
        data "aksfleet_auto_upgrade_profiles" "all" {
          kubernetes_fleet_manager_id = local.fleet_id
        }"#,
    )
    .apply();
    let one = tf.attributes("data.aksfleet_auto_upgrade_profile.one");
    assert_eq!(one["last_triggered_at"], status["lastTriggeredAt"]);
    assert_eq!(one["last_trigger_message"], status["lastTriggerMessage"]);
    assert_eq!(one["last_trigger_error"]["code"], "NoMembers");
    assert_eq!(one["etag"], emulator.get("autoUpgradeProfiles/rapid")["eTag"]);
    let all = tf.attributes("data.aksfleet_auto_upgrade_profiles.all");
    let listed = all["auto_upgrade_profiles"].as_array().unwrap();
    assert_eq!(listed.iter().map(|it| &it["channel"]).collect::<Vec<_>>(), channels);
}

#[test]
fn mistakes_are_refused_offline_and_unknown_values_pass() {
    let Some(tf) = in_process::offline() else { return };
    let target = |version: &str| {
        format!("channel = \"TargetKubernetesVersion\"\ntarget_kubernetes_version = {version}")
    };
    let stable = |rest: &str| format!("channel = \"Stable\"\n{rest}");
    let strategy = |id: String| stable(&format!("fleet_update_strategy_id = {id:?}"));
    let cases = [
        (r#"channel = "Stabel""#.into(), "Stabel", r#"Did you mean "Stable""#),
        (target("null"), "= null", "needs a target_kubernetes_version"),
        (target("\"1.33.2\""), "1.33.2", r#"Write "1.33""#),
        (target("1.30"), "1.30", "put it in quotes"),
        (stable(r#"target_kubernetes_version = "1.32""#), "1.32", "and not Stable"),
        (stable("long_term_support = true"), "long_term_support", "and not Stable"),
        (stable(r#"node_image_selection { type = "Custom" }"#), "Custom", "Latest or Consistent"),
        (strategy(fleet_id("other") + "/updateStrategies/s"), "other", "It must be in"),
        (strategy(cluster_id("a")), "managedClusters", "It is the id of a"),
    ];
    let refused = cases.iter().enumerate().map(|(n, case)| profile(&format!("p{n}"), &case.0));
    tf.config(&refused.collect::<String>())
        .append("variable \"later\" {}")
        .append(&profile("a", &target("var.later")))
        .append(&profile("b", "channel = var.later\nlong_term_support = true"))
        .append(&profile("c", &stable("long_term_support = var.later")))
        .append(&profile(
            "d",
            "channel = \"NodeImage\"\nnode_image_selection { type = \"Latest\" }",
        ));
    let output = tf.validate();
    output.assert_error_count(cases.len()).assert_warning("chooses its own images");
    for (_, source, text) in cases {
        output.assert_error_on(source, text);
    }
}
