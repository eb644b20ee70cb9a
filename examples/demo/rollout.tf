variable "kubernetes_version" {
  description = "The version that the fleet is to run."
  type        = string
  default     = "1.31"
}

resource "aksfleet_upgrade" "demo" {
  name                        = "demo"
  kubernetes_fleet_manager_id = aksfleet_fleet.demo.id
  kubernetes_version          = var.kubernetes_version

  # A real pipeline follows the run for most of an hour, and soaks for hours.
  max_wait = "3s"

  stage {
    name = "canary"
    group { name = "canary" }
  }

  stage {
    name = "staging"
    before_gate {}
    group {
      name            = "staging"
      max_concurrency = "100%"
    }
  }

  stage {
    name = "prod"
    before_gate {}
    group {
      name            = "prod"
      max_concurrency = "25%"
    }
  }

  dynamic "health_check" {
    for_each = ["staging", "prod"]

    content {
      stage           = health_check.value
      timing          = "Before"
      healthy_for     = "1s"
      resource_health = true
      alerts { max_severity = "Sev2" }
    }
  }

  depends_on = [aksfleet_member.all]
}

data "aksfleet_fleet_inventory" "demo" {
  kubernetes_fleet_manager_id = aksfleet_upgrade.demo.kubernetes_fleet_manager_id
}

output "state" {
  value = aksfleet_upgrade.demo.state
}

output "versions" {
  value = join(", ", [
    for version, members in data.aksfleet_fleet_inventory.demo.versions : "${length(members)} at ${version}"
  ])
}

output "report" {
  value = provider::aksfleet::upgrade_report(aksfleet_upgrade.demo)
}
