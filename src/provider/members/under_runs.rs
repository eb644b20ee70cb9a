//! Keeps a member's changes from crossing an update run.

use super::fields::{CLUSTER, FLEET_ID, GROUP, LABELS};
use crate::arm::{Poll, ResourceId};
use crate::fleet::lists::some_of;
use crate::fleet::run::{RunSummary, State};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{self, Deletion, ResourcePlan};
use crate::provider::schema::ids;
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::pending::{MemberChange, PlannedMember};
use crate::provider::session::roster::{FleetReader, WARNING_TIMEOUT};
use crate::provider::session::{Azure, Session, clusters};

const WAY_OUT: &str = "Let the run end, stop it, or skip the member in it. To remove the member \
                       all the same, set force_destroy = true on it and apply that first.";

/// Tells this plan's rollouts of a member that joins or changes, and warns of those under way.
pub async fn plan_change(plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
    let moves = plan.changes(GROUP) || plan.changes(LABELS);
    if plan.keeps_object() && !moves {
        return Ok(());
    }
    let change = planned_member(plan).map_or(MemberChange::Unknown, MemberChange::Becomes);
    let (fleet, name) = (ids::known(&plan.planned, FLEET_ID), ids::NAME.known(&plan.planned));
    plan.session.pending.plan_member(fleet, name, change);
    let Some(id) = ids::known(plan.prior, ids::ID).filter(|_| plan.keeps_object()) else {
        return Ok(());
    };
    if !plan.changes(GROUP) {
        return Ok(());
    }
    if plan.session.pending.has_placed(&id) {
        let detail = "This plan also starts a run that takes the member in its old group, and \
                      nothing says that the move comes first. Add the members to the depends_on \
                      of the run or the upgrade, or apply the move on its own.";
        return Err(Diagnostic::error("The member moves while a run starts", detail).at(GROUP));
    }
    let runs = holders(plan.session, plan.prior, &id, |_| true).await;
    if !runs.is_empty() {
        let detail = format!(
            "A run keeps the groups that it started with, so {runs} still upgrades {} in its old \
             group. To spare the cluster, skip the member in that run.",
            named(&id)
        );
        plan.warn(GROUP, "A run still holds the member", detail);
    }
    Ok(())
}

/// Only a warning, because the same apply may first stop the run.
pub async fn plan_removal(session: &Session, prior: &Value) -> Diagnostics {
    let Some(id) = ids::known(prior, ids::ID) else { return Vec::new() };
    session.pending.remove_member(&id);
    let runs = holders(session, prior, &id, |run| run.state.is_under_way()).await;
    let azure = session.azure(WARNING_TIMEOUT.of(prior)).ok().filter(|_| !runs.is_empty());
    let Some(azure) = azure else { return Vec::new() };
    if has_lost_cluster(&azure, prior).await {
        return Vec::new();
    }
    let outcome = match lifecycle::is_forced(prior) {
        true => "With force_destroy it is removed all the same.".to_owned(),
        false => format!("The apply refuses to remove it while that lasts. {WAY_OUT}"),
    };
    let detail = format!("The {} is still to be upgraded by {runs}. {outcome}", named(&id));
    vec![Diagnostic::warning(SUMMARY, detail)]
}

const SUMMARY: &str = "The member is in a run that is under way";

pub async fn guard_removal(deletion: &Deletion<'_>) -> Result<(), Diagnostic> {
    let Deletion { session, azure, id, forced, prior, .. } = *deletion;
    session.pending.remove_member(id);
    if forced {
        return Ok(());
    }
    let mut poll = Poll::new();
    loop {
        let runs = session.live_runs(azure, &id.root()).await.map_err(|error| {
            failed_to("see whether a run holds", id)(error)
                .and("To remove it unchecked, set force_destroy = true on it and apply that first.")
        })?;
        let holders = || runs.iter().filter(|it| it.state.is_under_way() && it.holds(id.name()));
        if holders().next().is_none() || has_lost_cluster(azure, &prior.value).await {
            return Ok(());
        }
        // A run that is stopping comes to rest by itself, as when the same destroy has stopped it.
        let is_stopping = holders().all(|run| run.state == State::Stopping);
        if !is_stopping || poll.pause(&azure.deadline).await.is_err() {
            let (member, runs) = (named(id), described(holders()));
            let detail = format!("The {member} is still to be upgraded by {runs}. {WAY_OUT}");
            return Err(Diagnostic::error(SUMMARY, detail));
        }
    }
}

/// Whether Azure says that the member's cluster does not exist.
pub async fn has_lost_cluster(azure: &Azure<'_>, member: &Value) -> bool {
    let Some(cluster) = ids::known(member, CLUSTER) else { return false };
    clusters::body(azure, &cluster).await.is_err_and(|error| error.is_not_found())
}

/// The started runs that hold a member, in words. Empty if there are none, or Azure does not say.
async fn holders(
    session: &Session,
    prior: &Value,
    id: &ResourceId,
    counts: fn(&RunSummary) -> bool,
) -> String {
    let Some(reader) = FleetReader::of_fleet(session, prior, id.root()) else {
        return String::new();
    };
    let runs = session.runs(&reader.azure, &id.root()).await.unwrap_or_default();
    described(runs.iter().filter(|run| counts(run) && run.holds(id.name())))
}

fn described<'a>(runs: impl Iterator<Item = &'a RunSummary>) -> String {
    some_of(runs.map(|run| format!("update run {:?} ({})", run.name, run.state)))
}

fn planned_member(plan: &ResourcePlan<'_>) -> Option<PlannedMember> {
    Some(PlannedMember {
        cluster: ids::known(&plan.planned, CLUSTER)?,
        group: GROUP.of(&plan.planned).parse().optional()?,
        labels: LABELS.of(&plan.planned).or_default()?,
        is_new: !plan.keeps_object(),
    })
}
