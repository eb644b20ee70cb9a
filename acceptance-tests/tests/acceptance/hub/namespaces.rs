//! The plan's warnings about where a namespace lands.

use acceptance_tests::*;

use super::{last_heard, make_hub_unreachable, on_hub_in_process, tainted};

const LEAVES: &str = "The namespace will leave clusters";
const MAY_LEAVE: &str = "The namespace may leave clusters";
const NOBODY: &str = "The placement selects no member";
const STRANGER: &str = "A named cluster is not a member";
const UNCHECKED: &str = "The placement could not be fully checked";

const NODE_COUNT: &str = "kubernetes-fleet.io/node-count";

/// Replaces the configuration with a namespace for each name and placement.
fn declare<'a>(tf: &'a Workspace, namespaces: &[(&str, &str)]) -> &'a Workspace {
    let blocks = namespaces.iter().map(|(name, placement)| {
        format!(
            "resource \"aksfleet_managed_namespace\" {name:?} {{
               name                        = {name:?}
               kubernetes_fleet_manager_id = local.fleet_id
               max_removals                = 3
               {placement}
             }}\n"
        )
    });
    tf.config(&blocks.collect::<String>())
}

fn matching(condition: &str) -> String {
    format!("placement {{\ntype = \"PickAll\"\ncluster_selector {{\n{condition}\n}}\n}}")
}

fn in_env(env: &str) -> String {
    matching(&format!("match_labels = {{ env = {env:?} }}"))
}

fn with_nodes(least: u32) -> String {
    matching(&format!(
        "property_expression {{\nname = {NODE_COUNT:?}\noperator = \"Ge\"\nvalues = [{least}]\n}}"
    ))
}

fn fixed(names: &[&str]) -> String {
    format!("placement {{\ntype = \"PickFixed\"\ncluster_names = {names:?}\n}}")
}

/// Makes members in ARM alone: `prod-0`, `prod-1` and `dev-0`, each labelled by its name.
fn join_members(emulator: &Emulator) {
    for (cluster, name) in ["prod-0", "prod-1", "dev-0"].into_iter().enumerate() {
        let env = name.split('-').next();
        emulator.create_member(name, cluster, json!({ "labels": { "env": env } }));
    }
}

fn join_hub(hub: &Hub) {
    for (name, env, nodes) in
        [("prod-0", "prod", "9"), ("prod-1", "prod", "3"), ("dev-0", "dev", "1")]
    {
        let status = json!({ "properties": { NODE_COUNT: Hub::property(nodes) } });
        hub.create_member(
            name,
            json!({ "metadata": { "labels": { "env": env } }, "status": status }),
        );
    }
}

/// Asserts that one namespace has exactly the warnings with these summaries, and returns them.
#[track_caller]
fn warnings<'a, const N: usize>(
    output: &'a Output,
    name: &str,
    summaries: [&str; N],
) -> [&'a Diagnostic; N] {
    let mut found = output.warnings();
    found.retain(|it| it.address == format!("aksfleet_managed_namespace.{name}"));
    assert_eq!(found.len(), N, "the warnings of {name}\n{output}");
    summaries.map(|summary| match found.iter().find(|it| it.summary == summary) {
        Some(warning) => *warning,
        None => panic!("expected {summary:?} for {name}\n{output}"),
    })
}

#[test]
fn an_edit_names_the_clusters_that_it_leaves() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    join_members(&emulator);
    join_hub(&hub);
    let (prod, everywhere) = (in_env("prod"), "placement { type = \"PickAll\" }");
    let before = [
        ("moved", &*prod),
        ("withdrawn", &prod),
        ("widened", &prod),
        ("relabelled", &prod),
        ("unknown", &prod),
        ("larger", &with_nodes(3)),
        ("fixed", &fixed(&["prod-0", "dev-0"])),
    ];
    declare(&tf, &before).apply().assert_no_warnings();

    let after = [
        ("moved", &*in_env("dev")),
        ("withdrawn", ""),
        ("widened", everywhere),
        ("relabelled", &format!("labels = {{ team = \"a\" }}\n{prod}")),
        ("unknown", &in_env("${terraform_data.later.output}")),
        ("larger", &with_nodes(5)),
        ("fixed", &fixed(&["prod-0"])),
    ];
    let plan = declare(&tf, &after)
        .append(r#"resource "terraform_data" "later" { input = "dev" }"#)
        .plan();
    warnings(&plan, "moved", [LEAVES])[0]
        .and(r#"takes "moved" off"#)
        .and(r#"- prod-0, prod-1: its label "env" is "prod", not "dev"."#)
        .but_not("dev-0");
    warnings(&plan, "withdrawn", [LEAVES])[0].and("- prod-0, prod-1: there is no placement.");
    warnings(&plan, "widened", []);
    warnings(&plan, "relabelled", []);
    warnings(&plan, "unknown", [UNCHECKED])[0].and("not known until apply");
    let [leaves, may_leave] = warnings(&plan, "larger", [LEAVES, MAY_LEAVE]);
    leaves.and("- prod-1: its property").and("is 3, which is not Ge 5").but_not("prod-0");
    may_leave.and("- dev-0: its property");
    warnings(&plan, "fixed", [LEAVES])[0].and("- dev-0: it is not in").but_not("prod-");

    let limited = tf.read_file("main.tf");
    let output = tf.config(&limited.replace("max_removals                = 3", "")).plan_fails();
    output.assert_error(r#"namespace "moved" would leave too many"#).and("max_removals = 2");
    tf.config(&limited);

    // The scheduler starts afresh, so even an edit that only adds can take the namespace away.
    hub.patch_member("prod-0", tainted(&["gpu=a"])).patch_member("prod-1", last_heard(6, true));
    let plan = tf.plan();
    warnings(&plan, "widened", [MAY_LEAVE])[0]
        .and("- prod-0: its taint gpu=a:NoSchedule has no toleration.")
        .and("- prod-1: it has sent no heartbeat");
    warnings(&plan, "relabelled", []);

    emulator.clear_requests();
    declare(&tf, &before).assert_no_changes().assert_no_warnings();
    assert!(emulator.requests_to("GET", "/members").is_empty());
    assert!(emulator.requests_to("POST", "").is_empty());
}

#[test]
fn a_new_placement_warns_of_nobody_and_of_strangers() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    let namespaces = [
        ("fine", &*in_env("prod")),
        ("local", ""),
        ("misspelt", &in_env("production")),
        ("tainted", &in_env("dev")),
        ("huge", &with_nodes(100)),
        ("named", &fixed(&["prod-0", "prod-l", "aks-2"])),
    ];
    warnings(&declare(&tf, &namespaces).plan(), "fine", [NOBODY])[0].and("has no members");

    join_members(&emulator);
    join_hub(&hub);
    hub.patch_member("dev-0", tainted(&["gpu=a"])).delete_member("prod-1");
    emulator.clear_requests();
    let plan = tf.plan();
    warnings(&plan, "fine", []);
    warnings(&plan, "local", []);
    warnings(&plan, "misspelt", [NOBODY])[0].and(r#""env" is "prod", not "production""#);
    warnings(&plan, "tainted", [NOBODY])[0].and("- dev-0: its taint gpu=a");
    warnings(&plan, "huge", [NOBODY])[0].and("is 9, which").and("- prod-1: it is not on the hub");
    let [stranger] = warnings(&plan, "named", [STRANGER]);
    stranger.and("- aks-2: it is in").and(r#"did you mean "prod-1"?"#).but_not("- prod-0");
    assert!(stranger.source.contains("cluster_names"));
    assert!(emulator.requests_to("GET", "/members").len() < 3, "the list is shared");
    emulator.assert_no_writes();
}

#[test]
fn says_what_needed_a_hub_that_could_not_be_read() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    emulator.create_hub_fleet();
    join_members(&emulator);
    make_hub_unreachable(&emulator);
    let output = declare(&tf, &[("moved", &in_env("prod")), ("large", &with_nodes(3))]).apply();
    warnings(&output, "moved", []);
    output
        .assert_warning(UNCHECKED)
        .and("- dev-0, prod-0, prod-1: its property")
        .and("private hub");

    let plan = tf.edit(r#""prod""#, r#""dev""#).plan();
    let [leaves, unchecked] = warnings(&plan, "moved", [LEAVES, UNCHECKED]);
    leaves.and("- prod-0, prod-1:");
    unchecked.and("which only the hub knows: dev-0.").and("private hub");

    emulator
        .fault(json!({ "effect": "error", "code": "AuthorizationFailed", "path": "*/members" }));
    tf.plan_fails()
        .assert_error("tell which clusters the namespace leaves")
        .and("AuthorizationFailed");
}

#[test]
fn warns_of_a_fleet_with_no_hub_but_not_of_one_that_this_apply_makes() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    declare(&tf, &[("team", &in_env("prod"))]).plan().assert_no_warnings();
    emulator.create_fleet();
    warnings(&tf.plan(), "team", ["The fleet has no hub"])[0].and("hub_profile");

    emulator.delete("");
    tf.edit("local.fleet_id", "aksfleet_fleet.test.id").append(HUB_FLEET);
    tf.apply().assert_no_warnings();
}
