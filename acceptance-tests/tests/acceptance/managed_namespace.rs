//! `aksfleet_managed_namespace`: its fields, and the placement changes that the hub forbids.

use acceptance_tests::*;

const PLACEMENT: &str =
    "/properties/propagationPolicy/placementProfile/defaultClusterResourcePlacement";
const TERMS: &str = "policy/affinity/clusterAffinity/\
                     requiredDuringSchedulingIgnoredDuringExecution/clusterSelectorTerms";

fn propagation(placement: Value) -> Value {
    let profile = json!({ "defaultClusterResourcePlacement": placement });
    json!({ "properties": {
        "propagationPolicy": { "type": "Placement", "placementProfile": profile },
    } })
}

fn assert_lifecycle(body: &str, stored: Value, edits: &[Edit]) {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_hub_fleet();
    let body = &format!("kubernetes_fleet_manager_id = local.fleet_id\n{body}");
    let (resource_type, collection) = ("aksfleet_managed_namespace", "managedNamespaces");
    Subject { resource_type, collection, body, stored, edits }
        .assert_lifecycle(&cloud, tf.preview());
}

#[test]
fn lifecycle() {
    let own = |rest: &str| format!("/properties/managedNamespaceProperties/{rest}");
    let quota = |key: &str| own(&format!("defaultResourceQuota/{key}"));
    let network = |key: &str| own(&format!("defaultNetworkPolicy/{key}"));
    let quota_block = "default_resource_quota {
        cpu_request = \"500m\"\ncpu_limit = 4\nmemory_request = \"1Gi\"\nmemory_limit = \"8Gi\"\n}";
    let network_block = "default_network_policy {\ningress = \"DenyAll\"\negress = \"AllowAll\"\n}";
    assert_lifecycle(
        &format!(
            r#"location = "westeurope"
               tags = {{ cost = "one" }}
               adoption_policy = "IfIdentical"
               delete_policy = "Delete"
               labels = {{ team = "red" }}
               annotations = {{ "example.com/owner" = "Team & co" }}
               {quota_block}
               {network_block}"#
        ),
        json!({ "location": "westeurope", "tags": { "cost": "one" }, "properties": {
            "adoptionPolicy": "IfIdentical",
            "deletePolicy": "Delete",
            "propagationPolicy": null,
            "managedNamespaceProperties": {
                "labels": { "team": "red" },
                "annotations": { "example.com/owner": "Team & co" },
                "defaultResourceQuota": {
                    "cpuRequest": "500m",
                    "cpuLimit": "4",
                    "memoryRequest": "1Gi",
                    "memoryLimit": "8Gi",
                },
                "defaultNetworkPolicy": { "ingress": "DenyAll", "egress": "AllowAll" },
            },
        } }),
        &[
            change("westeurope", "northeurope", "/location", "northeurope").replaces(),
            change("\"one\"", "\"two\"", "/tags/cost", "two"),
            remove(r#"tags = { cost = "one" }"#, "/tags/cost"),
            change("IfIdentical", "Always", "/properties/adoptionPolicy", "Always"),
            change("\"IfIdentical\"", "null", "/properties/adoptionPolicy", "Never"),
            change("\"Delete\"", "null", "/properties/deletePolicy", "Keep"),
            change("red", "blue", &own("labels/team"), "blue"),
            remove(r#"labels = { team = "red" }"#, &own("labels")),
            change("Team & co", "Ops", &own("annotations/example.com~1owner"), "Ops"),
            change("annotations =", "#", &own("annotations"), Value::Null),
            change("500m", "1", &quota("cpuRequest"), "1"),
            change("= 4", "= 6", &quota("cpuLimit"), "6"),
            change("1Gi", "2Gi", &quota("memoryRequest"), "2Gi"),
            change("8Gi", "9Gi", &quota("memoryLimit"), "9Gi"),
            remove("cpu_request = \"500m\"", &quota("cpuRequest")),
            remove("cpu_limit = 4", &quota("cpuLimit")),
            remove("memory_request = \"1Gi\"", &quota("memoryRequest")),
            remove("memory_limit = \"8Gi\"", &quota("memoryLimit")),
            remove(quota_block, &own("defaultResourceQuota")),
            change("DenyAll", "AllowSameNamespace", &network("ingress"), "AllowSameNamespace"),
            change("AllowAll", "DenyAll", &network("egress"), "DenyAll"),
            remove("ingress = \"DenyAll\"", &network("ingress")),
            remove("egress = \"AllowAll\"", &network("egress")),
            remove(network_block, &own("defaultNetworkPolicy")),
        ],
    );
}

#[test]
fn lifecycle_of_a_placement_by_selector() {
    let term = |rest: &str| format!("{PLACEMENT}/{TERMS}/{rest}");
    let label = "label_expression {\nkey = \"tier\"\noperator = \"In\"\nvalues = [\"gold\"]\n}";
    let property = "property_expression {\nname = \"nodes\"\noperator = \"Ge\"\nvalues = [3]\n}";
    let second = "cluster_selector { match_labels = { spare = \"yes\" } }";
    let rollout = "rollout_strategy {
        type = \"External\"\ncluster_update_strategy_name = \"staged\"\n}";
    let placement = format!(
        r#"placement {{
             type = "PickAll"
             cluster_selector {{
               match_labels = {{ env = "prod" }}
               {label}
               {property}
             }}
             {second}
             toleration {{
               key    = "dedicated"
               value  = "gpu"
               effect = "NoSchedule"
             }}
             {rollout}
           }}"#
    );
    let terms = json!([
        {
            "labelSelector": {
                "matchLabels": { "env": "prod" },
                "matchExpressions": [{ "key": "tier", "operator": "In", "values": ["gold"] }],
            },
            "propertySelector": {
                "matchExpressions": [{ "name": "nodes", "operator": "Ge", "values": ["3"] }],
            },
        },
        { "labelSelector": { "matchLabels": { "spare": "yes" } } },
    ]);
    let affinity = json!({ "clusterAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": { "clusterSelectorTerms": terms },
    } });
    let toleration =
        json!({ "key": "dedicated", "operator": "Equal", "value": "gpu", "effect": "NoSchedule" });
    let labels = |rest: &str| term(&format!("0/labelSelector/matchExpressions/0/{rest}"));
    let properties = |rest: &str| term(&format!("0/propertySelector/matchExpressions/0/{rest}"));
    let strategy = format!("{PLACEMENT}/rolloutStrategy");
    assert_lifecycle(
        &placement,
        propagation(json!({
            "policy":
                { "placementType": "PickAll", "affinity": affinity, "tolerations": [toleration] },
            "rolloutStrategy":
                { "type": "External", "clusterUpdateStrategy": { "name": "staged" } },
        })),
        &[
            change("prod", "dev", &term("0/labelSelector/matchLabels/env"), "dev"),
            remove("match_labels = { env = \"prod\" }", &term("0/labelSelector/matchLabels")),
            change("tier", "class", &labels("key"), "class"),
            change("\"In\"", "\"NotIn\"", &labels("operator"), "NotIn"),
            change("gold", "iron", &labels("values/0"), "iron"),
            change("\"In\"\nvalues = [\"gold\"]", "\"Exists\"", &labels("values"), Value::Null),
            remove(label, &term("0/labelSelector/matchExpressions")),
            change("nodes", "cores", &properties("name"), "cores"),
            change("\"Ge\"", "\"Lt\"", &properties("operator"), "Lt"),
            change("[3]", "[5]", &properties("values/0"), "5"),
            remove(property, &term("0/propertySelector")),
            remove(second, &term("1")),
            change("staged", "slow", &format!("{strategy}/clusterUpdateStrategy/name"), "slow"),
            remove(rollout, &strategy),
            remove(&placement, "/properties/propagationPolicy"),
        ],
    );
}

#[test]
fn lifecycle_of_a_placement_by_name() {
    let names = format!("{PLACEMENT}/policy/clusterNames");
    let policy = json!({ "placementType": "PickFixed", "clusterNames": ["one", "two"] });
    assert_lifecycle(
        "placement {\ntype = \"PickFixed\"\ncluster_names = [\"one\", \"two\"]\n}",
        propagation(json!({ "policy": policy })),
        &[
            change("two", "three", &names, json!(["one", "three"])),
            change("\"one\", ", "", &names, json!(["two"])),
        ],
    );
}

#[test]
fn a_change_that_the_hub_forbids_is_explained_and_never_replaces() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_hub_fleet();
    let placed = |placement: &str| {
        tf.config(&format!(
            r#"resource "aksfleet_managed_namespace" "a" {{
                 name                        = "a"
                 kubernetes_fleet_manager_id = local.fleet_id
                 placement {{
                   {placement}
                 }}
               }}"#
        ))
    };
    let tolerant = "type = \"PickAll\"\ntoleration { operator = \"Exists\" }";
    placed(tolerant).converge();
    assert_eq!(cloud.get("managedNamespaces/a")["location"], cloud.get("")["location"]);

    let refusal = placed("type = \"PickFixed\"\ncluster_names = [\"a\"]").plan_fails();
    refusal.assert_error_on("PickFixed", "change its type").and("operator = \"Exists\"");
    placed("type = \"PickAll\"").plan_fails().assert_error("change or lose a toleration");

    let plan = placed(&format!("{tolerant}\ntoleration {{ key = \"gpu\" }}")).plan();
    plan.assert_changes(&[("aksfleet_managed_namespace.a", Action::Update)]).apply();
    let stored = cloud.get("managedNamespaces/a");
    assert_eq!(stored.pointer(&format!("{PLACEMENT}/policy/tolerations/1/key")).unwrap(), "gpu");
}
