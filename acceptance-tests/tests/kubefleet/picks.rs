//! The plan's picks against the real scheduler's, on seeded fleets whose agents the test plays.

use std::collections::BTreeSet;
use std::env;

use acceptance_tests::kubefleet::{invite, start_hub};
use acceptance_tests::*;
use fastrand::Rng;
use regex_lite::Regex;

const MEMBERS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const NODES: &str = "kubernetes-fleet.io/node-count";
const LABELS: [(&str, [&str; 3]); 2] =
    [("env", ["prod", "test", "dev"]), ("region", ["east", "west", "north"])];

#[test]
#[ignore = "needs KubeFleet"]
fn the_plan_names_the_members_that_the_scheduler_picks() {
    let hub = start_hub(false);
    let (emulator, tf) = on_emulator(&hub.scenario(Hub::ADMIN_TOKEN)).expect("a CLI");
    emulator.create_hub_fleet();
    let reports = MEMBERS.map(|name| invite(&hub, name));
    let seeds = env::var("AKSFLEET_HUB_SEEDS").map_or(200, |it| it.parse().unwrap());
    let mut wrong = Vec::new();
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let name = format!("seed-{seed}");
        let path = format!("{}/{name}", Definition::PLACEMENTS[0].collection(None));
        let kind = one_of(rng, &["PickN", "PickN", "PickN", "PickAll", "PickFixed"]);
        let toleration =
            one_of(rng, &["", "toleration {\nkey = \"gpu\"\noperator = \"Exists\"\n}"]);
        let (mut rules, mut number) = (draw_rules(rng, kind), rng.u8(1..=4));
        for is_edit in [false, true] {
            // With the number alone the hub keeps its picks, and with any other edit it picks anew.
            if is_edit && kind == "PickN" && rng.bool() {
                number = (number + rng.u8(1..=4)) % 5;
            } else {
                draw_fleet(rng, &hub, &reports);
                let before = rules.clone();
                while is_edit && rules == before {
                    rules = draw_rules(rng, kind);
                }
            }
            let policy = match kind {
                "PickFixed" => rules.clone(),
                "PickAll" => format!("{rules}\n{toleration}"),
                _ => format!("{rules}\n{toleration}\nnumber_of_clusters = {number}"),
            };
            let plan = tf.config(&config(&name, kind, &policy)).plan();
            let planned = planned_picks(&plan);
            plan.apply();
            let picked = wait_for_some("the scheduler", || settled_picks(&hub, &path));
            if planned != picked {
                wrong.push(format!(
                    "{name}: planned {planned:?}, picked {picked:?}, edit {is_edit}\n{policy}"
                ));
            }
        }
        tf.forget("aksfleet_placement.it");
        hub.delete(&path);
    }
    assert!(wrong.is_empty(), "{} plans were wrong:\n{}", wrong.len(), wrong.join("\n\n"));
}

fn one_of<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn draw_fleet(rng: &mut Rng, hub: &Hub, reports: &[String]) {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string().parse().unwrap();
    let mut awaited = Vec::new();
    for (name, report) in MEMBERS.into_iter().zip(reports) {
        let labels =
            LABELS.map(|(key, values)| (key, (rng.u8(..8) > 0).then(|| one_of(rng, &values))));
        let taints = Vec::from_iter(
            (rng.u8(..6) == 0).then(|| json!({ "key": "gpu", "effect": "NoSchedule" })),
        );
        hub.patch_member(name, json!({ "metadata": { "labels": Value::from_iter(labels) }, "spec": { "taints": taints } }));

        let nodes = Hub::property(&rng.u8(1..10).to_string());
        let mut agent = Hub::member_agent(true, now);
        if rng.u8(..10) == 0 {
            agent["lastReceivedHeartbeat"] = json!(now - jiff::SignedDuration::from_hours(1));
        }
        let status = json!({ "agentStatus": [agent], "properties": { NODES: nodes } });
        awaited.push((
            name,
            reported(&hub.merge(&format!("{report}/status"), json!({ "status": status }))),
        ));
    }
    for (name, status) in awaited {
        wait_for("the hub to take a report", || reported(&hub.member(name)) == status);
    }
}

fn reported(member: &Value) -> [Value; 2] {
    let status = &member["status"];
    [&status["agentStatus"][0]["lastReceivedHeartbeat"], &status["properties"][NODES]["value"]]
        .map(Value::clone)
}

fn draw_rules(rng: &mut Rng, kind: &str) -> String {
    if kind == "PickFixed" {
        let count = rng.usize(1..=4);
        let names = BTreeSet::from_iter(rng.choose_multiple(MEMBERS, count));
        return format!("cluster_names = {:?}", Vec::from_iter(names));
    }
    let label = |rng: &mut Rng| {
        let (key, values) = LABELS[rng.usize(..LABELS.len())];
        (key, one_of(rng, &values))
    };
    let mut blocks = Vec::new();
    for _ in 0..rng.u8(..3) {
        let (key, value) = label(rng);
        let test = match rng.u8(..3) {
            0 => format!("match_labels = {{ {key} = {value:?} }}"),
            1 => format!(
                "label_expression {{\nkey = {key:?}\noperator = \"NotIn\"\nvalues = [{value:?}]\n}}"
            ),
            _ => format!(
                "property_expression {{\nname = {NODES:?}\noperator = \"Ge\"\nvalues = [{}]\n}}",
                rng.u8(2..7)
            ),
        };
        blocks.push(format!("cluster_selector {{\n{test}\n}}"));
    }
    for _ in (0..rng.u8(..3)).filter(|_| kind == "PickN") {
        let ((key, value), order) = (label(rng), one_of(rng, &["Ascending", "Descending"]));
        let test = match rng.bool() {
            true => format!("match_labels = {{ {key} = {value:?} }}"),
            false => format!("property_sorter {{\nname = {NODES:?}\nsort_order = {order:?}\n}}"),
        };
        blocks.push(format!("preference {{\nweight = {}\n{test}\n}}", rng.i8(-100..=100)));
    }
    if kind == "PickN" && rng.bool() {
        let (skew, otherwise) = (rng.u8(1..=2), one_of(rng, &["DoNotSchedule", "ScheduleAnyway"]));
        blocks.push(format!(
            "topology_spread {{\ntopology_key = \"region\"\nmax_skew = {skew}\nwhen_unsatisfiable = {otherwise:?}\n}}"
        ));
    }
    blocks.join("\n")
}

fn config(name: &str, kind: &str, policy: &str) -> String {
    format!(
        r#"resource "aksfleet_placement" "it" {{
             name                        = "{name}"
             kubernetes_fleet_manager_id = local.fleet_id
             wait_for                    = "nothing"
             max_removals                = 6
             resource_selector {{
               api_version = "v1"
               kind        = "Namespace"
               name        = "absent"
             }}
             placement {{
               type = "{kind}"
               {policy}
             }}
           }}"#
    )
}

fn planned_picks(plan: &Plan<'_>) -> BTreeSet<String> {
    let forecast = plan.assert_warning("goes by the fleet as it is now");
    let lists = Regex::new(r"(?:gain the objects|keep them): ([a-z, ]+)\.").unwrap();
    let lists = lists.captures_iter(&forecast.detail).map(|it| it.extract::<1>().1[0]);
    lists.flat_map(|list| list.split(", ")).map(str::to_owned).collect()
}

/// The picks, once the scheduler has no more to make for this generation.
fn settled_picks(hub: &Hub, path: &str) -> Option<BTreeSet<String>> {
    let picks = || {
        let placement = hub.get(path);
        let scheduled = placement["status"]["conditions"].get(0)?;
        let is_current = scheduled["observedGeneration"] == placement["metadata"]["generation"];
        let members = placement["status"]["placementStatuses"].as_array().into_iter().flatten();
        let picked = members.filter(|it| it["conditions"][0]["status"] == "True");
        let picks = picked.filter_map(|it| Some(it["clusterName"].as_str()?.to_owned())).collect();
        (is_current && scheduled["status"] != "Unknown")
            .then_some((picks, scheduled["status"] == "True"))
    };
    // Under a spread it reports after each pick, so too few may be only too few so far.
    let (first, is_enough) = picks()?;
    if !is_enough {
        std::thread::sleep(std::time::Duration::from_millis(700));
    }
    picks().map(|it| it.0).filter(|again| *again == first)
}
