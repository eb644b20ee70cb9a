data "aksfleet_clusters" "tagged" {
  tags             = var.cluster_tags
  subscription_ids = var.subscription_ids
}

locals {
  # As in Azure, the letter case of a tag's name does not count.
  members = { for cluster in data.aksfleet_clusters.tagged.clusters : cluster.member_name => {
    kubernetes_cluster_id = cluster.id
    group = coalesce(
      one([for name, ring in cluster.tags : lower(trimspace(ring)) if lower(name) == lower(var.ring_tag)]),
      reverse(var.rings)[0],
    )
  } }

  rings       = { for ring in var.rings : ring => sort([for name, member in local.members : name if member.group == ring]) }
  strays      = [for name, member in local.members : "${name} (${member.group})" if !contains(var.rings, member.group)]
  gated_rings = slice(var.rings, 1, length(var.rings))
}

resource "aksfleet_fleet" "this" {
  name                = var.name
  resource_group_name = var.resource_group_name
  location            = var.location
}

resource "aksfleet_membership" "this" {
  name                        = "tagged"
  kubernetes_fleet_manager_id = aksfleet_fleet.this.id
  members                     = local.members
  max_removals                = var.max_removals
  adopt_existing              = var.adopt_existing
  force_destroy               = var.force_destroy

  # A pause must land whatever the tags say.
  lifecycle {
    precondition {
      condition     = var.paused || length(local.strays) == 0
      error_message = "The tag ${var.ring_tag} must be one of ${join(", ", var.rings)}, or no stage would upgrade these: ${join(", ", local.strays)}."
    }

    precondition {
      condition     = var.paused || length(local.rings[var.rings[0]]) > 0
      error_message = "No cluster has the tag ${var.ring_tag} = ${var.rings[0]}, so nothing would be tried before the later rings. Tag one, or change rings."
    }
  }
}

resource "aksfleet_update_strategy" "rings" {
  name                        = "rings"
  kubernetes_fleet_manager_id = aksfleet_fleet.this.id

  dynamic "stage" {
    for_each = var.rings

    content {
      name = stage.value

      dynamic "before_gate" {
        for_each = contains(local.gated_rings, stage.value) ? [stage.value] : []

        content {
          display_name = "The rings before ${before_gate.value} are healthy"
        }
      }

      group {
        name            = stage.value
        max_concurrency = var.max_concurrency
      }
    }
  }
}
