//! `aksfleet_member`.

use acceptance_tests::*;

const ADDRESS: &str = "aksfleet_member.a";
const MEMBER: &str = r#"
resource "aksfleet_member" "a" {
  name                  = "a"
  kubernetes_fleet_id   = local.fleet_id
  kubernetes_cluster_id = local.cluster_ids[0]
  group                 = "canary"
  labels                = { env = "dev" }
  reconcile_triggers    = { hub = "1" }
}"#;

#[test]
fn lifecycle() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.create_fleet();
    Subject {
        resource_type: "aksfleet_member",
        collection: "members",
        body: r#"
            kubernetes_fleet_id   = local.fleet_id
            kubernetes_cluster_id = "${local.clusters}/NAME"
            group = "canary"
            labels = { env = "dev", "example.com/tier" = "gold" }"#,
        stored: json!({ "properties": {
            "group": "canary",
            "labels": { "env": "dev", "example.com/tier": "gold" },
        } }),
        edits: &[
            change("canary", "prod", "/properties/group", "prod"),
            remove(r#"group = "canary""#, "/properties/group"),
            change("dev", "prod", "/properties/labels/env", "prod"),
            remove(r#"env = "dev","#, "/properties/labels/env"),
            change("labels = {", "# {", "/properties/labels/env", Value::Null),
            change("/NAME", "/other", "/properties/labels/fleet.azure.com~1cluster-name", "other")
                .replaces(),
        ],
    }
    .assert_lifecycle(&emulator, &tf);
}

#[test]
fn the_services_labels_are_exported_and_cause_no_diff() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_fleet();
    tf.config(MEMBER).converge();
    let member = tf.attributes(ADDRESS);
    assert_eq!(member["labels"], json!({ "env": "dev" }));
    assert_eq!(member["labels_all"], cloud.get("members/a")["properties"]["labels"]);
    assert_eq!(member["labels_all"]["fleet.azure.com/member-name"], "a");
    assert_eq!(member["provisioning_state"], "Succeeded");
}

#[test]
fn a_trigger_sends_the_member_again_without_leaving() {
    let Some((emulator, tf)) = in_process::on_emulator("rules.refuse_service_labels = true") else {
        return;
    };
    emulator.create_fleet();
    tf.config(MEMBER).apply();
    emulator.clear_requests();

    let plan = tf.edit(r#"hub = "1""#, r#"hub = "2""#).plan();
    plan.assert_changes(&[(ADDRESS, Action::Update)]).apply();
    let methods: Vec<_> = emulator.writes().into_iter().map(|it| it.method).collect();
    assert_eq!(methods, ["PUT"]);
    tf.assert_no_changes();
}

#[test]
fn a_change_of_timeouts_sends_nothing() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_fleet();
    tf.config(MEMBER).apply();
    emulator.clear_requests();
    tf.edit("\n}", "\ntimeouts { update = \"2h\" }\n}").converge();
    emulator.assert_no_writes();
    assert_eq!(tf.attributes(ADDRESS)["timeouts"]["update"], "2h");
}

#[test]
fn an_arc_cluster_joins_a_fleet_in_another_subscription() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    let fleet = emulator.fleet_id().replace("000000000001", "00000000000f");
    let arc = cluster_id("edge").replace("ContainerService/managed", "Kubernetes/connected");
    emulator.put(&fleet, json!({ "location": LOCATION }));
    tf.config(MEMBER).edit("local.fleet_id", &format!("{fleet:?}"));
    tf.edit("local.cluster_ids[0]", &format!("{arc:?}")).converge();

    let joined = emulator.get(&format!("{fleet}/members/a"))["properties"].take();
    assert!(joined["clusterResourceId"].as_str().unwrap().eq_ignore_ascii_case(&arc));
}
