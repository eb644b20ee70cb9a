//! Where an object is in its last write, and waiting for that to end.

use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::arm::{Accepted, ApiError, Error, Phase, ResourceId};
use crate::plugin::Value;
use crate::provider::schema::{Attribute, Text};
use crate::provider::session::Azure;

pub const PROVISIONING_STATE: Attribute<Text> = Attribute::new("provisioning_state");

/// How long after a create a 404 may only mean that ARM has not caught up.
pub const VISIBILITY_LAG: Duration = Duration::from_secs(30);

/// How long we wait for a state that we do not know to end. It may never.
const UNKNOWN_STATE_WAIT: Duration = Duration::from_secs(10);

/// The phase in a resource's state.
pub fn phase_in(state: &Value) -> Phase {
    Phase::named(PROVISIONING_STATE.known(state))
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

/// A state in which an object may not be written to.
pub enum Busy {
    Known(String),
    /// A word that only a newer service has.
    Unknown(String),
}

impl Busy {
    /// Goes by the provisioning state.
    pub fn provisioning(body: &Json) -> Option<Self> {
        let name = Phase::name_in(body)?.to_owned();
        match Phase::of_body(body) {
            Phase::Unknown => Some(Self::Unknown(name)),
            phase => phase.is_busy().then_some(Self::Known(name)),
        }
    }

    pub fn is_known(&self) -> bool {
        matches!(self, Self::Known(_))
    }
}

/// Reads an object once `busy` no longer holds for it. An error names the state that it stayed in.
pub async fn find_at_rest(
    azure: &Azure<'_>,
    id: &ResourceId,
    busy: impl Fn(&Json) -> Option<Busy>,
) -> Result<Option<Json>, Error> {
    let (mut last, mut known_at) = (None, Instant::now());
    let read = azure.arm.wait_until(id, &azure.deadline, |body| {
        last = body.and_then(&busy);
        if last.as_ref().is_some_and(Busy::is_known) {
            known_at = Instant::now();
        }
        last.is_none() || known_at.elapsed() >= UNKNOWN_STATE_WAIT
    });
    match (read.await, last) {
        (Ok(_), Some(Busy::Unknown(state))) => Err(Error::NotAtRest(state)),
        (
            Err(Error::TimedOut { after, last: None }),
            Some(Busy::Known(state) | Busy::Unknown(state)),
        ) => Err(Error::TimedOut { after, last: Some(Box::new(Error::NotAtRest(state))) }),
        (read, _) => read,
    }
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
        // Nothing is written after this, so a state that we do not know is only recorded.
        body = find_at_rest(azure, id, |it| Busy::provisioning(it).filter(Busy::is_known)).await?;
    }
    let failure = match body {
        Some(body) if Phase::of_body(&body) != Phase::Failed => return Ok(body),
        Some(body) => ApiError::from_body(&body["properties"]["status"]["lastOperationError"])
            .unwrap_or_else(|| ApiError::new("Failed", "Azure gave no reason.")),
        None => ApiError::new("NotFound", "Azure accepted the object, but does not show it."),
    };
    Err(Error::OperationFailed(Box::new(failure)))
}
