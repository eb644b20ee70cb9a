//! Which errors are worth another attempt, for how long, and after what pause.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::{ConnectionFault, Deadline, Error};

/// The object, its fleet or its cluster is in the middle of another operation.
const BUSY: &[&str] = &[
    "AKSOperationPreempted",
    "AnotherOperationInProgress",
    "EtagMismatch",
    "ManagedClusterNotInExpectedState",
    "OperationInProgress",
    "OperationPreempted",
    "ResourceNotFinalState",
    "RetryableError",
];

/// Also the code for a clash of names, so an operation that ends with it is not repeated.
const CONFLICT: &[&str] = &["Conflict"];

/// Something that was just created may not be visible yet, or may never have existed.
const NOT_VISIBLE_YET: &[&str] = &["DependentResourceNotFound"];

/// Conflicts that no wait will end.
const LASTING: &[&str] = &[
    "ClusterAlreadyJoinedAnotherFleet",
    "InvalidResourceLocation",
    "MemberBelongsToClusterMesh",
    "MissingSubscriptionRegistration",
    "PropertyChangeNotAllowed",
    "ReadOnlyDisabledSubscription",
    "ResourceGroupBeingDeleted",
    "ScopeLocked",
];

/// The client's waits. Tests shorten them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub first_pause: Duration,
    pub longest_pause: Duration,
    /// How long to retry what is most likely a wrong address.
    pub brief: Duration,
    /// How long to wait for an object to become visible.
    pub visibility: Duration,
    /// How long to wait out a 409 whose code we do not know. A hub takes six minutes to change.
    pub unknown_conflict: Duration,
    /// How long a managed identity's endpoint may be gone while its host is updated.
    pub host_update: Duration,
    /// How long a write that is on the wire may outlast its deadline.
    pub grace: Duration,
    /// How long a copy from a list may stand in for a read.
    pub list_lifetime: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            first_pause: Duration::from_millis(250),
            longest_pause: Duration::from_secs(30),
            brief: Duration::from_secs(5),
            visibility: Duration::from_secs(60),
            unknown_conflict: Duration::from_secs(10 * 60),
            host_update: Duration::from_secs(70),
            grace: Duration::from_secs(5),
            list_lifetime: Duration::from_secs(60),
        }
    }
}

/// How long an error is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RetryPolicy {
    None,
    Brief,
    UntilVisible,
    UnknownConflict,
    HostUpdate,
    UntilDeadline,
}

impl RetryPolicy {
    /// For faults of the network or the service, which any request may meet.
    pub fn for_fault(error: &Error) -> Self {
        match error {
            Error::Connection { fault: ConnectionFault::Untrusted, .. } => Self::None,
            Error::Connection { fault: ConnectionFault::NeverReached, .. } => Self::Brief,
            Error::Connection { .. } => Self::UntilDeadline,
            Error::SignIn { cause, .. } => Self::for_fault(cause),
            Error::IdentityRefused(cause) => match cause.status() {
                Some(404) => Self::UntilVisible,
                Some(410) => Self::HostUpdate,
                _ => Self::for_fault(cause),
            },
            _ => match error.status() {
                Some(408 | 429 | 500..) => Self::UntilDeadline,
                // A success with a body that cannot be read.
                Some(200..300) => Self::Brief,
                _ => Self::None,
            },
        }
    }

    /// For a write, which may also have to wait its turn.
    pub fn for_write(error: &Error) -> Self {
        match error {
            Error::Api(error) if error.status == Some(412) || error.is_any(LASTING) => Self::None,
            Error::Api(error) if error.is_any(NOT_VISIBLE_YET) => Self::UntilVisible,
            Error::Api(error) if error.is_any(BUSY) || error.is_any(CONFLICT) => {
                Self::UntilDeadline
            }
            Error::Api(error) if error.status == Some(409) => Self::UnknownConflict,
            _ => Self::for_fault(error),
        }
    }

    /// For a poll of a delete's `Location`, where a 5xx from Azure may be how the operation ended.
    pub fn for_result(error: &Error) -> Self {
        match error {
            Error::Api(error) if error.status >= Some(500) => Self::None,
            _ => Self::for_fault(error),
        }
    }

    /// For a whole write, with the read before it and its operation.
    fn for_outcome(error: &Error) -> Self {
        match error {
            _ if error.is_precondition_failed() => Self::UntilDeadline,
            Error::OperationFailed(error) if error.is_any(LASTING) => Self::None,
            Error::OperationFailed(error) if error.is_any(NOT_VISIBLE_YET) => Self::UntilVisible,
            Error::OperationFailed(error) if error.is_any(BUSY) => Self::UntilDeadline,
            _ => Self::None,
        }
    }
}

impl Error {
    /// Whether a request or an operation failed because something that it refers to was not found.
    pub fn is_missing_dependency(&self) -> bool {
        self.api().is_some_and(|it| it.is_any(NOT_VISIBLE_YET))
    }

    /// Whether a request or an operation failed in a way that waiting for other work may mend.
    pub fn is_busy(&self) -> bool {
        self.api()
            .is_some_and(|it| !it.is_any(LASTING) && (it.status == Some(409) || it.is_any(BUSY)))
    }
}

/// The attempts of one call.
pub struct Retry {
    timing: Timing,
    deadline: Deadline,
    pause: Duration,
    first_seen: HashMap<RetryPolicy, Instant>,
    last: Option<Error>,
}

impl Retry {
    pub(super) fn new(timing: Timing, deadline: &Deadline) -> Self {
        let deadline = deadline.clone();
        Self { timing, deadline, pause: timing.first_pause, first_seen: HashMap::new(), last: None }
    }

    /// Repeats an attempt until it succeeds or meets something other than a passing fault.
    pub(super) async fn run<T, F>(mut self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        loop {
            match self.deadline.run(attempt()).await.flatten() {
                Ok(value) => return Ok(value),
                Err(error) => self.wait(RetryPolicy::for_fault(&error), error).await?,
            }
        }
    }

    /// Waits until a write is worth making again, if it met a moved ETag or its operation met
    /// other work. Gives back any other error.
    pub async fn back_off_on_conflict(&mut self, error: Error) -> Result<(), Error> {
        self.wait(RetryPolicy::for_outcome(&error), error).await
    }

    /// Waits until a write that was sent [`once`](super::Write::once) is worth making again: after
    /// a fault, a busy object or a conflict. Gives back any other error.
    pub async fn back_off(&mut self, error: Error) -> Result<(), Error> {
        match RetryPolicy::for_write(&error) {
            RetryPolicy::None => self.back_off_on_conflict(error).await,
            policy => self.wait(policy, error).await,
        }
    }

    /// Waits until the next attempt is due, or gives back the error to end with.
    pub(super) async fn wait(&mut self, policy: RetryPolicy, error: Error) -> Result<(), Error> {
        let waited = self.first_seen.entry(policy).or_insert_with(Instant::now).elapsed();
        let worth_it = match policy {
            RetryPolicy::None => false,
            RetryPolicy::Brief => waited < self.timing.brief,
            RetryPolicy::UntilVisible => waited < self.timing.visibility,
            RetryPolicy::UnknownConflict => waited < self.timing.unknown_conflict,
            RetryPolicy::HostUpdate => waited < self.timing.host_update,
            RetryPolicy::UntilDeadline => true,
        };
        if !worth_it {
            return Err(self.explain(error));
        }
        let pause = self.next_pause(&error);
        tracing::info!("trying again in {} ms after: {error}", pause.as_millis());
        self.last = Some(error);
        self.deadline.sleep(pause).await.map_err(|stopped| self.explain(stopped))
    }

    /// A throttled request waits as long as it was told to. Any other backs off, with jitter.
    pub(super) fn next_pause(&mut self, error: &Error) -> Duration {
        let named = error.retry_after();
        let jitter = 0.5 + fastrand::f64() / 2.0;
        if let Some(named) = named.filter(|_| error.is_throttled()) {
            return named + self.timing.first_pause.mul_f64(jitter);
        }
        let jittered = self.pause.mul_f64(jitter);
        self.pause = (self.pause * 2).min(self.timing.longest_pause);
        jittered.max(named.unwrap_or_default())
    }

    /// Adds to a timeout the error that was being retried.
    fn explain(&mut self, error: Error) -> Error {
        match error {
            Error::TimedOut { after, last: None } => {
                Error::TimedOut { after, last: self.last.take().map(Box::new) }
            }
            other => other,
        }
    }
}
