//! The invariants, judged by what the model has seen happen. Of the engine it takes only what a
//! person can see: what a plan shows, and the progress that a state claims.

use std::collections::{BTreeMap, BTreeSet};

use model_test::fleet::Version;
use model_test::fleet::engine::{Assignment, Cause, Config, Contract, Opener, Rest, Step};
use model_test::fleet::rollout::{Place, Position, Stage, Strategy, Timing};
use model_test::fleet::run::{GateAddress, Skip, SkipKind, State as RunState};
use model_test::fleet::upgrade::Request;

use crate::arm::cluster_id;
use crate::commit::{Commit, version};
use crate::pipeline::State;
use crate::service::{Fact, Roster, Run, Seat, Service, stage_of};
use crate::watch::{self, Watch};

pub type Breach = String;

macro_rules! ensure {
    ($holds:expr, $($breach:tt)+) => {
        if !$holds {
            return Err(format!($($breach)+));
        }
    };
}

pub(crate) use ensure;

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
    pub fn show(&self, contract: &Contract, hidden: &Option<String>, service: &Service) -> Shown {
        let members = contract.members.iter().map(|(name, it)| {
            let hops = it.hops.iter().map(|hop| contract.hops[*hop].update.version);
            (name.clone(), (it.assignment.clone(), hops.collect()))
        });
        let (roster, hidden) = (service.members.clone(), hidden.clone());
        let blocked = contract.left_out.iter().filter(|it| matches!(it.1.cause, Cause::Blocked(_)));
        let blocked = blocked.map(|it| it.0.clone()).collect();
        let unfit = unfit(service, &roster);
        let locked = roster.iter().filter(|it| service.clusters[it.1.0].is_locked);
        let locked = locked.map(|it| it.0.clone()).collect();
        let had_moving_run = service.existing().any(|id| service.runs[id].state.is_moving());
        Shown {
            members: members.collect(),
            roster,
            hidden,
            blocked,
            unfit,
            locked,
            had_moving_run,
            clock: self.clock,
        }
    }

    /// Whether anything could tell the provider that this run has started.
    fn has_trace(&self, id: usize, config: &Config, service: &Service) -> bool {
        let run = &service.runs[id];
        let is_listed =
            !run.is_deleted && [&config.name, &self.memory.name].contains(&&self.runs[id].upgrade);
        self.memory.runs.contains(&id) || (is_listed && run.state != RunState::NotStarted)
    }

    /// Finds the pass that an apply belongs to, and notes what its commit allows.
    pub fn begin_apply(
        &mut self,
        commit: &Commit,
        planned: &Contract,
        is_catch_up: bool,
        prior: Option<&State>,
        shown: Shown,
        service: &Service,
    ) -> Result<(), Breach> {
        let config = &commit.config;
        self.memory = prior.map(|it| it.memory.clone()).unwrap_or_default();
        (self.memory.is_queued, self.watch) = (planned.queued.is_some(), Watch::default());
        ensure!(
            !self.memory.is_queued || shown.had_moving_run,
            "A request is queued behind no run."
        );
        let versions = self.memory.pass.and_then(|it| self.passes[it].request.version);
        let versions = versions.zip(planned.queued.as_ref().and_then(|it| it.version));
        ensure!(versions.is_none_or(|(old, new)| old <= new), "A revert is queued.");
        self.began_at = service.now;
        let earlier = self.memory.pass.filter(|_| is_catch_up).map(|it| &self.passes[it]);
        ensure!(
            earlier.is_none_or(|it| config.catches_up && !it.is_revert),
            "Nothing asks for a further pass."
        );
        let upgraded = earlier.map(|it| it.upgraded.clone()).unwrap_or_default();
        self.served.retain(|key, _| config.approvals.iter().any(|it| it.key == *key));
        let traced = (0..self.runs.len()).filter(|id| self.has_trace(*id, config, service));
        let mut unrecorded: Vec<_> = traced
            .filter(|id| !self.memory.runs.contains(id) && !self.memory.written.contains(id))
            .collect();
        unrecorded.sort_by_key(|id| service.runs[*id].times[0]);
        let last = unrecorded.last().filter(|_| prior.is_none()).map(|id| &service.runs[*id]);
        ensure!(
            last.is_none_or(|it| it.strategy.has_stages_of(&service.strategy)),
            "A create takes the name of runs with other stages."
        );
        let request_of = |id: &usize| &self.passes[self.runs[*id].pass].request;
        let recorded = self.memory.pass.map(|pass| &self.passes[pass].request);

        if let Some(request) =
            planned.request.as_ref().filter(|it| Some(*it) != recorded || is_catch_up)
        {
            let last_run = unrecorded.last().filter(|id| request_of(id) != request);
            let last_run = last_run.and_then(|id| service.runs[*id].update.version);
            let last = recorded.and_then(|it| it.version).max(last_run);
            let is_revert =
                !is_catch_up && request.version.zip(last).is_some_and(|(new, old)| new < old);
            let own =
                unrecorded.iter().rfind(|id| request_of(id) == request).filter(|_| !is_revert);
            // The names of its runs are all that an import knows of a request.
            let is_import = prior.is_some_and(|it| it.is_import) && planned.runs().next().is_some();
            self.memory.pass = Some(match unrecorded.last().filter(|_| is_import).or(own) {
                Some(&id) => self.recover(id, request, service),
                None => {
                    let is_repeat = self.passes.iter().any(|it| it.request == *request);
                    let is_under_way = |id: &usize| {
                        let RunNotes { pass, promise, .. } = &self.runs[*id];
                        let run = &service.runs[*id];
                        Some(*pass) == self.memory.pass
                            && promise.is_some()
                            && prior
                                .iter()
                                .flat_map(|it| it.contract.runs())
                                .any(|it| it.name == run.name)
                            && !run.is_deleted
                            && run.state.is_moving()
                    };
                    ensure!(
                        is_repeat
                            || is_revert
                            || config.is_paused
                            || planned.current().is_none()
                            || !self.memory.runs.iter().any(is_under_way),
                        "A new request ends one whose run is under way."
                    );
                    let locked = shown.locked.iter().find(|it| {
                        shown.members.contains_key(*it) && planned.members.contains_key(*it)
                    });
                    ensure!(
                        locked.is_none() || planned.runs().next().is_some(),
                        "The plan upgrades {locked:?}, which is locked."
                    );
                    self.passes.push(Pass {
                        request: request.clone(),
                        // A paused apply starts nothing, so nothing holds it to its plan.
                        roster: if config.is_paused { &service.members } else { &shown.roster }
                            .clone(),
                        hidden: shown.hidden.clone(),
                        stages: service.strategy.clone(),
                        is_revert,
                        admits_newcomers: config.catches_up,
                        passed_gates: BTreeSet::new(),
                        upgraded,
                        stop: None,
                        excused: Some(&shown.unfit | &unfit(service, &shown.roster))
                            .filter(|_| !is_repeat && !is_revert && planned.current().is_some()),
                    });
                    self.passes.len() - 1
                }
            });
        }
        if let Some(pass) = self.memory.pass {
            // With no record, nothing tells two passes of one request apart.
            for &id in &unrecorded {
                if self.passes[self.runs[id].pass].request == self.passes[pass].request {
                    self.assign(id, pass, service);
                }
            }
        }
        if prior.is_some_and(|it| it.is_import) {
            self.memory.runs.extend(unrecorded);
        }
        let has_new_triggers =
            self.memory.triggers.as_ref().is_some_and(|it| *it != config.triggers);
        if has_new_triggers || config.is_paused {
            self.memory.is_answered = true;
            self.memory.retries.clear();
        }
        if let Some(pass) = self.memory.pass.map(|pass| &mut self.passes[pass]) {
            pass.stop.take_if(|(_, at)| has_new_triggers && *at <= shown.clock);
            for Skip { kind, name } in config.skips.iter().map(|it| &it.item) {
                pass.excused.take_if(|_| *kind != SkipKind::Member);
                pass.excused.iter_mut().for_each(|it| _ = it.insert(name.clone()));
            }
        }
        self.shown = shown;
        Ok(())
    }

    /// A pass that takes over a run takes the gates that this has passed.
    fn assign(&mut self, id: usize, pass: usize, service: &Service) {
        let run = &service.runs[id];
        let passed = run.gates.iter().filter(|it| it.state == RunState::Completed);
        self.passes[pass].passed_gates.extend(passed.map(|it| (run.minor, identity(&it.name))));
        self.runs[id].pass = pass;
    }

    /// With no reply, nothing tells the provider's stop from one that a person made just before.
    pub fn note_unanswered_stop(&mut self, id: usize) {
        self.pass_of(id).stop.take_if(|(run, _)| *run == id);
    }

    /// Without a state, a run's members are all that is left of its pass.
    fn recover(&mut self, id: usize, request: &Request, service: &Service) -> usize {
        let (pass, run) = (&mut self.passes[self.runs[id].pass], &service.runs[id]);
        pass.roster =
            run.seats.iter().map(|it| (it.member.clone(), (it.cluster, it.group))).collect();
        (pass.request, pass.stages, pass.excused) = (request.clone(), run.strategy.clone(), None);
        self.runs[id].pass
    }

    /// What a killed job has seen is lost with it.
    pub fn end_apply(&mut self, is_killed: bool, service: &Service) {
        for (run, notes) in service.runs.iter().zip(&mut self.runs) {
            if !is_killed && !run.is_deleted {
                notes.recorded_until = self.clock;
            }
            let is_seen = std::mem::take(&mut notes.is_seen_moving);
            let is_over = is_seen && (!is_killed || run.state == RunState::Stopped);
            if let Some(stop) = notes.stop_before_resume.take_if(|_| is_over).filter(|_| is_killed)
            {
                self.passes[notes.pass].stop = stop;
            }
        }
    }

    /// What the state that an apply writes now knows.
    pub fn remember(&self, config: &Config, service: &Service) -> Memory {
        // A pause can land while its request is refused, and then it takes over no run.
        let is_planned = self.memory.is_queued
            || self.memory.pass.map(|it| &self.passes[it].request) == config.request.as_ref();
        let knows = |id: &usize| {
            self.memory.runs.contains(id) || (is_planned && self.has_trace(*id, config, service))
        };
        let runs = (0..self.runs.len()).filter(knows);
        let keeps_name = (self.memory.is_queued || !is_planned) && !self.memory.name.is_empty();
        Memory {
            name: if keeps_name { &self.memory.name } else { &config.name }.clone(),
            runs: runs.collect(),
            triggers: Some(config.triggers.clone()),
            ..self.memory.clone()
        }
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

    pub fn judge_start(
        &mut self,
        id: usize,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let pass = &self.passes[self.memory.pass.expect("a request")];
        ensure!(!config.is_paused && !config.is_import, "A pause or an import starts a run.");
        ensure!(
            Some(&pass.request) == config.request.as_ref() || self.memory.is_queued,
            "A run of another request is started."
        );
        ensure!(!pass.is_revert, "A revert starts a run.");
        let stop = pass.stop.filter(|(run, _)| self.has_trace(*run, config, service));
        ensure!(stop.is_none(), "A person's stop is undone.");
        let run = &service.runs[id];
        let ahead =
            |id: usize| service.runs[id].seats.iter().filter(|it| it.state == RunState::NotStarted);
        let others = service.existing().filter(|it| self.last_moving.contains(it));
        let mut taken = others.filter(|it| service.runs[*it].state.is_moving()).flat_map(ahead);
        let shared = taken.find(|theirs| ahead(id).any(|own| own.cluster == theirs.cluster));
        ensure!(shared.is_none(), "Two moving runs have {shared:?} ahead of them.");
        let doomed = ahead(id).find(|it| self.last_off.contains(&it.cluster));
        ensure!(doomed.is_none(), "A run is started though {doomed:?} is stopped.");
        self.judge_order(run, pass, service)?;
        for seat in run.failed_in_its_stage() {
            let is_new = run.state == RunState::Failed && seat.times[1] > Some(self.began_at);
            ensure!(!is_new, "{} is tried again by the apply in which it failed.", seat.member);
            let count = self.memory.retries.entry((id, seat.member.clone())).or_default();
            *count += 1;
            let most = config.max_retries as usize + usize::from(self.memory.is_answered);
            ensure!(*count <= most, "{} is tried too often.", seat.member);
        }
        self.promise(id, config, service);
        self.runs[id].stop_before_resume = (run.state == RunState::Stopped).then_some(None);
        self.runs[id].is_seen_moving = false;
        Ok(())
    }

    /// A start takes no stage ahead of a planned member of an earlier one, nor past a stage in
    /// which the plan showed every member as blocked.
    fn judge_order(&self, run: &Run, pass: &Pass, service: &Service) -> Result<(), Breach> {
        let Some(excused) = &pass.excused else { return Ok(()) };
        let is_ahead = |it: &&Seat| matches!(it.state, RunState::NotStarted | RunState::Failed);
        let stages = &pass.stages.stages;
        let has_work =
            |it: &Stage| run.seats.iter().filter(is_ahead).any(|seat| seat.stage == it.own.name);
        for stage in
            stages.iter().take(stages.iter().rposition(has_work).unwrap_or(0)).skip(run.stage)
        {
            let name = &stage.own.name;
            let own =
                || pass.roster.iter().filter(|it| stage_of(&pass.stages, it.1.1) == Some(name));
            let has_newcomer = self.shown.members.values().any(|it| it.0.place.stage == *name);
            ensure!(
                own().next().is_none()
                    || !own().all(|it| self.shown.blocked.contains(it.0))
                    || (pass.admits_newcomers && has_newcomer),
                "A run goes past the stage {name}, which has proved nothing."
            );
            let is_next =
                |member: &String| run.seats.iter().filter(is_ahead).any(|it| it.member == *member);
            let is_upgraded = |cluster: usize| match run.minor {
                Some(hop) => service.clusters[cluster].reached >= hop,
                None => pass.upgraded.contains_key(&(None, cluster)),
            };
            let is_proven = own().any(|(member, it)| {
                is_next(member) || is_upgraded(it.0) || excused.contains(member)
            });
            for (member, &(cluster, _)) in own().filter(|it| !excused.contains(it.0)) {
                let hops = self.shown.members.get(member).map_or(&[][..], |it| &it.1);
                let is_due = hops.contains(&run.update.version) && !is_upgraded(cluster);
                // One that came late and needs an earlier hop cannot join this run.
                let fits = run.minor.is_none_or(|to| to <= service.clusters[cluster].reached + 1);
                ensure!(
                    !is_due || is_next(member) || (is_proven && !fits),
                    "A later stage goes before {member}."
                );
            }
        }
        Ok(())
    }

    pub fn judge_approval(
        &mut self,
        id: usize,
        index: usize,
        opener: &Opener,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let (run, pass) = (&service.runs[id], self.memory.pass.expect("a request"));
        let (gate, own) = (&run.gates[index].name, &self.passes[pass]);
        ensure!(!config.is_paused && !config.is_import, "A pause or an import approves a gate.");
        if !own.passed_gates.contains(&(run.minor, identity(gate))) {
            let target = own.request.target(run.update.version);
            let is_it =
                |it: &GateAddress| it.display_name.as_deref().map(identity) == Some(identity(gate));
            let blocks = config.approvals.iter().filter(|it| {
                is_it(&it.item)
                    && (it.target == target
                        || (it.all_hops && it.target == own.request.last_target()))
            });
            let has_served = |key: &String| {
                let earlier = self.served.get(key).filter(|it| self.runs[**it].pass != pass);
                earlier.is_some_and(|it| self.has_trace(*it, config, service))
            };
            if *opener == Opener::HealthCheck {
                ensure!(
                    config.health_checks.iter().any(|it| is_it(&it.gate)),
                    "No check is on {gate}."
                );
                self.watch.judge_opening(gate, &self.upgraded_before(run, index, own))?;
            } else {
                let keys: Vec<_> = blocks.map(|it| &it.key).collect();
                ensure!(!keys.is_empty(), "Nothing approves the gate {gate}.");
                let fresh = keys.into_iter().find(|it| !has_served(it));
                let key = fresh.ok_or_else(|| {
                    format!("The approval of {gate} has served an earlier request.")
                })?;
                self.served.insert(key.clone(), id);
            }
        }
        if run.state.is_moving() {
            self.promise(id, config, service);
        }
        Ok(())
    }

    /// The clusters that a run has upgraded in its pass before a gate, with the end of each
    /// upgrade.
    fn upgraded_before(&self, run: &Run, gate: usize, pass: &Pass) -> Vec<(usize, i64)> {
        let at = &run.gates[gate].position;
        let index = |name: &str| run.strategy.stages.iter().position(|it| it.own.name == name);
        let before = run.seats.iter().filter(|it| {
            let is_planned = |shown: &(Assignment, Vec<_>)| {
                shown.0.cluster == cluster_id(it.cluster) && shown.1.contains(&run.update.version)
            };
            it.state == RunState::Completed
                && (index(&it.stage) < index(&at.stage)
                    || (it.stage == at.stage && at.timing == Timing::After))
                && self.shown.members.get(&it.member).is_some_and(is_planned)
                && pass.excused.as_ref().is_some_and(|all| !all.contains(&it.member))
        });
        before.map(|it| (it.cluster, it.times[1].expect("an end"))).collect()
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
            Fact::StoppedByPerson(id) if !self.runs[id].was_ever_ours => {}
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

    /// The first three invariants, at the moment when a cluster's upgrade begins.
    fn judge_upgrade(
        &self,
        id: usize,
        seat: &Seat,
        from: u8,
        service: &Service,
    ) -> Result<(), Breach> {
        let run = &service.runs[id];
        let RunNotes { pass, promise: Some(promise), .. } = &self.runs[id] else { return Ok(()) };
        let (pass, name) = (&self.passes[*pass], &seat.member);
        let place = Place { stage: seat.stage.clone(), group: Some(seat.group.into()) };
        let assignment = Assignment { cluster: cluster_id(seat.cluster), place };
        ensure!(promise.members.get(name) == Some(&assignment), "No plan showed this of {name}.");
        let is_first_plans = pass.roster.get(name) == Some(&(seat.cluster, seat.group));
        ensure!(
            is_first_plans || pass.admits_newcomers || pass.hidden.as_ref() == Some(name),
            "{name} came after the request."
        );
        ensure!(
            stage_of(&pass.stages, seat.group) == Some(&seat.stage),
            "{name} is out of its stage."
        );

        let todays_group = promise.roster.get(name).map_or(seat.group, |it| it.1);
        let added = gates_ahead(&promise.today, todays_group)
            .filter(|(at, _)| pass.stages.each_gate().all(|(own, _)| own != *at));
        for (at, gate) in gates_ahead(&pass.stages, seat.group).chain(added) {
            // The gates of a group, and the one before a stage, are only about its own clusters.
            let has_nobody = (at.group.is_some() || at.timing == Timing::Before)
                && pass.stages.each_gate().any(|(own, _)| own == at)
                && !run.seats.iter().any(|it| it.is_within(&at));
            let is_passed = pass.passed_gates.contains(&(run.minor, identity(gate)));
            ensure!(is_passed || has_nobody, "{name} starts while the gate {gate} is shut.");
        }

        ensure!(run.minor.is_none_or(|to| to >= from), "{name} is asked to go down from {from}.");
        ensure!(run.minor.is_none_or(|to| to <= from + 1), "{name} is asked to leap from {from}.");
        // Only their run tells of new node images.
        let has_trace = |(id, at): &&(usize, usize)| {
            let is_recorded = self.memory.runs.contains(id) && *at <= self.runs[*id].recorded_until;
            run.minor.is_some() || !service.runs[*id].is_deleted || is_recorded
        };
        let earlier = pass.upgraded.get(&(run.minor, seat.cluster)).filter(has_trace);
        ensure!(earlier.is_none(), "{name} is upgraded twice.");
        Ok(())
    }

    /// The fourth invariant.
    pub fn judge_progress(&self, contract: &Contract, service: &Service) -> Result<(), Breach> {
        for (name, member) in contract.members.iter().filter(|(_, it)| it.done > 0) {
            let hop = contract.hops[member.hops[member.done - 1]].update.version;
            let index: usize = member.assignment.cluster.name().parse().expect("a cluster");
            let is_true = match hop {
                Some(hop) => version(service.clusters[index].reached) >= hop,
                None => self.passes.iter().any(|it| it.upgraded.contains_key(&(None, index))),
            };
            ensure!(is_true, "{name} counts as upgraded, and no such upgrade has succeeded.");
        }
        Ok(())
    }

    /// Stopping always works, and a completed request has left out nobody without a cause.
    pub fn judge_end(
        &self,
        step: &Step,
        contract: &Contract,
        config: &Config,
        service: &Service,
    ) -> Result<(), Breach> {
        let pass = self.memory.pass.map(|pass| &self.passes[pass]);
        let reverts = |it: &Pass| it.is_revert && Some(&it.request) == config.request.as_ref();
        if config.is_paused || (pass.is_some_and(reverts) && !config.is_import) {
            let is_own = |id: &usize| self.has_trace(*id, config, service);
            let moving =
                service.existing().filter(is_own).find(|id| service.runs[*id].state.is_moving());
            ensure!(moving.is_none(), "A pause, a revert or a destroy leaves a run moving.");
        }
        let own = contract
            .current_run()
            .and_then(|it| service.find(&it.name))
            .map(|id| &service.runs[id]);
        let goes_on = own.is_some_and(|it| it.state == RunState::Running);
        let has_left =
            matches!(step, Step::Done(Rest::Running | Rest::Frozen(_))) && !config.is_import;
        ensure!(
            !(goes_on && has_left && watch::is_freeze_near(config, service)),
            "A run goes on into a freeze."
        );
        let pass = pass.filter(|_| *step == Step::Done(Rest::Completed));
        let Some((pass, excused)) = pass.and_then(|it| Some((it, it.excused.as_ref()?))) else {
            return Ok(());
        };
        for (name, (cluster, _)) in pass.roster.iter().filter(|(it, _)| !excused.contains(*it)) {
            let is_upgraded = match pass.request.version {
                Some(target) => version(service.clusters[*cluster].reached) >= target,
                None => pass.upgraded.contains_key(&(None, *cluster)),
            };
            let why = contract.skipped().get(name).copied().cloned();
            ensure!(is_upgraded, "The request has completed without {name}: {why:?}.");
        }
        Ok(())
    }
}

/// Which gate of the configuration a run's gate stands for.
fn identity(name: &str) -> String {
    name.chars().take(2).collect()
}

/// The members that a new request may leave out from the start.
fn unfit(service: &Service, roster: &Roster) -> BTreeSet<String> {
    let is_fit = |name: &String| {
        let seen = roster.get(name).filter(|seen| service.members.get(name) == Some(seen));
        seen.map(|seen| &service.clusters[seen.0]).is_some_and(|it| {
            !(it.is_off
                || it.is_locked
                || it.is_deleted
                || it.is_broken
                || it.has_failed
                || it.is_upgrading)
        })
    };
    roster.keys().chain(service.members.keys()).filter(|name| !is_fit(name)).cloned().collect()
}

/// The gates that stages have ahead of a group's clusters, each with its name.
fn gates_ahead<'a>(
    stages: &'a Strategy,
    group: &'a str,
) -> impl Iterator<Item = (Position, &'a str)> {
    let index = |name: &str| stages.stages.iter().position(|it| it.own.name == name);
    let own = stage_of(stages, group).and_then(index);
    let is_ahead = move |at: &Position| match index(&at.stage).cmp(&own) {
        std::cmp::Ordering::Equal => {
            at.timing == Timing::Before && at.group.as_deref().is_none_or(|it| it == group)
        }
        order => order.is_lt(),
    };
    let gates = stages.each_gate().filter(move |(at, _)| is_ahead(at));
    gates.map(|(at, rule)| (at, rule.display_name.as_deref().unwrap_or_default()))
}
