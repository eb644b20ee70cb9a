//! Holds an override that deletes to the `max_removals` of each placement that it changes.

use std::collections::BTreeSet;

use super::rules::{self, RULE};
use super::{NAMESPACED, OnHub, PLACEMENT_NAME, PLACEMENT_SCOPE, selected};
use crate::fleet::Member;
use crate::fleet::placement::matching;
use crate::hub::placements::PLACEMENTS;
use crate::hub::{HubError, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::ResourcePlan;
use crate::provider::placement::kinds::RESOURCE_SELECTOR;
use crate::provider::placement::removals::{self, Removals};
use crate::provider::placement::siblings::{PlacementKey, Siblings};
use crate::provider::session::hub::{NoAccess, recent_members};

/// Plans the `removals` of an override that is written.
pub async fn review(
    plan: &mut ResourcePlan<'_, ()>,
    siblings: &Siblings,
) -> Result<(), Diagnostic> {
    let mut all = Removals::default();
    let planned = plan.fields.clean(&plan.planned);
    let deletes =
        RULE.each(&planned).any(|(_, rule)| rules::read(rule).is_some_and(|it| it.deletes));
    if let Some(object) = OnHub::planned(plan.session, plan.fields, &planned).filter(|_| deletes) {
        let (members, placements) = match read(&object).await {
            Err(NoAccess::NoFleet(_) | NoAccess::NoHub(_)) => Default::default(),
            read => read.map_err(|why| why.prevents("tell which clusters lose objects"))?,
        };
        let after = emptied(&planned, &members);
        let has_same_objects = plan.keeps_object() && !plan.changes(RESOURCE_SELECTOR);
        let prior = has_same_objects.then(|| plan.fields.clean(plan.prior));
        let before = prior.map(|prior| emptied(&prior, &members)).unwrap_or_default();
        for placement in placements.iter().filter(|it| changes(&object, &planned, it)) {
            let Object { namespace, name, progress, .. } = placement;
            let fleet = Some(object.address.fleet.clone());
            let key = PlacementKey { fleet, namespace: namespace.clone(), name: name.clone() };
            // A placement that this same apply has made had no cluster when the plan was made.
            if siblings.made.lock().contains(&key) {
                continue;
            }
            let losing =
                progress.members.keys().filter(|it| after.contains(*it) && !before.contains(*it));
            let reason = || format!("the {} deletes objects there", object.address);
            let removals = Removals {
                members: losing.map(|name| (name.clone(), reason())).collect(),
                is_total: placement.is_written_by_us
                    && progress.members.keys().all(|it| after.contains(it)),
            };
            let limit = removals::limit_of(placement);
            let holder = " on that placement, and apply that first";
            removals.check(&format!("placement {name:?}"), limit, holder)?;
            all.members.extend(removals.members);
        }
    }
    all.show(&mut plan.planned);
    Ok(())
}

/// The hub's members, and its placements of both scopes.
async fn read(object: &OnHub<'_>) -> Result<(Vec<Member>, Vec<Object>), NoAccess> {
    let members = recent_members(object.session, &object.azure, &object.address.fleet).await?;
    let mut placements = object.recent_of_kind(PLACEMENTS.cluster).await?.to_vec();
    match object.recent_of_kind(PLACEMENTS.namespaced).await {
        Err(NoAccess::Hub(HubError::NotServed(_))) => {}
        listed => placements.extend(listed?.iter().cloned()),
    }
    Ok((members.to_vec(), placements))
}

/// The members that the known rules of a clean override delete from.
fn emptied(value: &Value, members: &[Member]) -> BTreeSet<String> {
    let rules = RULE.each(value).filter_map(|(_, rule)| rules::read(rule));
    let terms: Vec<_> = rules.filter(|it| it.deletes).filter_map(|it| it.terms).collect();
    terms.iter().flat_map(|terms| matching(members, terms)).map(|it| it.name.clone()).collect()
}

/// Whether a clean override applies to any object that a placement has selected.
fn changes(object: &OnHub<'_>, planned: &Value, placement: &Object) -> bool {
    let own = object.address.namespace.as_deref();
    let scope = own.filter(|_| PLACEMENT_SCOPE.known(planned) == Some(NAMESPACED));
    let is_named = |name| name == placement.name && scope == placement.namespace.as_deref();
    let is_placed = |(_, selector): (_, &Value)| {
        let Some((kind, name)) = selected(selector) else { return false };
        placement.progress.selected_resources.iter().any(|it| match own {
            None if kind.kind == "Namespace" && it.namespace == name => true,
            _ => {
                (&*it.kind, &*it.name, &*it.namespace) == (kind.kind, name, own.unwrap_or_default())
            }
        })
    };
    PLACEMENT_NAME.known(planned).is_none_or(is_named)
        && RESOURCE_SELECTOR.each(planned).any(is_placed)
}
