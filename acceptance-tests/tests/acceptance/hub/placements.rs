//! `aksfleet_placement`: what it writes, and what its plan says.

use acceptance_tests::*;

use super::{
    DELETE, EAST, PLACEMENT, PROD, SHOP, add, on_hub, on_hub_in_process, populate, proxy, shop,
    tainted, uid,
};

fn pick(tf: &Workspace, number: u32) -> &Workspace {
    tf.config(PLACEMENT).edit(r#""PickAll""#, &format!("\"PickN\"\nnumber_of_clusters = {number}"))
}

fn post_theirs(hub: &Hub, metadata: Value) {
    let definition = Definition::PLACEMENTS[0];
    let selector = json!({ "group": "", "version": "v1", "kind": "Namespace", "name": "shop" });
    let placement = json!({
        "apiVersion": definition.api_version(), "kind": definition.kind(), "metadata": metadata,
        "spec": { "resourceSelectors": [selector], "revisionHistoryLimit": 3 },
    });
    hub.post(&definition.collection(None), placement);
}

#[test]
fn is_made_with_its_fleet_found_by_a_query_released_and_taken_back() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let controllers = populate(&hub);
    emulator.delete("");
    tf.config(HUB_FLEET).append(&PLACEMENT.replace("local.fleet_id", "aksfleet_fleet.test.id"));
    tf.plan().assert_no_warnings();
    tf.converge();
    let state = tf.attributes(SHOP);
    assert_eq!(state["id"], emulator.id("placements/shop"));
    assert_holds(&state, &json!({ "state": "Available", "cluster_names": ["a", "b", "c"] }));
    assert_eq!(state["selected_resources"][1]["api_version"], "apps/v1");
    let placed = hub.get(&shop());
    let mut managers = placed["metadata"]["managedFields"].as_array().unwrap().iter();
    assert!(managers.any(|it| it["manager"] == "aksfleet" && it["operation"] == "Apply"));

    if !is_tofu() {
        post_theirs(&hub, json!({ "name": "theirs" }));
        let scope = format!("config {{ kubernetes_fleet_manager_id = {:?} }}", emulator.fleet_id());
        let list =
            format!("list \"aksfleet_placement\" \"all\" {{\nprovider = aksfleet\n{scope}\n}}");
        tf.file("hub.tfquery.hcl", &list)
            .run(&["query", "-generate-config-out=found.tf"])
            .assert_success();
        let state = tf.state();
        let plan = tf
            .forget(SHOP)
            .edit("  name                        = \"shop\"", "name = \"shop\"\ncount = 0")
            .plan();
        assert_eq!(Vec::from_iter(plan.changes().into_values()), [Action::Import; 2]);
        tf.remove_file("found.tf").set_state(&state).edit("count = 0", "");
    }

    let first = uid(&hub);
    tf.apply_with(&["-replace", SHOP]);
    let output = tf.destroy();
    output.assert_warning("stays on the hub").and("stay on: a, b, c.").and("kubectl delete");
    output.assert_warning("hub will be deleted");
    assert!(hub.get(&shop())["metadata"]["annotations"]["aksfleet/released"].is_string());
    tf.converge();
    assert_eq!(hub.get(&shop())["metadata"].get("annotations"), None);
    assert_eq!((uid(&hub), controllers.script().deleted.len()), (first, 0));
}

#[test]
fn every_argument_reaches_the_hub_in_a_namespace_and_can_be_taken_away() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    let config = |selector: &str, policy: &str, rest: &str| {
        tf.config(&format!(
            r#"resource "aksfleet_placement" "shop" {{
                 name                        = "web"
                 namespace                   = "shop"
                 kubernetes_fleet_manager_id = local.fleet_id
                 resource_selector {{
                   api_version = "apps/v1"
                   kind        = "Deployment"
                   {selector}
                 }}
                 placement {{
                   type               = "pickn"
                   number_of_clusters = 2
                   {policy}
                 }}
                 {rest}
               }}"#
        ))
    };
    let policy = r#"preference {
                      weight       = -5
                      match_labels = { env = "dev" }
                      property_sorter {
                        name       = "cost"
                        sort_order = "ascending"
                      }
                    }
                    topology_spread { topology_key = "region" }"#;
    let rest = r#"rolling_update {
                    max_unavailable = 1
                    max_surge       = "50%"
                  }
                  apply_strategy {
                    type  = "ServerSideApply"
                    force = true
                  }
                  report_back_strategy {
                    type        = "Mirror"
                    destination = "WorkAPI"
                  }
                  labels                 = { team = "shop" }
                  revision_history_limit = 3"#;
    config(r#"match_labels = { app = "web" }"#, policy, rest).converge();
    assert_eq!(tf.id(SHOP), emulator.id("placements/shop/web"));
    tf.assert_imports(&[SHOP]);
    let path = Definition::PLACEMENTS[1].collection(Some("shop")) + "/web";
    let preference = json!({
        "labelSelector": { "matchLabels": { "env": "dev" } },
        "propertySorter": { "name": "cost", "sortOrder": "Ascending" },
    });
    let preferred = json!({
        "preferredDuringSchedulingIgnoredDuringExecution": [{ "weight": -5, "preference": preference }],
    });
    let labels = json!({ "matchLabels": { "app": "web" } });
    let spec = json!({
        "resourceSelectors": [{ "group": "apps", "version": "v1", "labelSelector": labels }],
        "policy": {
            "placementType": "PickN",
            "affinity": { "clusterAffinity": preferred },
            "topologySpreadConstraints": [{ "topologyKey": "region", "maxSkew": 1 }],
        },
        "strategy": {
            "rollingUpdate": { "maxUnavailable": 1, "maxSurge": "50%" },
            "applyStrategy": { "serverSideApplyConfig": { "force": true } },
            "reportBackStrategy": { "type": "Mirror", "destination": "WorkAPI" },
        },
        "revisionHistoryLimit": 3,
    });
    assert_holds(
        &hub.get(&path),
        &json!({ "spec": spec, "metadata": { "labels": { "team": "shop" } } }),
    );
    tf.edit("force = true", "").converge();

    // The hub's webhook adds this, and refuses it beside another type.
    let filled = json!({ "applyStrategy": { "serverSideApplyConfig": { "force": false } } });
    hub.merge(&path, json!({ "spec": { "strategy": filled } }));
    tf.assert_no_changes();
    let rest = format!(
        "wait_for = \"nothing\"\n{DELETE}\napply_strategy {{ when_to_apply = \"IfNotDrifted\" }}"
    );
    let plan = config("all = true", "", &rest).plan();
    plan.apply();
    tf.assert_no_changes();
    let spec = hub.get(&path)["spec"].take();
    assert_eq!(spec["policy"], json!({ "placementType": "PickN", "numberOfClusters": 2 }));
    for gone in ["rollingUpdate", "reportBackStrategy", "applyStrategy/serverSideApplyConfig"] {
        assert_eq!(spec["strategy"].pointer(&format!("/{gone}")), None, "{gone}");
    }
    assert_eq!(spec["resourceSelectors"][0].get("labelSelector"), None);
    assert_eq!(hub.get(&path)["metadata"].get("labels"), None);

    config("all = true", r#"rollout_strategy { type = "External" }"#, "").converge();
    assert_eq!(hub.get(&path)["spec"]["strategy"]["type"], "External");
    config("all = true", "", "").plan_fails().assert_error("cannot be replaced");
    let elsewhere = tf.forget(SHOP).edit(r#"= "shop""#, r#"= "absent""#).apply_fails();
    elsewhere.assert_error("Make the namespace on the hub first");
}

#[test]
fn the_plan_names_who_gains_who_loses_and_who_is_passed_over() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    hub.patch_member("a", tainted(&["gpu=1"]));
    let plan = pick(&tf, 2).plan();
    let warning = plan.assert_warning("will reach 2 clusters").and("gain the objects: b, c.");
    warning
        .and("a: its taint gpu=1:NoSchedule has no toleration")
        .but_not("dev")
        .but_not("live figures");
    plan.apply();
    tf.assert_no_changes().assert_no_warnings();

    hub.patch_member("a", tainted(&[]));
    pick(&tf, 4)
        .plan()
        .assert_warning("gain the objects: a.")
        .and("keep them: b, c.")
        .and("only 3");
    pick(&tf, 1).plan().assert_warning("will leave 1 cluster").and("b: number_of_clusters is 1");
    let plan = pick(&tf, 2).edit(PROD, EAST).plan();
    plan.assert_warning("will leave 2 clusters").and(r#"b, c: its label "region" is "west""#);

    hub.patch_member(
        "a",
        json!({ "status": { "resourceUsage": { "available": { "cpu": "9" } } } }),
    );
    hub.patch_member(
        "b",
        json!({ "status": { "resourceUsage": { "available": { "cpu": "1" } } } }),
    );
    let roomy = r#"preference {
                     weight = 10
                     property_sorter {
                       name       = "resources.kubernetes-fleet.io/available-cpu"
                       sort_order = "Descending"
                     }
                   }"#;
    let plan = pick(&tf, 2).edit(PROD, &format!("{PROD}\n{roomy}")).plan();
    plan.assert_warning("gain the objects: a.").and("keep them: c.").and("live figures");
    plan.apply();

    // The stand-in has kept b and c, and lowering the number goes by their scores at that time.
    tf.edit("clusters = 2", "clusters = 1")
        .plan()
        .assert_warning("keep them: c.")
        .and("could not be read");
    for (member, score) in [("b", 7), ("c", 3)] {
        let decision = json!({
            "clusterName": member, "selected": true, "reason": "picked",
            "clusterScore": { "affinityScore": score, "priorityScore": 0 },
        });
        let binding = json!({
            "apiVersion": Definition::BINDINGS[0].api_version(), "kind": Definition::BINDINGS[0].kind(),
            "metadata": { "name": member, "labels": { "kubernetes-fleet.io/parent-CRP": "shop" } },
            "spec": {
                "state": "Bound", "targetCluster": member, "clusterDecision": decision,
                "resourceSnapshotName": "shop-0", "schedulingPolicySnapshotName": "shop-0",
            },
        });
        hub.post(&Definition::BINDINGS[0].collection(None), binding);
    }
    tf.plan().assert_warning("keep them: b.").but_not("could not be read");
}

#[test]
fn drift_is_repaired_defaults_are_not_and_others_fields_stay() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    tf.config(PLACEMENT).apply();
    let change = |spec: Value| hub.merge(&shop(), json!({ "spec": spec }));
    change(
        json!({ "revisionHistoryLimit": 3, "strategy": { "rollingUpdate": {}, "applyStrategy": {} } }),
    );
    hub.merge(&shop(), json!({ "metadata": { "labels": { "team": "theirs" } } }));
    tf.assert_no_changes();

    change(
        json!({ "strategy": { "rollingUpdate": { "maxSurge": 9 } }, "policy": { "affinity": null } }),
    );
    wait_for("the new pick", || hub.get(&shop())["status"]["placementStatuses"].get(3).is_some());
    let plan = tf.plan();
    plan.assert_changes(&[(SHOP, Action::Update)]);
    change(json!({ "strategy": { "rollingUpdate": { "maxSurge": 8 } } }));
    plan.try_apply().assert_error("nothing was overwritten").and("rolling_update");
    tf.plan().assert_warning("will leave 1 cluster").and("dev: ");
    tf.converge();
    let repaired = hub.get(&shop());
    assert_eq!(repaired["spec"]["strategy"].get("rollingUpdate"), None);
    assert_holds(
        &repaired,
        &json!({ "metadata": { "labels": { "team": "theirs" } }, "spec": { "revisionHistoryLimit": 3 } }),
    );
}

#[test]
fn takes_over_nothing_and_imports_without_a_new_pick() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    post_theirs(&hub, json!({ "name": "shop" }));
    let id = emulator.id("placements/shop");
    let plan = tf.config(PLACEMENT).edit(PROD, "").plan();
    plan.assert_warning("already has the placement").and(&id);
    plan.try_apply().assert_error("already exists").and("to = aksfleet_placement.").and(&id);
    assert_eq!(hub.get(&shop())["metadata"]["generation"], 1);

    let import =
        |id: &str| tf.file("import.tf", &format!("import {{\nto = {SHOP}\nid = {id:?}\n}}"));
    import(&emulator.id("overrides/shop"))
        .plan_fails()
        .assert_error("/placements/[<namespace>/]<name>");
    import(&emulator.id("placements/other"))
        .plan_fails()
        .assert_error("no such ClusterResourcePlacement");
    import(&format!(" {}/PLACEMENTS/shop/\n", emulator.fleet_id().to_uppercase())).converge();
    let spec = hub.get(&shop())["spec"].take();
    assert_eq!((spec.get("policy"), &spec["revisionHistoryLimit"]), (None, &json!(3)));

    tf.remove_file("import.tf");
    emulator.delete("");
    tf.plan().assert_changes(&[(SHOP, Action::Create)]);
}

#[test]
fn leaves_the_placement_of_a_managed_namespace_alone() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    post_theirs(&hub, json!({ "name": "shop", "labels": { "fleet.azure.com/managed-by": "arm" } }));
    tf.config(PLACEMENT).plan_fails().assert_error("belongs to a managed namespace");
    let import = format!("import {{\nto = {SHOP}\nid = {:?}\n}}", emulator.id("placements/shop"));
    tf.append(&import).plan_fails().assert_error("belongs to a managed namespace");

    hub.delete(&shop());
    tf.config(
        r#"resource "aksfleet_managed_namespace" "shop" {
             name                        = "shop"
             kubernetes_fleet_manager_id = local.fleet_id
             placement { type = "PickAll" }
           }"#,
    );
    tf.apply();
    tf.append(PLACEMENT).plan_fails().assert_error("belongs to a managed namespace");
}

#[test]
fn the_reporting_scope_reaches_the_hub_and_needs_a_new_placement_to_change() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    let scope = r#"status_reporting_scope = "namespaceaccessible""#;
    add(tf.config(PLACEMENT), scope).converge();
    assert_eq!(hub.get(&shop())["spec"]["statusReportingScope"], "NamespaceAccessible");
    tf.edit("namespaceaccessible", "ClusterScopeOnly")
        .plan_fails()
        .assert_error("cannot be replaced");
    tf.config(PLACEMENT).assert_no_changes();
}

#[test]
fn report_diff_takes_nothing_over_unless_it_is_told_to() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let _controllers = populate(&hub);
    let stored = || hub.get(&shop())["spec"]["strategy"]["applyStrategy"]["whenToTakeOver"].take();
    add(tf.config(PLACEMENT), "apply_strategy {\ntype = \"reportdiff\"\n}").converge();
    assert_eq!(
        (stored(), tf.attributes(SHOP)["state"].take()),
        (json!("Never"), json!("DiffReported"))
    );
    tf.edit("apply_strategy {", "apply_strategy {\nwhen_to_take_over = \"IfNoDiff\"").converge();
    assert_eq!(stored(), "IfNoDiff");
}

#[test]
fn refuses_a_reserved_namespace_and_says_that_the_emulator_has_no_hub() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_hub_fleet();
    tf.config(PLACEMENT).apply_fails().assert_error("Start it with --hub").but_not("firewall");
    for name in ["default", "kube-system", "fleet-member-a"] {
        tf.config(&PLACEMENT.replace(r#"name        = "shop""#, &format!("name = {name:?}")));
        tf.plan_fails().assert_error(name);
    }
}

#[test]
fn asks_the_hub_about_kinds_that_are_not_built_in() {
    let Some((_hub, _emulator, tf)) = on_hub_in_process() else { return };
    let selecting = |api_version: &str, kind: &str| {
        tf.config(
            &PLACEMENT.replace(r#""v1""#, &format!("{api_version:?}")).replace("Namespace", kind),
        )
    };
    selecting("example.com/v1", "Widget").plan().assert_warning("does not serve Widget");
    selecting("coordination.k8s.io/v1", "Lease")
        .plan_fails()
        .assert_error_on("Lease", "lies in a namespace");
    selecting("v1", "NAMESPACE").plan_fails().assert_error("spells this kind \"Namespace\"");
}

#[test]
fn is_in_state_although_a_proxy_lost_the_reply() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let is_written = || !hub.list(Definition::PLACEMENTS[0]).is_empty();
    assert!(proxy::losing_a_reply(&hub, is_written, |proxy| {
        add(tf.env("HTTPS_PROXY", proxy).config(PLACEMENT), r#"wait_for = "nothing""#).apply();
    }));
    assert_eq!(tf.attributes(SHOP)["state"], "Pending");
    assert!(!tf.is_tainted(SHOP));
}

#[test]
fn a_refresh_of_many_reads_one_list() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let config = PLACEMENT.replacen(r#"= "shop""#, "= \"p${count.index}\"\ncount = 12", 1);
    add(tf.config(&config), r#"wait_for = "nothing""#).apply();
    emulator.scenario(&hub.scenario(Hub::COUNTED_TOKEN));
    let before = hub.counted_requests();
    tf.assert_no_changes();
    assert_eq!(hub.counted_requests() - before, 2);
}

/// Run by the test of the older hub, which takes as long to start as the shared one.
pub fn keeps_and_deletes_on(older: &Hub, tf: &Workspace) {
    add(tf.config(PLACEMENT), r#"wait_for = "nothing""#).converge();
    tf.destroy();
    assert_eq!(older.list(Definition::PLACEMENT_AT_V1).len(), 1);
    add(tf, DELETE).converge();
    tf.destroy().assert_warning("cannot tell whether the members have deleted");
    assert!(older.list(Definition::PLACEMENT_AT_V1).is_empty());
}
