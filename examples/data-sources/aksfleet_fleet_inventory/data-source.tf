data "aksfleet_fleet_inventory" "example" {
  kubernetes_fleet_manager_id = data.aksfleet_fleet.example.id
}

output "members_by_version" {
  # Gives { "1.33.2": ["prod-dublin", "prod-iowa", "staging"] }
  value = data.aksfleet_fleet_inventory.example.versions
}
