//! Building and destroying a fleet.

use acceptance_tests::{Emulator, fleet_id};

use super::Row;
use crate::bench::{ARM_LIMITS, Bench, OPERATIONS};
use crate::report::Target;
use crate::stack::Contender::{Aksfleet, Floor};
use crate::stack::FIRST_FLEET;

pub const OPERATION_SECONDS: f64 = 1.0;
const WRITE_BURST: f64 = 200.0;
const WRITES_PER_SECOND: f64 = 10.0;

pub const ROWS: &[Row] = &[
    Row {
        name: "lifecycle",
        about: "Apply and destroy a fleet, 20 members, a strategy and a run",
        runs: 1,
        members: 20,
        measure: lifecycle,
    },
    Row {
        name: "join",
        about: "Join 1,000 members at -parallelism=100 under ARM's limits",
        runs: 1,
        members: 1000,
        measure: join,
    },
];

fn lifecycle(mut bench: Bench) {
    let [apply, destroy] = ["Apply", "Destroy"]
        .map(|verb| format!("{verb} a fleet, {} members, a strategy, a run", bench.members));
    let steps: [(&str, &[&str]); 2] =
        [(&apply, &["apply", "-auto-approve"]), (&destroy, &["destroy", "-auto-approve"])];
    let medians = bench.race(&bench.configured(true), steps);
    for (work, medians) in [apply, destroy].iter().zip(&medians) {
        bench.ratios(work, medians, Target::AtLeast(6.0), Target::None);
    }
}

fn join(mut bench: Bench) {
    let work = format!("Join {} members under ARM's limits", bench.members);
    let apply = ["apply", "-auto-approve", "-parallelism=100"];
    let (mut planning, mut floor, mut joined) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..bench.runs {
        // A new emulator and new states are quicker than a thousand deletes.
        bench.emulator = Emulator::start(&[OPERATIONS, ARM_LIMITS].concat());
        let [ours, theirs] = [Aksfleet, Floor].map(|it| bench.workspace(it, false));
        planning.push(bench.sample(&theirs, &["plan", "-parallelism=100"]));
        floor.push(bench.sample(&theirs, &apply));
        joined.push(bench.sample(&ours, &apply));
        let members = bench.emulator.list(&format!("{}/members", fleet_id(FIRST_FLEET)));
        assert_eq!(members.len(), bench.members, "the members that joined");
    }
    let joined = bench.report.runs(&work, Aksfleet, &joined);
    let floor = bench.report.runs(&work, Floor, &floor).seconds;
    let planning = bench.report.runs(&format!("{work}, plan only"), Floor, &planning).seconds;

    // Terraform plans before the first write; the rest of its work overlaps with the waiting.
    // The fleet's operation comes before the members' writes, and the last member's after them.
    let least = floor.max(planning + writing_seconds(bench.members) + 2.0 * OPERATION_SECONDS);
    let unit = format!("times the {least:.1} s that the limits and Terraform allow");
    bench.report.figure(&work, &unit, joined.seconds / least, Target::AtMost(1.3));
    let allowed = Target::AtMost(2.2 * bench.members as f64);
    bench.report.figure(&work, "requests", joined.requests, allowed);
    bench.memory(&work, joined);
}

/// How long ARM's allowance takes to let so many writes through.
pub fn writing_seconds(writes: usize) -> f64 {
    (writes as f64 - WRITE_BURST).max(0.0) / WRITES_PER_SECOND
}
