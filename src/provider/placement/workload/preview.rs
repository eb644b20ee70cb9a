//! What the plan says about a placement: the clusters that gain and lose it, and what would fail.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::MAX_REMOVALS;
use super::removal::{check_limit, holders};
use super::spec::cannot_keep;
use super::{OnHub, Private, keeps, policy, selectors};
use crate::fleet::Member;
use crate::fleet::placement::{Picks, Placement, PlacementType, Selection, reschedule};
use crate::hub::placements::WITHOUT_DELETE_STRATEGY;
use crate::hub::{HubMember, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{ResourcePlan, warn_of_new_fleet_without_hub};
use crate::provider::placement::kinds::RESOURCE_SELECTOR;
use crate::provider::placement::policy::{DELETE_POLICY, PLACEMENT, TYPE};
use crate::provider::placement::reasons::{clusters, reasons};
use crate::provider::schema::{Fields, ids};
use crate::provider::session::errors::some_of;
use crate::provider::session::hub::{NoAccess, read_members, recent_members, within};

/// Reviews a plan that writes the placement. Only `max_removals` makes an unread hub an error.
pub async fn review(plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
    warn_of_new_fleet_without_hub(plan, "placement");
    let Some(object) = OnHub::planned(plan.session, plan.fields, &plan.planned) else {
        return Ok(());
    };
    let planned = plan.fields.clean(&plan.planned);
    let moves = plan.keeps_object() && plan.changes(PLACEMENT);
    let is_limited = moves && MAX_REMOVALS.of(&planned).is_known();
    if !plan.keeps_object() {
        refuse_name_of_managed_namespace(&object).await?;
    }
    let outcome = match object.recent().await {
        Ok(live) => {
            check_hub(plan, &object, live.as_ref(), &planned).await?;
            let live = live.filter(|_| plan.keeps_object());
            forecast(plan, &object, live.as_ref(), &planned).await
        }
        Err(why) => Err(why),
    };
    match outcome {
        Ok(Some(change)) => {
            change.check_limit(&planned)?;
            plan.report.push(change.describe().at(PLACEMENT.then(TYPE)));
        }
        Ok(None) => {}
        Err(why) if is_limited => return Err(why.prevents(format!("check {MAX_REMOVALS}"))),
        Err(why) => plan.report.extend(object.unchecked(&why)),
    }
    Ok(())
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

/// Holds the edit of `live` to `max_removals` once more, with the members as they are now.
pub async fn check_limit_again(
    object: &OnHub<'_>,
    fields: &Fields,
    live: &Object,
    prior: &Value,
    planned: &Value,
) -> Result<(), Diagnostic> {
    let planned = fields.clean(planned);
    let after = policy::read(PLACEMENT.of(&planned));
    let Some(after) = after.filter(|_| MAX_REMOVALS.of(&planned).is_known()) else { return Ok(()) };
    let earlier = Earlier::of(object, fields, live, prior);
    if earlier.policy == after {
        return Ok(());
    }
    let members = read_members(object.session, &object.azure, &object.address.fleet).await;
    let members = members.map_err(|why| why.prevents(format!("check {MAX_REMOVALS}")))?;
    let members: Vec<_> = members.iter().map(HubMember::to_member).collect();
    Change::of(object, &members, after, Some(earlier)).await.check_limit(&planned)
}

/// What the hub would refuse, or would do beside moving the placement.
async fn check_hub(
    plan: &mut ResourcePlan<'_, Private>,
    object: &OnHub<'_>,
    live: Option<&Object>,
    planned: &Value,
) -> Result<(), Diagnostic> {
    if let Some(live) = live {
        object.refuse_if_azures(live)?;
        if plan.prior.is_null() {
            plan.report.extend(object.in_the_way(live));
        } else if plan.keeps_object() {
            warn_of_dropped_selectors(plan, object, live);
        }
    }
    let api = object.api().await;
    if keeps(plan.fields, planned) && api.is_ok_and(|it| it.api_version == WITHOUT_DELETE_STRATEGY)
    {
        return Err(cannot_keep().at(DELETE_POLICY));
    }
    if (!plan.keeps_object() || plan.changes(RESOURCE_SELECTOR))
        && let Ok(hub) = object.hub().await
    {
        selectors::check_with_hub(&hub, &object.azure, planned, plan.report).await?;
    }
    Ok(())
}

fn warn_of_dropped_selectors(
    plan: &mut ResourcePlan<'_, Private>,
    object: &OnHub<'_>,
    live: &Object,
) {
    let Some(field) = plan.fields.get(RESOURCE_SELECTOR.name) else { return };
    let alone = |(_, selector): (_, &Value)| Value::list([selector.clone()]);
    let after: Vec<_> = RESOURCE_SELECTOR.each(&plan.planned).map(alone).collect();
    let mut before = RESOURCE_SELECTOR.each(plan.prior).map(alone);
    let is_narrowed = before.any(|old| !after.iter().any(|new| field.same(&old, new)));
    let holders = holders(live, plan.prior);
    if is_narrowed && !holders.is_empty() {
        let detail = format!(
            "A {RESOURCE_SELECTOR} changes or goes. Whatever the {DELETE_POLICY}, an object that \
             is no longer selected is deleted from: {}.",
            some_of(holders)
        );
        let summary = format!("The {} may remove objects", object.address);
        plan.report.push(Diagnostic::warning(summary, detail));
    }
}

/// What the hub will pick. `None` if it will not pick anew, or if that cannot be said yet.
async fn forecast(
    plan: &mut ResourcePlan<'_, Private>,
    object: &OnHub<'_>,
    live: Option<&Object>,
    planned: &Value,
) -> Result<Option<Change>, NoAccess> {
    let earlier = live.map(|live| Earlier::of(object, plan.fields, live, plan.prior));
    let Some(after) = policy::read(PLACEMENT.of(planned)) else {
        if earlier.is_some() {
            let summary = format!("The {} may leave clusters", object.address);
            let detail = format!(
                "Part of its {PLACEMENT} block is not known until apply, so this plan cannot say \
                 which. If {MAX_REMOVALS} is set, the apply checks it before it writes."
            );
            plan.warn(PLACEMENT.then(TYPE), &summary, detail);
        }
        return Ok(None);
    };
    if earlier.as_ref().is_some_and(|earlier| earlier.policy == after) {
        return Ok(None);
    }
    let members = recent_members(object.session, &object.azure, &object.address.fleet).await?;
    Ok(Some(Change::of(object, &members, after, earlier).await))
}

/// The policy that the hub has, and the members that it has picked under it.
struct Earlier {
    policy: Placement,
    holders: BTreeSet<String>,
}

impl Earlier {
    fn of(object: &OnHub<'_>, fields: &Fields, live: &Object, prior: &Value) -> Self {
        let current = fields.clean(&object.state(live, prior));
        // A policy that only a newer hub can have is one that differs from any of ours.
        let unreadable =
            || Placement { placement_type: PlacementType::PickFixed, ..Placement::default() };
        let policy = policy::read(PLACEMENT.of(&current)).unwrap_or_else(unreadable);
        Self { policy, holders: holders(live, prior) }
    }

    /// The picks, and whether their scores are only estimates. Scores matter when `after` lowers
    /// the number, since the hub then drops those that scored least when it picked them.
    async fn picks(
        &self,
        object: &OnHub<'_>,
        members: &[Member],
        after: &Placement,
    ) -> (Picks, bool) {
        let (namespace, name) = (object.address.namespace.as_deref(), &object.address.name);
        let is_ranked = !after.preferences.is_empty() || !after.topology_spreads.is_empty();
        let is_lowered = self.policy.differs_at_most_in_number(after)
            && after.number_of_clusters < self.holders.len();
        let (mut scores, mut are_estimates) = (Picks::new(), false);
        if is_ranked && is_lowered {
            if let Ok(hub) = object.hub().await {
                scores =
                    within(&object.azure, hub.scores(namespace, name)).await.unwrap_or_default();
            }
            are_estimates = !self.holders.iter().all(|name| scores.contains_key(name));
            if are_estimates {
                let everyone = Placement { number_of_clusters: members.len(), ..after.clone() };
                scores = reschedule(members, &everyone, namespace, None).scores;
            }
        }
        let scored = |name: &String| (name.clone(), scores.get(name).copied().unwrap_or_default());
        (self.holders.iter().map(scored).collect(), are_estimates)
    }
}

/// What a new or edited policy does to each member.
struct Change {
    name: String,
    policy: Placement,
    holders: BTreeSet<String>,
    selection: Selection,
    has_estimated_scores: bool,
}

impl Change {
    async fn of(
        object: &OnHub<'_>,
        members: &[Member],
        policy: Placement,
        earlier: Option<Earlier>,
    ) -> Self {
        let (picks, has_estimated_scores) = match &earlier {
            Some(earlier) => earlier.picks(object, members, &policy).await,
            None => Default::default(),
        };
        let before = earlier.as_ref().map(|earlier| (&earlier.policy, &picks));
        let selection = reschedule(members, &policy, object.address.namespace.as_deref(), before);
        let (name, holders) = (object.address.to_string(), picks.into_keys().collect());
        Self { name, policy, holders, selection, has_estimated_scores }
    }

    /// The members that lose the objects, or may, each with the reason.
    fn leaving(&self) -> BTreeMap<&String, &String> {
        let Selection { rejected, undetermined, .. } = &self.selection;
        rejected
            .iter()
            .chain(undetermined)
            .filter(|(name, _)| self.holders.contains(*name))
            .collect()
    }

    fn check_limit(&self, planned: &Value) -> Result<(), Diagnostic> {
        let leaving = self.leaving();
        let count = leaving.len();
        check_limit(&self.name, MAX_REMOVALS.of(planned).known(), count).map_err(|error| {
            let advice =
                format!("Nothing was changed. If that is meant, set {MAX_REMOVALS} = {count}.");
            error.and(reasons(leaving)).and(advice).at(MAX_REMOVALS)
        })
    }

    fn describe(&self) -> Diagnostic {
        let Selection { selected, rejected, undetermined, passed_over, .. } = &self.selection;
        let (staying, gaining): (Vec<_>, Vec<_>) =
            selected.iter().partition(|name| self.holders.contains(*name));
        let leaving = self.leaving();
        // The CLI folds warnings that have one summary into the first, so each names its placement.
        let summary = match (leaving.len(), gaining.len()) {
            (0, 0) if staying.is_empty() => format!("The {} selects no member", self.name),
            (0, 0) => format!("The {} stays where it is", self.name),
            (0, count) => format!("The {} will reach {}", self.name, clusters(count)),
            (count, _) => format!("The {} will leave {}", self.name, clusters(count)),
        };

        let mut paragraphs = Vec::new();
        let mut list = |heading: &str, members: BTreeMap<&String, &String>| {
            if !members.is_empty() {
                paragraphs.push(format!("{heading}\n{}", reasons(members)));
            }
        };
        let is_outside = |(name, _): &(&String, &String)| !self.holders.contains(*name);
        let is_wanted =
            |(name, _): &(&String, &String)| selected.is_empty() || passed_over.contains(*name);
        list("These members lose the objects, whatever the delete_policy:", leaving);
        list(
            "These are passed over:",
            rejected.iter().filter(is_outside).filter(is_wanted).collect(),
        );
        list("For these the pick is not known:", undetermined.iter().filter(is_outside).collect());
        let named = [("These members gain the objects", gaining), ("These keep them", staying)];
        let named = named.into_iter().filter(|(_, names)| !names.is_empty());
        paragraphs
            .splice(..0, named.map(|(heading, names)| format!("{heading}: {}.", some_of(names))));
        paragraphs.extend(self.caveats());
        Diagnostic::warning(summary, paragraphs.join("\n\n"))
    }

    fn caveats(&self) -> Vec<String> {
        let Placement { number_of_clusters, cluster_names, .. } = &self.policy;
        let (wanted, found) =
            (cluster_names.len().max(*number_of_clusters), self.selection.selected.len());
        let mut caveats = Vec::new();
        if found < wanted && self.selection.undetermined.is_empty() {
            caveats
                .push(format!("It asks for {}, and only {found} can be picked.", clusters(wanted)));
        }
        let properties = some_of(self.policy.properties());
        if !properties.is_empty() {
            caveats.push(format!(
                "The picks depend on live figures that the members keep reporting, so the hub may \
                 pick otherwise at apply: {properties}."
            ));
        }
        if self.has_estimated_scores {
            caveats.push(
                "The hub drops the members that scored least when it picked them. Those scores \
                 could not be read, so it may drop as many others."
                    .to_owned(),
            );
        }
        caveats
            .push("This goes by the fleet as it is now, without the rest of this plan.".to_owned());
        caveats
    }
}
