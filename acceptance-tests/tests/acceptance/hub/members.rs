//! `aksfleet_hub_members`, and `select_members` on what it reads.

use acceptance_tests::*;

use super::{last_heard, on_hub, tainted};

const MEMBERS: &str = r#"
data "aksfleet_hub_members" "all" {
  kubernetes_fleet_manager_id = local.fleet_id
}
"#;

fn read(tf: &Workspace) -> Vec<Value> {
    tf.config(MEMBERS).apply();
    tf.attributes("data.aksfleet_hub_members.all")["members"].as_array().unwrap().clone()
}

fn with_memory(available: &str) -> Value {
    json!({
        "metadata": { "labels": { "env": "prod" } },
        "status": { "resourceUsage": { "available": { "memory": available } } },
    })
}

#[test]
fn reads_all_that_the_hub_knows_of_a_member() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    assert_eq!(read(&tf), [Value::Null; 0]);

    let changes = json!({
        "metadata": { "labels": { "env": "prod" } },
        "spec": {
            "heartbeatPeriodSeconds": 15,
            "taints": [
                { "key": "gpu", "value": "a100", "effect": "NoSchedule" },
                { "key": "spot", "effect": "NoSchedule" },
            ],
        },
        "status": {
            "properties": { "kubernetes-fleet.io/node-count": Hub::property("3") },
            "resourceUsage": {
                "capacity": { "cpu": 12, "memory": "48Gi" },
                "allocatable": { "cpu": "11580m" },
                "available": { "cpu": "9" },
            },
        },
    });
    let status = &hub.create_member("full", changes).member("full")["status"];
    let mut ailing = last_heard(0, false);
    hub.create_member("just-ill", ailing.clone());
    ailing["status"]["agentStatus"][0]["conditions"][1]["lastTransitionTime"] =
        json!("2020-01-01T00:00:00Z");
    hub.create_member("long-ill", ailing)
        .create_member("quiet", last_heard(6, true))
        .create_member("leaving", json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
        .delete_member("leaving")
        .create_silent_member("new");

    let members = read(&tf);
    let heartbeat = &status["agentStatus"][0]["lastReceivedHeartbeat"];
    let holds = |kind, since: &Value| {
        json!({
            "type": kind, "status": "True", "reason": "Reported", "message": null,
            "last_transition_time": since,
        })
    };
    let expected = json!({
        "name": "full", "state": null,
        "joined": true, "healthy": true, "eligible": true, "ineligible_reason": null,
        "identity": {
            "kind": "ServiceAccount", "name": "full",
            "namespace": "fleet-system", "api_group": null,
        },
        "heartbeat_period_seconds": 15, "last_heartbeat": heartbeat,
        "agents": [{
            "type": "MemberAgent", "last_heartbeat": heartbeat,
            "conditions": [holds("Joined", heartbeat), holds("Healthy", heartbeat)],
        }],
        "conditions": [holds("Joined", &status["conditions"][0]["lastTransitionTime"])],
        "labels": { "env": "prod" },
        "taints": [
            { "key": "gpu", "value": "a100", "effect": "NoSchedule" },
            { "key": "spot", "value": "", "effect": "NoSchedule" },
        ],
        "properties": { "kubernetes-fleet.io/node-count": "3" },
        "capacity": { "cpu": "12", "memory": "48Gi" },
        "allocatable": { "cpu": "11580m" },
        "available": { "cpu": "9" },
    });
    assert_eq!(members[0], expected);

    let columns = ["name", "joined", "healthy", "eligible", "ineligible_reason"];
    let rows: Vec<_> = members[1..].iter().map(|it| columns.map(|name| &it[name])).collect();
    let expected = json!([
        ["just-ill", true, false, true, null],
        ["leaving", true, true, false, "it is leaving the fleet"],
        ["long-ill", true, false, false, "it has been unhealthy for over 5 minutes"],
        ["new", false, false, false, "its member agent has not reported to the hub"],
        ["quiet", true, true, false, "it has sent no heartbeat in the last 5 minutes"],
    ]);
    assert_eq!(json!(rows), expected);
}

#[test]
fn reads_past_the_first_page() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let names: Vec<_> = (0..251).map(|number| format!("m{number:03}")).collect();
    for name in &names {
        hub.create_silent_member(name);
    }
    let members = read(&tf);
    assert_eq!(Vec::from_iter(members.iter().map(|it| it["name"].as_str().unwrap())), names);
}

#[test]
fn feeds_select_members() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    for name in ["exact", "quiet", "reserved", "tolerated"] {
        hub.create_member(name, with_memory("1024Mi"));
    }
    hub.create_member("a-byte-short", with_memory("1073741823"))
        .create_member("unlabelled", json!({}))
        .create_member("unmeasured", json!({ "metadata": { "labels": { "env": "prod" } } }))
        .patch_member("quiet", last_heard(6, true))
        .patch_member("reserved", tainted(&["team=a"]))
        .patch_member("tolerated", tainted(&["team=b"]));
    let selections = tf.config(MEMBERS).evaluate(
        r#"[for placement in [
          {
            type       = "PickAll"
            toleration = { key = "team", value = "b" }
            cluster_selector = {
              match_labels     = { env = "prod" }
              label_expression = { key = "fleet.azure.com/group", operator = "DoesNotExist" }
              property_expression = {
                name     = "resources.kubernetes-fleet.io/available-memory"
                operator = "Ge"
                values   = ["1Gi"]
              }
            }
          },
          { type = "PickFixed", cluster_names = ["reserved", "quiet"] },
          {
            type               = "PickN"
            number_of_clusters = 1
            preference = {
              weight = 100
              property_sorter = {
                name       = "resources.kubernetes-fleet.io/available-memory"
                sort_order = "Descending"
              }
            }
          },
        ] : provider::aksfleet::select_members(data.aksfleet_hub_members.all.members, placement)]"#,
    );

    let memory = r#"property "resources.kubernetes-fleet.io/available-memory""#;
    let silence = "it has sent no heartbeat in the last 5 minutes";
    let rejected = json!({
        "a-byte-short": format!("its {memory} is 1073741823, which is not Ge 1Gi"),
        "quiet": silence,
        "reserved": "its taint team=a:NoSchedule has no toleration",
        "unlabelled": r#"it has no label "env""#,
        "unmeasured": format!("it has no {memory}"),
    });
    let selected = ["exact", "tolerated"];
    assert_eq!(
        selections[0],
        json!({ "selected": selected, "rejected": rejected, "undetermined": {} })
    );
    assert_eq!(selections[1]["selected"], json!(["reserved"]));
    assert_eq!(selections[1]["rejected"]["quiet"], silence);
    assert_eq!(
        selections[2]["rejected"]["unmeasured"],
        "number_of_clusters is 1, and others rank higher"
    );
}

#[test]
fn with_only_older_apis_reads_state_and_refuses_taints() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = on_emulator("") else { return };
    let Some(hub) = Hub::start_older() else { return };
    emulator.scenario(&hub.scenario(Hub::ADMIN_TOKEN)).create_hub_fleet();
    hub.create_member("a", json!({ "status": { "resourceUsage": { "capacity": { "cpu": 4 } } } }))
        .create_member("b", json!({ "spec": { "state": "Leave" } }));

    let columns = ["name", "state", "healthy", "eligible", "capacity", "taints", "properties"];
    let rows: Vec<_> = read(&tf).iter().map(|it| columns.map(|name| it[name].clone())).collect();
    let expected = json!([
        ["a", "Join", true, true, { "cpu": "4" }, [], {}],
        ["b", "Leave", true, false, {}, [], {}],
    ]);
    assert_eq!(json!(rows), expected);

    tf.config(
        r#"resource "aksfleet_member_taint" "a" {
             member_id = "${local.fleet_id}/members/a"
             key       = "gpu"
           }"#,
    );
    tf.apply_fails().assert_error("serves only fleet.azure.com/v1alpha1");
    super::placements::keeps_and_deletes_on(&hub, &tf.in_process());
}
