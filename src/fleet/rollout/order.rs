//! Which gates and clusters of a rollout come before which.

use std::collections::BTreeMap;

use super::{Place, Position, Timing};

/// The order of a rollout's stages. One that it does not have comes last.
pub struct Order<'a>(BTreeMap<&'a str, usize>);

/// What a stage goes through, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    BeforeStage,
    BeforeGroup,
    Upgrading,
    AfterGroup,
    AfterStage,
}

/// A gate or a cluster, as a moment in a rollout.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    stage: &'a str,
    group: Option<&'a str>,
    phase: Phase,
}

impl<'a> Order<'a> {
    pub fn new(stages: impl IntoIterator<Item = &'a str>) -> Self {
        Self(stages.into_iter().zip(0..).collect())
    }

    pub fn of_stage(&self, stage: &str) -> usize {
        self.0.get(stage).copied().unwrap_or(self.0.len())
    }

    /// Whether a run must pass `gate` before it can reach `later`, which is a cluster's place or
    /// another gate. Groups run side by side, so the gates of one hold nothing in another.
    pub fn blocks<'p>(&self, gate: &Position, later: impl Into<Point<'p>>) -> bool {
        self.precedes(gate.into(), later.into())
    }

    /// Whether a run reaches `gate` only after the clusters in `place`.
    pub fn follows(&self, gate: &Position, place: &Place) -> bool {
        self.precedes(place.into(), gate.into())
    }

    /// Whether no cluster can come before `gate`.
    pub fn is_at_start(&self, gate: &Position) -> bool {
        self.of_stage(&gate.stage) == 0 && gate.timing == Timing::Before
    }

    fn precedes(&self, one: Point<'_>, later: Point<'_>) -> bool {
        let in_rival_groups = one.stage == later.stage
            && one.group.zip(later.group).is_some_and(|(one, other)| one != other);
        !in_rival_groups && self.rank(one) < self.rank(later)
    }

    /// A key that sorts gates in the order in which a run can meet them.
    pub fn rank(&self, point: Point<'_>) -> impl Ord + use<> {
        (self.of_stage(point.stage), point.phase)
    }
}

impl<'a> From<&'a Position> for Point<'a> {
    fn from(Position { stage, group, timing }: &'a Position) -> Self {
        let phase = match (timing, group) {
            (Timing::Before, None) => Phase::BeforeStage,
            (Timing::Before, Some(_)) => Phase::BeforeGroup,
            (Timing::After, Some(_)) => Phase::AfterGroup,
            (Timing::After, None) => Phase::AfterStage,
        };
        Self { stage, group: group.as_deref(), phase }
    }
}

impl<'a> From<&'a Place> for Point<'a> {
    fn from(Place { stage, group }: &'a Place) -> Self {
        Self { stage, group: group.as_deref(), phase: Phase::Upgrading }
    }
}
