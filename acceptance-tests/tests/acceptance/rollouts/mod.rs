//! Rollouts: executions, approvals, actions and plan warnings, and the scene that they share.

mod actions;
mod approvals;
mod drift;
mod halts;
mod members;
mod overlaps;
mod retries;
mod running;
mod saved_plans;
mod upgrade;
mod warnings;

use acceptance_tests::*;

const EXECUTION: &str = "aksfleet_update_run_execution.test";
const EVERYONE: &str = "m0 m1 m2 m3 m4 m5";
const RUN: &str = "updateRuns/test";

/// `m0` and `m3` are in the group `canary`, `m1` and `m4` in `europe`, `m2` and `m5` in `america`.
/// The cluster of `m0` is `c0`, and so on.
const SIX_MEMBERS: &str = r#"
[[fleets]]
name = "fleet1"
members = 6
cluster_name = "c{i}"
groups = ["canary", "europe", "america"]
"#;

/// Tests put what they need in place of the comments.
const TWO_STAGES: &str = r#"
resource "aksfleet_update_run" "test" {
  name                        = "test"
  kubernetes_fleet_manager_id = local.fleet_id

  managed_cluster_update {
    upgrade {
      type               = "Full"
      kubernetes_version = "1.33.2"
    }
  }
  stage {
    name = "first"
    # first
    group {
      name = "canary"
      # canary
    }
  }
  stage {
    name = "second"
    # second
    group {
      name = "europe"
      # europe
    }
    group {
      name = "america"
    }
  }
}
"#;

const EXECUTE: &str = r#"
resource "aksfleet_update_run_execution" "test" {
  update_run_id = aksfleet_update_run.test.id
  # execution
}
"#;

/// Terraform and OpenTofu refuse a saved plan whose known values have changed with these words.
const STALE_PLAN: &str = "inconsistent final plan";

const GATE: &str = r#"before_gate { display_name = "Change board" }"#;

type Setting = Option<(Emulator, Workspace)>;

/// Six members, and a run of them that nothing executes.
fn defined_on_cli(scenario: &str) -> Setting {
    let (emulator, tf) = on_emulator(&format!("upgrade_ms = 5\n{scenario}\n{SIX_MEMBERS}"))?;
    tf.config(TWO_STAGES);
    Some((emulator, tf))
}

/// The same with an execution.
fn executed_on_cli(scenario: &str) -> Setting {
    defined_on_cli(scenario).inspect(|(_, tf)| {
        tf.append(EXECUTE);
    })
}

fn defined(scenario: &str) -> Setting {
    defined_on_cli(scenario).map(|(emulator, tf)| (emulator, tf.in_process()))
}

fn executed(scenario: &str) -> Setting {
    executed_on_cli(scenario).map(|(emulator, tf)| (emulator, tf.in_process()))
}

/// Moves the run's stages into the strategy `staged`.
fn with_strategy(tf: &Workspace) -> &Workspace {
    let strategy = r#"fleet_update_strategy_id = aksfleet_update_strategy.test.id
        }
        resource "aksfleet_update_strategy" "test" {
          name                        = "staged"
          kubernetes_fleet_manager_id = local.fleet_id
          stage {
            name = "first""#;
    tf.edit("stage {\n    name = \"first\"", strategy)
}

fn rename_run<'a>(tf: &'a Workspace, name: &str) -> &'a Workspace {
    tf.edit(r#"name                        = "test""#, &format!("name = {name:?}"))
}

/// A member that the configuration manages, with the cluster of its name.
fn member(name: &str, group: &str) -> String {
    format!(
        r#"resource "aksfleet_member" "{name}" {{
          name                  = "{name}"
          kubernetes_fleet_id   = local.fleet_id
          kubernetes_cluster_id = "{}"
          group                 = "{group}" # its group
          # {name}
        }}
        "#,
        cluster_id(name)
    )
}

/// Applies while one kind of request is answered with 503, until `meanwhile` has happened.
fn during_outage(
    emulator: &Emulator,
    tf: &Workspace,
    request: [&str; 2],
    meanwhile: impl FnOnce(),
) -> Output {
    let [method, path] = request;
    emulator.fault(json!({ "effect": "error", "status": 503, "method": method, "path": path }));
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("the outage", || emulator.requests().iter().any(|it| it.status == Some(503)));
    meanwhile();
    emulator.clear_faults();
    apply.wait()
}

/// Adds lines to the block that has the comment `# place`.
fn add<'a>(tf: &'a Workspace, place: &str, lines: &str) -> &'a Workspace {
    tf.edit(&format!("# {place}\n"), &format!("{lines}\n# {place}\n"))
}

fn skip(kind: &str, name: &str) -> String {
    format!("skip {{\n type = {kind:?}\n name = {name:?}\n}}")
}

/// An approval that takes its run from the resource `after`.
fn approval(name: &str, after: &str, stage: &str, timing: &str) -> String {
    format!(
        r#"resource "aksfleet_gate_approval" "{name}" {{
          update_run_id = {after}.update_run_id
          stage         = "{stage}"
          timing        = "{timing}"
          # {name}
        }}
        "#
    )
}

/// An apply that is following the run, which is held in the upgrade of `member`.
fn apply_until_upgrade_of(member: &str, emulator: &Emulator, tf: &Workspace) -> Running {
    emulator.hold("upgrade", &format!("*/{member}"));
    let mut apply = tf.start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    let reads = || emulator.requests_to("GET", RUN).len();
    let before = reads();
    apply.wait_for("the provider to see it", || reads() > before + 1);
    apply
}

/// What the tests ask of the service's side.
trait Scene {
    fn run_state(&self) -> String;
    fn wait_for_run(&self, state: &str);
    /// The members that had this event, in order.
    fn members_that(&self, event: &str) -> Vec<String>;
    /// The members whose upgrade completed, sorted and joined by spaces.
    fn upgraded(&self) -> String;
    /// How many times the provider has posted an action.
    fn posts(&self, action: &str) -> usize;
    fn approvals(&self) -> usize;
    fn set_cluster(&self, name: &str, setting: &str);
    fn join(&self, name: &str, group: &str);
    /// Stops the run as a person would, and releases what is held.
    fn stop_by_hand(&self);
    /// Writes a run to 1.33.2 of the groups in `stages`, as a person would.
    fn put_run(&self, path: &str, stages: Value);
    /// Makes every cluster due for an upgrade again, and forgets the events so far.
    fn a_month_passes(&self);
}

impl Scene for Emulator {
    fn run_state(&self) -> String {
        self.get(RUN)["properties"]["status"]["status"]["state"].as_str().unwrap().to_owned()
    }

    fn wait_for_run(&self, state: &str) {
        self.wait_until(RUN, "/properties/status/status/state", state);
    }

    fn members_that(&self, event: &str) -> Vec<String> {
        let events = self.events().into_iter().filter(|it| it["event"] == event);
        events.map(|it| it["member"].as_str().unwrap().to_owned()).collect()
    }

    fn upgraded(&self) -> String {
        let mut members = self.members_that("completed");
        members.sort();
        members.join(" ")
    }

    fn posts(&self, action: &str) -> usize {
        self.requests_to("POST", &format!("/{action}")).len()
    }

    fn approvals(&self) -> usize {
        self.requests_to("PATCH", "").len()
    }

    fn set_cluster(&self, name: &str, setting: &str) {
        self.scenario(&format!("[[clusters]]\nname = {name:?}\n{setting}"));
    }

    fn join(&self, name: &str, group: &str) {
        let properties = json!({ "clusterResourceId": cluster_id(name), "group": group });
        self.put(&format!("members/{name}"), json!({ "properties": properties }));
    }

    fn put_run(&self, path: &str, stages: Value) {
        let update = json!({ "upgrade": { "type": "Full", "kubernetesVersion": "1.33.2" } });
        let strategy = json!({ "stages": stages });
        self.put(
            path,
            json!({ "properties": { "managedClusterUpdate": update, "strategy": strategy } }),
        );
    }

    fn a_month_passes(&self) {
        self.set_cluster("*", "kubernetes_version = \"1.32.5\"");
        self.control("DELETE", "events", Value::Null);
    }

    fn stop_by_hand(&self) {
        self.post(&format!("{RUN}/stop"), Value::Null);
        self.release().wait_for_run("Stopped");
    }
}
