//! What the runs of a placement tell of its revisions.

use std::collections::BTreeSet;

use crate::fleet::engine::config::Config;
use crate::fleet::engine::contract::Contract;
use crate::fleet::engine::snapshot::Snapshot;
use crate::fleet::run::{Origin, RunSummary, State};
use crate::fleet::upgrade::Request;

/// How many runs of a placement are left on the hub, a new one included.
pub const RUNS_KEPT: usize = 10;
/// As many as a hub can keep snapshots.
const REVISIONS_KEPT: usize = 1000;

impl Snapshot {
    /// The runs that releases have written, oldest first.
    fn released(&self) -> Vec<(&RunSummary, &Origin)> {
        let mut runs: Vec<_> =
            self.runs.iter().filter_map(|run| Some((run, run.origin.as_deref()?))).collect();
        runs.sort_by_key(|(_, origin)| origin.sequence);
        runs
    }

    /// The revisions that have begun to go out and whose snapshots the hub still has, oldest first.
    pub fn revisions(&self) -> Vec<(String, u32)> {
        let started = self.released().into_iter().filter(|it| it.0.state != State::NotStarted);
        let all = started.flat_map(|(run, origin)| {
            let own = origin.request.revision.as_ref().zip(run.update.snapshot);
            origin.history.iter().map(|(revision, index)| (revision, *index)).chain(own)
        });
        let placed = self.fleet.as_ref().and_then(|fleet| fleet.placed.as_ref());
        let mut seen = BTreeSet::new();
        let newest = all.rev().filter(|(revision, index)| {
            seen.insert(revision.to_lowercase())
                && placed.is_none_or(|it| it.snapshots.contains_key(index))
        });
        let mut kept: Vec<_> = newest.take(REVISIONS_KEPT).map(|it| (it.0.clone(), it.1)).collect();
        kept.reverse();
        kept
    }

    /// What a new run for `request` notes.
    pub(in crate::fleet::engine) fn origin(&self, request: &Request) -> Origin {
        Origin {
            sequence: self.released().last().map_or(0, |it| it.1.sequence.saturating_add(1)),
            request: request.clone(),
            history: self.revisions(),
        }
    }
}

impl Contract {
    /// A run that must go before another is written: one that never started, or one too many.
    pub(super) fn run_to_prune<'a>(&self, snapshot: &'a Snapshot) -> Option<&'a String> {
        let runs = snapshot.released().into_iter().map(|it| it.0);
        let (unstarted, started): (Vec<_>, Vec<_>) =
            runs.partition(|it| it.state == State::NotStarted);
        let old = started.iter().take((started.len() + 1).saturating_sub(RUNS_KEPT));
        let current = self.current_run().map(|it| &it.name);
        let old = old.filter(|it| !it.state.is_under_way() && Some(&it.name) != current);
        unstarted.iter().chain(old).next().map(|run| &run.name)
    }

    /// Whether a killed job has released something else since this rollback, which is then to be
    /// made again.
    pub(in crate::fleet::engine) fn is_overtaken(
        &self,
        config: &Config,
        snapshot: &Snapshot,
    ) -> bool {
        self.request.as_ref().filter(|it| it.is_rollback()).is_some_and(|request| {
            self.unrecorded_runs(config, snapshot).iter().any(|run| !run.is_of(request))
        })
    }

    /// The picked members that have not been given what was last released.
    pub fn behind_release<'a>(&'a self, snapshot: &'a Snapshot) -> Vec<&'a String> {
        let open = |name: &&String| self.members.get(*name).is_some_and(|it| it.is_open_in(0));
        let Some((fleet, placed)) =
            snapshot.fleet.as_ref().and_then(|it| Some((it, it.placed.as_ref()?)))
        else {
            return self.members.keys().filter(open).collect();
        };
        let own = self.hops.first().and_then(|hop| hop.update.snapshot);
        let last = own.or_else(|| Some(snapshot.revisions().last()?.1));
        let lacks_it = |name: &&String| last.is_none() || placed.given.get(*name) != last.as_ref();
        let is_unstarted = own.is_none() && self.current().is_some();
        fleet.clusters.keys().filter(|it| is_unstarted || lacks_it(it) || open(it)).collect()
    }
}
