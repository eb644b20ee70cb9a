# Where the upgrade stands. A health check's token would make it sensitive, and is never in it.
output "report" {
  value = nonsensitive(provider::aksfleet::upgrade_report(aksfleet_upgrade.main))
}

# What a plan sets out to do. It leaves out the progress, so it is known before the apply.
output "planned" {
  value = provider::aksfleet::upgrade_report({
    for key in ["name", "targets", "changes", "stages"] : key => aksfleet_upgrade.main[key]
  })
}
