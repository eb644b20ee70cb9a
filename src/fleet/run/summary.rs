//! What is kept of each run in a fleet's list, since a whole status can take megabytes.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::{ClusterUpdate, Origin, Run, RunMember, State};

#[derive(Clone, Debug)]
pub struct RunSummary {
    pub name: String,
    pub state: State,
    pub update: ClusterUpdate,
    pub started_at: Option<Timestamp>,
    /// How many members it has upgraded, and in what time all together.
    pub upgraded: (u32, Duration),
    /// The members whose upgrade has begun and not succeeded.
    pub unfinished: BTreeSet<String>,
    /// For a staged run that a release has written.
    pub origin: Option<Box<Origin>>,
    /// The members that a started run has yet to finish. `None` if it does not say.
    remaining: Option<BTreeSet<String>>,
}

impl RunSummary {
    pub fn new(name: &str, run: &Run) -> Self {
        let names = |counts: fn(&RunMember) -> bool| {
            run.members().iter().filter(|it| counts(it)).map(|it| it.name.clone()).collect()
        };
        let remaining = match run.state() {
            State::Other(_) if run.members().is_empty() => None,
            state if *state == State::NotStarted || state.has_ended() => Some(BTreeSet::new()),
            // Two staged runs of one placement undo each other's work.
            _ if run.staged().is_some() => None,
            _ => Some(names(|it| !it.state.has_ended())),
        };
        let add = |(count, sum): (u32, Duration), time| (count + 1, sum.saturating_add(time));
        Self {
            name: name.to_lowercase(),
            state: run.state().clone(),
            update: run.update().clone(),
            started_at: run.started_at(),
            upgraded: run.upgrade_times().fold((0, Duration::ZERO), add),
            unfinished: names(|it| it.is_upgrading() || it.state == State::Failed),
            origin: run.staged().and_then(|it| it.origin.clone()).map(Box::new),
            remaining,
        }
    }

    /// Whether it has started, and has this member still to upgrade.
    pub fn holds(&self, member: &str) -> bool {
        self.remaining.as_ref().is_none_or(|all| all.contains(&member.to_lowercase()))
    }
}
