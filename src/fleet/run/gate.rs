//! A run's gates, and how a configuration names one.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{State, tree};
use crate::fleet::rollout::{GateKind, GateRule, Order, Position, Strategy, Timing};
use crate::fleet::spelling::quoted;

/// A gate of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub position: Position,
    /// Its place among the gates of its position.
    pub index: usize,
    pub display_name: Option<String>,
    pub kind: GateKind,
    /// The gate's resource id, which it has once the run reaches it.
    pub id: Option<String>,
    /// `Skipped` too when its stage or group is, though the service leaves it `NotStarted` then.
    pub state: State,
    pub ended_at: Option<Timestamp>,
}

/// The gates of a run, in the order in which it can meet them.
#[derive(Clone, Debug, Default)]
pub struct Gates {
    all: Vec<Gate>,
    by_position: BTreeMap<Position, Vec<usize>>,
}

/// Which gate is meant.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct GateAddress {
    pub position: Position,
    pub display_name: Option<String>,
}

/// Why an address does not name one gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoSuchGate {
    /// With all the gates that there are.
    Absent(GateAddress, Vec<Gate>),
    /// With the gates that fit.
    Ambiguous(Vec<Gate>),
}

impl Gate {
    /// Whether the run has reached it and not passed it.
    pub fn is_open(&self) -> bool {
        self.state == State::Pending
    }
}

impl Gates {
    /// The gates that a run of these stages has before it starts.
    pub fn planned(strategy: &Strategy) -> Self {
        let all = strategy.gates().flat_map(|(position, rules)| {
            rules.iter().enumerate().map(move |(index, rule)| Gate {
                position: position.clone(),
                index,
                display_name: rule.display_name.clone(),
                kind: rule.kind(),
                id: None,
                state: State::NotStarted,
                ended_at: None,
            })
        });
        Self::new(all.collect(), &strategy.order())
    }

    /// The gates in a run's status. Only `strategy` says of which kind each is.
    pub(super) fn reported(run: &tree::Run, strategy: &Strategy) -> Self {
        let rules: BTreeMap<_, _> = strategy.gates().collect();
        let kind = |at: &Position, index: usize| rules.get(at)?.get(index).map(GateRule::kind);
        let mut all = Vec::new();
        for stage in &run.stages {
            let groups = stage.groups.iter().map(|it| (Some(&it.name), &it.gates, &it.status));
            for (group, gates, status) in
                [(None, &stage.gates, &stage.status)].into_iter().chain(groups)
            {
                let is_bypassed = [&stage.status.state, &status.state].contains(&&State::Skipped);
                for (timing, gates) in
                    [(Timing::Before, &gates.before_gates), (Timing::After, &gates.after_gates)]
                {
                    let at =
                        || Position { stage: stage.name.clone(), group: group.cloned(), timing };
                    all.extend(gates.iter().enumerate().map(|(index, gate)| Gate {
                        position: at(),
                        index,
                        display_name: gate.display_name.clone(),
                        kind: kind(&at(), index).unwrap_or_default(),
                        id: gate.gate_id.clone(),
                        ended_at: gate.status.completed_at(),
                        state: match &gate.status.state {
                            State::NotStarted if is_bypassed => State::Skipped,
                            reported => reported.clone(),
                        },
                    }));
                }
            }
        }
        Self::new(all, &run.order())
    }

    fn new(mut all: Vec<Gate>, order: &Order<'_>) -> Self {
        all.sort_by_cached_key(|gate| order.rank((&gate.position).into()));
        Self::indexed(all)
    }

    fn indexed(all: Vec<Gate>) -> Self {
        let mut by_position = BTreeMap::<_, Vec<_>>::new();
        for (index, gate) in all.iter().enumerate() {
            by_position.entry(gate.position.clone()).or_default().push(index);
        }
        Self { all, by_position }
    }

    /// Those that do not end by themselves.
    pub fn approvals(self) -> Self {
        Self::indexed(self.all.into_iter().filter(|gate| gate.kind == GateKind::Approval).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Gate> {
        self.all.iter()
    }

    /// The one gate that `address` means.
    pub fn get(&self, address: &GateAddress) -> Option<&Gate> {
        match self.fitting(address)[..] {
            [gate] => Some(gate),
            _ => None,
        }
    }

    /// The same, or why there is none.
    pub fn find(&self, address: &GateAddress) -> Result<&Gate, NoSuchGate> {
        match self.fitting(address)[..] {
            [gate] => Ok(gate),
            [] => Err(NoSuchGate::Absent(address.clone(), self.all.clone())),
            ref several => Err(NoSuchGate::Ambiguous(several.iter().copied().cloned().collect())),
        }
    }

    /// With no name, an approval goes before a scheduled gate, and a gate that has no name before
    /// one that has.
    fn fitting(&self, GateAddress { position, display_name }: &GateAddress) -> Vec<&Gate> {
        let is_named = |gate: &Gate| gate.display_name == *display_name;
        let is_approval = |gate: &Gate| gate.kind == GateKind::Approval;
        let here = self.by_position.get(position).into_iter().flatten();
        let mut found: Vec<_> = here.filter_map(|index| self.all.get(*index)).collect();
        found.retain(|gate| display_name.is_none() || is_named(gate));
        for is_preferred in [&is_approval as &dyn Fn(&Gate) -> bool, &is_named] {
            if found.iter().any(|gate| is_preferred(gate)) {
                found.retain(|gate| is_preferred(gate));
            }
        }
        found
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        GateAddress { position: self.position.clone(), display_name: self.display_name.clone() }
            .fmt(f)
    }
}

impl fmt::Display for GateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.display_name {
            Some(name) => write!(f, "gate {} {}", quoted(name), self.position),
            None => write!(f, "gate {}", self.position),
        }
    }
}
