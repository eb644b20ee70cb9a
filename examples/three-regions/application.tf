ephemeral "aksfleet_hub_credentials" "storefront" {
  kubernetes_fleet_manager_id = aksfleet_fleet.storefront.id
}

provider "kubernetes" {
  host                   = ephemeral.aksfleet_hub_credentials.storefront.host
  cluster_ca_certificate = ephemeral.aksfleet_hub_credentials.storefront.cluster_ca_certificate
  token                  = ephemeral.aksfleet_hub_credentials.storefront.token
}

resource "kubernetes_namespace_v1" "storefront" {
  metadata {
    name = "storefront"
  }
}

resource "kubernetes_deployment_v1" "web" {
  # The hub runs no pods. The placement waits for those on the members.
  wait_for_rollout = false

  metadata {
    name      = "web"
    namespace = kubernetes_namespace_v1.storefront.metadata[0].name
  }

  spec {
    replicas = 1

    selector {
      match_labels = { app = "web" }
    }

    template {
      metadata {
        labels = { app = "web" }
      }

      spec {
        container {
          name  = "web"
          image = var.image
        }
      }
    }
  }
}
