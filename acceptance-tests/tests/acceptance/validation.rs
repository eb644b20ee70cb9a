//! What `validate` refuses: with no credentials, all at once, each on its own line.
//!
//! A comment `#! text` marks a line that must get an error with that text. No other line may.

use acceptance_tests::*;

#[track_caller]
fn assert_refuses_the_marked_lines(config: &str) {
    let Some(tf) = in_process::offline() else { return };
    assert_marked(config, &tf.config(config).validate());
}

/// For what Azure may have stored, which `validate` only warns of.
#[track_caller]
fn assert_the_plan_refuses_the_marked_lines(config: &str) {
    let Some((_emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(config).validate().assert_success().assert_warning("The plan fails, unless");
    assert_marked(config, &tf.plan_fails());
}

#[track_caller]
fn assert_marked(config: &str, output: &Output) {
    let marked: Vec<_> =
        config.lines().filter_map(|line| Some((line, line.split_once("#! ")?.1))).collect();
    for (line, text) in &marked {
        output.assert_error_on(line, text);
    }
    output.assert_error_count(marked.len());
}

#[test]
fn fleets() {
    assert_refuses_the_marked_lines(
        r#"
        locals {
          group = "/subscriptions/${local.subscription_id}/resourceGroups/rg/providers"
          net   = "${local.group}/Microsoft.Network/virtualNetworks"
        }
        resource "aksfleet_fleet" "a" {
          name                = "My_Fleet" #! Did you mean "my-fleet"?
          resource_group_name = "rg." #! no full stop at the end
          location            = "" #! an Azure region
          tags = {
            "a/b" = "x" #! none of
            long  = format("%0257d", 0) #! 0 to 256 characters
            Env   = "a"
            env   = "b" #! Azure ignores letter case
          }
          identity {
            type = "SystemAsigned" #! Did you mean "SystemAssigned"?
          }
          hub_profile {
            dns_prefix = "hub-" #! no hyphen at either end
            agent_profile {
              subnet_id = local.fleet_id #! It is the id of a Microsoft.ContainerService/fleets
            }
          }
          timeouts {
            create = "30" #! not a positive duration
          }
        }
        resource "aksfleet_fleet" "b" {
          name                = format("%064d", 0) #! 1 to 63
          resource_group_name = "rg"
          location            = "westeurope"
          tags                = { for n in range(51) : n => n } #! the limit is 50
          identity {
            type         = "UserAssigned"
            identity_ids = [] #! at least one id
          }
          hub_profile {
            agent_profile { subnet_id = "${local.net}/a/subnets/nodes" }
            api_server_access_profile {
              enable_vnet_integration = true #! needs subnet_id here
            }
          }
        }
        resource "aksfleet_fleet" "c" {
          name                = "c"
          resource_group_name = "rg"
          location            = "westeurope"
          identity {
            type         = "SystemAssigned"
            identity_ids = ["${local.group}/Microsoft.ManagedIdentity/userAssignedIdentities/a"] #! needs type
          }
          hub_profile {
            agent_profile { subnet_id = "${local.net}/a/subnets/nodes" }
            api_server_access_profile {
              subnet_id = "${local.net}/a/subnets/api" #! only with enable_vnet_integration
            }
          }
        }
        resource "aksfleet_fleet" "d" {
          name                = "d"
          resource_group_name = "rg"
          location            = "westeurope"
          hub_profile {
            agent_profile { subnet_id = "${local.net}/a/subnets/nodes" }
            api_server_access_profile {
              enable_vnet_integration = true
              subnet_id               = "${local.net}/b/subnets/api" #! in the virtual network of
            }
          }
        }
        resource "aksfleet_fleet" "e" {
          name                = "e"
          resource_group_name = "rg"
          location            = "westeurope"
          hub_profile {
            api_server_access_profile {
              enable_vnet_integration = true
              subnet_id               = "${local.net}/a/subnets/api" #! needs agent_profile.subnet_id
            }
          }
        }"#,
    );
}

#[test]
fn members() {
    assert_refuses_the_marked_lines(
        r#"
        resource "aksfleet_member" "a" {
          name                  = format("%051d", 0) #! 1 to 50
          kubernetes_fleet_id   = local.cluster_ids[0] #! Microsoft.ContainerService/fleets/<name>
          kubernetes_cluster_id = "aks-prod" #! Microsoft.Kubernetes/connectedClusters/<name>
          group                 = "" #! lower-case letters
          labels = {
            "bad key"                  = "a" #! key
            value                      = "not valid" #! value
            "fleet.azure.com/location" = "a" #! the service's to set
          }
        }
        data "aksfleet_member" "a" {
          name                = "../a" #! lower-case letters
          kubernetes_fleet_id = "${local.fleet_id}?api-version=1" #! The expected form is
        }"#,
    );
}

#[test]
fn stages() {
    assert_refuses_the_marked_lines(
        r#"
        resource "aksfleet_update_strategy" "a" {
          name                        = "a"
          kubernetes_fleet_manager_id = local.fleet_id
          stage {
            name                        = "one"
            after_stage_wait_in_seconds = 1.5 #! 1.5 is not a whole number
            max_concurrency             = 51 #! 50
            max_allowed_failures        = "101%" #! 100%
            member_selector             = "" #! empty
            group {
              name                 = "canary"
              max_concurrency      = 0 #! from 1
              max_allowed_failures = 0.5 #! whole number
              member_selector      = "env in (a" #! selector
            }
            before_gate {
              type         = "Aproval" #! Did you mean "Approval"?
              display_name = "" #! 1 to 100 characters
            }
            after_gate {
              type = "ScheduledStart" #! is not Approval
            }
          }
          stage {
            name                        = "one" #! already a stage named "one"
            after_stage_wait_in_seconds = -1 #! from 0 to 2147483647
            max_concurrency             = 2
            group {
              name            = "canary" #! already a group named "canary"
              max_concurrency = 3 #! may not be above its stage's
            }
            before_gate {
              start_day = "Monday" #! needs type = "ScheduledStart"
            }
            before_gate {
              type       = "ScheduledStart"
              start_day  = "Mondy" #! Did you mean "Monday"?
              start_time = "24:00" #! 23:59
              utc_offset = "01:00" #! with its sign
            }
            before_gate { #! needs utc_offset
              type       = "ScheduledStart"
              start_day  = "Monday"
              start_time = "01:00"
            }
          }
          stage { #! at least one group block
            name = "three"
          }
          stage { #! the limit is 50
            name = "four"
            dynamic "group" {
              for_each = range(51)
              content { name = "g${group.key}" }
            }
          }
        }"#,
    );
}

#[test]
fn runs() {
    assert_refuses_the_marked_lines(
        r#"
        resource "aksfleet_update_run" "a" {
          name                        = "a"
          kubernetes_fleet_manager_id = local.fleet_id
          fleet_update_strategy_id    = "${local.fleet_id}/updateStrategies/a" #! not both
          stage {
            name = "a"
            group { name = "a" }
          }
          managed_cluster_update {
            upgrade {
              type               = "NodeImageOnly"
              kubernetes_version = "1.33.2" #! takes no kubernetes_version
            }
            node_image_selection { type = "Custom" } #! at least one image
          }
        }
        resource "aksfleet_update_run" "b" {
          name                        = "b"
          kubernetes_fleet_manager_id = local.fleet_id
          fleet_update_strategy_id    = "${local.fleet_id}x/updateStrategies/a" #! It must be in
          managed_cluster_update {
            upgrade { type = "Full" } #! needs a kubernetes_version
            node_image_selection {
              type                       = "Latest"
              custom_node_image_versions = ["AKSUbuntu-2204-202605.05.0"] #! needs type = "Custom"
            }
          }
        }
        resource "aksfleet_update_run" "c" {
          name                        = "c"
          kubernetes_fleet_manager_id = local.fleet_id
          managed_cluster_update {
            upgrade {
              type               = "Full"
              kubernetes_version = "latest" #! version
            }
            node_image_selection {
              type = "Custom"
              custom_node_image_versions = [
                "AKSUbuntu-2204-202605.05.0",
                "AKSUbuntu-2204-202606.01.0", #! one for each family
              ]
            }
          }
        }"#,
    );
}

#[test]
fn namespaces() {
    assert_refuses_the_marked_lines(
        r#"
        resource "aksfleet_managed_namespace" "a" {
          name                        = "a"
          kubernetes_fleet_manager_id = local.fleet_id
          adoption_policy             = "Sometimes" #! Never, IfIdentical or Always
        }"#,
    );
    assert_the_plan_refuses_the_marked_lines(
        r#"
        resource "aksfleet_managed_namespace" "a" {
          name                        = "a"
          kubernetes_fleet_manager_id = local.fleet_id
          annotations                 = { "a/b/c" = "x" } #! key
          default_resource_quota {
            cpu_request    = "-1" #! may not be negative
            cpu_limit      = "2 cores" #! unknown suffix "cores"
            memory_request = "1025Mi" #! may not be above memory_limit
            memory_limit   = "1Gi"
          }
          default_network_policy {
            ingress = "Deny" #! AllowAll, DenyAll or AllowSameNamespace
          }
          placement {
            type          = "PickAll"
            cluster_names = ["a"] #! needs type = "PickFixed"
            cluster_selector {} #! would match every member
            cluster_selector { match_labels = { env = null } } #! would match every member
            cluster_selector {
              label_expression {
                key      = "tier"
                operator = "In"
                values   = [] #! at least one value
              }
              label_expression {
                key      = "tier"
                operator = "Exists"
                values   = ["a"] #! takes no values
              }
              property_expression {
                name     = "cores"
                operator = "Gt"
                values   = [1, 2] #! exactly one value
              }
              property_expression {
                name     = "nodes"
                operator = "Gt"
                values   = [5]
              }
              property_expression {
                name     = "nodes"
                operator = "Lt"
                values   = [3] #! No value of "nodes"
              }
            }
            toleration { value = "a" } #! Equal needs a key
            toleration {
              operator = "Exists"
              value    = "a" #! Exists takes no value
            }
            toleration { key = "gpu" }
            toleration { key = "gpu" } #! already there
            rollout_strategy { type = "External" } #! needs cluster_update_strategy_name
          }
        }
        resource "aksfleet_managed_namespace" "b" {
          name                        = "b"
          kubernetes_fleet_manager_id = local.fleet_id
          placement {
            type          = "PickFixed"
            cluster_names = [] #! may not be empty
            toleration { key = "gpu" } #! needs type = "PickAll"
            cluster_selector { match_labels = { a = "b" } } #! needs type = "PickAll"
          }
        }
        resource "aksfleet_managed_namespace" "several" {
          name                        = "several"
          kubernetes_fleet_manager_id = local.fleet_id
          placement {
            type          = "PickFixed"
            cluster_names = ["a"]
            toleration { operator = "Exists" } #! needs type = "PickAll"
            toleration { key = "spot" }
            cluster_selector { match_labels = { c = "d" } } #! needs type = "PickAll"
            cluster_selector { match_labels = { e = "f" } }
          }
        }
        resource "aksfleet_managed_namespace" "c" {
          name                        = "c"
          kubernetes_fleet_manager_id = local.fleet_id
          placement {
            type          = "PickFixed"
            cluster_names = ["a", "b", "a"] #! Name each member once
          }
        }
        resource "aksfleet_managed_namespace" "d" {
          name                        = "d"
          kubernetes_fleet_manager_id = local.fleet_id
          placement {
            type          = "PickFixed"
            cluster_names = [for n in range(101) : "m${n}"] #! the limit is 100
          }
        }"#,
    );
}

#[test]
fn the_provider_block() {
    assert_refuses_the_marked_lines(&format!(
        r#"
        provider "aksfleet" {{
          environment  = "mars" #! public
          api_version  = "latest" #! 2026-06-01
          default_tags = {{ "a?" = "b" }} #! none of
        }}
        {FLEET}"#
    ));
}

#[test]
fn a_right_configuration_passes_with_no_warning() {
    let Some(tf) = offline() else { return };
    tf.config(crate::WHOLE_FLEET).validate().assert_success().assert_no_warnings();
}
