//! The parts of a run that can be skipped.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Run, State, tree};
use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::Place;
use crate::fleet::spelling::nearest;

/// What kind of part a skip names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum SkipKind {
    Member,
    Group,
    Stage,
    /// Named by its stage.
    AfterStageWait,
}

/// One part of a run to pass over. It displays as `member "a"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Skip {
    pub kind: SkipKind,
    pub name: String,
}

/// Where a skip stands in a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The service has to be told.
    Needed,
    /// It is skipped already, or there is nothing to skip.
    Done,
    /// The part is in this state, and past skipping.
    TooLate(State),
    /// The run has no such part. The name may be a typo of this one.
    Absent(Option<String>),
}

impl Run {
    /// Whether `skip` is still to be asked for.
    pub fn standing(&self, skip: &Skip) -> Standing {
        let parts = self.skippable(skip.kind);
        match parts.iter().find(|(name, _)| *name == skip.name).map(|(_, state)| *state) {
            None => {
                let names = parts.iter().map(|(name, _)| *name);
                Standing::Absent(nearest(&skip.name, names).map(str::to_owned))
            }
            Some(None | Some(State::Skipped)) => Standing::Done,
            Some(Some(state)) => {
                let is_upgrading = skip.kind == SkipKind::Member && *state == State::Running;
                if is_upgrading || *state == State::Completed || self.state().has_ended() {
                    Standing::TooLate(state.clone())
                } else {
                    Standing::Needed
                }
            }
        }
    }

    /// What someone has skipped in a run that has not started.
    pub fn requested_skips(&self) -> Vec<Skip> {
        let skipped = |kind: &SkipKind| {
            let (kind, parts) = (*kind, self.skippable(*kind).into_iter());
            (parts.filter(|(_, state)| *state == Some(&State::Skipped)))
                .map(move |(name, _)| Skip { kind, name: name.to_owned() })
        };
        SkipKind::ALL.iter().flat_map(skipped).collect()
    }

    /// The name and state of each part. One that holds nothing to skip has no state, whatever the
    /// service says: it marks an empty group `Skipped` unasked.
    fn skippable(&self, kind: SkipKind) -> Vec<(&str, Option<&State>)> {
        fn scope(status: &tree::Status, is_empty: bool) -> Option<&State> {
            Some(&status.state).filter(|state| !(is_empty && **state == State::Skipped))
        }
        let stages = self.tree.stages.iter();
        let groups = self.tree.groups().map(|(_, group)| group);
        match kind {
            SkipKind::Member => (groups.flat_map(|group| &group.members))
                .map(|it| (&*it.name, Some(&it.status.state)))
                .collect(),
            SkipKind::Group => {
                groups.map(|it| (&*it.name, scope(&it.status, it.members.is_empty()))).collect()
            }
            SkipKind::Stage => stages
                .map(|it| {
                    let is_empty = it.groups.iter().all(|group| group.members.is_empty());
                    (&*it.name, scope(&it.status, is_empty))
                })
                .collect(),
            SkipKind::AfterStageWait => stages
                .map(|it| (&*it.name, it.wait.as_ref().map(|wait| &wait.status.state)))
                .collect(),
        }
    }
}

impl Skip {
    pub fn new(kind: SkipKind, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }

    /// Each skip that would spare a member in this place.
    pub fn sparing(member: &str, place: &Place) -> impl Iterator<Item = Self> {
        let group = place.group.as_ref().map(|group| Self::new(SkipKind::Group, group));
        [Self::new(SkipKind::Member, member), Self::new(SkipKind::Stage, &place.stage)]
            .into_iter()
            .chain(group)
    }
}

impl Keyword for SkipKind {
    const ALL: &[Self] = &[Self::Member, Self::Group, Self::Stage, Self::AfterStageWait];

    fn as_str(self) -> &'static str {
        match self {
            Self::Member => "Member",
            Self::Group => "Group",
            Self::Stage => "Stage",
            Self::AfterStageWait => "AfterStageWait",
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            SkipKind::AfterStageWait => write!(f, "wait after stage {:?}", self.name),
            kind => write!(f, "{} {:?}", kind.as_str().to_lowercase(), self.name),
        }
    }
}
