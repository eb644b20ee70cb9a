//! How `PickN` chooses among the members that pass its tests.

use std::collections::BTreeMap;

use super::filter::{self, Matcher, Verdict};
use super::spread::{Domains, Spread};
use super::{Picks, Placement, Preference, PropertySorter, Selection, SortOrder};
use crate::fleet::Member;

/// How well a member fits. Spread counts first, and preferences only break its ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    pub topology_spread: i64,
    pub affinity: i64,
}

pub(super) struct Ranking<'a> {
    /// Spread and sorters look at every member, whether or not it can be picked.
    pub members: &'a [Member],
    pub placement: &'a Placement,
    /// The picks of the previous policy, which win ties.
    pub obsolete: &'a Picks,
}

/// In the order of rank among members of the same domains: the greatest is picked first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    affinity: i64,
    is_already_there: bool,
    name: &'a str,
}

/// Members of the same domains always have the same spread score, so only the best of each such
/// group needs to be compared.
type Groups<'a> = BTreeMap<Domains<'a>, Vec<Candidate<'a>>>;

impl<'a> Ranking<'a> {
    /// Brings the picks in `selection` to the wanted number.
    pub fn pick(&self, candidates: &[&'a Member], selection: &mut Selection) {
        let wanted = self.placement.number_of_clusters;
        if selection.scores.len() >= wanted {
            return self.drop_surplus(candidates, selection);
        }
        match self.prepare(candidates, selection) {
            Ok((groups, spread)) => self.pick_best(groups, spread, selection),
            Err(_) if self.has_room_for_all(candidates, selection) => {
                selection.take_all(candidates);
            }
            Err(unknown) => {
                let reason = format!("its rank is not known, because {unknown}");
                let unranked = candidates.iter().map(|it| (it.name.clone(), reason.clone()));
                selection.undetermined.extend(unranked);
            }
        }
    }

    fn has_room_for_all(&self, candidates: &[&Member], selection: &Selection) -> bool {
        let most = selection.scores.len() + selection.undetermined.len() + candidates.len();
        self.placement.topology_spreads.is_empty() && most <= self.placement.number_of_clusters
    }

    fn drop_surplus(&self, candidates: &[&Member], selection: &mut Selection) {
        let wanted = self.placement.number_of_clusters;
        let mut ranked: Vec<_> = selection.scores.iter().map(|(n, it)| (*it, n.clone())).collect();
        ranked.sort();
        ranked.truncate(ranked.len() - wanted);
        for (_, name) in ranked {
            selection.scores.remove(&name);
            selection.pass_over(name, self.outranked());
        }
        let undetermined = std::mem::take(&mut selection.undetermined).into_keys();
        for name in candidates.iter().map(|it| it.name.clone()).chain(undetermined) {
            selection.pass_over(name, format!("number_of_clusters is {wanted}, which is met"));
        }
    }

    /// The error names a missing fact that could change any member's rank.
    fn prepare(
        &self,
        candidates: &[&'a Member],
        selection: &Selection,
    ) -> Result<(Groups<'a>, Spread<'a>), String> {
        if let Some((name, reason)) = selection.undetermined.first_key_value() {
            return Err(for_member(name, reason));
        }
        let scorers = self.placement.preferences.iter().map(|it| Scorer::new(it, self.members));
        let scorers: Vec<_> = scorers.collect::<Result<_, _>>()?;
        let mut spread = Spread::new(&self.placement.topology_spreads);
        for member in self.members {
            let domains = spread.domains(member).map_err(|why| for_member(&member.name, &why))?;
            spread.count(&domains, selection.scores.contains_key(&member.name).into());
        }
        let mut groups = Groups::new();
        for member in candidates {
            let name = member.name.as_str();
            let affinity: Result<i64, String> = scorers.iter().map(|it| it.weigh(member)).sum();
            groups.entry(spread.domains(member)?).or_default().push(Candidate {
                affinity: affinity.map_err(|why| for_member(name, &why))?,
                is_already_there: self.obsolete.contains_key(name),
                name,
            });
        }
        groups.values_mut().for_each(|group| group.sort());
        Ok((groups, spread))
    }

    fn pick_best(&self, mut groups: Groups<'a>, mut spread: Spread<'a>, selection: &mut Selection) {
        let wanted = self.placement.number_of_clusters;
        // With a spread the hub makes one pick in each pass, and after the first pass it has
        // forgotten the picks of the previous policy.
        let mut must_forget = !self.placement.topology_spreads.is_empty();
        while selection.scores.len() < wanted {
            let best = (groups.iter_mut())
                .filter_map(|(domains, group)| {
                    Some(((spread.score(domains).ok()?, *group.last()?), domains, group))
                })
                .max_by_key(|(rank, ..)| *rank);
            let Some(((topology_spread, picked), domains, group)) = best else { break };
            group.pop();
            spread.count(domains, 1);
            let score = Score { topology_spread, affinity: picked.affinity };
            selection.scores.insert(picked.name.to_owned(), score);
            if std::mem::take(&mut must_forget) {
                for group in groups.values_mut() {
                    group.iter_mut().for_each(|it| it.is_already_there = false);
                    group.sort();
                }
            }
        }

        let is_short = selection.scores.len() < wanted;
        for (domains, group) in groups {
            let reason = match spread.score(&domains) {
                Err(broken) if is_short => format!(
                    "picking it would take the spread over {:?} past max_skew = {}",
                    broken.topology_key, broken.max_skew
                ),
                _ => self.outranked(),
            };
            for candidate in group {
                selection.pass_over(candidate.name.to_owned(), reason.clone());
            }
        }
    }

    fn outranked(&self) -> String {
        match self.placement.number_of_clusters {
            0 => "number_of_clusters is 0".to_owned(),
            wanted => format!("number_of_clusters is {wanted}, and others rank higher"),
        }
    }
}

fn for_member(name: &str, reason: &str) -> String {
    format!("for {name:?}, {reason}")
}

/// A preference, prepared for weighing many members.
struct Scorer<'a> {
    preference: &'a Preference,
    matcher: Matcher<'a>,
    /// The least and the greatest value of the sorter's property.
    range: (f64, f64),
}

impl<'a> Scorer<'a> {
    fn new(preference: &'a Preference, members: &[Member]) -> Result<Self, String> {
        let mut range = (f64::INFINITY, f64::NEG_INFINITY);
        if let Some(sorter) = &preference.property_sorter {
            for member in members {
                let value = filter::property(member, &sorter.name);
                if let Some(value) = value.map_err(|why| for_member(&member.name, &why))? {
                    range = (range.0.min(value.to_f64()), range.1.max(value.to_f64()));
                }
            }
        }
        Ok(Self { preference, matcher: Matcher::new(&preference.term), range })
    }

    fn weigh(&self, member: &Member) -> Result<i64, String> {
        let Preference { weight, property_sorter, .. } = self.preference;
        match (self.matcher.test(member), property_sorter) {
            (Verdict::Unknown(reason), _) => Err(reason),
            (Verdict::Fails(_), _) => Ok(0),
            (Verdict::Holds, None) => Ok(*weight),
            (Verdict::Holds, Some(sorter)) => {
                Ok((self.share(member, sorter)? * *weight as f64).round() as i64)
            }
        }
    }

    /// The part of the weight that the member gets, from 0 to 1.
    fn share(&self, member: &Member, sorter: &PropertySorter) -> Result<f64, String> {
        let (least, greatest) = self.range;
        let value = filter::property(member, &sorter.name)?.filter(|_| least < greatest);
        let Some(value) = value else { return Ok(0.0) };
        let position = (value.to_f64() - least) / (greatest - least);
        Ok(match sorter.sort_order {
            SortOrder::Descending => position,
            SortOrder::Ascending => 1.0 - position,
        })
    }
}
