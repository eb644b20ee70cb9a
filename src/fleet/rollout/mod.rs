//! Which members each stage and group of a rollout reaches.

mod order;
mod strategy;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use order::Order;
pub use strategy::{GateKind, GateRule, Group, Position, Stage, Strategy, Timing};

use super::spelling::nearest;
use super::{Limit, Member, Selector, Truth};

/// The service's name for the stage and the group of a run that has no strategy.
pub const DEFAULT_NAME: &str = "default";

const MOST_HINTS: usize = 5;

/// Where a rollout's members go. Stages and groups keep their order, and members are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub stages: Vec<PlannedStage>,
    /// Members that are surely in no group.
    pub unassigned_members: Vec<String>,
    /// Groups that surely match nobody, sorted by name.
    pub empty_groups: Vec<EmptyGroup>,
    /// Members that several groups match, with those groups' names. Each group lists them.
    pub duplicate_members: BTreeMap<String, Vec<String>>,
    /// Members that a group may or may not match, with the reason. That group does not list them.
    pub undetermined: BTreeMap<String, String>,
}

/// A stage with its members resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedStage {
    pub name: String,
    /// `None` when it is a share that undetermined members could change.
    pub max_concurrency: Option<u64>,
    pub groups: Vec<PlannedGroup>,
}

/// A group with its members resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedGroup {
    pub name: String,
    /// Never above the stage's. `None` when undetermined members could change it.
    pub max_concurrency: Option<u64>,
    pub members: Vec<String>,
}

/// A group that matches no member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmptyGroup {
    pub stage: String,
    pub name: String,
    /// The group of an unassigned member that `name` may be a typo of.
    pub nearest: Option<String>,
}

/// Where a member is upgraded. How the service names the group of a stage that has none is not
/// known, so that has no name here.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Place {
    pub stage: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// Where a strategy puts the members of a fleet.
#[derive(Default)]
pub struct Places {
    /// By member. One that several groups match is in the first.
    pub known: BTreeMap<String, Place>,
    /// The members whose place depends on labels that were not given.
    pub undetermined: BTreeSet<String>,
}

impl Strategy {
    pub fn places(&self, members: &[Member]) -> Places {
        let plan = plan(members, &self.stages);
        let undetermined: BTreeSet<_> = plan.undetermined.into_keys().collect();
        let mut known = BTreeMap::new();
        for (index, stage) in plan.stages.into_iter().enumerate() {
            let has_groups = self.stages.get(index).is_some_and(|it| !it.groups.is_empty());
            for PlannedGroup { name, members, .. } in stage.groups {
                let place = Place { stage: stage.name.clone(), group: has_groups.then_some(name) };
                for member in members.into_iter().filter(|it| !undetermined.contains(it)) {
                    known.entry(member).or_insert_with(|| place.clone());
                }
            }
        }
        Places { known, undetermined }
    }
}

/// Resolves `stages` against `members`, whose names must be distinct. With no stages, every member
/// is in the service's default stage.
pub fn plan(members: &[Member], stages: &[Stage]) -> Plan {
    let roster = Roster::new(members);
    let own = Group { name: DEFAULT_NAME.to_owned(), ..Group::default() };
    let default = [Stage { own, ..Stage::default() }];
    let matched: Vec<(&Stage, Vec<Match<'_>>)> = if stages.is_empty() {
        default.iter().map(|stage| (stage, vec![roster.whole_stage(stage, None)])).collect()
    } else {
        stages.iter().map(|stage| (stage, roster.groups_of(stage))).collect()
    };
    let groups = || matched.iter().flat_map(|(stage, all)| all.iter().map(move |g| (*stage, g)));

    let mut assigned = BTreeMap::<&str, Vec<&str>>::new();
    let mut undetermined = BTreeMap::new();
    for (stage, group) in groups() {
        for member in &group.surely {
            assigned.entry(member).or_default().push(group.name);
        }
        for member in &group.perhaps {
            undetermined.entry((*member).to_owned()).or_insert_with(|| why_unknown(stage, group));
        }
    }

    let is_unassigned =
        |name: &str| !assigned.contains_key(name) && !undetermined.contains_key(name);
    let unassigned: Vec<_> = roster.all.iter().filter(|m| is_unassigned(&m.name)).collect();
    let stray_groups: BTreeSet<_> = unassigned.iter().filter_map(|m| m.group.as_deref()).collect();
    // A hint compares one name with every stray group, so only the first few get one.
    let mut hints = 0..MOST_HINTS;
    let mut empty_groups: Vec<_> = groups()
        .filter(|(_, group)| group.surely.is_empty() && group.perhaps.is_empty())
        .map(|(stage, group)| EmptyGroup {
            stage: stage.own.name.clone(),
            name: group.name.to_owned(),
            nearest: (group.is_by_name && hints.next().is_some())
                .then(|| nearest(group.name, stray_groups.iter().copied()))
                .flatten()
                .filter(|found| *found != group.name)
                .map(str::to_owned),
        })
        .collect();
    empty_groups.sort_by(|left, right| left.name.cmp(&right.name));

    Plan {
        stages: matched.iter().map(|(stage, groups)| resolve(stage, groups)).collect(),
        unassigned_members: unassigned.iter().map(|member| member.name.clone()).collect(),
        empty_groups,
        duplicate_members: (assigned.iter())
            .filter(|(_, groups)| groups.len() > 1)
            .map(|(member, groups)| ((*member).to_owned(), owned(groups)))
            .collect(),
        undetermined,
    }
}

/// The members in name order, indexed so that a group without a selector costs only its own size.
struct Roster<'a> {
    all: Vec<&'a Member>,
    by_group: BTreeMap<&'a str, Vec<&'a Member>>,
}

/// The names of the members that one group matches.
#[derive(Default)]
struct Match<'a> {
    name: &'a str,
    max_concurrency: Option<Limit>,
    is_by_name: bool,
    surely: Vec<&'a str>,
    perhaps: Vec<&'a str>,
}

impl<'a> Roster<'a> {
    fn new(members: &'a [Member]) -> Self {
        let mut all: Vec<_> = members.iter().collect();
        all.sort_by_key(|member| &member.name);
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for member in &all {
            if let Some(group) = &member.group {
                by_group.entry(group.as_str()).or_default().push(*member);
            }
        }
        Self { all, by_group }
    }

    fn groups_of(&self, stage: &'a Stage) -> Vec<Match<'a>> {
        if stage.groups.is_empty() && stage.own.member_selector.is_some() {
            // With no group to limit it, only the stage does.
            let limit = stage.own.max_concurrency.unwrap_or(Limit::DEFAULT_STAGE_CONCURRENCY);
            return vec![self.whole_stage(stage, Some(limit))];
        }
        stage.groups.iter().map(|group| self.group(stage, group)).collect()
    }

    fn whole_stage(&self, stage: &'a Stage, max_concurrency: Option<Limit>) -> Match<'a> {
        let group = Match { name: &stage.own.name, max_concurrency, ..Match::default() };
        group.filled(&self.all, &[&stage.own.member_selector])
    }

    fn group(&self, stage: &Stage, group: &'a Group) -> Match<'a> {
        let is_by_name = group.member_selector.is_none();
        let candidates = if is_by_name {
            self.by_group.get(group.name.as_str()).map_or(&[][..], Vec::as_slice)
        } else {
            &self.all
        };
        let max_concurrency = group.max_concurrency;
        Match { name: &group.name, max_concurrency, is_by_name, ..Match::default() }
            .filled(candidates, &[&stage.own.member_selector, &group.member_selector])
    }
}

impl<'a> Match<'a> {
    fn filled(mut self, candidates: &[&'a Member], selectors: &[&Option<Selector>]) -> Self {
        for member in candidates {
            let selectors = selectors.iter().copied().flatten();
            match Truth::all(selectors.map(|selector| selector.matches(&member.labels))) {
                Truth::Yes => self.surely.push(&member.name),
                Truth::Unknown => self.perhaps.push(&member.name),
                Truth::No => {}
            }
        }
        self
    }
}

/// Works out each concurrency without the undetermined members and with them, and keeps it if the
/// two agree.
fn resolve(stage: &Stage, groups: &[Match<'_>]) -> PlannedStage {
    let agreed = |fewest: u64, most: u64| (fewest == most).then_some(most);
    let limit = stage.own.max_concurrency.unwrap_or(Limit::DEFAULT_STAGE_CONCURRENCY);
    let mut members: BTreeSet<_> = groups.iter().flat_map(|group| &group.surely).collect();
    let fewest = limit.resolve_concurrency(members.len());
    members.extend(groups.iter().flat_map(|group| &group.perhaps));
    let most = limit.resolve_concurrency(members.len());

    let groups = groups.iter().map(|group| {
        let limit = group.max_concurrency.unwrap_or(Limit::DEFAULT_GROUP_CONCURRENCY);
        PlannedGroup {
            name: group.name.to_owned(),
            max_concurrency: agreed(
                limit.resolve_concurrency(group.surely.len()).min(fewest),
                limit.resolve_concurrency(group.surely.len() + group.perhaps.len()).min(most),
            ),
            members: owned(&group.surely),
        }
    });
    let name = stage.own.name.clone();
    PlannedStage { name, max_concurrency: agreed(fewest, most), groups: groups.collect() }
}

fn why_unknown(stage: &Stage, group: &Match<'_>) -> String {
    format!(
        "whether it is in group {:?} of stage {:?} depends on the service's own labels \
         (fleet.azure.com/), which were not given",
        group.name, stage.own.name
    )
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}
