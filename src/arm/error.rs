//! What can go wrong. Text from outside is redacted before it gets here.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::IdError;
use super::text::{shortened, shortened_name};

/// Codes that come with a 404 but say nothing of whether the object exists.
const NOT_ABOUT_THE_OBJECT: &[&str] = &[
    "DependentResourceNotFound",
    "InvalidApiVersionParameter",
    "InvalidResourceNamespace",
    "InvalidResourceType",
    "MissingSubscription",
    "MissingSubscriptionRegistration",
    "NoRegisteredProviderFound",
    "SubscriptionNotFound",
];

pub(super) const UNSERVED: &[&str] =
    &["InvalidApiVersionParameter", "InvalidResourceType", "NoRegisteredProviderFound"];

/// The most details that an error repeats, at all depths together.
const MOST_DETAILS: usize = 20;

/// A failed call.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Azure refused the request.
    #[error("{0}")]
    Api(Box<ApiError>),
    /// Azure accepted the request, and the work then failed.
    #[error("the operation failed: {0}")]
    OperationFailed(Box<ApiError>),
    /// A reply that is not what the protocol promises, such as a proxy's page.
    #[error("unexpected reply from {host} (HTTP {status}): {problem}")]
    UnexpectedReply { host: String, status: u16, problem: String, retry_after: Option<Duration> },
    /// No whole reply arrived.
    #[error("the connection to {host} failed: {cause}")]
    Connection { host: String, fault: ConnectionFault, cause: String },
    /// A reply pointed away from Resource Manager.
    #[error("refused to follow a link to {found}: the access token goes only to {expected}")]
    ForeignLink { found: String, expected: String },
    /// A reply or a list went past a limit.
    #[error("{0}")]
    Limit(String),
    /// The object is in a state, named here, in which it may not be written to.
    #[error("Azure shows it as {0:.100}")]
    NotAtRest(String),
    /// The settings, or the files and programs that they name, cannot be used.
    #[error("{0}")]
    Setup(String),
    /// No token could be had.
    #[error("signing in with {method} failed: {cause}")]
    SignIn { method: String, cause: Box<Error> },
    /// A managed identity's endpoint refused. Its statuses have meanings of their own.
    #[error("{0}")]
    IdentityRefused(Box<Error>),
    /// A name cannot be put in a URL.
    #[error(transparent)]
    Id(#[from] IdError),
    /// The deadline passed, perhaps while `last` was being retried.
    #[error("timed out after {}{}", friendly(*after), last_error(last.as_deref()))]
    TimedOut { after: Duration, last: Option<Box<Error>> },
    /// The work was cancelled.
    #[error("interrupted")]
    Cancelled,
}

/// A setting with a value that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting}: {message}")]
pub struct SettingsError {
    /// The setting's name.
    pub setting: &'static str,
    /// What is wrong, and what is allowed.
    pub message: String,
}

/// How far a failed exchange got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionFault {
    /// The server's certificate was refused. Nothing was sent.
    Untrusted,
    /// The server has never answered, so its address may be wrong. Nothing was sent.
    NeverReached,
    /// The server has answered before, but takes no connection now. Nothing was sent.
    Unreachable,
    /// The request may have arrived.
    Broken,
}

impl Error {
    /// Whether the work was cancelled.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled)
    }

    /// Whether the deadline passed.
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut { .. })
    }

    /// The HTTP status that the request was refused with.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Api(error) => error.status,
            Self::UnexpectedReply { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Azure's code for a refused request or a failed operation.
    pub fn code(&self) -> Option<&str> {
        self.api().map(|error| error.code.as_str())
    }

    /// Azure's account of a refused request or a failed operation.
    pub fn api(&self) -> Option<&ApiError> {
        match self {
            Self::Api(error) | Self::OperationFailed(error) => Some(error),
            _ => None,
        }
    }

    /// Whether Resource Manager itself said that the object does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Api(error)
            if error.status == Some(404) && !error.is_any(NOT_ABOUT_THE_OBJECT))
    }

    /// Whether this cloud lacks the API version, or the version lacks the type.
    pub fn is_unserved(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_any(UNSERVED))
    }

    /// The same error, with advice from a caller that knows more than the code says.
    pub fn advising(mut self, advice: String) -> Self {
        if let Self::Api(error) | Self::OperationFailed(error) = &mut self {
            error.advice = Some(advice);
        }
        self
    }

    /// Whether `If-Match` or `If-None-Match` did not hold.
    pub fn is_precondition_failed(&self) -> bool {
        self.status() == Some(412)
    }

    /// Whether Resource Manager or a token service answered 429.
    pub(super) fn is_throttled(&self) -> bool {
        match self {
            Self::SignIn { cause, .. } | Self::IdentityRefused(cause) => cause.is_throttled(),
            _ => self.status() == Some(429),
        }
    }

    /// How long the server asked us to wait.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Api(error) => error.retry_after,
            Self::UnexpectedReply { retry_after, .. } => *retry_after,
            Self::SignIn { cause, .. } | Self::IdentityRefused(cause) => cause.retry_after(),
            _ => None,
        }
    }
}

fn friendly(duration: Duration) -> String {
    let signed = jiff::SignedDuration::try_from(duration).unwrap_or(jiff::SignedDuration::MAX);
    format!("{signed:#}")
}

fn last_error(last: Option<&Error>) -> String {
    last.map(|error| format!("; the last error was: {error}")).unwrap_or_default()
}

/// An error as Azure describes it.
#[derive(Clone, Debug, Default)]
pub struct ApiError {
    /// The reply's HTTP status. An operation's error has none.
    pub status: Option<u16>,
    /// A word for programs, such as `AuthorizationFailed`.
    pub code: String,
    /// A sentence for people.
    pub message: String,
    /// The field or object at fault.
    pub target: Option<String>,
    /// The errors behind this one.
    pub details: Vec<ApiError>,
    /// What Azure's support asks for.
    pub request_id: Option<String>,
    pub(super) retry_after: Option<Duration>,
    /// What to do, where the reply itself says more than its code does.
    pub(super) advice: Option<String>,
}

impl ApiError {
    /// An error that Azure implies but does not spell out.
    pub fn new(code: &str, message: &str) -> Self {
        Self { code: code.to_owned(), message: message.to_owned(), ..Self::default() }
    }

    /// Reads an error with or without its `error` wrapper. It must at least have a code.
    pub fn from_body(body: &Value) -> Option<Self> {
        let error = body.get("error").filter(|inner| inner.is_object()).unwrap_or(body);
        Some(Self::from_fields(error)).filter(|error| !error.code.is_empty())
    }

    /// Reads whichever fields are there.
    pub(super) fn from_fields(error: &Value) -> Self {
        Self::with_details(error, &mut { MOST_DETAILS })
    }

    fn with_details(error: &Value, room: &mut usize) -> Self {
        let text = |key| error.get(key)?.as_str().filter(|text| !text.is_empty()).map(shortened);
        let listed = error.get("details").and_then(Value::as_array).into_iter().flatten();
        // A level's own details come first, so that a deep one cannot push out its siblings.
        let listed: Vec<_> = listed.take(*room).collect();
        *room -= listed.len();
        let mut details: Vec<_> = listed.iter().map(|it| Self::with_details(it, room)).collect();
        details.extend(text("subcode").map(|code| Self { code, ..Self::default() }));
        Self {
            code: shortened_name(&text("code").unwrap_or_default()),
            message: text("message").unwrap_or_default(),
            target: text("target"),
            details,
            ..Self::default()
        }
    }

    /// Whether this error, or one behind it, has one of the codes.
    pub fn is_any(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| code.eq_ignore_ascii_case(&self.code))
            || self.details.iter().any(|detail| detail.is_any(codes))
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        let separator = if self.code.is_empty() || self.message.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.code, self.message)?;
        if let Some(target) = &self.target {
            write!(f, " (target: {target})")?;
        }
        self.details.iter().try_for_each(|detail| {
            write!(f, "\n{}- ", "  ".repeat(depth))?;
            detail.describe(f, depth + 1)
        })
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shortened(&fmt::from_fn(|f| self.describe(f, 0)).to_string()))?;
        match (self.status, &self.request_id) {
            (Some(status), Some(id)) => write!(f, "\n(HTTP {status}, request id {id})"),
            (Some(status), None) => write!(f, "\n(HTTP {status})"),
            (None, Some(id)) => write!(f, "\n(request id {id})"),
            (None, None) => Ok(()),
        }
    }
}
