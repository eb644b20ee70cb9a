//! A small Fleet Manager. It upgrades one cluster of a group at a time, and each takes one tick.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use model_test::fleet::engine::NewRun;
use model_test::fleet::rollout::{Position, Strategy, Timing};
use model_test::fleet::run::{self, ClusterUpdate, RunSummary, Skip, SkipKind, State};

use crate::commit::version;
use crate::history::{Event, NEWEST, OLDEST, Readings, Setting};
use crate::watch::Signals;
use crate::world::{TICK_SECONDS, member_name};

const GROUPS: [&str; 3] = ["a", "b", "c"];

pub struct Service {
    pub now: i64,
    pub clusters: Vec<Cluster>,
    pub members: Roster,
    pub strategy: Strategy,
    /// Deleted ones too. A run's index is its id.
    pub runs: Vec<Run>,
    /// What has happened since the oracle last looked.
    pub facts: Vec<Fact>,
    pub signals: Signals,
    readings: Readings,
}

/// By name, each member's cluster and group.
pub type Roster = BTreeMap<String, (usize, &'static str)>;

#[derive(Default)]
pub struct Cluster {
    /// The minor version that AKS shows, which it does as soon as an upgrade begins.
    pub shown: u8,
    /// That of its last upgrade that succeeded.
    pub reached: u8,
    pub is_upgrading: bool,
    pub has_failed: bool,
    pub is_broken: bool,
    pub is_off: bool,
    pub is_deleted: bool,
    pub is_locked: bool,
}

pub struct Run {
    pub name: String,
    pub update: ClusterUpdate,
    pub minor: Option<u8>,
    pub strategy: Strategy,
    pub seats: Vec<Seat>,
    pub gates: Vec<Gate>,
    pub skipped_stages: BTreeSet<String>,
    /// How many stages are behind it.
    pub stage: usize,
    pub state: State,
    pub times: [Option<i64>; 2],
    pub etag: usize,
    pub is_deleted: bool,
    /// The state in which it comes to rest once its upgrades have ended.
    halt: Option<State>,
    pub read: OnceCell<(run::Run, RunSummary)>,
}

#[derive(Clone, Debug)]
pub struct Seat {
    pub member: String,
    pub cluster: usize,
    pub stage: String,
    pub group: &'static str,
    pub state: State,
    pub times: [Option<i64>; 2],
    /// AKS has not begun on it, and it fails at the next tick.
    is_refused: bool,
}

pub struct Gate {
    pub position: Position,
    pub name: String,
    pub state: State,
}

/// Each names a run by its id.
#[derive(Debug)]
pub enum Fact {
    /// With the version that the cluster showed.
    Began(usize, Seat, u8),
    Succeeded(usize, usize),
    /// A gate with this name no longer holds the run.
    Passed(usize, String),
    StoppedByPerson(usize),
    /// With the state that it was in.
    StartedByPerson(usize, State),
    DeletedByPerson(usize),
    /// Something has happened to this member for which an upgrade may leave it out.
    Disturbed(String),
}

impl Service {
    pub fn new(setting: &Setting, strategy: Strategy) -> Self {
        let (clusters, members, runs, facts) = Default::default();
        let mut new = Self {
            now: 0,
            clusters,
            members,
            strategy,
            runs,
            facts,
            signals: Signals::default(),
            readings: setting.readings,
        };
        for (member, minor) in setting.minors.iter().enumerate() {
            new.happen(&Event::Join(member, *minor));
        }
        new.facts.clear();
        new
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.runs.iter().position(|run| run.name == name && !run.is_deleted)
    }

    /// The ids of the runs that exist, newest first.
    pub fn existing(&self) -> impl Iterator<Item = usize> {
        (0..self.runs.len()).rev().filter(|id| !self.runs[*id].is_deleted)
    }

    /// It moves with each change to a run or a lock, of which a refresh keeps no record.
    pub fn unrecorded_changes(&self) -> (usize, usize) {
        let runs = self.runs.iter().map(|run| 1 + run.etag + usize::from(run.is_deleted));
        (runs.sum(), self.clusters.iter().filter(|it| it.is_locked).count())
    }

    pub fn happen(&mut self, event: &Event) {
        match *event {
            Event::Tick => self.tick(),
            Event::Outage => self.signals.has_outage ^= true,
            Event::Alert(member) => {
                let Some(&(cluster, _)) = self.members.get(&member_name(member)) else { return };
                self.signals.toggle_alert(cluster, self.now);
            }
            Event::Stop(nth)
            | Event::Start(nth)
            | Event::Approve(nth)
            | Event::RemoveGates(nth)
            | Event::Retarget(nth, _)
            | Event::Skip(nth, _)
            | Event::Delete(nth) => {
                let id = self.existing().nth(nth);
                id.into_iter().for_each(|id| self.in_portal(id, event));
            }
            Event::Join(member, _)
            | Event::Leave(member)
            | Event::Move(member, _)
            | Event::Break(member)
            | Event::Mend(member)
            | Event::SwitchOff(member)
            | Event::Lock(member)
            | Event::DeleteCluster(member) => self.disturb(member, event),
        }
    }

    fn in_portal(&mut self, id: usize, event: &Event) {
        match *event {
            Event::Stop(_) if self.stop(id) => self.facts.push(Fact::StoppedByPerson(id)),
            Event::Start(_) if self.runs[id].state.needs_start() => {
                self.facts.push(Fact::StartedByPerson(id, self.runs[id].state.clone()));
                self.start(id);
            }
            Event::RemoveGates(_) if self.runs[id].state == State::NotStarted => {
                let run = &mut self.runs[id];
                for gate in run.gates.drain(..) {
                    run.strategy.gates_at_mut(&gate.position).into_iter().for_each(Vec::clear);
                }
                self.advance(id);
            }
            Event::Retarget(_, minor) if self.runs[id].state == State::NotStarted => {
                let run = &mut self.runs[id];
                run.update = ClusterUpdate::new("Full", Some(version(minor)), None);
                run.minor = Some(minor);
                self.advance(id);
            }
            Event::Approve(_) => {
                let open = self.runs[id].gates.iter().position(|it| it.state == State::Pending);
                open.into_iter().for_each(|gate| _ = self.approve(id, gate));
            }
            Event::Skip(_, member) => {
                self.facts.push(Fact::Disturbed(member_name(member)));
                self.skip(id, &[Skip::new(SkipKind::Member, &member_name(member))]);
            }
            Event::Delete(_) => {
                self.runs[id].is_deleted = true;
                self.facts.push(Fact::DeletedByPerson(id));
            }
            _ => {}
        }
    }

    fn disturb(&mut self, member: usize, event: &Event) {
        let name = member_name(member);
        self.facts.push(Fact::Disturbed(name.clone()));
        match (event, self.members.get_mut(&name)) {
            (&Event::Join(_, minor), _) => {
                self.members.insert(name, (self.clusters.len(), GROUPS[member % GROUPS.len()]));
                self.clusters.push(Cluster { shown: minor, reached: minor, ..Cluster::default() });
            }
            (Event::Leave(_), _) => _ = self.members.remove(&name),
            (Event::Move(_, group), Some(it)) => it.1 = GROUPS[*group],
            (Event::Break(_), Some(it)) => self.clusters[it.0].is_broken = true,
            (Event::Mend(_), Some(it)) => self.clusters[it.0].mend(),
            (Event::Lock(_), Some(it)) => self.clusters[it.0].is_locked = true,
            (Event::SwitchOff(_), Some(it)) => {
                self.clusters[it.0].is_off |= !self.clusters[it.0].is_upgrading;
            }
            (Event::DeleteCluster(_), Some(it)) => self.clusters[it.0].is_deleted = true,
            _ => {}
        }
    }

    /// An upgrade goes on even if its run is deleted.
    fn tick(&mut self) {
        self.now += TICK_SECONDS;
        let busy = |id: &usize| self.runs[*id].seats.iter().any(Seat::is_running);
        let busy: Vec<_> = (0..self.runs.len()).filter(busy).collect();
        for &id in &busy {
            for seat in self.runs[id].seats.iter_mut().filter(|it| it.is_running()) {
                let cluster = &mut self.clusters[seat.cluster];
                let fails = seat.is_refused || cluster.is_broken || cluster.is_deleted;
                seat.state = if fails { State::Failed } else { State::Completed };
                seat.times[1] = Some(self.now);
                if !seat.is_refused {
                    (cluster.is_upgrading, cluster.has_failed) = (false, fails);
                }
                if !fails {
                    cluster.reached = cluster.shown;
                    self.facts.push(Fact::Succeeded(id, seat.cluster));
                }
            }
        }
        busy.into_iter().for_each(|id| self.advance(id));
    }

    /// The run takes the members that the fleet has now.
    pub fn write(&mut self, NewRun { name, update, strategy, .. }: &NewRun) -> bool {
        if self.find(name).is_some() {
            return false;
        }
        let seat = |(member, &(cluster, group)): (&String, &(usize, &'static str))| {
            let stage = stage_of(strategy, group)?.to_owned();
            let (member, state, times) = (member.clone(), State::NotStarted, [None; 2]);
            Some(Seat { member, cluster, stage, group, state, times, is_refused: false })
        };
        let seats: Vec<_> = self.members.iter().filter_map(seat).collect();
        let gates = strategy.each_gate().map(|(position, rule)| {
            let name = rule.display_name.clone().unwrap_or_default();
            let is_empty = !seats.iter().any(|it| it.is_within(&position));
            // What an empty stage or group does with its gates is not known. This is the worse.
            let state = if is_empty { State::Skipped } else { State::NotStarted };
            Gate { position, name, state }
        });
        self.runs.push(Run {
            name: name.clone(),
            update: update.clone(),
            minor: (OLDEST..=NEWEST).find(|it| Some(version(*it)) == update.version),
            strategy: strategy.clone(),
            gates: gates.collect(),
            seats,
            skipped_stages: BTreeSet::new(),
            stage: 0,
            state: State::NotStarted,
            times: [None; 2],
            etag: self.runs.len() * 10_000,
            is_deleted: false,
            halt: None,
            read: OnceCell::new(),
        });
        true
    }

    pub fn start(&mut self, id: usize) -> bool {
        let run = &mut self.runs[id];
        if !run.state.needs_start() {
            return false;
        }
        let stage = run.strategy.stages.get(run.stage).map(|it| &it.own.name);
        for seat in run.seats.iter_mut().filter(|it| it.state == State::Failed) {
            if Some(&seat.stage) == stage {
                (seat.state, seat.times) = (State::NotStarted, [None; 2]);
            }
        }
        self.now += 1;
        (run.state, run.times) = (State::Running, [run.times[0].or(Some(self.now)), None]);
        self.advance(id);
        true
    }

    pub fn stop(&mut self, id: usize) -> bool {
        let is_moving = self.runs[id].state.is_moving();
        if is_moving {
            self.runs[id].halt = Some(State::Stopped);
            self.advance(id);
        }
        is_moving
    }

    pub fn approve(&mut self, id: usize, gate: usize) -> bool {
        let run = &mut self.runs[id];
        let is_open = run.gates[gate].state == State::Pending && run.state.is_moving();
        if is_open {
            run.gates[gate].state = State::Completed;
            self.facts.push(Fact::Passed(id, run.gates[gate].name.clone()));
            self.advance(id);
        }
        is_open
    }

    /// It takes all the skips or none.
    pub fn skip(&mut self, id: usize, skips: &[Skip]) -> bool {
        let run = &mut self.runs[id];
        let can_skip = |skip: &Skip| match skip.kind {
            SkipKind::Member => run.seats.iter().any(|it| {
                it.member == skip.name && !it.is_running() && it.state != State::Completed
            }),
            _ => run.strategy.stages.iter().skip(run.stage).any(|it| it.own.name == skip.name),
        };
        let has_halted = matches!(run.state, State::Stopped | State::Failed);
        if !skips.iter().all(can_skip)
            || run.state.has_ended()
            || (has_halted && self.readings.refuses_skip_when_halted)
        {
            return false;
        }
        for Skip { kind, name } in skips {
            let is_stage = *kind == SkipKind::Stage;
            let named = |it: &&mut Seat| *name == *if is_stage { &it.stage } else { &it.member };
            for seat in run.seats.iter_mut().filter(named) {
                if matches!(seat.state, State::NotStarted | State::Failed) {
                    seat.state = State::Skipped;
                }
            }
            if is_stage {
                run.skipped_stages.insert(name.clone());
                let gates = run.gates.iter_mut().filter(|it| it.position.stage == *name);
                gates.filter(|it| !it.state.has_ended()).for_each(|it| it.state = State::Skipped);
            }
        }
        self.advance(id);
        true
    }

    /// Takes a run that has changed as far as it goes.
    fn advance(&mut self, id: usize) {
        let run = &mut self.runs[id];
        run.etag += 1;
        run.read.take();
        while self.runs[id].state.is_moving() && self.runs[id].halt.is_none() {
            if self.runs[id].is_deleted || !self.finish_stage(id) {
                break;
            }
            self.runs[id].stage += 1;
        }
        let run = &mut self.runs[id];
        let is_upgrading = run.seats.iter().any(Seat::is_running);
        run.state = match (run.halt.take_if(|_| !is_upgrading), &run.halt) {
            (Some(rest), _) => rest,
            (None, Some(_)) => State::Stopping,
            _ if !run.state.is_moving() => return,
            _ if is_upgrading => State::Running,
            _ => State::Pending,
        };
        if matches!(run.state, State::Failed | State::Completed) {
            run.times[1] = Some(self.now);
        }
    }

    /// Whether the run's present stage is done, after all that can begin in it has begun.
    fn finish_stage(&mut self, id: usize) -> bool {
        let run = &mut self.runs[id];
        let Some(stage) = run.strategy.stages.get(run.stage) else {
            run.halt = Some(State::Completed);
            return false;
        };
        let (name, tolerates) = (stage.own.name.clone(), stage.own.max_allowed_failures.is_some());
        if !tolerates && run.seats.iter().any(|it| it.stage == name && it.state == State::Failed) {
            run.halt = Some(State::Failed);
            return false;
        }
        if !run.passes(&name, None, Timing::Before) {
            return false;
        }
        let mut is_done = true;
        for group in GROUPS {
            let is_own = |it: &Seat| it.stage == name && it.group == group;
            let is_through = self.runs[id].passes(&name, Some(group), Timing::Before);
            for index in 0..self.runs[id].seats.len() {
                let seats = &self.runs[id].seats;
                let is_free = is_through && !seats.iter().any(|it| is_own(it) && it.is_running());
                if is_free && is_own(&seats[index]) && seats[index].state == State::NotStarted {
                    self.launch(id, index);
                }
            }
            is_done &= is_through;
            is_done &= !self.runs[id].seats.iter().any(|it| is_own(it) && it.is_running());
        }
        is_done && self.runs[id].passes(&name, None, Timing::After)
    }

    fn launch(&mut self, id: usize, index: usize) {
        let run = &mut self.runs[id];
        let seat = &mut run.seats[index];
        let cluster = &mut self.clusters[seat.cluster];
        let needs_repair = cluster.has_failed && !self.readings.skips_failed_clusters;
        if run.minor == Some(cluster.shown) && !needs_repair && !cluster.is_upgrading {
            seat.state = State::Skipped;
            return;
        }
        let (from, to) = (cluster.shown, run.minor.unwrap_or(cluster.shown));
        let is_fit =
            !cluster.is_deleted && !cluster.is_off && !cluster.is_locked && !cluster.is_upgrading;
        seat.is_refused = !is_fit || !(from..=from + 1).contains(&to);
        (seat.state, seat.times) = (State::Running, [Some(self.now), None]);
        if !seat.is_refused {
            (cluster.shown, cluster.is_upgrading) = (to, true);
        }
        self.facts.push(Fact::Began(id, seat.clone(), from));
    }
}

impl Cluster {
    pub fn mend(&mut self) {
        (self.is_broken, self.is_off, self.is_locked) = (false, false, false);
    }
}

impl Run {
    /// The seats that a start tries again.
    pub fn failed_in_its_stage(&self) -> impl Iterator<Item = &Seat> {
        let stage = self.strategy.stages.get(self.stage).map(|it| &it.own.name);
        self.seats.iter().filter(move |it| it.state == State::Failed && Some(&it.stage) == stage)
    }

    /// Opens the gates at one place, and tells whether none of them holds the run.
    fn passes(&mut self, stage: &str, group: Option<&str>, timing: Timing) -> bool {
        let is_here = |Gate { position, state, .. }: &&mut Gate| {
            (&*position.stage, position.group.as_deref(), position.timing) == (stage, group, timing)
                && !state.has_ended()
        };
        self.gates.iter_mut().filter(is_here).map(|it| it.state = State::Pending).count() == 0
    }
}

impl Seat {
    pub fn is_running(&self) -> bool {
        self.state == State::Running
    }

    pub fn is_within(&self, scope: &Position) -> bool {
        self.stage == scope.stage && scope.group.as_deref().is_none_or(|it| it == self.group)
    }
}

pub fn stage_of<'a>(strategy: &'a Strategy, group: &str) -> Option<&'a str> {
    let mut stages = strategy.stages.iter();
    stages.find(|it| it.groups.iter().any(|it| it.name == group)).map(|it| &*it.own.name)
}
