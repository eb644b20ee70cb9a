resource "aksfleet_placement_strategy" "example" {
  name                        = "rings"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id

  stage {
    name = "staging"

    cluster_selector {
      match_labels = { env = "staging" }
    }
  }

  stage {
    name            = "production"
    max_concurrency = "50%"

    cluster_selector {
      match_labels = { env = "prod" }
    }

    before_gate {}
  }
}
