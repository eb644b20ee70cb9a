//! What the hub will make of a new or edited placement: the clusters that gain and lose its
//! objects.

use std::collections::{BTreeMap, BTreeSet};

use super::removal::holders;
use super::{OnHub, policy, selectors};
use crate::fleet::Member;
use crate::fleet::lists::some_of;
use crate::fleet::placement::{Picks, Placement, PlacementType, Selection, reschedule};
use crate::hub::{HubMember, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::placement::kinds::RESOURCE_SELECTOR;
use crate::provider::placement::policy::PLACEMENT;
use crate::provider::placement::reasons::{clusters, reasons};
use crate::provider::placement::removals::{MAX_REMOVALS, Removals};
use crate::provider::placement::siblings::PlannedPicks;
use crate::provider::schema::Fields;
use crate::provider::session::hub::{NoAccess, read_members, within};

#[derive(Default)]
pub struct Forecast {
    /// `None` if the hub will not pick anew, or if its picks cannot be said yet.
    pub change: Option<Change>,
    /// The members that stay, and lose the objects that are no longer selected.
    pub narrowed: BTreeSet<String>,
    pub removals: Removals,
}

impl Forecast {
    /// `planned` is clean, and `existing` is the placement that it edits, with its last state.
    pub async fn of(
        object: &OnHub<'_>,
        fields: &Fields,
        existing: Option<(&Object, &Value)>,
        planned: &Value,
        members: impl Future<Output = Result<impl AsRef<[Member]>, NoAccess>>,
    ) -> Result<Self, NoAccess> {
        let mut forecast = Self::default();
        let mut earlier = None;
        if let Some((live, prior)) = existing {
            let current = fields.clean(&object.state(live, prior));
            let (dropped, kept) = selectors::dropped(fields, &current, planned);
            let is_narrowed = dropped > 0 && !live.progress.selects_nothing();
            forecast.narrowed.extend(holders(live, prior).into_iter().filter(|_| is_narrowed));
            forecast.removals.is_total = is_narrowed && kept == 0;
            earlier = Some(Earlier::of(&current, holders(live, prior)));
        }
        let after = policy::read(PLACEMENT.of(planned));
        if let Some(after) = after.filter(|it| earlier.as_ref().is_none_or(|old| old.policy != *it))
        {
            let change = Change::of(object, members.await?.as_ref(), after, earlier).await;
            let leaving =
                change.leaving().into_iter().map(|(name, why)| (name.clone(), why.clone()));
            forecast.removals.members.extend(leaving);
            forecast.removals.is_total |= change.selection.selected.is_empty();
            forecast.change = Some(change);
        }
        forecast.narrowed.retain(|name| !forecast.removals.members.contains_key(name));
        let reason =
            || format!("a {RESOURCE_SELECTOR} that may select objects there changes or goes");
        forecast.removals.members.extend(forecast.narrowed.iter().map(|it| (it.clone(), reason())));
        Ok(forecast)
    }

    /// A limit that is unknown is checked by the apply's own plan.
    pub fn check_limit(&self, object: &OnHub<'_>, planned: &Value) -> Result<(), Diagnostic> {
        let Some(limit) = MAX_REMOVALS.of(planned).optional() else { return Ok(()) };
        let checked = self.removals.check(&object.address.to_string(), limit, "");
        checked.map_err(|error| error.at(MAX_REMOVALS))
    }
}

/// Holds the edit of `live` to its plan once more, with the members as they are now.
pub async fn check_again(
    object: &OnHub<'_>,
    fields: &Fields,
    live: &Object,
    prior: &Value,
    planned: &Value,
) -> Result<(), Diagnostic> {
    let members = async {
        let all = read_members(object.session, &object.azure, &object.address.fleet).await?;
        Ok(Vec::from_iter(all.iter().map(HubMember::to_member)))
    };
    let clean = fields.clean(planned);
    let forecast = Forecast::of(object, fields, Some((live, prior)), &clean, members).await;
    let forecast = forecast.map_err(|why| why.prevents("tell which clusters lose the objects"))?;
    forecast.check_limit(object, &clean)?;
    forecast.removals.check_shown(&object.address.to_string(), planned)
}

/// The policy that the hub has, and the members that it has picked under it.
struct Earlier {
    policy: Placement,
    holders: BTreeSet<String>,
}

impl Earlier {
    fn of(current: &Value, holders: BTreeSet<String>) -> Self {
        // A policy that only a newer hub can have is one that differs from any of ours.
        let unreadable =
            || Placement { placement_type: PlacementType::PickFixed, ..Placement::default() };
        let policy = policy::read(PLACEMENT.of(current)).unwrap_or_else(unreadable);
        Self { policy, holders }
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
pub struct Change {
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

    pub fn picks(&self) -> PlannedPicks {
        let picked: BTreeSet<_> = self.selection.selected.iter().cloned().collect();
        match self.selection.undetermined.is_empty() && !self.has_estimated_scores {
            true => PlannedPicks::Become { leaving: &self.holders - &picked, picked },
            false => PlannedPicks::Unknown,
        }
    }

    pub fn describe(&self) -> Diagnostic {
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
