//! Gates. One becomes an ARM object when the run reaches it.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::step::Context;
use super::{Progress, Run, State};
use crate::api::id::{Kind, ResourceId};
use crate::arm::{Arm, Timer};
use crate::json::{Json, compact};
use crate::schema::{WEEKDAYS, minutes, offset_minutes};

#[derive(Clone, Copy, Serialize)]
pub(super) enum Timing {
    Before,
    After,
}

pub(super) struct Gate {
    definition: Value,
    id: Option<ResourceId>,
    progress: Progress,
}

impl Gate {
    pub(super) fn new(definition: &Value) -> Self {
        Self { definition: definition.clone(), id: None, progress: Progress::default() }
    }

    pub(super) fn status(&self) -> Value {
        compact(json!({
            "displayName": self.definition["displayName"],
            "gateId": self.id.as_ref().map(ResourceId::to_string),
            "status": self.progress,
        }))
    }

    /// Completes or skips the gate, unless that has happened.
    pub(super) fn close(&mut self, arm: &mut Arm, state: State) {
        if self.progress.is_done() {
            return;
        }
        self.progress.end(state, arm.clock.now());
        if let Some(id) = &self.id {
            arm.store.update(id, |gate| gate.set("/properties/state", json!(state)));
        }
    }

    fn open(&mut self, Context { arm, run, .. }: &mut Context<'_>, position: Value) {
        let id = run.id.child(Kind::Gate, &Uuid::new_v4().to_string());
        let mut properties = compact(json!({
            "displayName": self.definition["displayName"],
            "gateType": self.definition["type"],
            "provisioningState": "Succeeded",
            "state": "Pending",
            "target": { "id": run.id.to_string(), "updateRunProperties": position },
        }));
        let schedule = &self.definition["scheduledStartConfiguration"];
        if let Some(wait) = time_until(schedule, arm.clock.now()) {
            let start = arm.clock.after(wait).strftime("%FT%TZ").to_string();
            properties.set("/scheduledStartProperties", schedule.clone());
            properties.set("/scheduledStartProperties/absoluteStartTime", start);
            arm.clock.schedule(arm.settings.scaled(wait.as_secs_f64()), Timer::Gate(id.clone()));
        }
        arm.store.put(&id, json!({ "properties": properties }));
        self.progress.begin(State::Pending, arm.clock.now());
        self.id = Some(id);
    }
}

/// Opens all the gates of one place together, and tells whether the run may go on.
pub(super) fn pass(
    context: &mut Context<'_>,
    gates: &mut [Gate],
    stage: &str,
    group: Option<&str>,
    timing: Timing,
) -> bool {
    for gate in gates.iter_mut().filter(|gate| gate.progress.state == State::NotStarted) {
        let name = &context.run.id.name;
        let position = json!({ "name": name, "stage": stage, "group": group, "timing": timing });
        gate.open(context, compact(position));
    }
    gates.iter().all(|gate| gate.progress.is_done())
}

/// The time to the schedule's next weekday and hour.
fn time_until(schedule: &Value, now: Timestamp) -> Option<Duration> {
    const DAY: i64 = 24 * 60;
    // Unix time began on a Thursday.
    let (day, _) = (-3..).zip(WEEKDAYS).find(|(_, name)| schedule["startDay"] == *name)?;
    let minute = day * DAY + minutes(schedule.text("/startTime")?)?
        - offset_minutes(schedule.text("/utcOffset")?)?;
    Some(Duration::from_secs(
        (minute * 60 - now.as_second()).rem_euclid(7 * DAY * 60).unsigned_abs(),
    ))
}

impl Run {
    fn gates(&mut self) -> impl Iterator<Item = &mut Gate> {
        let scopes = self.stages.iter_mut().flat_map(|stage| {
            stage.groups.iter_mut().map(|group| &mut group.scope).chain([&mut stage.scope])
        });
        scopes.flat_map(|scope| scope.before.iter_mut().chain(&mut scope.after))
    }

    pub fn gate_ids(mut self) -> Vec<ResourceId> {
        self.gates().filter_map(|gate| gate.id.take()).collect()
    }

    pub fn complete_gate(&mut self, arm: &mut Arm, id: &ResourceId) {
        if let Some(gate) = self.gates().find(|gate| gate.id.as_ref() == Some(id)) {
            gate.close(arm, State::Completed);
        }
    }
}
