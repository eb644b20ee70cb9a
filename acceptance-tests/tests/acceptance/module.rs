//! `modules/fleet`.

use acceptance_tests::*;

use crate::guides::hcl_in;

/// Copies the repository's modules into a workspace, whose `init` finds the provider.
fn with_modules(tf: &Workspace, folder: &str) {
    run(tf.bare().program("cp").arg("-R").arg(checkout().join(folder)).arg(".")).assert_success();
    run(tf.program(bin_dir().join(PROVIDER)).arg("install")).assert_success();
    tf.env_remove("TF_CLI_CONFIG_FILE");
}

#[test]
fn its_own_tests_pass() {
    let Some(tf) = offline() else { return };
    with_modules(&tf, "modules/fleet/.");
    tf.run(&["init"]).assert_success();
    let mut command = tf.program(bin_dir().join(EMULATOR));
    command.args(["--scenario", "tests/scenario.toml", "--speed=6000", "--"]);
    let output = run(command.arg(tf.command(&[]).get_program()).arg("test"));
    output.assert_success().assert_contains("5 passed, 0 failed");
}

#[test]
fn it_is_installed_from_git_and_applied_as_its_page_shows() {
    let scenario = r#"existing_clusters = [{ name = "c{i}", count = 2, tags = { env = "prod" } }]
        clusters = [{ name = "c1", tags = { ring = "canary" } }]"#;
    let Some((emulator, tf)) = on_emulator(scenario) else { return };
    with_modules(&tf, "modules");
    let commit = "git init -q && git add modules && git -c user.name=t -c user.email=t@t.invalid commit -qm t";
    run(tf.program("sh").args(["-c", commit])).assert_success();
    let url = format!("file://{}", tf.path("").to_str().unwrap().trim_end_matches('/'));
    tf.config(&hcl_in("modules/fleet/README.md").concat().replace("URL", &url));
    tf.edit("  name ", "healthy_for = \"1s\"\nname ").run(&["init"]).assert_success();
    tf.converge();
    let events = emulator.events().into_iter().filter(|it| it["event"] == "completed");
    let upgraded: Vec<_> =
        events.map(|it| it["member"].as_str().unwrap()[..2].to_owned()).collect();
    // The new version brings the newest images, so the month's run finds nothing to do.
    assert_eq!(upgraded, ["c1", "c0"]);
    assert_eq!(emulator.requests_to("POST", "/start").len(), 2);
    assert!(tf.output("report").as_str().unwrap().contains("1.33"));
}
