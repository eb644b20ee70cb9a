//! How an apply of `aksfleet_placement` waits, and what is left when it stops.

use acceptance_tests::*;

use super::{PLACEMENT, SHOP, add, on_hub, on_hub_in_process, populate, shop};

const SLOW: (&str, &str) = ("Available", "0 of 3 replicas are ready");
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
    controllers.script().trouble.insert("b", SLOW);
    let output = add(tf.config(PLACEMENT), HASTY).apply();
    output.assert_warning("is not available yet").and("b: Deployment shop/web: 0 of 3 replicas");
    assert_eq!(
        tf.attributes(SHOP)["problems"],
        json!({ "b": "Deployment shop/web: 0 of 3 replicas are ready" })
    );

    let plan = tf.plan();
    plan.assert_changes(&[(SHOP, Action::Update)]).try_apply().assert_error("not available on: b.");
    tf.plan().assert_changes(&[(SHOP, Action::Update)]);
    add(&tf, r#"wait_for = "applied""#).converge();
    assert_eq!(tf.attributes(SHOP)["state"], "Applied");
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 1);
}

#[test]
fn ctrl_c_leaves_it_in_state_and_a_new_token_is_used_meanwhile() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let controllers = populate(&hub);
    controllers.script().trouble.insert("b", SLOW);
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
    controllers.script().trouble.extend([("c", ("Applied", "exceeded quota")), ("a", SLOW)]);
    let output = add(tf.config(PLACEMENT), HASTY).apply_fails();
    output.assert_error("has failed").and("c: Deployment shop/web: exceeded quota.").and("untaint");
    tf.plan().assert_changes(&[(SHOP, Action::Replace)]).assert_warning("leaves its objects on 3");

    tf.run(&["untaint", SHOP]).assert_success();
    controllers.script().trouble.clear();
    tf.converge();
    assert!(controllers.script().deleted_with.is_empty());
}

#[test]
fn too_few_members_end_the_wait_early() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    add(tf.config(PLACEMENT), HASTY).edit(r#""PickAll""#, "\"PickN\"\nnumber_of_clusters = 4");
    tf.apply().assert_warning("too few members").and("has picked a, b, c").but_not("timeouts");
    assert_eq!(tf.attributes(SHOP)["state"], "Unschedulable");
    tf.edit("clusters = 4", "clusters = 0").converge().assert_lacks("on no cluster");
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
    controllers.script().resource_index = 1;
    apply.wait().assert_success();
    assert_eq!(tf.attributes(SHOP)["observed_resource_index"], "1");

    // A release that changes no object never gets an index.
    add(tf.edit(r#""2""#, r#""3""#), HASTY).converge();
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 2);
}
