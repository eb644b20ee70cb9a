//! What an apply waits for, and what it makes of the hub's reports.

use acceptance_tests::*;

use crate::fleet::{ALL, Case, NONE, PLACEMENT};

#[test]
#[ignore = "needs KubeFleet"]
fn each_wait_for_ends_where_it_says() {
    let case = Case::start("waits");
    let (web, tf) = (case.hub.deploy(case.name, "web:1"), &case.tf);
    case.add("wait_for = \"nothing\"\ntriggers = { step = 1 }").apply();
    assert_ne!(tf.attributes(PLACEMENT)["state"], "Available");
    tf.edit(r#""nothing""#, r#""scheduled""#).edit("100%", "99%").apply();
    assert_eq!(tf.attributes(PLACEMENT)["cluster_names"], json!(ALL));
    tf.edit(r#""scheduled""#, r#""applied""#).edit("99%", "98%").apply();
    assert_eq!(case.copies(&web).len(), 3);
    assert_eq!(tf.attributes(PLACEMENT)["state"], "Applied");

    ["a", "c"].iter().for_each(|name| case.members[name].bring_up(&web));
    wait_for("two members", || {
        tf.apply_with(&["-refresh-only"]);
        tf.attributes(PLACEMENT)["problems"].as_object().is_some_and(|it| it.keys().eq(["b"]))
    });
    case.save_status("lagging");
    tf.edit(r#""applied""#, r#""available""#).edit("98%", "97%");
    let output = tf.edit(r#"update = "3m""#, r#"update = "20s""#).apply_fails();
    output.assert_error("not available on: b.").and("Deployment waits/web");
    case.members["b"].bring_up(&web);
    tf.edit("20s", "3m").apply();
    assert_eq!(tf.attributes(PLACEMENT)["state"], "Available");

    // A release that comes up nowhere holds the other members back.
    tf.edit(r#""97%""#, "1").apply();
    case.hub.deploy(case.name, "web:2");
    let output =
        tf.edit("step = 1", "step = 2").edit(r#"update = "3m""#, r#"update = "20s""#).apply_fails();
    output.assert_error("waits its turn");
    case.save_status("waiting_its_turn");
    let copies = case.copies(&web).into_values();
    assert_eq!(copies.filter(|it| it["spec"].to_string().contains("web:2")).count(), 1);
}

#[test]
#[ignore = "needs KubeFleet"]
fn no_object_is_not_available() {
    let case = Case::start("misspelt");
    case.tf
        .edit(r#"name = "misspelt""#, r#"name = "mispelt""#)
        .apply()
        .assert_warning("selects no object");
    case.save_status("no_object");
    assert_eq!(case.tf.attributes(PLACEMENT)["state"], "Scheduled");
    assert_eq!(case.holders(), NONE);
}

#[test]
#[ignore = "needs KubeFleet"]
fn no_member_is_not_available() {
    let case = Case::start("nowhere");
    case.select(r#"name = "z""#).apply().assert_warning("is on no cluster");
    case.save_status("no_member");
    assert_eq!(case.tf.attributes(PLACEMENT)["state"], "Scheduled");
    assert_eq!(case.holders(), NONE);
}

#[test]
#[ignore = "needs KubeFleet"]
fn too_few_members_fail_the_apply_and_get_the_objects() {
    let case = Case::start("few");
    let output = case.tf.edit(r#""PickAll""#, "\"PickN\"\nnumber_of_clusters = 4").apply_fails();
    output.assert_error("too few members").and("has picked a, b, c");
    case.save_status("too_few_members");
    let first = case.uids();
    assert_eq!(case.holders(), ALL);
    case.tf.edit("clusters = 4", "clusters = 3").converge();
    assert_eq!(case.uids(), first);
}

#[test]
#[ignore = "needs KubeFleet"]
fn an_object_whose_health_is_not_tracked_gets_a_warning() {
    let case = Case::start("untracked");
    let backend = json!({ "service": { "name": "web", "port": { "number": 80 } } });
    let ingress = json!({ "metadata": { "name": "web" }, "spec": { "defaultBackend": backend } });
    let ingresses = "/apis/networking.k8s.io/v1/namespaces/untracked/ingresses";
    case.hub.post(ingresses, ingress);
    case.tf.apply().assert_warning("cannot track");
    case.save_status("untracked");
    assert_eq!(case.copies(&format!("{ingresses}/web")).len(), 3);
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_selector_that_takes_a_reserved_namespace_fails() {
    let case = Case::start("reserved");
    let labels = r#"match_labels = { "kubernetes.io/metadata.name" = "default" }"#;
    case.tf.edit(r#"name = "reserved""#, labels).apply_fails().assert_error("has failed");
    case.save_status("invalid_selectors");
    assert_eq!(case.holders(), NONE);
    case.hub.delete(&case.path());
}

#[test]
#[ignore = "needs KubeFleet"]
fn a_placement_in_a_namespace_takes_all_of_a_manifest() {
    let case = Case::start("inside");
    case.members.values().for_each(|member| member.ensure_namespace(case.name));
    case.tf
        .edit(r#""Namespace""#, r#""ConfigMap""#)
        .edit(r#"name = "inside""#, r#"name = "settings""#);
    case.add(
        r#"namespace              = "inside"
           delete_policy          = "Delete"
           labels                 = { team = "shop" }
           revision_history_limit = 3
           apply_strategy {
             type  = "ServerSideApply"
             force = true
           }
           report_back_strategy {
             type        = "Mirror"
             destination = "WorkAPI"
           }"#,
    );
    case.tf.converge();
    assert_eq!(case.holders(), ALL);
    case.tf.destroy();
    assert_eq!(case.holders(), NONE);
    assert_eq!(case.copies("/api/v1/namespaces/inside").len(), 3);
}
