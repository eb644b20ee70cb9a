//! The plan that asks a whole fleet for a new version, and the state while that is under way.

use std::fs;

use acceptance_tests::{fleet_id, json};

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
];

fn upgrade(bench: Bench) {
    clusters::spread_fleet(&bench);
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
    let mut measure_plan = |work: &str| {
        let work = format!("{work}, {} members under ARM's limits", bench.members);
        let samples: Vec<_> =
            (0..bench.runs).map(|_| Sample::take(&bench.emulator, &tf, &["plan"])).collect();
        let sample = bench.report.runs(&work, Aksfleet, &samples);
        bench.report.figure(&work, "requests", sample.requests, Target::AtMost(40.0));
        bench.report.figure(&work, "MiB", sample.provider_mib, Target::AtMost(40.0));
    };
    tf.edit("1.33", "1.34").edit("= true", "= false");
    measure_plan("Plan a new version");
    tf.apply();
    measure_plan("Plan an upgrade under way");

    // A refresh adds its record of the fleet, so the state is then at its largest.
    tf.apply_with(&["-refresh-only"]);
    let state = fs::metadata(tf.path("terraform.tfstate")).expect("a state file");
    let work = format!("State of an upgrade under way, {} members", bench.members);
    bench.report.figure(&work, "kB", state.len() as f64 / 1e3, Target::AtMost(500.0));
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
