//! Placements on a real Kubernetes API server, and `select_members`, at full size.

use acceptance_tests::{Definition, Hub, Report, Value, fleet_id, json};
use jiff::{SignedDuration, Timestamp};

use super::Row;
use crate::bench::{Bench, EMPTY_PLAN};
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
        name: "select-members",
        about: "select_members with a selector that lists half of 1,000 members, and of 8,000",
        runs: 3,
        members: 1000,
        measure: select_members,
    },
];

const PLACEMENTS: usize = 100;
const PICK_ALL: &str = r#"type = "PickAll""#;

fn placements(bench: Bench) {
    let hub = Hub::borrow().expect("this row needs kube-apiserver and etcd");
    bench.emulator.scenario(&format!("[[fleets]]\nname = {FIRST_FLEET:?}\nhub = true"));
    bench.emulator.scenario(&hub.scenario(Hub::COUNTED_TOKEN));
    let members: Vec<_> = (0..bench.members).map(|n| format!("member-{n}")).collect();
    // No agent runs, so one heartbeat must keep a member eligible to the end.
    let agent = Hub::member_agent(true, Timestamp::now() + SignedDuration::from_hours(1));
    for (n, name) in members.iter().enumerate() {
        let labels = json!({ "region": format!("region-{}", n % 40) });
        let usage = json!({ "available": { "cpu": (n % 97).to_string() } });
        hub.create_member(
            name,
            json!({ "metadata": { "labels": labels }, "status": { "resourceUsage": usage, "agentStatus": [agent] } }),
        );
    }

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
    let collection = Definition::PLACEMENTS[0].collection(None);
    for object in hub.list(Definition::PLACEMENTS[0]) {
        let name = object["metadata"]["name"].as_str().expect("a name");
        let objects = &[json!({ "version": "v1", "kind": "Namespace", "name": name })];
        let picks = &Vec::from_iter(members.iter().map(|it| (it.clone(), Some(0))));
        let status = Report {
            placement: &object,
            picks,
            objects,
            latest: Some(0),
            trouble: &Default::default(),
        }
        .status();
        hub.merge(&format!("{collection}/{name}/status"), json!({ "status": status }));
    }
    tf.apply_with(&["-refresh-only"]);
    let placed = &tf.attributes("aksfleet_placement.all[0]")["cluster_names"];
    assert_eq!(placed.as_array().map(Vec::len), Some(bench.members));

    let work = format!("No-change plan, {PLACEMENTS} placements on {} members", bench.members);
    let before = hub.counted_requests();
    let samples: Vec<_> = (0..bench.runs).map(|_| bench.sample(&tf, EMPTY_PLAN)).collect();
    let requests = (hub.counted_requests() - before) as f64 / bench.runs as f64;
    let plan = bench.report.runs(&work, Aksfleet, &samples);
    bench.report.figure(&work, "hub requests", requests, Target::AtMost(2.0));
    let memory = plan.provider_mib.max(preview.provider_mib);
    bench.report.figure(&work, "MiB in the provider", memory, Target::AtMost(100.0));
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
