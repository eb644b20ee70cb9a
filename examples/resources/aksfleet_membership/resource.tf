resource "aksfleet_membership" "example" {
  name                        = "stores"
  kubernetes_fleet_manager_id = aksfleet_fleet.example.id

  members = { for store in ["leeds", "lyon", "porto"] : "store-${store}" => {
    kubernetes_cluster_id = "${local.clusters_resource_group_id}/providers/Microsoft.ContainerService/managedClusters/aks-${store}"
    group                 = "europe"
    labels                = { env = "prod" }
  } }
}
