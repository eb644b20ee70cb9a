//! Drift and tidy-ups are no requests for an upgrade.

use super::*;

const DEFINITION: &str = "aksfleet_update_run.test";

/// A gated run that was approved and has completed, a month ago.
fn completed(setting: Setting, edit: fn(&Workspace) -> &Workspace) -> Setting {
    setting.inspect(|(emulator, tf)| {
        edit(add(tf, "second", GATE))
            .append(&approval("board", EXECUTION, "second", "Before"))
            .apply();
        assert_eq!(emulator.upgraded(), EVERYONE);
        emulator.a_month_passes();
    })
}

#[track_caller]
fn assert_nothing_started(emulator: &Emulator) {
    assert_eq!((emulator.events().len(), emulator.posts("start"), emulator.approvals()), (0, 1, 1));
}

#[test]
fn a_deleted_run_is_not_made_again_until_it_has_a_new_name() {
    let Some((emulator, tf)) = completed(executed_on_cli(""), |tf| tf) else { return };
    tf.apply_with(&["-refresh-only"]);
    emulator.delete(RUN);
    let plan = tf.assert_no_changes();
    plan.assert_warning("was deleted outside Terraform").and("give the run a new name");

    tf.append(&member("unrelated", "none"))
        .edit("# execution", "triggers = { again = 1 }")
        .converge();
    assert_eq!(
        (emulator.get_opt(RUN), &tf.attributes(EXECUTION)["state"]),
        (None, &json!("Deleted"))
    );
    assert_nothing_started(&emulator);

    rename_run(&tf, "again").apply();
    assert_eq!((emulator.upgraded(), emulator.approvals()), ("m0 m3".into(), 1));
    tf.apply_with(&["-replace", "aksfleet_gate_approval.board"]);
    assert_eq!(emulator.upgraded(), EVERYONE);
    tf.destroy();
}

#[test]
fn a_run_that_was_never_seen_started_is_written_again_but_not_started_again() {
    let Some((emulator, tf)) = completed(executed(""), |tf| tf) else { return };
    emulator.delete(RUN);
    let plan = tf.plan();
    plan.assert_warning("is not started again").and("new name");
    plan.assert_changes(&[(DEFINITION, Action::Update)]).apply();
    tf.converge();
    assert_eq!(emulator.run_state(), "NotStarted");
    assert_nothing_started(&emulator);

    let plan = tf.edit("1.33.2", "1.33.0").plan();
    plan.assert_warning("An approval does not count for the new run");
    plan.apply();
    assert_eq!((emulator.upgraded(), emulator.approvals()), ("m0 m3".into(), 1));
}

#[test]
fn a_tainted_execution_does_not_repeat_a_deleted_run() {
    let Some((emulator, tf)) = executed("") else { return };
    emulator.set_cluster("c3", r#"upgrade_error = "Drain failed""#);
    tf.apply_fails();
    emulator.delete(RUN);
    tf.converge();
    assert_eq!((emulator.run_state(), emulator.posts("start")), ("NotStarted".into(), 1));
}

#[test]
fn an_execution_that_has_lost_its_state_does_not_repeat_a_deleted_run() {
    let Some((emulator, tf)) = completed(executed_on_cli(""), |tf| tf) else { return };
    emulator.delete(RUN);
    // As after an interrupt between the two halves of a replacement.
    tf.apply_with(&["-destroy", &format!("-target={EXECUTION}")]);
    tf.try_apply(&[]).assert_warning("is not started again").and("new name");
    tf.try_apply(&[]);
    assert_eq!(tf.attributes(EXECUTION)["state"], "Deleted");
    assert_nothing_started(&emulator);

    tf.edit("1.33.2", "1.33.0").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_run_that_someone_makes_again_is_neither_started_nor_approved() {
    let Some((emulator, tf)) = completed(executed(""), |tf| tf) else { return };
    let stages = emulator.get(RUN)["properties"]["strategy"]["stages"].take();
    emulator.delete(RUN);
    emulator.put_run(RUN, stages);
    tf.converge();
    assert_nothing_started(&emulator);

    emulator.post(&format!("{RUN}/start"), Value::Null);
    wait_for("the gate", || emulator.list("gates").len() == 1);
    tf.converge();
    assert_eq!((emulator.upgraded(), emulator.approvals()), ("m0 m3".into(), 1));
}

#[test]
fn a_renamed_strategy_or_edited_stages_leave_a_completed_run_alone() {
    let Some((emulator, tf)) = completed(executed(""), with_strategy) else { return };
    let plan = tf.edit(r#""staged""#, r#""rings""#).plan();
    plan.assert_warning("No cluster is upgraded");
    plan.assert_changes(&[
        ("aksfleet_update_strategy.test", Action::Replace),
        (DEFINITION, Action::Update),
    ])
    .apply();
    tf.assert_no_changes().assert_no_warnings();

    let stage = "force_destroy = true\nstage {\nname = \"second\"\ngroup { name = \"europe\" }\nbefore_gate {}\n}";
    tf.edit("fleet_update_strategy_id = aksfleet_update_strategy.test.id", stage).converge();
    assert_nothing_started(&emulator);

    tf.edit("1.33.2", "1.33.0").apply_with(&["-replace", "aksfleet_gate_approval.board"]);
    assert_eq!(emulator.upgraded(), "m1 m4");
}

#[test]
fn a_version_that_is_unknown_in_the_plan_and_then_unchanged_starts_nothing() {
    let Some((emulator, tf)) = completed(executed(""), |tf| tf) else { return };
    tf.edit(r#""1.33.2""#, "terraform_data.version.output");
    tf.append(r#"resource "terraform_data" "version" { input = "1.33.2" }"#).converge();
    assert_nothing_started(&emulator);
}

#[test]
fn an_action_does_not_start_a_run_that_was_deleted() {
    if is_tofu() {
        return;
    }
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    let trigger = "lifecycle {\naction_trigger {\nevents = [after_create, after_update]\n\
                   actions = [action.aksfleet_start_update_run.test]\n}\n}";
    tf.edit("managed_cluster_update {", &format!("{trigger}\nmanaged_cluster_update {{"));
    tf.append(actions::ACTIONS).apply();
    emulator.delete(RUN);
    tf.apply().assert_warning("is not started again");
    assert_eq!(emulator.posts("start"), 1);
}

#[test]
fn a_new_approval_of_a_deleted_run_says_how_to_go_on() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).apply();
    emulator.delete(RUN);
    tf.append(&approval("board", EXECUTION, "second", "Before"));
    tf.apply_fails().assert_error("was deleted outside Terraform").and("a new name");
    rename_run(&tf, "again").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn what_a_person_has_skipped_stays_skipped_when_the_run_is_edited() {
    let Some((emulator, tf)) = defined("") else { return };
    tf.apply();
    let targets =
        json!([{ "type": "Member", "name": "m0" }, { "type": "Group", "name": "europe" }]);
    emulator.post(&format!("{RUN}/skip"), json!({ "targets": targets }));
    add(&tf, "canary", "max_concurrency = 2").converge();
    tf.append(EXECUTE).apply();
    assert_eq!(emulator.upgraded(), "m2 m3 m5");
}
