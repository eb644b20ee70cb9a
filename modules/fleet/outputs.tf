output "fleet_id" {
  description = "The fleet's id."
  value       = aksfleet_fleet.this.id
}

output "rings" {
  description = "By ring, the names of its members."
  value       = local.rings
}

output "version_state" {
  description = "Where the upgrade to kubernetes_version stands."
  value       = aksfleet_upgrade.version.state
}

output "node_images_state" {
  description = "Where this month's upgrade of node images stands."
  value       = one(aksfleet_upgrade.node_images[*].state)
}

output "report" {
  description = "Both upgrades in Markdown, for a pipeline's summary."
  value       = join("\n", [for it in concat([aksfleet_upgrade.version], aksfleet_upgrade.node_images) : provider::aksfleet::upgrade_report(it)])
}
