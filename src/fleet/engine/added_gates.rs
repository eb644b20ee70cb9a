//! Gates that a request gains: those that are added to its stages, and stand-ins for gates that
//! cannot hold their clusters from where they are.

use std::collections::BTreeSet;

use super::config::HealthCheck;
use super::contract::{AddedGate, Contract};
use super::snapshot::Fleet;
use crate::fleet::rollout::{GateKind, GateRule, Place, Position, Strategy, Timing};
use crate::fleet::run::{Gate, GateAddress, Gates, Run, State};
use crate::fleet::spelling::start_of;

/// The service takes a display name of 100 characters, and one that is cut gains three.
const LONGEST_NAME: usize = 97;
const LONGEST_OWN_NAME: usize = 30;

/// A gate of some stages, and the name that its stand-in has.
struct Source<'a> {
    position: Position,
    rule: &'a GateRule,
    stand_in: String,
}

impl Contract {
    /// Gives each gate that must hold a cluster a place from which it does. `run` is the current
    /// one.
    pub(super) fn add_gates(&mut self, fleet: &Fleet, run: Option<&Run>) {
        let own = self.strategy.clone();
        let voided = run.map(voided).unwrap_or_default();
        // The gate after a stage is also the gate to the next, so it must outlast an empty stage.
        let is_lost =
            |at: &Position| voided.contains(at) && at.timing == Timing::After && at.group.is_none();
        if voided.iter().any(is_lost) {
            for source in sources(&own).filter(|it| is_lost(&it.position)) {
                let order = own.order();
                let blocked = self.places_of(|_, place| order.blocks(&source.position, place));
                self.add_stand_in(&source, &blocked, &voided);
            }
        }
        if let Some(today) = fleet.strategy.as_ref().filter(|it| **it != own) {
            self.add_gates_of(today, fleet, &voided);
        }
    }

    fn add_gates_of(&mut self, today: &Strategy, fleet: &Fleet, voided: &BTreeSet<Position>) {
        let (own, stages) = (self.strategy.clone(), self.stages());
        let moved = self.added_gates.iter().filter(|it| it.position != it.source.position);
        let stand_ins: BTreeSet<_> = (sources(today).chain(sources(&own)).map(|it| it.stand_in))
            .chain(moved.filter_map(|it| it.rule.display_name.clone()))
            .collect();
        let [added, lacking] = [&own, &stages].map(|it| {
            let is_stand_in = |rule: &GateRule| {
                rule.display_name.as_ref().is_some_and(|it| stand_ins.contains(it))
            };
            today.gates_missing_from(it.each_gate().filter(|(_, rule)| !is_stand_in(rule)))
        });
        let is_among = |gates: &[(Position, &GateRule)], it: &Source<'_>| {
            gates.iter().any(|(_, rule)| std::ptr::eq(*rule, it.rule))
        };
        let (order, todays_order) = (own.order(), today.order());
        let places = today.places(&fleet.members).known;
        for source in sources(today).filter(|it| is_among(&added, it)) {
            let at = &source.position;
            let blocked = self.places_of(|name, _| {
                places.get(name).is_some_and(|it| todays_order.blocks(at, it))
            });
            let fits = own.has(at) && !voided.contains(at);
            if !fits || !blocked.iter().all(|place| order.blocks(at, place)) {
                if !self.is_renamed(&source, &blocked, today) {
                    self.add_stand_in(&source, &blocked, voided);
                }
            } else if is_among(&lacking, &source) {
                // An `approve` tells the gates of one place apart by their names.
                let name = source.rule.display_name.clone();
                let is_taken =
                    self.stages().each_gate().any(|it| it.0 == *at && it.1.display_name == name);
                let name =
                    is_taken.then(|| format!("Added gate {}", self.added_gates.len() + 1)).or(name);
                self.add(&source, at.clone(), name);
            }
        }
    }

    /// The places of the members that have a hop to make, and that `is_meant` accepts.
    fn places_of(&self, is_meant: impl Fn(&String, &Place) -> bool) -> Vec<Place> {
        let open =
            self.members.iter().filter(|(_, it)| it.dropped.is_none() && it.next_hop().is_some());
        let places = open.map(|(name, it)| (name, &it.assignment.place));
        places.filter(|(name, place)| is_meant(name, place)).map(|it| it.1.clone()).collect()
    }

    /// The last position before all of these places, apart from those in a stage that is passed
    /// over.
    fn before(&self, places: &[Place], voided: &BTreeSet<Position>) -> Option<Position> {
        let order = self.strategy.order();
        let before =
            |it: &Place| Position { stage: it.stage.clone(), group: None, timing: Timing::Before };
        let all = places.iter().map(before).filter(|at| !voided.contains(at));
        all.min_by_key(|at| order.of_stage(&at.stage))
    }

    /// Whether the gate is one of the request's own, before a stage that has a new name.
    fn is_renamed(&self, source: &Source<'_>, blocked: &[Place], today: &Strategy) -> bool {
        self.before(blocked, &BTreeSet::new()).is_some_and(|old| {
            source.position == Position { stage: source.position.stage.clone(), ..old.clone() }
                && !self.strategy.has(&source.position)
                && !today.has(&old)
                && self.strategy.each_gate().any(|(at, rule)| at == old && rule == source.rule)
        })
    }

    /// Makes sure that a stand-in for the gate is ahead of each of these places.
    fn add_stand_in(
        &mut self,
        source: &Source<'_>,
        blocked: &[Place],
        voided: &BTreeSet<Position>,
    ) {
        let (stages, name) = (self.stages(), Some(source.stand_in.clone()));
        let (order, Some(position)) = (stages.order(), self.before(blocked, voided)) else {
            return;
        };
        let holds = |at: &Position| !voided.contains(at) && order.blocks(at, &position);
        let mut stand_ins = stages.each_gate().filter(|(_, rule)| rule.display_name == name);
        if !stand_ins.any(|(at, _)| at == position || holds(&at)) {
            self.add(source, position, name);
        }
    }

    fn add(&mut self, source: &Source<'_>, position: Position, name: Option<String>) {
        let mut rule = source.rule.clone();
        let display_name = std::mem::replace(&mut rule.display_name, name);
        let source = GateAddress { position: source.position.clone(), display_name };
        self.added_gates.push(AddedGate { source, position, rule });
    }

    /// The gates that an address of the configuration means: the stand-ins of one, and that one.
    pub(super) fn gates_at<'a>(&self, address: &GateAddress, gates: &'a Gates) -> Vec<&'a Gate> {
        let added = self.added_gates.iter();
        let stand_ins = added.filter(|it| it.source == *address && it.position != address.position);
        let stand_ins = stand_ins.map(|it| GateAddress {
            position: it.position.clone(),
            display_name: it.rule.display_name.clone(),
        });
        stand_ins.chain([address.clone()]).filter_map(|it| gates.get(&it)).collect()
    }

    /// The gates that a check opens. A scheduled one opens by itself.
    pub(super) fn checked_by<'a>(&self, check: &HealthCheck, gates: &'a Gates) -> Vec<&'a Gate> {
        let mut gates = self.gates_at(&check.gate, gates);
        gates.retain(|gate| gate.kind == GateKind::Approval);
        gates
    }
}

/// A run shows nothing of where a gate came from, so after lost state only its name can tell.
fn sources(stages: &Strategy) -> impl Iterator<Item = Source<'_>> {
    stages.gates().flat_map(|(position, rules)| {
        rules.iter().enumerate().map(move |(index, rule)| {
            let own = start_of(rule.display_name.as_deref().unwrap_or("Gate"), LONGEST_OWN_NAME);
            let number = if index > 0 { format!(" {}", index + 1) } else { String::new() };
            let name = format!("{own}{number}, from {position}").replace('"', "");
            Source { position: position.clone(), rule, stand_in: start_of(&name, LONGEST_NAME) }
        })
    })
}

/// The positions whose gates the service has skipped because their stage or group has no member.
fn voided(run: &Run) -> BTreeSet<Position> {
    let skipped = run.gates().iter().filter(|gate| gate.state == State::Skipped);
    let is_empty = |at: &&Position| {
        !run.members().iter().any(|it| {
            it.place.stage == at.stage && (at.group.is_none() || it.place.group == at.group)
        })
    };
    skipped.map(|gate| &gate.position).filter(is_empty).cloned().collect()
}
