# Where it stands. `terraform output -raw report` gives it for a job summary.
output "report" {
  value = provider::aksfleet::upgrade_report(aksfleet_upgrade.example)
}

# What a plan sets out to do, for a pull request.
output "planned" {
  value = provider::aksfleet::upgrade_report({
    for key in ["name", "targets", "changes", "stages"] : key => aksfleet_upgrade.example[key]
  })
}
