//! The guides that a new user follows first, followed as they are written.

use acceptance_tests::*;

/// The `hcl` blocks of a page, in order. Fragments are marked `terraform`, and so are left out.
pub fn hcl_in(page: &str) -> Vec<String> {
    let page = std::fs::read_to_string(checkout().join(page)).unwrap();
    page.split("```").filter_map(|block| block.strip_prefix("hcl")).map(str::to_owned).collect()
}

fn upgraded(emulator: &Emulator) -> Vec<Value> {
    let events = emulator.events().into_iter().filter(|it| it["event"] == "completed");
    events.map(|it| it["member"].clone()).collect()
}

/// Follows a guide whose last three blocks are a run, its execution and an approval.
fn upgrade_staging_and_then_production(guide: &str) {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let fleet = &hcl_in("docs/guides/getting-started.md")[0];
    let [.., run, execution, approval] = &hcl_in(guide)[..] else { panic!("too few blocks") };
    let clusters = json!({ "staging": cluster_id("a"), "prod": cluster_id("b") });

    tf.bare().env("TF_VAR_clusters", clusters.to_string()).config(fleet).append(run).apply();
    assert_eq!(emulator.requests_to("POST", "/start").len(), 0);
    tf.append(execution).apply();
    assert_eq!(upgraded(&emulator), ["staging"]);
    tf.append(approval).converge();
    assert_eq!(upgraded(&emulator), ["staging", "prod"]);
    tf.destroy();
    assert_eq!(emulator.objects(), [Value::Null; 0]);
}

#[test]
fn getting_started_can_be_followed() {
    upgrade_staging_and_then_production("docs/guides/getting-started.md");
}

#[test]
fn the_guide_to_update_runs_can_be_followed() {
    upgrade_staging_and_then_production("docs/guides/update-runs.md");
}

/// The fleet of the first guide, and the three blocks of the rollouts guide.
fn rollouts_guide(tf: &Workspace) -> [String; 3] {
    let clusters = json!({ "staging": cluster_id("a"), "prod": cluster_id("b") });
    tf.bare().env("TF_VAR_clusters", clusters.to_string());
    tf.config(&hcl_in("docs/guides/getting-started.md")[0]);
    hcl_in("docs/guides/rollouts.md").try_into().unwrap()
}

#[test]
fn the_rollouts_guide_can_be_followed() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let [strategy, upgrade, approval] = rollouts_guide(&tf);
    tf.append(&strategy).append(&upgrade).apply().assert_warning("is Waiting");
    assert_eq!(upgraded(&emulator), ["staging"]);
    tf.edit("max_wait", &format!("{approval}\nmax_wait")).converge();
    assert_eq!(upgraded(&emulator), ["staging", "prod"]);
    tf.destroy();
    assert_eq!(emulator.objects(), [Value::Null; 0]);
}

#[test]
fn the_guide_to_health_checks_can_be_followed() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let [strategy, upgrade, _] = rollouts_guide(&tf);
    let [check, assertion] = hcl_in("docs/guides/health-checks.md").try_into().unwrap();
    let check = format!("{}\nmax_wait", check.replace("\"2h\"", "\"1s\""));
    tf.append(&strategy).append(&upgrade).edit("max_wait", &check).apply();
    assert_eq!(upgraded(&emulator), ["staging", "prod"]);

    tf.append(&assertion).apply().assert_no_warnings();
    emulator.scenario("alerts = [{ name = 'Errors', cluster = 'b' }]");
    tf.apply().assert_warning("Check block assertion failed").and("\"Errors\" is firing");
}

#[test]
fn the_way_over_from_the_three_resources_upgrades_nothing() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let [strategy, upgrade, _] = rollouts_guide(&tf);
    let fleet = tf.read_file("main.tf");
    tf.append(&hcl_in("docs/guides/update-runs.md").concat()).apply();
    emulator
        .scenario("[[clusters]]\nname = \"b\"\nkubernetes_version = \"1.32.5\"")
        .clear_requests();

    tf.config(&fleet)
        .append(&strategy)
        .append(&upgrade)
        .edit("max_wait", "paused = true\nmax_wait")
        .converge();
    assert_eq!(emulator.requests_to("POST", "/start").len(), 0);
    let state = json!({ "state": "Paused", "changes": { "prod": "1.32.5 -> 1.33, stage second" } });
    assert_holds(&tf.attributes("aksfleet_upgrade.main"), &state);
}

#[test]
fn the_guide_to_finding_clusters_can_be_followed() {
    let guide = "docs/guides/finding-clusters.md";
    let page = std::fs::read_to_string(checkout().join(guide)).unwrap();
    let scenario = page.split("```").find_map(|block| block.strip_prefix("toml")).unwrap();
    let Some((emulator, tf)) = on_emulator(scenario) else { return };
    tf.bare().config(&hcl_in(guide).concat()).converge().assert_no_warnings();

    let members = emulator.list(&format!("{}/members", fleet_id("prod")));
    let [canary, second, old] = &members[..] else { panic!("{members:?}") };
    assert_eq!([&canary["properties"]["group"], &old["properties"]["group"]], ["canary", "last"]);
    let versions = json!({ "1.29.15": [old["name"]], "1.32.5": [canary["name"], second["name"]] });
    assert_eq!(tf.output("versions"), versions);
    assert_eq!(
        tf.output("need_attention"),
        json!({ "unsupported": [old["name"]], "unreadable": [] })
    );

    emulator.scenario("clusters = [{ name = 'shop-*', access = 'forbidden' }]");
    tf.plan_fails().assert_error("Too many members would leave");
}

#[test]
fn the_module_test_passes_and_notices_a_lost_gate() {
    let Some(tf) = offline() else { return };
    let example = checkout().join("examples/module-test/.");
    run(tf.bare().program("cp").arg("-R").arg(example).arg(".")).assert_success();
    run(tf.program(bin_dir().join(PROVIDER)).arg("install")).assert_success();
    tf.env_remove("TF_CLI_CONFIG_FILE").run(&["init"]).assert_success();
    let test = || {
        let mut command = tf.program(bin_dir().join(EMULATOR));
        command.args(["--scenario", "tests/scenario.toml", "--speed=6000", "--"]);
        run(command.arg(tf.command(&[]).get_program()).arg("test"))
    };

    test().assert_success().assert_contains("5 passed, 0 failed");

    tf.edit(r#"before_gate { display_name = "The canaries are healthy" }"#, "");
    test().assert_failure().assert_contains("The run did not wait for an approval.");
}
