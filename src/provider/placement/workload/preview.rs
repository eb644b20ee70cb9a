//! What the plan says about a placement: the clusters that gain and lose it, and what would fail.

use super::forecast::Forecast;
use super::removal::{self, RELEASED};
use super::{OnHub, Private, keeps, policy, selectors};
use crate::fleet::lists::some_of;
use crate::hub::Object;
use crate::hub::placements::OVERRIDES;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{ResourcePlan, warn_of_new_fleet_without_hub};
use crate::provider::placement::kinds::RESOURCE_SELECTOR;
use crate::provider::placement::policy::{DELETE_POLICY, PLACEMENT, TYPE};
use crate::provider::placement::removals::{MAX_REMOVALS, Removals};
use crate::provider::placement::siblings::{PlacementKey, PlannedPicks, Siblings};
use crate::provider::schema::ids;
use crate::provider::session::hub::{NoAccess, recent_members};

type Plan<'a> = ResourcePlan<'a, Private>;

/// Reviews a plan that writes the placement. Only `max_removals` makes an unread hub an error.
pub async fn review(plan: &mut Plan<'_>, siblings: &Siblings) -> Result<PlannedPicks, Diagnostic> {
    warn_of_new_fleet_without_hub(plan, "placement");
    Removals::default().show(&mut plan.planned);
    let object = OnHub::planned(plan.session, plan.fields, &plan.planned);
    if !plan.keeps_object() {
        warn_of_ignored_overrides(plan, object.as_ref(), siblings).await;
    }
    let Some(object) = object else { return Ok(PlannedPicks::Unknown) };
    object.plan_id(plan);
    let planned = plan.fields.clean(&plan.planned);
    if !plan.keeps_object() {
        refuse_name_of_managed_namespace(&object).await?;
    }
    let outcome = match object.recent().await {
        Ok(live) => {
            let existing = find_existing(plan, &object, live)?;
            if (!plan.keeps_object() || plan.changes(RESOURCE_SELECTOR))
                && let Ok(hub) = object.hub().await
            {
                selectors::check_with_hub(&hub, &object.azure, &planned, plan.report).await?;
            }
            forecast(plan, &object, existing.as_ref(), &planned).await
        }
        Err(why) => Err(why),
    };
    let moves = plan.keeps_object() && (plan.changes(PLACEMENT) || plan.changes(RESOURCE_SELECTOR));
    match outcome {
        Ok(forecast) => {
            forecast.check_limit(&object, &planned)?;
            forecast.removals.show(&mut plan.planned);
            if let Some(change) = forecast.change {
                let mut warning = change.describe().at(PLACEMENT.then(TYPE));
                if policy::is_external(PLACEMENT.of(&planned)) == Some(true) {
                    warning = warning.and(
                        "Its rollout is External, so the members gain and lose the objects only \
                         with its next release.",
                    );
                }
                plan.report.push(warning);
                return Ok(change.picks());
            }
        }
        Err(why) if moves && MAX_REMOVALS.of(&planned).is_known() => {
            return Err(why.prevents(format!("check {MAX_REMOVALS}")));
        }
        Err(why) => {
            plan.report.extend(object.unchecked(&why));
            return Ok(PlannedPicks::Unknown);
        }
    }
    Ok(policy::read(PLACEMENT.of(&planned)).map_or(PlannedPicks::Unknown, |_| PlannedPicks::Kept))
}

/// Azure names the placement of a managed namespace after the namespace. Only one that is known to
/// be there is refused, since this identity or API version may not be able to read it.
pub async fn refuse_name_of_managed_namespace(object: &OnHub<'_>) -> Result<(), Diagnostic> {
    if object.address.namespace.is_some() || object.address.name.contains('.') {
        return Ok(());
    }
    let id =
        object.address.fleet.child(ids::collection(ids::MANAGED_NAMESPACE), &object.address.name);
    match object.azure.arm.get_opt(&id, &object.azure.deadline).await {
        Ok(Some(body)) if body["properties"]["propagationPolicy"].is_object() => {
            Err(object.belongs_to_azure())
        }
        _ => Ok(()),
    }
}

/// The placement that the apply edits: this resource's own, or one that its create takes back.
fn find_existing(
    plan: &mut Plan<'_>,
    object: &OnHub<'_>,
    live: Option<Object>,
) -> Result<Option<Object>, Diagnostic> {
    let Some(live) = live else { return Ok(None) };
    object.refuse_if_azures(&live)?;
    if plan.prior.is_set() || live.is_deleting {
        return Ok(Some(live).filter(|_| plan.keeps_object()));
    }
    let current = object.state(&live, &plan.planned);
    if live.annotations.contains_key(RELEASED) {
        removal::refuse_unfit(object, plan.fields, &current, &plan.planned)?;
        let summary = format!("The {} is taken back", object.address);
        let detail = "A destroy or a failed create has left it on the hub. It is not made again, \
            so its objects stay where they are.";
        plan.warn(ids::NAME, &summary, detail);
        return Ok(Some(live));
    }
    plan.report.extend(object.in_the_way(&live));
    // A replacement under `Keep` releases it first, and the apply's own plan must see the same.
    let fits = removal::unchangeable(plan.fields, &current, &plan.planned).is_empty();
    Ok(Some(live).filter(|it| it.is_written_by_us && fits && keeps(plan.fields, &plan.planned)))
}

async fn forecast(
    plan: &mut Plan<'_>,
    object: &OnHub<'_>,
    existing: Option<&Object>,
    planned: &Value,
) -> Result<Forecast, NoAccess> {
    let members = recent_members(object.session, &object.azure, &object.address.fleet);
    let existing = existing.map(|live| (live, plan.prior));
    let forecast = Forecast::of(object, plan.fields, existing, planned, members).await?;
    if existing.is_some() && policy::read(PLACEMENT.of(planned)).is_none() {
        let detail = format!(
            "Part of its {PLACEMENT} block is not known until apply, so this plan can name no \
             cluster that it leaves. If there is one, the CLI stops the apply and reports an \
             inconsistent plan. That is no bug: plan again."
        );
        plan.warn(
            PLACEMENT.then(TYPE),
            &format!("The {} may leave clusters", object.address),
            detail,
        );
    }
    if !forecast.narrowed.is_empty() {
        let detail = format!(
            "A {RESOURCE_SELECTOR} changes or goes. Whatever the {DELETE_POLICY}, an object that \
             is no longer selected is deleted from: {}.",
            some_of(&forecast.narrowed)
        );
        let summary = format!("The {} may remove objects", object.address);
        plan.report.push(Diagnostic::warning(summary, detail));
    }
    Ok(forecast)
}

/// Names the overrides that have this placement's name, and the other scope.
async fn warn_of_ignored_overrides(
    plan: &mut Plan<'_>,
    object: Option<&OnHub<'_>>,
    siblings: &Siblings,
) {
    let Some(key) = PlacementKey::of(&plan.planned) else { return };
    let planned = siblings.near_misses.lock().clone().into_iter();
    let mut names: Vec<_> = planned.filter(|it| it.1 == key).map(|it| it.0).collect();
    if let Some(object) = object.filter(|_| key.namespace.is_some())
        && let Ok(overrides) = object.recent_of_kind(OVERRIDES.namespaced).await
    {
        let misses = overrides.iter().filter(|it| {
            let placement = &it.spec["placement"];
            it.namespace == key.namespace
                && placement["name"] == key.name
                && placement["scope"] != "Namespaced"
        });
        names.extend(misses.map(|it| it.name.clone()));
    }
    if !names.is_empty() {
        names.sort();
        names.dedup();
        let scope = if key.namespace.is_some() { "Namespaced" } else { "Cluster" };
        let detail = format!(
            "These name a placement {:?} in the other scope: {}. To apply one to this placement, \
             set its placement_scope = {scope:?}.",
            key.name,
            some_of(names)
        );
        plan.warn(
            ids::NAME,
            &format!("The {} ignores overrides", OnHub::name(&plan.planned)),
            detail,
        );
    }
}
