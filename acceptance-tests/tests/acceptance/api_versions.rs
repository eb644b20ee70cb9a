//! API versions that lack features, or hide what a newer one has stored.

use acceptance_tests::*;

const PREVIEW: &str = "2026-06-02-preview";
const STRATEGY: &str = r#"
resource "aksfleet_update_strategy" "s" {
  name                        = "s"
  kubernetes_fleet_manager_id = local.fleet_id
  stage {
    name                        = "one"
    after_stage_wait_in_seconds = 1
    group { name = "g" }
  }
}"#;
const PROFILE: &str = r#"
resource "aksfleet_auto_upgrade_profile" "p" {
  name                        = "p"
  kubernetes_fleet_manager_id = local.fleet_id
  channel                     = "Stable"
}"#;

/// A strategy to which someone else has added a selector, and an edit of ours that is not applied.
fn with_hidden_selector() -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = in_process::on_emulator("")?;
    emulator.create_fleet();
    tf.config(STRATEGY).apply();
    let group = json!({ "name": "g", "memberSelector": { "byLabel": "env=dev" } });
    let stage = json!({ "name": "one", "afterStageWaitInSeconds": 1, "groups": [group] });
    let stages = json!({ "properties": { "strategy": { "stages": [stage] } } });
    emulator.tamper("updateStrategies/s", stages).clear_requests();
    tf.edit("= 1", "= 2");
    Some((emulator, tf))
}

fn refuse_preview(emulator: &Emulator, message: &str) {
    // The update's second read is the one on the preview version.
    emulator.fault(json!({
        "effect": "error", "status": 400, "code": "NoRegisteredProviderFound", "message": message,
        "method": "GET", "path": "*/updateStrategies/s", "skip": 1, "count": 1,
    }));
}

#[test]
fn a_write_never_drops_what_a_newer_version_stored() {
    let Some((emulator, tf)) = with_hidden_selector() else { return };
    (tf.apply_fails().assert_error("settings that the API version hides"))
        .and("stage[0].group[0].member_selector")
        .and(PREVIEW);
    emulator.assert_no_writes();

    tf.preview().edit(r#"{ name = "g" }"#, "{\nname = \"g\"\nmember_selector = \"env=dev\"\n}");
    tf.converge();
    assert!(json!(emulator.objects()).to_string().contains("env=dev"));
}

#[test]
fn a_retired_preview_gives_way_to_the_newest_version_that_azure_lists() {
    let Some((emulator, tf)) = with_hidden_selector() else { return };
    emulator.scenario("extra_api_versions = ['2027-01-01-preview']");
    let plan = tf.plan();
    refuse_preview(&emulator, &format!("No {PREVIEW}. Use '2026-06-01, 2027-01-01-preview'."));
    plan.try_apply().assert_error("settings that the API version hides");
    emulator.assert_faults_fired().assert_no_writes();
}

#[test]
fn a_cloud_with_no_preview_still_takes_updates() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    tf.config(STRATEGY).apply();
    let plan = tf.edit("= 1", "= 2").plan();
    refuse_preview(&emulator, &format!("No {PREVIEW}. Use '2025-03-01, 2026-06-01'."));
    plan.apply();
    assert_eq!(emulator.assert_faults_fired().writes().last().unwrap().method, "PUT");
    tf.assert_no_changes();
}

#[test]
fn an_old_version_keeps_a_members_labels() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    tf.env("AKSFLEET_API_VERSION", "2025-03-01").config(
        r#"resource "aksfleet_member" "a" {
             name                  = "a"
             kubernetes_fleet_id   = local.fleet_id
             kubernetes_cluster_id = local.cluster_ids[0]
             group                 = "first"
           }"#,
    );
    tf.apply();
    tf.edit("first", "second").converge();
    emulator.patch("members/a", json!({ "properties": { "labels": { "env": "dev" } } }));
    tf.edit("second", "third").apply_fails().assert_error("labels").and("\"2026-06-01\"");
}

#[test]
fn every_stable_version_builds_and_destroys_what_it_has() {
    for version in ["2023-10-15", "2024-04-01", "2025-03-01"] {
        let Some((emulator, tf)) = in_process::on_emulator("") else { return };
        let hub = "hub_profile {\n api_server_access_profile { enable_private_cluster = false }\n}";
        tf.env("AKSFLEET_API_VERSION", version).config(FLEET).edit("\n}", &format!("\n{hub}\n}}"));
        let children = [STRATEGY, if version == "2025-03-01" { PROFILE } else { "" }].concat();
        tf.append(&children.replace("local.fleet_id", "aksfleet_fleet.test.id")).converge();
        let sent: Vec<_> = emulator.writes().into_iter().map(|it| it.body).collect();
        assert!(!json!(sent).to_string().contains("false"), "{sent:?}");
        tf.destroy();
        assert_eq!(emulator.objects(), [Value::Null; 0]);
    }
}

#[test]
fn a_newer_feature_is_named_in_the_plan() {
    let Some((_emulator, tf)) = in_process::on_emulator("") else { return };
    tf.env("AKSFLEET_API_VERSION", "2024-04-01");
    tf.config(PROFILE).plan_fails().assert_error("aksfleet_auto_upgrade_profile").and("2025-03-01");
    tf.config(STRATEGY).edit("group {", "before_gate {}\ngroup {");
    tf.plan_fails().assert_error("stage[0].before_gate").and("\"2026-06-01\"");

    tf.env("AKSFLEET_API_VERSION", "2026-02-01-preview").plan().assert_no_warnings();
    tf.edit("before_gate {}", "max_allowed_failures = 1");
    tf.plan().assert_warning("A newer API version may be needed").and(PREVIEW);
}
