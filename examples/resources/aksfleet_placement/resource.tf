# Copies the hub's namespace "shop", with all that is in it, to two production clusters.
resource "aksfleet_placement" "example" {
  name                        = "shop"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id

  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = "shop"
  }

  placement {
    type               = "PickN"
    number_of_clusters = 2

    cluster_selector {
      match_labels = { env = "prod" }
    }

    topology_spread {
      topology_key = "fleet.azure.com/location"
    }
  }

  depends_on = [aksfleet_member.example]
}
