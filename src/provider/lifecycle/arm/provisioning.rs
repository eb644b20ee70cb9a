//! Where an object is in its last write, and waiting for that to end.

use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::arm::{Accepted, ApiError, Error, ResourceId};
use crate::plugin::Value;
use crate::provider::schema::{Attribute, Text};
use crate::provider::session::Azure;

pub const PROVISIONING_STATE: Attribute<Text> = Attribute::new("provisioning_state");

/// How long after a create a 404 may only mean that ARM has not caught up.
pub const VISIBILITY_LAG: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// `Succeeded`, no state at all, or one that only a newer service has.
    Settled,
    Creating,
    Updating,
    Deleting,
    Failed,
}

impl Phase {
    pub fn of_state(state: &Value) -> Self {
        Self::named(PROVISIONING_STATE.known(state))
    }

    pub fn of_body(body: &Json) -> Self {
        Self::named(body["properties"]["provisioningState"].as_str())
    }

    fn named(name: Option<&str>) -> Self {
        match name.unwrap_or_default().to_lowercase().as_str() {
            "accepted" | "creating" | "joining" => Self::Creating,
            "updating" => Self::Updating,
            "deleting" | "leaving" => Self::Deleting,
            "failed" | "canceled" => Self::Failed,
            _ => Self::Settled,
        }
    }

    pub fn is_busy(self) -> bool {
        matches!(self, Self::Creating | Self::Updating | Self::Deleting)
    }
}

/// Reads an object that may be too new for ARM to show for up to `lag`.
pub async fn find_new(
    azure: &Azure<'_>,
    id: &ResourceId,
    lag: Duration,
) -> Result<Option<Json>, Error> {
    let start = Instant::now();
    let is_sure = |body: Option<&Json>| body.is_some() || start.elapsed() >= lag;
    azure.arm.wait_until(id, &azure.deadline, is_sure).await
}

/// Reads an object once no operation is under way on it.
pub async fn find_at_rest(azure: &Azure<'_>, id: &ResourceId) -> Result<Option<Json>, Error> {
    let is_at_rest = |body: Option<&Json>| body.is_none_or(|body| !Phase::of_body(body).is_busy());
    azure.arm.wait_until(id, &azure.deadline, is_at_rest).await
}

/// Follows an accepted PUT to its end, and returns the object that it made.
pub async fn finish_put(
    azure: &Azure<'_>,
    id: &ResourceId,
    accepted: &Accepted,
) -> Result<Json, Error> {
    let mut body = match (&accepted.operation, &accepted.body) {
        (None, Some(body)) => Some(body.clone()),
        (None, None) => None,
        (Some(operation), _) => azure.arm.finish_with_object(operation, &azure.deadline).await?,
    };
    if body.is_none() {
        body = find_new(azure, id, VISIBILITY_LAG).await?;
    }
    if body.as_ref().is_some_and(|body| Phase::of_body(body).is_busy()) {
        body = find_at_rest(azure, id).await?;
    }
    let failure = match body {
        Some(body) if Phase::of_body(&body) != Phase::Failed => return Ok(body),
        Some(body) => ApiError::from_body(&body["properties"]["status"]["lastOperationError"])
            .unwrap_or_else(|| ApiError::new("Failed", "Azure gave no reason.")),
        None => ApiError::new("NotFound", "Azure accepted the object, but does not show it."),
    };
    Err(Error::OperationFailed(Box::new(failure)))
}
