//! The emulator's own hub.

use std::process::Command;

use acceptance_tests::*;

use super::{PLACEMENT, SHOP, add};

#[test]
fn follows_the_fleet_and_the_scenario() {
    let _shared = Hub::keep_running();
    let Some((_, _)) = tool("kube-apiserver").and(on_emulator("")) else { return };
    let emulator = Emulator::start_with_hub("hub = { namespaces = ['shop'], lagging = ['B'] }");
    let tf = Workspace::on(&emulator).unwrap().in_process();
    emulator.create_hub_fleet();
    for (cluster, name) in ["a", "b", "c"].into_iter().enumerate() {
        emulator.create_member(name, cluster, json!({ "labels": { "env": "prod" } }));
    }
    add(tf.config(PLACEMENT), r#"wait_for = "applied""#).converge();
    assert_holds(
        &tf.attributes(SHOP),
        &json!({ "state": "Applied", "cluster_names": ["a", "b", "c"] }),
    );

    emulator
        .scenario("hub = { lagging = [], failing = { a = 'exceeded quota' } }")
        .delete("members/c");
    wait_for("the hub to follow", || {
        tf.apply_with(&["-refresh-only"]);
        tf.attributes(SHOP)["cluster_names"] == json!(["a", "b"])
    });
    assert_eq!(tf.attributes(SHOP)["problems"], json!({ "a": "Namespace shop: exceeded quota" }));
}

#[test]
fn names_the_programs_that_it_needs() {
    let mut emulator = Command::new(bin_dir().join(EMULATOR));
    let output = run(emulator.env("PATH", "").arg("--hub")).assert_failure();
    output.assert_contains("needs etcd and kube-apiserver on PATH");
}
