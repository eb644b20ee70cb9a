//! `aksfleet_membership`. Its no-change plan is measured beside the others, in `plans.rs`.

use acceptance_tests::fleet_id;

use super::Row;
use super::applies::{OPERATION_SECONDS, writing_seconds};
use crate::bench::{ARM_LIMITS, Bench};
use crate::report::Target;
use crate::stack::Contender::Membership;
use crate::stack::{FIRST_FLEET, existing_fleets};

pub const ROWS: &[Row] = &[
    Row {
        name: "membership-growth",
        about: "No-change plans of one membership and of ten, and a change of one member in 1,000",
        runs: 3,
        members: 1000,
        measure: growth,
    },
    Row {
        name: "membership-join",
        about: "Join 1,000 members in a membership, at the default parallelism under ARM's limits",
        runs: 1,
        members: 1000,
        measure: join,
    },
];

fn growth(bench: Bench) {
    const FLEETS: usize = 10;
    bench.emulator.scenario(&existing_fleets(FLEETS, bench.members));
    let stacks = [1, FLEETS].map(|fleets| {
        let work = format!("No-change plan, {fleets} x {} members in memberships", bench.members);
        (work, Membership.adopt(&bench.emulator, fleets, bench.members))
    });
    let [one, many] = bench.alternate(&stacks);
    let work = format!("{FLEETS} memberships against one");
    bench.report.figure(&work, "times the time", many.seconds / one.seconds, Target::AtMost(10.0));

    let tf = stacks[0].1.edit("group = \"all\"", "group = n == 7 ? \"other\" : \"all\"");
    let lines = tf.run(&["plan", "-no-color"]).assert_success().stdout.lines().count();
    let work = format!("Change the group of 1 of {} members", bench.members);
    bench.report.runs(&work, Membership, &[bench.sample(tf, &["apply", "-auto-approve"])]);
    bench.report.figure(&work, "writes", bench.emulator.writes().len() as f64, Target::AtMost(1.0));
    bench.report.figure(&work, "lines of plan", lines as f64, Target::AtMost(39.0));
}

fn join(bench: Bench) {
    let work = format!("Join {} members in a membership under ARM's limits", bench.members);
    let (tf, members) = (bench.workspace(Membership, false), fleet_id(FIRST_FLEET) + "/members");
    bench.emulator.scenario(ARM_LIMITS);
    let joined = bench.sample(&tf, &["apply", "-auto-approve"]);
    assert_eq!(bench.emulator.list(&members).len(), bench.members, "the members that joined");
    bench.report.runs(&work, Membership, &[joined]);
    // The fleet's operation comes before the members' writes, and the last member's after them.
    let least = writing_seconds(bench.members) + 2.0 * OPERATION_SECONDS;
    let unit = format!("times the {least:.1} s that the limits allow");
    bench.report.figure(&work, &unit, joined.seconds / least, Target::AtMost(1.1));
    bench.report.figure(&work, "refused requests", joined.refused, Target::AtMost(0.0));
}
