//! The invariants, judged by what the model has seen happen. Of the engine it takes only what a
//! person can see: what a plan shows, and the progress that a state claims.

use std::collections::{BTreeMap, BTreeSet};

use model_test::fleet::Version;
use model_test::fleet::engine::{Assignment, Config, Contract};
use model_test::fleet::rollout::Strategy;
use model_test::fleet::run::{Skip, SkipKind, State as RunState};
use model_test::fleet::upgrade::Request;

use super::service::{Fact, Roster, Service};
use crate::watch::Watch;
use crate::world::{Breach, cluster_id};

mod invariants;
mod passes;

#[derive(Default)]
pub struct Oracle {
    pub watch: Watch,
    passes: Vec<Pass>,
    /// By id.
    runs: Vec<RunNotes>,
    /// That of the apply under way.
    pub memory: Memory,
    shown: Shown,
    /// The members when the executor last read them.
    last_read: Roster,
    /// The clusters that were stopped then, and the runs that were moving.
    last_off: Vec<usize>,
    last_moving: Vec<usize>,
    /// By key, the run that each `approve` has let through a gate.
    served: BTreeMap<String, usize>,
    /// How many facts there have been.
    clock: usize,
    /// The service's time at the start of the apply under way.
    began_at: i64,
    /// Its plan has left a completed request as it was, and so has taken over no run of a further
    /// pass.
    keeps_completed_request: bool,
}

/// What a state can be expected to know.
#[derive(Clone, Default)]
pub struct Memory {
    pass: Option<usize>,
    /// The name under which the last planned request made its runs.
    name: String,
    runs: BTreeSet<usize>,
    /// Those that it has written, whether or not they have started.
    written: BTreeSet<usize>,
    triggers: Option<String>,
    /// By run and member, how often a start has tried it again.
    retries: BTreeMap<(usize, String), usize>,
    /// A pause or new triggers have begun the count afresh, so the next try is a first one.
    is_answered: bool,
    /// The request of the configuration waits behind that of the pass.
    is_queued: bool,
}

/// One request, from the commit that made it.
struct Pass {
    request: Request,
    /// The members and the stages that its first plan saw.
    roster: Roster,
    hidden: Option<String>,
    stages: Strategy,
    is_revert: bool,
    admits_newcomers: bool,
    /// A state has it as completed, so that an apply would itself stop any run of it.
    is_completed: bool,
    /// By hop.
    passed_gates: BTreeSet<(Option<u8>, String)>,
    /// By hop and cluster, the run that has upgraded it, and when.
    upgraded: BTreeMap<(Option<u8>, usize), (usize, usize)>,
    /// The run that a person has stopped, and when.
    stop: Option<(usize, usize)>,
    /// The members that it may leave out. `None` if it may leave out any.
    excused: Option<BTreeSet<String>>,
}

struct RunNotes {
    pass: usize,
    upgrade: String,
    /// What the provider answers for. `None` while a person's start has it moving.
    promise: Option<Promise>,
    /// The pass's stop before it was resumed, until it begins an upgrade or a state has it moving.
    stop_before_resume: Option<Option<(usize, usize)>>,
    /// The apply under way has seen it moving since then.
    is_seen_moving: bool,
    was_ever_ours: bool,
    /// How many facts there had been when a state was last written while it existed.
    recorded_until: usize,
}

struct Promise {
    members: BTreeMap<String, Assignment>,
    today: Strategy,
    roster: Roster,
}

/// What a plan showed, and what the fleet was then.
#[derive(Default)]
pub struct Shown {
    members: BTreeMap<String, (Assignment, Vec<Option<Version>>)>,
    roster: Roster,
    hidden: Option<String>,
    blocked: BTreeSet<String>,
    unfit: BTreeSet<String>,
    locked: BTreeSet<String>,
    had_moving_run: bool,
    clock: usize,
}

impl Oracle {
    /// With no reply, nothing tells the provider's stop from one that a person made just before.
    pub fn note_unanswered_stop(&mut self, id: usize) {
        self.pass_of(id).stop.take_if(|(run, _)| *run == id);
    }

    pub fn note_read(&mut self, service: &Service) {
        self.last_read.clone_from(&service.members);
        self.last_off =
            (0..service.clusters.len()).filter(|it| service.clusters[*it].is_off).collect();
        self.last_moving =
            service.existing().filter(|id| service.runs[*id].state.is_moving()).collect();
    }

    pub fn note_written(&mut self, run: &str, service: &Service) {
        let pass = self.memory.pass.expect("a request");
        let upgrade = run.split('-').next().expect("a name").to_owned();
        self.memory.written.insert(self.runs.len());
        self.runs.push(RunNotes {
            pass,
            upgrade,
            promise: None,
            stop_before_resume: None,
            is_seen_moving: false,
            was_ever_ours: false,
            recorded_until: 0,
        });
        assert_eq!(self.runs.len(), service.runs.len());
    }

    /// A `skip` of a stage skips its gates.
    pub fn note_skips(&mut self, id: usize, skips: &[Skip], config: &Config, service: &Service) {
        let run = &service.runs[id];
        let asked = skips.iter().filter(|skip| config.skips.iter().any(|it| it.item == **skip));
        for skip in asked.filter(|it| it.kind == SkipKind::Stage) {
            let gates = run.gates.iter().filter(|it| it.position.stage == skip.name);
            let passed = &mut self.passes[self.runs[id].pass].passed_gates;
            passed.extend(gates.map(|it| (run.minor, identity(&it.name))));
        }
    }

    /// From here on the provider answers for what its run does, since it has chosen to let it go
    /// on.
    pub fn vouch(&mut self, contract: &Contract, config: &Config, service: &Service, knows: bool) {
        let id = contract.current_run().and_then(|run| service.find(&run.name));
        if let Some(id) = id.filter(|id| knows && service.runs[*id].state.is_moving()) {
            self.promise(id, config, service);
        }
    }

    fn promise(&mut self, id: usize, config: &Config, service: &Service) {
        let (hop, pass) = (service.runs[id].update.version, self.memory.pass.expect("a request"));
        let is_there = |name: &String, it: &Assignment| {
            self.last_read.get(name).is_some_and(|now| cluster_id(now.0) == it.cluster)
        };
        let is_skipped = |name: &String| {
            let mut blocks = config.skips.iter().filter(|it| it.item.name == *name);
            let target = self.passes[pass].request.target(hop);
            self.passes.len() == 1
                && self.passes[0].excused.is_some()
                && blocks.any(|it| it.target == target)
        };
        let members = self.shown.members.iter().filter(|(name, (it, hops))| {
            hops.contains(&hop) && is_there(name, it) && !is_skipped(name)
        });
        let members = members.map(|(name, it)| (name.clone(), it.0.clone())).collect();
        let (today, roster) = (service.strategy.clone(), self.last_read.clone());
        self.runs[id].promise = Some(Promise { members, today, roster });
        self.runs[id].was_ever_ours = true;
        self.assign(id, pass, service);
        self.runs[id].is_seen_moving = true;
    }

    pub fn judge(&mut self, fact: Fact, service: &Service) -> Result<(), Breach> {
        self.clock += 1;
        let minor = |id: usize| service.runs[id].minor;
        let is_twin = |id: usize, other: usize| {
            let request = |run: usize| &self.passes[self.runs[run].pass].request;
            id != other && request(id) == request(other) && service.runs[other].state.is_moving()
        };
        match fact {
            Fact::Began(id, seat, from) => {
                self.runs[id].stop_before_resume = None;
                let others =
                    self.passes.iter_mut().enumerate().filter(|it| it.0 != self.runs[id].pass);
                let excused = others.filter_map(|(_, pass)| pass.excused.as_mut());
                excused.for_each(|it| _ = it.insert(seat.member.clone()));
                return self.judge_upgrade(id, &seat, from, service);
            }
            Fact::Succeeded(id, cluster) => {
                let when = (id, self.clock);
                self.pass_of(id).upgraded.insert((minor(id), cluster), when);
            }
            Fact::Passed(id, gate) => {
                _ = self.pass_of(id).passed_gates.insert((minor(id), identity(&gate)))
            }
            // A resume and a stop with no upgrade between them leave no trace.
            Fact::StoppedByPerson(id)
                if self.runs[id].stop_before_resume.is_some() && !self.runs[id].is_seen_moving =>
            {
                self.pass_of(id).stop = self.runs[id].stop_before_resume.take().flatten();
            }
            // A person may stop a run that the request has no use for, and mean the rest to go on.
            Fact::StoppedByPerson(id)
                if !self.runs[id].was_ever_ours || self.passes[self.runs[id].pass].is_completed => {
            }
            Fact::StoppedByPerson(id) if service.existing().any(|it| is_twin(id, it)) => {}
            Fact::StoppedByPerson(id) => self.pass_of(id).stop = Some((id, self.clock)),
            Fact::StartedByPerson(id, from) => {
                self.runs[id].promise = None;
                let stop = self.pass_of(id).stop.take();
                self.runs[id].stop_before_resume = (from == RunState::Stopped).then_some(stop);
                self.runs[id].is_seen_moving = false;
                // To start a run that a killed job has left is to let its request go on.
                let request = self.pass_of(id).request.clone();
                let same = self.passes.iter_mut().filter(|it| it.request == request);
                same.filter(|_| from == RunState::NotStarted).for_each(|it| it.stop = None);
                self.passes.iter_mut().for_each(|pass| pass.excused = None);
            }
            Fact::DeletedByPerson(id) => self.pass_of(id).excused = None,
            Fact::Disturbed(member) => {
                let excused = self.passes.iter_mut().filter_map(|pass| pass.excused.as_mut());
                excused.for_each(|it| _ = it.insert(member.clone()));
            }
        }
        Ok(())
    }

    fn pass_of(&mut self, run: usize) -> &mut Pass {
        &mut self.passes[self.runs[run].pass]
    }
}

/// Which gate of the configuration a run's gate stands for.
fn identity(name: &str) -> String {
    name.chars().take(2).collect()
}
