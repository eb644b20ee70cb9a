//! A run fixes its members when it is written, and the fleet's may have changed since.

use super::*;

const FROM_STRATEGY: &str = r#"
resource "aksfleet_update_strategy" "test" {
  name                        = "test"
  kubernetes_fleet_manager_id = local.fleet_id
  stage {
    name = "only"
    group { name = "canary" }
  }
}
resource "aksfleet_update_run" "test" {
  name                        = "test"
  kubernetes_fleet_manager_id = local.fleet_id
  fleet_update_strategy_id    = aksfleet_update_strategy.test.id
  managed_cluster_update {
    upgrade {
      type               = "Full"
      kubernetes_version = "1.33.2"
    }
  }
}
"#;

#[test]
fn a_run_is_written_again_for_members_that_joined_left_or_moved() {
    let Some((emulator, tf)) = defined("[rules]\nrefuse_read_only = true") else { return };
    tf.apply();
    let strategy = emulator.get(RUN)["properties"]["strategy"].take();
    emulator.join("late", "europe");
    emulator.delete("members/m5");
    emulator.patch("members/m4", json!({ "properties": { "group": "canary" } }));
    let by_hand = json!({ "targets": [{ "type": "Member", "name": "m1" }] });
    emulator.post(&format!("{RUN}/skip"), by_hand);

    // The write would forget that skip, so the configuration must hold it first.
    let output = tf.append(EXECUTE).apply_fails();
    let (_, blocks) =
        output.assert_error("someone has skipped").detail.split_once(":\n\n").unwrap();
    assert_eq!((emulator.requests_to("PUT", RUN).len(), emulator.posts("start")), (1, 0));
    add(&tf, "execution", blocks)
        .converge()
        .assert_warning("was written again")
        .and("late, m4, m5.");
    assert_eq!(emulator.get(RUN)["properties"]["strategy"], strategy);
    assert_eq!(emulator.members_that("started")[..3], ["m0", "m3", "m4"]);
    assert_eq!(emulator.upgraded(), "late m0 m2 m3 m4");
}

#[test]
fn a_rewrite_never_takes_up_a_changed_strategy() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.config(FROM_STRATEGY).apply();
    emulator.join("late", "canary");
    tf.edit("canary", "europe").append(EXECUTE);
    tf.apply_fails().assert_error("is out of date").and("late").and("strategy has changed too");
    assert_eq!((emulator.run_state(), emulator.posts("start")), ("NotStarted".into(), 0));

    tf.edit("europe", "canary").converge();
    assert_eq!(emulator.upgraded(), "late m0 m3");
}

#[test]
fn a_run_that_reaches_no_cluster_is_an_error() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.config(FROM_STRATEGY).edit("canary", "nobody").append(EXECUTE);
    tf.apply_fails().assert_error("reaches no cluster").and("It was not started");
    assert_eq!((emulator.run_state(), emulator.posts("start")), ("NotStarted".into(), 0));

    emulator.post(&format!("{RUN}/start"), Value::Null);
    emulator.wait_for_run("Skipped");
    tf.apply_fails().assert_error("reaches no cluster").and("make a new run");

    rename_run(&tf, "again").edit("nobody", "canary").converge();
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn a_run_with_selectors_or_no_stages_is_rewritten_only_when_it_must_be() {
    let Some((emulator, tf)) = defined("") else { return };
    emulator.patch("members/m2", json!({ "properties": { "labels": { "ring": "1" } } }));
    let update = json!({ "upgrade": { "type": "Full", "kubernetesVersion": "1.33.2" } });
    let stages = json!([{ "name": "ring", "memberSelector": { "byLabel": "ring=1" } }]);
    let properties = json!({ "managedClusterUpdate": update, "strategy": { "stages": stages } });
    emulator.put(RUN, json!({ "properties": properties }));
    let execute = EXECUTE.replace("aksfleet_update_run.test.id", r#""${local.fleet_id}/RUN""#);

    tf.config(&execute.replace("RUN", RUN)).apply();
    assert_eq!(emulator.upgraded(), "m2");

    emulator.put("updateRuns/all", json!({ "properties": { "managedClusterUpdate": update } }));
    tf.config(&execute.replace("RUN", "updateRuns/all")).apply().assert_no_warnings();
    assert_eq!(emulator.upgraded(), EVERYONE);
    assert!(emulator.requests_to("PUT", "").is_empty());
}

#[test]
fn a_rewrite_on_a_stable_version_keeps_the_selectors() {
    let Some((emulator, tf)) = defined("") else { return };
    let label = |name| emulator.patch(name, json!({ "properties": { "labels": { "ring": "1" } } }));
    label("members/m2");
    let group = json!({ "name": "canary", "memberSelector": { "byLabel": "ring=1" } });
    emulator.put_run(RUN, json!([{ "name": "only", "groups": [group] }]));
    label("members/m4");
    tf.config(&EXECUTE.replace("aksfleet_update_run.test.id", &format!("{:?}", emulator.id(RUN))));
    tf.apply().assert_warning("was written again");
    assert_eq!(emulator.upgraded(), "m2 m4");
    assert_holds(&emulator.get(RUN)["properties"]["strategy"]["stages"][0]["groups"][0], &group);
}

#[test]
fn a_member_that_moves_in_the_starting_apply_is_upgraded_in_its_new_group() {
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    add(&tf, "second", GATE).append(&member("mover", "canary")).apply();
    emulator.fault(json!({ "effect": "delay", "ms": 1000, "method": "PUT", "path": "*/mover" }));
    let plan = tf.edit(r#""canary" # its"#, r#""europe" # its"#).append(EXECUTE).plan();
    assert_eq!(plan.after(EXECUTION)["scope"]["members"]["mover"], "second/europe: mover");
    plan.apply();
    assert_eq!((emulator.run_state(), emulator.upgraded()), ("Pending".into(), "m0 m3".into()));
}

#[test]
fn a_move_that_is_ordered_after_the_start_is_refused_in_the_plan() {
    let Some((emulator, tf)) = defined("") else { return };
    add(&tf, "second", GATE).append(&member("mover", "canary")).apply();
    let late = format!("depends_on = [{EXECUTION}]");
    add(&tf, "mover", &late).edit(r#""canary" # its"#, r#""europe" # its"#).append(EXECUTE);
    tf.plan_fails().assert_error("moves while a run starts").and("depends_on");

    tf.edit(&late, "").edit(
        "managed_cluster_update {",
        "depends_on = [aksfleet_member.mover]\nmanaged_cluster_update {",
    );
    tf.converge();
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn a_run_does_not_pass_by_a_gate_that_its_strategy_has_gained() {
    let Some((emulator, tf)) = defined("") else { return };
    with_strategy(&tf).apply();
    let plan = add(&tf, "second", GATE).append(EXECUTE).plan();
    plan.assert_warning("lacks gates of its strategy").and(r#"before stage "second""#);
    plan.try_apply().assert_failure().assert_error("lacks gates").and("new name");
    assert_eq!(emulator.posts("start"), 0);

    rename_run(&tf, "again").converge().assert_warning("waiting at a gate");
    assert_eq!(emulator.upgraded(), "m0 m3");
}

#[test]
fn a_new_name_takes_up_both_new_members_and_new_stages() {
    let Some((emulator, tf)) = defined("") else { return };
    with_strategy(&tf).apply();
    emulator.join("late", "canary");
    add(&tf, "second", "max_concurrency = 2").append(EXECUTE);
    tf.apply_fails().assert_error("strategy has changed too").and("a new name");
    rename_run(&tf, "again").converge();
    assert_eq!(emulator.upgraded(), format!("late {EVERYONE}"));
}
