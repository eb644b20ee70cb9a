data "aksfleet_hub_members" "example" {
  kubernetes_fleet_manager_id = data.aksfleet_fleet.example.id
}

output "members_that_take_placements" {
  # Gives ["prod-dublin", "prod-iowa"]
  value = [
    for member in data.aksfleet_hub_members.example.members :
    member.name if member.eligible && length(member.taints) == 0
  ]
}
