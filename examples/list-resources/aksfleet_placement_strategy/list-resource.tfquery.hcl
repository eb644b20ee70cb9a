# Run: terraform query -generate-config-out=generated.tf
list "aksfleet_placement_strategy" "example" {
  provider = aksfleet

  config {
    kubernetes_fleet_manager_id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-platform/providers/Microsoft.ContainerService/fleets/platform"
  }
}
