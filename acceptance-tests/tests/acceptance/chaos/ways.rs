//! Each way of writing a gated upgrade, put through the same [`rollout`] chaos.

use super::rollout::{self, Request, Way};

#[test]
fn a_run_upgrades_nothing_unasked() {
    let way = Way { config: run_and_approvals, targets: &["may"], can_pause: false };
    rollout::assert_survives("chaos in a run", way);
}

fn run_and_approvals(request: &Request) -> String {
    let mut config = r#"
        resource "aksfleet_update_run" "test" {
          name                        = "test"
          kubernetes_fleet_manager_id = local.fleet_id
          fleet_update_strategy_id    = aksfleet_update_strategy.test.id
          managed_cluster_update {
            upgrade { type = "NodeImageOnly" }
          }
        }"#
    .to_owned();
    if request.is_withdrawn {
        return config;
    }
    config += &r#"
        resource "aksfleet_update_run_execution" "test" {
          update_run_id = aksfleet_update_run.test.id
          triggers      = { stops = STOPS }
        }"#
    .replace("STOPS", &request.stops.to_string());
    let mut previous = "aksfleet_update_run_execution.test".to_owned();
    for (_, stage) in &request.approved {
        config += &format!(
            r#"
            resource "aksfleet_gate_approval" "{stage}" {{
              update_run_id = {previous}.update_run_id
              stage         = "{stage}"
              timing        = "Before"
            }}"#
        );
        previous = format!("aksfleet_gate_approval.{stage}");
    }
    config
}

#[test]
fn an_upgrade_of_node_images_upgrades_nothing_unasked() {
    let config = |request: &Request| upgrade(r#"revision = "may""#, request);
    let way = Way { config, targets: &["may"], can_pause: true };
    rollout::assert_survives("chaos in an upgrade of node images", way);
}

#[test]
fn an_upgrade_of_two_hops_upgrades_nothing_unasked() {
    let config = |request: &Request| upgrade(r#"kubernetes_version = "1.34""#, request);
    let way = Way { config, targets: &["1.33", "1.34"], can_pause: true };
    rollout::assert_survives("chaos in an upgrade of two hops", way);
}

fn upgrade(wanted: &str, Request { approved, stops, is_paused, .. }: &Request) -> String {
    let approve = |(target, stage): &(&str, &str)| {
        format!("approve {{\ntarget = {target:?}\nstage = {stage:?}\ntiming = \"Before\"\n}}\n")
    };
    format!(
        r#"resource "aksfleet_upgrade" "test" {{
          name                        = "test"
          kubernetes_fleet_manager_id = local.fleet_id
          fleet_update_strategy_id    = aksfleet_update_strategy.test.id
          paused                      = {is_paused}
          triggers                    = {{ stops = {stops} }}
          {wanted}
          {}
        }}"#,
        String::from_iter(approved.iter().map(approve))
    )
}
