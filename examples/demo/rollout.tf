variable "kubernetes_version" {
  description = "The version that the fleet is to run. The emulator's clusters begin at 1.32.5."
  type        = string
  default     = "1.32"
}

variable "approved" {
  description = "Whether the change board has agreed to upgrade production."
  type        = bool
  default     = false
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
    for_each = var.approved ? ["1.33", "1.34"] : []

    content {
      target = approve.value
      stage  = "production"
      timing = "Before"
    }
  }

  depends_on = [aksfleet_member.all]
}

output "rollout_state" {
  value = aksfleet_upgrade.demo.state
}

output "report" {
  value = provider::aksfleet::upgrade_report(aksfleet_upgrade.demo)

  # The steps print it once, and not in every plan.
  sensitive = true
}
