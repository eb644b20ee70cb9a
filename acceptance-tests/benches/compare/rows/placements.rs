//! Placements and releases on a real Kubernetes API server, and `select_members`, at full size.

use std::ops::Range;

use acceptance_tests::{BorrowedHub, Definition, Hub, Report, Value, Workspace, fleet_id, json};
use jiff::{SignedDuration, Timestamp};

use super::Row;
use crate::bench::{Bench, EMPTY_PLAN};
use crate::measure::Sample;
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::FIRST_FLEET;

pub const ROWS: &[Row] = &[
    Row {
        name: "placements",
        about: "100 placements that are each on 1,000 members: a no-change plan, and one PickN's preview",
        runs: 3,
        members: 1000,
        measure: placements,
    },
    Row {
        name: "releases",
        about: "A plan of a release to 1,000 members, and a no-change plan of 100 such releases",
        runs: 3,
        members: 1000,
        measure: releases,
    },
    Row {
        name: "select-members",
        about: "select_members with a selector that lists half of 1,000 members, and of 8,000",
        runs: 3,
        members: 1000,
        measure: select_members,
    },
];

const PLACEMENTS: usize = 100;
const PICK_ALL: &str = r#"type = "PickAll""#;

fn hub(bench: &Bench) -> BorrowedHub {
    let hub = Hub::borrow().expect("this row needs kube-apiserver and etcd");
    bench.emulator.scenario(&format!("[[fleets]]\nname = {FIRST_FLEET:?}\nhub = true"));
    bench.emulator.scenario(&hub.scenario(Hub::COUNTED_TOKEN));
    hub
}

fn add_members(hub: &Hub, numbers: Range<usize>) {
    // No agent runs, so one heartbeat must keep a member eligible to the end.
    let agent = Hub::member_agent(true, Timestamp::now() + SignedDuration::from_hours(1));
    for n in numbers {
        let ring = if n == 0 { "canary" } else { "prod" };
        let labels = json!({ "region": format!("region-{}", n % 40), "ring": ring });
        let usage = json!({ "available": { "cpu": (n % 97).to_string() } });
        let status = json!({ "resourceUsage": usage, "agentStatus": [agent] });
        hub.create_member(
            &member(n),
            json!({ "metadata": { "labels": labels }, "status": status }),
        );
    }
}

fn member(n: usize) -> String {
    format!("member-{n}")
}

/// Gives every placement the status of one that is available on all the members.
fn place_everywhere(hub: &Hub, members: usize) {
    let picks = &Vec::from_iter((0..members).map(|n| (member(n), Some(0))));
    for placement in &hub.list(Definition::PLACEMENTS[0]) {
        let name = &placement["metadata"]["name"];
        let objects = &[json!({ "version": "v1", "kind": "Namespace", "name": name })];
        let report =
            Report { placement, picks, objects, latest: Some(0), trouble: &Default::default() };
        let path = Definition::PLACEMENTS[0].path_of(placement) + "/status";
        hub.merge(&path, json!({ "status": report.status() }));
    }
}

/// The median of some runs of a command, whose requests to the hub are held to a target.
fn on_hub(
    bench: &mut Bench,
    hub: &Hub,
    work: &str,
    (tf, args): (&Workspace, &[&str]),
    most: f64,
) -> Sample {
    let before = hub.counted_requests();
    let samples: Vec<_> = (0..bench.runs).map(|_| bench.sample(tf, args)).collect();
    let requests = (hub.counted_requests() - before) as f64 / bench.runs as f64;
    let median = bench.report.runs(work, Aksfleet, &samples);
    bench.report.figure(work, "hub requests", requests, Target::AtMost(most));
    median
}

fn placements(mut bench: Bench) {
    let hub = hub(&bench);
    add_members(&hub, 0..bench.members);
    let pick_n = format!(
        r#"type               = "PickN"
           number_of_clusters = {}
           topology_spread {{ topology_key = "region" }}
           preference {{
             weight = 50
             property_sorter {{
               name       = "resources.kubernetes-fleet.io/available-cpu"
               sort_order = "Descending"
             }}
           }}"#,
        bench.members / 2
    );
    let tf = Aksfleet.workspace(&bench.emulator);
    let picked = format!("will reach {} cluster", bench.members / 2);
    tf.config(&placement(1, &pick_n)).plan().assert_warning(&picked);
    let work = format!("Plan a new PickN, {} members", bench.members);
    let samples: Vec<_> = (0..bench.runs).map(|_| bench.sample(&tf, &["plan"])).collect();
    let preview = bench.report.runs(&work, Aksfleet, &samples);
    bench.report.figure(&work, "s for the whole command", preview.seconds, Target::AtMost(1.0));

    tf.config(&placement(PLACEMENTS, PICK_ALL)).apply();
    place_everywhere(&hub, bench.members);
    tf.apply_with(&["-refresh-only"]);
    let placed = &tf.attributes("aksfleet_placement.all[0]")["cluster_names"];
    assert_eq!(placed.as_array().map(Vec::len), Some(bench.members));

    let work = format!("No-change plan, {PLACEMENTS} placements on {} members", bench.members);
    let plan = on_hub(&mut bench, &hub, &work, (&tf, EMPTY_PLAN), 2.0);
    let memory = plan.provider_mib.max(preview.provider_mib);
    bench.report.figure(&work, "MiB in the provider", memory, Target::AtMost(100.0));
}

/// The releases go out on two members. Their placements and runs then get the statuses of a full
/// fleet, which a new state takes over.
fn releases(mut bench: Bench) {
    let (hub, tf) = (hub(&bench), Aksfleet.workspace(&bench.emulator));
    add_members(&hub, 0..2);
    (0..PLACEMENTS).for_each(|n| hub.ensure_namespace(&format!("app-{n}")));
    let controllers = hub.run_controllers();
    tf.config(&release(PLACEMENTS, "v1")).apply();
    drop(controllers);
    add_members(&hub, 2..bench.members);
    place_everywhere(&hub, bench.members);
    for mut run in hub.list(Definition::RUNS[0]) {
        let (path, prod) =
            (Definition::RUNS[0].path_of(&run), &mut run["status"]["stagesStatus"][1]);
        let done = prod["clusters"][0]["conditions"].take();
        let seat = |n| json!({ "clusterName": member(n), "conditions": done });
        prod["clusters"] = (1..bench.members).map(seat).collect();
        hub.merge(&(path + "/status"), json!({ "status": run["status"] }));
    }
    for n in 0..PLACEMENTS {
        tf.forget(&format!("aksfleet_release.all[{n}]"));
    }
    tf.apply();
    assert_eq!(tf.attributes("aksfleet_release.all[0]")["progress"]["completed"], bench.members);
    let work = format!("No-change plan, {PLACEMENTS} releases to {} members", bench.members);
    let plan = on_hub(&mut bench, &hub, &work, (&tf, EMPTY_PLAN), 10.0);
    bench.report.figure(&work, "MiB in the provider", plan.provider_mib, Target::AtMost(100.0));

    let mut state = tf.state();
    for resource in state["resources"].as_array_mut().expect("resources") {
        resource["instances"].as_array_mut().expect("instances").truncate(1);
    }
    for kind in [Definition::RUNS[0], Definition::PLACEMENTS[0]] {
        let is_other = |it: &Value| {
            ![&it["metadata"]["name"], &it["spec"]["placementName"]].contains(&&json!("app-0"))
        };
        for path in hub.list(kind).into_iter().filter(is_other).map(|it| kind.path_of(&it)) {
            hub.merge(&path, json!({ "metadata": { "finalizers": null } }));
            hub.delete(&path);
        }
    }
    let plan = tf.set_state(&state).config(&release(1, "v2")).plan();
    let changes = plan.after("aksfleet_release.all[0]")["changes"].as_object();
    assert_eq!(changes.map(|it| it.len()), Some(bench.members));
    let work = format!("Plan a release to {} members", bench.members);
    let plan = on_hub(&mut bench, &hub, &work, (&tf, &["plan"]), 10.0);
    bench.report.figure(&work, "s for the whole command", plan.seconds, Target::AtMost(2.0));
}

fn release(count: usize, revision: &str) -> String {
    let placements =
        placement(count, &format!("{PICK_ALL}\nrollout_strategy {{ type = \"External\" }}"));
    format!(
        r#"{placements}
           resource "aksfleet_placement_strategy" "rings" {{
             name                        = "rings"
             kubernetes_fleet_manager_id = {:?}
             dynamic "stage" {{
               for_each = ["canary", "prod"]
               content {{
                 name = stage.value
                 cluster_selector {{ match_labels = {{ ring = stage.value }} }}
               }}
             }}
           }}
           resource "aksfleet_release" "all" {{
             count                 = {count}
             name                  = "app-${{count.index}}"
             placement_id          = aksfleet_placement.all[count.index].id
             placement_strategy_id = aksfleet_placement_strategy.rings.id
             revision              = {revision:?}
           }}"#,
        fleet_id(FIRST_FLEET)
    )
}

fn placement(count: usize, policy: &str) -> String {
    format!(
        r#"resource "aksfleet_placement" "all" {{
             count                       = {count}
             name                        = "app-${{count.index}}"
             kubernetes_fleet_manager_id = {:?}
             wait_for                    = "nothing"
             resource_selector {{
               api_version = "v1"
               kind        = "Namespace"
               name        = "app-${{count.index}}"
             }}
             placement {{
               {policy}
             }}
           }}"#,
        fleet_id(FIRST_FLEET)
    )
}

fn select_members(bench: Bench) {
    const GROWTH: usize = 8;
    let stacks = [bench.members, bench.members * GROWTH].map(|size| {
        let site = |n| format!("store-{n:05}");
        let member = |n| json!({ "name": format!("m{n}"), "labels": { "site": site(n) } });
        let values: Value = (0..size).step_by(2).map(site).collect();
        let test = json!({ "key": "site", "operator": "In", "values": values });
        let placement = json!({ "type": "PickAll", "cluster_selector": [{ "label_expression": [test] }] });
        let input = json!({ "members": Value::from_iter((0..size).map(member)), "placement": placement });
        let tf = Aksfleet.workspace(&bench.emulator);
        tf.file("input.json", &input.to_string()).config(
            r#"locals { input = jsondecode(file("input.json")) }
               output "reasons" {
                 value = length(jsonencode(
                   provider::aksfleet::select_members(local.input.members, local.input.placement).rejected
                 ))
               }"#,
        );
        tf.apply();
        (format!("select_members, {size} members"), tf)
    });
    let [small, large] = bench.alternate(&stacks);
    let (work, tf) = &stacks[1];
    let growth = large.provider_seconds / small.provider_seconds;
    let unit = format!("times the provider's CPU time for {GROWTH} times the input");
    bench.report.figure(work, &unit, growth, Target::AtMost(1.5 * GROWTH as f64));
    let rejected = (bench.members * GROWTH / 2) as f64;
    let length = tf.output("reasons").as_f64().expect("a number") / rejected;
    bench.report.figure(work, "characters for each reason", length, Target::AtMost(200.0));
}
