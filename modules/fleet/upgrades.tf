locals {
  # The targets of node images are months, and the others are versions.
  month = "^\\s*\\d{4}-\\d{2}\\s*$"
}

resource "aksfleet_upgrade" "version" {
  name                        = "version"
  kubernetes_fleet_manager_id = aksfleet_fleet.this.id
  fleet_update_strategy_id    = aksfleet_update_strategy.rings.id
  kubernetes_version          = var.kubernetes_version
  catch_up                    = true
  on_blocked                  = "skip"
  paused                      = var.paused
  max_wait                    = var.max_wait
  triggers                    = var.triggers

  dynamic "health_check" {
    for_each = local.gated_rings

    content {
      stage           = health_check.value
      timing          = "Before"
      healthy_for     = var.healthy_for
      resource_health = true

      alerts {
        max_severity = var.max_alert_severity
      }
    }
  }

  dynamic "approve" {
    for_each = [for it in var.approvals : it if !can(regex(local.month, it.target))]

    content {
      target = approve.value.target
      stage  = approve.value.ring
      timing = "Before"
    }
  }

  dynamic "skip" {
    for_each = [for it in var.skips : it if !can(regex(local.month, it.target))]

    content {
      target = skip.value.target
      type   = skip.value.type
      name   = skip.value.name
    }
  }

  depends_on = [aksfleet_membership.this]
}

resource "aksfleet_upgrade" "node_images" {
  count = var.monthly_node_images ? 1 : 0

  name                        = "node-images"
  kubernetes_fleet_manager_id = aksfleet_fleet.this.id
  fleet_update_strategy_id    = aksfleet_update_strategy.rings.id
  revision                    = formatdate("YYYY-MM", plantimestamp())
  catch_up                    = true
  on_blocked                  = "skip"
  paused                      = var.paused
  max_wait                    = var.max_wait
  triggers                    = var.triggers

  dynamic "health_check" {
    for_each = local.gated_rings

    content {
      stage           = health_check.value
      timing          = "Before"
      healthy_for     = var.healthy_for
      resource_health = true

      alerts {
        max_severity = var.max_alert_severity
      }
    }
  }

  dynamic "approve" {
    for_each = [for it in var.approvals : it if can(regex(local.month, it.target))]

    content {
      target = approve.value.target
      stage  = approve.value.ring
      timing = "Before"
    }
  }

  dynamic "skip" {
    for_each = [for it in var.skips : it if can(regex(local.month, it.target))]

    content {
      target = skip.value.target
      type   = skip.value.type
      name   = skip.value.name
    }
  }

  # It queues behind a version that is under way.
  depends_on = [aksfleet_upgrade.version]
}
