//! Random faults and Ctrl-C while a fleet of 30 members is built, changed and destroyed.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use acceptance_tests::*;
use fastrand::Rng;

use super::{MOST_APPLIES, Tally, faults, for_each_seed, wait_until_begun};

const MEMBERS: usize = 30;

const MEMBERSHIP: &str = r#"
resource "aksfleet_membership" "all" {
  name                        = "all"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  force_destroy               = true
  members = { for n in range(30) : "m${n}" => {
    kubernetes_cluster_id = "${local.clusters}/c${n}"
    group                 = n % 3 == 0 ? "blue" : "canary"
  } }
}
"#;

const SINGLE_MEMBERS: &str = r#"
resource "aksfleet_member" "all" {
  count                 = 30
  name                  = "m${count.index}"
  kubernetes_fleet_id   = aksfleet_fleet.test.id
  kubernetes_cluster_id = "${local.clusters}/c${count.index}"
  group                 = count.index % 3 == 0 ? "blue" : "canary"
}
"#;

const STRATEGY: &str = r#"
resource "aksfleet_update_strategy" "test" {
  name                        = "staged"
  kubernetes_fleet_manager_id = aksfleet_fleet.test.id
  stage {
    name = "first"
    group { name = "blue" }
  }
}
"#;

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
    for_each_seed("chaos in a fleet", |seed, tally| run_seed(SINGLE_MEMBERS, seed, tally));
}

#[test]
fn a_membership_loses_nothing_to_them_either() {
    for_each_seed("chaos in a membership", |seed, tally| run_seed(MEMBERSHIP, seed, tally));
}

fn run_seed(members: &str, seed: u64, tally: &Tally) {
    let (emulator, tf) = on_emulator(&faults(seed)).expect("a CLI");
    let (rng, failed, condemned) = (Rng::with_seed(seed), BTreeSet::new(), BTreeSet::new());
    let mut trial = Trial { emulator, tf, rng, tally, failed, condemned };

    trial.tf.config(HUB_FLEET).append(members).append(STRATEGY);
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

    assert!(tally.add_faults(&trial.emulator) > 0, "no fault fired");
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
        self.tally.add("applies", 1);
        self.tally.add("interrupts", interrupted.into());
        self.tally.add("failed operations", failures);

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

    /// Each object's `id`, and whether it is `tainted`. A membership's taint replaces no member.
    fn in_state(&self) -> Vec<Value> {
        let state = self.tf.state();
        let resources = state["resources"].as_array().into_iter().flatten();
        let instances = resources.filter_map(|it| it["instances"].as_array()).flatten();
        let objects = |it: &Value| match it["attributes"]["members"].as_object() {
            Some(members) => members
                .keys()
                .map(|name| json!({ "id": self.emulator.id(&format!("members/{name}")) }))
                .collect(),
            None => {
                vec![json!({ "id": it["attributes"]["id"], "tainted": it["status"] == "tainted" })]
            }
        };
        instances.flat_map(objects).collect()
    }
}

fn ids<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    objects.into_iter().map(|it| it["id"].as_str().expect("an id").to_owned()).collect()
}
