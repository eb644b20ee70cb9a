# Runs six replicas on production clusters, whatever the Deployment on the hub says.
resource "aksfleet_override" "example" {
  name                        = "replicas"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id
  namespace                   = "shop"
  placement_name              = "shop"

  resource_selector {
    api_version = "apps/v1"
    kind        = "Deployment"
    name        = "web"
  }

  rule {
    cluster_selector {
      match_labels = { env = "prod" }
    }

    patch {
      op    = "replace"
      path  = "/spec/replicas"
      value = jsonencode(6)
    }
  }
}
