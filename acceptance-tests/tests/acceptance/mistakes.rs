//! What is bound to fail is found in the plan, and an error's advice leads out.

use acceptance_tests::*;

const NODES: &str = r#"agent_profile { subnet_id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n/subnets/nodes" }"#;
const MEMBER: &str = r#"
resource "aksfleet_member" "new" {
  name                  = "new"
  kubernetes_fleet_id   = local.fleet_id
  kubernetes_cluster_id = local.cluster_ids[0]
}"#;
const NAMESPACE: &str = r#"
resource "aksfleet_managed_namespace" "n" {
  name                        = "team"
  kubernetes_fleet_manager_id = local.fleet_id
}"#;

/// A block with more lines at its end.
fn with(block: &str, lines: &str) -> String {
    format!("{}\n{lines}\n}}\n", block.trim_end().strip_suffix('}').unwrap())
}

fn hub(settings: &str, access: &str) -> String {
    with(
        FLEET,
        &format!("hub_profile {{\n{settings}\napi_server_access_profile {{\n{access}\n}}\n}}"),
    )
}

#[test]
fn a_new_hubs_network_is_checked() {
    let Some((_emulator, tf)) = in_process::on_emulator("") else { return };
    let private = "enable_private_cluster = true";
    tf.config(&hub(NODES, "")).plan_fails().assert_error("public hub").and(private);
    tf.config(&hub("", private)).plan_fails().assert_error("A private hub needs a subnet");
    tf.config(&hub(NODES, private)).plan().assert_no_warnings();
    tf.config(&hub(&format!("{NODES}\ndns_prefix = \"a\""), private))
        .plan()
        .assert_warning("dns_prefix");
    tf.config(&hub("", "enable_vnet_integration = true"))
        .plan()
        .assert_warning("user-assigned identity");
}

#[test]
fn what_azure_already_stores_is_accepted() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    let tag = "hidden-link: /app-insights-resource-id";
    tf.config(&hub("", "")).apply();
    let access = json!({ "apiServerAccessProfile": { "enablePrivateCluster": true } });
    emulator.tamper("", json!({ "tags": { tag: "x" }, "properties": { "hubProfile": access } }));
    let fleet = hub("", "enable_private_cluster = true");
    tf.config(&with(&fleet, &format!("tags = {{ {tag:?} = \"x\" }}"))).assert_no_changes();

    tf.config(&with(&fleet, "tags = { a = 1 }"));
    tf.append(&format!("provider \"aksfleet\" {{\nignore_tags {{ keys = [{tag:?}] }}\n}}"))
        .converge();
    assert_eq!(emulator.get("")["tags"], json!({ tag: "x", "a": "1" }));
}

#[test]
fn a_namespace_on_a_new_fleet_needs_its_hub() {
    let Some((_emulator, tf)) = in_process::on_emulator("") else { return };
    let namespace = NAMESPACE.replace("local.fleet_id", "aksfleet_fleet.test.id");
    tf.config(FLEET).append(&namespace).plan().assert_warning("The new fleet has no hub");
    tf.config(&with(FLEET, "hub_profile {}")).append(&namespace).plan().assert_no_warnings();
}

#[test]
fn a_namespace_on_an_arc_member_gets_a_warning() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_hub_fleet();
    emulator.create_member("cloud", 0, json!({}));
    let arc = cluster_id("edge").replace("ContainerService/managed", "Kubernetes/connected");
    emulator.put("members/edge", json!({ "properties": { "clusterResourceId": arc } }));
    tf.config(&with(NAMESPACE, "placement { type = \"PickAll\" }\ntimeouts { read = \"5s\" }"));
    tf.plan().assert_warning("Arc-enabled").and("members: edge.");
}

#[test]
fn what_people_type_is_sent_clean() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_hub_fleet();
    tf.preview()
        .config(&with(NAMESPACE, "default_resource_quota { memory_limit = \"8 Gi\" }"))
        .append(
            r#"resource "aksfleet_update_strategy" "s" {
             name                        = "s"
             kubernetes_fleet_manager_id = local.fleet_id
             stage {
               name            = "one"
               member_selector = "tier IN (a, b)"
               before_gate {
                 type       = "ScheduledStart"
                 start_day  = "monday"
                 start_time = "9:00"
                 utc_offset = "+1:00"
               }
             }
           }"#,
        );
    tf.converge();
    let stored = json!(emulator.objects()).to_string();
    for clean in ["8Gi", "tier in (a,b)", "09:00", "+01:00"] {
        assert!(stored.contains(&format!("{clean:?}")), "{clean}");
    }
    tf.edit("8 Gi", "512m").validate().assert_warning("almost nothing").and("512Mi");
    tf.edit("512m", "1288490188800m").validate().assert_no_warnings();
}

#[test]
fn a_join_waits_for_the_member_that_is_leaving() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    let other = fleet_id("other");
    emulator.put(&other, json!({ "location": LOCATION }));
    let old = format!("{other}/members/old");
    emulator.put(&old, json!({ "properties": { "clusterResourceId": emulator.cluster_ids[0] } }));
    let mut apply = tf.config(MEMBER).start_apply(&[]);
    apply.wait_for("a look at the holder", || {
        !emulator.requests_to("GET", "/other/members").is_empty()
    });
    emulator.delete(&old);
    apply.wait().assert_success();
    assert_eq!(emulator.list_names("members"), ["new"]);
}

#[test]
fn a_refused_join_names_the_member_that_holds_the_cluster() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    emulator.create_member("by-policy", 0, json!({}));
    tf.config(&with(MEMBER, "timeouts { create = \"4s\" }"));
    tf.apply_fails().assert_error("The member \"by-policy\"").and("same fleet").and("Import");

    let id = emulator.id("members/by-policy");
    tf.edit("= \"new\"", "= \"by-policy\"");
    tf.append(&format!("import {{\nto = aksfleet_member.new\nid = {id:?}\n}}")).converge();
}

#[test]
fn the_plan_says_that_a_mesh_holds_a_member() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    let mesh = r#"resource "aksfleet_cluster_mesh_profile" "m" {
        name                        = "m"
        kubernetes_fleet_manager_id = local.fleet_id
        member_selector             = "env=prod"
        reconcile_triggers          = aksfleet_member.new.labels
    }"#;
    tf.preview().config(&with(MEMBER, "labels = { env = \"prod\" }")).append(mesh).apply();
    tf.plan_with(&["-destroy"]).assert_warning("The member is in a cluster mesh").and("\"m\"");

    tf.edit("env = \"prod\"", "env = \"none\"").apply();
    tf.config(&mesh.replace("aksfleet_member.new.labels", "{}")).apply().assert_no_warnings();
    assert!(emulator.list_names("members").is_empty());
}

#[test]
fn a_read_timeout_that_is_too_short_can_be_mended() {
    let Some((emulator, tf)) = in_process::on_emulator("latency_ms = 50") else { return };
    tf.config(&with(FLEET, "timeouts { read = \"5ms\" }")).apply();
    tf.edit("5ms", "5m").plan_fails().assert_error("-refresh=false");
    emulator.clear_requests();
    tf.apply_with(&["-refresh=false"]);
    tf.assert_no_changes();
    emulator.assert_no_writes();
}

#[test]
fn a_state_that_we_do_not_know_lets_no_write_through_unforced() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(&with(FLEET, "timeouts {\nupdate = \"2s\"\ndelete = \"2s\"\n}")).apply();
    let migrating = json!({ "properties": { "provisioningState": "Migrating" } });
    emulator.tamper("", migrating).clear_requests();
    tf.assert_no_changes();
    tf.destroy_fails().assert_error("Migrating").and("force_destroy");
    tf.edit("timeouts {", "tags = { a = 1 }\ntimeouts {").apply_fails().assert_error("Migrating");
    emulator.assert_no_writes();

    tf.edit("tags = { a = 1 }", "force_destroy = true").edit("2s", "1m").apply();
    tf.destroy();
}

#[test]
fn a_mesh_in_a_state_that_we_do_not_know_is_left_alone() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    tf.preview().config(
        r#"resource "aksfleet_cluster_mesh_profile" "m" {
             name                        = "m"
             kubernetes_fleet_manager_id = local.fleet_id
             member_selector             = "env=prod"
           }"#,
    );
    tf.apply();
    let rotating = json!({ "properties": { "status": { "state": "Rotating" } } });
    emulator.tamper("clusterMeshProfiles/m", rotating).clear_requests();
    tf.destroy_fails().assert_error("Azure shows it as Rotating");
    emulator.assert_no_writes();
}

#[test]
fn a_delete_that_is_sent_again_asks_its_guard_again() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(FLEET).apply();
    emulator.fault(json!({ "effect": "error", "status": 503, "method": "DELETE" }));
    let mut destroy = tf.start_apply(&["-destroy"]);
    destroy.wait_for("a delete", || !emulator.requests_to("DELETE", "").is_empty());
    emulator.create_member("late", 0, json!({}));
    destroy.wait().assert_error("still in use").and("late");
}

#[test]
fn a_list_of_runs_can_leave_out_their_status() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    let update = json!({ "managedClusterUpdate": { "upgrade": { "type": "NodeImageOnly" } } });
    emulator.put("updateRuns/r", json!({ "properties": update }));
    let runs = r#"data "aksfleet_update_runs" "all" {
        kubernetes_fleet_manager_id = local.fleet_id
    }"#;
    for (option, has_status) in [("", true), ("include_status = false", false)] {
        tf.config(&with(runs, option)).apply();
        let run = &tf.attributes("data.aksfleet_update_runs.all")["update_runs"][0];
        assert_eq!((&run["state"], run["status"].is_object()), (&json!("NotStarted"), has_status));
    }
}

#[test]
fn stages_that_are_ignored_are_not_sent_beside_a_strategy() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.create_fleet();
    let stages = json!({ "stages": [{ "name": "s", "groups": [{ "name": "g" }] }] });
    emulator.put("updateStrategies/s", json!({ "properties": { "strategy": stages } }));
    let run = r#"resource "aksfleet_update_run" "r" {
        name                        = "r"
        kubernetes_fleet_manager_id = local.fleet_id
        managed_cluster_update {
          upgrade { type = "NodeImageOnly" }
        }
        lifecycle { ignore_changes = [stage] }
    }"#;
    tf.config(&with(run, "stage {\nname = \"own\"\ngroup { name = \"g\" }\n}")).apply();
    let strategy = emulator.id("updateStrategies/s");
    tf.config(&with(run, &format!("fleet_update_strategy_id = {strategy:?}"))).converge();
    assert_eq!(emulator.get("updateRuns/r")["properties"]["strategy"]["stages"][0]["name"], "s");
}

#[test]
fn an_imported_value_that_our_checks_refuse_can_be_ignored() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.create_fleet();
    emulator.create_member("new", 0, json!({}));
    let odd = json!({ "properties": { "labels": { "owner": "team" }, "group": "Ring_1" } });
    emulator.tamper("members/new", odd);
    tf.config(&with(
        MEMBER,
        "labels = { owner = \"team\" }\nlifecycle { ignore_changes = [group] }",
    ));
    let id = emulator.id("members/new");
    tf.append(&format!("import {{\nto = aksfleet_member.new\nid = {id:?}\n}}")).converge();
    assert_eq!(emulator.get("members/new")["properties"]["group"], "Ring_1");
}

#[test]
fn a_replacement_that_create_before_destroy_defeats_names_that_setting() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.create_fleet();
    let setting = "lifecycle { create_before_destroy = true }";
    let member = with(MEMBER, &format!("{setting}\ntimeouts {{ create = \"4s\" }}"));
    tf.config(&member).apply();
    for (from, to) in [("[0]", "[1]"), ("= \"new\"", "= \"renamed\"")] {
        tf.config(&member)
            .edit(from, to)
            .apply_fails()
            .assert_error("the cause is create_before_destroy");
    }
    tf.edit(setting, "").edit("4s", "1m").converge();
    assert_eq!(emulator.list_names("members"), ["renamed"]);
}

#[test]
fn a_selector_is_sent_as_every_field_takes_it_and_a_stored_one_is_left_as_it_is() {
    let Some((emulator, tf)) = in_process::on_emulator("rules.strict_create_only = true") else {
        return;
    };
    emulator.create_fleet();
    let both = r#"resource "aksfleet_cluster_mesh_profile" "m" {
        name                        = "m"
        kubernetes_fleet_manager_id = local.fleet_id
        member_selector             = "env==prod, tier = 1"
    }
    resource "aksfleet_update_strategy" "s" {
        name                        = "s"
        kubernetes_fleet_manager_id = local.fleet_id
        stage {
          name            = "first"
          member_selector = "env==prod, tier = 1"
        }
    }"#;
    tf.preview().config(both).converge();
    let stages = || emulator.get("updateStrategies/s")["properties"]["strategy"]["stages"].take();
    let (mesh, mut stored) = (emulator.get("clusterMeshProfiles/m"), stages());
    assert_eq!(mesh["properties"]["memberSelector"], json!({ "byLabel": "env=prod,tier=1" }));
    assert_eq!(stored[0]["memberSelector"], mesh["properties"]["memberSelector"]);

    stored[0]["memberSelector"]["byLabel"] = json!("env == prod,tier==1");
    emulator.tamper(
        "updateStrategies/s",
        json!({ "properties": { "strategy": { "stages": stored } } }),
    );
    tf.edit("\"first\"", "\"first\"\nafter_stage_wait_in_seconds = 5").converge();
    assert_eq!(stages()[0]["memberSelector"], stored[0]["memberSelector"]);
}
