//! The hub scheduler's choice of members, with a reason for each that it passes over.

use std::collections::{BTreeMap, BTreeSet};

use super::filter::{self, Matcher, Verdict};
use super::rank::{Ranking, Score};
use super::{Placement, PlacementType};
use crate::fleet::Member;
use crate::fleet::health::Eligibility;
use crate::fleet::spelling::nearest;

/// Members by name, each with its score at the time when it was picked.
pub type Picks = BTreeMap<String, Score>;

/// What a placement makes of each member. Reasons are clauses, such as "it has no label ...".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Sorted by name.
    pub selected: Vec<String>,
    /// Also holds each name in `cluster_names` that is no member.
    pub rejected: BTreeMap<String, String>,
    /// Members for which the answer needs a fact that was not given.
    pub undetermined: BTreeMap<String, String>,
    /// Those of `rejected` that the placement names, or that its selectors match.
    pub passed_over: BTreeSet<String>,
    /// The score of each selected member. Only `PickN` gives any but zero.
    pub scores: Picks,
}

/// Applies `placement` to `members`, whose names must be distinct, as if it were new.
///
/// Taints and eligibility count only where they are given.
pub fn select(members: &[Member], placement: &Placement) -> Selection {
    reschedule(members, placement, None, None)
}

/// Like [`select`], for a placement that may lie in a `namespace`, and may take the place of an
/// earlier one that has made its picks.
pub fn reschedule(
    members: &[Member],
    placement: &Placement,
    namespace: Option<&str>,
    earlier: Option<(&Placement, &Picks)>,
) -> Selection {
    let none = Picks::new();
    let (kept, obsolete) = match earlier {
        Some((before, picks)) if before.differs_at_most_in_number(placement) => (picks, &none),
        Some((_, picks)) => (&none, picks),
        None => (&none, &none),
    };
    let named: BTreeSet<&str> = placement.cluster_names.iter().map(String::as_str).collect();
    let terms: Vec<_> = placement.cluster_selectors.iter().map(Matcher::new).collect();
    let mut selection = Selection::default();
    let mut candidates = Vec::new();
    for member in members {
        let name = member.name.clone();
        let stays = member.eligibility != Some(Eligibility::Leaving);
        if let Some(score) = kept.get(&name).filter(|_| stays) {
            selection.scores.insert(name, *score);
            continue;
        }
        let (wanted, usable) = match placement.placement_type {
            PlacementType::PickFixed if named.contains(&*name) => (Verdict::Holds, Verdict::Holds),
            PlacementType::PickFixed => {
                (Verdict::Fails("it is not in cluster_names".to_owned()), Verdict::Holds)
            }
            PlacementType::PickAll | PlacementType::PickN => (
                Matcher::any(&terms, member),
                Verdict::all([
                    filter::taints(placement, member),
                    filter::namespace(namespace, member),
                ]),
            ),
        };
        let is_wanted = matches!(wanted, Verdict::Holds);
        match Verdict::all([wanted, usable, filter::eligibility(member)]) {
            Verdict::Holds => candidates.push(member),
            Verdict::Fails(reason) if is_wanted => selection.pass_over(name, reason),
            Verdict::Fails(reason) => selection.rejected.extend([(name, reason)]),
            Verdict::Unknown(reason) => selection.undetermined.extend([(name, reason)]),
        }
    }

    match placement.placement_type {
        PlacementType::PickN => {
            Ranking { members, placement, obsolete }.pick(&candidates, &mut selection);
        }
        PlacementType::PickAll => selection.take_all(&candidates),
        PlacementType::PickFixed => {
            selection.take_all(&candidates);
            selection.report_strangers(members, &named);
        }
    }
    selection.selected = selection.scores.keys().cloned().collect();
    selection
}

impl Selection {
    pub(super) fn pass_over(&mut self, name: String, reason: String) {
        self.passed_over.insert(name.clone());
        self.rejected.insert(name, reason);
    }

    pub(super) fn take_all(&mut self, candidates: &[&Member]) {
        self.scores.extend(candidates.iter().map(|it| (it.name.clone(), Score::default())));
    }

    fn report_strangers(&mut self, members: &[Member], named: &BTreeSet<&str>) {
        let known: BTreeSet<&str> = members.iter().map(|member| member.name.as_str()).collect();
        for stranger in named.difference(&known) {
            let hint = nearest(stranger, known.difference(named).copied())
                .map(|name| format!(" (did you mean {name:?}?)"))
                .unwrap_or_default();
            let reason = format!("it is in cluster_names but is not a member{hint}");
            self.pass_over((*stranger).to_owned(), reason);
        }
    }
}
