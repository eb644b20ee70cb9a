//! The demo and the `install` subcommand, with the binaries under test.

use acceptance_tests::*;

#[test]
fn the_demo_runs_and_leaves_home_alone() {
    let Some(tf) = offline() else { return };
    let home = || tf.home().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let before: Vec<_> = home().collect();

    let mut demo = tf.env("PATH", search_path()).program(checkout().join("scripts/demo.sh"));
    let output = run(demo.arg(bin_dir()).arg(Cli::under_test().name())).assert_success();

    output.assert_contains("Resources: 10 added");
    output.assert_contains(r#"+ "prod-paris" = "1.32.5 -> 1.33 -> 1.34, stage production""#);
    output
        .assert_contains(r#"rollout_state = "Waiting""#)
        .assert_contains("## Upgrade demo: Waiting");
    output.assert_contains("No changes.").assert_contains("Resources: 10 destroyed");
    let (_, after_the_gate) = output.stdout.split_once("==> Approve the gate").unwrap();
    assert!(after_the_gate.contains(r#"rollout_state = "Completed""#), "{output}");
    assert!(!after_the_gate.contains("Warning:"), "{output}");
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
