//! The harness itself: a broken one would let every other test pass.

use std::panic::{AssertUnwindSafe, catch_unwind};

use acceptance_tests::*;

const DATA: &str = r#"
resource "terraform_data" "a" {
  for_each         = toset(["x"])
  input            = local.fleet_name
  triggers_replace = "first"
}
output "size" { value = 1 }
"#;
const ADDRESS: &str = r#"terraform_data.a["x"]"#;

fn fails<T>(check: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(check)).is_err()
}

#[test]
fn reads_plans_and_state() {
    let Some(tf) = offline() else { return };
    let plan = tf.config(DATA).plan();
    plan.assert_changes(&[(ADDRESS, Action::Create)]).assert_no_warnings();
    assert_eq!(plan.after(ADDRESS)["input"], FLEET_NAME);
    assert!(plan.is_unknown(ADDRESS, "id") && !plan.is_unknown(ADDRESS, "input"));
    assert_eq!(plan.output("size"), 1);
    plan.apply();
    assert_eq!(tf.addresses(), [ADDRESS]);
    assert_eq!(tf.output("size"), 1);
    tf.assert_no_changes();

    assert!(fails(|| tf.edit("value = 1", "value = 2").assert_no_changes()));
    let plan = tf.edit("first", "second").plan();
    plan.assert_changes(&[(ADDRESS, Action::Replace)]);
    assert!(fails(|| plan.assert_changes(&[])));
    assert_eq!(plan.replace_paths(ADDRESS), ["triggers_replace"]);

    assert_eq!(tf.forget(ADDRESS).addresses(), [""; 0]);
}

#[test]
fn compares_an_import_with_the_configuration() {
    let Some(tf) = offline() else { return };
    tf.config(r#"resource "terraform_data" "a" {}"#).apply();
    tf.assert_imports(&["terraform_data.a"]);
    assert_eq!(tf.edit("{}", "{ input = 1 }").evaluate("1 + 1"), 2);
    assert!(fails(|| tf.assert_imports(&["terraform_data.a"])));
}

#[test]
fn finds_an_error_on_its_line() {
    let Some(tf) = offline() else { return };
    tf.config("resource \"terraform_data\" \"a\" {\n input = 1\n colour = 2\n}");
    for output in [tf.validate(), tf.plan_fails()] {
        output.assert_error_count(1).assert_error_on("colour = 2", "Unsupported").and("colour");
        assert!(fails(|| output.assert_error_on("input", "Unsupported")));
        assert!(fails(|| output.assert_warning("Unsupported")));
    }
}

#[test]
fn an_interrupt_reaches_the_cli() {
    let Some(tf) = offline() else { return };
    // If the signal ended the provisioner, the CLI could fail on that before it has seen its own.
    tf.config(
        r#"resource "terraform_data" "a" {
             provisioner "local-exec" { command = "trap '' INT; touch started; exec sleep 600" }
           }"#,
    );
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("the provisioner", || tf.path("started").exists());
    apply.interrupt().assert_failure().assert_contains("Interrupt received");
    assert!(tf.is_tainted("terraform_data.a"));
}

#[test]
fn its_own_calls_page_and_escape_faults_and_the_log() {
    let Some((emulator, _)) = on_emulator("page_size = 1") else { return };
    emulator.fault(json!({ "effect": "error", "status": 503 }));
    assert_eq!(emulator.create_hub_fleet()["properties"]["provisioningState"], "Succeeded");
    emulator.create_member("b", 0, json!({}));
    emulator.create_member("a", 1, json!({ "group": "one" }));
    assert_eq!(emulator.list_names("members"), ["a", "b"]);
    let patched = emulator.patch("members/a", json!({ "properties": { "group": "two" } }));
    assert_eq!(patched["properties"]["group"], "two");
    emulator.tamper("members/a", json!({ "properties": { "provisioningState": "Failed" } }));
    emulator.wait_until("members/a", "/properties/provisioningState", "Failed");
    emulator.delete("members/b");
    assert_eq!(emulator.objects().len(), 2);
    assert!(fails(|| emulator.get("members/b")));
    assert!(emulator.requests().is_empty() && fails(|| emulator.assert_faults_fired()));

    let url = format!("{}{}?api-version=2026-06-01", emulator.url(), emulator.fleet_id());
    let token = emulator.control("POST", "tokens", json!({}))["access_token"].take();
    emulator.http().delete(url).bearer_auth(token.as_str().unwrap()).send().unwrap();
    assert_eq!(
        emulator.assert_faults_fired().requests_to("DELETE", FLEET_NAME)[0].status,
        Some(503)
    );
    assert!(fails(|| emulator.assert_no_writes()));
}

/// Also the test that `live_mode_cleans_up_only_its_own_fleets` runs.
#[test]
fn a_test_may_leave_its_fleet_behind() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    tf.config(FLEET).apply();
    let member = cloud.create_member("a", 2, json!({}));
    assert_eq!(member["id"], format!("{}/members/a", tf.id("aksfleet_fleet.test")));
}

#[test]
fn live_mode_cleans_up_only_its_own_fleets() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let group = "rg-live";
    let theirs = fleet_id("acctest-theirs").replace(RESOURCE_GROUP, group);
    emulator.put(&theirs, json!({ "location": LOCATION }));
    tf.env("AKSFLEET_TEST_LIVE", "true")
        .env("AKSFLEET_TEST_RESOURCE_GROUP", group)
        .env("AKSFLEET_TEST_LOCATION", "eastus")
        .env("AKSFLEET_TEST_CLUSTER_IDS", ["x", "y", "z"].map(cluster_id).join(", "))
        .env("AKSFLEET_TEST_CLI", Cli::under_test().name())
        .env("AKSFLEET_TEST_BIN_DIR", bin_dir())
        .env("PATH", search_path());

    let mut tests = tf.program(std::env::current_exe().unwrap());
    run(tests.arg("a_test_may_leave_its_fleet_behind"))
        .assert_success()
        .assert_contains("1 passed");

    let [fleet, member] = &emulator.requests_to("PUT", "")[..] else { panic!("expected two PUTs") };
    assert!(fleet.path.contains(group) && fleet.path.contains("/acctest-"), "{}", fleet.path);
    assert_eq!(fleet.body["location"], "eastus");
    assert_eq!(member.body["properties"]["clusterResourceId"], cluster_id("z"));
    assert_eq!(emulator.objects().iter().map(|it| &it["id"]).collect::<Vec<_>>(), [&json!(theirs)]);
}
