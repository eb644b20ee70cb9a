//! The states that a run and its parts share.

use std::fmt;

/// The state of a run, stage, group, member, gate or wait.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(from = "String", into = "String")]
pub enum State {
    NotStarted,
    Running,
    /// Held by a gate, a maintenance window, or a version that has not reached the region.
    Pending,
    Stopping,
    Stopped,
    Failed,
    Skipped,
    Completed,
    /// A state from a newer service, or `Unknown` when none was reported.
    Other(String),
}

impl State {
    /// The service's spelling.
    pub fn as_str(&self) -> &str {
        match self {
            Self::NotStarted => "NotStarted",
            Self::Running => "Running",
            Self::Pending => "Pending",
            Self::Stopping => "Stopping",
            Self::Stopped => "Stopped",
            Self::Failed => "Failed",
            Self::Skipped => "Skipped",
            Self::Completed => "Completed",
            Self::Other(name) => name,
        }
    }

    /// Whether it is not known to be at rest. So a state that we do not know counts as busy.
    pub fn is_under_way(&self) -> bool {
        !self.needs_start() && !self.has_ended()
    }

    /// Whether it is going on, and so can be stopped or let through a gate.
    pub fn is_moving(&self) -> bool {
        matches!(self, Self::Running | Self::Pending)
    }

    /// Whether it moves only if someone starts or resumes it.
    pub fn needs_start(&self) -> bool {
        matches!(self, Self::NotStarted | Self::Stopped | Self::Failed)
    }

    /// Whether nothing is left to do, even on a resume.
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }
}

impl Default for State {
    fn default() -> Self {
        Self::Other("Unknown".to_owned())
    }
}

impl From<String> for State {
    fn from(name: String) -> Self {
        use State::*;
        [NotStarted, Running, Pending, Stopping, Stopped, Failed, Skipped, Completed]
            .into_iter()
            .find(|state| state.as_str().eq_ignore_ascii_case(&name))
            .unwrap_or(Other(name))
    }
}

impl From<State> for String {
    fn from(state: State) -> Self {
        state.to_string()
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
