variable "kubernetes_version" {
  description = "The version that the fleet is to run. The emulator's clusters begin at 1.32.5."
  type        = string
  default     = "1.32"
}

variable "approved" {
  description = "The hops for which the change board has agreed to upgrade production."
  type        = list(string)
  default     = []
}

resource "aksfleet_update_strategy" "canary_first" {
  name                        = "canary-first"
  kubernetes_fleet_manager_id = aksfleet_fleet.demo.id

  stage {
    name = "canary"

    group {
      name = "canary"
    }
  }

  stage {
    name = "production"

    before_gate {
      display_name = "Change board"
    }

    group {
      name            = "europe"
      max_concurrency = "100%"
    }

    group {
      name = "america"
    }
  }
}

resource "aksfleet_upgrade" "demo" {
  name                        = "demo"
  kubernetes_fleet_manager_id = aksfleet_fleet.demo.id
  fleet_update_strategy_id    = aksfleet_update_strategy.canary_first.id
  kubernetes_version          = var.kubernetes_version

  # Each hop is a run of its own, with a gate of its own.
  dynamic "approve" {
    for_each = var.approved

    content {
      target = approve.value
      stage  = "production"
      timing = "Before"
    }
  }

  depends_on = [aksfleet_member.all]
}

data "aksfleet_fleet_inventory" "demo" {
  kubernetes_fleet_manager_id = aksfleet_upgrade.demo.kubernetes_fleet_manager_id
}

output "status" {
  value = <<-TEXT
    %{~for version, members in data.aksfleet_fleet_inventory.demo.versions~}
    At ${version}: ${join(", ", members)}
    %{~endfor~}
    ${coalesce(aksfleet_upgrade.demo.waiting_for, aksfleet_upgrade.demo.state)}
  TEXT
}

output "report" {
  value = provider::aksfleet::upgrade_report(aksfleet_upgrade.demo)
}
