//! The guards on every way in which a placement's objects can leave a cluster.

use acceptance_tests::*;

use super::{
    DELETE, EAST, PLACEMENT, PROD, SHOP, add, make_hub_unreachable, on_hub, on_hub_in_process,
    populate, shop, tainted, uid,
};

const FIXED: &str = "\"PickFixed\"\ncluster_names = [\"a\", \"b\", \"c\"]";

#[test]
fn under_keep_an_edit_that_needs_a_new_placement_fails_and_so_does_taking_it_back() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    let tolerant = PLACEMENT.replace(PROD, "toleration {\nkey = \"spot\"\n}");
    tf.config(&tolerant).apply();
    let fixed = PLACEMENT.replace(PROD, "").replace(r#""PickAll""#, FIXED);
    let renamed = tolerant.replacen(r#"= "shop""#, r#"= "store""#, 1);
    let deleting = fixed.replace("# more", DELETE);
    for edit in [PLACEMENT, &fixed, &renamed, &deleting] {
        tf.config(edit).plan_fails().assert_error("cannot be replaced").and("on its own");
    }
    tf.config(&tolerant).destroy();
    tf.config(&fixed).plan_fails().assert_error("cannot be taken back").and("kubectl delete");
    assert!(controllers.script().deleted.is_empty());
}

#[test]
fn a_failed_create_is_taken_back_even_if_its_successor_comes_first() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let controllers = populate(&hub);
    controllers.script().trouble.insert("b".into(), Trouble::Lags);
    let settings = "lifecycle { create_before_destroy = true }\ntimeouts { create = \"4s\" }";
    add(tf.config(PLACEMENT), &format!("{settings}\n{DELETE}\nmax_removals = 0")).apply_fails();
    let first = uid(&hub);
    controllers.script().trouble.clear();
    wait_for("the workload", || !hub.get(&shop())["status"].to_string().contains("False"));
    tf.converge().assert_lacks("removes its objects");
    assert_eq!(uid(&hub), first);
    assert_eq!(hub.get(&shop())["metadata"]["annotations"].get("aksfleet/released"), None);
}

#[test]
fn a_replacement_moves_nothing_and_names_create_before_destroy_if_that_stops_it() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let _controllers = populate(&hub);
    let setting = "lifecycle { create_before_destroy = true }";
    add(tf.config(PLACEMENT), setting).apply();
    let first = uid(&hub);
    tf.try_apply(&["-replace", SHOP]).assert_error("create_before_destroy is the cause");
    tf.edit(setting, "").apply_with(&["-replace", SHOP]);
    tf.assert_no_changes();
    assert_eq!((uid(&hub), hub.get(&shop())["metadata"]["generation"].take()), (first, json!(1)));
}

#[test]
fn an_edit_that_empties_every_cluster_needs_a_limit_that_allows_it() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    tf.config(PLACEMENT).apply();
    for (from, to) in [(r#""prod""#, r#""prdo""#), (r#"name        = "shop""#, r#"name = "shpo""#)]
    {
        let output = tf.config(PLACEMENT).edit(from, to).plan_fails();
        output.assert_error("and then be on none").and("a, b, c:").and("max_removals = 3");
        add(&tf, "max_removals = 2").plan_fails().assert_error("max_removals is 2");
        tf.edit("removals = 2", "removals = 3").plan();
    }
}

#[test]
fn a_saved_plan_takes_objects_off_no_cluster_that_it_did_not_name() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let _controllers = populate(&hub);
    tf.config(PLACEMENT).apply();
    let plan = tf.edit(r#"env = "prod""#, r#"region = "west""#).plan();
    assert_eq!(plan.after(SHOP)["removals"], json!({ "a": "loses objects" }));
    hub.patch_member("b", json!({ "metadata": { "labels": { "region": "north" } } }));
    plan.try_apply().assert_error(r#""b""#);
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 1);
    tf.converge();
    assert_eq!(tf.attributes(SHOP)["cluster_names"], json!(["c", "dev"]));
}

#[test]
fn a_destroy_waits_for_the_works_of_its_own_placement() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    add(tf.config(PLACEMENT), &format!("{DELETE}\ntimeouts {{ delete = \"3s\" }}")).apply();
    for (member, namespace) in [("a", None), ("b", Some("shop"))] {
        let home = format!("fleet-member-{member}");
        let mut labels = json!({ "kubernetes-fleet.io/parent-CRP": "shop" });
        if let Some(namespace) = namespace {
            labels["kubernetes-fleet.io/parent-placement-namespace"] = json!(namespace);
        }
        let metadata = json!({ "name": "shop-work", "labels": labels });
        let work = json!({ "apiVersion": Definition::WORK.api_version(), "kind": "Work", "metadata": metadata });
        hub.ensure_namespace(&home);
        hub.post(&Definition::WORK.collection(Some(&home)), work);
    }
    tf.destroy_fails().assert_error("have not deleted its objects yet: a.");
}

#[test]
fn max_removals_stops_the_plan_and_again_the_apply() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    add(tf.config(PLACEMENT), "max_removals = 1").apply();
    let output = tf.edit(PROD, EAST).plan_fails();
    output
        .assert_error_on("max_removals", "would leave 2 clusters")
        .and("b, c:")
        .and("max_removals = 2");

    let plan = tf.edit("max_removals = 1", "max_removals = 2").plan();
    hub.patch_member("a", tainted(&["gpu=1"]));
    plan.try_apply().assert_error("would leave 3 clusters").and("a: its taint");
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 1);
    hub.patch_member("a", tainted(&[]));

    make_hub_unreachable(&emulator);
    tf.try_plan(&["-refresh=false"]).assert_error("Cannot check max_removals");
    let unlimited = tf.edit("max_removals = 2", "# no limit").plan_with(&["-refresh=false"]);
    unlimited.assert_warning("cannot say which clusters").and("could not be reached");

    emulator.scenario(&hub.scenario(Hub::ADMIN_TOKEN));
    tf.edit("# no limit", "max_removals = 1").edit(r#""east""#, "terraform_data.later.output");
    let plan = tf.append(r#"resource "terraform_data" "later" { input = "east" }"#).plan();
    plan.assert_warning("may leave clusters").and("not known until apply");
    plan.try_apply().assert_error("would leave 2 clusters");
    tf.edit("max_removals = 1", "max_removals = 2").apply();
    assert_eq!(tf.attributes(SHOP)["cluster_names"], json!(["a"]));
}

#[test]
fn deleting_the_objects_is_announced_limited_and_awaited() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let controllers = populate(&hub);
    add(tf.config(PLACEMENT), &format!("{DELETE}\nmax_removals = 1")).apply();
    tf.destroy_fails().assert_error("would leave 3 clusters").and("max_removals = 3 and apply");
    tf.try_apply(&["-replace", SHOP]).assert_error("would leave 3 clusters");
    tf.edit(r#""PickAll""#, "\"PickN\"\nnumber_of_clusters = 2")
        .plan_fails()
        .assert_error("max_removals = 3.");
    tf.append(r#"resource "terraform_data" "limit" { input = 3 }"#);
    tf.edit("removals = 1", "removals = terraform_data.limit.output");
    tf.plan_fails().assert_error("not known until apply");
    tf.edit("terraform_data.limit.output", "1");
    assert!(controllers.script().deleted.is_empty());

    let plan = tf.edit("max_removals = 1", "max_removals = 3\ntimeouts { delete = \"3s\" }").plan();
    plan.assert_warning("removes its objects from 3 clusters").and("puts them back: a, b, c.");
    plan.apply();
    controllers.script().holds_deletes = true;
    tf.destroy_fails().assert_error(Controllers::FINALIZER);
    assert!(tf.addresses().iter().any(|it| it == SHOP));
    controllers.script().holds_deletes = false;
    tf.destroy();
    assert_eq!(controllers.script().deleted, ["shop"; 2]);
    assert!(hub.list(Definition::PLACEMENTS[0]).is_empty());
}
