terraform {
  required_providers {
    aksfleet = {
      source = "terraform.local/aksfleet/aksfleet"
    }
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "~> 3.1"
    }
  }
}

provider "aksfleet" {}

resource "aksfleet_fleet" "storefront" {
  name                = "storefront"
  resource_group_name = var.resource_group_name
  location            = var.location

  identity {
    type = "SystemAssigned"
  }

  hub_profile {}
}

resource "aksfleet_member" "all" {
  for_each = var.clusters

  name                  = each.key
  kubernetes_fleet_id   = aksfleet_fleet.storefront.id
  kubernetes_cluster_id = each.value
  labels                = { env = "prod" }
}

resource "aksfleet_override" "replicas" {
  name                        = "replicas"
  kubernetes_fleet_manager_id = aksfleet_fleet.storefront.id
  namespace                   = kubernetes_namespace_v1.storefront.metadata[0].name
  placement_name              = "storefront"

  resource_selector {
    api_version = "apps/v1"
    kind        = "Deployment"
    name        = "web"
  }

  dynamic "rule" {
    for_each = var.replicas

    content {
      cluster_selector {
        match_labels = { "fleet.azure.com/location" = rule.key }
      }

      patch {
        op    = "replace"
        path  = "/spec/replicas"
        value = jsonencode(rule.value)
      }
    }
  }
}

# One cluster in each region gets the namespace and all that is in it.
resource "aksfleet_placement" "storefront" {
  name                        = "storefront"
  kubernetes_fleet_manager_id = aksfleet_fleet.storefront.id
  delete_policy               = "Delete"
  triggers                    = { image = var.image }

  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = kubernetes_namespace_v1.storefront.metadata[0].name
  }

  placement {
    type               = "PickN"
    number_of_clusters = length(var.replicas)

    cluster_selector {
      label_expression {
        key      = "fleet.azure.com/location"
        operator = "In"
        values   = keys(var.replicas)
      }
    }

    topology_spread {
      topology_key = "fleet.azure.com/location"
    }
  }

  rolling_update {
    max_unavailable = 1
  }

  # With the override there first, no cluster starts with the wrong number of replicas.
  depends_on = [aksfleet_member.all, aksfleet_override.replicas, kubernetes_deployment_v1.web]
}

output "clusters" {
  description = "The members that run the application."
  value       = aksfleet_placement.storefront.cluster_names
}

output "state" {
  description = "How far the application has got on them."
  value       = aksfleet_placement.storefront.state
}
