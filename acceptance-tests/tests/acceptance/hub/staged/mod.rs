//! Releases and drains. They run on the stand-in or, in `make test-hub`, on KubeFleet's controllers.

mod drains;
mod guide;
mod halts;
mod members;
mod pods;
mod releases;
mod rings;
mod strategies;

use acceptance_tests::*;
use pods::BROKEN;
use rings::Rings;

const RELEASE: &str = "aksfleet_release.it";
const STRATEGY: &str = "aksfleet_placement_strategy.it";
const GATE: &str = "before_gate {}";

/// `NAME` stands for the test's own name, and each comment for lines that the test adds.
const CONFIGURATION: &str = r#"
resource "aksfleet_placement" "it" {
  name                        = "NAME"
  kubernetes_fleet_manager_id = local.fleet_id
  resource_selector {
    api_version = "v1"
    kind        = "Namespace"
    name        = "NAME"
  }
  placement {
    type = "PickAll"
    rollout_strategy { type = "External" }
    # policy
  }
  # placement
}

resource "aksfleet_placement_strategy" "it" {
  name                        = "NAME"
  kubernetes_fleet_manager_id = local.fleet_id
  stage {
    name = "canary"
    cluster_selector { match_labels = { ring = "canary" } }
    # canary
  }
  stage {
    name            = "prod"
    max_concurrency = "100%"
    cluster_selector { match_labels = { ring = "prod" } }
    # prod
  }
  # strategy
}

resource "aksfleet_release" "it" {
  name                  = "NAME"
  placement_id          = aksfleet_placement.it.id
  placement_strategy_id = aksfleet_placement_strategy.it.id
  revision              = "v1"
  # release
}
"#;

impl Rings {
    /// Adds lines at one of the comments of the configuration.
    fn add(&self, place: &str, lines: &str) -> &Workspace {
        self.tf.edit(&format!("# {place}\n"), &format!("{lines}\n# {place}\n"))
    }

    /// Puts the image `web:TAG` on the hub, and makes `tag` the revision.
    fn commit(&self, tag: &str) -> &Workspace {
        self.hub().deploy(self.name, &format!("web:{tag}"));
        let config = self.tf.read_file("main.tf");
        let line = config.lines().find(|it| it.trim().starts_with("revision ")).unwrap();
        self.tf.edit(line, &format!("revision = {tag:?}"))
    }

    /// Releases `v1` everywhere, then puts a gate before production, and takes `v2` as far as that.
    fn at_gate(&self) -> &Workspace {
        self.tf.apply();
        self.add("prod", GATE);
        self.commit("v2").apply().assert_warning("is Waiting");
        assert_eq!(self.tags(), "a=v2 b=v1 c=v1");
        &self.tf
    }

    fn approve(&self, target: &str) -> &Workspace {
        self.add(
            "release",
            &format!("approve {{\ntarget = {target:?}\nstage = \"prod\"\ntiming = \"Before\"\n}}"),
        )
    }

    fn export(&self, name: &str) -> Value {
        self.tf.attributes(RELEASE)[name].take()
    }
}
