//! Releasing or deleting a placement, alone or as half of a replacement.
//!
//! A hub deletes a placement's objects along with it, whatever its `deleteStrategy`. So `Keep`
//! leaves the placement where it is, with an annotation by which a later create takes it back.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fields::REPORTING_SCOPE;
use super::{OnHub, Private, budget, keeps, policy};
use crate::arm::Poll;
use crate::fleet::lists::some_of;
use crate::fleet::placement::State as Standing;
use crate::hub::Object;
use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::lifecycle::{NAMESPACE, ResourcePlan, State};
use crate::provider::placement::policy::{
    CLUSTER_NAMES, DELETE_POLICY, PLACEMENT, ROLLOUT_STRATEGY, forbidden_change,
};
use crate::provider::placement::reasons::clusters;
use crate::provider::placement::removals::{self, MAX_REMOVALS, Removals};
use crate::provider::schema::Fields;
use crate::provider::schema::ids::{self, FLEET_ID};
use crate::provider::session::hub::{NoAccess, within};

pub const RELEASED: &str = "aksfleet/released";

/// What a delete must know of the create that follows it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Successor {
    max_removals: Option<i64>,
    is_limit_unknown: bool,
    /// Its place, if it was planned with no prior state, as the successor of a tainted one is.
    after_taint: Option<String>,
}

/// Finds the edits that need a new placement, and refuses them under `Keep`.
pub fn plan_successor(plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
    let limit = MAX_REMOVALS.of(&plan.planned);
    plan.private.successor = Some(Successor {
        is_limit_unknown: limit.is_unknown(),
        max_removals: limit.known(),
        after_taint: OnHub::place(&plan.planned).filter(|_| plan.prior.is_null()),
    });
    if plan.keeps_object() {
        plan.replace.extend(unchangeable(plan.fields, plan.prior, &plan.planned));
    }
    // On another hub, the new placement meets nothing of the old.
    let stays_on_hub = ids::known(plan.prior, FLEET_ID) == ids::known(&plan.planned, FLEET_ID);
    let is_kept = plan.private.keeps || keeps(plan.fields, plan.prior);
    let Some(part) = plan.replace.first().filter(|_| stays_on_hub && is_kept) else {
        return Ok(());
    };
    let detail = format!(
        "The hub takes this change only as a new placement, and deleting the old one would delete \
         its objects from the members. Its {DELETE_POLICY} is \"Keep\", so undo the change or, to \
         accept that, first apply {DELETE_POLICY} = \"Delete\" on its own."
    );
    let summary = format!("The {} cannot be replaced", OnHub::name(plan.prior));
    Err(Diagnostic::error(summary, detail).at(part.clone()))
}

/// The parts that the hub refuses to change in place. One that is not sure yet is taken for no
/// change: if it turns out to be one, the apply stops, which is safer than a needless replacement.
pub fn unchangeable(fields: &Fields, prior: &Value, planned: &Value) -> Vec<Path> {
    let (prior, planned) = (fields.clean(prior), fields.clean(planned));
    let (before, after) = (PLACEMENT.of(&prior), PLACEMENT.of(&planned));
    let mut parts = Vec::from_iter(forbidden_change(before, after).map(|it| PLACEMENT.then(it.1)));
    if (policy::is_external(before), policy::is_external(after)) == (Some(true), Some(false)) {
        parts.push(PLACEMENT.then(ROLLOUT_STRATEGY));
    }
    let scopes = [&prior, &planned].map(|it| REPORTING_SCOPE.value(it));
    let field = fields.get(REPORTING_SCOPE.name).filter(|_| scopes[1].is_wholly_known());
    parts.extend(field.filter(|it| !it.same(scopes[0], scopes[1])).map(|_| REPORTING_SCOPE.into()));
    parts
}

/// Fails if a released placement, whose state is `prior`, cannot be made into `planned`.
pub fn refuse_unfit(
    object: &OnHub<'_>,
    fields: &Fields,
    prior: &Value,
    planned: &Value,
) -> Result<(), Diagnostic> {
    let Some(part) = unchangeable(fields, prior, planned).pop() else { return Ok(()) };
    let detail = format!(
        "A destroy or a failed create has left it on the hub, which cannot change its {part}. Undo \
         that change to take it back. Or delete it, and with it its objects on the members:"
    );
    let error = Diagnostic::error(format!("The {} cannot be taken back", object.address), detail);
    Err(error.and(delete_command(prior)).at(part))
}

/// Says what becomes of the objects, and fails if more clusters lose them than `max_removals`.
pub fn plan(
    fields: &Fields,
    prior: &State<Private>,
    report: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let name = OnHub::name(&prior.value);
    let holders = BTreeSet::from_iter(CLUSTER_NAMES.of(&prior.value).known().unwrap_or_default());
    if is_kept(fields, prior) {
        report.push(stays(&prior.value, &holders));
    } else if !holders.is_empty() {
        check_delete(&name, prior, &holders)?;
        let (action, until) = match prior.private.successor {
            Some(_) => ("Replacing", ", until the new placement puts them back"),
            None => ("Deleting", ""),
        };
        let summary =
            format!("{action} the {name} removes its objects from {}", clusters(holders.len()));
        let detail = format!(
            "Its delete_policy is \"Delete\", so these members lose the objects, and all that is \
             in a placed namespace{until}: {}.",
            some_of(&holders)
        );
        report.push(Diagnostic::warning(summary, detail));
    }
    Ok(())
}

/// Releases the placement or deletes it, and gives a warning if there is more to know.
pub async fn apply(
    object: &OnHub<'_>,
    fields: &Fields,
    prior: &State<Private>,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let name = object.address.to_string();
    while let Some(live) = object.find_to_delete().await? {
        let holders = holders(&live, &prior.value);
        if follows_taint(prior) && live.annotations.contains_key(RELEASED) {
            return Ok(None);
        }
        if is_kept(fields, prior) {
            object.annotate(&object.azure, &live, &release()).await?;
            return Ok(prior.private.successor.is_none().then(|| stays(&prior.value, &holders)));
        }
        if !live.is_deleting {
            check_delete(&name, prior, &holders)?;
            let shown = CLUSTER_NAMES.of(&prior.value).known().unwrap_or_default();
            let unshown = some_of(holders.iter().filter(|it| !shown.contains(it)));
            if !unshown.is_empty() {
                return Err(removals::unplanned(
                    &name,
                    format!("It has since reached: {unshown}."),
                ));
            }
        }
        if object.delete_unchanged(&live).await? {
            budget::apply(object, &prior.value, &Value::Null).await?;
            return wait_for_members(object).await;
        }
    }
    Ok(None)
}

/// Releases a placement whose create has failed, or says what follows if it cannot.
pub async fn release_after_failure(object: &OnHub<'_>, live: &Object) -> Result<(), &'static str> {
    let released = object.annotate(&object.azure.for_cleanup(), live, &release()).await;
    released.map_err(|_| {
        "The placement could not be marked to be taken back. If its delete_policy is \"Delete\", \
         untaint it, or the next apply deletes it and makes it again."
    })
}

fn release() -> [(&'static str, Option<String>); 1] {
    [(RELEASED, Some(format!("{:.0}", Timestamp::now())))]
}

/// The placement's own finalizers do not wait for the members. Only those of its works do.
async fn wait_for_members(object: &OnHub<'_>) -> Result<Option<Diagnostic>, Diagnostic> {
    let (address, mut poll) = (&object.address, Poll::new());
    let mut holders = BTreeSet::new();
    let why = loop {
        let read = async {
            let hub = object.hub().await?;
            within(
                &object.azure,
                hub.members_with_work(address.namespace.as_deref(), &address.name),
            )
            .await
        };
        match read.await {
            Ok(none) if none.is_empty() => return Ok(None),
            Ok(members) => holders = members,
            Err(NoAccess::Hub(error)) if error.is_transient() => {}
            Err(why) => break why,
        }
        if let Err(why) = poll.pause(&object.azure.deadline).await {
            break why.into();
        }
    };
    let cause = why.prevents("wait").detail;
    if holders.is_empty() {
        let summary = format!("The {address} is deleted, and its objects may not be yet");
        let detail = "The provider cannot tell whether the members have deleted them.";
        return Ok(Some(Diagnostic::warning(summary, detail).and(cause)));
    }
    let detail = format!(
        "The placement is deleted, and these members have not deleted its objects yet: {}. One \
         that is offline does so when it returns.",
        some_of(holders)
    );
    Err(Diagnostic::error(format!("Members still have the objects of the {address}"), detail)
        .and(cause))
}

/// The members that have the objects. While the hub makes new picks, the last known ones count.
pub fn holders(live: &Object, prior: &Value) -> BTreeSet<String> {
    let is_pending = live.progress.state == Standing::Pending;
    let earlier = CLUSTER_NAMES.of(prior).known().filter(|_| is_pending);
    live.progress.members.keys().cloned().chain(earlier.into_iter().flatten()).collect()
}

fn check_delete(
    name: &str,
    prior: &State<Private>,
    holders: &BTreeSet<String>,
) -> Result<(), Diagnostic> {
    let (limit, how) = match &prior.private.successor {
        Some(Successor { is_limit_unknown: true, .. }) if !holders.is_empty() => {
            let detail = format!(
                "Its {MAX_REMOVALS} is not known until apply, and by then the old placement would \
                 be deleted. Give it a known value for this change."
            );
            return Err(Diagnostic::error(format!("The {name} cannot be replaced"), detail)
                .at(MAX_REMOVALS));
        }
        Some(successor) => (successor.max_removals, ""),
        None => (MAX_REMOVALS.of(&prior.value).known(), " and apply that on its own"),
    };
    let reason = || format!("the placement is deleted, and its {DELETE_POLICY} is \"Delete\"");
    let members = holders.iter().map(|name| (name.clone(), reason())).collect();
    Removals { members, is_total: false }.check(name, limit, how)
}

fn stays(placement: &Value, holders: &BTreeSet<String>) -> Diagnostic {
    let on = if holders.is_empty() { "no cluster".to_owned() } else { some_of(holders) };
    let detail = format!(
        "Its {DELETE_POLICY} is \"Keep\", so it is only marked as released, and its objects stay \
         on: {on}. Deleting those objects on the hub, as destroying their own resources does, \
         still deletes them from the members.\n\nA placement of this name takes it back. To delete \
         it, and with it the objects on the members, run this on the hub:"
    );
    let summary = format!("The {} stays on the hub", OnHub::name(placement));
    Diagnostic::warning(summary, detail).and(delete_command(placement))
}

fn delete_command(placement: &Value) -> String {
    let name = ids::NAME.known(placement).unwrap_or_default();
    match NAMESPACE.known(placement) {
        Some(namespace) => {
            format!("  kubectl delete resourceplacement {name} --namespace {namespace}")
        }
        None => format!("  kubectl delete clusterresourceplacement {name}"),
    }
}

fn follows_taint(prior: &State<Private>) -> bool {
    let place = prior.private.successor.as_ref().and_then(|it| it.after_taint.as_ref());
    place.is_some_and(|place| Some(place) == OnHub::place(&prior.value).as_ref())
}

pub fn is_kept(fields: &Fields, prior: &State<Private>) -> bool {
    prior.private.keeps || keeps(fields, &prior.value)
}
