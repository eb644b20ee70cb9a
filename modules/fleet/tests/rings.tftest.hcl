variables {
  name                = "shop"
  resource_group_name = "rg-fleet"
  location            = "westeurope"
  cluster_tags        = { app = "shop" }
  kubernetes_version  = "1.33"
  force_destroy       = true
  healthy_for         = "1s"
}

run "a_ring_that_does_not_exist_is_refused" {
  command = plan

  variables {
    cluster_tags = { app = "typo" }
  }

  expect_failures = [aksfleet_membership.this]
}

run "an_empty_first_ring_is_refused" {
  command = plan

  variables {
    rings = ["first", "canary", "staging", "prod"]
  }

  expect_failures = [aksfleet_membership.this]
}

run "healthy_rings_get_the_version_and_this_months_node_images" {
  assert {
    condition     = [for ring in var.rings : length(output.rings[ring])] == [1, 1, 2]
    error_message = "The clusters are in the wrong rings."
  }

  assert {
    condition     = aksfleet_upgrade.version.progress.completed == 4 && length(aksfleet_upgrade.version.approvals) == 2
    error_message = "The health checks did not take every cluster to the version."
  }

  assert {
    condition     = output.node_images_state == "Completed" && strcontains(output.report, aksfleet_upgrade.node_images[0].revision)
    error_message = "The node images were not upgraded."
  }
}
