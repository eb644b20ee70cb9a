//! How evenly the picks lie over the values of some labels, and what one more pick would do.

use std::collections::{BTreeMap, HashMap};

use super::{TopologySpread, WhenUnsatisfiable, filter};
use crate::fleet::Member;

/// The score of a pick that passes `max_skew` under `ScheduleAnyway`.
const PENALTY: i64 = -1000;

/// A member's value for the label of each constraint.
pub(super) type Domains<'a> = Vec<Option<&'a str>>;

pub(super) struct Spread<'a>(Vec<Tally<'a>>);

/// The picks in each domain of one constraint.
struct Tally<'a> {
    constraint: &'a TopologySpread,
    picks: HashMap<&'a str, i64>,
    /// How many domains have each number of picks.
    histogram: BTreeMap<i64, usize>,
}

impl<'a> Spread<'a> {
    pub fn new(constraints: &'a [TopologySpread]) -> Self {
        let tally =
            |constraint| Tally { constraint, picks: HashMap::new(), histogram: BTreeMap::new() };
        Self(constraints.iter().map(tally).collect())
    }

    /// The error says which label is not known.
    pub fn domains(&self, member: &'a Member) -> Result<Domains<'a>, String> {
        self.0.iter().map(|tally| filter::label(member, &tally.constraint.topology_key)).collect()
    }

    /// Adds `picks` to each domain. Even none makes the domain count.
    pub fn count(&mut self, domains: &Domains<'a>, picks: i64) {
        for (tally, domain) in self.0.iter_mut().zip(domains) {
            if let Some(domain) = domain {
                tally.add(domain, picks);
            }
        }
    }

    /// The score of one more pick in `domains`, or the constraint that rules it out.
    pub fn score(&self, domains: &Domains<'a>) -> Result<i64, &'a TopologySpread> {
        let concerned = self.0.iter().zip(domains).filter_map(|(tally, it)| Some((tally, (*it)?)));
        concerned.map(|(tally, domain)| tally.score(domain)).sum()
    }
}

impl<'a> Tally<'a> {
    fn add(&mut self, domain: &'a str, picks: i64) {
        let before = self.picks.get(domain).copied();
        if let Some(before) = before {
            match self.histogram.get_mut(&before) {
                Some(domains) if *domains > 1 => *domains -= 1,
                _ => drop(self.histogram.remove(&before)),
            }
        }
        let after = before.unwrap_or_default() + picks;
        self.picks.insert(domain, after);
        *self.histogram.entry(after).or_default() += 1;
    }

    fn score(&self, domain: &str) -> Result<i64, &'a TopologySpread> {
        let (Some(picks), Some((least, at_least)), Some((most, _))) = (
            self.picks.get(domain),
            self.histogram.first_key_value(),
            self.histogram.last_key_value(),
        ) else {
            return Ok(0);
        };
        // As on the hub, a pick among equal domains raises the skew even if there is only one.
        let change = if picks == most { 1 } else { -i64::from(picks == least && *at_least == 1) };
        match self.constraint.when_unsatisfiable {
            _ if most - least + change <= self.constraint.max_skew => Ok(-change),
            WhenUnsatisfiable::ScheduleAnyway => Ok(PENALTY),
            WhenUnsatisfiable::DoNotSchedule => Err(self.constraint),
        }
    }
}
