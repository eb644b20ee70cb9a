//! The examples and the guide that use a hub, with the real kubernetes provider.

use acceptance_tests::*;

use super::{SHOP, load_example, on_hub, tainted};
use crate::guides::hcl_in;

#[test]
fn team_namespaces_applies_and_is_destroyed() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let Some(tf) = tf.with_kubernetes() else { return };
    // On Azure, the service makes these on the hub.
    for (name, env) in [("staging", "staging"), ("prod", "prod"), ("vault", "prod")] {
        hub.create_member(name, json!({ "metadata": { "labels": { "env": env } } }));
    }
    for team in ["payments", "search"] {
        hub.post("/api/v1/namespaces", json!({ "metadata": { "name": team } }));
    }
    let variables = json!({
        "resource_group_name": RESOURCE_GROUP,
        "clusters": {
            "staging": { "id": cluster_id("staging"), "env": "staging" },
            "prod": { "id": cluster_id("prod"), "env": "prod" },
            "vault": { "id": cluster_id("vault"), "env": "prod", "reserved_for": "payments" },
        },
        "teams": {
            "payments": { "entra_group_id": "group-1", "environments": ["prod"] },
            "search": { "entra_group_id": "group-2", "environments": ["staging", "prod"] },
        },
    });
    load_example(&tf, "team-namespaces", variables);
    tf.converge().assert_no_warnings();

    let placements = tf.output("placements");
    assert_eq!(placements["payments"]["selected"], json!(["prod", "vault"]));
    assert_eq!(placements["search"]["selected"], json!(["prod", "staging"]));
    let reason = "its taint reserved-for=payments:NoSchedule has no toleration";
    assert_eq!(placements["search"]["rejected"], json!({ "vault": reason }));
    let fleet = fleet_id("platform");
    assert_eq!(emulator.list_names(&format!("{fleet}/managedNamespaces")), ["payments", "search"]);
    let bindings = || hub.get("/apis/rbac.authorization.k8s.io/v1/namespaces/search/rolebindings");
    assert_eq!(bindings()["items"][0]["subjects"][0]["name"], "group-2");
    assert!(!tf.state().to_string().contains(Hub::ADMIN_TOKEN));

    tf.destroy().assert_warning("A member that leaves keeps its workloads");
    assert_eq!(bindings()["items"], json!([]));
    assert!(hub.taints("vault").is_empty() && emulator.get_opt(&fleet).is_none());
}

#[test]
fn three_regions_applies_and_is_destroyed() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let Some(tf) = tf.with_kubernetes() else { return };
    let mut clusters = json!({});
    for (name, region) in
        [("eu-1", "westeurope"), ("eu-2", "westeurope"), ("us", "eastus"), ("asia", "japaneast")]
    {
        let labels = json!({ "env": "prod", "fleet.azure.com/location": region });
        hub.create_member(name, json!({ "metadata": { "labels": labels } }));
        clusters[name] = json!(cluster_id(name));
    }
    let controllers = hub.run_controllers();
    let variables = json!({ "resource_group_name": RESOURCE_GROUP, "clusters": clusters });
    load_example(&tf, "three-regions", variables);
    tf.converge();

    assert_eq!(tf.output("state"), "Available");
    let rules = hub.list(Definition::OVERRIDES[1])[0]["spec"]["policy"]["overrideRules"].clone();
    let replicas =
        rules.as_array().unwrap().iter().map(|rule| &rule["jsonPatchOverrides"][0]["value"]);
    assert_eq!(Vec::from_iter(replicas), [6, 2, 4]);
    hub.get("/apis/apps/v1/namespaces/storefront/deployments/web");
    assert_eq!(
        tf.attributes("aksfleet_placement.storefront")["cluster_names"],
        json!(["asia", "eu-2", "us"])
    );

    tf.destroy();
    assert_eq!(controllers.script().deleted, ["storefront"]);
    assert!(emulator.get_opt(&fleet_id("storefront")).is_none());
}

#[test]
fn the_guide_to_placing_workloads_can_be_followed() {
    const GUIDE: &str = "docs/guides/placing-workloads.md";
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let label = |name: &str, env: &str| {
        let labels = json!({ "env": env, "fleet.azure.com/location": name });
        json!({ "metadata": { "labels": labels } })
    };
    for name in ["dublin", "iowa", "tokyo"] {
        hub.create_member(name, label(name, "prod"));
    }
    hub.ensure_namespace("shop");
    let controllers = hub.run_controllers();
    let config = hcl_in(GUIDE).concat().replace("aksfleet_fleet.platform.id", "local.fleet_id");
    tf.config(&config).apply();

    for name in ["iowa", "tokyo"] {
        hub.patch_member(name, label(name, "live"));
    }
    hub.create_member("paris", label("paris", "live"));
    hub.create_member("vault", label("vault", "live"))
        .patch_member("vault", tainted(&["reserved-for=audit"]));
    let page = std::fs::read_to_string(checkout().join(GUIDE)).unwrap();
    let blocks = |language| page.split("```").filter_map(move |it| it.strip_prefix(language));
    let shown = blocks("text\nWarning: ").next().unwrap();
    let plan = tf.edit(r#""prod""#, r#""live""#).plan();
    let warning = plan.assert_warning("will leave");
    assert_eq!(format!("{}\n\n{}\n", warning.summary, warning.detail), shown);

    controllers.script().trouble.insert("tokyo".into(), Trouble::Lags);
    let checked = r#"wait_for = "applied"
        lifecycle {
          postcondition {
            condition     = self.state == "Available"
            error_message = "Not up."
          }
        }
        placement {"#;
    tf.config(&config).edit("placement {", checked).edit(r#""prod""#, r#""live""#);
    tf.apply_fails().assert_error("Not up.");
    assert!(!tf.is_tainted(SHOP));

    tf.config(&config).destroy();
    assert_eq!(hub.list(Definition::PLACEMENTS[0]).len(), 1);
}
