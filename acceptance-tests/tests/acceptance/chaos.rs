//! Random faults and Ctrl-C while a fleet of 30 members is built, changed and destroyed.
//!
//! `AKSFLEET_CHAOS_SEEDS` is how many seeds to run, and `AKSFLEET_CHAOS_FIRST_SEED` the first. A
//! seed fixes the faults and the moments of Ctrl-C, but not the order in which requests meet them.

use std::collections::BTreeSet;
use std::io::{Write, stderr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use acceptance_tests::*;
use fastrand::Rng;
use parking_lot::Mutex;

const MEMBERS: usize = 30;
/// A seed spends most of its time in the provider's pauses.
const SIDE_BY_SIDE: usize = 8;
/// Each apply meets new failures, but fewer than it mends.
const MOST_APPLIES: usize = 12;

const CHILDREN: &str = r#"
resource "aksfleet_member" "all" {
  count                 = 30
  name                  = "m${count.index}"
  kubernetes_fleet_id   = aksfleet_fleet.test.id
  kubernetes_cluster_id = "${local.clusters}/c${count.index}"
  group                 = count.index % 3 == 0 ? "blue" : "canary"
}
resource "aksfleet_update_strategy" "test" {
  name                        = "staged"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  stage {
    name = "first"
    group { name = "blue" }
  }
}
"#;

#[derive(Default)]
struct Tally {
    faults: AtomicU64,
    applies: AtomicU64,
    interrupts: AtomicU64,
    failed_operations: AtomicU64,
}

struct Trial<'a> {
    emulator: Emulator,
    tf: Workspace,
    rng: Rng,
    tally: &'a Tally,
    /// The objects whose create Azure was made to fail. No other may be tainted.
    failed: BTreeSet<String>,
    /// The objects that a destroy has asked Azure to delete.
    condemned: BTreeSet<String>,
}

#[test]
fn nothing_is_lost_to_random_faults_and_interrupts() {
    if offline().is_none() {
        return;
    }
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().expect(name));
    let (first, count): (u64, u64) =
        (setting("AKSFLEET_CHAOS_FIRST_SEED", 0), setting("AKSFLEET_CHAOS_SEEDS", 3));
    let (seeds, tally) = (Mutex::new(first..first + count), Tally::default());
    let next_seed = || seeds.lock().next();
    let mut failed: Vec<u64> = thread::scope(|scope| {
        let fails = |seed: &u64| {
            let (seed, tally) = (*seed, &tally);
            let named = thread::Builder::new().name(format!("seed {seed}"));
            named.spawn_scoped(scope, move || run_seed(seed, tally)).unwrap().join().is_err()
        };
        thread::scope(|workers| {
            let work = || std::iter::from_fn(next_seed).filter(fails).collect::<Vec<_>>();
            let workers: Vec<_> = (0..SIDE_BY_SIDE).map(|_| workers.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
        })
    });
    failed.sort();

    let Tally { faults, applies, interrupts, failed_operations } = tally;
    let passed = count - failed.len() as u64;
    // `println!` would be captured, and hidden when the test passes.
    writeln!(
        stderr(),
        "chaos: {passed} of {count} seeds passed; {applies:?} applies, {interrupts:?} of them \
         interrupted; {faults:?} faults, {failed_operations:?} of them failed operations"
    )
    .unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn run_seed(seed: u64, tally: &Tally) {
    let chaos = format!("chaos = {{ seed = {seed}, probability = 0.1, failed_operations = true }}");
    let (emulator, tf) = on_emulator(&chaos).expect("a CLI");
    let (rng, failed, condemned) = (Rng::with_seed(seed), BTreeSet::new(), BTreeSet::new());
    let mut trial = Trial { emulator, tf, rng, tally, failed, condemned };

    trial.tf.config(HUB_FLEET).append(CHILDREN);
    trial.interrupt(&[]);
    trial.tf.edit("blue", "green");
    if seed % 3 == 1 {
        trial.interrupt(&[]);
    }
    trial.converge();

    trial.interrupt(&["-destroy"]);
    if seed % 3 == 2 {
        trial.converge();
    }
    trial.repeat_until_clean(&["-destroy"]);
    assert_eq!(trial.emulator.objects(), [] as [Value; 0]);
    assert_eq!(trial.tf.addresses(), [] as [String; 0]);

    let fired = trial.emulator.control("GET", "faults", Value::Null)["chaos_fired"].as_u64();
    assert!(fired > Some(0), "no fault fired");
    tally.faults.fetch_add(fired.unwrap_or_default(), Ordering::Relaxed);
}

impl Trial<'_> {
    /// Presses Ctrl-C at a random moment. Some operations stay under way until the next apply.
    fn interrupt(&mut self, args: &[&str]) {
        let (changes, delay) = (self.rng.usize(1..MEMBERS), self.rng.u64(..300));
        let held = [(); 2].map(|()| format!("*/members/m{}", self.rng.usize(..MEMBERS)));
        self.apply(args, |emulator, mut apply| {
            wait_until_begun(&mut apply, 1);
            emulator.release().hold("operation", &held[0]).hold("operation", &held[1]);
            // An apply with few changes can only be interrupted in one of those.
            let planned = apply.stdout().matches(r#""type":"planned_change""#).count();
            let stuck = || !emulator.held().is_empty();
            if planned >= MEMBERS {
                wait_until_begun(&mut apply, changes);
            } else {
                wait_for("a held operation", || apply.has_ended() || stuck());
            }
            // This picks the moment. Nothing depends on how long it takes.
            thread::sleep(Duration::from_millis(delay));
            apply.interrupt()
        });
    }

    fn converge(&mut self) {
        self.repeat_until_clean(&[]);
        let members = self.emulator.list("members");
        assert_eq!(members.len(), MEMBERS);
        for member in members {
            let number: usize = member["name"].as_str().unwrap()[1..].parse().unwrap();
            let group = if number.is_multiple_of(3) { "green" } else { "canary" };
            assert_eq!(member["properties"]["group"], group, "{member}");
        }
        let objects = self.emulator.objects();
        assert!(objects.iter().all(|it| it["properties"]["provisioningState"] == "Succeeded"));
        assert_eq!(ids(&objects), ids(&self.in_state()));
        self.tf.try_plan(&["-detailed-exitcode"]).assert_success();
    }

    fn repeat_until_clean(&mut self, args: &[&str]) {
        let is_clean = (0..MOST_APPLIES).any(|_| {
            self.apply(args, |emulator, mut apply| {
                wait_until_begun(&mut apply, 1);
                emulator.release();
                apply.wait()
            })
        });
        assert!(is_clean, "not clean after {MOST_APPLIES} applies");
    }

    /// Runs one apply, checks all that must hold after any, and tells whether it succeeded.
    fn apply(&mut self, args: &[&str], steer: impl FnOnce(&Emulator, Running) -> Output) -> bool {
        let tainted = ids(self.in_state().iter().filter(|it| it["tainted"] == true));
        self.emulator.clear_requests();
        let output = steer(&self.emulator, self.tf.start_apply(args));
        let (writes, in_state) = (self.emulator.writes(), self.in_state());
        let paths = |keep: &dyn Fn(&Request) -> bool| -> BTreeSet<_> {
            writes.iter().filter(|it| keep(it)).map(|it| it.path.clone()).collect()
        };
        let fails = |it: &Request| it.fault.as_ref().is_some_and(|it| it.starts_with("operation_"));

        let interrupted = output.contains("Interrupt received");
        let failures = writes.iter().filter(|it| fails(it)).count();
        self.tally.applies.fetch_add(1, Ordering::Relaxed);
        self.tally.interrupts.fetch_add(interrupted.into(), Ordering::Relaxed);
        self.tally.failed_operations.fetch_add(failures as u64, Ordering::Relaxed);

        for error in output.errors() {
            let is_interrupt = ["Interrupted", "execution halted", "Operation cancel"]
                .iter()
                .any(|words| interrupted && error.contains(words));
            assert!(is_interrupt || error.contains("operation failed"), "not survived\n{output}");
        }

        let orphans = &ids(&self.emulator.objects()) - &ids(&in_state);
        assert!(orphans.is_empty(), "orphans: {orphans:#?}\n{output}");
        assert_eq!(ids(&in_state).len(), in_state.len(), "a duplicate in state\n{output}");

        self.failed.extend(paths(&|it| it.if_none_match.is_some() && fails(it)));
        let now_tainted = ids(in_state.iter().filter(|it| it["tainted"] == true));
        let needless = &now_tainted - &self.failed;
        assert!(needless.is_empty(), "tainted for nothing: {needless:#?}\n{output}");

        let deleted = paths(&|it| it.method == "DELETE");
        if args.contains(&"-destroy") {
            self.condemned.extend(deleted);
        } else {
            let needless = &(&deleted - &tainted) - &self.condemned;
            assert!(needless.is_empty(), "replaced for nothing: {needless:#?}\n{output}");
        }
        output.succeeded()
    }

    /// Each instance's `id`, and whether it is `tainted`.
    fn in_state(&self) -> Vec<Value> {
        let state = self.tf.state();
        let resources = state["resources"].as_array().into_iter().flatten();
        let instances = resources.filter_map(|it| it["instances"].as_array()).flatten();
        instances
            .map(|it| json!({ "id": it["attributes"]["id"], "tainted": it["status"] == "tainted" }))
            .collect()
    }
}

/// Waits until an apply has begun so many changes, or has ended.
fn wait_until_begun(apply: &mut Running, changes: usize) {
    wait_for("changes to begin", || {
        apply.has_ended() || apply.stdout().matches(r#""type":"apply_start""#).count() >= changes
    });
}

fn ids<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    objects.into_iter().map(|it| it["id"].as_str().expect("an id").to_owned()).collect()
}
