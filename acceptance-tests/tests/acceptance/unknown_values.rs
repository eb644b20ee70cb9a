//! Any value may be unknown at plan time.

use acceptance_tests::*;

use crate::WHOLE_FLEET;

/// `terraform_data.later.output` is unknown until apply, and again whenever `round` changes.
const LATER: &str = r#"
resource "terraform_data" "later" {
  input = { yes = true, round = 1 }
}
locals {
  yes = terraform_data.later.output.yes
}"#;

/// The configuration with every argument made unknown.
fn with_unknown_arguments(config: &str) -> String {
    let lines = config.lines().map(|line| match line.split_once(" = ") {
        Some((name, value)) if !name.contains("depends_on") => {
            format!("{name} = local.yes ? {value} : null\n")
        }
        _ => format!("{line}\n"),
    });
    lines.collect()
}

/// The configuration with every nested block made a `dynamic` one of unknown length.
fn with_unknown_blocks(config: &str) -> String {
    let mut out = String::new();
    for line in config.replace(" {}", " {\n  }").lines() {
        let is_nested = line.starts_with(' ');
        out += &match line.trim().strip_suffix(" {") {
            Some(name) if is_nested => {
                format!("dynamic {name:?} {{\nfor_each = local.yes ? [1] : []\ncontent {{\n")
            }
            _ if is_nested && line.trim() == "}" => "}\n}\n".to_owned(),
            _ => format!("{line}\n"),
        };
    }
    out
}

/// Applies `config`, and checks that the plain form finds nothing to change.
fn assert_means_the_whole_fleet(tf: &Workspace, config: &str) {
    tf.config(config).append(LATER).converge();
    tf.config(WHOLE_FLEET).append(LATER).assert_no_changes();
}

#[test]
fn every_argument() {
    let Some((_cloud, tf)) = on_any_cloud() else { return };
    assert_means_the_whole_fleet(&tf, &with_unknown_arguments(WHOLE_FLEET));
}

#[test]
fn every_block() {
    let Some((_cloud, tf)) = on_any_cloud() else { return };
    assert_means_the_whole_fleet(&tf, &with_unknown_blocks(WHOLE_FLEET));
}

#[test]
fn a_value_that_turns_out_the_same_sends_nothing() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(WHOLE_FLEET).append(LATER);
    for value in ["\"Hub\"", "{ env = \"dev\" }", "3", "\"1.33.2\"", "\"1024Mi\"", "\"PickAll\""] {
        tf.edit(&format!("= {value}"), &format!("= local.yes ? {value} : null"));
    }
    tf.apply();
    emulator.clear_requests();

    let plan = tf.edit("round = 1", "round = 2").plan();
    assert!(plan.changes().values().all(|action| *action == Action::Update), "{}", plan.text());
    assert_eq!(plan.changes().len(), 6);
    plan.apply();
    emulator.assert_no_writes();
    tf.assert_no_changes();
}

#[test]
fn a_hub_that_turns_out_different_stops_the_apply() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(HUB_FLEET).append(LATER);
    tf.edit("hub_profile {}", "hub_profile { dns_prefix = local.yes ? \"a\" : \"b\" }").apply();
    emulator.clear_requests();
    tf.edit("yes = true", "yes = false").apply_fails().assert_error("The hub cannot be changed");
    emulator.assert_no_writes();
}

#[test]
fn the_providers_own_settings() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let other = SUBSCRIPTION_ID.replace("0001", "000f");
    tf.config(FLEET).append(LATER).append(&format!(
        r#"provider "aksfleet" {{
             subscription_id = local.yes ? "{other}" : null
             api_version     = local.yes ? "{PREVIEW_API_VERSION}" : null
             default_tags    = local.yes ? {{ owner = "platform" }} : null
           }}"#
    ));
    let plan = tf.plan();
    assert!(emulator.requests().is_empty());
    plan.apply();
    let fleet = emulator.get(&emulator.fleet_id().replace(SUBSCRIPTION_ID, &other));
    assert_eq!(fleet["tags"], json!({ "owner": "platform" }));
    tf.assert_no_changes();

    emulator.clear_requests();
    let plan = tf.edit("round = 1", "round = 2").plan();
    plan.assert_warning("Not refreshed");
    plan.apply();
    emulator.assert_no_writes();
}
