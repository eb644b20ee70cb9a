//! Which runs are an upgrade's own, and what its earlier requests leave behind.

use std::collections::BTreeSet;

use super::config::Config;
use super::contract::{Contract, Hop, RunRecord};
use super::snapshot::Snapshot;
use crate::fleet::digest;
use crate::fleet::run::{RunSummary, State};
use crate::fleet::upgrade::{Request, RunName, clean_target};

/// More than a year of daily revisions.
const REQUESTS_KEPT: usize = 500;

/// A run that has the name of the upgrade.
pub(super) struct OwnRun<'a> {
    pub summary: &'a RunSummary,
    /// The upgrade's name in it: today's, or that of the last plan.
    upgrade: String,
    pub name: RunName,
}

impl OwnRun<'_> {
    pub fn is_of(&self, request: &Request) -> bool {
        self.name.has_request_of(&RunName::new(&self.upgrade, request, None, 0))
            && self.summary.update.is_hop_of(request)
    }
}

impl Contract {
    /// The runs that have the upgrade's name, in the order of their starts.
    pub(super) fn own_runs<'a>(&self, config: &Config, snapshot: &'a Snapshot) -> Vec<OwnRun<'a>> {
        let own = |summary: &'a RunSummary| {
            [&config.name, &self.name].into_iter().filter(|it| !it.is_empty()).find_map(|upgrade| {
                let name = RunName::parse(upgrade, &summary.name)?;
                Some(OwnRun { summary, upgrade: upgrade.clone(), name })
            })
        };
        let mut runs: Vec<_> = snapshot.runs.iter().filter_map(own).collect();
        runs.sort_by_key(|OwnRun { summary, name, .. }| {
            let sequence = summary.origin.as_ref().map(|it| it.sequence);
            (sequence, summary.started_at, summary.update.version, name.serial)
        });
        runs
    }

    /// Those that have started without a record: the job was killed, or the state is lost.
    pub(super) fn unrecorded_runs<'a>(
        &self,
        config: &Config,
        snapshot: &'a Snapshot,
    ) -> Vec<OwnRun<'a>> {
        let mut runs = self.own_runs(config, snapshot);
        runs.retain(|it| it.summary.state != State::NotStarted && !self.knows(&it.summary.name));
        runs
    }

    /// The names of those that are of this request. A rollback may have been made before, so only
    /// the runs since the last of another request are its own.
    pub(super) fn unrecorded_runs_of<'a>(
        &self,
        request: &Request,
        config: &Config,
        snapshot: &'a Snapshot,
    ) -> Vec<&'a str> {
        let runs = self.unrecorded_runs(config, snapshot);
        let other = runs.iter().rposition(|run| request.is_rollback() && !run.is_of(request));
        let runs = runs.into_iter().skip(other.unwrap_or_default());
        runs.filter(|run| run.is_of(request)).map(|run| run.summary.name.as_str()).collect()
    }

    pub(super) fn knows(&self, run: &str) -> bool {
        self.history.runs.contains_key(run) || self.runs().any(|it| it.name == run)
    }

    /// The runs that a snapshot must hold whole.
    pub fn runs_to_read(&self, config: &Config, snapshot: &Snapshot) -> BTreeSet<String> {
        let unrecorded = self.unrecorded_runs(config, snapshot);
        let requests = || self.request.iter().chain(&config.request);
        let needed = unrecorded.iter().filter(|run| requests().any(|it| run.is_of(it)));
        // With no request so far, the last run tells whose they all are.
        let last = unrecorded.last().filter(|_| self.request.is_none());
        let found = needed.chain(last).map(|it| it.summary.name.clone());
        let imported = self.runs().last().filter(|_| config.is_import);
        let recorded = [self.current_run(), self.run_before_unstarted(), imported];
        let recorded = recorded.into_iter().flatten().map(|it| &it.name);
        found.chain(recorded.chain(self.earlier_image_runs(snapshot)).cloned()).collect()
    }

    /// The run that a release goes back to if its last one, which has not started, is gone.
    pub(super) fn run_before_unstarted(&self) -> Option<&RunRecord> {
        let (last, earlier) = self.current()?.1.runs.split_last()?;
        earlier.last().filter(|_| self.is_release() && !last.has_started)
    }

    /// The started runs of the current hop, before its last, if it upgrades only node images. A
    /// person can set one going again, and no version shows which clusters it has then upgraded.
    pub(super) fn earlier_image_runs<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a String> {
        let hop = self.current().map(|it| it.1).filter(|hop| hop.update.version.is_none());
        let hop = hop.filter(|_| !self.is_release());
        let earlier = hop.and_then(|hop| hop.runs.split_last()).map_or(&[][..], |it| it.1);
        let is_earlier =
            |name: &&String| earlier.iter().any(|it| it.name == **name && !it.is_deleted);
        let started = snapshot.runs.iter().filter(|run| run.state != State::NotStarted);
        started.map(|run| &run.name).filter(is_earlier).collect()
    }

    /// The runs of the upgrade that are under way and must not be.
    pub(super) fn strays<'a>(
        &self,
        config: &Config,
        snapshot: &'a Snapshot,
    ) -> Vec<&'a RunSummary> {
        let is_planned = self.serves(config);
        let current = self.current_run().filter(|it| !it.is_deleted).map(|it| &it.name);
        let busy = snapshot.runs.iter().filter(|it| it.state.is_under_way());
        let mut strays: Vec<_> = busy.filter(|it| Some(&it.name) != current).collect();
        if strays.is_empty() {
            return strays;
        }
        let own = self.own_runs(config, snapshot);
        // A run that nothing has recorded may be one that a later hop, or the next plan, takes
        // over.
        let may_be_wanted = |run: &OwnRun<'_>| match &self.request {
            Some(request) if is_planned => self.current().is_some() && run.is_of(request),
            _ => true,
        };
        strays.retain(|stray| {
            let run = own.iter().find(|it| it.summary.name == stray.name);
            self.knows(&stray.name) || run.is_some_and(|it| config.is_paused || !may_be_wanted(it))
        });
        strays
    }

    /// Whether `request` is one that came before, or a version that is lower than the last.
    pub(super) fn goes_back_to(
        &self,
        request: &Request,
        config: &Config,
        snapshot: &Snapshot,
    ) -> bool {
        let unrecorded = self.unrecorded_runs(config, snapshot);
        let last_other = unrecorded.last().filter(|run| !run.is_of(request));
        let version = self.request.as_ref().and_then(|it| it.version);
        let version = version.max(last_other.and_then(|run| run.summary.update.version));
        match request.version.zip(version) {
            _ if request.is_rollback() => false,
            Some((new, old)) if new < old => true,
            // A higher version is a new request, unless it has been run and followed by another.
            Some((new, old)) if new > old && last_other.is_none() => false,
            _ => {
                self.has_asked_for(request, config, snapshot)
                    || (last_other.is_some() && unrecorded.iter().any(|run| run.is_of(request)))
            }
        }
    }

    /// Whether `request` came before, and no revert has abandoned it.
    pub(super) fn has_asked_for(
        &self,
        request: &Request,
        config: &Config,
        snapshot: &Snapshot,
    ) -> bool {
        let own = self.own_runs(config, snapshot);
        let runs = own.iter().filter(|run| run.is_of(request));
        let abandoned: Vec<_> =
            runs.filter_map(|it| self.history.runs.get(&it.summary.name)).collect();
        self.history.requests.contains(&remembered(request))
            || (!abandoned.is_empty() && !abandoned.contains(&&true))
    }

    /// An empty contract for `request`, which remembers this one. `kept` are runs that it takes
    /// over.
    pub(super) fn succeeded_by(
        &self,
        request: &Request,
        is_revert: bool,
        kept: &[&str],
        config: &Config,
        snapshot: &Snapshot,
    ) -> Self {
        let mut history = self.history.clone();
        let is_abandoned = is_revert && self.current().is_some();
        if let Some(old) = self.request.as_ref().map(remembered) {
            history.requests.retain(|it| *it != old);
            history.requests.extend((!is_abandoned).then_some(old));
            history.requests.drain(..history.requests.len().saturating_sub(REQUESTS_KEPT));
        }
        history.runs.extend(self.runs().map(|run| (run.name.clone(), is_abandoned)));
        for OwnRun { summary, .. } in self.unrecorded_runs(config, snapshot) {
            let is_abandoned = is_revert && !summary.state.has_ended();
            history.runs.insert(summary.name.clone(), is_abandoned);
        }
        let existing: BTreeSet<_> = snapshot.runs.iter().map(|run| run.name.as_str()).collect();
        history.runs.retain(|name, _| existing.contains(&**name) && !kept.contains(&&**name));
        let spent = self.served_blocks(kept, config, snapshot);
        history.blocks.extend(spent.into_iter().map(|key| (key, true)));
        Self {
            name: config.name.clone(),
            request: Some(request.clone()),
            is_revert,
            history,
            ..Self::default()
        }
    }

    /// The keys of the blocks that have served this request or an earlier one. Only a record can
    /// show that a block came after a run, so a run with none since its end has used every block of
    /// its target.
    fn served_blocks(&self, kept: &[&str], config: &Config, snapshot: &Snapshot) -> Vec<String> {
        let has_acted = self.current().is_none() || self.runs().any(|run| run.has_started);
        let own_targets = self.hops.iter().map(|hop| self.target(hop));
        let own_targets = own_targets.chain(self.request.iter().map(Request::last_target));
        let own_targets: BTreeSet<_> =
            own_targets.filter(|_| has_acted).map(|it| clean_target(&it)).collect();
        let mut runs = self.own_runs(config, snapshot);
        runs.retain(|it| it.summary.state != State::NotStarted);
        // A run that has completed before a further one for its version began was an earlier pass.
        let last = runs.iter().rfind(|it| kept.contains(&&*it.summary.name)).map(|it| it.summary);
        let was_earlier_pass = |run: &RunSummary| {
            let is_before = |last: &RunSummary| {
                run.name != last.name && run.update.version >= last.update.version
            };
            config.catches_up && run.state.has_ended() && last.is_some_and(is_before)
        };
        let has_earlier_pass =
            runs.iter().any(|it| kept.contains(&&*it.summary.name) && was_earlier_pass(it.summary));
        runs.retain(|it| {
            !kept.contains(&&*it.summary.name)
                || (has_earlier_pass && last.is_some_and(|last| last.name != it.summary.name))
        });

        let unsettled = self.hops.iter().skip(self.settled_hops).filter(|hop| hop.has_started());
        let mut always: BTreeSet<_> =
            unsettled.map(|hop| clean_target(&self.target(hop))).collect();
        let (mut if_old, has_seen_blocks) = (own_targets, self.history.triggers.is_some());
        for target in config.blocks().map(|(_, target)| target).collect::<BTreeSet<_>>() {
            for run in runs.iter().filter(|run| run.name.spells(target)) {
                let is_recorded = self.knows(&run.summary.name) && has_seen_blocks;
                let served = if is_recorded { &mut if_old } else { &mut always };
                served.insert(target.clone());
            }
        }
        // A block for all hops has served from the first of them on, whose name spells another
        // target.
        let unrecorded =
            runs.iter().filter(|run| !self.knows(&run.summary.name) || !has_seen_blocks);
        for block in config.approvals.iter().filter(|it| it.all_hops) {
            let requests = Request::with_target(&block.target);
            let is_own = |it: &Request| clean_target(&it.last_target()) == block.target;
            if unrecorded.clone().any(|run| requests.iter().any(|it| run.is_of(it)))
                || (self.request.as_ref().is_some_and(is_own)
                    && self.hops.iter().skip(self.settled_hops).any(Hop::has_started))
            {
                always.insert(block.target.clone());
            } else if runs.iter().any(|run| requests.iter().any(|it| run.is_of(it))) {
                if_old.insert(block.target.clone());
            }
        }
        let served = config.blocks().filter(|(key, target)| {
            always.contains(*target)
                || (if_old.contains(*target) && self.history.blocks.contains_key(*key))
        });
        served.map(|(key, _)| key.clone()).collect()
    }

    /// Records the runs that a killed job made for a request which the configuration has left
    /// again.
    pub(super) fn abandon_unrecorded_runs(&mut self, config: &Config, snapshot: &Snapshot) {
        for run in self.unrecorded_runs(config, snapshot) {
            if self.request.as_ref().is_some_and(|request| !run.is_of(request)) {
                self.history.runs.insert(run.summary.name.clone(), !run.summary.state.has_ended());
            }
        }
    }
}

fn remembered(request: &Request) -> String {
    digest::of_text(&request.key(), 12)
}
