resource "aksfleet_placement" "store" {
  name                        = "store"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id

  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = "store"
  }

  placement {
    type = "PickAll"

    rollout_strategy {
      type = "External"
    }
  }

  depends_on = [aksfleet_member.example]
}

# Each new revision takes what the hub then has in the namespace through the stages.
resource "aksfleet_release" "example" {
  name                  = "store"
  placement_id          = aksfleet_placement.store.id
  placement_strategy_id = aksfleet_placement_strategy.example.id
  revision              = "v42"

  # Add this once staging looks right. It counts for this revision alone.
  approve {
    target = "v42"
    stage  = "production"
    timing = "Before"
  }
}
