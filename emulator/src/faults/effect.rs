//! What a fault does to a request.

use axum::http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url};

use crate::http::{ArmError, Content, Reply, Request};
use crate::pattern::Pattern;

/// Codes with the status that they imply. The first of a status is that status's default code.
const KNOWN_CODES: [(&str, u16, &str); 14] = [
    ("BadRequest", 400, "The request is invalid."),
    ("ExpiredAuthenticationToken", 401, "The access token has expired."),
    (
        "AuthorizationFailed",
        403,
        "The client has no authorization for this action over this scope.",
    ),
    ("ResourceNotFound", 404, "The resource was not found."),
    ("Conflict", 409, "Another operation is in progress."),
    ("PreconditionFailed", 412, "The resource has changed."),
    ("TooManyRequests", 429, "Too many requests were sent."),
    ("InternalServerError", 500, "The service met an internal error."),
    (
        "MissingSubscriptionRegistration",
        409,
        "The subscription is not registered for Microsoft.ContainerService.",
    ),
    ("ResourceNotFinalState", 409, "The resource is not in a final state."),
    ("ManagedClusterNotInExpectedState", 409, "The managed cluster is not in the expected state."),
    ("DependentResourceNotFound", 400, "A resource that this one depends on was not found."),
    ("ClusterAlreadyJoinedAnotherFleet", 409, "The cluster is a member of another fleet."),
    ("ResourceGroupNotFound", 404, "The resource group was not found."),
];

#[derive(Clone, Deserialize)]
#[serde(tag = "effect", rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    Error(Failure),
    Html {
        status: Option<Status>,
        #[serde(default)]
        after: bool,
    },
    Drop {
        #[serde(default)]
        after: bool,
    },
    Truncate {},
    Huge {
        bytes: Option<u64>,
    },
    Delay {
        ms: u64,
    },
    Redirect {
        url: Loopback,
        status: Option<Status>,
    },
    ForeignNextLink {
        url: Loopback,
    },
    ForeignOperation {
        url: Loopback,
    },
    EndlessPages {
        #[serde(default)]
        repeat: bool,
    },
    OmitFromList {
        object: Pattern,
    },
    OperationFails(Failure),
    OperationCanceled(Failure),
    ProgressError {},
    NotFoundAfterCreate {
        reads: Option<u32>,
    },
    MoveEtag {
        patch: Option<Value>,
    },
}

impl Effect {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Error(_) => "error",
            Self::Html { .. } => "html",
            Self::Drop { .. } => "drop",
            Self::Truncate {} => "truncate",
            Self::Huge { .. } => "huge",
            Self::Delay { .. } => "delay",
            Self::Redirect { .. } => "redirect",
            Self::ForeignNextLink { .. } => "foreign_next_link",
            Self::ForeignOperation { .. } => "foreign_operation",
            Self::EndlessPages { .. } => "endless_pages",
            Self::OmitFromList { .. } => "omit_from_list",
            Self::OperationFails(_) => "operation_fails",
            Self::OperationCanceled(_) => "operation_canceled",
            Self::ProgressError {} => "progress_error",
            Self::NotFoundAfterCreate { .. } => "not_found_after_create",
            Self::MoveEtag { .. } => "move_etag",
        }
    }

    /// Whether the effect can do anything to this request, so that a count is not spent in vain.
    pub(super) fn suits(&self, request: &Request, is_list: bool) -> bool {
        match self {
            Self::ForeignNextLink { .. }
            | Self::EndlessPages { .. }
            | Self::OmitFromList { .. } => is_list,
            Self::ForeignOperation { .. }
            | Self::OperationFails(_)
            | Self::OperationCanceled(_)
            | Self::ProgressError {} => request.is_write(),
            Self::NotFoundAfterCreate { .. } => request.method == Method::PUT,
            _ => true,
        }
    }

    /// Whether the service gets to handle the request.
    pub fn reaches_service(&self) -> bool {
        match self {
            Self::Error(Failure { after, .. })
            | Self::Html { after, .. }
            | Self::Drop { after } => *after,
            Self::Huge { .. } | Self::Redirect { .. } => false,
            _ => true,
        }
    }

    /// What the client gets in place of the service's reply.
    pub fn substitute(&self, request: &Request) -> Option<Reply> {
        match self {
            Self::Error(failure) => Some(failure.reply()),
            Self::Html { status, .. } => {
                let status = status.map_or(502, |status| status.0);
                let page = format!("<html><body><h1>{status}</h1><p>Proxy error</p></body></html>");
                Some(Reply::new(status, Content::Html(page)))
            }
            Self::Huge { bytes } => {
                Some(Reply::new(200, Content::Filler(bytes.unwrap_or(256 << 20))))
            }
            Self::Redirect { url, status } => {
                let location = format!("{}{}?{}", url.0, request.path, request.query);
                Some(
                    Reply::empty(status.map_or(307, |status| status.0))
                        .header("location", location),
                )
            }
            _ => None,
        }
    }
}

/// The error that a fault gives a request or an operation.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Failure {
    status: Option<Status>,
    code: Option<String>,
    message: Option<String>,
    details: Option<Value>,
    shape: Shape,
    retry_after_seconds: Option<u64>,
    after: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    #[default]
    Wrapped,
    Bare,
}

impl Failure {
    pub fn error(&self) -> ArmError {
        let given = self.status.map(|status| status.0);
        let known = KNOWN_CODES.into_iter().find(|(code, status, _)| match &self.code {
            Some(wanted) => wanted == code,
            None => given.unwrap_or(500) == *status,
        });
        let status = given.or(known.map(|(_, status, _)| status)).unwrap_or(400);
        let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let reason = reason.unwrap_or("Error");
        let (code, message) = known.map_or((reason, reason), |(code, _, message)| (code, message));
        ArmError {
            status,
            code: self.code.clone().unwrap_or_else(|| code.replace(' ', "")),
            message: self.message.clone().unwrap_or_else(|| message.into()),
            details: self.details.clone(),
        }
    }

    fn reply(&self) -> Reply {
        let error = self.error();
        let reply = match self.shape {
            Shape::Wrapped => error.into(),
            Shape::Bare => {
                let ArmError { status, code, message, details } = error;
                Reply::json(
                    status,
                    json!({ "code": code, "details": details, "message": message, "subcode": "" }),
                )
            }
        };
        reply.retry_after(self.retry_after_seconds)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u16")]
pub struct Status(u16);

impl TryFrom<u16> for Status {
    type Error = &'static str;

    fn try_from(status: u16) -> Result<Self, Self::Error> {
        (200..600).contains(&status).then_some(Self(status)).ok_or("status must be from 200 to 599")
    }
}

/// A base URL on this machine, so that no fault sends a client elsewhere.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Loopback(pub String);

impl TryFrom<String> for Loopback {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).map_err(|error| format!("url {text:?}: {error}"))?;
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        is_loopback
            .then(|| Self(url.as_str().trim_end_matches('/').into()))
            .ok_or_else(|| format!("url {text:?} is not on loopback"))
    }
}
