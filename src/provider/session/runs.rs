//! A fleet's update runs, whoever made them, for the guards of other objects.

use std::sync::Arc;

use serde_json::Value as Json;

use super::recent::Recent;
use super::{Azure, Session};
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::run::{Run, RunSummary};
use crate::provider::schema::ids;

pub type Runs = Arc<[RunSummary]>;

fn summary(body: &Json) -> RunSummary {
    let name = body["name"].as_str().unwrap_or("?");
    RunSummary::new(name, &Run::from_arm(body).unwrap_or_default())
}

/// Every run of a fleet, read afresh. A fleet that is gone has none.
pub async fn list(azure: &Azure<'_>, fleet: &ResourceId) -> Result<Runs, Error> {
    let collection = Collection::children(fleet, ids::collection(ids::UPDATE_RUN));
    let mut runs = Vec::new();
    let keep = |body: Json| runs.push(summary(&body));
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
