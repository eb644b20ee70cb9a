//! Requests that change something.

use reqwest::Method;
use serde_json::Value;

use super::client::Call;
use super::http::Reply;
use super::pace::Lane;
use super::retry::RetryPolicy;
use super::{Client, Deadline, Error, Operation, ResourceId};

/// A change to ask for.
#[derive(Clone, Debug)]
pub struct Write {
    method: Method,
    id: ResourceId,
    action: Option<String>,
    body: Option<Value>,
    condition: Option<(&'static str, String)>,
    policy: fn(&Error) -> RetryPolicy,
    is_query: bool,
}

impl Write {
    /// Creates or replaces an object.
    pub fn put(id: &ResourceId, body: Value) -> Self {
        Self::new(Method::PUT, id, Some(body))
    }

    /// Changes part of an object.
    pub fn patch(id: &ResourceId, body: Value) -> Self {
        Self::new(Method::PATCH, id, Some(body))
    }

    /// Deletes an object. One that is already gone counts as deleted.
    pub fn delete(id: &ResourceId) -> Self {
        Self::new(Method::DELETE, id, None)
    }

    /// Posts an action, such as `start`, to an object.
    pub fn action(id: &ResourceId, action: &str, body: Option<Value>) -> Self {
        Self { action: Some(action.to_owned()), ..Self::new(Method::POST, id, body) }
    }

    /// Posts an action that changes nothing, such as `listCredentials`.
    pub fn query(id: &ResourceId, action: &str) -> Self {
        Self { is_query: true, ..Self::action(id, action, None) }
    }

    /// Applies only if the object still has this `eTag`.
    pub fn if_match(self, etag: impl Into<String>) -> Self {
        Self { condition: Some(("if-match", etag.into())), ..self }
    }

    /// Applies only if the object does not exist.
    pub fn if_absent(self) -> Self {
        Self { condition: Some(("if-none-match", "*".to_owned())), ..self }
    }

    /// Reports a conflict at once, for a caller that can tell from the object whether to wait.
    pub fn fail_if_busy(self) -> Self {
        Self { policy: RetryPolicy::for_fault, ..self }
    }

    /// Reports at once that something which the object refers to was not found, for a caller that
    /// can tell whether that is only late. It waits with
    /// [`Retry::back_off`](super::Retry::back_off).
    pub fn fail_if_dependency_is_missing(self) -> Self {
        let policy = |error: &Error| match error.is_missing_dependency() {
            true => RetryPolicy::None,
            false => RetryPolicy::for_write(error),
        };
        Self { policy, ..self }
    }

    /// Is never sent again, for a caller that must first check again what allowed it. That caller
    /// waits with [`Retry::back_off`](super::Retry::back_off).
    pub fn once(self) -> Self {
        Self { policy: |_| RetryPolicy::None, ..self }
    }

    fn new(method: Method, id: &ResourceId, body: Option<Value>) -> Self {
        Self {
            method,
            id: id.clone(),
            action: None,
            body,
            condition: None,
            policy: RetryPolicy::for_write,
            is_query: false,
        }
    }
}

/// A write that Azure has taken on.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// The reply's body, if it had one.
    pub body: Option<Value>,
    /// The work that is still going on, for [`Client::finish`].
    pub operation: Option<Operation>,
}

/// A write that Azure is not known to have taken on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct WriteError {
    /// Why the last attempt failed.
    pub error: Error,
    /// Whether that attempt or an earlier one may have taken effect all the same.
    pub may_have_applied: bool,
}

impl From<WriteError> for Error {
    fn from(failure: WriteError) -> Self {
        failure.error
    }
}

impl Client {
    /// Sends a write, waiting out faults and busy objects. It does not wait for the operation.
    pub async fn write(&self, write: Write, deadline: &Deadline) -> Result<Accepted, WriteError> {
        let unsent = |error| WriteError { error, may_have_applied: false };
        let cloud = self.cloud(deadline).await.map_err(unsent)?;
        let path = write.id.segments().chain(write.action.as_deref());
        let is_delete = write.method == Method::DELETE;
        let mut call = Call {
            method: write.method.clone(),
            url: cloud.url(path, &self.api_version).map_err(unsent)?,
            subscription: write.id.subscription(),
            lane: if is_delete { Lane::Delete } else { Lane::Write },
            body: write.body.as_ref(),
            condition: write.condition.as_ref().map(|(name, value)| (*name, value.as_str())),
            policy: write.policy,
            outcome_unknown: false,
        };
        let accepted = |reply: &Reply| {
            let operation = Operation::started_by(&write.method, &write.id, reply);
            Ok(Accepted { body: reply.optional_object()?, operation })
        };

        if !write.is_query {
            self.shared.cache.written.lock().insert(write.id.root());
        }
        match self.send(&mut call, deadline, accepted).await {
            Err(error) if is_delete && error.is_not_found() => {
                Ok(Accepted { body: None, operation: None })
            }
            sent => {
                sent.map_err(|error| WriteError { error, may_have_applied: call.outcome_unknown })
            }
        }
    }
}
