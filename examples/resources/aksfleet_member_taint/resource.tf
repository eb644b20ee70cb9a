# Keeps new namespaces off this cluster, unless they tolerate dedicated=payments.
resource "aksfleet_member_taint" "example" {
  member_id = aksfleet_member.example["staging"].id
  key       = "dedicated"
  value     = "payments"
}
