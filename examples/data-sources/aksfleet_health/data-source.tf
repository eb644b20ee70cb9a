data "aksfleet_health" "example" {
  kubernetes_fleet_manager_id = data.aksfleet_fleet.example.id
  healthy_for                 = "2h"
  resource_health             = true

  alerts {
    max_severity = "Sev2"
  }
}

# Every plan warns if a cluster has not been healthy for the last two hours.
check "fleet_is_healthy" {
  assert {
    condition     = data.aksfleet_health.example.verdict == "Healthy"
    error_message = data.aksfleet_health.example.message
  }
}

output "health" {
  # Gives "Healthy for 2h."
  value = data.aksfleet_health.example.message
}
