//! `aksfleet_fleet`: its fields, its identities and its hub.

use acceptance_tests::*;

const ADDRESS: &str = "aksfleet_fleet.test";
const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg-fleet";

fn identity(name: &str) -> String {
    format!("{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}")
}

fn subnet(name: &str) -> String {
    format!("{GROUP}/providers/Microsoft.Network/virtualNetworks/net/subnets/{name}")
}

fn fleet_with(blocks: &str) -> String {
    FLEET.replace("\n}", &format!("\n{blocks}\n}}"))
}

#[test]
fn lifecycle() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    let identity = r#"identity { type = "SystemAssigned" }"#;
    Subject {
        resource_type: "aksfleet_fleet",
        collection: &cloud.fleets_path(),
        body: r#"
            resource_group_name = local.resource_group_name
            location            = "westeurope"
            tags                = { team = "a", cost = "1" }
            identity { type = "SystemAssigned" }"#,
        stored: json!({
            "location": "westeurope",
            "tags": { "team": "a", "cost": "1" },
            "identity": { "type": "SystemAssigned" },
            "properties": { "hubProfile": null },
        }),
        edits: &[
            change(r#"team = "a""#, r#"team = "b""#, "/tags/team", "b"),
            remove(r#", cost = "1""#, "/tags/cost"),
            change(r#"{ team = "a", cost = "1" }"#, "null", "/tags/team", Value::Null),
            change(identity, "", "/identity/type", "None"),
            change("westeurope", "northeurope", "/location", "northeurope").replaces(),
        ],
    }
    .assert_lifecycle(&cloud, &tf);
}

#[test]
fn user_assigned_identities_change_in_place() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    let [a, b, c] = ["a", "b", "c"].map(identity);
    let ids = format!("identity_ids = [{a:?}, {b:?}]");
    let (both, only_system) = ("\"SystemAssigned, UserAssigned\"", "\"SystemAssigned\"");
    let identities = "/identity/userAssignedIdentities";
    Subject {
        resource_type: "aksfleet_fleet",
        collection: &emulator.fleets_path(),
        body: &format!(
            "resource_group_name = local.resource_group_name
             location = local.location
             identity {{\ntype = {both}\n{ids}\n}}"
        ),
        stored: json!({ "identity": { "userAssignedIdentities": { &a: {}, &b: {}, &c: null } } }),
        edits: &[
            change(&b, &c, identities, json!({ &a: {}, &b: null, &c: {} })),
            change(both, "\"UserAssigned\"", "/identity", json!({ "principalId": null })),
            change(&format!("{both}\n{ids}"), only_system, identities, Value::Null),
        ],
    }
    .assert_lifecycle(&emulator, &tf);
}

#[test]
fn the_principal_stays_known_through_other_changes() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(&fleet_with("tags = { a = 1 }\nidentity { type = \"SystemAssigned\" }")).apply();
    let principal = &cloud.get("")["identity"]["principalId"];
    assert!(principal.is_string());

    let plan = tf.edit("a = 1", "a = 2").plan();
    assert_eq!(plan.after(ADDRESS)["identity"][0]["principal_id"], *principal);
    assert_eq!(plan.after(ADDRESS)["id"], cloud.fleet_id());
}

#[test]
fn a_private_hub_is_sent_whole_and_imports() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    let (nodes, api) = (subnet("nodes"), subnet("api"));
    tf.config(&fleet_with(&format!(
        r#"hub_profile {{
             dns_prefix = "MyHub"
             agent_profile {{
               vm_size   = "Standard_D4s_v5"
               subnet_id = {nodes:?}
             }}
             api_server_access_profile {{
               enable_private_cluster  = true
               enable_vnet_integration = true
               subnet_id               = {api:?}
             }}
           }}"#
    )));
    tf.converge();
    let hub = emulator.get("")["properties"]["hubProfile"].take();
    let access =
        json!({ "enablePrivateCluster": true, "enableVnetIntegration": true, "subnetId": api });
    let agent = json!({ "vmSize": "Standard_D4s_v5", "subnetId": nodes });
    assert_holds(
        &hub,
        &json!({ "dnsPrefix": "MyHub", "agentProfile": agent, "apiServerAccessProfile": access }),
    );
    let exported = json!({
        "fqdn": hub["fqdn"].as_str().unwrap(),
        "portal_fqdn": hub["portalFqdn"].as_str().unwrap(),
        "kubernetes_version": hub["kubernetesVersion"].as_str().unwrap(),
    });
    assert_holds(&tf.attributes(ADDRESS)["hub_profile"][0], &exported);
    tf.assert_imports(&[ADDRESS]);

    // Microsoft upgrades the hub, which is no change of ours.
    emulator.tamper("", json!({ "properties": { "hubProfile": { "kubernetesVersion": "9.9" } } }));
    tf.assert_no_changes();
    tf.edit("hub_profile {", "tags = { a = 1 }\nhub_profile {").converge();
    assert_eq!(emulator.get("")["properties"]["hubProfile"]["agentProfile"], agent);
}

#[test]
fn a_hub_is_added_in_place_and_changed_only_by_force() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(FLEET).apply();
    let created = cloud.get("")["systemData"]["createdAt"].take();

    let plan = tf.config(&fleet_with(r#"hub_profile { dns_prefix = "one" }"#)).plan();
    plan.assert_warning("Adding a hub is one-way");
    plan.assert_changes(&[(ADDRESS, Action::Update)]).apply();
    assert_eq!(cloud.get("")["systemData"]["createdAt"], created);
    assert!(tf.attributes(ADDRESS)["hub_profile"][0]["fqdn"].is_string());
    tf.assert_no_changes().assert_no_warnings();

    for blocks in ["", r#"hub_profile { dns_prefix = "two" }"#, "hub_profile {}"] {
        let refusal = tf.config(&fleet_with(blocks)).plan_fails();
        let error = refusal.assert_error("The hub cannot be changed");
        error.and(r#"hub_profile { dns_prefix = "one" }"#).and("force_destroy");
    }

    tf.config(&fleet_with("force_destroy = true\nhub_profile { dns_prefix = \"two\" }"));
    tf.plan().assert_changes(&[(ADDRESS, Action::Replace)]).apply();
    assert_eq!(cloud.get("")["properties"]["hubProfile"]["dnsPrefix"], "two");

    tf.config(&fleet_with("force_destroy = true"));
    tf.plan().assert_changes(&[(ADDRESS, Action::Replace)]).apply();
    assert_eq!(cloud.get("")["properties"]["hubProfile"], Value::Null);
}
