resource "aksfleet_upgrade" "example" {
  name                        = "main"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id
  fleet_update_strategy_id    = aksfleet_update_strategy.example.id
  kubernetes_version          = "1.33"

  # Add this once the change board has agreed. It counts for the run to 1.33 alone.
  approve {
    target = "1.33"
    stage  = "production"
    timing = "Before"
  }

  depends_on = [aksfleet_member.example]
}
