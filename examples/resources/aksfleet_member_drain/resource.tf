# Moves the placements off this cluster, and keeps them off until the block is removed.
resource "aksfleet_member_drain" "example" {
  member_id = aksfleet_member.example["prod-iowa"].id
}
