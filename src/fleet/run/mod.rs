//! How far an update run has come, read from its status tree.

mod gate;
mod progress;
mod skip;
mod staged;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod update;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

pub use gate::{Gate, GateAddress, Gates, NoSuchGate};
pub use progress::Event;
pub use skip::{Skip, SkipKind, Standing};
pub use staged::{Origin, Staged, StagedRun};
pub use state::State;
pub use summary::RunSummary;
pub use update::ClusterUpdate;

use super::rollout::{GateKind, Order, Place, Strategy};

/// One snapshot of an update run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    tree: tree::Run,
    gates: Gates,
    members: Vec<RunMember>,
    update: ClusterUpdate,
    strategy: Option<Strategy>,
    strategy_id: Option<String>,
    etag: Option<String>,
    staged: Option<Box<Staged>>,
}

/// A status tree whose shape is not the API's.
#[derive(Debug, thiserror::Error)]
#[error("The status of the update run is not in a form that this provider can read: {0}.")]
pub struct RunError(#[from] serde_json::Error);

/// A member of a run, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunMember {
    pub place: Place,
    /// ARM's name for its group, which even a stage with no groups has. Empty in a staged run.
    pub group: String,
    pub name: String,
    /// In a staged run, the digest of that id.
    pub cluster_id: String,
    pub state: State,
    pub ended_at: Option<Timestamp>,
    /// What the service said about it, its error included. It may be empty.
    pub message: String,
}

impl Run {
    /// Reads an update run's whole ARM body. What is absent or null is taken as empty, and states
    /// that a newer service adds are kept.
    pub fn from_arm(body: &Value) -> Result<Self, RunError> {
        let properties = &body["properties"];
        let tree = Option::<tree::Run>::deserialize(&properties["status"])?.unwrap_or_default();
        let strategy = Strategy::from_arm(body).ok().map(Strategy::without_defaults);
        let none = Strategy::default();
        let stages = strategy.as_ref().unwrap_or(&none);
        Ok(Self {
            gates: Gates::reported(&tree, stages),
            members: members(&tree, stages),
            update: ClusterUpdate::from_arm(body),
            etag: body["eTag"].as_str().map(str::to_owned),
            strategy_id: properties["updateStrategyId"]
                .as_str()
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
            staged: None,
            tree,
            strategy,
        })
    }

    /// `None` for a run of ARM's.
    pub fn staged(&self) -> Option<&Staged> {
        self.staged.as_deref()
    }

    /// Its own copy of its stages. `None` if this release cannot read them.
    pub fn strategy(&self) -> Option<&Strategy> {
        self.strategy.as_ref()
    }

    /// The strategy that it has copied, if it names one.
    pub fn strategy_id(&self) -> Option<&str> {
        self.strategy_id.as_deref()
    }

    pub fn order(&self) -> Order<'_> {
        self.tree.order()
    }

    pub fn etag(&self) -> Option<&str> {
        self.etag.as_deref()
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
        if let Some((own, other)) = self.staged().zip(earlier.staged()) {
            return own.uid == other.uid || *earlier.state() == State::NotStarted;
        }
        let times = self.started_at().zip(earlier.started_at());
        let has_restarted = earlier.state().is_moving() && times.is_some_and(|(a, b)| a != b);
        let mut opened = earlier.gates.iter().filter(|gate| gate.id.is_some());
        // A gate that is skipped may lose its id.
        let is_kept = |old: &Gate| {
            self.gates.iter().any(|gate| {
                gate.id == old.id || (gate.position == old.position && gate.state == State::Skipped)
            })
        };
        *earlier.state() == State::NotStarted
            || (*self.state() != State::NotStarted
                && self.update == earlier.update
                && !has_restarted
                && opened.all(is_kept))
    }

    /// Whether the run as a whole shows another state or other times than `earlier`. A resumed run
    /// can fail again between two reads, and then only its times tell.
    pub fn has_moved_since(&self, earlier: &Self) -> bool {
        self.tree.status != earlier.tree.status
    }

    /// When it last began or ended an upgrade, or failed.
    pub fn last_activity(&self) -> Option<Timestamp> {
        let members = self.tree.groups().flat_map(|(_, group)| &group.members).map(|it| &it.status);
        let begun = members.filter(|it| it.state != State::Skipped);
        let times = begun.flat_map(|it| [it.started_at(), it.completed_at()]);
        times.chain([self.tree.status.completed_at()]).max().flatten()
    }

    /// Whether it is stopped, and was still at work after the start of a run that is now at rest.
    pub fn was_stopped_after(&self, other: &RunSummary) -> bool {
        *self.state() == State::Stopped
            && !other.state.is_under_way()
            && other.started_at < self.last_start()
    }

    /// When it last began an upgrade.
    pub fn last_start(&self) -> Option<Timestamp> {
        self.tree
            .groups()
            .flat_map(|(_, group)| &group.members)
            .filter_map(|it| it.status.started_at())
            .max()
    }

    /// The stages whose wait it has sat out.
    pub fn finished_waits(&self) -> impl Iterator<Item = &String> {
        let is_over = |wait: &tree::Wait| wait.status.state == State::Completed;
        let stages = self.tree.stages.iter();
        stages.filter(move |it| it.wait.as_ref().is_some_and(is_over)).map(|it| &it.name)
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
    pub fn members(&self) -> &[RunMember] {
        &self.members
    }

    pub fn members_in(&self, state: State) -> impl Iterator<Item = &RunMember> {
        self.members.iter().filter(move |member| member.state == state)
    }

    pub fn gates(&self) -> &Gates {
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
}

fn members(run: &tree::Run, strategy: &Strategy) -> Vec<RunMember> {
    let with_groups = strategy.stages.iter().filter(|stage| !stage.groups.is_empty());
    let with_groups: BTreeSet<_> = with_groups.map(|stage| &stage.own.name).collect();
    let mut all = Vec::new();
    for (stage, group) in run.groups() {
        let own_group = with_groups.contains(&stage.name).then(|| group.name.clone());
        let place = Place { stage: stage.name.clone(), group: own_group };
        let first = all.len();
        all.extend(group.members.iter().map(|member| RunMember {
            place: place.clone(),
            group: group.name.clone(),
            name: member.name.to_lowercase(),
            cluster_id: member.cluster_resource_id.clone(),
            state: member.status.state.clone(),
            ended_at: member.status.completed_at(),
            message: member.words(),
        }));
        all[first..].sort_by(|one, other| one.name.cmp(&other.name));
    }
    all
}

impl RunMember {
    /// Whether its cluster is in mid-upgrade, or may be.
    pub fn is_upgrading(&self) -> bool {
        self.state.is_under_way() && self.state != State::Pending
    }

    /// Whether the service says that it skipped the member for being up to date. Only its words
    /// tell that from a person's skip, so any other words count as one.
    pub fn needed_nothing(&self) -> bool {
        self.state == State::Skipped && self.message.to_lowercase().contains("already")
    }

    fn subject(&self) -> String {
        let Self { name, place, group, .. } = self;
        let group = if group.is_empty() { String::new() } else { format!(", group {group:?}") };
        format!("member {name:?} (stage {:?}{group})", place.stage)
    }
}

impl fmt::Display for RunMember {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.subject())?;
        if !self.group.is_empty() {
            write!(f, ", cluster {}", self.cluster_id)?;
        }
        write_remark(f, &self.message)
    }
}

fn write_remark(f: &mut fmt::Formatter<'_>, remark: &str) -> fmt::Result {
    if remark.is_empty() { Ok(()) } else { write!(f, ": {remark}") }
}
