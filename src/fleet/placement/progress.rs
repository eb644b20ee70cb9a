//! What a placement's status says: where its objects are, and what is in their way.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::fleet::health::Condition;
use crate::fleet::keyword::Keyword;

const SCHEDULED: &str = "Scheduled";
const OVERRIDDEN: &str = "Overridden";
const SYNCHRONIZED: &str = "WorkSynchronized";
const APPLIED: &str = "Applied";
const AVAILABLE: &str = "Available";
/// Takes the place of `Applied` and `Available` under the `ReportDiff` strategy.
const DIFF_REPORTED: &str = "DiffReported";
const ROLLOUT_STARTED: &str = "RolloutStarted";
const UNTRACKED: &str = "NotAllWorkAreAvailabilityTrackable";
/// Only its message tells a diff that has failed from one that is under way.
const DIFF_FAILED: &str = "has failed to report diff";
/// Under `External`, until every member has the same snapshot.
const BETWEEN_RELEASES: &str = "RolloutControlledByExternalController";
const NOT_ITS_TURN: &str = "It waits its turn, until the members before it are available";
const INVALID_SELECTORS: &str = "InvalidResourceSelectors";
/// The placement's own conditions have these before their names.
const KINDS: [&str; 2] = ["ClusterResourcePlacement", "ResourcePlacement"];
/// A line is kept in state for each of up to a thousand members.
const LONGEST_MESSAGE: usize = 400;

/// How far an apply waits for a placement to get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    #[default]
    Nothing,
    Scheduled,
    Applied,
    Available,
}

/// A placement's progress in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// The hub has not made its picks for the current generation.
    #[default]
    Pending,
    /// It has fewer members than it asks for.
    Unschedulable,
    Scheduled,
    Applied,
    Available,
    DiffReported,
    Failed,
}

/// A placement's status, in a small part of the room that the hub's own form takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub state: State,
    /// The furthest goal that the placement has reached, with all the members that it asks for.
    pub reached: Goal,
    /// The picked members, sorted, with the furthest goal that each has reached.
    pub members: BTreeMap<String, Goal>,
    /// By member, the object that is in trouble and the hub's message.
    pub problems: BTreeMap<String, String>,
    /// The members of `problems` whose trouble is more than slowness.
    pub failed_members: Vec<String>,
    /// What the hub says when it could not make all its picks.
    pub scheduling_problem: Option<String>,
    pub selected_resources: Vec<ObjectRef>,
    /// Whether some objects count as available only because the hub cannot tell.
    pub has_untracked_objects: bool,
    /// Changes whenever the hub notices a change in the selected objects.
    pub resource_index: Option<String>,
    /// Whether it waits for a staged run to give all members one snapshot. It lists no objects
    /// then.
    pub is_between_releases: bool,
    /// By member, the index of its snapshot, while they have no one in common.
    member_indexes: BTreeMap<String, u32>,
}

/// The `status` of a placement of either scope.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    conditions: Vec<Condition>,
    observed_resource_index: String,
    placement_statuses: Vec<MemberStatus>,
    selected_resources: Vec<ObjectRef>,
}

/// One Kubernetes object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ObjectRef {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MemberStatus {
    cluster_name: String,
    conditions: Vec<Condition>,
    observed_resource_index: String,
    failed_placements: Vec<Trouble>,
    drifted_placements: Vec<Trouble>,
    diffed_placements: Vec<Trouble>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Trouble {
    #[serde(flatten)]
    object: ObjectRef,
    condition: Condition,
    #[serde(alias = "observedDrifts")]
    observed_diffs: Vec<Difference>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Difference {
    path: String,
}

/// The conditions that were written for one generation. Older ones say nothing of it.
#[derive(Clone, Copy)]
struct Current<'a> {
    conditions: &'a [Condition],
    generation: i64,
}

impl Status {
    /// Reads the status of a placement that is at `generation`.
    pub fn progress(self, generation: i64) -> Progress {
        let own = Current { conditions: &self.conditions, generation };
        let scheduled = own.find(SCHEDULED);
        let refusal = scheduled.filter(|it| it.fails());
        let mut progress = Progress {
            scheduling_problem: refusal.map(|it| one_line(&it.message)),
            is_between_releases: own
                .find(ROLLOUT_STARTED)
                .is_some_and(|it| it.reason == BETWEEN_RELEASES),
            ..Progress::default()
        };
        for member in self.placement_statuses.iter().filter(|it| !it.cluster_name.is_empty()) {
            member.add_to(&mut progress, generation, &self.observed_resource_index);
        }
        progress.failed_members.sort();

        // The hub sets no later condition on a placement that has no members.
        let is_vacant = progress.members.is_empty();
        progress.reached = match own.reached() {
            Goal::Nothing => Goal::Nothing,
            _ if is_vacant => Goal::Available,
            reached => {
                progress.members.values().copied().fold(reached, Goal::min).max(Goal::Scheduled)
            }
        };
        progress.state = match progress.reached {
            _ if !progress.failed_members.is_empty() => State::Failed,
            _ if refusal.is_some_and(|it| it.reason == INVALID_SELECTORS) => State::Failed,
            _ if refusal.is_some() => State::Unschedulable,
            Goal::Nothing => State::Pending,
            // The hub calls a placement of no objects available.
            _ if is_vacant || self.selected_resources.is_empty() => State::Scheduled,
            Goal::Scheduled => State::Scheduled,
            Goal::Applied => State::Applied,
            Goal::Available if own.holds(DIFF_REPORTED) => State::DiffReported,
            Goal::Available => State::Available,
        };
        progress.resource_index = Some(self.observed_resource_index).filter(|it| !it.is_empty());
        Progress { selected_resources: self.selected_resources, ..progress }
    }
}

impl Progress {
    /// Whether the hub has looked for the objects, and found none.
    pub fn selects_nothing(&self) -> bool {
        self.state != State::Pending
            && !self.is_between_releases
            && self.selected_resources.is_empty()
    }

    /// The index of the snapshot that a member has been given, if it has been given any.
    pub fn index_on(&self, member: &str) -> Option<u32> {
        match &self.resource_index {
            Some(index) => index.parse().ok().filter(|_| self.members.contains_key(member)),
            None => self.member_indexes.get(member).copied(),
        }
    }

    /// The picked members that have not reached `goal`.
    pub fn members_short_of(&self, goal: Goal) -> impl Iterator<Item = &String> {
        self.members.iter().filter(move |(_, reached)| **reached < goal).map(|(name, _)| name)
    }
}

impl MemberStatus {
    fn add_to(&self, progress: &mut Progress, generation: i64, resource_index: &str) {
        let name = || self.cluster_name.clone();
        let current = Current { conditions: &self.conditions, generation };
        // The hub also names members that it wanted and could not pick.
        if Condition::find(&self.conditions, SCHEDULED).is_some_and(Condition::fails) {
            let reason = current.find(SCHEDULED).map(|it| one_line(&it.message));
            return progress.problems.extend(reason.map(|reason| (name(), reason)));
        }
        let own_index = &self.observed_resource_index;
        let index = own_index.parse().ok().filter(|_| resource_index.is_empty());
        progress.member_indexes.extend(index.map(|index| (name(), index)));
        if !own_index.is_empty() && !resource_index.is_empty() && own_index != resource_index {
            return progress.members.extend([(name(), current.reached().min(Goal::Scheduled))]);
        }
        progress.members.insert(name(), current.reached());
        progress.has_untracked_objects |=
            current.find(AVAILABLE).is_some_and(|it| it.reason == UNTRACKED);
        if current.find(ROLLOUT_STARTED).is_some_and(|it| it.reason == "RolloutNotStartedYet") {
            return progress.problems.extend([(name(), NOT_ITS_TURN.to_owned())]);
        }
        let obstacle = [OVERRIDDEN, SYNCHRONIZED, APPLIED, AVAILABLE, DIFF_REPORTED]
            .into_iter()
            .find_map(|step| current.find(step).filter(|it| it.fails()));
        let problem = match obstacle {
            Some(obstacle) => Some(self.describe(obstacle)),
            None => current.find(SCHEDULED).and_then(|_| self.difference()),
        };
        progress.problems.extend(problem.map(|problem| (name(), problem)));
        if obstacle.is_some_and(|it| self.is_failure(it)) {
            progress.failed_members.push(name());
        }
    }

    /// The hub also makes a condition false while its step is only under way.
    fn is_failure(&self, obstacle: &Condition) -> bool {
        match obstacle.condition_type.as_str() {
            AVAILABLE => false,
            OVERRIDDEN => true,
            DIFF_REPORTED if obstacle.message.ends_with(DIFF_FAILED) => true,
            APPLIED if self.culprit(APPLIED).is_some() => true,
            _ => obstacle.reason.contains("Failed"),
        }
    }

    fn culprit(&self, step: &str) -> Option<&Trouble> {
        self.failed_placements.iter().find(|it| it.condition.condition_type == step)
    }

    fn describe(&self, obstacle: &Condition) -> String {
        match self.culprit(&obstacle.condition_type).or(self.failed_placements.first()) {
            Some(Trouble { object, condition, .. }) => {
                let more = and_more(self.failed_placements.len());
                format!("{object}{more}: {}", one_line(&condition.message))
            }
            None if obstacle.message.is_empty() => one_line(&obstacle.reason),
            None => one_line(&obstacle.message),
        }
    }

    fn difference(&self) -> Option<String> {
        let first = self.drifted_placements.iter().chain(&self.diffed_placements).next()?;
        let more = and_more(self.drifted_placements.len() + self.diffed_placements.len());
        let place = first.observed_diffs.first().map(|it| format!(" at {}", one_line(&it.path)));
        Some(format!(
            "{}{more}: it differs from the hub{}",
            first.object,
            place.unwrap_or_default()
        ))
    }
}

impl<'a> Current<'a> {
    fn find(self, step: &str) -> Option<&'a Condition> {
        self.conditions.iter().find(|condition| {
            let prefix = condition.condition_type.strip_suffix(step);
            prefix.is_some_and(|it| it.is_empty() || KINDS.contains(&it))
                && condition.observed_generation == Some(self.generation)
        })
    }

    fn holds(self, step: &str) -> bool {
        self.find(step).is_some_and(Condition::holds)
    }

    fn reached(self) -> Goal {
        if !self.holds(SCHEDULED) {
            Goal::Nothing
        } else if self.holds(AVAILABLE) || self.holds(DIFF_REPORTED) {
            Goal::Available
        } else if self.holds(APPLIED) {
            Goal::Applied
        } else {
            Goal::Scheduled
        }
    }
}

fn and_more(objects: usize) -> String {
    if objects > 1 { format!(" (and {} more)", objects - 1) } else { String::new() }
}

fn one_line(message: &str) -> String {
    let words = message.split(|it: char| it.is_whitespace() || it.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_MESSAGE) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

impl Keyword for Goal {
    const ALL: &[Self] = &[Self::Available, Self::Applied, Self::Scheduled, Self::Nothing];

    fn as_str(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Scheduled => "scheduled",
            Self::Applied => "applied",
            Self::Available => "available",
        }
    }
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Unschedulable => "Unschedulable",
            Self::Scheduled => "Scheduled",
            Self::Applied => "Applied",
            Self::Available => "Available",
            Self::DiffReported => "DiffReported",
            Self::Failed => "Failed",
        }
    }
}
