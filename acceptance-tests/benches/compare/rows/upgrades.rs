//! The plan that asks a whole fleet for a new version, and the state while that is under way.

use std::fs;

use acceptance_tests::fleet_id;

use super::{Row, clusters};
use crate::bench::{ARM_LIMITS, Bench};
use crate::measure::Sample;
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::{FIRST_FLEET, STAGE};

pub const ROWS: &[Row] = &[Row {
    name: "upgrade",
    about: "An aksfleet_upgrade of 1,000 clusters in 5 subscriptions and 3 regions: its plans and state",
    runs: 3,
    members: 1000,
    measure: upgrade,
}];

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
        bench.report.figure(&work, "requests", sample.requests, Target::AtMost(60.0));
    };
    tf.edit("1.33", "1.34").edit("= true", "= false");
    measure_plan("Plan a new version");
    tf.apply();
    measure_plan("Plan an upgrade under way");

    // A refresh adds its record of the fleet, so the state is then at its largest.
    tf.apply_with(&["-refresh-only"]);
    let state = fs::metadata(tf.path("terraform.tfstate")).expect("a state file");
    let work = format!("State of an upgrade under way, {} members", bench.members);
    bench.report.figure(&work, "kB", state.len() as f64 / 1e3, Target::AtMost(200.0));
}
