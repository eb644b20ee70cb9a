//! The plan that asks a whole fleet for a new version, and the state while that is under way.

use acceptance_tests::{Value, fleet_id, json};

use super::{Row, clusters};
use crate::bench::{ARM_LIMITS, Bench};
use crate::measure::Sample;
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::{FIRST_FLEET, STAGE};

pub const ROWS: &[Row] = &[
    Row {
        name: "approvals",
        about: "The plan of an upgrade with 500 and with 2,000 gates, each with its approve block",
        runs: 3,
        members: 1,
        measure: approvals,
    },
    Row {
        name: "upgrade",
        about: "An aksfleet_upgrade of 1,000 clusters in 5 subscriptions and 3 regions: its plans and state",
        runs: 3,
        members: 1000,
        measure: upgrade,
    },
    Row {
        name: "health",
        about: "A verdict on 1,000 healthy clusters, and an apply that waits for their soak",
        runs: 3,
        members: 1000,
        measure: health,
    },
];

/// What ARM gives each subscription back in a second.
const READS_PER_SECOND: f64 = 25.0;

fn upgrade(bench: Bench) {
    let subscriptions = clusters::spread_fleet(&bench);
    for index in 0..bench.members {
        let (subscription, network) = (subscriptions[index % 5].as_str().unwrap(), index % 15);
        let subnet = format!(
            "/subscriptions/{subscription}/resourceGroups/network/providers/Microsoft.Network\
             /virtualNetworks/n{network}/subnets/nodes"
        );
        let pools =
            ["system", "apps", "batch"].map(|it| json!({ "name": it, "subnet_id": subnet }));
        let cluster = json!({ "name": format!("*-member-{index}"), "node_pools": pools });
        bench.emulator.control("POST", "scenario", json!({ "clusters": [cluster] }));
    }
    let tf = Aksfleet.workspace(&bench.emulator);
    tf.config(&format!(
        r#"resource "aksfleet_upgrade" "main" {{
             name                        = "main"
             kubernetes_fleet_manager_id = {:?}
             kubernetes_version          = "1.33"
             on_blocked                  = "skip"
             max_wait                    = "1s"
             paused                      = true
             {STAGE}
           }}"#,
        fleet_id(FIRST_FLEET)
    ));
    tf.apply();
    bench.emulator.scenario(ARM_LIMITS).hold("upgrade", "*");
    let mut measure_plan = |work: &str, most_requests| {
        let work = format!("{work}, {} members under ARM's limits", bench.members);
        let samples: Vec<_> =
            (0..bench.runs).map(|_| Sample::take(&bench.emulator, &tf, &["plan"])).collect();
        let sample = bench.report.runs(&work, Aksfleet, &samples);
        bench.report.figure(&work, "seconds", sample.seconds, Target::AtMost(5.0));
        bench.report.figure(&work, "requests", sample.requests, Target::AtMost(most_requests));
        bench.report.figure(&work, "of them to AKS", sample.to_aks, Target::AtMost(40.0));
        bench.report.figure(&work, "MiB", sample.provider_mib, Target::AtMost(40.0));
    };
    tf.edit("1.33", "1.34").edit("= true", "= false");
    measure_plan("Plan a new version, with preflight in 15 networks", 120.0);
    tf.apply();
    measure_plan("Plan an upgrade under way", 40.0);

    // A refresh adds its record of the fleet, so the state is then at its largest.
    tf.apply_with(&["-refresh-only"]);
    let text = tf.read_file("terraform.tfstate");
    let work = format!("State of an upgrade under way, {} members", bench.members);
    bench.report.figure(&work, "kB", text.len() as f64 / 1e3, Target::AtMost(1000.0));
    // The size of that export follows from its attributes, and from the CLI's indentation.
    let mut state: Value = text.parse().expect("a state");
    state["resources"][0]["instances"][0]["attributes"]["members"].take();
    let rest = format!("{state:#}").len() as f64 / 1e3;
    bench.report.figure(&work, "kB apart from `members`", rest, Target::AtMost(500.0));
}

fn health(bench: Bench) {
    clusters::spread_fleet(&bench);
    bench.emulator.scenario(ARM_LIMITS);
    let tf = Aksfleet.workspace(&bench.emulator);
    let fleet = format!("kubernetes_fleet_manager_id = {:?}", fleet_id(FIRST_FLEET));
    let signals = "resource_health = true\nalerts {}";
    tf.config(&format!(
        r#"data "aksfleet_health" "all" {{
             {fleet}
             healthy_for = "2h"
             {signals}
             lifecycle {{
               postcondition {{
                 condition     = self.verdict == "Healthy"
                 error_message = self.message
               }}
             }}
           }}"#
    ));
    let work = format!("A verdict on {} clusters under ARM's limits", bench.members);
    let samples: Vec<_> =
        (0..bench.runs).map(|_| Sample::take(&bench.emulator, &tf, &["plan"])).collect();
    let sample = bench.report.runs(&work, Aksfleet, &samples);
    bench.report.figure(&work, "requests", sample.requests, Target::AtMost(30.0));

    // The shorter a soak is, the more often it is looked at, and none more often than this one.
    tf.config(&format!(
        r#"resource "aksfleet_upgrade" "main" {{
             name               = "main"
             kubernetes_version = "1.33"
             on_blocked         = "skip"
             max_wait           = "30s"
             {fleet}
             stage {{
               name = "all"
               before_gate {{}}
               group {{ name = "all" }}
             }}
             health_check {{
               stage       = "all"
               timing      = "Before"
               healthy_for = "50s"
               {signals}
             }}
           }}"#
    ));
    let work = format!("An apply that waits for the soak of {} clusters", bench.members);
    let samples = [Sample::take(&bench.emulator, &tf, &["apply", "-auto-approve"])];
    let sample = bench.report.runs(&work, Aksfleet, &samples);
    let share = 100.0 * sample.requests / sample.seconds / READS_PER_SECOND;
    bench.report.figure(&work, "% of one subscription's reads", share, Target::AtMost(50.0));
}

fn approvals(bench: Bench) {
    clusters::spread_fleet(&bench);
    let tf = Aksfleet.workspace(&bench.emulator);
    let [few, many] = [500, 2000].map(|count| {
        let blocks = (0..count).map(|it| {
            format!(
                "stage {{\nname = \"s{it}\"\nbefore_gate {{}}\ngroup {{ name = \"g{it}\" }}\n}}\n\
                 approve {{\ntarget = \"1.33\"\nstage = \"s{it}\"\ntiming = \"Before\"\n}}\n"
            )
        });
        let member = fleet_id(FIRST_FLEET) + "/members/member-0";
        bench.emulator.patch(&member, json!({ "properties": { "group": "g0" } }));
        tf.config(&format!(
            r#"resource "aksfleet_upgrade" "main" {{
                 name                        = "main"
                 kubernetes_fleet_manager_id = {:?}
                 kubernetes_version          = "1.33"
                 {}
               }}"#,
            fleet_id(FIRST_FLEET),
            String::from_iter(blocks)
        ));
        let samples: Vec<_> =
            (0..bench.runs).map(|_| Sample::take(&bench.emulator, &tf, &["plan"])).collect();
        bench
            .report
            .runs(&format!("Plan {count} approved gates"), Aksfleet, &samples)
            .provider_seconds
    });
    // Growth with the square would make it 16.
    let work = "The provider's time for 4 times as many approved gates";
    bench.report.figure(work, "times", many / few, Target::AtMost(6.0));
}
