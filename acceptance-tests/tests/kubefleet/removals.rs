//! Each way in which objects can leave a member, seen on the members.

use acceptance_tests::*;

use crate::fleet::{ALL, Case, DELETE, MEMBERSHIP, NONE, PLACEMENT, put_settings, settings};

const FIXED: &str = "\"PickFixed\"\ncluster_names = [\"a\", \"b\"]";

#[test]
#[ignore = "needs KubeFleet"]
fn the_hub_deletes_what_it_was_told_to_abandon() {
    let case = Case::start("abandon");
    case.tf.apply();
    let abandon = json!({ "deleteStrategy": { "propagationPolicy": "Abandon" } });
    case.hub.merge(&case.path(), json!({ "spec": { "strategy": abandon } }));
    case.assert_still_placed_on(ALL);
    case.hub.delete(&case.path());
    case.wait_for_holders(NONE);
}

#[test]
#[ignore = "needs KubeFleet"]
fn under_keep_no_destroy_or_replacement_moves_an_object() {
    let case = Case::start("keep");
    case.tf.converge();
    case.save_status("available");
    let first = case.uids();
    assert_eq!(case.holders(), ALL);

    case.tf.destroy().assert_warning("stays on the hub");
    case.assert_still_placed_on(ALL);
    case.tf.apply().assert_warning("is taken back");
    case.tf.apply_with(&["-replace", PLACEMENT]);
    case.tf.edit(r#""PickAll""#, FIXED).apply_fails().assert_error("cannot be replaced");
    case.assert_still_placed_on(ALL);
    assert_eq!(case.uids(), first);
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_destroy_under_delete_is_limited_and_ends_when_the_objects_have_gone() {
    let case = Case::start("delete");
    case.add(&format!("{DELETE}\nmax_removals = 2")).apply();
    case.tf.destroy_fails().assert_error("would leave 3 clusters");
    case.assert_still_placed_on(ALL);
    case.tf.edit("max_removals = 2", "max_removals = 3").apply();
    case.tf.destroy();
    let namespace = "/api/v1/namespaces/delete";
    assert!(case.members.values().all(|member| member.get_opt(namespace).is_none()));
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_replacement_under_delete_needs_a_known_limit() {
    let case = Case::start("replace");
    case.add(&format!("{DELETE}\nmax_removals = 1")).apply();
    let first = case.uids();
    case.tf.edit(r#""PickAll""#, FIXED).apply_fails().assert_error("would leave 3 clusters");
    case.tf.append(r#"resource "terraform_data" "limit" { input = 3 }"#);
    case.tf.edit("removals = 1", "removals = terraform_data.limit.output");
    case.tf.apply_fails().assert_error("not known until apply");
    assert_eq!(case.uids(), first);

    case.tf.edit("terraform_data.limit.output", "3").apply();
    assert_eq!(case.holders(), ["a", "b"]);
    assert_ne!(case.uids()["a"], first["a"]);
}

#[test]
#[ignore = "needs KubeFleet"]
fn the_apply_after_a_failed_create_deletes_nothing() {
    let case = Case::start("retry");
    put_settings(&case.members["b"], case.name, "member");
    case.add(&format!("{DELETE}\napply_strategy {{ when_to_take_over = \"Never\" }}"));
    case.tf.apply_fails().assert_error("has failed").and("- b: ");
    case.save_status("failed");
    let first = case.uids();

    case.members["b"].delete("/api/v1/namespaces/retry");
    wait_for("the member's own copy to go", || {
        case.copies(&settings(case.name)).get("b").is_some_and(|it| it["data"]["from"] == "hub")
    });
    case.tf.converge();
    let last = case.uids();
    assert_eq!((&last["a"], &last["c"]), (&first["a"], &first["c"]));
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_selection_takes_objects_off_only_the_members_that_its_plan_names() {
    let case = Case::start("narrow");
    let label = |name, value: Value| {
        case.hub.patch_member(name, json!({ "metadata": { "labels": { "narrow": value } } }));
    };
    case.tf.apply();
    let first = case.uids();
    case.select(r#"narrow = "gold""#).apply_fails().assert_error("and then be on none");

    label("a", json!("gold"));
    label("b", json!("gold"));
    let plan = case.tf.plan();
    plan.assert_warning("will leave 1 cluster").and("- c: ");
    label("b", Value::Null);
    plan.try_apply().assert_failure().assert_contains("\"b\"");
    case.assert_still_placed_on(ALL);

    case.tf.apply();
    case.wait_for_holders(["a"]);
    assert_eq!(case.uids()["a"], first["a"]);
}

#[test]
#[ignore = "needs KubeFleet"]
fn an_edited_resource_selector_counts_against_the_limit() {
    let case = Case::start("reselect");
    put_settings(&case.hub, "reselected", "hub");
    case.add("max_removals = 2").apply();
    case.tf.edit(r#"name = "reselect""#, r#"name = "reselected""#);
    case.tf.apply_fails().assert_error("would leave 3 clusters");
    case.assert_still_placed_on(ALL);

    case.tf.edit("max_removals = 2", "max_removals = 3").apply();
    assert_eq!(case.copies(&settings("reselected")).len(), 3);
    case.wait_for_holders(NONE);
}

#[test]
#[ignore = "needs KubeFleet"]
fn an_override_patches_its_members_and_deletes_within_the_limit() {
    const PATCH: &str = r#"patch {
        op    = "replace"
        path  = "/data/from"
        value = jsonencode("$${MEMBER-CLUSTER-NAME}")
    }"#;
    let case = Case::start("override");
    case.add("max_removals = 0").apply();
    case.tf.append(&format!(
        r#"resource "aksfleet_override" "it" {{
             name                        = "override"
             namespace                   = "override"
             placement_name              = "override"
             kubernetes_fleet_manager_id = local.fleet_id
             resource_selector {{
               api_version = "v1"
               kind        = "ConfigMap"
               name        = "settings"
             }}
             rule {{
               cluster_selector {{ match_labels = {{ name = "b" }} }}
               {PATCH}
             }}
           }}"#
    ));
    case.tf.apply();
    let values = || {
        Vec::from_iter(
            case.copies(&settings(case.name)).into_values().map(|mut it| it["data"]["from"].take()),
        )
    };
    wait_for("the patch", || values() == ["hub", "b", "hub"]);

    case.tf.edit(PATCH, "delete = true").apply_fails().assert_error("would leave 1 cluster");
    case.tf.edit("delete = true", PATCH).edit("max_removals = 0", "max_removals = 1").apply();
    assert_eq!(case.holders(), ALL);
    case.tf.edit(PATCH, "delete = true").apply();
    case.wait_for_holders(["a", "c"]);
}

#[test]
#[ignore = "needs KubeFleet"]
fn report_diff_takes_over_nothing_that_its_destroy_could_delete() {
    let case = Case::start("diff");
    case.members.values().for_each(|member| put_settings(member, case.name, "member"));
    let first = case.uids();
    case.add(&format!("{DELETE}\napply_strategy {{ type = \"ReportDiff\" }}")).converge();
    case.save_status("diff_reported");
    let state = case.tf.attributes(PLACEMENT);
    assert_eq!(state["state"], "DiffReported");
    assert!(state["problems"]["a"].to_string().contains("differs from the hub"), "{state}");
    case.tf.destroy();
    assert_eq!(case.uids(), first);
}

#[test]
#[ignore = "needs KubeFleet"]
fn deleting_the_objects_on_the_hub_empties_the_members_of_a_released_placement() {
    let case = Case::start("source");
    case.tf.apply();
    case.tf.destroy().assert_warning("still deletes them from the members");
    case.hub.delete(&settings(case.name));
    case.wait_for_holders(NONE);
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_member_that_leaves_keeps_its_objects() {
    let mut case = Case::start("leave");
    case.tf.apply();
    let first = case.uids();
    case.turn = None;
    let _alone = MEMBERSHIP.write();
    case.hub.delete_member("c");
    wait_for("the member to leave", || case.hub.list(Definition::MEMBER).len() == 2);
    case.assert_still_placed_on(["a", "b"]);
    assert_eq!(case.uids(), first);
    case.join("c");
    case.assert_still_placed_on(ALL);
    assert_eq!(case.uids(), first);
}
