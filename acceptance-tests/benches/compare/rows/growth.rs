//! Inputs whose cost could grow with the square of their size, or with all that the service sends.

use acceptance_tests::{fleet_id, json};

use super::Row;
use crate::bench::Bench;
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::{FIRST_FLEET, existing_fleets};

pub const ROWS: &[Row] = &[
    Row {
        name: "functions",
        about: "rollout_plan with 1,000 misspelt groups, and parse_id with a very long text",
        runs: 3,
        members: 1000,
        measure: functions,
    },
    Row {
        name: "list-runs",
        about: "The memory for listing 100 runs of 1,000 members",
        runs: 1,
        members: 1000,
        measure: list_runs,
    },
];

fn functions(bench: Bench) {
    let groups = |prefix: &str| {
        format!(
            r#"length(provider::aksfleet::rollout_plan(
                 [for n in range({count}) : {{ name = "m${{n}}", group = "retail-store-westeurope-${{n}}" }}],
                 [for at, part in chunklist(range({count}), 50) :
                   {{ name = "s${{at}}", group = [for n in part : {{ name = "{prefix}-${{n}}" }}] }}],
               ).empty_groups)"#,
            count = bench.members
        )
    };
    let long_id = fleet_id(FIRST_FLEET) + &"/a/b".repeat(50_000);
    let stacks = [
        ("rollout_plan, groups that match", groups("retail-store-westeurope")),
        ("rollout_plan, groups that do not", groups("retail-shop-in-west-europe")),
        ("parse_id, 200 kB", format!("can(provider::aksfleet::parse_id({long_id:?}))")),
    ]
    .map(|(work, value)| {
        let tf = Aksfleet.workspace(&bench.emulator);
        tf.config(&format!("output \"it\" {{\nvalue = {value}\n}}")).apply();
        (work.to_owned(), tf)
    });
    let [matching, misspelt, long_id] = bench.alternate(&stacks);
    let times = misspelt.seconds / matching.seconds;
    bench.report.figure(&stacks[1].0, "times as long as when they do", times, Target::AtMost(1.5));
    bench.report.figure(&stacks[2].0, "MiB", long_id.provider_mib, Target::AtMost(64.0));
}

fn list_runs(bench: Bench) {
    bench.emulator.scenario(&format!(
        "page_size = 20\noperation_ms = 0\nrules.always_async = false\n{}",
        existing_fleets(1, bench.members)
    ));
    let fleet = fleet_id(FIRST_FLEET);
    let update = json!({ "managedClusterUpdate": { "upgrade": { "type": "NodeImageOnly" } } });
    for n in 0..100 {
        bench.emulator.put(&format!("{fleet}/updateRuns/run-{n}"), json!({ "properties": update }));
    }
    let tf = Aksfleet.workspace(&bench.emulator);
    tf.config(&format!(
        r#"data "aksfleet_update_runs" "all" {{
             kubernetes_fleet_manager_id = {fleet:?}
             include_status              = false
           }}"#
    ));
    let work = format!("List 100 runs of {} members, without their status", bench.members);
    let sample = bench.report.runs(&work, Aksfleet, &[bench.sample(&tf, &["plan"])]);
    bench.report.figure(&work, "MiB", sample.provider_mib, Target::AtMost(64.0));
}
