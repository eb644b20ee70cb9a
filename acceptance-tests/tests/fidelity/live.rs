//! `make test-live`, pointed at the emulator, and the two steps that may follow a real run.

use std::{env, fs, thread};

use acceptance_tests::*;

use crate::recordings::Replay;

const GROUP: &str = "private-group";
const CLUSTERS: [&str; 3] = ["private-a", "private-b", "private-c"];

#[test]
#[ignore = "fails on purpose; the next test runs it"]
fn a_live_test_that_fails() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    tf.config(FLEET).append(
        r#"resource "aksfleet_member" "a" {
             name                  = "a"
             kubernetes_fleet_id   = aksfleet_fleet.test.id
             kubernetes_cluster_id = local.cluster_ids[0]
             group                 = "first"
           }"#,
    );
    tf.apply();
    tf.edit("first", "second").apply();
    cloud.create_member("outside-state", 2, json!({}));
    panic!("failing on purpose");
}

#[test]
fn a_failed_run_leaves_no_fleet_and_a_recording_that_replays() {
    let Some((emulator, tf)) = on_emulator("clusters = [{ name = '*', location = 'eastus' }]")
    else {
        return;
    };
    // One is someone else's. A killed run left the other, and it holds a cluster.
    let [theirs, leftover] = ["acctest-theirs", "acctest-0123456789abcdef"].map(|name| {
        let id = fleet_id(name).replace(RESOURCE_GROUP, GROUP);
        emulator.put(&id, json!({ "location": LOCATION }));
        id
    });
    let member = json!({ "properties": { "clusterResourceId": cluster_id(CLUSTERS[0]) } });
    emulator.put(&format!("{leftover}/members/a"), member);
    emulator.fault(json!({ "effect": "error", "method": "DELETE", "status": 409, "count": 1 }));

    tf.env("AKSFLEET_TEST_LIVE", "true")
        .env("AKSFLEET_TEST_RESOURCE_GROUP", GROUP)
        .env("AKSFLEET_TEST_LOCATION", "eastus")
        .env("AKSFLEET_TEST_CLUSTER_IDS", CLUSTERS.map(cluster_id).join(", "))
        .env("AKSFLEET_TEST_RECORDINGS", tf.path("recordings"))
        .env("AKSFLEET_TEST_CLI", Cli::under_test().name())
        .env("AKSFLEET_TEST_BIN_DIR", bin_dir())
        .env("PATH", search_path());
    let mut tests = tf.program(env::current_exe().unwrap());
    let output = run(tests.args(["--ignored", "a_live_test_that_fails"]));
    output.assert_failure().assert_contains("failing on purpose");
    emulator.assert_faults_fired();
    assert_eq!(emulator.objects().iter().map(|it| &it["id"]).collect::<Vec<_>>(), [&json!(theirs)]);

    let saved: Vec<_> = fs::read_dir(tf.path("recordings")).unwrap().flatten().collect();
    let [saved] = &saved[..] else { panic!("expected one recording: {saved:?}") };
    let text = fs::read_to_string(saved.path()).unwrap();
    assert_eq!(text.matches(r#""method": "PUT""#).count(), 4, "{text}");
    let subscription = format!("subscriptions/{SUBSCRIPTION_ID}");
    let secret = &emulator.variables()["ARM_CLIENT_SECRET"];
    for private in ["private-", RESOURCE_GROUP, &subscription, secret, "eyJ", "127.0.0.1"] {
        assert_eq!(text.lines().find(|line| line.contains(private)), None);
    }
    Replay::from_file(&saved.path()).run();
}

#[test]
#[ignore = "needs a live run's traffic; `make replay-live` runs it"]
fn the_saved_traffic_replays() {
    let folder = fs::read_dir(live_recordings()).expect("the traffic of `make test-live`");
    let mut files: Vec<_> = folder.flatten().map(|file| file.path()).collect();
    assert!(!files.is_empty(), "no traffic is saved in {}", live_recordings().display());
    files.retain(|file| {
        eprintln!("Replaying {}", file.display());
        thread::scope(|scope| scope.spawn(|| Replay::from_file(file).run()).join().is_err())
    });
    assert!(files.is_empty(), "the emulator differs from {files:#?}");
}

#[test]
#[ignore = "needs a subscription; `make clean-live` runs it"]
fn leftovers_are_deleted() {
    let Some((cloud, _)) = on_any_cloud() else { return };
    println!("The fleets that remain: {:?}", cloud.list_names(&cloud.fleets_path()));
}
