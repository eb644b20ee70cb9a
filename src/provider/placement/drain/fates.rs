//! What a drain does to each placement that its member has.

use std::collections::BTreeMap;
use std::fmt;

use crate::fleet::Member;
use crate::fleet::lists::some_of;
use crate::fleet::placement::{Goal, Picks, Placement, PlacementType, Score, Taint, reschedule};
use crate::hub::Object;
use crate::provider::placement::workload;

/// It displays as a clause about the placement.
pub enum Fate {
    MovesTo(String),
    /// The hub picks this member, which gets the objects with the next release.
    AwaitsRelease(String),
    /// Nothing takes the member's place, and the workload is available on these.
    Leaves(Vec<String>),
    Stays(String),
}

pub fn taint() -> Taint {
    Taint {
        key: "aksfleet/drain".to_owned(),
        value: String::new(),
        effect: Taint::NO_SCHEDULE.to_owned(),
    }
}

/// By `namespace/name` or name, the placements that pick `member`. The members that are being
/// drained, it among them, must have their taints.
pub fn of(member: &str, placements: &[&Object], members: &[Member]) -> BTreeMap<String, Fate> {
    let held: Vec<_> = placements
        .iter()
        .filter(|it| it.progress.members.contains_key(member) && !it.is_deleting)
        .collect();
    let fates = held.iter().map(|placement| match &placement.namespace {
        Some(namespace) => (
            format!("{namespace}/{}", placement.name),
            Fate::Stays("the hub evicts no placement that has a namespace".to_owned()),
        ),
        None => {
            let inside = held
                .iter()
                .find(|it| it.namespace.as_ref().is_some_and(|it| places(placement, it)));
            (placement.name.clone(), fate(member, placement, inside.map(|it| **it), members))
        }
    });
    fates.collect()
}

/// `inside` is a placement whose objects are in a namespace that this one places.
fn fate(member: &str, placement: &Object, inside: Option<&Object>, members: &[Member]) -> Fate {
    let Some(policy) = workload::policy_of(placement) else {
        return Fate::Stays("this provider cannot read its policy".to_owned());
    };
    let (progress, is_external) =
        (&placement.progress, placement.spec["strategy"]["type"] == "External");
    let is_drained = |name: &&String| {
        let mut taints =
            members.iter().filter(|it| it.name == **name).flat_map(|it| it.taints.iter().flatten());
        taints.any(|it| it.key == taint().key)
    };
    let available = progress.members.iter().filter(|it| *it.1 == Goal::Available).map(|it| it.0);
    let others: Vec<_> = available.filter(|it| !is_drained(it)).cloned().collect();
    let why = match (policy.placement_type, inside) {
        _ if placement.is_managed_by_azure => {
            "it is a managed namespace, which would go with all that is in it"
        }
        (PlacementType::PickFixed, _) => "the hub evicts no PickFixed placement",
        _ if policy.tolerations.iter().any(|it| it.tolerates(&taint())) => {
            "it tolerates the taint, so it would come back"
        }
        (_, Some(inside)) => {
            return Fate::Stays(format!(
                "its namespace holds the placement {:?}, which cannot move",
                inside.name
            ));
        }
        _ if is_external && progress.index_on(member).is_none() => {
            "the hub evicts it only once a release has reached the member"
        }
        _ => match replacement(member, &policy, placement, members) {
            Some(other) if !is_external => return Fate::MovesTo(other),
            Some(_) if others.is_empty() => {
                "it is available on no other member, and a replacement needs a release"
            }
            None if others.is_empty() => "it is available on no other member, and none can take it",
            Some(other) => return Fate::AwaitsRelease(other),
            None => return Fate::Leaves(others),
        },
    };
    Fate::Stays(why.to_owned())
}

fn replacement(
    member: &str,
    policy: &Placement,
    placement: &Object,
    members: &[Member],
) -> Option<String> {
    let kept = placement.progress.members.keys().filter(|it| *it != member);
    let kept: Picks = kept.map(|name| (name.clone(), Score::default())).collect();
    let picks = reschedule(members, policy, None, Some((policy, &kept))).selected;
    picks
        .into_iter()
        .find(|it| policy.placement_type == PlacementType::PickN && !kept.contains_key(it))
}

/// Whether a placement places a namespace, or may.
fn places(placement: &Object, namespace: &str) -> bool {
    let mut selectors = placement.spec["resourceSelectors"].as_array().into_iter().flatten();
    let mut selected = placement.progress.selected_resources.iter();
    selected.any(|it| it.kind == "Namespace" && it.name == namespace)
        || selectors.any(|it| {
            let name = it["name"].as_str().filter(|it| !it.is_empty());
            it["kind"] == "Namespace"
                && name.map_or(placement.progress.is_between_releases, |it| it == namespace)
        })
}

/// The members that an evicted placement must still become available on, or `None` once it is
/// available elsewhere.
pub fn awaited(placement: &Object) -> Option<Vec<&String>> {
    let progress = &placement.progress;
    let short: Vec<_> = progress.members_short_of(Goal::Available).collect();
    let is_replaced = placement.spec["policy"]["placementType"] == "PickN"
        && placement.spec["strategy"]["type"] != "External";
    let is_done = short.len() < progress.members.len() && (short.is_empty() || !is_replaced);
    (!is_done).then_some(short)
}

impl Fate {
    pub fn is_evicted(&self) -> bool {
        !matches!(self, Self::Stays(_))
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MovesTo(other) => write!(f, "moves to {other}"),
            Self::AwaitsRelease(other) => {
                write!(f, "leaves, and its replacement {other} gets nothing until the next release")
            }
            Self::Leaves(others) => {
                write!(f, "leaves with no replacement, and stays on {}", some_of(others))
            }
            Self::Stays(why) => write!(f, "cannot move, because {why}"),
        }
    }
}
