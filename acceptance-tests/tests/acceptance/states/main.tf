# The configuration that wrote the states beside it. Releases must go on accepting it, so a block
# here never changes. A new resource type adds one, named `test`.

provider "aksfleet" {
  api_version  = "2026-06-02-preview"
  default_tags = { managed-by = "terraform" }
}

locals {
  providers = "/subscriptions/${local.subscription_id}/resourceGroups/shared/providers"
}

resource "aksfleet_fleet" "test" {
  name                = local.fleet_name
  resource_group_name = local.resource_group_name
  location            = "West Europe"
  force_destroy       = true
  tags                = { Team = "platform" }

  identity {
    type         = "UserAssigned"
    identity_ids = ["${local.providers}/Microsoft.ManagedIdentity/userAssignedIdentities/fleet"]
  }
  hub_profile {
    dns_prefix = "Hub"

    agent_profile {
      vm_size   = "Standard_DS3_v2"
      subnet_id = "${local.providers}/Microsoft.Network/virtualNetworks/net/subnets/nodes"
    }
    api_server_access_profile {
      enable_private_cluster  = true
      enable_vnet_integration = true
      subnet_id               = "${local.providers}/Microsoft.Network/virtualNetworks/net/subnets/api"
    }
  }
  timeouts {
    create = "2h"
  }
}

resource "aksfleet_member" "test" {
  name                  = "one"
  kubernetes_fleet_id   = aksfleet_fleet.test.id
  kubernetes_cluster_id = local.cluster_ids[0]
  group                 = "canary"
  labels                = { env = "dev" }
  reconcile_triggers    = { identity = "1" }
}

resource "aksfleet_member_taint" "test" {
  member_id = aksfleet_member.test.id
  key       = "example.com/gpu"
  value     = "a100"
}

resource "aksfleet_update_strategy" "test" {
  name                        = "staged"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id

  stage {
    name                        = "first"
    after_stage_wait_in_seconds = 60
    max_concurrency             = 3
    max_allowed_failures        = "10%"
    member_selector             = "env in (dev, test)"

    before_gate {
      type       = "ScheduledStart"
      start_day  = "Monday"
      start_time = "09:00"
      utc_offset = "+01:00"
    }
    group {
      name            = "canary"
      max_concurrency = "50%"

      after_gate {}
    }
  }
}

resource "aksfleet_auto_upgrade_profile" "test" {
  name                        = "patches"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  fleet_update_strategy_id    = aksfleet_update_strategy.test.id
  channel                     = "TargetKubernetesVersion"
  target_kubernetes_version   = "1.33"
  long_term_support           = true
  disabled                    = true

  node_image_selection {
    type = "Latest"
  }
}

resource "aksfleet_update_run" "test" {
  name                        = "next"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id

  managed_cluster_update {
    upgrade {
      type               = "Full"
      kubernetes_version = "1.33.2"
    }
    node_image_selection {
      type = "Consistent"
    }
  }
  stage {
    name                        = "first"
    after_stage_wait_in_seconds = 60

    before_gate {
      display_name = "Change board"
    }
    after_gate {
      display_name = "Sign-off"
    }
    group {
      name = "canary"
    }
  }

  depends_on = [aksfleet_member.test]
}

resource "aksfleet_update_run_execution" "test" {
  update_run_id = aksfleet_update_run.test.id
  triggers      = { attempt = "1" }

  skip {
    type = "AfterStageWait"
    name = "first"
  }
}

resource "aksfleet_gate_approval" "test" {
  update_run_id        = aksfleet_update_run_execution.test.update_run_id
  stage                = "first"
  timing               = "Before"
  display_name         = "Change board"
  allow_failed_members = true
}

resource "aksfleet_managed_namespace" "test" {
  name                        = "team"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  adoption_policy             = "IfIdentical"
  delete_policy               = "Delete"
  labels                      = { team = "payments" }
  annotations                 = { "example.com/owner" = "Payments" }

  default_resource_quota {
    cpu_request    = "0.5"
    cpu_limit      = "2"
    memory_request = "1024Mi"
    memory_limit   = "2Gi"
  }
  default_network_policy {
    ingress = "AllowSameNamespace"
  }
  placement {
    type = "PickAll"

    cluster_selector {
      match_labels = { env = "dev" }

      label_expression {
        key      = "tier"
        operator = "NotIn"
        values   = ["gold"]
      }
      property_expression {
        name     = "kubernetes-fleet.io/node-count"
        operator = "Ge"
        values   = ["3"]
      }
    }
    toleration {
      key      = "example.com/gpu"
      operator = "Exists"
    }
    rollout_strategy {
      type                         = "External"
      cluster_update_strategy_name = "staged"
    }
  }

  depends_on = [aksfleet_member.test]
}

resource "aksfleet_cluster_mesh_profile" "test" {
  name                        = "mesh"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  member_selector             = "env=dev"

  depends_on = [aksfleet_member.test]
}

resource "aksfleet_placement" "test" {
  name                        = "shop"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  max_removals                = 1
  triggers                    = { release = "1" }

  resource_selector {
    api_version     = "v1"
    kind            = "Namespace"
    name            = "shop"
    selection_scope = "NamespaceOnly"
  }
  placement {
    type               = "PickN"
    number_of_clusters = 1

    cluster_selector {
      match_labels = { env = "dev" }
    }
    toleration {
      operator = "Exists"
    }
    preference {
      weight = 50

      property_sorter {
        name       = "kubernetes-fleet.io/node-count"
        sort_order = "Descending"
      }
    }
    topology_spread {
      topology_key = "fleet.azure.com/location"
    }
  }
  rolling_update {
    max_unavailable = 1
  }
  apply_strategy {
    when_to_take_over = "Never"
  }

  depends_on = [aksfleet_member.test]
}

resource "aksfleet_override" "test" {
  name                        = "replicas"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  namespace                   = "shop"
  placement_name              = "shop"

  resource_selector {
    api_version = "apps/v1"
    kind        = "Deployment"
    name        = "web"
  }
  rule {
    all_clusters = true

    patch {
      op    = "replace"
      path  = "/spec/replicas"
      value = jsonencode(6)
    }
  }
  rule {
    delete = true

    cluster_selector {
      match_labels = { size = "small" }
    }
  }
}

resource "aksfleet_upgrade" "test" {
  name                        = "monthly"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  revision                    = "2026-12"
  on_blocked                  = "skip"
  max_wait                    = "50m"
  triggers                    = { attempt = "1" }

  node_image_selection {
    type = "Latest"
  }
  stage {
    name = "first"

    before_gate {
      display_name = "Change board"
    }
    group {
      name = "canary"
    }
  }
  approve {
    target = "2026-12"
    stage  = "first"
    timing = "Before"
  }
  skip {
    target = "2026-12"
    type   = "AfterStageWait"
    name   = "first"
  }

  depends_on = [aksfleet_gate_approval.test]
}

resource "aksfleet_placement_strategy" "test" {
  name                        = "rings"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  namespace                   = "shop"

  stage {
    name                        = "first"
    max_concurrency             = "50%"
    after_stage_wait_in_seconds = 1

    cluster_selector {
      match_labels = { env = "dev" }
    }
    before_gate {}
  }
}

resource "aksfleet_placement" "released" {
  name                        = "web"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  namespace                   = "shop"

  resource_selector {
    api_version = "apps/v1"
    kind        = "Deployment"
    name        = "web"
  }
  placement {
    type = "PickAll"

    toleration {
      operator = "Exists"
    }
    rollout_strategy {
      type = "External"
    }
  }

  depends_on = [aksfleet_placement.test]
}

resource "aksfleet_release" "test" {
  name                  = "web"
  placement_id          = aksfleet_placement.released.id
  placement_strategy_id = aksfleet_placement_strategy.test.id
  revision              = "v1"
  max_wait              = "50m"
  triggers              = { attempt = "1" }

  approve {
    target    = "v1"
    stage     = "first"
    timing    = "Before"
    reference = "CHG-1"
  }
}

resource "aksfleet_member_drain" "test" {
  member_id = aksfleet_member.test.id

  depends_on = [aksfleet_release.test]
}

resource "aksfleet_membership" "test" {
  name                        = "rest"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  max_removals                = 2
  adopt_existing              = true

  members = {
    two   = { kubernetes_cluster_id = local.cluster_ids[1] }
    three = { kubernetes_cluster_id = local.cluster_ids[2], group = "late", labels = { env = "prod" } }
  }

  depends_on = [aksfleet_upgrade.test, aksfleet_member_drain.test]
}
