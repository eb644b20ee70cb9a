//! Bringing a contract up to date with what Azure shows, and with what was sent to it.

use std::collections::BTreeSet;

use super::config::{Config, HealthCheck};
use super::contract::{Assignment, Cause, Contract, Halt, Hop, RunRecord};
use super::snapshot::{MemberCluster, RunRead, Snapshot};
use super::step::Step;
use super::view::View;
use crate::fleet::health_check::Reading;
use crate::fleet::run::{Run, SkipKind, State};
use crate::fleet::upgrade::{Need, Request};

impl Contract {
    /// Records progress. It decides nothing, so a refresh may do it as well as an apply.
    pub fn observe(&mut self, config: &Config, snapshot: &Snapshot) {
        if let Some((fleet, request)) = snapshot.fleet.as_ref().zip(self.request.clone()) {
            let needs_it = |it: &MemberCluster| it.need(&request).is_behind();
            self.deferred.retain(|name| fleet.clusters.get(name).is_none_or(needs_it));
        }
        self.observe_hops(config, snapshot);
        if let Some(hop) = self.hops.iter_mut().find(|hop| !hop.has_ended) {
            for ((check, _), reading) in &snapshot.readings {
                hop.readings.insert(check.clone(), reading.clone());
            }
        }
        if let Some(fleet) = snapshot.fleet.as_ref().filter(|_| !self.is_release()) {
            self.latecomers = self.latecomers_in(fleet);
        }
        let is_open = self.request.is_some() && self.current().is_some() && !self.is_release();
        if let Some(fleet) = snapshot.fleet.as_ref().filter(|_| is_open) {
            self.add_gates(fleet, self.current_run().and_then(|it| snapshot.run(&it.name)));
        }
    }

    /// A reading as it follows on the last one of its check.
    pub fn continued(&self, check: &HealthCheck, reading: Reading) -> Reading {
        reading.after(self.current().and_then(|(_, hop)| hop.readings.get(&check.key)))
    }

    fn observe_hops(&mut self, config: &Config, snapshot: &Snapshot) {
        while let Some((hop, _)) = self.current() {
            // Its clusters may show as upgraded while a killed job's run still has a gate or a
            // stop.
            if self.hops[hop].runs.is_empty() {
                self.adopt_run(hop, config, snapshot);
            }
            self.observe_run(hop, snapshot);
            if self.forget_unstarted_run(hop, snapshot) {
                continue;
            }
            if self.request.is_none() {
                return;
            }
            self.observe_clusters(hop, snapshot);
            if self.adopt_run(hop, config, snapshot) {
                continue;
            }
            if !self.is_over(hop, config, snapshot) {
                return;
            }
            let hop = &mut self.hops[hop];
            hop.has_ended = true;
            (hop.finished_waits, hop.failures) = Default::default();
        }
    }

    /// Records a step that was taken, or may have been: its reply can be lost.
    pub fn record(&mut self, step: &Step, snapshot: &Snapshot) {
        if matches!(step, Step::Done(_) | Step::Fail(_)) {
            self.settled_hops = self.hops.iter().take_while(|hop| hop.has_ended).count();
        }
        let added_gates = self.added_gates.len();
        let current = self.hops.iter_mut().find(|hop| !hop.has_ended);
        let Some(Hop { runs, approvals, .. }) = current else { return };
        let record = runs.last_mut().filter(|it| Some(&*it.name) == step.written_run());
        match (step, record) {
            (Step::Drop(causes), _) => {
                for (name, cause) in causes {
                    self.members
                        .entry(name.clone())
                        .and_modify(|it| it.dropped = Some(cause.clone()));
                }
            }
            (Step::WriteRun(new), _) => {
                let writes =
                    1 + runs.iter().find(|it| it.name == new.name).map_or(0, |it| it.writes);
                runs.retain(|it| it.name != new.name);
                let withheld = new.withheld.clone();
                runs.push(RunRecord { withheld, added_gates, writes, ..RunRecord::new(&new.name) });
            }
            (Step::RewriteRun(..), Some(record)) => {
                (record.writes, record.sent_skips) = (record.writes + 1, BTreeSet::new());
            }
            (Step::Start(name), Some(record)) => {
                let etag = snapshot.last_seen(name).and_then(Run::etag);
                record.start_sent_on = Some(etag.unwrap_or_default().to_owned());
            }
            (Step::Approve(_, gate, opener), Some(_)) => approvals.note_sent(gate, opener),
            (Step::Stop(_), Some(record)) => record.is_stopping_for_us = true,
            _ => {}
        }
    }

    /// Records a step that the service has accepted, beyond what [`Contract::record`] does.
    pub fn confirm(&mut self, step: &Step) {
        if let (Step::Skip(_, skips), Some(record)) = (step, self.current_run_mut()) {
            record
                .sent_skips
                .extend(skips.iter().filter(|it| it.kind != SkipKind::Member).cloned());
        }
    }

    fn count_upgrades(&mut self, index: usize, run: &Run, snapshot: &Snapshot) {
        // A person can edit a run before its start, and then it has done something else.
        let (planned, done) = (&self.hops[index].update, run.update());
        let is_planned = match run.staged() {
            Some(_) => planned.snapshot.is_none_or(|it| Some(it) == done.snapshot),
            None => planned.is_same_upgrade(done),
        };
        for seat in run.members_in(State::Completed).filter(|_| is_planned) {
            // A killed job has taken it in, and no version shows that of node images.
            if run.update().version.is_none() && self.deferred.remove(&seat.name) {
                self.settle(&Assignment::of(seat).cluster);
                self.proven_stages.insert(seat.place.stage.clone());
            }
            let member = self.members.get_mut(&seat.name).filter(|it| it.is_in(seat));
            let Some(it) = member else { continue };
            if it.next_hop() == Some(index) {
                (it.done, it.completed_at) = (it.done + 1, Some(snapshot.changed_at));
            }
            // Its cluster may have shown the upgrade first, but only the run tells when it ended.
            it.completed_at = seat.ended_at.filter(|_| it.has_made(index)).or(it.completed_at);
        }
    }

    fn observe_run(&mut self, index: usize, snapshot: &Snapshot) {
        for run in self.earlier_image_runs(snapshot).into_iter().filter_map(|it| snapshot.run(it)) {
            self.count_upgrades(index, run, snapshot);
        }
        let record = self.hops[index].runs.last_mut().filter(|it| !it.is_deleted);
        let Some(record) = record else { return };
        let run = match snapshot.read(&record.name) {
            RunRead::Unread => return,
            RunRead::Found(run) if *run.state() != State::NotStarted || !record.has_started => run,
            _ => {
                record.has_started |= record.start_sent_on.take().is_some();
                (record.is_deleted, record.is_moving) = (record.has_started, false);
                return;
            }
        };
        record.has_started |= *run.state() != State::NotStarted;
        record.is_moving = run.state().is_moving();
        // Our start may have got through, and the run may have halted anew before this read.
        if record.start_sent_on.take().is_some_and(|etag| run.etag() != Some(&etag)) {
            record.halt = None;
        }

        self.count_upgrades(index, run, snapshot);
        let is_open = |name: &String| self.members.get(name).is_some_and(|it| it.is_open_in(index));
        let failed = run.members_in(State::Failed).map(|it| it.name.clone());
        let (mut failed, hop) = (Vec::from_iter(failed.filter(is_open)), &mut self.hops[index]);
        let has_halted = match run.state() {
            State::Stopped | State::Failed => true,
            state => state.has_ended() && !failed.is_empty(),
        };
        hop.note_progress(run);
        if *run.state() != State::NotStarted {
            hop.update.snapshot = hop.update.snapshot.or(run.update().snapshot);
        }
        let Some(record) = hop.runs.last_mut() else { return };
        if *run.state() == State::Stopping {
            record.last_start_before_stop = record.last_start_before_stop.or(run.last_start());
            return;
        }
        let was_resumed =
            record.last_start_before_stop.take().is_some_and(|it| Some(it) < run.last_start());
        let is_ours = std::mem::take(&mut record.is_stopping_for_us) && !was_resumed;
        let is_ours = run.staged().map_or(is_ours, |it| it.is_stopped_by_us);
        let mut halt = Halt::of(run);
        if !has_halted {
            record.halt = None;
        } else if record.halt.as_ref().is_none_or(|earlier| !halt.is_still(earlier)) {
            if halt.is_failure && run.members_in(State::Failed).next().is_none() {
                // Each try of a release is a run of another name.
                failed.push(run.staged().map_or(&*record.name, |_| "the release").to_owned());
            }
            failed.into_iter().for_each(|name| *hop.failures.entry(name).or_default() += 1);
            halt.is_answered = is_ours && !halt.is_failure;
            record.halt = Some(halt);
        }
    }

    /// Goes back to a release's run before the last, if an earlier apply wrote the last and it has
    /// gone with no start. A person may have started and stopped the one before since then.
    fn forget_unstarted_run(&mut self, index: usize, snapshot: &Snapshot) -> bool {
        let may_go_back = self.run_before_unstarted().is_some();
        let is_gone = |it: &mut RunRecord| {
            may_go_back && it.writes == 0 && matches!(snapshot.read(&it.name), RunRead::Gone)
        };
        self.hops[index].runs.pop_if(is_gone).is_some()
    }

    /// Counts a cluster that has reached the hop's version by any means, and one that the run has
    /// passed over without that.
    fn observe_clusters(&mut self, index: usize, snapshot: &Snapshot) {
        let fleet = snapshot.fleet.as_ref().filter(|_| snapshot.is_fresh);
        let Some((fleet, request)) = fleet.zip(self.request.as_ref()) else { return };
        let hop = &self.hops[index];
        let request = Request { version: hop.update.version, ..request.clone() };
        let record = hop.runs.last().filter(|it| !it.is_deleted);
        let run = record.and_then(|it| snapshot.run(&it.name));
        let members = || run.iter().flat_map(|run| run.members());
        let upgrading: BTreeSet<_> =
            members().filter(|it| it.is_upgrading()).map(|it| &it.name).collect();
        let skipped = members().filter(|it| it.state == State::Skipped).map(|it| &it.name);
        let skipped: BTreeSet<_> = skipped
            .filter(|name| record.is_some_and(|it| it.has_started && !it.withheld.contains(*name)))
            .collect();
        // No version shows that of node images.
        let has_newest_images: BTreeSet<_> = members()
            .filter(|it| request.version.is_none() && it.needed_nothing())
            .map(|it| &it.name)
            .collect();

        for (name, it) in self.members.iter_mut().filter(|(_, it)| it.is_unsettled_in(index)) {
            if upgrading.contains(name) {
                continue;
            }
            let own = fleet.clusters.get(name).filter(|now| now.id == it.assignment.cluster);
            let (cluster, need) =
                (own.and_then(MemberCluster::cluster), own.map(|own| own.need(&request)));
            if let Some(Need::Ahead(version)) = need
                && cluster.is_some_and(|it| it.is_half_upgraded())
            {
                // Someone is taking it further, and nothing shows that it has made this hop.
                it.dropped = Some(Cause::Ahead(version));
            } else if need.is_some_and(|it| !it.is_behind())
                || (cluster.is_some_and(|it| !it.has_failed()) && has_newest_images.contains(name))
            {
                (it.done, it.dropped, it.completed_at) = (it.done + 1, None, Some(fleet.read_at));
            } else if skipped.contains(name) && it.dropped.is_none() {
                let is_broken = (cluster.zip(request.version))
                    .is_some_and(|(it, to)| it.has_failed() && !it.is_behind(to));
                it.dropped = Some(if is_broken { Cause::Unrepaired } else { Cause::SkippedInRun });
            }
        }
    }

    fn is_over(&self, index: usize, config: &Config, snapshot: &Snapshot) -> bool {
        let hop = &self.hops[index];
        if self.is_release() {
            // Its last step takes the objects off the members that are no longer picked.
            let run =
                hop.runs.last().filter(|it| !it.is_deleted).and_then(|it| snapshot.run(&it.name));
            return run.is_some_and(|run| run.state().has_ended() && self.is_contract_of(run));
        }
        if self.members.values().any(|it| it.is_unsettled_in(index)) {
            return false;
        }
        // The gates after its last cluster, and a person's stop or delete, stand between this hop
        // and the next, or the next pass.
        let is_called_off = hop.runs.last().is_some_and(|run| {
            run.is_deleted || run.halt.as_ref().is_some_and(|it| !it.is_failure && !it.is_answered)
        });
        let holds_catch_up = config.catches_up && is_called_off;
        let has_more = holds_catch_up
            || !self.deferred.is_empty()
            || self.members.values().any(|it| it.dropped.is_none() && it.next_hop().is_some());
        let may_end_unfinished = !has_more || !hop.has_started();
        match hop.runs.last().filter(|it| !it.is_deleted).map(|it| snapshot.read(&it.name)) {
            Some(RunRead::Unread) => false,
            Some(RunRead::Found(run)) if !run.state().needs_start() => run.state().has_ended(),
            Some(RunRead::Found(_)) => may_end_unfinished,
            // Its run is deleted, but a killed job may have gone on to the next hop by then.
            _ => {
                may_end_unfinished
                    || self.unrecorded_runs(config, snapshot).iter().any(|run| {
                        self.request.as_ref().is_some_and(|request| run.is_of(request))
                            && run.summary.update.version > hop.update.version
                    })
            }
        }
    }

    /// Takes over the next run that a killed job has started for this hop, if there is one.
    fn adopt_run(&mut self, index: usize, config: &Config, snapshot: &Snapshot) -> bool {
        let hop = &self.hops[index];
        let is_busy = hop.runs.last().is_some_and(|it| match snapshot.read(&it.name) {
            RunRead::Found(run) => run.state().is_under_way(),
            read => matches!(read, RunRead::Unread),
        });
        // The members that the last run has skipped must be judged while it is the last.
        if is_busy || (!hop.runs.is_empty() && !snapshot.is_fresh) {
            return false;
        }
        let last = hop.runs.last().and_then(|it| snapshot.run(&it.name));
        let found = self.unrecorded_runs(config, snapshot).into_iter().find(|run| {
            self.request.as_ref().is_some_and(|request| run.is_of(request))
                && run.summary.update.version == hop.update.version
                && snapshot.run(&run.summary.name).is_some()
                && !last.is_some_and(|last| last.was_stopped_after(run.summary))
        });
        let Some(name) = found.map(|run| &run.summary.name) else { return false };
        let mut withheld =
            View::new(self, config, snapshot).map(|it| it.held()).unwrap_or_default();
        if let Some(run) = snapshot.run(name) {
            // So is a member that a later plan has taken in.
            let held: BTreeSet<_> = run.members().iter().map(|it| &it.name).collect();
            withheld.extend(
                self.open_in(index).map(|it| it.0).filter(|it| !held.contains(it)).cloned(),
            );
        }
        self.hops[index].runs.push(RunRecord { withheld, ..RunRecord::new(name) });
        true
    }
}
