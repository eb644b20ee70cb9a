variables {
  name                = "sick"
  resource_group_name = "rg-fleet"
  location            = "westeurope"
  cluster_tags        = { app = "sick" }
  kubernetes_version  = "1.33"
  force_destroy       = true
  max_wait            = "2s"
  healthy_for         = "1s"
}

run "a_canary_that_is_not_known_to_be_healthy_holds_the_rest" {
  assert {
    condition     = aksfleet_upgrade.version.members[one(output.rings.prod)].completed_at == null
    error_message = "Production was upgraded."
  }

  assert {
    condition     = output.node_images_state == "Queued"
    error_message = "The node images did not wait for the version."
  }
}

run "approvals_open_the_gates" {
  variables {
    monthly_node_images = false
    max_wait            = "5m"
    approvals           = [for ring in ["staging", "prod"] : { target = "1.33", ring = ring }]
  }

  assert {
    condition     = output.version_state == "Completed"
    error_message = "The upgrade did not complete."
  }
}
