//! A run's gates, and where they stand in it.

use std::fmt;

use super::{State, tree};
use crate::fleet::rollout::{GateKind, GateRule, Position, Strategy, Timing};

/// A gate of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub position: Position,
    pub display_name: Option<String>,
    pub kind: GateKind,
    /// The gate's resource id, which it has once the run reaches it.
    pub id: Option<String>,
    /// `Skipped` too when its stage or group is, though the service leaves it `NotStarted` then.
    pub state: State,
    /// Its place among the gates of its position.
    pub(super) index: usize,
    stage_index: usize,
}

impl Gate {
    /// Whether the run has reached it and not passed it.
    pub fn is_open(&self) -> bool {
        self.state == State::Pending
    }

    /// Whether the run must pass this gate before it can reach `other`. Groups run side by side,
    /// so the gates of one do not precede those of another.
    pub fn precedes(&self, other: &Self) -> bool {
        let in_rival_groups = self.stage_index == other.stage_index
            && matches!((&self.position.group, &other.position.group), (Some(a), Some(b)) if a != b);
        !in_rival_groups && self.order() < other.order()
    }

    fn order(&self) -> (usize, u8) {
        let phase = match (self.position.timing, &self.position.group) {
            (Timing::Before, None) => 0,
            (Timing::Before, Some(_)) => 1,
            (Timing::After, Some(_)) => 2,
            (Timing::After, None) => 3,
        };
        (self.stage_index, phase)
    }
}

/// Every gate of `run`, in order. Only `strategy` says of which kind each is.
pub(super) fn collect(run: &tree::Run, strategy: &Strategy) -> Vec<Gate> {
    let rules: Vec<_> = strategy.gates().collect();
    let kind = |position: &Position, index| {
        let (_, rules) = rules.iter().find(|(at, _)| at == position)?;
        rules.get(index).map(GateRule::kind)
    };
    let mut all = Vec::new();
    for (stage_index, stage) in run.stages.iter().enumerate() {
        let groups = stage.groups.iter().map(|it| (Some(&it.name), &it.gates, &it.status));
        for (group, gates, status) in
            [(None, &stage.gates, &stage.status)].into_iter().chain(groups)
        {
            let is_bypassed = [&stage.status.state, &status.state].contains(&&State::Skipped);
            for (timing, gates) in
                [(Timing::Before, &gates.before_gates), (Timing::After, &gates.after_gates)]
            {
                let position =
                    Position { stage: stage.name.clone(), group: group.cloned(), timing };
                all.extend(gates.iter().enumerate().map(|(index, gate)| Gate {
                    position: position.clone(),
                    display_name: gate.display_name.clone(),
                    kind: kind(&position, index).unwrap_or_default(),
                    id: gate.gate_id.clone(),
                    state: match &gate.status.state {
                        State::NotStarted if is_bypassed => State::Skipped,
                        reported => reported.clone(),
                    },
                    index,
                    stage_index,
                }));
            }
        }
    }
    all.sort_by_key(Gate::order);
    all
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.display_name {
            Some(name) => write!(f, "gate {name:?} {}", self.position),
            None => write!(f, "gate {}", self.position),
        }
    }
}
