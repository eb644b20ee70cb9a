//! Requests, replies and ARM errors, apart from any transport.

use axum::body::Bytes;
use axum::http::{HeaderMap, Method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::json::compact;

/// Which of the emulated services a request is for.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Arm,
    Poll,
    Token,
    Metadata,
    Msi,
    Oidc,
}

impl Kind {
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        match segments[..] {
            ["subscriptions", _, _, _, "locations", _, "operations" | "operationresults", _] => {
                Self::Poll
            }
            ["metadata", "identity", ..] => Self::Msi,
            ["metadata", ..] | [_, "v2.0", ".well-known", _] => Self::Metadata,
            ["oidc", ..] => Self::Oidc,
            [_, "oauth2", ..] => Self::Token,
            _ => Self::Arm,
        }
    }

    /// Whether it goes to Azure Resource Manager, with a token.
    pub fn is_arm(self) -> bool {
        matches!(self, Self::Arm | Self::Poll)
    }
}

/// A request whose body has been read.
#[derive(Default)]
pub struct Request {
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub connection: u64,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token)
    }

    /// A parameter of the query.
    pub fn parameter(&self, name: &str) -> Option<String> {
        find(self.query.as_bytes(), name)
    }

    /// A field of a form body.
    pub fn field(&self, name: &str) -> Option<String> {
        find(&self.body, name)
    }

    pub fn json(&self) -> ArmResult<Value> {
        serde_json::from_slice(&self.body).map_err(|error| {
            ArmError::new(400, "InvalidRequestContent", format!("The body is not JSON: {error}."))
        })
    }

    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }
}

fn find(encoded: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded)
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.into_owned())
}

/// A reply's content.
#[derive(Debug)]
pub enum Content {
    Empty,
    Json(Value),
    /// JSON that is already text, for replies whose exact spelling matters.
    JsonText(String),
    Html(String),
    /// A JSON document of about this many bytes, made as it is sent.
    Filler(u64),
}

/// What the emulator answers.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub content: Content,
}

impl Reply {
    pub fn new(status: u16, content: Content) -> Self {
        Self { status, headers: Vec::new(), content }
    }

    pub fn empty(status: u16) -> Self {
        Self::new(status, Content::Empty)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, Content::Json(body))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn retry_after(self, seconds: Option<u64>) -> Self {
        match seconds {
            Some(seconds) => self.header("retry-after", seconds),
            None => self,
        }
    }
}

/// A refusal, or the failure of an operation, in ARM's terms.
#[derive(Clone, Debug)]
pub struct ArmError {
    pub status: u16,
    pub code: String,
    pub message: String,
    pub details: Option<Value>,
}

pub type ArmResult<T = Reply> = Result<T, ArmError>;

impl ArmError {
    pub fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), details: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "InvalidParameter", message)
    }

    pub fn not_allowed(message: impl Into<String>) -> Self {
        Self::new(409, "OperationNotAllowed", message)
    }

    /// The error without its `error` wrapper.
    pub fn detail(&self) -> Value {
        compact(json!({ "code": self.code, "message": self.message, "details": self.details }))
    }
}

impl From<ArmError> for Reply {
    fn from(error: ArmError) -> Self {
        Self::json(error.status, json!({ "error": error.detail() }))
    }
}

/// Refuses a request with 400 unless `holds`.
pub fn require(holds: bool, message: &str) -> ArmResult<()> {
    if holds { Ok(()) } else { Err(ArmError::invalid(message)) }
}
