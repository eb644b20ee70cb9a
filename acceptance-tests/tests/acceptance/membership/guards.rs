//! What keeps a membership from emptying a fleet, or from taking what is another's.

use super::*;

#[test]
fn no_more_members_leave_than_the_limit_allows() {
    let names = numbered(11);
    let Some((emulator, tf)) = joined(&names) else { return };
    let output = tf.config(&config(&names[3..])).plan_fails();
    output
        .assert_error("3 of its 11 would leave")
        .and("allows 2: m00, m01, m02")
        .and("set max_removals = 3");
    tf.config(&config(&names[..0])).plan_fails().assert_error("11 of its 11");
    tf.config("").plan_fails().assert_error("force_destroy = true");
    tf.config(&config(&names)).destroy_fails().assert_error("11 of its 11");
    tf.edit("local.fleet_id", &format!("{:?}", fleet_id("other")))
        .plan_fails()
        .assert_error("11 of its 11");
    assert_eq!(writes(&emulator), "");

    tf.config(&config(&names[2..])).apply();
    assert_eq!(writes(&emulator), "DELETE m00, DELETE m01");
    add(tf.config(&config(&names[10..])), "arguments", "max_removals = 8").apply();
    tf.config(&config(&names[..0])).plan_fails().assert_error("1 of its 1").and("allows 0");
    add(&tf, "arguments", "max_removals = 1").converge();
    assert!(emulator.list("members").is_empty());
}

#[test]
fn a_replacement_removes_no_member() {
    let Some((emulator, tf)) = with_members(&["a", "b", "c"]) else { return };
    add(&tf, "arguments", "force_destroy = true").apply();
    writes(&emulator);
    tf.edit(&entry("b"), &entry("d")).apply_with(&["-replace", IT]);
    assert_eq!(writes(&emulator), "PUT d");
    tf.converge();
    assert_eq!(writes(&emulator), "DELETE b");

    add(&tf, "arguments", "lifecycle { create_before_destroy = true }");
    tf.try_apply(&["-replace", IT]).assert_failure().assert_error("create_before_destroy");
    add(&tf, "arguments", "adopt_existing = true").apply_with(&["-replace", IT]);
    tf.assert_no_changes();
    assert_eq!((writes(&emulator), in_state(&tf)), (String::new(), emulator.list_names("members")));
}

#[test]
fn it_moves_to_another_fleet_only_by_force() {
    let Some((emulator, tf)) = joined(&["a", "b"]) else { return };
    let other = fleet_id("other");
    emulator.put(&other, json!({ "location": "westeurope" }));
    add(&tf, "arguments", "force_destroy = true")
        .edit("local.fleet_id", &format!("{other:?}"))
        .converge();
    assert!(emulator.list("members").is_empty());
    assert_eq!(emulator.list_names(&format!("{other}/members")), ["a", "b"]);
}

#[test]
fn a_member_that_exists_is_taken_only_if_asked_and_with_its_cluster() {
    let Some((emulator, tf)) = with_members(&numbered(12)) else { return };
    let tf = tf.in_process();
    [("m00", "m00"), ("m01", "m01"), ("m02", "another")]
        .into_iter()
        .for_each(|(name, cluster)| join(&emulator, name, cluster));
    let output = tf.edit("/m01\", group = \"blue\"", "/m01\"").apply_fails();
    output.assert_warning("Some members already exist");
    output
        .assert_error("same clusters: m00, m01")
        .and("adopt_existing = true")
        .and("other clusters: m02");
    assert_eq!((writes(&emulator), tf.addresses()), Default::default());

    add(&tf, "arguments", "adopt_existing = true").edit(&entry("m02"), "");
    tf.converge().assert_warning("Some adopted members change").and(": m01.");
    let sent = writes(&emulator);
    assert!(sent.starts_with("PUT m01, PUT m03") && !sent.contains("DELETE"), "{sent}");
}

#[test]
fn an_edit_by_someone_else_is_not_overwritten() {
    let Some((emulator, tf)) = joined(&["a", "b"]) else { return };
    let plan = tf.edit("blue", "green").plan();
    emulator.tamper("members/a", json!({ "properties": { "group": "theirs" } }));
    plan.try_apply().assert_failure().assert_error("member \"a\" has changed since the plan");
    assert_eq!(writes(&emulator), "PUT b");
    assert_eq!(tf.attributes(IT)["members"]["a"]["group"], "theirs");
}

#[test]
fn a_member_does_not_leave_under_a_run_unless_forced() {
    let Some((emulator, tf)) = joined(&["a", "b", "c"]) else { return };
    let update = json!({ "managedClusterUpdate": { "upgrade": { "type": "NodeImageOnly" } } });
    emulator.hold("upgrade", "*").put("updateRuns/run", json!({ "properties": update }));
    emulator.post("updateRuns/run/start", Value::Null);
    let output = add(tf.config(&config(&["a"])), "arguments", "max_removals = 2").apply_fails();
    output
        .assert_warning("still to be upgraded by update run \"run\"")
        .and("The same holds for c.");
    output.assert_error("These have failed: b, c").and("force_destroy");
    assert_eq!((writes(&emulator), in_state(&tf).len()), (String::new(), 3));
    add(&tf, "arguments", "force_destroy = true").apply();
    assert_eq!(writes(&emulator), "DELETE b, DELETE c");
}

#[test]
fn a_mesh_and_another_fleet_are_named() {
    let Some((emulator, tf)) = joined(&["a", "b"]) else { return };
    let other = fleet_id("other");
    emulator.put(&other, json!({ "location": "westeurope" }));
    emulator.put(
        &format!("{other}/members/theirs"),
        json!({ "properties": { "clusterResourceId": cluster_id("c") } }),
    );
    let mesh = r#"resource "aksfleet_cluster_mesh_profile" "m" {
        name                        = "m"
        kubernetes_fleet_manager_id = local.fleet_id
        member_selector             = "env=prod"
        depends_on                  = [aksfleet_membership.it]
    }"#;
    tf.preview().edit("/b\",", "/b\", labels = { env = \"prod\" },").append(mesh).apply();
    let output = add(tf.config(&config(&["a", "c"])), "arguments", "timeouts { update = \"4s\" }")
        .append(mesh)
        .apply_fails();
    output.assert_warning("The member is in a cluster mesh");
    output.assert_error("These have failed: b, c").and("member \"theirs\" of the fleet \"other\"");
    assert_eq!(in_state(&tf), ["a", "b"]);
}
