//! Gates: stopping at them, listing them and approving them.

use super::*;

const APPROVAL: &str = "aksfleet_gate_approval.board";

const LISTS: &str = r#"
data "aksfleet_gates" "pending" {
  kubernetes_fleet_manager_id = local.fleet_id
  state                       = "pending"
  depends_on                  = [aksfleet_update_run_execution.test]
}
data "aksfleet_gates" "of_run" {
  update_run_id = upper(aksfleet_update_run_execution.test.id)
}
data "aksfleet_gates" "of_another_run" {
  update_run_id = "${aksfleet_update_run_execution.test.id}-2"
}
output "lists" {
  value = [for it in [data.aksfleet_gates.pending, data.aksfleet_gates.of_run,
    data.aksfleet_gates.of_another_run] : it.gates]
}
"#;

#[test]
fn one_apply_reaches_a_gate_and_a_later_one_approves_it() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    let output = add(&tf, "second", GATE).append(LISTS).converge();
    output.assert_warning("waiting at a gate").and(r#""Change board" before stage "second""#);
    assert_eq!((emulator.run_state(), emulator.upgraded()), ("Pending".into(), "m0 m3".into()));
    let id = emulator.list("gates")[0]["id"].take();
    let gate = json!({
        "id": id, "display_name": "Change board", "type": "Approval",
        "stage": "second", "group": null, "timing": "Before",
    });
    assert_eq!(tf.attributes(EXECUTION)["pending_gates"], json!([gate]));
    let lists = tf.output("lists");
    assert_eq!((&lists[0], &lists[2]), (&lists[1], &json!([])));
    gate.as_object().unwrap().iter().for_each(|(key, it)| assert_eq!(&lists[0][0][key], it));

    let lost_reply = json!({ "effect": "drop", "after": true, "method": "PATCH", "count": 1 });
    emulator.fault(lost_reply);
    let plan = tf.append(&approval("board", EXECUTION, "second", "before")).plan();
    plan.assert_changes(&[(APPROVAL, Action::Create)]).apply().assert_no_warnings();
    assert_eq!(emulator.assert_faults_fired().upgraded(), EVERYONE);
    let state = tf.attributes(APPROVAL);
    assert_eq!((&state["gate_id"], &state["state"]), (&id, &json!("Completed")));

    emulator.clear_requests();
    tf.apply_with(&["-replace", APPROVAL]);
    let lists = tf.output("lists");
    assert_eq!((&lists[0], &lists[1][0]["state"]), (&json!([]), &json!("Completed")));
    tf.assert_no_changes().assert_no_warnings();
    tf.apply_with(&["-destroy", "-target", APPROVAL]);
    emulator.assert_no_writes();
}

#[test]
fn twelve_gates_in_a_chain_pass_one_resource_at_a_time() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    let both = "before_gate {}\nafter_gate {}";
    tf.edit("name = \"america\"\n    }", "name = \"america\"\n# america\n}");
    tf.edit("# europe\n    }", "# europe\n}\n}\nstage {\nname = \"third\"\n# third");
    let (mut chain, mut last) = (String::new(), EXECUTION.to_owned());
    for (stage, group) in [("first", "canary"), ("second", "europe"), ("third", "america")] {
        add(add(&tf, stage, both), group, both);
        let group = format!("group = {group:?}");
        for (timing, group) in
            [("Before", ""), ("Before", &group), ("After", &group), ("After", "")]
        {
            let name = format!("{stage}_{timing}_{}", group.len());
            chain += &approval(&name, &last, stage, timing).replace(&format!("# {name}"), group);
            last = format!("aksfleet_gate_approval.{name}");
        }
    }
    tf.append(&chain).apply_with(&["-parallelism=1"]);
    assert_eq!((emulator.run_state(), emulator.approvals()), ("Completed".into(), 12));
    assert_eq!(emulator.members_that("started"), ["m0", "m3", "m1", "m4", "m2", "m5"]);
    assert_eq!(tf.attributes(&last)["state"], "Completed");
    tf.assert_no_changes();
}

#[test]
fn twelve_gates_side_by_side_need_no_order() {
    let groups: Vec<_> = (0..12).map(|n| format!("g{n}")).collect();
    let fleet = format!("[[fleets]]\nname = \"fleet1\"\nmembers = 12\ngroups = {groups:?}");
    let Some((emulator, tf)) = in_process::on_emulator(&format!("upgrade_ms = 5\n{fleet}")) else {
        return;
    };
    let (head, _) = TWO_STAGES.split_once("# first").unwrap();
    let blocks =
        groups.iter().map(|name| format!("group {{\nname = {name:?}\nafter_gate {{}}\n}}\n"));
    tf.config(&format!("{head}{}}}\n}}", String::from_iter(blocks))).append(EXECUTE);
    tf.append(&approval("each", EXECUTION, "first", "After"));
    add(&tf, "each", "count = 12\ngroup = \"g${count.index}\"").apply();
    assert_eq!((emulator.run_state(), emulator.approvals()), ("Completed".into(), 12));
}

#[test]
fn an_approval_out_of_order_fails_and_says_how_to_order_it() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    add(add(&tf, "first", GATE), "second", "before_gate {}");
    // The late one takes the only slot, and the one that it needs comes after it.
    tf.append(&approval("late", EXECUTION, "second", "Before"));
    tf.append(&approval("early", "aksfleet_gate_approval.late", "first", "Before"));
    let output = tf.try_apply(&["-parallelism=1"]).assert_failure();
    let error = output.assert_error("held at an earlier gate").and(r#""Change board""#);
    error.and("update_run_id = aksfleet_gate_approval.<earlier>.update_run_id");
    assert_eq!((emulator.approvals(), emulator.events().len()), (0, 0));
    assert!(!tf.addresses().iter().any(|address| address.contains("approval")));

    tf.edit(&format!("{EXECUTION}.update"), "aksfleet_gate_approval.early.update");
    tf.edit("aksfleet_gate_approval.late", EXECUTION).apply_with(&["-parallelism=1"]);
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn an_approval_neither_starts_a_run_nor_waits_long_for_a_start() {
    let Some((emulator, tf)) = defined("") else { return };
    add(&tf, "first", GATE).append(&approval("board", "RUN", "first", "Before"));
    let output = tf.edit("RUN.update_run_id", "aksfleet_update_run.test.id").apply_fails();
    output.assert_error("has not started").and("aksfleet_update_run_execution.<name>");
    assert_eq!(emulator.run_state(), "NotStarted");

    tf.edit("aksfleet_update_run.test.id", &format!("{EXECUTION}.update_run_id"))
        .append(EXECUTE)
        .apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn an_approval_that_wants_the_end_does_not_hang_at_a_later_gate() {
    let Some((emulator, tf)) = executed("") else { return };
    add(add(&tf, "first", "before_gate {}"), "second", GATE);
    tf.append(&approval("board", EXECUTION, "first", "Before"));
    let output = add(&tf, "board", r#"wait_for = "completed""#).apply_fails();
    output.assert_error("held at another gate").and("Change board").and("last approval only");
    assert_eq!((emulator.approvals(), emulator.upgraded()), (1, "m0 m3".into()));

    tf.edit(r#"wait_for = "completed""#, "")
        .append(&approval("last", APPROVAL, "second", "Before"));
    add(&tf, "last", r#"wait_for = "completed""#).converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_position_must_have_one_gate_that_the_run_reaches() {
    let Some((emulator, tf)) = executed_on_cli("") else { return };
    add(add(&tf, "second", GATE), "second", r#"before_gate { display_name = "Security" }"#);
    add(&tf, "execution", r#"wait_for = "started""#);
    emulator.set_cluster("c3", r#"power_state = "Stopped""#);
    tf.append(&approval("absent", EXECUTION, "second", "After"));
    tf.append(&approval("vague", EXECUTION, "second", "Before"));
    tf.append(&approval("board", EXECUTION, "second", "Before"));
    add(&tf, "board", r#"display_name = "Change board""#);
    emulator.hold("upgrade", "*/m3");
    let mut apply = tf.start_apply(&[]);
    // Two fail while the run is still in its first stage.
    apply.wait_for_output("absent: Creation errored");
    apply.wait_for_output("vague: Creation errored");
    emulator.release();
    let output = apply.wait().assert_failure();
    output.assert_error(r#"no gate after stage "second""#).and(r#"- gate "Security" before"#);
    output.assert_error("Several gates fit").and("display_name");
    output.assert_error("The cluster is stopped").and("was not approved");
    assert_eq!(emulator.approvals(), 0);

    emulator.set_cluster("c3", r#"power_state = "Running""#);
    let output = tf.apply_with(&["-target", APPROVAL]);
    output.assert_warning("waiting at a gate").and("Security").but_not("Change board");
    assert_eq!((emulator.approvals(), emulator.upgraded()), (1, "m0 m3".into()));
}

#[test]
fn a_failure_after_the_gate_is_resumed_and_a_new_run_needs_a_new_approval() {
    let Some((emulator, tf)) = executed("") else { return };
    add(&tf, "second", GATE).append(&approval("board", EXECUTION, "second", "Before"));
    emulator.set_cluster("c4", r#"upgrade_error = "Out of quota""#);
    tf.apply_fails().assert_error(r#"member "m4" (stage "second", group "europe")"#);

    emulator.set_cluster("c4", r#"upgrade_error = """#);
    let plan = tf.plan();
    plan.assert_changes(&[(EXECUTION, Action::Update), (APPROVAL, Action::Replace)]).apply();
    assert_eq!((emulator.approvals(), emulator.upgraded()), (1, EVERYONE.into()));

    let plan = tf.edit("1.33.2", "1.34.2").plan();
    plan.assert_warning("An approval does not count for the new run").and("-replace");
    plan.apply();
    tf.assert_no_changes().assert_warning("An approval does not count for the new run");
    assert_eq!((emulator.approvals(), emulator.members_that("completed").len()), (1, 8));
    tf.apply_with(&["-replace", APPROVAL]);
    assert_eq!((emulator.approvals(), emulator.members_that("completed").len()), (2, 12));
}

#[test]
fn a_scheduled_gate_is_waited_out_and_a_skipped_one_needs_nobody() {
    let Some((emulator, tf)) = executed("speed = 2000000") else { return };
    tf.env("AKSFLEET_API_VERSION", PREVIEW_API_VERSION);
    let schedule = "start_day = \"Monday\"\nstart_time = \"09:00\"\nutc_offset = \"+01:00\"";
    add(&tf, "first", &format!("before_gate {{\ntype = \"ScheduledStart\"\n{schedule}\n}}"));
    add(add(&tf, "europe", GATE), "execution", &skip("Group", "europe"));
    tf.append(&approval("board", EXECUTION, "second", "Before"));
    let output = add(&tf, "board", r#"group = "europe""#).converge();
    output.assert_lacks("waiting at a gate").assert_warning("needs no approval");
    assert_eq!((emulator.approvals(), emulator.upgraded()), (0, "m0 m2 m3 m5".into()));
}

#[test]
fn bad_arguments_are_refused_offline() {
    let Some(tf) = in_process::offline() else { return };
    let output = tf
        .config(
            r#"
            resource "aksfleet_gate_approval" "test" {
              update_run_id = local.fleet_id
              stage         = "Canary"
              timing        = "during"
              wait_for      = "complete"
            }
            data "aksfleet_gates" "nowhere" {}
            data "aksfleet_gates" "elsewhere" {
              kubernetes_fleet_manager_id = local.fleet_id
              update_run_id               = "${local.fleet_id}-2/updateRuns/a"
            }"#,
        )
        .validate();
    output.assert_error_on("update_run_id = local", "fleets/<name>/updateRuns/<name>");
    output.assert_error_on("stage", r#"Did you mean "canary"?"#);
    output.assert_error_on("timing", "Before or After");
    output.assert_error_on("wait_for", r#"Did you mean "completed"?"#);
    output.assert_error("Set kubernetes_fleet_manager_id, update_run_id or both");
    output.assert_error_on("-2/updateRuns", "The run is in");
    output.assert_error_count(6);
}
