//! Keeps a member's changes from crossing an update run.

use super::member::{CLUSTER, FLEET_ID, GROUP, LABELS};
use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{self, Deletion, ResourcePlan};
use crate::provider::schema::ids;
use crate::provider::session::Session;
use crate::provider::session::errors::{failed_to, named, some_of};
use crate::provider::session::pending::PlannedMember;
use crate::provider::session::roster::FleetReader;
use crate::provider::session::runs::RunSummary;

const WAY_OUT: &str = "Let the run end, stop it, or skip the member in it. To remove the member \
                       all the same, set force_destroy = true on it and apply that first.";

/// Tells this plan's rollouts of a member that joins or changes, and warns of those under way.
pub async fn plan_change(plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
    let moves = plan.changes(GROUP) || plan.changes(LABELS);
    if plan.keeps_object() && !moves {
        return Ok(());
    }
    plan.session.pending.plan_member(planned_member(&plan.planned));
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
    let outcome = match lifecycle::is_forced(prior) {
        true => "With force_destroy it is removed all the same.".to_owned(),
        false => format!("The apply refuses to remove it while that lasts. {WAY_OUT}"),
    };
    let detail = format!("The {} is still to be upgraded by {runs}. {outcome}", named(&id));
    Vec::from_iter((!runs.is_empty()).then(|| Diagnostic::warning(SUMMARY, detail)))
}

const SUMMARY: &str = "The member is in a run that is under way";

pub async fn guard_removal(deletion: &Deletion<'_>) -> Result<(), Diagnostic> {
    let Deletion { session, azure, id, forced, .. } = *deletion;
    session.pending.remove_member(id);
    if forced {
        return Ok(());
    }
    let runs = session.live_runs(azure, &id.root()).await.map_err(|error| {
        failed_to("see whether a run holds", id)(error)
            .and("To remove it unchecked, set force_destroy = true on it and apply that first.")
    })?;
    let runs = described(runs.iter().filter(|it| it.state.is_under_way() && it.holds(id.name())));
    let detail = format!("The {} is still to be upgraded by {runs}. {WAY_OUT}", named(id));
    if runs.is_empty() { Ok(()) } else { Err(Diagnostic::error(SUMMARY, detail)) }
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

fn planned_member(planned: &Value) -> Option<(ResourceId, PlannedMember)> {
    let fleet = ids::known(planned, FLEET_ID)?;
    let member = PlannedMember {
        cluster: ids::known(planned, CLUSTER)?,
        group: GROUP.of(planned).parse().optional()?,
        labels: LABELS.of(planned).or_default()?,
    };
    Some((fleet.child(ids::collection(ids::MEMBER), ids::NAME.known(planned)?), member))
}
