//! Each way of writing a gated upgrade, put through the same [`rollout`] chaos.

use super::rollout::{self, Request};

#[test]
fn a_run_upgrades_nothing_unasked() {
    rollout::assert_survives("chaos in a run", run_and_approvals);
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
        }
        resource "aksfleet_update_run_execution" "test" {
          update_run_id = aksfleet_update_run.test.id
        }"#
    .to_owned();
    let mut previous = "aksfleet_update_run_execution.test".to_owned();
    for stage in request.approved {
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
fn an_upgrade_upgrades_nothing_unasked() {
    rollout::assert_survives("chaos in an upgrade", upgrade);
}

fn upgrade(request: &Request) -> String {
    let approve = |stage| {
        format!("approve {{\ntarget = \"may\"\nstage = {stage:?}\ntiming = \"Before\"\n}}\n")
    };
    format!(
        r#"resource "aksfleet_upgrade" "test" {{
          name                        = "test"
          kubernetes_fleet_manager_id = local.fleet_id
          fleet_update_strategy_id    = aksfleet_update_strategy.test.id
          revision                    = "may"
          triggers                    = {{ stops = {} }}
          {}
        }}"#,
        request.stops,
        String::from_iter(request.approved.iter().map(approve))
    )
}
