data "aksfleet_clusters" "example" {
  resource_group_names = ["rg-clusters"]
  # tags               = { env = "prod" }
}

output "cluster_support" {
  # Gives { "aks-prod-dublin": "Supported", "aks-prod-iowa": "Supported", "aks-staging": "Supported" }
  value = {
    for cluster in data.aksfleet_clusters.example.clusters :
    cluster.name => cluster.support
  }
}
