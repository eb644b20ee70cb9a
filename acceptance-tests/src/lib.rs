//! The harness of the acceptance tests: a real `terraform` or `tofu`, the built provider, and an
//! emulator for each test.
//!
//! ```text
//! use acceptance_tests::*;
//!
//! #[test]
//! fn moves_a_member_to_another_group() {
//!     let Some((cloud, tf)) = on_any_cloud() else { return };
//!     cloud.create_fleet();
//!     tf.config(r#"
//!         resource "aksfleet_member" "a" {
//!           name                  = "a"
//!           kubernetes_fleet_id   = local.fleet_id
//!           kubernetes_cluster_id = local.cluster_ids[0]
//!           group                 = "canary"
//!         }"#).converge();
//!     tf.assert_imports(&["aksfleet_member.a"]);
//!
//!     let plan = tf.edit("canary", "prod").plan();
//!     plan.assert_changes(&[("aksfleet_member.a", Action::Update)]).apply();
//!     assert_eq!(cloud.get("members/a")["properties"]["group"], "prod");
//! }
//! ```
//!
//! # Kinds of test
//!
//! | First line | For a test that | `make test-live` |
//! |---|---|---|
//! | [`on_any_cloud`] | uses only ARM, the test's [`Names`], and upgrades no cluster | runs it on Azure |
//! | [`on_emulator`] | needs a scenario, a fault, a hold, the request log or other clusters | leaves it out |
//! | [`offline`] | needs no cloud: `validate`, functions | leaves it out |
//!
//! [`in_process`] has the same three for a test of the provider's own rules, which most tests are.
//! Keep the CLI for what only a CLI shows, and for one test of each kind of thing.
//!
//! Each gives `None` when the test cannot run. A missing tool prints `SKIPPED`, and fails under
//! `CI=true`; [`tool`], [`python`], [`reference()`] and [`Workspace::with_azurerm`] do the same. A
//! test of a feature that only Terraform has starts with `if is_tofu() { return }`, which is no skip.
//!
//! Tests are modules of `tests/acceptance/main.rs`, which runs once for each CLI. A suite that uses
//! no CLI is a test target of its own, and runs once.
//!
//! # In a configuration
//!
//! The harness writes `required_providers` and these locals: `subscription_id`,
//! `resource_group_name`, `location`, `fleet_name`, `fleet_id`, `cluster_ids` (three), and
//! `clusters`, so that on the emulator `"${local.clusters}/any-name"` is a cluster. [`FLEET`] and
//! [`HUB_FLEET`] declare `aksfleet_fleet.test`: `tf.config(FLEET).append("...")`.
//!
//! # Where things are
//!
//! | Type | Has |
//! |---|---|
//! | [`Workspace`] | files, variables, `validate`, `plan`, `apply`, `converge`, `destroy`, imports, state |
//! | [`Plan`] | actions by address, planned values, replace paths, `apply` |
//! | [`Output`] | errors and warnings: `tf.validate().assert_error_on("name =", "lower case")` |
//! | [`Running`] | a command under way: `wait_for`, `interrupt`, `wait` |
//! | [`Cloud`] | ARM: `get`, `get_opt`, `list`, `put`, `patch`, `post`, `delete`, `wait_until` |
//! | [`Emulator`] | all of `Cloud`, and faults, holds, the request log and upgrade events |
//! | [`Subject`] | the test of a whole type: create, import, each edit, drift, delete |
//! | [`Hub`] | a real Kubernetes API server, and its members: `borrow`, `create_member`, `taints`, `scenario` |
//!
//! Every `validate`, `plan` and `apply` is one run of the CLI, and reading state is none. To catch
//! an apply halfway, hold it; never sleep:
//!
//! ```text
//! emulator.hold("operation", "*/members/a");
//! let mut apply = tf.start_apply(&[]);
//! emulator.wait_until_held(&mut apply);
//! let output = apply.interrupt();
//! emulator.release();
//! ```
//!
//! # Running
//!
//! `cargo test --workspace --test acceptance FILTER` builds the provider and the emulator first.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `AKSFLEET_TEST_CLI` | `terraform` or `tofu`, for every test. Without it, those that are not in process use Terraform |
//! | `AKSFLEET_TEST_BIN_DIR` | Test the binaries in this folder, such as `target/release` |
//! | `AKSFLEET_TEST_LIVE` | `true` makes [`on_any_cloud`] a real subscription: see `docs/live-tests.md` |

mod cloud;
mod emulator;
mod hub;
pub mod in_process;
mod live;
mod names;
mod output;
mod plan;
mod process;
mod prometheus;
mod state;
mod subject;
mod tools;
mod wait;
mod workspace;

pub use serde_json::{Value, json};

pub use cloud::{Cloud, Variables};
pub use emulator::{Emulator, Request};
pub use hub::{
    Admin, BorrowedHub, Cluster, Controllers, Definition, Hub, Report, Script, Trouble, items,
    kubefleet,
};
pub use live::live_recordings;
pub use names::*;
pub use output::{Diagnostic, Output};
pub use plan::{Action, Plan};
pub use process::{Running, run};
pub use prometheus::Prometheus;
pub use subject::{Edit, Subject, assert_holds, change, remove};
pub use tools::*;
pub use wait::{wait_for, wait_for_some};
pub use workspace::{SOURCE, Workspace};

/// The test's fleet, with no hub, as `aksfleet_fleet.test`.
pub const FLEET: &str = r#"
resource "aksfleet_fleet" "test" {
  name                = local.fleet_name
  resource_group_name = local.resource_group_name
  location            = local.location
}
"#;

/// The test's fleet, with a hub, as `aksfleet_fleet.test`.
pub const HUB_FLEET: &str = r#"
resource "aksfleet_fleet" "test" {
  name                = local.fleet_name
  resource_group_name = local.resource_group_name
  location            = local.location

  identity {
    type = "SystemAssigned"
  }
  hub_profile {}
}
"#;

/// The API version that has every field.
pub const PREVIEW_API_VERSION: &str = "2026-06-02-preview";

/// Starts a test that holds on a plain emulator and on Azure alike.
pub fn on_any_cloud() -> Option<(Cloud, Workspace)> {
    let cloud = if live::is_enabled() { live::connect() } else { Emulator::start("").into_cloud() };
    Workspace::on(&cloud).map(|workspace| (cloud, workspace))
}

/// Starts a test that needs the emulator, with a scenario in TOML, which may be empty.
#[track_caller]
pub fn on_emulator(scenario: &str) -> Option<(Emulator, Workspace)> {
    if live::is_enabled() {
        return None;
    }
    let emulator = Emulator::start(scenario);
    Workspace::on(&emulator).map(|workspace| (emulator, workspace))
}

/// Starts a test that has no cloud and no credentials.
pub fn offline() -> Option<Workspace> {
    if live::is_enabled() { None } else { Workspace::new(&Names::emulated()) }
}
