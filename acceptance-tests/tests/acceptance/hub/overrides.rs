//! `aksfleet_override`.

use acceptance_tests::*;

use super::{PLACEMENT, add, on_hub, on_hub_in_process, populate};

const WEB: &str = "aksfleet_override.web";
pub const OVERRIDE: &str = r#"
resource "aksfleet_override" "web" {
  name                        = "web"
  kubernetes_fleet_manager_id = local.fleet_id
  namespace                   = "shop"
  placement_name              = "shop"

  resource_selector {
    api_version = "apps/v1"
    kind        = "Deployment"
    name        = "web"
  }
  rule {
    cluster_selector { match_labels = { region = "west" } }
    patch {
      op    = "replace"
      path  = "/spec/replicas"
      value = jsonencode(6)
    }
  }
}
"#;

#[test]
fn names_the_members_of_each_rule_and_follows_its_configuration() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    tf.config(PLACEMENT).apply();
    let plan = tf.append(OVERRIDE).plan();
    let warning = plan.assert_warning("override \"shop/web\" will reach 2 clusters");
    warning.and("rule[0] patches the objects on: b, c. It also matches dev");
    plan.apply();
    assert_eq!(tf.id(WEB), emulator.id("overrides/shop/web"));
    tf.assert_imports(&[WEB]);
    let path = Definition::OVERRIDES[1].collection(Some("shop")) + "/web";
    let value = || {
        hub.get(&path)["spec"]["policy"]["overrideRules"][0]["jsonPatchOverrides"][0]["value"]
            .take()
    };
    assert_eq!(value(), 6);
    tf.edit("jsonencode(6)", r#"" 6.0\n""#).assert_no_changes();

    let plan = tf
        .edit(r#"" 6.0\n""#, r#"jsonencode({ at = "$${MEMBER-CLUSTER-LABEL-KEY-zone}" })"#)
        .edit("west", "east")
        .plan();
    plan.assert_warning(r#"label "zone" is missing: a."#).and("as the hub has them: b, c.");
    plan.assert_changes(&[(WEB, Action::Update)]).apply();
    assert_eq!(value(), json!({ "at": "${MEMBER-CLUSTER-LABEL-KEY-zone}" }));

    let emptying =
        json!({ "clusterSelector": { "clusterSelectorTerms": [] }, "overrideType": "Delete" });
    hub.merge(&path, json!({ "spec": { "policy": { "overrideRules": [emptying] } } }));
    tf.plan().assert_changes(&[(WEB, Action::Update)]).apply();
    assert!(value().is_object());

    let plan =
        tf.edit("placement_name ", "placement_scope = \"Namespaced\"\nplacement_name ").plan();
    plan.assert_changes(&[(WEB, Action::Replace)]).assert_warning("only in the other scope");
    plan.assert_warning("will leave 1 cluster").and("rolled out: a.");
    plan.apply();
    assert_eq!(
        hub.get(&path)["spec"]["placement"],
        json!({ "name": "shop", "scope": "Namespaced" })
    );
    tf.destroy();
    assert!(hub.list(Definition::OVERRIDES[1]).is_empty());
}

#[test]
fn one_that_deletes_is_held_to_the_limit_of_its_placement() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    add(tf.config(PLACEMENT), "max_removals = 1").apply();
    let (head, _) = OVERRIDE.split_once("patch {").unwrap();
    let output = tf.append(&format!("{head}delete = true\n}}\n}}")).plan_fails();
    output.assert_error("would leave 2 clusters").and("b, c:").and("on that placement");
    let plan = tf.edit("west", "east").plan();
    assert_eq!(plan.after(WEB)["removals"], json!({ "a": "loses objects" }));
    hub.patch_member("a", json!({ "metadata": { "labels": { "region": "west" } } }));
    hub.patch_member("b", json!({ "metadata": { "labels": { "region": "east" } } }));
    plan.try_apply().assert_failure();
    assert!(hub.list(Definition::OVERRIDES[1]).is_empty());
}

#[test]
fn without_a_namespace_is_cluster_scoped_and_shares_no_object() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    let config = |name: &str| {
        format!(
            r#"resource "aksfleet_override" "{name}" {{
                 name                        = "{name}"
                 kubernetes_fleet_manager_id = local.fleet_id
                 resource_selector {{
                   api_version = "v1"
                   kind        = "Namespace"
                   name        = "shop"
                 }}
                 rule {{
                   all_clusters = true
                   delete       = true
                 }}
               }}"#
        )
    };
    tf.config(&config("web")).plan().assert_warning("deletes the objects from: a, b, c, dev.");
    tf.converge();
    tf.assert_imports(&[WEB]);
    let spec = hub.list(Definition::OVERRIDES[0])[0]["spec"].clone();
    let rule =
        json!({ "clusterSelector": { "clusterSelectorTerms": [] }, "overrideType": "Delete" });
    assert_eq!((&spec["policy"]["overrideRules"][0], spec.get("placement")), (&rule, None));
    assert_eq!(spec["clusterResourceSelectors"][0]["group"], "");

    let plan = tf.append(&config("rival")).plan();
    plan.assert_warning(r#"The override "web" selects Namespace "shop" already"#);
    plan.try_apply().assert_error("Put the rules of both in one");
    tf.config(&config("web"))
        .forget(WEB)
        .apply_fails()
        .assert_error("already exists")
        .and("import {");
}

#[test]
fn the_plan_names_one_that_a_placement_of_the_same_plan_ignores() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let _controllers = populate(&hub);
    let after = "placement_scope = \"Namespaced\"\ndepends_on = [aksfleet_placement.shop]\nrule {";
    tf.config(PLACEMENT).append(OVERRIDE).edit("rule {", after);
    tf.plan().assert_warning("only in the other scope").and("Check placement_scope");
    add(
        tf.edit("depends_on = [aksfleet_placement.shop]", ""),
        "depends_on = [aksfleet_override.web]",
    );
    tf.plan().assert_warning("ignores overrides").and("scope: web.").and("= \"Cluster\"");
    tf.edit("\"Namespaced\"", "\"Cluster\"").plan().assert_lacks("other scope");
}

#[test]
fn the_hundred_and_first_of_a_namespace_is_refused() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    tf.config(OVERRIDE).apply();
    let collection = Definition::OVERRIDES[1].collection(Some("shop"));
    let mut copy = hub.get(&format!("{collection}/web"));
    tf.destroy();
    for number in 0..100 {
        copy["metadata"] = json!({ "name": format!("other-{number}") });
        copy["spec"]["resourceSelectors"][0]["name"] = copy["metadata"]["name"].clone();
        hub.post(&collection, copy.clone());
    }
    let plan = tf.plan();
    plan.assert_warning("has no room");
    plan.try_apply().assert_error("takes 100 overrides in each namespace");
    hub.delete(&format!("{collection}/other-0"));
    tf.converge();
}

#[test]
fn a_refusal_that_quotes_a_patch_is_shown_without_its_value() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    let message = "the value hunter2-secret is not allowed";
    hub.refuse("resourceoverrides", "object.metadata.name == 'quoted'", message);

    tf.config(&OVERRIDE.replacen("= \"web\"", "= \"quoted\"", 1));
    tf.edit("jsonencode(6)", r#"jsonencode({ password = "hunter2-secret" })"#);
    tf.apply_fails().assert_error("the value (a patch's value) is not allowed").but_not("hunter2");
}
