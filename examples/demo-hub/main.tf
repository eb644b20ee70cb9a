terraform {
  required_providers {
    aksfleet = {
      source = "terraform.local/aksfleet/aksfleet"
    }
  }
}

provider "aksfleet" {}

variable "region" {
  description = "The region whose clusters run the shop."
  type        = string
  default     = "europe"
}

locals {
  # The emulator's subscription. Any cluster that is named in it exists.
  resource_group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-demo"

  regions = { dublin = "europe", paris = "europe", iowa = "america", texas = "america" }
}

resource "aksfleet_fleet" "demo" {
  name                = "demo"
  resource_group_name = "rg-demo"
  location            = "West Europe"

  identity {
    type = "SystemAssigned"
  }

  hub_profile {}
}

resource "aksfleet_member" "all" {
  for_each = local.regions

  name                  = each.key
  kubernetes_fleet_id   = aksfleet_fleet.demo.id
  kubernetes_cluster_id = "${local.resource_group}/providers/Microsoft.ContainerService/managedClusters/${each.key}"
  labels                = { region = each.value }
}

resource "aksfleet_placement" "shop" {
  name                        = "shop"
  kubernetes_fleet_manager_id = aksfleet_fleet.demo.id

  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = "shop"
  }

  placement {
    type = "PickAll"

    cluster_selector {
      match_labels = { region = var.region }
    }
  }

  depends_on = [aksfleet_member.all]
}

output "status" {
  value = "${aksfleet_placement.shop.state} on: ${join(", ", aksfleet_placement.shop.cluster_names)}"
}
