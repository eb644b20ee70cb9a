//! `aksfleet_member_drain` and `disruption_budget`.

use super::*;

const DRAIN: &str = "aksfleet_member_drain.c";
const DRAIN_C: &str = r#"resource "aksfleet_member_drain" "c" {
  member_id = "${local.fleet_id}/members/c"
  # drain
}"#;
const TWO: &str = "type = \"PickN\"\nnumber_of_clusters = 2";

/// A placement of a namespace of its own, whose name begins with the test's. Ties go to the last
/// member in the alphabet.
fn place<'a>(rings: &'a Rings, suffix: &str, policy: &str) -> &'a Workspace {
    let name = format!("{}-{suffix}", rings.name);
    rings.hub().ensure_namespace(&name);
    rings.hub().deploy(&name, "web:v1");
    rings.tf.append(&format!(
        r#"resource "aksfleet_placement" "{suffix}" {{
             name                        = "{name}"
             kubernetes_fleet_manager_id = local.fleet_id
             resource_selector {{
               api_version = "v1"
               kind        = "Namespace"
               name        = "{name}"
             }}
             placement {{
               {policy}
             }}
             # {suffix}
           }}"#
    ))
}

fn evictions(rings: &Rings) -> Vec<Value> {
    rings.hub().list(Definition::EVICTION)
}

#[test]
fn moves_what_can_move_and_names_what_cannot() {
    let Some(rings) = Rings::alone("drain").map(Rings::in_process) else { return };
    let tf = rings.tf.config("");
    place(&rings, "two", TWO);
    place(&rings, "all", r#"type = "PickAll""#);
    place(&rings, "fixed", "type = \"PickFixed\"\ncluster_names = [\"c\"]");
    place(
        &rings,
        "only",
        "type = \"PickAll\"\ncluster_selector { match_labels = { name = \"c\" } }",
    );
    place(&rings, "tolerant", "type = \"PickAll\"\ntoleration { operator = \"Exists\" }").apply();
    assert_eq!(rings.tags_of("drain-two"), "b=v1 c=v1");

    let plan = tf.append(DRAIN_C).plan();
    (plan.assert_warning("evicts 2 of its 5 placements").and("drain-two moves to a"))
        .and("drain-all leaves with no replacement, and stays on a, b")
        .and("drain-fixed cannot move, because the hub evicts no PickFixed")
        .and("drain-only cannot move, because it is available on no other member")
        .and("drain-tolerant cannot move, because it tolerates the taint");
    plan.apply().assert_warning("still has placements");
    assert!(rings.tags_of("drain-two").starts_with("a=v1 b=v1"));
    let tags = || {
        ["two", "all", "fixed", "only", "tolerant"].map(|it| rings.tags_of(&format!("drain-{it}")))
    };
    wait_for("the member to empty", || {
        tags() == ["a=v1 b=v1", "a=v1 b=v1", "c=v1", "c=v1", "a=v1 b=v1 c=v1"]
    });
    assert_eq!(tf.attributes(DRAIN)["remaining_placements"].as_object().unwrap().len(), 3);
    assert_eq!(
        (rings.hub().taints("c"), evictions(&rings)),
        (vec!["aksfleet/drain=:NoSchedule".to_owned()], vec![])
    );
    tf.assert_no_changes();

    tf.edit(DRAIN_C, "").apply();
    wait_for("PickAll to return", || rings.tags_of("drain-all") == "a=v1 b=v1 c=v1");
    assert_eq!(rings.tags_of("drain-two"), "a=v1 b=v1");
}

#[test]
fn a_budget_holds_the_eviction_and_no_failure_removes_the_taint() {
    let Some(rings) = Rings::alone("budget") else { return };
    let tf = rings.tf.config("");
    place(&rings, "two", TWO);
    rings.add("two", "disruption_budget { min_available = \"100%\" }").converge();
    tf.assert_imports(&["aksfleet_placement.two"]);
    let output =
        tf.append(&DRAIN_C.replace("# drain", "timeouts { create = \"4s\" }")).apply_fails();
    output.assert_error("is not drained").and("budget-two is not evicted").and("DisruptionBudget");
    rings.save(
        "eviction_blocked",
        &wait_for_some("a verdict", || {
            evictions(&rings).pop().filter(|it| it["status"].is_object())
        }),
    );
    assert!(tf.is_tainted(DRAIN));

    // The replacement of the tainted resource never writes to the member, and nor does Ctrl-C.
    let generation = || rings.hub().member("c")["metadata"]["generation"].take();
    let uid = || evictions(&rings).pop().map(|mut it| it["metadata"]["uid"].take());
    let (before, first) = (generation(), uid());
    let mut apply = tf.edit("4s", "10m").start_apply(&[]);
    apply.wait_for("another try", || uid().is_some() && uid() != first);
    apply.interrupt();
    assert_eq!((generation(), rings.tags_of("budget-two")), (before, "b=v1 c=v1".into()));
    assert!(!tf.is_tainted(DRAIN));

    tf.edit("min_available = \"100%\"", "max_unavailable = 1").apply();
    wait_for("the move", || rings.tags_of("budget-two") == "a=v1 b=v1");
    let budget = Definition::BUDGET.collection(None) + "/budget-two";
    assert_eq!(rings.hub().get(&budget)["spec"], json!({ "maxUnavailable": 1 }));
    rings.hub().delete(&budget);
    tf.apply();
    assert!(rings.hub().get_opt(&budget).is_some());
    tf.edit("disruption_budget { max_unavailable = 1 }", "").converge();
    assert_eq!(rings.hub().get_opt(&budget), None);
}

#[test]
fn a_drain_is_not_done_until_the_workload_is_available_elsewhere() {
    let Some(rings) = Rings::alone("slow").map(Rings::in_process) else { return };
    let tf = rings.tf.config("");
    place(&rings, "one", "type = \"PickN\"\nnumber_of_clusters = 1");
    rings.hub().deploy("slow-one", &format!("web:{BROKEN}"));
    rings.add("one", r#"wait_for = "applied""#).apply();
    tf.append(&DRAIN_C.replace("# drain", "timeouts { create = \"8s\" }"));
    tf.apply_fails()
        .assert_error("slow-one is evicted, and not available on b (Deployment slow-one/web");
    rings.save("eviction_executed", &evictions(&rings)[0]);
    tf.edit("8s", "2s").apply_fails().assert_error("slow-one is evicted, and not available on b");

    rings.hub().deploy("slow-one", "web:v2");
    tf.edit("2s", "10m").converge();
    assert_eq!((rings.tags_of("slow-one"), evictions(&rings)), ("b=v2".into(), vec![]));
}

#[test]
fn under_external_a_replacement_waits_for_a_release() {
    let Some(rings) = Rings::alone("outer").map(Rings::in_process) else { return };
    let tf = rings.tf.edit(r#"type = "PickAll""#, TWO);
    tf.edit(r#"ring = "canary""#, r#"name = "b""#).edit(r#"match_labels = { ring = "prod" } }"#, "\nlabel_expression {\nkey = \"name\"\noperator = \"In\"\nvalues = [\"a\", \"c\"]\n}\n}").apply();
    assert_eq!(rings.tags(), "b=v1 c=v1");
    tf.append(DRAIN_C)
        .apply()
        .assert_warning("its replacement a gets nothing until the next release");
    rings.wait_for_tags("b=v1");
    tf.plan().assert_warning("Members are behind").and(": a.");
    rings.add("release", r#"roll_back_to = "v1""#).converge();
    assert_eq!(rings.tags(), "a=v1 b=v1");
}

#[test]
fn no_run_is_written_while_an_evicted_member_still_has_the_objects() {
    let Some(rings) = Rings::start("linger").map(Rings::in_process) else { return };
    let (hub, kind) = (rings.hub(), Definition::BINDINGS[0]);
    let binding = json!({
        "apiVersion": kind.api_version(), "kind": kind.kind(),
        "metadata": {
            "name": "linger-old", "finalizers": ["example.com/slow-member"],
            "labels": { "kubernetes-fleet.io/parent-CRP": "linger" },
        },
        "spec": {
            "state": "Bound", "targetCluster": "old",
            "clusterDecision": { "clusterName": "old", "selected": true, "reason": "picked" },
            "resourceSnapshotName": "linger-0", "schedulingPolicySnapshotName": "linger-0",
        },
    });
    let (path, timeout) = (kind.collection(None) + "/linger-old", r#"timeouts { update = "5s" }"#);
    rings.add("release", "paused = true").apply();
    hub.post(&kind.collection(None), binding);
    hub.delete(&path);
    let output = rings.tf.edit("paused = true", timeout).apply_fails();
    output.assert_error("Nothing was released").and("have deleted its objects: old.");
    assert_eq!(rings.runs().len(), 0);

    hub.merge(&path, json!({ "metadata": { "finalizers": null } }));
    rings.tf.edit(timeout, "").converge();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
}
