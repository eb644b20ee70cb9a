//! The current hop of a contract beside its run: whom it may reach now, and what it must skip.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::approval::Opener;
use super::config::Config;
use super::contract::{Cause, Contract, Hop, Participant, RunRecord};
use super::snapshot::{Fleet, Snapshot};
use super::step::{Overlap, Step};
use crate::fleet::run::{Gate, Run, RunMember, Skip, SkipKind, Standing, State};
use crate::fleet::upgrade::Blocker;

pub(super) struct View<'a> {
    pub contract: &'a Contract,
    pub config: &'a Config,
    pub snapshot: &'a Snapshot,
    pub index: usize,
    pub hop: &'a Hop,
    pub record: Option<&'a RunRecord>,
    pub run: Option<&'a Run>,
    /// The `skip` blocks that count for this hop.
    pub skips: BTreeSet<&'a Skip>,
}

impl<'a> View<'a> {
    /// `None` once every hop has ended.
    pub fn new(contract: &'a Contract, config: &'a Config, snapshot: &'a Snapshot) -> Option<Self> {
        let (index, hop) = contract.current()?;
        let record = hop.runs.last();
        let run = record.filter(|it| !it.is_deleted).and_then(|it| snapshot.run(&it.name));
        let skips =
            config.skips.iter().filter(contract.counts_for(hop)).map(|it| &it.item).collect();
        Some(Self { contract, config, snapshot, index, hop, record, run, skips })
    }

    pub fn run_name(&self) -> String {
        self.record.map(|it| it.name.clone()).unwrap_or_default()
    }

    /// The first stage in which no cluster is upgraded because they are blocked, unless a `skip`
    /// names it. A canary that did not run has proved nothing.
    pub fn unproven_stage(&self) -> Option<&'a str> {
        let Contract { members, strategy, blocked_stages, proven_stages, .. } = self.contract;
        let mut blocked: BTreeSet<_> = blocked_stages.iter().map(String::as_str).collect();
        let mut proven: BTreeSet<_> = proven_stages.iter().map(String::as_str).collect();
        for member in members.values() {
            match member.dropped.as_ref().filter(|_| !member.has_made(self.index)) {
                None => proven.insert(member.stage()),
                Some(Cause::Blocked(_) | Cause::Moved | Cause::Unrepaired) => {
                    blocked.insert(member.stage())
                }
                Some(_) => false,
            };
        }
        strategy.stages.iter().map(|stage| stage.own.name.as_str()).find(|stage| {
            blocked.contains(stage)
                && !proven.contains(stage)
                && !self.skips.contains(&Skip::new(SkipKind::Stage, stage))
        })
    }

    /// The open members that wait behind an unproven stage.
    pub fn held(&self) -> BTreeSet<String> {
        let Some(unproven) = self.unproven_stage() else { return BTreeSet::new() };
        let order = self.contract.strategy.order();
        let open = self.contract.open_in(self.index);
        let later = open.filter(|(_, it)| order.of_stage(it.stage()) > order.of_stage(unproven));
        later.map(|(name, _)| name.clone()).collect()
    }

    /// The members that may be upgraded now.
    pub fn wanted(&self) -> BTreeMap<&'a String, &'a Participant> {
        let held = self.held();
        self.contract.open_in(self.index).filter(|(name, _)| !held.contains(*name)).collect()
    }

    /// Whether the present run is the one that upgrades this member.
    fn is_in_run(&self, name: &str) -> bool {
        self.contract.members.get(name).is_some_and(|it| it.is_open_in(self.index))
            && self.record.is_some_and(|it| !it.withheld.contains(name))
    }

    /// The members that the run would begin on if it went on. A resume tries failed ones again.
    fn ahead(run: &Run) -> impl Iterator<Item = &RunMember> {
        let is_ahead = |it: &&RunMember| match it.state {
            State::Failed => run.state().needs_start(),
            _ => !it.state.has_ended() && !it.is_upgrading(),
        };
        run.members().iter().filter(is_ahead)
    }

    /// The members that must leave the request, and why.
    pub fn drops(&self, fleet: &Fleet) -> BTreeMap<String, Cause> {
        let live = self.run.filter(|run| !run.state().has_ended());
        let mut in_run = BTreeMap::<_, Vec<_>>::new();
        for member in self.run.iter().flat_map(|run| run.members()) {
            in_run.entry(&member.name).or_default().push(member);
        }
        let places = self.contract.strategy.places(&fleet.members);
        let cause = |name: &String, it: &Participant| {
            let seats = in_run.get(name).map_or(&[][..], Vec::as_slice);
            let is_in_place = match live.filter(|_| self.is_in_run(name)) {
                Some(_) => !seats.is_empty() && seats.iter().all(|seat| it.is_in(seat)),
                None => {
                    places.known.get(name) == Some(&it.assignment.place)
                        || places.undetermined.contains(name)
                }
            };
            let has_failed = it.dropped.is_some()
                || (live.is_none() && seats.iter().any(|seat| seat.state == State::Failed));
            Some(match fleet.clusters.get(name) {
                _ if seats.iter().any(|seat| seat.is_upgrading()) => return None,
                None if fleet.hidden.contains(name) => return None,
                None => Cause::LeftFleet,
                Some(now) if now.id != it.assignment.cluster => Cause::OtherCluster,
                Some(now) if now.is_gone() => Cause::ClusterDeleted,
                _ if Skip::sparing(name, &it.assignment.place)
                    .any(|it| self.skips.contains(&it)) =>
                {
                    Cause::SkipBlock
                }
                _ if has_failed && self.config.allows_failed_members => Cause::Failed,
                _ if !is_in_place && !has_failed => Cause::Moved,
                _ => return None,
            })
        };
        let due = self.contract.members.iter().filter(|(_, it)| it.is_unsettled_in(self.index));
        due.filter_map(|(name, it)| Some((name.clone(), cause(name, it)?))).collect()
    }

    /// The wanted members on which a run is bound to fail. After our own run, or a member's join or
    /// edit, a cluster is busy for a while.
    pub fn blocked(&self, fleet: &Fleet) -> BTreeMap<String, Blocker> {
        let minds_busy = !self.contract.runs().any(|run| run.has_started);
        let blocker = |name: &String| {
            let blocker = fleet.clusters.get(name)?.blocker()?;
            let counts = blocker != Blocker::Busy
                || (minds_busy
                    && !fleet.changing.contains(name)
                    && !self.snapshot.is_upgrading(name));
            counts.then(|| (name.clone(), blocker))
        };
        let mut blocked: BTreeMap<_, _> = self.wanted().into_keys().filter_map(blocker).collect();
        for member in self.run.iter().flat_map(|run| run.members()).filter(|it| it.is_upgrading()) {
            blocked.remove(&member.name);
        }
        blocked
    }

    /// Whether the run would take a member past a gate that it lacks, or past an unproven stage.
    pub fn overreaches(&self, run: &Run) -> bool {
        let (stages, held) = (self.contract.stages(), self.held());
        let lacking =
            stages.gates_missing_from(run.strategy().iter().flat_map(|it| it.each_gate()));
        let order = stages.order();
        Self::ahead(run).filter(|it| self.is_in_run(&it.name)).any(|member| {
            held.contains(&member.name)
                || lacking.iter().any(|(at, _)| order.blocks(at, &member.place))
        })
    }

    /// What the configuration has yet to skip in the run.
    pub fn requested_skips(&self, run: &Run) -> Vec<Skip> {
        self.unsent(run, self.skips.iter().copied().cloned())
    }

    fn unsent(&self, run: &Run, skips: impl Iterator<Item = Skip>) -> Vec<Skip> {
        let is_sent = |skip: &Skip| self.record.is_some_and(|it| it.sent_skips.contains(skip));
        skips.filter(|skip| !is_sent(skip) && run.standing(skip) == Standing::Needed).collect()
    }

    /// The skips that leave the run with only its own members. Stages after the last with any work
    /// guard nothing, and one with no work needs no wait. Every other gate stays.
    pub fn needed_skips(&self, run: &Run) -> Vec<Skip> {
        let has_started = self.hop.has_started();
        let has_work = |(name, it): &(&String, &Participant)| {
            self.is_in_run(name) || (has_started && it.has_made(self.index))
        };
        let with_work: BTreeSet<_> =
            self.contract.members.iter().filter(has_work).map(|(_, it)| it.stage()).collect();
        let stages = &self.contract.strategy.stages;
        let last = stages.iter().rposition(|stage| with_work.contains(&*stage.own.name));
        let (leading, trailing) = stages.split_at(last.map_or(0, |last| last + 1));

        let idle = leading.iter().filter(|stage| {
            let name = &stage.own.name;
            stage.after_stage_wait_in_seconds > 0
                && (!with_work.contains(&**name) || self.hop.finished_waits.contains(name))
        });
        let waits = idle.map(|stage| Skip::new(SkipKind::AfterStageWait, &stage.own.name));
        let trailing = trailing.iter().map(|stage| Skip::new(SkipKind::Stage, &stage.own.name));
        let requested =
            self.skips.iter().filter(|it| it.kind != SkipKind::Member).copied().cloned();
        let parts: BTreeSet<_> = waits.chain(trailing).chain(requested).collect();
        let parts = self.unsent(run, parts.into_iter());

        let covered: BTreeSet<_> = parts.iter().collect();
        let others = Self::ahead(run).filter(|it| {
            !self.is_in_run(&it.name)
                && !Skip::sparing(&it.name, &it.place).any(|it| covered.contains(&it))
        });
        let others: BTreeSet<_> = others.map(|it| Skip::new(SkipKind::Member, &it.name)).collect();
        others.into_iter().chain(parts.iter().cloned()).collect()
    }

    /// An open gate that the configuration approves, or that an earlier run of this hop has passed.
    pub fn approved_gate(&self, run: &'a Run) -> Option<(&'a Gate, Opener)> {
        let passed =
            run.open_gates().find_map(|it| Some((it, self.hop.approvals.of(it)?.opener.clone())));
        let mut blocks = self.config.approvals.iter().filter(self.contract.counts_for(self.hop));
        passed.or_else(|| {
            blocks.find_map(|block| {
                let gates = self.contract.gates_at(&block.item, run.gates());
                let gate = gates.into_iter().find(|gate| gate.is_open())?;
                Some((gate, Opener::Block(block.reference.clone())))
            })
        })
    }

    pub fn wait(&self) -> Step {
        self.wait_until(None)
    }

    /// A wait never outlasts the apply.
    pub fn wait_until(&self, end: Option<Timestamp>) -> Step {
        Step::Wait(self.run_name(), end.into_iter().chain(self.config.gives_up_at).min())
    }

    /// The other runs that are under way on any of `members`.
    pub fn overlaps<'m>(&self, members: impl Iterator<Item = &'m String>) -> Vec<Overlap> {
        Overlap::among(&self.snapshot.runs, &[&self.run_name()], &members.collect::<Vec<_>>())
    }
}
