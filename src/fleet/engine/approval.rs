//! The record of the gates that a hop has passed, and of what opened each.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fleet::rollout::{GateKind, Position};
use crate::fleet::run::{Gate, Run, State};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Approval {
    pub position: Position,
    /// The gate's place among those of its position.
    index: usize,
    pub display_name: Option<String>,
    pub opener: Opener,
    pub at: Option<Timestamp>,
    /// Until a read shows this, the approval has only been sent.
    is_given: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum Opener {
    /// An `approve`, with its reference.
    Block(Option<String>),
    HealthCheck,
    Schedule,
    /// Anything outside this resource, with its name once that has been read.
    Person(Option<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Approvals(Vec<Approval>);

impl Approvals {
    pub fn given(&self) -> impl Iterator<Item = &Approval> {
        self.0.iter().filter(|it| it.is_given)
    }

    pub(super) fn of(&self, gate: &Gate) -> Option<&Approval> {
        self.given().find(|it| it.is_for(gate))
    }

    pub(super) fn note_sent(&mut self, gate: &Gate, opener: &Opener) {
        if self.of(gate).is_none() {
            self.0.push(Approval { is_given: false, ..Approval::new(gate, opener.clone()) });
        }
    }

    pub(super) fn note_passed(&mut self, run: &Run) {
        let (given, sent): (Vec<_>, Vec<_>) = self.0.drain(..).partition(|it| it.is_given);
        let known: BTreeSet<_> = given.iter().map(|it| (&it.position, it.index)).collect();
        let passed = run.gates().iter().filter(|gate| gate.state == State::Completed);
        let new =
            passed.filter(|gate| !known.contains(&(&gate.position, gate.index))).map(|gate| {
                let opener = match (sent.iter().find(|it| it.is_for(gate)), &gate.kind) {
                    (Some(ours), _) => ours.opener.clone(),
                    (None, GateKind::ScheduledStart(_)) => Opener::Schedule,
                    (None, GateKind::Approval) => Opener::Person(None),
                };
                Approval::new(gate, opener)
            });
        let new: Vec<_> = new.collect();
        self.0 = [given, new].concat();
    }

    /// For each gate of `run` that an unnamed person has opened: its id, and the place for the
    /// name.
    pub fn unnamed<'a>(
        &'a mut self,
        run: &'a Run,
    ) -> impl Iterator<Item = (&'a str, &'a mut Option<String>)> {
        self.0.iter_mut().filter(|it| it.opener == Opener::Person(None)).filter_map(|it| {
            let id = run.gates().iter().find(|gate| it.is_for(gate))?.id.as_deref()?;
            let Opener::Person(name) = &mut it.opener else { return None };
            Some((id, name))
        })
    }
}

impl Approval {
    fn new(gate: &Gate, opener: Opener) -> Self {
        let (position, display_name) = (gate.position.clone(), gate.display_name.clone());
        Self {
            position,
            index: gate.index,
            display_name,
            opener,
            at: gate.ended_at,
            is_given: true,
        }
    }

    fn is_for(&self, gate: &Gate) -> bool {
        (&self.position, self.index) == (&gate.position, gate.index)
    }
}
