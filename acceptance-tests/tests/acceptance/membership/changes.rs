//! Joining, editing and removing members, and what else sees that.

use super::*;

#[test]
fn a_plan_shows_and_an_apply_sends_only_the_members_that_change() {
    let names = numbered(30);
    let Some((emulator, tf)) = with_members(&names) else { return };
    join(&emulator, "theirs", "theirs");
    tf.converge().assert_no_warnings();
    assert_eq!(tf.id(IT), emulator.id("memberships/it"));
    assert_eq!(emulator.list("members").len(), 31);
    writes(&emulator);
    tf.assert_no_changes();
    assert_eq!(emulator.requests().iter().filter(|it| it.kind == "arm").count(), 2);

    emulator.tamper("members/m07", json!({ "properties": { "group": "drifted" } }));
    emulator.delete("members/m08");
    tf.edit(&entry("m01"), "").edit("/m02\", group = \"blue\"", "/m02\", labels = { tier = 1 }");
    let plan =
        tf.edit("/m03\"", "/other\"").edit("/m04\"", "/M04\"").edit("m05 =", "renamed =").plan();
    let text = plan.text();
    let shown =
        Vec::from_iter(names.iter().filter(|name| text.contains(&format!("\"{name}\" = {{"))));
    assert_eq!(shown, ["m01", "m02", "m03", "m05", "m07", "m08"], "{text}");
    assert_eq!(plan.after(IT)["removals"], "m01, m03, m05");
    plan.apply();
    let sent =
        "DELETE m01, DELETE m03, DELETE m05, PUT m02, PUT m03, PUT m07, PUT m08, PUT renamed";
    assert_eq!(writes(&emulator), sent);
    let edited = emulator.get("members/m02")["properties"].take();
    assert_eq!((&edited["group"], &edited["labels"]["tier"]), (&Value::Null, &json!("1")));
    tf.assert_no_changes();

    add(&tf, "arguments", "force_destroy = true").edit("= \"it\"", "= \"other\"").apply();
    assert_eq!((writes(&emulator), tf.id(IT)), (String::new(), emulator.id("memberships/other")));
    tf.destroy();
    assert_eq!(emulator.list_names("members"), ["theirs"]);
}

#[test]
fn a_member_that_a_list_leaves_out_is_not_taken_for_gone() {
    let Some((emulator, tf)) = joined(&numbered(12)) else { return };
    emulator.fault(json!({ "effect": "omit_from_list", "object": "m03" }));
    tf.assert_no_changes();
    emulator.assert_faults_fired().clear_faults();
    emulator.fault(json!({ "effect": "error", "status": 403, "path": "*/members" }));
    tf.assert_no_changes();
    emulator.assert_faults_fired();
}

#[test]
fn mistakes_are_refused_on_their_key() {
    let Some(tf) = offline() else { return };
    let twin = "twin = { kubernetes_cluster_id = upper(\"${local.clusters}/a\") }";
    let output = add(tf.config(&config(&["a", "Prod_1"])), "members", twin).validate();
    output.assert_error_count(2).assert_error_on("Prod_1 =", "Did you mean \"prod-1\"?");
    output.assert_error("\"a\" and \"twin\" have the same cluster");
    add(tf.config(&config(&["a"])), "members", "absent = null")
        .validate()
        .assert_error_count(1)
        .assert_error("\"absent\" is null");
    let many = Vec::from_iter((0..1001).map(|n| format!("m{n:04}")));
    tf.config(&config(&many))
        .validate()
        .assert_error_count(1)
        .assert_error_on("m1000 =", "A fleet takes 1000");
}

#[test]
fn functions_take_its_members() {
    let Some((_emulator, tf)) = with_members(&["a"]) else { return };
    let arc = format!(
        "edge = {{ kubernetes_cluster_id = {:?}, group = \"blue\", labels = {{ size = \"s\" }} }}",
        arc_cluster_id("e")
    );
    add(&tf, "members", &arc).append(
        r#"output "plan" {
             value = provider::aksfleet::rollout_plan(aksfleet_membership.it.members, [{ name = "s", group = [{ name = "blue" }] }])
           }
           output "picks" {
             value = provider::aksfleet::select_members(aksfleet_membership.it.members, {
               type = "PickAll", cluster_selector = [{ match_labels = { size = "s" } }]
             }).selected
           }"#,
    );
    let plan = tf.plan();
    assert_eq!(plan.output("plan")["stages"][0]["groups"][0]["members"], json!(["a"]));
    assert_eq!(plan.output("plan")["unassigned_members"], json!(["edge"]));
    assert_eq!(*plan.output("picks"), json!(["edge"]));
}

const UPGRADE: &str = r#"
resource "aksfleet_upgrade" "main" {
  name                        = "main"
  kubernetes_fleet_manager_id = local.fleet_id
  kubernetes_version          = "1.33"
  stage {
    name = "first"
    group { name = "green" }
  }
  stage {
    name = "second"
    group { name = "blue" }
  }
  depends_on = [aksfleet_membership.it]
}"#;

fn upgraded(emulator: &Emulator) -> Vec<Value> {
    let events = emulator.events().into_iter().filter(|it| it["event"] == "completed");
    events.map(|it| it["member"].clone()).collect()
}

#[test]
fn an_upgrade_sees_the_members_as_the_same_plan_leaves_them() {
    let Some((emulator, tf)) = joined(&["gone", "moved"]) else { return };
    tf.append(&UPGRADE.replace("1.33", "1.32")).apply();
    tf.edit(&entry("gone"), &entry("new"))
        .edit("/moved\", group = \"blue\"", "/moved\", group = \"green\"");
    let plan = tf.edit("\"1.32\"", "\"1.33\"").plan();
    let changes = json!({
        "moved": "1.32.5 -> 1.33, stage first",
        "new": "1.32.5 -> 1.33, stage second",
    });
    assert_eq!(plan.after("aksfleet_upgrade.main")["changes"], changes);
    plan.apply();
    assert_eq!(upgraded(&emulator), ["moved", "new"]);
}

#[test]
fn members_that_are_unknown_in_the_plan_neither_leave_nor_are_upgraded() {
    let Some((emulator, tf)) = with_members(&["a", "b"]) else { return };
    tf.apply();
    let late = |names: &[&str]| {
        let input = format!(
            "resource \"terraform_data\" \"late\" {{\ninput = {{\n{}}}\n}}",
            String::from_iter(names.iter().map(|it| entry(it)))
        );
        let (start, end) = MEMBERSHIP.split_once("{\n    # members\n  }").unwrap();
        tf.config(&format!("{start}terraform_data.late.output{end}{input}"))
    };
    let plan = late(&["a"]).plan();
    plan.assert_warning("not known until apply");
    plan.try_apply().assert_failure().assert_error("removals");
    assert_eq!(emulator.list_names("members"), ["a", "b"]);
    tf.converge();
    assert_eq!(emulator.list_names("members"), ["a"]);

    late(&["a", "c"]).append(&UPGRADE.replace("green", "none")).apply();
    assert!(!upgraded(&emulator).contains(&json!("c")));
    assert!(tf.plan().after("aksfleet_upgrade.main")["changes"]["c"].is_string());
}
