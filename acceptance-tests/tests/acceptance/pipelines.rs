//! The README's upgrade with nobody watching, and the pipelines in `examples/` that run it.

use std::fs;
use std::os::unix::fs::symlink;

use acceptance_tests::*;

use crate::guides::hcl_in;

const UPGRADE: &str = "aksfleet_upgrade.main";
const RINGS: [(&str, usize); 3] = [("canary", 2), ("staging", 4), ("prod", 24)];

/// The README's fleet at 1.31, with so many clusters in each ring. Its hours are seconds.
fn readme(rings: [(&str, usize); 3]) -> Option<(Emulator, Workspace)> {
    let scenario = "upgrade_ms = 20\nclusters = [{ name = '*', kubernetes_version = '1.31.11' }]";
    let (emulator, tf) = on_emulator(scenario)?;
    let members = rings
        .into_iter()
        .flat_map(|(ring, size)| (0..size).map(move |it| (format!("{ring}-{it}"), ring)));
    let clusters: Value = members
        .map(|(name, ring)| (name.clone(), json!({ "id": cluster_id(&name), "ring": ring })))
        .collect();
    tf.bare().env("TF_VAR_clusters", clusters.to_string()).config(&hcl_in("README.md").concat());
    tf.edit("\"50m\"", "\"2s\"").edit("\"2h\"", "\"1s\"").edit("\"1.34\"", "\"1.31\"").apply();
    Some((emulator, tf))
}

/// The ring of each upgrade that has started, in order.
fn started(emulator: &Emulator) -> Vec<String> {
    let events = emulator.events().into_iter().filter(|it| it["event"] == "started");
    events.map(|it| it["member"].as_str().unwrap().split('-').next().unwrap().to_owned()).collect()
}

/// Applies as a schedule would, each time with success. Gives how often.
fn apply_on_schedule(tf: &Workspace) -> usize {
    let is_completed =
        |_: &usize| tf.apply().succeeded() && tf.attributes(UPGRADE)["state"] == "Completed";
    (1..60).find(is_completed).expect("the end of the upgrade")
}

#[test]
fn one_commit_takes_thirty_clusters_from_1_31_to_1_34() {
    let Some((emulator, tf)) = readme(RINGS) else { return };
    assert!(apply_on_schedule(tf.edit("\"1.31\"", "\"1.34\"")) > 1);
    tf.assert_no_changes();

    let hop = RINGS.into_iter().flat_map(|(ring, size)| vec![ring; size]);
    assert_eq!(started(&emulator), hop.cycle().take(3 * 30).collect::<Vec<_>>());
    let clusters = emulator.control("GET", "clusters", Value::Null)["clusters"].take();
    let at_target = clusters
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["properties"]["currentKubernetesVersion"] == "1.34.2");
    assert_eq!(at_target.count(), 30);
    assert_holds(
        &tf.attributes(UPGRADE)["approvals"],
        &json!(vec![json!({ "opened_by": "HealthCheck" }); 6]),
    );
}

#[test]
fn an_alert_between_two_applies_holds_production_until_it_has_cleared_and_soaked() {
    let Some((emulator, tf)) = readme(RINGS) else { return };
    emulator.hold("upgrade", "*/canary-1");
    tf.edit("\"1.31\"", "\"1.34\"").apply();
    let alert = "[[alerts]]\nname = 'PodsCrashing'\ncluster = 'canary-0'\n";
    emulator.scenario(alert).release();
    let red = wait_for_some("the gate", || Some(tf.try_apply(&[])).filter(|it| !it.succeeded()));
    red.assert_error("\"PodsCrashing\" is firing on cluster \"canary-0\"");
    tf.apply_fails();
    assert_eq!(started(&emulator), ["canary"; 2]);

    let cleared = jiff::Timestamp::now();
    emulator.scenario(&format!("{alert}resolved_seconds_ago = 0"));
    apply_on_schedule(&tf);
    let gates = emulator.list(&format!("{}/updateRuns", fleet_id("main")));
    let opened =
        &gates[0]["properties"]["status"]["stages"][1]["beforeGates"][0]["status"]["completedTime"];
    let opened: jiff::Timestamp = opened.as_str().unwrap().parse().unwrap();
    assert!(opened.duration_since(cleared).as_millis() >= 990, "{cleared} {opened}");
    assert_eq!(started(&emulator).len(), 3 * 30);
}

/// The script of the step with this name.
fn script(pipeline: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(checkout().join("examples/pipelines").join(pipeline)).unwrap();
    let (_, step) = text.split_once(&format!("ame: {name}\n"))?;
    let (_, body) = step.split_once(": |\n")?;
    let indent = &body[..body.len() - body.trim_start().len()];
    Some(
        body.lines()
            .map_while(|line| line.strip_prefix(indent))
            .map(|line| format!("{line}\n"))
            .collect(),
    )
}

fn follows_a_rollout_through_a_failure_and_a_pause(pipeline: &str) {
    let Some((emulator, tf)) = tool("jq").and_then(|_| readme(RINGS.map(|(ring, _)| (ring, 1))))
    else {
        return;
    };
    tf.append(&fs::read_to_string(checkout().join("examples/pipelines/outputs.tf")).unwrap());
    run(tf.program(bin_dir().join(PROVIDER)).arg("install")).assert_success();
    fs::create_dir(tf.path("bin")).unwrap();
    symlink(tf.command(&[]).get_program(), tf.path("bin/terraform")).unwrap();
    tf.env("PATH", format!("{}:{}", tf.path("bin").display(), search_path().display()));
    tf.env_remove("TF_CLI_CONFIG_FILE").env("GITHUB_STEP_SUMMARY", tf.path("summary.md"));
    let step = |name: &str| {
        let mut shell = tf
            .file("summary.md", "")
            .file("step.sh", &script(pipeline, name).unwrap())
            .program("bash");
        shell.args(["-e", "step.sh"]);
        shell
    };
    let summary = |name: &str, status: &str| {
        run(step(name).env("AGENT_JOBSTATUS", status)).assert_success();
        tf.read_file("summary.md")
    };

    tf.edit("\"1.31\"", "\"1.33\"").edit("\"2s\"", "\"50m\"");
    run(&mut step("Plan")).assert_success();
    assert!(summary("Summarize", "Succeeded").contains("Its runs, in turn: 1.32, 1.33."));
    assert_eq!(started(&emulator), [""; 0]);

    emulator.scenario("alerts = [{ name = 'Errors', cluster = 'canary-0' }]");
    run(&mut step("Apply")).assert_failure();
    if script(pipeline, "Refresh").is_some() {
        run(&mut step("Refresh")).assert_success();
    }
    let report = summary("Report", "Failed");
    run(&mut step("Plan")).assert_success();
    let for_pull_request = summary("Summarize", "Succeeded");
    for line in [
        "main: Failed",
        "| Unhealthy |",
        "\"Errors\" is firing",
        "| canary | 1 | 0 upgraded, 1 between hops |",
    ] {
        assert!(report.contains(line), "{report}");
        assert!(for_pull_request.contains(line), "{for_pull_request}");
    }

    // A runner that cancels a step signals its shell, and no other process.
    emulator
        .scenario("alerts = [{ name = 'Errors', cluster = 'canary-0', resolved_seconds_ago = 0 }]");
    emulator.hold("upgrade", "*/staging-0");
    let mut apply = Running::start(&mut step("Apply"));
    emulator.wait_until_held(&mut apply);
    run(std::process::Command::new("sh").arg("-c").arg(format!("kill -INT {}", apply.id())))
        .assert_success();
    apply.wait().assert_contains("Interrupt received");

    tf.edit("max_wait", "paused = true\nmax_wait");
    let mut pause = Running::start(&mut step("Apply"));
    pause.wait_for("the stop", || !emulator.requests_to("POST", "/stop").is_empty());
    emulator.release();
    pause.wait().assert_success();
    let report = summary("Report", "Succeeded");
    assert!(report.contains("main: Paused") && report.contains("| its health check |"), "{report}");
    assert_eq!(started(&emulator), ["canary", "staging"]);
}

#[test]
fn the_steps_for_github_actions_work_as_printed() {
    follows_a_rollout_through_a_failure_and_a_pause("github-actions.yml");
}

#[test]
fn the_steps_for_azure_pipelines_work_as_printed() {
    follows_a_rollout_through_a_failure_and_a_pause("azure-pipelines.yml");
}
