//! Plan warnings about the members that a rollout leaves out, and its groups that match nobody.

use std::collections::BTreeSet;
use std::fmt;

use crate::arm::Error;
use crate::fleet::lists::{listed, some_of};
use crate::fleet::rollout::{self, EmptyGroup, Strategy};
use crate::fleet::run::{Run, State};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::schema::ids;
use crate::provider::session::roster::FleetReader;

const AS_OF_NOW: &str = "This counts the members as they are now, without this plan's changes.";

/// Comments on a strategy or a run that is new or changed, and is to have these stages.
pub async fn of_stages(
    reader: &FleetReader<'_>,
    planned: &Value,
    stages: Option<Strategy>,
) -> Diagnostics {
    let name = ids::NAME.known(planned).unwrap_or("this rollout");
    gaps(reader, name, stages).await.unwrap_or_else(unchecked)
}

/// Comments on a run that is about to be executed.
pub(super) async fn of_run(reader: &FleetReader<'_>, name: &str, run: &Run) -> Diagnostics {
    let report = match run.state() {
        State::NotStarted => gaps(reader, name, run.strategy().cloned()).await,
        _ => outsiders(reader, name, run).await,
    };
    report.unwrap_or_else(unchecked)
}

async fn gaps(
    reader: &FleetReader<'_>,
    name: &str,
    strategy: Option<Strategy>,
) -> Result<Diagnostics, Error> {
    let Some(Strategy { stages }) = strategy else { return Ok(Vec::new()) };
    // A fleet with no members is still being built, and has nothing to compare with.
    let roster = reader.roster().await?.filter(|roster| !roster.members.is_empty());
    let Some(roster) = roster else { return Ok(Vec::new()) };
    let plan = rollout::plan(&roster.upgradable(), &stages);
    let empty = (!plan.empty_groups.is_empty()).then(|| {
        let groups = listed(plan.empty_groups.iter().map(describe));
        let detail = format!("The service skips these groups:\n\n{groups}");
        Diagnostic::warning(format!("Groups of {name:?} match no member"), detail)
    });
    let warnings = left_out(name, &plan.unassigned_members).into_iter().chain(empty);
    Ok(warnings.map(|warning| warning.and(AS_OF_NOW)).collect())
}

async fn outsiders(reader: &FleetReader<'_>, name: &str, run: &Run) -> Result<Diagnostics, Error> {
    let held: BTreeSet<_> = run.members().iter().map(|it| &it.name).collect();
    let roster = reader.roster().await?;
    let all = roster.iter().flat_map(|roster| roster.aks_clusters.keys());
    let missing: Vec<_> = all.filter(|name| !held.contains(name)).cloned().collect();
    let why = "The run has started, so only another run can upgrade them.";
    Ok(Vec::from_iter(left_out(name, &missing).map(|warning| warning.and(why))))
}

fn left_out(name: &str, members: &[String]) -> Option<Diagnostic> {
    let detail = format!("No stage of {name:?} upgrades these members: {}.", some_of(members));
    let summary = format!("Members are left out of {name:?}");
    (!members.is_empty()).then(|| Diagnostic::warning(summary, detail))
}

fn describe(EmptyGroup { stage, name, nearest }: &EmptyGroup) -> String {
    let guess = nearest.as_ref().map(|nearest| format!(". Did you mean {nearest:?}?"));
    format!("group {name:?} of stage {stage:?}{}", guess.unwrap_or_default())
}

/// What does not exist yet is no surprise in a plan.
fn unchecked(error: Error) -> Diagnostics {
    (!error.is_not_found()).then(|| not_checked(error)).into_iter().collect()
}

pub(super) fn not_checked(why: impl fmt::Display) -> Diagnostic {
    let detail = format!("The plan cannot say whether any member is left out: {why}");
    Diagnostic::warning("The fleet's members were not checked", detail)
}
