//! The five actions, which only Terraform has.

use super::*;

pub const ACTIONS: &str = r#"
action "aksfleet_start_update_run" "test" {
  config {
    update_run_id = aksfleet_update_run.test.id
    # start
  }
}
action "aksfleet_stop_update_run" "test" {
  config {
    update_run_id = aksfleet_update_run.test.id
  }
}
action "aksfleet_skip_update_run" "test" {
  config {
    update_run_id = aksfleet_update_run.test.id
    skip {
      type = "Member"
      name = "m5"
    }
  }
}
action "aksfleet_approve_gate" "test" {
  config {
    update_run_id = aksfleet_update_run.test.id
    stage         = "second"
    timing        = "Before"
  }
}
"#;

fn invoke(tf: &Workspace, action: &str) -> Output {
    tf.try_apply(&[&format!("-invoke=action.aksfleet_{action}.test")])
}

/// Asserts that progress events had these lines, in this order.
#[track_caller]
fn assert_progress(output: &Output, lines: &[&str]) {
    let events = output.events("action_progress");
    let mut messages = events.iter().filter_map(|event| event["hook"]["message"].as_str());
    for line in lines {
        assert!(messages.any(|it| it.starts_with(line)), "no {line:?} in its turn\n{output}");
    }
}

#[test]
fn start_stop_skip_and_approve_report_each_stage_and_cluster() {
    if is_tofu() {
        return;
    }
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    let trigger = "lifecycle {\naction_trigger {\nevents = [after_create]\n\
                   actions = [action.aksfleet_start_update_run.test]\n}\n}";
    tf.edit("managed_cluster_update {", &format!("{trigger}\nmanaged_cluster_update {{"));
    add(&tf, "second", GATE).append(ACTIONS);
    let output = apply_until_upgrade_of("m3", &emulator, &tf);
    emulator.release();
    let output = output.wait().assert_success();
    output.assert_warning("waiting at a gate");
    assert_progress(
        &output,
        &[
            r#"stage "first" is Running"#,
            r#"member "m0" (stage "first", group "canary") is Completed"#,
            r#"member "m3" (stage "first", group "canary") is Running"#,
            r#"stage "first" is Completed"#,
            r#"gate "Change board" before stage "second" is Pending"#,
        ],
    );

    let skipped = r#"member "m5" (stage "second", group "america") is Skipped"#;
    assert_progress(&invoke(&tf, "skip_update_run").assert_success(), &[skipped]);
    assert_progress(&invoke(&tf, "stop_update_run").assert_success(), &["the run is Stopped"]);
    invoke(&tf, "stop_update_run").assert_success();
    invoke(&tf, "approve_gate").assert_failure().assert_error("was stopped");
    assert_eq!((emulator.posts("stop"), emulator.approvals()), (1, 0));

    invoke(&tf, "start_update_run").assert_success().assert_warning("stays stopped");
    add(&tf, "start", "resume_stopped = true");
    invoke(&tf, "start_update_run").assert_success().assert_warning("is to be resumed");
    let output = invoke(&tf, "approve_gate").assert_success();
    assert_progress(&output, &[r#"stage "second" is Completed"#, "the run is Completed"]);
    assert_eq!(emulator.upgraded(), "m0 m1 m2 m3 m4");
}

#[test]
fn generate_makes_one_run_and_does_not_start_it() {
    if is_tofu() {
        return;
    }
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    let profile = json!({ "properties": { "channel": "Rapid", "disabled": true } });
    emulator.put("autoUpgradeProfiles/rapid", profile);
    tf.config(
        r#"action "aksfleet_generate_update_run" "test" {
          config {
            auto_upgrade_profile_id = "${local.fleet_id}/autoUpgradeProfiles/rapid"
          }
        }"#,
    );
    for _ in 0..2 {
        let output = invoke(&tf, "generate_update_run").assert_success();
        let [run] = &emulator.list("updateRuns")[..] else { panic!("not one run") };
        assert_progress(&output, &[&format!("generated update run {}", run["name"])]);
        assert_eq!(run["properties"]["status"]["status"]["state"], "NotStarted");
    }
    let output = invoke(tf.edit("/rapid", "/absent"), "generate_update_run").assert_failure();
    output.assert_error(r#"Cannot generate a run from auto upgrade profile "absent""#);
}
