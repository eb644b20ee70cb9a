//! A pipeline applies a gated upgrade, one approval at a time, and nobody reads its plans.
//!
//! Requests meet faults, applies are interrupted and killed, people stop and delete runs in the
//! portal, and the configuration gets pauses and edits that ask for no upgrade. No cluster may be
//! upgraded twice in a hop, outside its stage or past a gate that lacks its approval, and the last plan is empty.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use acceptance_tests::*;
use fastrand::Rng;

use super::{MOST_APPLIES, Tally, faults, for_each_seed, wait_until_begun};

/// What the configuration asks for at one moment.
#[derive(Debug, Default)]
pub struct Request {
    /// The `Before` gates that are approved, in order.
    pub approved: Vec<Gate>,
    /// How often a message has advised a change of `triggers`.
    pub stops: usize,
    pub is_paused: bool,
    /// A message has advised removing the block that starts the run, and so all its approvals.
    pub is_withdrawn: bool,
}

/// A hop's target and a stage.
pub type Gate = (&'static str, &'static str);

/// One way of upgrading by `aksfleet_update_strategy.test`.
#[derive(Clone, Copy)]
pub struct Way {
    pub config: fn(&Request) -> String,
    pub targets: &'static [&'static str],
    pub can_pause: bool,
}

const GATED_STAGES: [&str; 2] = ["europe", "america"];
/// The stage of each member that is in one.
const STAGES: [(&str, &str); 5] =
    [("m0", "canary"), ("m1", "europe"), ("m2", "america"), ("m4", "canary"), ("m5", "europe")];

/// `m3` is in no stage.
const SCENE: &str = r#"
upgrade_ms = 100
[[fleets]]
name = "fleet1"
members = 6
groups = ["canary", "europe", "america", "spare"]
"#;

/// A run passes over a cluster that has the newest image, which would hide a second upgrade.
const EVERY_IMAGE_AGES: &str = r#"
[[clusters]]
name = "*"
node_pools = [{ name = "system" }]
"#;

const SURROUNDINGS: &str = r#"
resource "aksfleet_update_strategy" "test" {
  name                        = "rings"
  kubernetes_fleet_manager_id = local.fleet_id
  stage {
    name = "canary"
    group { name = "canary" }
  }
  stage {
    name = "europe"
    before_gate {}
    group { name = "europe" }
  }
  stage {
    name = "america"
    before_gate {}
    group { name = "america" }
  }
}
resource "aksfleet_member" "bystander" {
  name                  = "bystander"
  kubernetes_fleet_id   = local.fleet_id
  kubernetes_cluster_id = local.cluster_ids[0]
  labels                = { edits = "x" }
}
"#;

/// What else happens while an apply is under way.
#[derive(Clone, Copy, Debug)]
enum Mishap {
    Interrupt,
    Kill,
    Stop,
    Delete,
}

struct Trial<'a> {
    emulator: Emulator,
    tf: Workspace,
    rng: Rng,
    tally: &'a Tally,
    way: Way,
    request: Request,
    /// The gates that any apply has approved.
    approved: BTreeSet<Gate>,
    /// The id to import at each address, as errors have advised.
    imports: BTreeMap<String, String>,
    /// A killed CLI has recorded nothing of what it started, and no apply has caught up since.
    is_state_behind: bool,
    /// A run was deleted of which no state knew, so only the clusters show what it has done.
    has_lost_the_record: bool,
    has_edited_stages: bool,
    has_lost_a_run: bool,
    /// All that has happened, for the message of a failure.
    story: String,
}

pub fn assert_survives(name: &str, way: Way) {
    for_each_seed(name, |seed, tally| {
        let (emulator, tf) = on_emulator(&(faults(seed) + SCENE)).expect("a CLI");
        tf.config(SURROUNDINGS);
        let mut trial = Trial {
            emulator,
            tf,
            rng: Rng::with_seed(seed),
            tally,
            way,
            request: Request::default(),
            approved: BTreeSet::new(),
            imports: BTreeMap::new(),
            is_state_behind: false,
            has_lost_the_record: false,
            has_edited_stages: false,
            has_lost_a_run: false,
            story: String::new(),
        };
        trial.roll_out();
        // By turns, so that a few seeds have one of each.
        trial.tidy_up(seed % 3);
        tally.add_faults(&trial.emulator);
    });
}

impl Trial<'_> {
    fn roll_out(&mut self) {
        use Mishap::*;

        let of_hop = |target: &&'static str| GATED_STAGES.map(|stage| (*target, stage));
        let gates: Vec<_> = self.way.targets.iter().flat_map(of_hop).collect();
        for approvals in 0..=gates.len() {
            // Nobody approves a run that has gone.
            if !self.has_lost_a_run {
                self.request.approved = gates[..approvals].to_vec();
            }
            let mishap = self.rng.choice([Interrupt, Interrupt, Kill, Kill, Stop, Stop, Delete]);
            let mishap = mishap.filter(|_| self.rng.u8(..5) > 0);
            self.apply(mishap);
            match self.rng.u8(..10) {
                0..3 => self.stop_runs(),
                3 => self.delete_runs(),
                4 => self.edit(r#"edits = ""#, r#"edits = "x"#),
                5..7 => self.edit_stages(),
                7..9 if self.way.can_pause => self.pause(),
                _ => {}
            }
            // This takes the run up to a gate that has no approval yet, and tempts it to go on.
            if self.rng.bool() {
                self.apply(None);
            }
        }
        self.converge();
        if !self.has_lost_a_run {
            let hops =
                |(member, _)| self.way.targets.iter().map(move |it| (*it, String::from(member)));
            let upgraded = self.events("completed").map(|(target, member, _)| (target, member));
            let due = BTreeSet::from_iter(STAGES.into_iter().flat_map(hops));
            assert_eq!(BTreeSet::from_iter(upgraded), due, "the upgraded members\n{}", self.story);
        }
    }

    fn pause(&mut self) {
        self.note("pauses");
        self.request.is_paused = true;
        self.converge();
        for run in self.emulator.list("updateRuns") {
            let state = &run["properties"]["status"]["status"]["state"];
            assert!(state != "Running" && state != "Pending", "a paused run moves\n{}", self.story);
        }
        self.request.is_paused = false;
    }

    /// Takes the gate from the last stage and swaps its group with the canaries. A rollout that has
    /// begun must keep its own stages.
    fn edit_stages(&mut self) {
        let has_begun = self.events("started").next().is_some() && !self.has_lost_a_run;
        if has_begun && !std::mem::replace(&mut self.has_edited_stages, true) {
            self.note("stage edits");
            self.tf.edit(r#"group { name = "canary" }"#, r#"group { name = "america" } # first"#);
            self.tf.edit(
                "before_gate {}\n    group { name = \"america\" }",
                r#"group { name = "canary" }"#,
            );
        }
    }

    /// After the rollout, does something that asks for no other.
    fn tidy_up(&mut self, kind: u64) {
        match kind {
            0 => self.delete_runs(),
            1 => self.edit(r#""rings""#, r#""circles""#),
            _ => self.edit(r#"group { name = "canary" }"#, r#"group { name = "spare" }"#),
        }
        self.edit(r#"edits = ""#, r#"edits = "last"#);
        self.converge();
        let label = &self.emulator.get("members/bystander")["properties"]["labels"]["edits"];
        assert!(label.as_str().is_some_and(|it| it.starts_with("last")), "{}", self.story);
        let plan = self.tf.try_plan(&["-detailed-exitcode"]);
        assert!(plan.succeeded(), "the last plan is not empty\n{}\n{plan}", self.story);
    }

    fn converge(&mut self) {
        let is_clean = (0..MOST_APPLIES).any(|_| self.apply(None));
        assert!(is_clean, "not clean after {MOST_APPLIES} applies\n{}", self.story);
    }

    /// Runs one apply, checks all that must hold after any, and tells whether it succeeded.
    fn apply(&mut self, mishap: Option<Mishap>) -> bool {
        let (before, in_state) = (self.tf.state(), self.tf.addresses());
        self.imports.retain(|address, _| !in_state.contains(address));
        let import = |(to, id)| format!("import {{\nto = {to}\nid = {id:?}\n}}\n");
        self.tf.file("imports.tf", &self.imports.iter().map(import).collect::<String>());
        self.tf.file("upgrade.tf", &(self.way.config)(&self.request));
        self.story += &format!("\n== An apply of {:?}\n", self.request);
        self.approved.extend(&self.request.approved);
        self.tally.add("applies", 1);
        if !self.is_state_behind && !self.has_lost_the_record {
            self.emulator.scenario(EVERY_IMAGE_AGES);
        }

        let apply = self.tf.start_apply(&[]);
        let output = match mishap {
            Some(mishap) => self.disturb(apply, mishap),
            None => apply.wait(),
        };
        self.story += &output.to_string();
        if output.code.is_none() {
            self.is_state_behind = true;
            self.restore_if_cut_off(&before);
        } else if output.succeeded() || !output.events("apply_start").is_empty() {
            self.is_state_behind = false;
        }
        for error in output.errors() {
            let is_bug =
                ["This is a bug", "Plugin did not respond"].iter().any(|it| error.contains(it));
            assert!(!is_bug, "a bug was reported\n{}", self.story);
            // The run has been deleted since its import was advised.
            self.imports.retain(|_, id| !error.contains(&format!("Azure has no {id}.")));
            self.imports.extend(advised_import(error).map(|id| (error.address.clone(), id)));
        }
        self.assert_nothing_unasked();
        self.withdraw_from_lost_run(&output);
        let is_stopped =
            output.contains("change triggers") || output.contains("change the triggers");
        self.request.stops += usize::from(is_stopped);
        output.succeeded() && (!is_stopped || self.request.is_paused)
    }

    /// Follows the advice for an execution or an approval that no state had when its run was deleted.
    fn withdraw_from_lost_run(&mut self, output: &Output) {
        let errors = output.errors();
        let lost =
            errors.iter().filter(|it| self.has_lost_a_run && it.contains("remove this block"));
        let lost: Vec<_> = lost.map(|error| error.address.as_str()).collect();
        let is_lost = |stage: &&str| lost.contains(&&*format!("aksfleet_gate_approval.{stage}"));
        if lost.contains(&"aksfleet_update_run_execution.test") {
            self.request.is_withdrawn = true;
            self.note("withdrawn executions");
        } else if let Some(first) = GATED_STAGES.iter().position(is_lost) {
            self.request.approved.truncate(first);
            self.note("withdrawn approvals");
        }
    }

    fn disturb(&mut self, mut apply: Running, mishap: Mishap) -> Output {
        // The first apply has two changes to make before it comes to the upgrade.
        let changes = if self.request.approved.is_empty() { self.rng.usize(2..=4) } else { 1 };
        wait_until_begun(&mut apply, changes);
        // This picks the moment. Nothing depends on how long it takes.
        thread::sleep(Duration::from_millis(self.rng.u64(..300)));
        match mishap {
            Mishap::Interrupt | Mishap::Kill if apply.has_ended() => {}
            Mishap::Interrupt => {
                self.note("interrupts");
                return apply.interrupt();
            }
            Mishap::Kill => {
                self.note("kills");
                return apply.signal("KILL");
            }
            Mishap::Stop => self.stop_runs(),
            Mishap::Delete => self.delete_runs(),
        }
        apply.wait()
    }

    /// A CLI that is killed while it writes state leaves a part of the file, or none of it.
    fn restore_if_cut_off(&self, last: &Value) {
        let text = std::fs::read_to_string(self.tf.path("terraform.tfstate")).unwrap_or_default();
        match (serde_json::from_str::<Value>(&text), last) {
            (Ok(_), _) => &self.tf,
            (Err(_), Value::Null) => self.tf.file("terraform.tfstate", ""),
            (Err(_), last) => self.tf.set_state(last),
        };
    }

    fn edit(&mut self, from: &str, to: &str) {
        self.story += &format!("\n== {from} becomes {to}\n");
        self.tally.add("unrelated edits", 1);
        self.tf.edit(from, to);
    }

    fn stop_runs(&mut self) {
        for run in self.emulator.list_names("updateRuns") {
            if self.emulator.try_call("POST", &format!("updateRuns/{run}/stop")) {
                self.note("portal stops");
            }
        }
    }

    fn delete_runs(&mut self) {
        for run in self.emulator.list_names("updateRuns") {
            if self.emulator.try_call("DELETE", &format!("updateRuns/{run}")) {
                self.note("portal deletes");
                self.has_lost_a_run = true;
                self.has_lost_the_record |= self.is_state_behind;
            }
        }
    }

    fn note(&mut self, what: &'static str) {
        self.story += &format!("\n== One of the {what}\n");
        self.tally.add(what, 1);
    }

    /// The target of the run with this name or id.
    fn target(&self, run: &Value) -> &'static str {
        let is_own =
            |it: &&str| run.to_string().contains(&format!("test-{}-", it.replace('.', "-")));
        self.way.targets.iter().copied().find(is_own).unwrap_or(self.way.targets[0])
    }

    /// The target, the member and the stage of each event of one kind.
    fn events(&self, kind: &str) -> impl Iterator<Item = (&'static str, String, String)> {
        let text = |value: &Value| value.as_str().expect("a name").to_owned();
        let events = self.emulator.events().into_iter().filter(move |it| it["event"] == kind);
        events.map(move |it| (self.target(&it["run"]), text(&it["member"]), text(&it["stage"])))
    }

    fn assert_nothing_unasked(&self) {
        let story = &self.story;
        let is_open = |target, stage: &str| {
            GATED_STAGES.iter().all(|it| *it != stage || self.approved.contains(&(target, it)))
        };
        let mut upgraded = BTreeSet::new();
        for (target, member, stage) in self.events("started") {
            assert!(
                STAGES.contains(&(&member, &stage)),
                "{member} is upgraded in {stage}\n{story}"
            );
            assert!(is_open(target, &stage), "{member} is upgraded with no approval\n{story}");
            assert!(
                upgraded.insert((target, member.clone())),
                "{member} is upgraded twice\n{story}"
            );
        }
        for gate in self.emulator.list("gates").iter().map(|gate| &gate["properties"]) {
            let stage = gate["target"]["updateRunProperties"]["stage"].as_str().expect("a stage");
            let is_allowed = is_open(self.target(&gate["target"]["id"]), stage);
            assert!(
                is_allowed || gate["state"] != "Completed",
                "{stage} is passed with no approval\n{story}"
            );
        }
    }
}

/// The id in the `import` block that an error prints, for an object that a killed CLI has made.
fn advised_import(error: &Diagnostic) -> Option<String> {
    let (_, block) = error.detail.split_once("import {")?;
    Some(block.split('"').nth(1)?.to_owned())
}
