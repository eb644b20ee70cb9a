//! How an apply of `aksfleet_placement` waits, and what is left when it stops.

use acceptance_tests::*;

use super::{DELETE, PLACEMENT, SHOP, add, on_hub, on_hub_in_process, populate, shop, uid};

const HASTY: &str = "timeouts {\ncreate = \"4s\"\nupdate = \"4s\"\n}";

/// Waits until the apply has asked the hub so often that it must be polling.
fn until_polling(hub: &Hub, apply: &mut Running) {
    let start = hub.counted_requests();
    apply.wait_for("some polls", || hub.counted_requests() > start + 12);
}

#[test]
fn a_slow_workload_is_awaited_again_and_never_replaced() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    controllers.script().trouble.insert("b".into(), Trouble::Lags);
    let output = add(tf.config(PLACEMENT), &format!("{HASTY}\n{DELETE}")).apply_fails();
    output.assert_error("is not available yet").and("b: Deployment shop/web: Manifest is not yet");
    let problems = json!({ "b": "Deployment shop/web: Manifest is not yet available" });
    assert_eq!(tf.attributes(SHOP)["problems"], problems);

    let first = uid(&hub);
    tf.apply_fails().assert_error("not available on: b.");
    add(&tf, r#"wait_for = "applied""#).converge();
    assert_eq!(tf.attributes(SHOP)["state"], "Applied");
    assert_eq!((uid(&hub), hub.get(&shop())["metadata"]["generation"].take()), (first, json!(1)));
}

#[test]
fn ctrl_c_leaves_it_in_state_and_a_new_token_is_used_meanwhile() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let controllers = populate(&hub);
    controllers.script().trouble.insert("b".into(), Trouble::Lags);
    emulator.scenario("sign_in.token_lifetime_seconds = 2");
    let mut apply = tf.config(PLACEMENT).start_apply(&[]);
    apply.wait_for("the placement", || !hub.list(Definition::PLACEMENTS[0]).is_empty());
    let before = hub.counted_requests();
    emulator.scenario(&hub.scenario(Hub::COUNTED_TOKEN));
    apply.wait_for("the new token", || hub.counted_requests() > before);
    apply.interrupt().assert_warning("is not available yet");
    assert!(!tf.is_tainted(SHOP));

    controllers.script().trouble.clear();
    let last = "/status/conditions/5/status";
    wait_for("the workload", || hub.get(&shop()).pointer(last) == Some(&json!("True")));
    tf.assert_no_changes();
}

#[test]
fn a_failure_names_the_cluster_the_object_and_the_cause() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    let failure = Trouble::Fails("\x1b[31mexceeded\x07 quota".into());
    controllers
        .script()
        .trouble
        .extend([("c".into(), failure.clone()), ("a".into(), Trouble::Lags)]);
    let guarded = format!("{HASTY}\n{DELETE}\nmax_removals = 0");
    let output = add(tf.config(PLACEMENT), &guarded).apply_fails();
    output
        .assert_error("has failed")
        .and("c: Deployment shop/web: ")
        .and("exceeded quota.")
        .but_not("\x1b");

    controllers.script().trouble.clear();
    tf.converge();
    assert!(controllers.script().deleted.is_empty());

    controllers.script().trouble.insert("b".into(), failure);
    wait_for("the failure", || hub.get(&shop())["status"].to_string().contains("quota"));
    tf.assert_no_changes().assert_warning("has failed").and("- b: ");
}

#[test]
fn a_placement_that_is_deleted_during_the_wait_fails_the_apply() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let mut apply = tf.config(PLACEMENT).start_apply(&[]);
    apply.wait_for("the placement", || hub.get_opt(&shop()).is_some());
    hub.delete(&shop());
    apply.wait().assert_error("was deleted");
    assert!(tf.addresses().is_empty());
}

#[test]
fn too_few_members_end_the_wait_early() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    add(tf.config(PLACEMENT), HASTY).edit(r#""PickAll""#, "\"PickN\"\nnumber_of_clusters = 4");
    tf.apply_fails().assert_error("too few members").and("has picked a, b, c").but_not("timeouts");
    assert_eq!(tf.attributes(SHOP)["state"], "Unschedulable");
    add(&tf, "max_removals = 3")
        .edit("clusters = 4", "clusters = 0")
        .converge()
        .assert_lacks("on no cluster");
}

#[test]
fn waits_for_the_current_generation_and_for_a_new_release() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    emulator.scenario(&hub.scenario(Hub::COUNTED_TOKEN));
    add(tf.config(PLACEMENT), r#"triggers = { release = "1" }"#).apply();

    // While the controllers stand still, the status says Available of the old generation.
    let standstill = controllers.script();
    let mut apply = tf.edit(r#"env = "prod""#, r#"env = "dev""#).start_apply(&[]);
    until_polling(&hub, &mut apply);
    drop(standstill);
    apply.wait().assert_success();
    assert_eq!(tf.attributes(SHOP)["cluster_names"], json!(["dev"]));

    let mut apply = tf.edit(r#""1""#, r#""2""#).start_apply(&[]);
    until_polling(&hub, &mut apply);
    hub.deploy("shop", "web:2");
    apply.wait().assert_success();
    assert_eq!(tf.attributes(SHOP)["observed_resource_index"], "1");

    // A release that changes no object never gets an index.
    add(tf.edit(r#""2""#, r#""3""#), HASTY).converge();
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 2);
}

#[test]
fn a_diff_that_fails_is_a_failure_and_not_a_wait() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    controllers.script().trouble.insert("b".into(), Trouble::Fails(String::new()));
    add(tf.config(PLACEMENT), &format!("{HASTY}\napply_strategy {{ type = \"ReportDiff\" }}"));
    tf.apply_fails().assert_error("has failed").and("- b: ").but_not("- a: ");
    assert_eq!(tf.attributes(SHOP)["state"], "Failed");
}
