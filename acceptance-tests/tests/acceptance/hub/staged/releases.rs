//! Releasing, approving, rolling back and going back.

use super::*;

#[test]
fn a_revision_goes_through_its_gate_and_nothing_else_releases() {
    let Some(rings) = Rings::start("gated").map(Rings::in_process) else { return };
    rings.add("canary", "after_stage_wait_in_seconds = 1");
    let tf = rings.add("prod", &format!("{GATE}\nsorting_label_key = \"order\""));
    tf.apply().assert_warning("is Waiting").and("target = \"v1\"");
    assert_eq!(rings.tags(), "a=v1");
    let run = rings.wait_for_run("UpdateRunWaiting");
    rings.save("run_at_gate", &run);
    rings.save("external_in_part", &rings.placement());
    assert_eq!(run["status"]["stagesStatus"][1]["clusters"][0]["clusterName"], "c");
    assert_eq!(rings.export("pending_gates")[0]["stage"], "prod");
    assert_eq!(rings.export("behind_members"), json!(["b", "c"]));
    tf.assert_no_changes().assert_lacks("selects no object");

    rings.approve("v1").converge().assert_no_warnings();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    rings.save("run_completed", &rings.wait_for_run("UpdateRunSucceeded"));
    let cluster = rings.emulator.get("members/b")["properties"]["clusterResourceId"].take();
    let exported = rings.export("members")["b"]["cluster_id"].take();
    assert_eq!(exported.to_string().to_lowercase(), cluster.to_string().to_lowercase());
    let member = json!({ "state": "Completed", "stage": "prod" });
    let state = json!({ "state": "Completed", "members": { "b": member }, "history": { "v1": "0" }, "behind_members": [] });
    assert_holds(&tf.attributes(RELEASE), &state);

    // Neither new objects, a new name, another spelling nor lost state is a request.
    rings.hub().deploy(rings.name, "web:v2");
    tf.edit(r#""v1""#, r#"" V1 ""#).converge();
    tf.forget(RELEASE).converge().assert_lacks("takes");
    tf.edit(r#"name                  = "gated""#, r#"name = "renamed""#).converge();
    assert_eq!((rings.runs().len(), rings.tags()), (1, "a=v1 b=v1 c=v1".into()));

    let plan = rings.commit("v2").plan();
    assert_eq!(plan.after(RELEASE)["changes"]["a"], "v2, stage canary");
    plan.apply().assert_warning("is Waiting");
    assert_eq!(rings.tags(), "a=v2 b=v1 c=v1");
}

#[test]
fn the_snapshot_from_before_a_change_is_never_released() {
    let Some(rings) = Rings::alone("fresh").map(Rings::in_process) else { return };
    rings.script(|it| it.snapshot_delay = jiff::SignedDuration::from_secs(7));
    rings.tf.apply();
    rings.commit("v2").apply().assert_lacks("have not changed");
    assert_eq!((rings.runs().len(), rings.tags()), (2, "a=v2 b=v2 c=v2".into()));

    rings
        .tf
        .edit(r#""v2""#, r#""v3""#)
        .apply()
        .assert_warning("have not changed")
        .and("depends_on");
    assert_eq!(rings.export("history"), json!({ "v1": "0", "v2": "1", "v3": "1" }));
}

#[test]
fn a_stuck_release_is_named_and_gives_way_to_a_rollback_and_to_a_new_revision() {
    let Some(rings) = Rings::start("stuck").map(Rings::in_process) else { return };
    rings.tf.apply();
    let output = rings.commit(BROKEN).apply_fails();
    output.assert_error("is stuck").and("a: Deployment stuck/web").and("roll_back_to");
    rings.save("run_stuck", &rings.wait_for_run("UpdateRunStuck"));
    assert_eq!(rings.tags(), "a=broken b=v1 c=v1");
    assert_holds(
        &rings.tf.attributes(RELEASE),
        &json!({ "state": "Failed", "failed_members": ["a"] }),
    );
    rings.tf.apply_fails().assert_error("is stuck");

    let tf = rings.add("release", r#"roll_back_to = "v0""#);
    tf.plan_fails().assert_error_on("roll_back_to", "no snapshot of revision \"v0\"").and("\"v1\"");
    tf.edit(r#""v0""#, r#""v1""#).converge();
    assert_eq!(
        (rings.tags(), rings.states()),
        ("a=v1 b=v1 c=v1".into(), vec![json!("Run"), json!("Stop"), json!("Run")])
    );
    tf.edit("roll_back_to", "# roll_back_to")
        .converge()
        .assert_warning("Going back releases nothing");
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");

    // The hub has yet to call this one stuck.
    rings.script(|it| it.stuck_after = jiff::SignedDuration::from_hours(1));
    rings.add("release", r#"max_wait = "1s""#).edit(r#""broken""#, r#""again""#).apply();
    rings.wait_for_tags("a=broken b=v1 c=v1");
    rings
        .commit("v3")
        .edit("max_wait", "# max_wait")
        .converge()
        .assert_warning("again is abandoned");
    assert_eq!(rings.tags(), "a=v3 b=v3 c=v3");

    // The same rollback is made a second time, even after lost state.
    tf.forget(RELEASE).edit("# roll_back_to", "roll_back_to").converge();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    rings.commit("v4").converge().assert_warning("The new revision is not released");
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
}

#[test]
fn a_revert_stops_the_run_and_its_advice_rolls_back() {
    let Some(rings) = Rings::start("revert").map(Rings::in_process) else { return };
    rings.at_gate();
    let output = rings.commit("v1").converge();
    output.assert_warning("Going back releases nothing").and(r#"roll_back_to = "v1""#);
    assert_eq!(
        (rings.tags(), rings.states().pop()),
        ("a=v2 b=v1 c=v1".into(), Some(json!("Stop")))
    );
    rings.add("release", r#"roll_back_to = "v1""#);
    rings.approve("v1").converge();
    assert_eq!(
        (rings.tags(), rings.export("state")),
        ("a=v1 b=v1 c=v1".into(), json!("Completed"))
    );
}

#[test]
fn old_runs_go_and_their_revisions_can_still_be_rolled_back_to() {
    let Some(rings) = Rings::start("pruned").map(Rings::in_process) else { return };
    // With one member a run has one stage to get through.
    rings.add("policy", r#"cluster_selector { match_labels = { ring = "canary" } }"#);
    let planned = rings.tf.plan().after("aksfleet_placement.it")["revision_history_limit"].clone();
    assert_eq!(planned, 100);
    rings.add("placement", "revision_history_limit = 11").apply();
    let tags = Vec::from_iter((1..=12).map(|number| format!("v{number}")));
    for tag in &tags[1..] {
        rings.commit(tag).apply();
        assert_eq!(rings.tags(), format!("a={tag}"));
    }
    assert_eq!(rings.runs().len(), 10);
    // KubeFleet does not always drop the oldest snapshot. Either of the first two has lost its run.
    let history = rings.export("history");
    let (kept, dropped): (Vec<_>, Vec<_>) = tags.iter().partition(|it| history[it].is_string());
    assert_eq!(dropped.len(), 1);
    let [oldest, dropped] = [kept[0], dropped[0]].map(|it| format!("roll_back_to = {it:?}"));
    let tf = rings.add("release", &dropped);
    tf.plan_fails().assert_error("no snapshot").and("revision_history_limit");
    tf.edit(&dropped, &oldest).apply();
    assert_eq!((rings.runs().len(), rings.tags()), (10, format!("a={}", kept[0])));
}

#[test]
fn a_live_placement_becomes_external_with_no_move() {
    let Some(rings) = Rings::start("adopted").map(Rings::in_process) else { return };
    let (tf, whole) = (&rings.tf, rings.tf.read_file("main.tf"));
    let external = r#"rollout_strategy { type = "External" }"#;
    tf.edit(external, "")
        .plan_fails()
        .assert_error("rolls its objects out by itself")
        .and(external);
    let (placement, _) = whole.split_once("resource \"aksfleet_placement_strategy\"").unwrap();
    tf.config(placement).edit(external, "");
    rings.add("placement", r#"rolling_update { max_unavailable = "100%" }"#).apply();
    rings.wait_for_tags("a=v1 b=v1 c=v1");

    tf.config(placement).converge().assert_no_warnings();
    rings.hub().deploy(rings.name, "web:v2");
    tf.config(&whole);
    rings.add("prod", GATE);
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    rings.commit("v2").apply().assert_warning("is Waiting");
    assert_eq!(rings.tags(), "a=v2 b=v1 c=v1");
}

#[test]
fn a_placement_in_a_namespace_is_released_with_its_overrides() {
    let Some(rings) = Rings::start("inner").map(Rings::in_process) else { return };
    let config = rings.tf.read_file("main.tf").replace(
        "  kubernetes_fleet_manager_id",
        "namespace = \"inner\"\nkubernetes_fleet_manager_id",
    );
    let config = config
        .replace(r#"api_version = "v1""#, r#"api_version = "apps/v1""#)
        .replace("\"Namespace\"", "\"Deployment\"");
    let tf = rings.tf.config(&config.replace("name        = \"inner\"", "name = \"web\"")).append(
        r#"resource "aksfleet_placement" "namespace" {
             name                        = "inner-namespace"
             kubernetes_fleet_manager_id = local.fleet_id
             resource_selector {
               api_version     = "v1"
               kind            = "Namespace"
               name            = "inner"
               selection_scope = "NamespaceOnly"
             }
             placement { type = "PickAll" }
           }
           resource "aksfleet_override" "it" {
             name                        = "replicas"
             namespace                   = "inner"
             kubernetes_fleet_manager_id = local.fleet_id
             placement_name              = "inner"
             placement_scope             = "Namespaced"
             resource_selector {
               api_version = "apps/v1"
               kind        = "Deployment"
               name        = "web"
             }
             rule {
               all_clusters = true
               patch {
                 op    = "add"
                 path  = "/metadata/labels/varied"
                 value = jsonencode("yes")
               }
             }
           }"#,
    );
    rings.add("placement", "depends_on = [aksfleet_placement.namespace, aksfleet_override.it]");
    tf.apply_fails().assert_error("leaves out the overrides").and("replicas");
    assert_eq!(rings.tags(), "");

    tf.edit("placement_name ", "# placement_name")
        .edit("placement_scope ", "# placement_scope")
        .converge();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    assert_eq!(rings.runs()[0]["kind"], "StagedUpdateRun");
}

#[test]
fn an_import_starts_nothing_and_a_destroy_stops_the_run() {
    let Some(rings) = Rings::start("imported").map(Rings::with_objects) else { return };
    let tf = &rings.tf;
    tf.apply();
    tf.assert_imports(&[RELEASE, STRATEGY]);
    rings.add("prod", GATE);
    rings.commit("v2").apply();
    let id = tf.id(RELEASE);
    tf.forget(RELEASE).import(RELEASE, &id);
    rings.approve("v2").apply();
    assert_eq!(rings.tags(), "a=v2 b=v1 c=v1");

    tf.apply_with(&["-destroy", &format!("-target={RELEASE}")]).assert_warning("is stopped");
    assert_eq!(
        (rings.tags(), rings.states().pop()),
        ("a=v2 b=v1 c=v1".into(), Some(json!("Stop")))
    );
    rings.save("run_stopped", &rings.wait_for_run("UpdateRunStopped"));
}

#[test]
fn a_hub_without_staged_runs_is_named() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = on_emulator("") else { return };
    let served = [Definition::MEMBER, Definition::PLACEMENTS[0]];
    let served = served.map(|it| it.manifest().to_string().into_bytes());
    let Some(hub) = Hub::serving(Definition::MEMBER, served) else { return };
    hub.create_member("a", json!({}));
    emulator.scenario(&hub.scenario(Hub::ADMIN_TOKEN)).create_hub_fleet();
    let tf = tf.in_process();
    let output = tf.config(&CONFIGURATION.replace("NAME", "shop")).plan_fails();
    output.assert_error("serves no ClusterStagedUpdateRun API").and("does not offer this feature");
    tf.config(
        r#"resource "aksfleet_member_drain" "a" { member_id = "${local.fleet_id}/members/a" }"#,
    );
    tf.plan_fails().assert_error("serves no ClusterResourcePlacementEviction API");
    assert!(hub.taints("a").is_empty());
}
