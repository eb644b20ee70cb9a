//! State that is lost, shared, imported or from an earlier release.

use super::*;

const BY_BLOCKS: &str = r#"
resource "aksfleet_upgrade" "main" {
  name                        = "main"
  kubernetes_fleet_manager_id = local.fleet_id
  kubernetes_version          = "1.34"
  stage {
    name = "first"
    group { name = "canary" }
  }
  stage {
    name = "second"
    before_gate {}
    group { name = "europe" }
    group { name = "america" }
  }
  # upgrade
}
"#;

#[test]
fn blocks_that_have_served_do_nothing_after_lost_state() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    let blocks = [approve("1.33", "second", "Before"), skip_for("1.33", "Member", "m4")];
    add(ask_for(&tf, "1.33"), "upgrade", &blocks.join("\n")).converge();
    let output = ask_for(tf.forget(UPGRADE), "1.34").apply();
    output.assert_warning("do nothing").and("remove them, apply, and add them again");
    assert_eq!(export(&tf, "changes")["m4"], "1.32.5 -> 1.33 -> 1.34, stage second");
    assert_eq!((emulator.approvals(), export(&tf, "state")), (1, json!("Waiting")));
}

#[test]
fn runs_of_this_name_with_other_stages_are_taken_only_by_an_import() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.33").apply();
    tf.forget(UPGRADE).edit(r#"group { name = "america" }"#, "");
    let output = add(&tf, "upgrade", &approve("1.33", "second", "Before")).plan_fails();
    let error = output.assert_error("An upgrade of this name already exists");
    let block = &error.detail[error.detail.find("import {").unwrap()..];
    let id = block.lines().find(|line| line.contains("id")).unwrap();
    tf.append(&format!("import {{\nto = {UPGRADE}\n{id}\n}}")).apply();
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn an_import_starts_nothing_however_its_revision_is_spelled() {
    let Some((emulator, tf)) = declared("") else { return };
    let age_images = || emulator.set_cluster("*", r#"node_pools = [{ name = "system" }]"#);
    age_images();
    tf.edit(r#"kubernetes_version          = "1.32""#, r#"revision = "2026.12""#).converge();
    age_images();
    let import = format!("import {{\nto = {UPGRADE}\nid = {:?}\n}}", emulator.id("upgrades/main"));
    for (old, new) in [("2026.12", "2026-12"), ("2026-12", "2026.12")] {
        tf.forget(UPGRADE).edit(old, new).append(&import).converge();
        tf.edit(&import, "");
    }
    assert_eq!(emulator.members_that("started").len(), 6);
}

/// Loads a state that commit 7c97642 wrote, and takes its runs as far as the gate of the last.
fn released(state: &str) -> Setting {
    let (emulator, tf) = defined_on_cli("")?;
    let state: Value = serde_json::from_str(state).unwrap();
    let ids = state["resources"][0]["instances"][0]["attributes"]["update_run_ids"].clone();
    let groups = |names: &[&str]| Value::from_iter(names.iter().map(|it| json!({ "name": it })));
    let stages = json!([
        { "name": "first", "groups": groups(&["canary"]) },
        { "name": "second", "groups": groups(&["europe", "america"]), "beforeGates": [{ "type": "Approval" }] },
    ]);
    let ids = ids.as_array().unwrap();
    for (index, (id, version)) in ids.iter().zip(["1.33", "1.34"]).enumerate() {
        let run = format!("updateRuns/{}", id.as_str().unwrap().rsplit('/').next().unwrap());
        let update = json!({ "upgrade": { "type": "Full", "kubernetesVersion": version } });
        let properties =
            json!({ "managedClusterUpdate": update, "strategy": { "stages": stages } });
        emulator.put(&run, json!({ "properties": properties }));
        emulator.post(&format!("{run}/start"), Value::Null);
        wait_for("the gate", || emulator.list("gates").len() > index);
        if index + 1 < ids.len() {
            let gate = format!("gates/{}", emulator.list_names("gates")[0]);
            emulator.patch(&gate, json!({ "properties": { "state": "Completed" } }));
            emulator.wait_until(&run, "/properties/status/status/state", "Completed");
        }
    }
    tf.config(BY_BLOCKS).set_state(&state);
    Some((emulator, tf))
}

#[test]
fn a_rollout_that_an_earlier_release_began_carries_on_and_upgrades_nobody_twice() {
    let at_gate = include_str!("../../states/under_way/at_the_gate_of_the_second_hop.json");
    let paused = include_str!("../../states/under_way/paused_in_the_first_hop.json");
    for (state, is_paused) in [(at_gate, false), (paused, true)] {
        let Some((emulator, tf)) = released(state) else { return };
        emulator.join("late", "europe");
        if is_paused {
            stop(&emulator, &run_for(&emulator, "1.33"));
        }
        add(&tf, "upgrade", &approve("1.33", "second", "Before")).converge();
        assert_eq!(emulator.upgraded(), "m0 m0 m1 m2 m3 m3 m4 m5");
        add(&tf, "upgrade", &approve("1.34", "second", "Before")).converge();
        assert_eq!(emulator.upgraded(), "m0 m0 m1 m1 m2 m2 m3 m3 m4 m4 m5 m5");
        assert_eq!(
            (emulator.list("updateRuns").len(), export(&tf, "behind_members")),
            (2, json!(["late"]))
        );
    }
}
