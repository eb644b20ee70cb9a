//! The data sources of the core resources, for one object and for many.

use acceptance_tests::*;

use crate::WHOLE_FLEET;

/// Each type, its plural, the argument that names its parent, and its path in ARM.
const TYPES: [(&str, &str, &str, &str); 5] = [
    ("fleet", "fleets", "resource_group_name", ""),
    ("member", "members", "kubernetes_fleet_id", "members/one"),
    ("update_strategy", "update_strategies", FLEET_ID, "updateStrategies/staged"),
    ("update_run", "update_runs", FLEET_ID, "updateRuns/next"),
    ("managed_namespace", "managed_namespaces", FLEET_ID, "managedNamespaces/team"),
];
const FLEET_ID: &str = "kubernetes_fleet_manager_id";

#[test]
fn each_exports_its_resources_attributes() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(WHOLE_FLEET).edit("West Europe", "westeurope").apply();
    for (one, many, parent, _) in TYPES {
        let (name, parent) = (
            format!("name = aksfleet_{one}.test.name"),
            format!("{parent} = aksfleet_{one}.test.{parent}"),
        );
        tf.append(&format!("data \"aksfleet_{one}\" \"test\" {{\n{name}\n{parent}\n}}"));
        tf.append(&format!("data \"aksfleet_{many}\" \"test\" {{\n{parent}\n}}"));
    }
    tf.converge();

    for (one, many, _, path) in TYPES {
        let mut expected = tf.attributes(&format!("aksfleet_{one}.test"));
        let arguments = expected.as_object_mut().unwrap();
        arguments.retain(|name, _| {
            !["force_destroy", "max_removals", "reconcile_triggers", "scope"].contains(&&**name)
        });
        let live = cloud.get(path);
        expected["etag"] = live["eTag"].as_str().unwrap().into();
        expected["system_data"] = json!({ "created_at": live["systemData"]["createdAt"] });
        assert_holds(&tf.attributes(&format!("data.aksfleet_{one}.test")), &expected);

        let all = tf.attributes(&format!("data.aksfleet_{many}.test"))[many].take();
        let listed = all.as_array().unwrap().iter().find(|it| it["id"] == expected["id"]);
        assert_holds(listed.unwrap(), &expected);
    }
}

#[test]
fn a_list_follows_every_page_and_is_sorted() {
    let scenario = r#"
        page_size = 2
        echo.empty_first_page = true
        fleets = [{ name = "fleet1", members = 11 }, { name = "far", resource_group = "rg-far" }]"#;
    let Some((_emulator, tf)) = in_process::on_emulator(scenario) else { return };
    tf.config(
        r#"data "aksfleet_members" "all" { kubernetes_fleet_id = local.fleet_id }
           data "aksfleet_fleets" "all" {}
           data "aksfleet_fleets" "near" { resource_group_name = local.resource_group_name }
           data "aksfleet_update_runs" "none" { kubernetes_fleet_manager_id = local.fleet_id }"#,
    );
    let names = tf.evaluate(
        "[data.aksfleet_members.all.members[*].name, data.aksfleet_fleets.all.fleets[*].name,
          data.aksfleet_fleets.near.fleets[*].name, data.aksfleet_update_runs.none.update_runs]",
    );
    let mut members: Vec<_> = (0..11).map(|n| format!("m{n}")).collect();
    members.sort();
    assert_eq!(names, json!([members, ["far", "fleet1"], ["fleet1"], []]));
}

#[test]
fn what_is_missing_is_an_error_and_not_an_empty_answer() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(
        r#"data "aksfleet_members" "all" { kubernetes_fleet_id = local.fleet_id }
           data "aksfleet_fleet" "one" {
             name                = local.fleet_name
             resource_group_name = local.resource_group_name
           }"#,
    );
    let output = tf.plan_fails();
    output.assert_error("No such fleet").and(&cloud.fleet_id());
    output.assert_error("Cannot list members");
}
