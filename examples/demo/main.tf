terraform {
  required_providers {
    aksfleet = {
      source = "terraform.local/aksfleet/aksfleet"
    }
  }
}

provider "aksfleet" {}

locals {
  # The emulator's subscription. Any cluster that is named in it exists.
  resource_group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-demo"

  # Each member's name, with its ring.
  rings = merge([
    for ring, size in { canary = 2, staging = 4, prod = 24 } :
    { for number in range(size) : format("%s-%02d", ring, number + 1) => ring }
  ]...)
}

resource "aksfleet_fleet" "demo" {
  name                = "demo"
  resource_group_name = "rg-demo"
  location            = "West Europe"
}

resource "aksfleet_member" "all" {
  for_each = local.rings

  name                  = each.key
  kubernetes_fleet_id   = aksfleet_fleet.demo.id
  kubernetes_cluster_id = "${local.resource_group}/providers/Microsoft.ContainerService/managedClusters/aks-${each.key}"
  group                 = each.value
}
