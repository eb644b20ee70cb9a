//! Random faults and interruptions, and what must hold through all of them.
//!
//! `AKSFLEET_CHAOS_SEEDS` is how many seeds each test runs, and `AKSFLEET_CHAOS_FIRST_SEED` the
//! first. A seed fixes the faults and what people do, but not the order in which requests meet them.

mod fleet;
mod rollout;
mod ways;

use std::collections::BTreeMap;
use std::io::{Write, stderr};
use std::thread;

use acceptance_tests::*;
use parking_lot::Mutex;

/// A seed spends most of its time in the provider's pauses.
const SIDE_BY_SIDE: usize = 8;
/// Each apply meets new failures, but fewer than it mends.
const MOST_APPLIES: usize = 12;

/// How often each thing happened, over all seeds.
#[derive(Default)]
struct Tally(Mutex<BTreeMap<&'static str, usize>>);

impl Tally {
    fn add(&self, what: &'static str, count: usize) {
        *self.0.lock().entry(what).or_default() += count;
    }

    /// Counts the faults that a seed has met.
    fn add_faults(&self, emulator: &Emulator) -> usize {
        let fired = emulator.control("GET", "faults", Value::Null)["chaos_fired"].as_u64();
        let fired = fired.expect("a count") as usize;
        self.add("faults", fired);
        fired
    }
}

/// Runs each seed, prints the tally, and fails with the seeds that failed.
fn for_each_seed(name: &str, run_seed: impl Fn(u64, &Tally) + Sync) {
    if offline().is_none() {
        return;
    }
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().expect(name));
    let (first, count): (u64, u64) =
        (setting("AKSFLEET_CHAOS_FIRST_SEED", 0), setting("AKSFLEET_CHAOS_SEEDS", 3));
    let (seeds, tally) = (Mutex::new(first..first + count), Tally::default());
    let next_seed = || seeds.lock().next();
    let fails = |seed: &u64| {
        let named = thread::Builder::new().name(format!("seed {seed}"));
        thread::scope(|it| {
            named.spawn_scoped(it, || run_seed(*seed, &tally)).unwrap().join().is_err()
        })
    };
    let mut failed: Vec<u64> = thread::scope(|scope| {
        let work = || std::iter::from_fn(next_seed).filter(fails).collect::<Vec<_>>();
        let workers: Vec<_> = (0..SIDE_BY_SIDE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    failed.sort();

    let passed = count - failed.len() as u64;
    let counts = tally.0.into_inner().into_iter().map(|(what, count)| format!("; {count} {what}"));
    let line = format!("{name}: {passed} of {count} seeds passed{}\n", String::from_iter(counts));
    // `eprintln!` would be captured, and hidden when the test passes.
    stderr().write_all(line.as_bytes()).unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// The scenario in which one request in ten meets a fault.
fn faults(seed: u64) -> String {
    format!("chaos = {{ seed = {seed}, probability = 0.1, failed_operations = true }}")
}

/// Waits until an apply has begun so many changes, or has ended.
fn wait_until_begun(apply: &mut Running, changes: usize) {
    wait_for("changes to begin", || {
        apply.has_ended() || apply.stdout().matches(r#""type":"apply_start""#).count() >= changes
    });
}
