//! A small hub with one placement. A run gives one member its snapshot at a time, and that member
//! is available a tick later.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use model_test::fleet::engine::NewRun;
use model_test::fleet::rollout::{Position, Strategy, Timing};
use model_test::fleet::run::{self, RunSummary};

use crate::history::{Event, Setting};
use crate::watch::Signals;
use crate::world::{TICK_SECONDS, member_name};

const GROUPS: [&str; 3] = ["a", "b", "c"];
const SNAPSHOT_DELAY: i64 = 15;
const SNAPSHOTS_KEPT: usize = 3;
const STUCK_AFTER: i64 = 300;
pub const MAX_REMOVALS: usize = 1;

#[derive(Default)]
pub struct Hub {
    pub now: i64,
    pub members: BTreeMap<String, Member>,
    /// Each stage takes the members whose label names one of its groups.
    pub strategy: Strategy,
    pub objects: Objects,
    pub snapshots: BTreeMap<u32, Snapshot>,
    /// Deleted ones too. A run's index is its id.
    pub runs: Vec<Run>,
    pub facts: Vec<Fact>,
    pub signals: Signals,
    clusters: usize,
}

/// One version of the placed objects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Objects {
    pub serial: usize,
    pub is_broken: bool,
}

pub struct Snapshot {
    pub objects: Objects,
    pub created_at: i64,
    pub outdated_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub cluster: usize,
    pub group: &'static str,
    pub is_picked: bool,
    /// Whether the placement has picked it, and no run has taken it off since.
    pub is_bound: bool,
    /// With the index of the snapshot, and the time.
    pub given: Option<(u32, Objects, i64)>,
    pub is_broken: bool,
}

pub struct Run {
    pub new: NewRun,
    pub strategy: Strategy,
    pub snapshot: Option<(u32, Objects)>,
    pub seats: Vec<Seat>,
    pub removals: BTreeSet<String>,
    pub gates: BTreeMap<Position, Gate>,
    /// As in its `spec`.
    pub state: &'static str,
    pub stopped_by_us_at: Option<usize>,
    /// Whether it has succeeded, once it has ended.
    pub end: Option<bool>,
    pub is_refused: bool,
    pub is_stuck: bool,
    pub is_deleted: bool,
    pub created_at: i64,
    pub generation: usize,
    pub version: usize,
    pub read: OnceCell<(run::Run, RunSummary)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    pub member: String,
    pub stage: String,
    pub times: [Option<i64>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gate {
    Shut,
    Open,
    Passed,
}

/// Each names a run by its id.
#[derive(Debug)]
pub enum Fact {
    /// A member, with its cluster, gets other objects than it had.
    Given(usize, Seat, usize),
    /// They are available on this cluster.
    Succeeded(usize, usize),
    Removed(usize, String),
    StoppedByPerson(usize),
    StartedByPerson(usize),
}

impl Hub {
    pub fn new(setting: &Setting, strategy: Strategy) -> Self {
        let mut new = Self { strategy, ..Self::default() };
        (0..setting.minors.len()).for_each(|member| new.happen(&Event::Join(member, 0)));
        new
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.runs.iter().position(|run| run.new.name == name && !run.is_deleted)
    }

    /// The ids of the runs that exist, newest first.
    pub fn existing(&self) -> impl Iterator<Item = usize> {
        (0..self.runs.len()).rev().filter(|id| !self.runs[*id].is_deleted)
    }

    pub fn leaving(&self) -> BTreeSet<String> {
        self.members
            .iter()
            .filter(|(_, it)| it.is_bound && !it.is_picked)
            .map(|it| it.0.clone())
            .collect()
    }

    /// The events of an upgrade's histories stand for what is most like them on a hub.
    pub fn happen(&mut self, event: &Event) {
        let run = |nth| self.existing().nth(nth);
        match *event {
            Event::Tick => {
                self.now += TICK_SECONDS;
                (0..self.runs.len()).for_each(|id| self.reconcile(id));
            }
            Event::Outage => self.signals.has_outage ^= true,
            Event::Lock(_) => self.objects.serial += 1,
            Event::RemoveGates(_) => {
                for at in Vec::from_iter(self.strategy.gates().map(|it| it.0)) {
                    self.strategy.gates_at_mut(&at).into_iter().for_each(Vec::clear);
                }
            }
            Event::Stop(nth) if let Some(id) = run(nth).filter(|id| self.runs[*id].is_moving()) => {
                self.facts.push(Fact::StoppedByPerson(id));
                self.set_state(id, "Stop");
            }
            Event::Start(nth)
                if let Some(id) = run(nth).filter(|id| self.runs[*id].can_start()) =>
            {
                self.facts.push(Fact::StartedByPerson(id));
                self.set_state(id, "Run");
            }
            Event::Approve(nth) if let Some(id) = run(nth) => {
                let open = self.runs[id].open_gate().cloned();
                open.into_iter().for_each(|at| self.approve(id, &at));
            }
            Event::Delete(nth) if let Some(id) = run(nth) => self.runs[id].is_deleted = true,
            Event::Join(member, _) => {
                let (cluster, group) = (self.clusters, GROUPS[member % GROUPS.len()]);
                let new = Member {
                    cluster,
                    group,
                    is_picked: true,
                    is_bound: true,
                    given: None,
                    is_broken: false,
                };
                self.members.insert(member_name(member), new);
                self.clusters += 1;
            }
            Event::Leave(member) => _ = self.members.remove(&member_name(member)),
            Event::Move(member, _)
            | Event::Break(member)
            | Event::Mend(member)
            | Event::SwitchOff(member)
            | Event::Alert(member) => {
                let Some(it) = self.members.get_mut(&member_name(member)) else { return };
                match event {
                    Event::Move(_, group) => it.group = GROUPS[*group],
                    Event::Break(_) => it.is_broken = true,
                    Event::Mend(_) => {
                        (it.is_broken, it.is_picked, it.is_bound) = (false, true, true)
                    }
                    Event::SwitchOff(_) => it.is_picked = false,
                    _ => self.signals.toggle_alert(it.cluster, self.now),
                }
            }
            _ => {}
        }
    }

    /// The run takes the members and the stages that the hub has now.
    pub fn write(&mut self, new: &NewRun) -> bool {
        if self.find(&new.name).is_some() {
            return false;
        }
        self.now += if new.notes.as_ref().is_some_and(|it| it.is_repeat) { 5 } else { 1 };
        let index = new.update.snapshot.unwrap_or_else(|| self.take_snapshot());
        let snapshot = self.snapshots.get(&index).map(|it| (index, it.objects));
        let (seats, removals) = (self.deal(&self.strategy), self.leaving());
        self.runs.push(Run {
            new: new.clone(),
            strategy: self.strategy.clone(),
            is_refused: snapshot.is_none() || (seats.is_empty() && removals.is_empty()),
            gates: self.strategy.gates().map(|(at, _)| (at, Gate::Shut)).collect(),
            snapshot,
            seats,
            removals,
            state: "Initialize",
            stopped_by_us_at: None,
            end: None,
            is_stuck: false,
            is_deleted: false,
            created_at: self.now,
            generation: 1,
            version: self.runs.len() * 10_000,
            read: OnceCell::new(),
        });
        true
    }

    fn take_snapshot(&mut self) -> u32 {
        let mut index = 0;
        if let Some((&latest, snapshot)) = self.snapshots.iter_mut().next_back() {
            if snapshot.objects == self.objects
                || self.now < *snapshot.outdated_at.get_or_insert(self.now) + SNAPSHOT_DELAY
            {
                return latest;
            }
            index = latest + 1;
        }
        self.snapshots.insert(
            index,
            Snapshot { objects: self.objects, created_at: self.now, outdated_at: None },
        );
        self.snapshots.retain(|other, _| (index - other) < SNAPSHOTS_KEPT as u32);
        index
    }

    fn deal(&self, strategy: &Strategy) -> Vec<Seat> {
        let seats = strategy.stages.iter().flat_map(|stage| {
            let own = self.members.iter().filter(|(_, it)| {
                it.is_picked && stage.groups.iter().any(|own| own.name == it.group)
            });
            own.map(|(name, _)| Seat {
                member: name.clone(),
                stage: stage.own.name.clone(),
                times: [None; 2],
            })
        });
        seats.collect()
    }

    pub fn set_state(&mut self, id: usize, state: &'static str) {
        (self.runs[id].state, self.runs[id].generation) = (state, self.runs[id].generation + 1);
        self.runs[id].touch();
        self.reconcile(id);
    }

    pub fn approve(&mut self, id: usize, at: &Position) {
        self.runs[id].gates.insert(at.clone(), Gate::Passed);
        self.runs[id].touch();
        self.reconcile(id);
    }

    fn reconcile(&mut self, id: usize) {
        if self.runs[id].is_deleted || !self.runs[id].is_moving() {
            return;
        }
        let (today, leaving) = (self.deal(&self.runs[id].strategy), self.leaving());
        let run = &mut self.runs[id];
        run.touch();
        let place = |it: &Seat| (it.member.clone(), it.stage.clone());
        if !today.iter().map(place).eq(run.seats.iter().map(place))
            || !leaving.is_subset(&run.removals)
        {
            run.end = Some(false);
            return;
        }
        for stage in Vec::from_iter(run.strategy.stages.iter().map(|it| it.own.name.clone())) {
            // A stage with no member is skipped with its gates.
            let seats = Vec::from_iter(
                (0..self.runs[id].seats.len()).filter(|it| self.runs[id].seats[*it].stage == stage),
            );
            let is_through = seats.is_empty()
                || (self.runs[id].passes(&stage, Timing::Before)
                    && seats.into_iter().all(|seat| self.release(id, seat))
                    && self.runs[id].passes(&stage, Timing::After));
            if !is_through {
                return;
            }
        }
        for name in leaving {
            let member = self.members.get_mut(&name).expect("a member");
            (member.is_bound, member.given) = (false, None);
            self.facts.push(Fact::Removed(id, name));
        }
        self.runs[id].end = Some(true);
    }

    /// Whether the member has the run's snapshot, and it is available there.
    fn release(&mut self, id: usize, index: usize) -> bool {
        let run = &mut self.runs[id];
        let (seat, (snapshot, objects)) =
            (&mut run.seats[index], run.snapshot.expect("a snapshot"));
        let member = self.members.get_mut(&seat.member).expect("a member");
        let has_it = member.given.is_some_and(|it| it.0 == snapshot);
        match seat.times {
            [_, Some(_)] => return true,
            [None, _] if !has_it => {
                member.given = Some((snapshot, objects, self.now));
                self.facts.push(Fact::Given(id, seat.clone(), member.cluster));
            }
            [Some(_), _] if !has_it => {
                run.end = Some(false);
                return false;
            }
            _ => {}
        }
        let started = *seat.times[0].get_or_insert(self.now);
        let is_available = !objects.is_broken
            && !member.is_broken
            && member.given.is_some_and(|it| it.2 < self.now);
        run.is_stuck = !is_available && self.now - started > STUCK_AFTER;
        if is_available {
            seat.times[1] = Some(self.now);
            self.facts.push(Fact::Succeeded(id, member.cluster));
        }
        is_available
    }
}

impl Run {
    pub fn is_moving(&self) -> bool {
        self.state == "Run" && self.end.is_none() && !self.is_refused
    }

    pub fn can_start(&self) -> bool {
        self.state != "Run" && self.end.is_none() && !self.is_refused
    }

    pub fn has_started(&self) -> bool {
        self.state != "Initialize"
    }

    pub fn open_gate(&self) -> Option<&Position> {
        self.gates.iter().find(|it| *it.1 == Gate::Open).map(|it| it.0)
    }

    fn touch(&mut self) {
        self.version += 1;
        self.read.take();
    }

    /// Opens the gate at one place, and tells whether the run may go past it.
    fn passes(&mut self, stage: &str, timing: Timing) -> bool {
        let gate = self.gates.get_mut(&Position { stage: stage.to_owned(), group: None, timing });
        gate.filter(|it| **it != Gate::Passed).map(|it| *it = Gate::Open).is_none()
    }
}
