//! `validate`, and plans that find nothing to change.

use super::Row;
use crate::bench::{ARM_LIMITS, Bench, EMPTY_PLAN, Medians};
use crate::report::Target;
use crate::stack::Contender::{self, Aksfleet, Azurerm, Floor, Idle, Membership};
use crate::stack::existing_fleets;

pub const ROWS: &[Row] = &[
    Row {
        name: "validate",
        about: "`validate`, 10 members",
        runs: 15,
        members: 10,
        measure: validate,
    },
    Row {
        name: "plan-10",
        about: "A no-change plan, 10 members",
        runs: 15,
        members: 10,
        measure: small_plan,
    },
    Row {
        name: "plan-100",
        about: "A no-change plan, 100 members",
        runs: 15,
        members: 100,
        measure: small_plan,
    },
    Row {
        name: "plan-1000",
        about: "A no-change plan, 1,000 members",
        runs: 3,
        members: 1000,
        measure: large_plan,
    },
    Row {
        name: "plan-1000-limited",
        about: "The same with 80 ms of latency, ARM's limits and pages of 100",
        runs: 3,
        members: 1000,
        measure: limited_plan,
    },
    Row {
        name: "growth",
        about: "No-change plans of one fleet and of ten, 1,000 members each",
        runs: 3,
        members: 1000,
        measure: growth,
    },
];

fn validate(mut bench: Bench) {
    let work = format!("Validate, {} members", bench.members);
    bench.contenders.push(Idle);
    let [medians] = bench.race(&bench.configured(false), [(&work, &["validate"])]);
    judge_small_stack(bench, &work, &medians);
}

fn small_plan(mut bench: Bench) {
    bench.contenders.push(Idle);
    let (work, medians) = plan(&bench, "", "");
    judge_small_stack(bench, &work, &medians);
}

/// Most of a small stack's time is what Terraform spends on any plugin.
fn judge_small_stack(mut bench: Bench, work: &str, medians: &Medians) {
    let times = medians[&Aksfleet].seconds / medians[&Idle].seconds;
    bench.report.figure(work, "times a plugin that does nothing", times, Target::AtMost(1.2));
    bench.ratios(work, medians, Target::None, Target::None);
}

fn large_plan(mut bench: Bench) {
    bench.contenders.push(Membership);
    let (work, medians) = plan(&bench, "", "");
    bench.ratios(&work, &medians, Target::None, Target::AtMost(2.2));
    bench.memory(&work, medians[&Aksfleet]);
    let (work, ours) = (work + " in a membership", medians[&Membership]);
    let times = ours.seconds / medians[&Floor].seconds;
    bench.report.figure(&work, "times the floor", times, Target::AtMost(0.5));
    bench.memory(&work, ours);
}

fn limited_plan(mut bench: Bench) {
    bench.contenders.push(Membership);
    let (work, medians) = plan(&bench, ", 80 ms and ARM's limits", ARM_LIMITS);
    bench.ratios(&work, &medians, Target::AtLeast(4.0), Target::None);
    bench.report.figure(&work, "requests", medians[&Aksfleet].requests, Target::AtMost(30.0));
    let (work, ours) = (work + ", in a membership", medians[&Membership]);
    if let Some(azurerm) = medians.get(&Azurerm) {
        let times = azurerm.seconds / ours.seconds;
        bench.report.figure(&work, "times as fast as azurerm", times, Target::AtLeast(15.0));
    }
    bench.report.figure(&work, "requests", ours.requests, Target::AtMost(15.0));
}

fn growth(bench: Bench) {
    const FLEETS: usize = 10;
    bench.emulator.scenario(&existing_fleets(FLEETS, bench.members));
    let stacks = [1, FLEETS].map(|fleets| {
        let work = format!("No-change plan, {fleets} x {} members", bench.members);
        (work, Aksfleet.adopt(&bench.emulator, fleets, bench.members))
    });
    let [one, many] = bench.alternate(&stacks);
    let work = format!("{FLEETS} fleets against one");
    let (cpu, memory) =
        (many.provider_seconds / one.provider_seconds, many.provider_mib / one.provider_mib);
    let linear = Target::AtMost(FLEETS as f64);
    bench.report.figure(&work, "times the provider's CPU time", cpu, linear);
    bench.report.figure(&work, "times the provider's memory", memory, linear);
}

fn plan(bench: &Bench, conditions: &str, settings: &str) -> (String, Medians) {
    let work = format!("No-change plan, {} members{conditions}", bench.members);
    bench.emulator.scenario(&existing_fleets(1, bench.members));
    let adopt = |it: &Contender| (*it, it.adopt(&bench.emulator, 1, bench.members));
    let stacks: Vec<_> = bench.contenders.iter().map(adopt).collect();
    bench.emulator.scenario(settings);
    let [medians] = bench.race(&stacks, [(&work, EMPTY_PLAN)]);
    (work, medians)
}
