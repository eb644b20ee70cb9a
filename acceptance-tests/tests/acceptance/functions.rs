//! The provider's functions, on literals and on real resources.

use std::collections::BTreeSet;

use acceptance_tests::*;

const GUID: &str = "0a000000-0000-0000-0000-00000000000b";

/// A configuration with an output for each call of a function.
fn outputs(calls: &[(&str, &str)]) -> String {
    let output = |(name, call): &(&str, &str)| {
        format!("output \"{name}\" {{\n  value = provider::aksfleet::{call}\n}}\n")
    };
    calls.iter().map(output).collect()
}

/// Asserts that each call is refused with its text, all in one plan.
fn assert_refused(cases: &[(String, &str)]) {
    let Some(tf) = offline() else { return };
    let named = cases.iter().enumerate().map(|(n, (call, _))| outputs(&[(&format!("o{n}"), call)]));
    let output = tf.config(&named.collect::<String>()).plan_fails();
    output.assert_error_count(cases.len());
    for (call, text) in cases {
        output.assert_error_on(call, text).but_not("..");
    }
}

#[test]
fn builds_and_parses_ids() {
    let Some(tf) = offline() else { return };
    let scope = format!("/subscriptions/{GUID}/resourceGroups/Rg/providers");
    let plan = tf
        .config(&outputs(&[
            ("built", &format!(r#"fleet_id("/subscriptions/{}", "Rg", "f")"#, GUID.to_uppercase())),
            (
                "run",
                &format!(r#"parse_id("{scope}/microsoft.containerservice/FLEETS/f/updateruns/r")"#),
            ),
            ("fleet", "parse_id(local.fleet_id)"),
            ("cluster", "parse_id(local.cluster_ids[0])"),
        ]))
        .plan();
    assert_eq!(plan.output("built"), &format!("{scope}/Microsoft.ContainerService/fleets/f"));
    assert_eq!(
        plan.output("run"),
        &json!({
            "subscription_id": GUID, "resource_group_name": "Rg", "fleet_name": "f",
            "type": "Microsoft.ContainerService/fleets/updateRuns", "name": "r",
        })
    );
    assert_eq!(plan.output("fleet")["fleet_name"], FLEET_NAME);
    assert_eq!(plan.output("cluster")["fleet_name"], Value::Null);
}

#[test]
fn refuses_what_is_no_id() {
    assert_refused(&[
        (r#"parse_id("my-fleet")"#.into(), "has the form /subscriptions/"),
        (r#"fleet_id("Production", "rg", "f")"#.into(), "is a GUID"),
        (format!(r#"fleet_id("{GUID}", "rg/x", "f")"#), r#""resource_group_name" parameter"#),
        (format!(r#"fleet_id("{GUID}", "rg", "My_Fleet")"#), r#"Did you mean "my-fleet""#),
    ]);
}

#[test]
fn plans_a_rollout_from_literals() {
    let Some(tf) = offline() else { return };
    let members = r#"[
        { name = "d", group = "prod", labels = { ring = 1 } },
        { name = "c", group = "prod", labels = { ring = null } },
        { name = "b", group = "canary" },
        { name = "a" },
    ]"#;
    let stages = r#"[
        { name = "one", max_concurrency = 3, group = [{ name = "canery" }] },
        { name = "two", member_selector = "ring in (1)", after_stage_wait_in_seconds = "60" },
        { name = "three", group = { name = "prod", max_concurrency = "100 %" } },
    ]"#;
    let plan = tf
        .config(&outputs(&[
            ("staged", &format!("rollout_plan({members}, {stages})")),
            ("default", &format!("rollout_plan({members}, []).stages")),
            ("null", &format!("rollout_plan({members}, true ? null : []).stages")),
        ]))
        .plan();
    let stage = |name: &str, limit: u32, group: &str, group_limit: u32, members: &[&str]| {
        let group = json!({ "name": group, "max_concurrency": group_limit, "members": members });
        json!({ "name": name, "max_concurrency": limit, "groups": [group] })
    };
    assert_eq!(
        plan.output("staged"),
        &json!({
            "stages": [
                stage("one", 3, "canery", 1, &[]),
                stage("two", 50, "two", 50, &["d"]),
                stage("three", 50, "prod", 2, &["c", "d"]),
            ],
            "unassigned_members": ["a", "b"],
            "empty_groups": ["canery"],
            "duplicate_members": ["d"],
            "undetermined": {},
        })
    );
    let everyone = stage("default", 50, "default", 1, &["a", "b", "c", "d"]);
    assert_eq!(plan.output("default"), &json!([everyone]));
    assert_eq!(plan.output("null"), plan.output("default"));
}

#[test]
fn plans_a_fleet_of_the_largest_size() {
    let Some(tf) = offline() else { return };
    let plan = tf.evaluate(
        r#"provider::aksfleet::rollout_plan(
             [for n in range(1000) : { name = "m${n}", labels = { ring = n % 50 } }],
             [{ name = "s", group = [for n in range(50) :
                 { name = "g${n}", member_selector = "ring=${n}", max_concurrency = "25%" }] }])"#,
    );
    let last = &plan["stages"][0]["groups"][49];
    assert_eq!(last["members"].as_array().map(Vec::len), Some(20));
    assert_eq!(last["max_concurrency"], 5);
    assert_eq!(plan["unassigned_members"], json!([]));
}

#[test]
fn refuses_stages_and_members_that_are_mistaken() {
    let stages = |stages: &str| format!("rollout_plan([], {stages})");
    let members = |members: &str| format!("rollout_plan({members}, [])");
    assert_refused(&[
        (stages(r#"[{ name = "s", groups = [] }]"#), r#"cannot have "groups". Write "group""#),
        (stages(r#"[{ name = "s" }]"#), "needs at least one group"),
        (stages(r#"[{ name = "s", member_selector = "" }]"#), "cannot be empty"),
        (stages(r#"[{ name = "s", group = [{}] }]"#), "stage[0].group[0].name is required"),
        (stages(r#"[{ name = "s", group = ["g"] }]"#), "stage[0].group[0] must be an object"),
        (
            stages(r#"[{ name = "s", max_concurrency = 1.5, group = { name = "g" } }]"#),
            r#"stage[0].max_concurrency: "1.5" is not"#,
        ),
        (members(r#""all""#), "must be a list or a map"),
        (members(r#"[{ group = "g" }]"#), "members[0] must be an object with a name"),
        (members(r#"{ name = "a" }"#), r#"members["name"] must be an object with a name"#),
        (members(r#"[{ name = "a" }, { name = "a" }]"#), "repeats the name"),
        (members(r#"[{ name = "a", label = {} }]"#), r#"Write "labels""#),
        (members(r#"[{ name = "a", labels = ["x"] }]"#), "members[0].labels must be a map"),
    ]);
}

#[test]
fn selects_by_the_schedulers_rules() {
    let Some(tf) = offline() else { return };
    let members = r#"[
        { name = "exact", properties = {}, available = { memory = "1024Mi" }, eligible = true },
        { name = "small", properties = { "resources.kubernetes-fleet.io/available-memory" = 0.5 } },
        { name = "unread" },
        { name = "gold", labels = { tier = "gold" }, taints = [{ key = "gpu" }] },
        { name = "marked", labels = { tier = "gold" }, taints = [{ key = "old", value = 1 }] },
        { name = "down", labels = { tier = "gold" }, eligible = false },
    ]"#;
    let by_rule = r#"{
        type       = "pickall"
        toleration = [{ key = "gpu", operator = "Exists" }]
        cluster_selector = [
          { label_expression = [{ key = "tier", operator = "In", values = ["gold"] }] },
          { property_expression = [{
              name = "resources.kubernetes-fleet.io/available-memory",
              operator = "Ge", values = ["1Gi"]
          }] },
        ]
    }"#;
    let by_name = r#"[{ type = "PickFixed", cluster_names = ["marked", "smal"] }]"#;
    let call = |placement: &str| format!("select_members({members}, {placement})");
    let calls = [("rule", &*call(by_rule)), ("name", &call(by_name)), ("none", &call("[]"))];
    let plan = tf.config(&outputs(&calls)).plan();
    let says = |output: &str, part: &str, member: &str, text: &str| {
        let result = plan.output(output);
        assert!(result[part][member].as_str().is_some_and(|it| it.contains(text)), "{result:#}");
    };

    assert_eq!(plan.output("rule")["selected"], json!(["exact", "gold"]));
    says("rule", "rejected", "small", "is 0.5, which is not Ge 1Gi");
    says("rule", "rejected", "marked", "taint old=1:NoSchedule has no toleration");
    says("rule", "rejected", "down", "eligible");
    says("rule", "undetermined", "unread", "was not given");
    assert_eq!(plan.output("name")["selected"], json!(["marked"]));
    says("name", "rejected", "smal", r#"did you mean "small""#);
    assert_eq!(plan.output("none")["selected"], json!([]));
    says("none", "rejected", "gold", "stays on the hub");
}

#[test]
fn no_slip_in_a_placement_means_every_member() {
    let call = |placement: &str| format!(r#"select_members([{{ name = "a" }}], {placement})"#);
    assert_refused(&[
        (call("{}"), "placement[0].type is required"),
        (call(r#"{ type = "PickFixed", cluster_names = [] }"#), "may not be empty"),
        (call(r#"{ type = "PickAll", cluster_selector = [{}] }"#), "would match every member"),
        (call(r#"{ type = "PickAll", cluster_selector = [null] }"#), "must be an object"),
        (call(r#"{ type = "PickAll", selector = "env=dev" }"#), r#"cannot have "selector""#),
        (call(r#"[{ type = "PickAll" }, { type = "PickAll" }]"#), "the limit is 1"),
    ]);
}

#[test]
fn only_an_unknown_that_matters_hides_the_result() {
    let Some(tf) = offline() else { return };
    let by_label = r#"{ type = "PickAll", cluster_selector = { match_labels = { env = "dev" } } }"#;
    let by_group = r#"[{ name = "s", group = { name = "g" }, before_gate = local.later }]"#;
    let select = |rest: &str| format!(r#"select_members([{{ name = "a", {rest} }}], {by_label})"#);
    let rollout = |rest: &str| format!(r#"rollout_plan([{{ name = "a", {rest} }}], {by_group})"#);
    let calls = [
        (
            "other_label",
            &*select(r#"labels = { env = "dev", id = local.later }, group = local.later"#),
        ),
        ("unused_labels", &rollout(r#"group = "g", labels = local.later"#)),
        ("label", &select("labels = { env = local.later }")),
        ("taints", &select(r#"labels = { env = "dev" }, taints = local.later"#)),
        ("group", &rollout("group = local.later")),
        ("members", "rollout_plan(local.later, [])"),
        ("stage", "rollout_plan([], [local.later])"),
        ("placement", "select_members([], local.later)"),
        ("term", r#"select_members([], { type = "PickAll", cluster_selector = local.later })"#),
    ];
    let later = "resource \"terraform_data\" \"a\" {\n  input = jsondecode(timestamp())\n}\n\
                 locals { later = terraform_data.a.output }";
    let plan = tf.config(later).append(&outputs(&calls)).plan();
    assert_eq!(plan.output("other_label")["selected"], json!(["a"]));
    assert_eq!(plan.output("unused_labels")["stages"][0]["groups"][0]["members"], json!(["a"]));
    for (name, _) in &calls[2..] {
        assert_eq!(plan.json()["output_changes"][name]["after_unknown"], true, "{name}");
    }
}

#[test]
fn takes_resources_before_and_after_they_exist() {
    let Some((_emulator, tf)) = on_emulator("") else { return };
    tf.config(HUB_FLEET).append(
        r#"
        resource "aksfleet_member" "all" {
          for_each              = { a = "canary", b = "prod" }
          name                  = each.key
          kubernetes_fleet_id   = aksfleet_fleet.test.id
          kubernetes_cluster_id = "${local.clusters}/${each.key}"
          group                 = each.value
          labels                = { env = each.value }
        }
        resource "aksfleet_update_strategy" "test" {
          name                        = "s"
          kubernetes_fleet_manager_id = aksfleet_fleet.test.id
          stage {
            name = "first"
            before_gate {}
            group { name = "canary" }
          }
        }
        resource "aksfleet_managed_namespace" "test" {
          name                        = "team"
          kubernetes_fleet_manager_id = aksfleet_fleet.test.id
          placement {
            type = "PickAll"
            cluster_selector {
              match_labels = { env = "prod", "fleet.azure.com/member-name" = "b" }
            }
          }
        }
        data "aksfleet_members" "all" {
          kubernetes_fleet_id = aksfleet_fleet.test.id
          depends_on          = [aksfleet_member.all]
        }"#,
    );
    let placement = "aksfleet_managed_namespace.test.placement";
    tf.append(&outputs(&[
        ("rollout", "rollout_plan(aksfleet_member.all, aksfleet_update_strategy.test.stage)"),
        ("selection", &format!("select_members(aksfleet_member.all, {placement})")),
        ("listed", &format!("select_members(data.aksfleet_members.all.members, {placement}[0])")),
    ]));

    let plan = tf.plan();
    assert_eq!(plan.output("rollout")["stages"][0]["groups"][0]["members"], json!(["a"]));
    assert_eq!(plan.output("rollout")["unassigned_members"], json!(["b"]));
    let early = plan.output("selection");
    assert!(
        early["rejected"]["a"].is_string() && early["undetermined"]["b"].is_string(),
        "{early}"
    );

    plan.apply();
    assert_eq!(&tf.output("rollout"), plan.output("rollout"));
    assert_eq!(tf.output("listed")["selected"], json!(["b"]));

    // An output that was known in a plan keeps that value until the next one.
    tf.apply();
    assert_eq!(tf.output("listed"), tf.output("selection"));
}

/// The emulator shares no code with the function, so this compares two readings of the rules.
#[test]
fn a_rollout_plan_agrees_with_the_run_that_the_service_makes() {
    let fleet = "fleets = [{ name = 'fleet1', members = 12, groups = ['a', 'b', 'c', 'd'] }]";
    let Some((emulator, tf)) = on_emulator(fleet) else { return };
    let arc = json!({ "clusterResourceId": arc_cluster_id("arc"), "group": "a" });
    emulator.put("members/arc", json!({ "properties": arc }));
    tf.env("AKSFLEET_API_VERSION", "2026-06-02-preview").config(
        r#"
        data "aksfleet_members" "all" {
          kubernetes_fleet_id = local.fleet_id
        }
        resource "aksfleet_update_run" "test" {
          name                        = "r"
          kubernetes_fleet_manager_id = local.fleet_id
          managed_cluster_update {
            upgrade { type = "NodeImageOnly" }
          }
          stage {
            name            = "narrowed"
            max_concurrency = "60%"
            member_selector = "fleet.azure.com/member-name notin (m1)"
            group {
              name            = "a"
              max_concurrency = "50%"
            }
            group {
              name            = "by-label"
              member_selector = "fleet.azure.com/group==b,!absent"
              max_concurrency = 2
            }
          }
          stage {
            name            = "whole"
            max_concurrency = 2
            member_selector = "fleet.azure.com/group=c"
          }
        }"#,
    );
    let plan = tf.evaluate(
        "provider::aksfleet::rollout_plan(\
           data.aksfleet_members.all.members, aksfleet_update_run.test.stage)",
    );

    let outline = |stages: &Value, limit: &str, name_of: fn(&Value) -> &Value| {
        let each = |list: &Value| list.as_array().cloned().unwrap();
        let group = |group: &Value| {
            let names = each(&group["members"]);
            let names: BTreeSet<_> = names.iter().map(|it| name_of(it).as_str()).collect();
            json!([group[limit], names])
        };
        let stage = |it: &Value| {
            json!([it[limit], Value::from_iter(each(&it["groups"]).iter().map(group))])
        };
        Value::from_iter(each(stages).iter().map(stage))
    };
    let expected =
        json!(
            [[3, [[1, ["m0", "m4", "m8"]], [2, ["m5", "m9"]]]], [2, [[2, ["m10", "m2", "m6"]]]],]
        );
    let status = &emulator.get("updateRuns/r")["properties"]["status"];
    assert_eq!(outline(&status["stages"], "maxConcurrency", |it| &it["name"]), expected);
    assert_eq!(outline(&plan["stages"], "max_concurrency", |it| it), expected);
    assert_eq!(plan["unassigned_members"], json!(["arc", "m1", "m11", "m3", "m7"]));
}
