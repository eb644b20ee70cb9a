//! Reading an update run, and what it would reach, at full size.

use std::fs;

use acceptance_tests::fleet_id;

use super::Row;
use crate::bench::Bench;
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::{FIRST_FLEET, STAGE, UPDATE, existing_fleets};

pub const ROWS: &[Row] = &[Row {
    name: "run",
    about: "A run that reaches 1,000 members: its refresh and state, and rollout_plan",
    runs: 3,
    members: 1000,
    measure: large_run,
}];

fn large_run(bench: Bench) {
    bench.emulator.scenario(&existing_fleets(1, bench.members));
    let id = fleet_id(FIRST_FLEET);
    let fleet = format!("kubernetes_fleet_manager_id = {id:?}");
    let run = format!(
        "resource \"aksfleet_update_run\" \"all\" {{\nname = \"all\"\n{fleet}{STAGE}{UPDATE}}}"
    );
    let rollout_plan = format!(
        r#"data "aksfleet_members" "all" {{ kubernetes_fleet_id = {id:?} }}
           output "plan" {{
             value = provider::aksfleet::rollout_plan(
               data.aksfleet_members.all.members,
               [{{ name = "all", group = [{{ name = "all" }}] }}],
             )
           }}"#
    );
    let configs = [("Refresh a run", run), ("List and rollout_plan", rollout_plan)];
    let stacks = configs.map(|(work, config)| {
        let tf = Aksfleet.workspace(&bench.emulator);
        tf.config(&config).apply();
        (format!("{work}, {} members", bench.members), tf)
    });
    bench.alternate(&stacks);
    let [(_, run), _] = &stacks;

    let state = fs::metadata(run.path("terraform.tfstate")).expect("a state file");
    let work = format!("State of a run, {} members", bench.members);
    bench.report.figure(&work, "kB", state.len() as f64 / 1e3, Target::None);
}
