//! A fleet's update runs, whoever made them, for the guards of other objects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;

use super::recent::Recent;
use super::{Azure, Session};
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::run::{ClusterUpdate, Run, State};
use crate::provider::schema::ids;

pub type Runs = Arc<[RunSummary]>;

/// What is kept of a run, whose whole status can take megabytes.
pub struct RunSummary {
    pub name: String,
    pub state: State,
    pub update: ClusterUpdate,
    pub started_at: Option<Timestamp>,
    /// How many members it has upgraded, and in what time all together.
    pub upgraded: (u32, Duration),
    /// The members that a started run has yet to finish. `None` if it does not say.
    remaining: Option<BTreeSet<String>>,
}

impl RunSummary {
    fn of(body: &Json) -> Self {
        let name = body["name"].as_str().unwrap_or("?").to_lowercase();
        let run = Run::from_arm(body).unwrap_or_default();
        let state = run.state().clone();
        let upgraded = run
            .upgrade_times()
            .fold((0, Duration::ZERO), |(count, sum), it| (count + 1, sum.saturating_add(it)));
        let remaining = match state {
            State::NotStarted => Some(BTreeSet::new()),
            State::Other(_) if run.members_reached() == 0 => None,
            _ => Some(run.remaining_members().into_iter())
                .map(|all| all.map(|it| it.name.to_lowercase()).collect()),
        };
        Self {
            name,
            state,
            update: run.update().clone(),
            started_at: run.started_at(),
            upgraded,
            remaining,
        }
    }

    /// Whether it has started, and has this member still to upgrade.
    pub fn holds(&self, member: &str) -> bool {
        self.remaining.as_ref().is_none_or(|all| all.contains(&member.to_lowercase()))
    }
}

/// Every run of a fleet, read afresh. A fleet that is gone has none.
pub async fn list(azure: &Azure<'_>, fleet: &ResourceId) -> Result<Runs, Error> {
    let collection = Collection::children(fleet, ids::collection(ids::UPDATE_RUN));
    let mut runs = Vec::new();
    let keep = |body: Json| runs.push(RunSummary::of(&body));
    match azure.arm.list_each(&collection, &azure.deadline, keep).await {
        // A 404 for a later page must not pass for an empty list.
        Err(error)
            if error.is_not_found()
                && azure.arm.get_opt(fleet, &azure.deadline).await?.is_none() =>
        {
            Ok(Arc::default())
        }
        listed => listed.map(|()| runs.into()),
    }
}

pub(super) struct RecentRuns {
    for_plan: Recent<Result<Runs, Error>>,
    for_guards: Recent<Result<Runs, Error>>,
}

impl Default for RecentRuns {
    fn default() -> Self {
        Self { for_plan: Recent::default(), for_guards: Recent::brief() }
    }
}

impl Session {
    /// The list of runs that a plan shares.
    pub async fn runs(&self, azure: &Azure<'_>, fleet: &ResourceId) -> Result<Runs, Error> {
        self.runs.for_plan.get(fleet, &azure.deadline, Box::pin(list(azure, fleet))).await
    }

    /// The runs as of a moment ago, for a thousand deletes that ask at once.
    pub async fn live_runs(&self, azure: &Azure<'_>, fleet: &ResourceId) -> Result<Runs, Error> {
        self.runs.for_guards.get(fleet, &azure.deadline, Box::pin(list(azure, fleet))).await
    }
}
