//! Where an object is in its last write, going by its `provisioningState`.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// `Succeeded`, or no state at all, which ARM's contract makes the same.
    Settled,
    Creating,
    Updating,
    Deleting,
    Failed,
    /// A word that only a newer service has. By ARM's contract, work is under way.
    Unknown,
}

impl Phase {
    pub fn named(name: Option<&str>) -> Self {
        match name.unwrap_or("Succeeded").to_lowercase().as_str() {
            "succeeded" => Self::Settled,
            "accepted" | "creating" | "joining" => Self::Creating,
            "updating" => Self::Updating,
            "deleting" | "leaving" => Self::Deleting,
            "failed" | "canceled" | "cancelled" => Self::Failed,
            _ => Self::Unknown,
        }
    }

    pub fn of_body(body: &Value) -> Self {
        Self::named(Self::name_in(body))
    }

    /// The word itself.
    pub fn name_in(body: &Value) -> Option<&str> {
        body["properties"]["provisioningState"].as_str().filter(|name| !name.is_empty())
    }

    /// Whether an operation is known to be under way.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Creating | Self::Updating | Self::Deleting)
    }
}
