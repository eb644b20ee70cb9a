//! The plan's warnings about where a namespace lands, and which clusters it leaves.

use std::collections::{BTreeMap, BTreeSet};

use super::policy::{self, CLUSTER_NAMES, PLACEMENT};
use super::reasons::reasons;
use super::removals::{MAX_REMOVALS, Removals};
use crate::fleet::Member;
use crate::fleet::lists::some_of;
use crate::fleet::placement::{Departures, Placement, Selection, departures, select};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::schema::ids;
use crate::provider::session::errors;
use crate::provider::session::roster::FleetReader;

const UNCHECKED: &str = "The placement could not be fully checked";
const AS_IT_IS_NOW: &str = "This goes by the fleet as it is now, without the rest of this plan.";

/// Reads the fleet only for a namespace that is new or whose placement changes. It fails a plan
/// only for `max_removals`, and says what it could not find out.
pub async fn review(plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
    let is_new = !plan.keeps_object();
    let before = policy::read(PLACEMENT.of(plan.prior)).filter(|_| !is_new);
    let after = policy::read(PLACEMENT.of(&plan.planned));
    // A change of the rollout strategy alone does not set the scheduler going.
    if !is_new && (!plan.changes(PLACEMENT) || before == after) {
        return Ok(());
    }
    let Some(reader) = FleetReader::of(plan.session, &plan.planned) else { return Ok(()) };
    let roster = match reader.roster().await {
        Ok(Some(roster)) => roster,
        Ok(None) => return Ok(()),
        Err(error) if before.is_some() => {
            return Err(errors::cannot("tell which clusters the namespace leaves", &error));
        }
        Err(error) => {
            let cause = errors::cannot("read the fleet", &error).detail;
            let detail = format!("The fleet and its members could not be read.\n\n{cause}");
            plan.warn(at_placement(plan), UNCHECKED, detail);
            return Ok(());
        }
    };
    if !roster.has_hub {
        let detail = "A managed namespace needs a hub, so the apply fails unless it first gives \
                      the fleet a hub_profile block.";
        plan.warn(ids::FLEET_ID, "The fleet has no hub", detail);
        return Ok(());
    }
    if after.is_none() && !PLACEMENT.value(&plan.planned).is_empty() {
        if before.is_some() {
            let detail = "Part of it is not known until apply, so this plan cannot say which \
                          clusters the namespace leaves.";
            plan.warn(at_placement(plan), UNCHECKED, detail);
        }
        return Ok(());
    }
    if before.is_none() && after.is_none() {
        return Ok(());
    }

    let hub_view = reader.hub_view(&roster).await;
    let members = hub_view.as_deref().unwrap_or(&roster.members);
    if let Some(before) = &before {
        let departures = departures(members, before, after.as_ref());
        check_limit(&plan.planned, &departures)?;
        warn_of_departures(plan, departures);
    }
    let Some(after) = after else { return Ok(()) };
    let selection = select(members, &after);
    warn_of_strangers(plan, members, &after, &selection);
    if selection.selected.is_empty() && selection.undetermined.is_empty() {
        warn_of_nobody(plan, &selection);
    }
    let hub_failure = hub_view.as_ref().err().map(|why| why.prevents("read the hub").detail);
    warn_of_gaps(plan, &selection, before.is_some(), hub_failure);
    Ok(())
}

/// A limit that is unknown is checked by the apply's own plan.
fn check_limit(
    planned: &Value,
    Departures { certain, possible }: &Departures,
) -> Result<(), Diagnostic> {
    let members = certain.clone().into_iter().chain(possible.clone()).collect();
    let subject = format!("namespace {:?}", ids::NAME.known(planned).unwrap_or_default());
    let checked =
        Removals { members, is_total: false }.check(&subject, MAX_REMOVALS.of(planned).known(), "");
    checked.map_err(|error| error.at(MAX_REMOVALS))
}

fn at_placement(plan: &ResourcePlan<'_>) -> Path {
    match PLACEMENT.of(&plan.planned).is_set() {
        true => Path::to(PLACEMENT).index(0),
        false => Path::default(),
    }
}

fn warn_of_departures(plan: &mut ResourcePlan<'_>, Departures { certain, possible }: Departures) {
    let name = ids::NAME.known(&plan.planned).unwrap_or_default().to_owned();
    if !certain.is_empty() {
        let detail = format!(
            "This edit takes {name:?} off these members, and its contents may go with it:\n\n{}",
            reasons(&certain)
        );
        plan.warn(at_placement(plan), "The namespace will leave clusters", detail);
    }
    if !possible.is_empty() {
        let detail = format!(
            "A taint, bad health or a changed property does not remove a namespace, but after any \
             edit the hub chooses afresh. So if {name:?} is on these members, it leaves \
             them:\n\n{}",
            reasons(&possible)
        );
        plan.warn(at_placement(plan), "The namespace may leave clusters", detail);
    }
}

fn warn_of_strangers(
    plan: &mut ResourcePlan<'_>,
    members: &[Member],
    placement: &Placement,
    selection: &Selection,
) {
    let known: BTreeSet<_> = members.iter().map(|member| &member.name).collect();
    let strangers: BTreeMap<_, _> = (placement.cluster_names.iter())
        .filter(|name| !known.contains(name))
        .filter_map(|name| Some((name.clone(), selection.rejected.get(name)?.clone())))
        .collect();
    if !strangers.is_empty() {
        let detail = format!(
            "cluster_names takes the names of members, which need not be those of their \
             clusters.\n\n{}\n\n{AS_IT_IS_NOW}",
            reasons(&strangers)
        );
        let at = at_placement(plan).attribute(CLUSTER_NAMES);
        plan.warn(at, "A named cluster is not a member", detail);
    }
}

fn warn_of_nobody(plan: &mut ResourcePlan<'_>, selection: &Selection) {
    let why = match selection.rejected.is_empty() {
        true => "The fleet has no members.".to_owned(),
        false => reasons(&selection.rejected),
    };
    let detail = format!("The namespace will be on the hub alone.\n\n{why}\n\n{AS_IT_IS_NOW}");
    plan.warn(at_placement(plan), "The placement selects no member", detail);
}

/// Taints and health go unmentioned for a new placement, where they can take nothing away.
fn warn_of_gaps(
    plan: &mut ResourcePlan<'_>,
    selection: &Selection,
    is_edit: bool,
    hub_failure: Option<String>,
) {
    let mut paragraphs = Vec::new();
    if !selection.undetermined.is_empty() {
        paragraphs.push("It is not known whether these members are selected:".to_owned());
        paragraphs.push(reasons(&selection.undetermined));
    }
    if is_edit && hub_failure.is_some() && !selection.selected.is_empty() {
        paragraphs.push(format!(
            "This edit also takes the namespace off any of these members that is unhealthy or has \
             a taint that keeps it away, which only the hub knows: {}.",
            some_of(&selection.selected)
        ));
    }
    if !paragraphs.is_empty() {
        paragraphs.extend(hub_failure.map(|why| format!("The hub could not be read. {why}")));
        plan.warn(at_placement(plan), UNCHECKED, paragraphs.join("\n\n"));
    }
}
