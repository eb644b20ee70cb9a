//! The demo and the `install` subcommand, with the binaries under test.

use acceptance_tests::*;

#[track_caller]
fn assert_tells(output: &Output, story: &[&str]) {
    story.iter().fold(&*output.stdout, |rest, line| {
        rest.split_once(line).unwrap_or_else(|| panic!("no {line:?} in its turn\n{output}")).1
    });
}

#[test]
fn the_hubs_demo_places_a_workload_and_moves_it() {
    let Some(tf) = tool("kube-apiserver").and(offline()) else { return };
    let temporary = tf.path("tmp");
    std::fs::create_dir(&temporary).unwrap();
    tf.env("PATH", search_path()).env("DEMO", "demo-hub").env("TMPDIR", &temporary);
    let mut demo = tf.program(checkout().join("scripts/demo.sh"));
    let output = run(demo.arg(bin_dir()).arg(Cli::under_test().name())).assert_success();
    let story = [
        "Available on: dublin, paris",
        "gain the objects: iowa, texas.",
        "Available on: iowa, texas",
        "would leave too many clusters",
        "stays on the hub",
    ];
    assert_tells(&output, &story);
    // The hub's folder goes once its processes have ended.
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn the_demo_runs_and_leaves_home_alone() {
    let Some(tf) = offline() else { return };
    let home = || tf.home().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let before: Vec<_> = home().collect();

    let mut demo = tf.env("PATH", search_path()).program(checkout().join("scripts/demo.sh"));
    let output = run(demo.arg(bin_dir()).arg(Cli::under_test().name())).assert_success();

    let story = [
        &format!("Installed {SOURCE} v"),
        "Resources: 32 added",
        r#"= "1.31.11 -> 1.32 -> 1.33 -> 1.34, stage prod""#,
        "Job 1: Running",
        "Completed, with 30 at 1.34.2\n",
        "## Upgrade demo: Completed",
        "| prod | 24 | 24 upgraded |",
        r#"| 1.34 | gate before stage "prod" |"#,
        "No changes.",
        "Resources: 32 destroyed",
    ];
    assert_tells(&output, &story);
    assert!(output.stdout.lines().count() <= 70, "{output}");
    assert_eq!(home().collect::<Vec<_>>(), before);
}

#[test]
fn the_walkthrough_refuses_to_run_without_the_emulator() {
    let Some(tf) = offline() else { return };
    let output = run(&mut tf.program(checkout().join("examples/demo/walkthrough.sh")));
    output.assert_failure().assert_contains("only under aksfleet-emulator").assert_lacks("==>");
}

#[test]
fn install_explains_a_wrong_call_and_writes_nothing() {
    let Some(tf) = offline() else { return };
    let install =
        |args: &[&str]| run(tf.program(bin_dir().join(PROVIDER)).arg("install").args(args));
    install(&["--help"]).assert_success().assert_contains("Usage:");
    for wrong in [&["--force"][..], &[""], &["one", "two"]] {
        install(wrong).assert_failure().assert_contains("Usage:");
    }
    tf.file("taken", "");
    install(&["taken"]).assert_failure().assert_contains("Cannot install into taken");
    assert!(!tf.home().join(".terraform.d").exists());
}
