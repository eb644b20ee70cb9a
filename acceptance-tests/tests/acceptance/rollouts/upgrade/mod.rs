//! `aksfleet_upgrade`, on the six members of the other rollout tests.

mod consent;
mod edits;
mod gates;
mod halts;
mod health;
mod members;
mod plans;
mod preflight;
mod prometheus;
mod recovery;
mod stopping;
mod unattended;

use super::*;

const UPGRADE: &str = "aksfleet_upgrade.main";

const CONFIGURATION: &str = r#"
resource "aksfleet_update_strategy" "rings" {
  name                        = "rings"
  kubernetes_fleet_manager_id = local.fleet_id
  stage {
    name = "first"
    # first
    group { name = "canary" }
  }
  stage {
    name = "second"
    # second
    group { name = "europe" }
    group { name = "america" }
  }
}

resource "aksfleet_upgrade" "main" {
  name                        = "main"
  kubernetes_fleet_manager_id = local.fleet_id
  fleet_update_strategy_id    = aksfleet_update_strategy.rings.id
  kubernetes_version          = "1.32"
  # upgrade
}
"#;

/// A configuration that asks for the version which every cluster runs. It is not applied.
fn declared_on_cli(scenario: &str) -> Setting {
    defined_on_cli(scenario).inspect(|(_, tf)| {
        tf.config(CONFIGURATION);
    })
}

fn declared(scenario: &str) -> Setting {
    declared_on_cli(scenario).map(|(emulator, tf)| (emulator, tf.in_process()))
}

/// The same once it is applied, with `gate` before the second stage.
fn settled(gate: &str) -> Setting {
    declared("").inspect(|(_, tf)| drop(add(tf, "second", gate).apply()))
}

/// An upgrade to 1.33 whose apply has returned while `m0` is in mid-upgrade.
fn under_way() -> Setting {
    settled("").inspect(|(emulator, tf)| {
        emulator.hold("upgrade", "*/m0");
        let output = add(ask_for(tf, "1.33"), "upgrade", r#"max_wait = "300ms""#).apply();
        output.assert_warning("is Running").and("The next apply carries on");
        wait_for("the upgrade of m0", || !emulator.held().is_empty());
    })
}

fn ask_for<'a>(tf: &'a Workspace, version: &str) -> &'a Workspace {
    let text = tf.read_file("main.tf");
    let line = text.lines().find(|line| line.contains("kubernetes_version")).unwrap();
    tf.edit(line, &format!("kubernetes_version = {version:?}"))
}

fn approve(target: &str, stage: &str, timing: &str) -> String {
    format!("approve {{\ntarget = {target:?}\nstage = {stage:?}\ntiming = {timing:?}\n}}")
}

fn skip_for(target: &str, kind: &str, name: &str) -> String {
    skip(kind, name).replace("skip {", &format!("skip {{\ntarget = {target:?}"))
}

fn export(tf: &Workspace, name: &str) -> Value {
    tf.attributes(UPGRADE)[name].take()
}

/// The path of the one run for `version`.
fn run_for(emulator: &Emulator, version: &str) -> String {
    let prefix = format!("main-{}-", version.replace('.', "-"));
    let name = emulator.list_names("updateRuns").into_iter().find(|it| it.starts_with(&prefix));
    format!("updateRuns/{}", name.expect("a run"))
}

fn state_of(emulator: &Emulator, run: &str) -> Value {
    emulator.get(run)["properties"]["status"]["status"]["state"].take()
}

fn stop(emulator: &Emulator, run: &str) {
    emulator.post(&format!("{run}/stop"), Value::Null);
    emulator.release().wait_until(run, "/properties/status/status/state", "Stopped");
}

fn set_version(emulator: &Emulator, cluster: &str, version: &str) {
    emulator.set_cluster(cluster, &format!("kubernetes_version = {version:?}"));
}
