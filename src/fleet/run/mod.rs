//! How far an update run has come, read from its status tree.

mod gate;
mod progress;
mod skip;
mod state;
#[cfg(test)]
mod tests;
mod tree;
mod update;

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

pub use gate::Gate;
pub use progress::Event;
pub use skip::{Skip, SkipKind, Standing};
pub use state::State;
pub use update::ClusterUpdate;

use super::rollout::{GateKind, Position, Strategy, Timing};

/// One snapshot of an update run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    tree: tree::Run,
    gates: Vec<Gate>,
    update: ClusterUpdate,
}

/// A status tree whose shape is not the API's.
#[derive(Debug, thiserror::Error)]
#[error("The status of the update run is not in a form that this provider can read: {0}.")]
pub struct RunError(#[from] serde_json::Error);

/// A member of a run, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunMember {
    pub stage: String,
    pub group: String,
    pub name: String,
    pub cluster_id: String,
    pub state: State,
    /// What the service said about it, its error included. It may be empty.
    pub message: String,
}

impl Run {
    /// Reads an update run's whole ARM body. What is absent or null is taken as empty, and states
    /// that a newer service adds are kept.
    pub fn from_arm(body: &Value) -> Result<Self, RunError> {
        let properties = &body["properties"];
        let tree = Option::<tree::Run>::deserialize(&properties["status"])?.unwrap_or_default();
        let gates = gate::collect(&tree, &Strategy::from_arm(body).unwrap_or_default());
        Ok(Self { tree, gates, update: ClusterUpdate::from_arm(body) })
    }

    /// The run that these stages and members would make, to look up its gates and parts.
    pub fn planned<'a>(strategy: &Strategy, members: impl Iterator<Item = &'a String>) -> Self {
        let tree = tree::Run::planned(strategy, members);
        Self { gates: gate::collect(&tree, strategy), tree, ..Self::default() }
    }

    /// The state of the run as a whole. `Completed` can hide failed members.
    pub fn state(&self) -> &State {
        &self.tree.status.state
    }

    pub fn update(&self) -> &ClusterUpdate {
        &self.update
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.tree.status.started_at()
    }

    /// Whether this can be a later snapshot of `earlier`, and not another run under its name.
    /// Whether a resume moves the start time is not known.
    pub fn continues(&self, earlier: &Self) -> bool {
        let times = self.started_at().zip(earlier.started_at());
        let has_restarted = earlier.state().is_moving() && times.is_some_and(|(a, b)| a != b);
        let mut opened = earlier.gates.iter().filter(|gate| gate.id.is_some());
        *earlier.state() == State::NotStarted
            || (*self.state() != State::NotStarted
                && self.update == earlier.update
                && !has_restarted
                && opened.all(|old| self.gates.iter().any(|gate| gate.id == old.id)))
    }

    /// The members that it is upgrading, or would upgrade if it went on.
    pub fn remaining_members(&self) -> Vec<RunMember> {
        let remains = |it: &RunMember| !it.state.has_ended() && !self.state().has_ended();
        self.members().into_iter().filter(remains).collect()
    }

    /// Whether nothing moves until someone approves a gate.
    pub fn needs_approval(&self) -> bool {
        let is_upgrading = self.members().iter().any(|member| member.state.is_under_way());
        *self.state() == State::Pending
            && self.open_approvals().next().is_some()
            && self.open_gates().all(|gate| gate.kind == GateKind::Approval)
            && !is_upgrading
    }

    /// How long each member took whose upgrade has completed.
    pub fn upgrade_times(&self) -> impl Iterator<Item = Duration> {
        let members = self.tree.groups().flat_map(|(_, group)| &group.members);
        members.filter(|it| it.status.state == State::Completed).filter_map(|it| {
            it.status.completed_at()?.duration_since(it.status.started_at()?).try_into().ok()
        })
    }

    /// The service's own words on why the run failed or is held: the run's, else those of the
    /// first stage or group that has any.
    pub fn error(&self) -> Option<String> {
        let below = self.tree.stages.iter().flat_map(|stage| {
            std::iter::once(&stage.status).chain(stage.groups.iter().map(|group| &group.status))
        });
        std::iter::once(&self.tree.status).chain(below).find_map(tree::Status::error_text)
    }

    /// Every member, by stage and group in the run's order, then by name.
    pub fn members(&self) -> Vec<RunMember> {
        let mut all = Vec::new();
        for (stage, group) in self.tree.groups() {
            let mut members: Vec<_> = group.members.iter().collect();
            members.sort_by_key(|member| &member.name);
            all.extend(members.into_iter().map(|member| RunMember {
                stage: stage.name.clone(),
                group: group.name.clone(),
                name: member.name.clone(),
                cluster_id: member.cluster_resource_id.clone(),
                state: member.status.state.clone(),
                message: member.words(),
            }));
        }
        all
    }

    /// How many members the run holds, whatever their state. Zero means that it upgrades nothing.
    pub fn members_reached(&self) -> usize {
        self.tree.groups().map(|(_, group)| group.members.len()).sum()
    }

    /// The members whose upgrade failed.
    pub fn failed_members(&self) -> Vec<RunMember> {
        self.members_in(&State::Failed)
    }

    /// The members that were skipped, on request or because they needed no upgrade.
    pub fn skipped_members(&self) -> Vec<RunMember> {
        self.members_in(&State::Skipped)
    }

    /// Every gate, in the order in which the run can meet them.
    pub fn gates(&self) -> &[Gate] {
        &self.gates
    }

    /// The gates that the run has reached and not passed.
    pub fn open_gates(&self) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(|gate| gate.is_open())
    }

    /// The open gates that do not end by themselves.
    pub fn open_approvals(&self) -> impl Iterator<Item = &Gate> {
        self.open_gates().filter(|gate| gate.kind == GateKind::Approval)
    }

    /// The approvals that the run cannot end without, open or not.
    pub fn approvals_ahead(&self) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(|gate| gate.kind == GateKind::Approval && !gate.state.has_ended())
    }

    /// The gates that a position and a name may mean. With no name, an approval goes before a
    /// scheduled gate, and a gate that has no name before one that has.
    pub fn gates_at(&self, position: &Position, display_name: Option<&str>) -> Vec<&Gate> {
        let is_named = |gate: &Gate| gate.display_name.as_deref() == display_name;
        let mut found: Vec<_> = (self.gates.iter())
            .filter(|gate| gate.position == *position && (display_name.is_none() || is_named(gate)))
            .collect();
        let is_approval = |gate: &Gate| gate.kind == GateKind::Approval;
        for is_preferred in [&is_approval as &dyn Fn(&Gate) -> bool, &is_named] {
            if found.iter().any(|gate| is_preferred(gate)) {
                found.retain(|gate| is_preferred(gate));
            }
        }
        found
    }

    fn members_in(&self, state: &State) -> Vec<RunMember> {
        self.members().into_iter().filter(|member| member.state == *state).collect()
    }
}

impl RunMember {
    fn subject(&self) -> String {
        format!("member {:?} (stage {:?}, group {:?})", self.name, self.stage, self.group)
    }
}

impl fmt::Display for RunMember {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, cluster {}", self.subject(), self.cluster_id)?;
        write_remark(f, &self.message)
    }
}

fn write_remark(f: &mut fmt::Formatter<'_>, remark: &str) -> fmt::Result {
    if remark.is_empty() { Ok(()) } else { write!(f, ": {remark}") }
}
