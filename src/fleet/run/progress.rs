//! A run's progress in words: what it waits for, and what has changed.

use std::collections::HashMap;
use std::fmt;

use super::{Run, RunMember, State, tree, write_remark};
use crate::fleet::rollout::{GateKind, Timing};

/// A run can hold a thousand members, and a message should stay readable.
const MOST_NAMED: usize = 5;

/// A change of state in one part of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The part, such as `stage "canary"`.
    pub subject: String,
    pub state: State,
    /// What the service said about it. It may be empty.
    pub message: String,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.subject, self.state)?;
        write_remark(f, &self.message)
    }
}

impl Run {
    /// What keeps the run from ending, as a phrase that can follow "It is waiting for". `None`
    /// when the run is not under way.
    pub fn waiting_for(&self) -> Option<String> {
        if !self.state().is_under_way() {
            return None;
        }
        let gates = self.open_gates().map(|gate| match &gate.kind {
            GateKind::Approval => format!("approval of the {gate}"),
            GateKind::ScheduledStart(time) => format!("the {gate}, which is scheduled for {time}"),
        });
        let waits = self.tree.stages.iter().filter_map(|stage| {
            let wait = stage.wait.as_ref().filter(|wait| wait.status.state.is_moving())?;
            Some(format!("the end of the {}", wait_subject(stage, wait)))
        });
        let members = self.members();
        let mut causes: Vec<_> =
            gates.chain(waits).chain(members.iter().filter_map(cause)).collect();

        if causes.is_empty() {
            let remark = self.error().map(|error| format!(" ({error})")).unwrap_or_default();
            return Some(format!("the service, which reports it as {}{remark}", self.state()));
        }
        let unnamed = causes.len().saturating_sub(MOST_NAMED);
        if unnamed > 0 {
            causes.truncate(MOST_NAMED);
            causes.push(format!("and {unnamed} more"));
        }
        Some(causes.join("; "))
    }

    /// What has changed since `earlier`, in the run's order. Against `Run::default()`, that is
    /// everything that has started.
    pub fn events_since(&self, earlier: &Self) -> Vec<Event> {
        let before: HashMap<_, _> =
            earlier.parts().into_iter().map(|(n, part)| ((n, part.subject), part.state)).collect();
        let has_changed = |(twin, part): &(usize, Event)| {
            *before.get(&(*twin, part.subject.clone())).unwrap_or(&State::NotStarted) != part.state
        };
        self.parts().into_iter().filter(has_changed).map(|(_, part)| part).collect()
    }

    /// The present state of every part, with a number that tells apart gates of one name and place.
    fn parts(&self) -> Vec<(usize, Event)> {
        let part = |subject: String, status: &tree::Status| {
            let message = status.error_text().unwrap_or_default();
            (0, Event { subject, state: status.state.clone(), message })
        };
        let members = self.members();
        let mut all = Vec::new();
        for stage in &self.tree.stages {
            let gates = |timing| {
                let here = self.gates.iter().filter(move |gate| {
                    gate.position.stage == stage.name && gate.position.timing == timing
                });
                here.map(|gate| {
                    let (subject, state) = (gate.to_string(), gate.state.clone());
                    (gate.index, Event { subject, state, message: String::new() })
                })
            };
            let mut inside: Vec<_> = gates(Timing::Before).collect();
            inside.extend(members.iter().filter(|member| member.place.stage == stage.name).map(
                |member| {
                    let (state, message) = (member.state.clone(), member.message.clone());
                    (0, Event { subject: member.subject(), state, message })
                },
            ));
            inside.extend(gates(Timing::After));
            inside.extend(stage.wait.iter().map(|it| part(wait_subject(stage, it), &it.status)));
            all.extend(enclose(part(format!("stage {:?}", stage.name), &stage.status), inside));
        }
        enclose(part("the run".to_owned(), &self.tree.status), all)
    }
}

/// Puts a whole ahead of its parts while it runs, and behind them once they have held or ended it.
fn enclose(whole: (usize, Event), mut parts: Vec<(usize, Event)>) -> Vec<(usize, Event)> {
    let at = if whole.1.state == State::Running { 0 } else { parts.len() };
    parts.insert(at, whole);
    parts
}

fn wait_subject(stage: &tree::Stage, wait: &tree::Wait) -> String {
    let length = wait.wait_duration_in_seconds.map(|seconds| format!(" of {seconds} seconds"));
    format!("wait{} after stage {:?}", length.unwrap_or_default(), stage.name)
}

fn cause(member: &RunMember) -> Option<String> {
    let subject = || member.subject();
    match member.state {
        State::Running | State::Stopping => Some(format!("the upgrade of {}", subject())),
        State::Pending if member.message.is_empty() => Some(format!(
            "the maintenance window of {}, or for the version to reach its region",
            subject()
        )),
        State::Pending => Some(format!("{}, which is held: {}", subject(), member.message)),
        _ => None,
    }
}
