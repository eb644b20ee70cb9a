import {
  to = aksfleet_membership.example
  id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-platform/providers/Microsoft.ContainerService/fleets/platform/memberships/stores"
}
