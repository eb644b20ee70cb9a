//! One HTTP exchange: no retries, no redirects, a reply of bounded size, and no secret in errors.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Certificate, Method, RequestBuilder};
use serde_json::Value;
use url::{Position, Url};

use super::file::NamedFile;
use super::secret::Redactor;
use super::text::{MIB, shortened, shortened_name};
use super::{ApiError, ConnectionFault, Error};

const LARGEST_REPLY: usize = 32 * MIB;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Resource Manager gives a service one minute to answer.
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(100);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);
/// How many characters of a page that is not Azure's an error repeats.
const EXCERPT_LENGTH: usize = 200;
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// The connection pools. Clones share them.
#[derive(Clone)]
pub(super) struct Http {
    secure: reqwest::Client,
    /// For the token services of the machine itself, which no proxy can reach or should see.
    local: reqwest::Client,
    answered: Arc<Mutex<HashSet<String>>>,
    pub redactor: Arc<Redactor>,
}

impl Http {
    /// Loads the root certificates, which is the slow part.
    pub fn new(ca_certificate_path: Option<&str>) -> Result<Self, Error> {
        Self::with_roots(ca_certificate_path.map(read_roots).transpose()?)
    }

    /// New pools, which trust the system's certificates and these.
    pub fn trusting(&self, pem: &str) -> Result<Self, Error> {
        let unusable = || Error::Setup("ca_certificate holds no PEM certificate".to_owned());
        let pools = Self::with_roots(Some(parse_roots(pem.as_bytes()).ok_or_else(unusable)?))?;
        Ok(Self { redactor: self.redactor.clone(), ..pools })
    }

    fn with_roots(roots: Option<Vec<Certificate>>) -> Result<Self, Error> {
        let base = || {
            reqwest::Client::builder()
                .user_agent(USER_AGENT)
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .timeout(EXCHANGE_TIMEOUT)
        };
        let failed = |error| {
            Error::Setup(format!(
                "cannot set up TLS: {}. Install the system's ca-certificates package, or set \
                 ca_certificate_path.",
                causes(&error)
            ))
        };
        // Pings find a shared connection that has died in silence, which would stall every retry.
        let secure = base()
            .http2_keep_alive_interval(Duration::from_secs(30))
            .tls_certs_merge(roots.unwrap_or_default());
        Ok(Self {
            secure: secure.build().map_err(failed)?,
            local: base().no_proxy().tls_certs_only([]).build().map_err(failed)?,
            answered: Arc::default(),
            redactor: Arc::default(),
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let client = if url.scheme() == "https" { &self.secure } else { &self.local };
        client.request(method, url)
    }

    /// Sends a request and reads the whole reply, whatever its status.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let (client, request) = request.build_split();
        let request = request.map_err(|error| {
            Error::Setup(format!("cannot build a request: {}", causes(&error.without_url())))
        })?;
        let method = request.method().clone();
        let host = shortened_name(&request.url()[Position::BeforeHost..Position::AfterPort]);
        // The query may hold a signature, so it is never logged.
        let target = format!("{method} {host}{}", request.url().path());
        let started = Instant::now();

        let failed = |error| self.connection_error(&host, error);
        let mut response = client.execute(request).await.map_err(failed)?;
        self.answered.lock().insert(host.clone());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > LARGEST_REPLY {
                let limit = LARGEST_REPLY / MIB;
                return Err(Error::Limit(format!("a reply from {host} is over {limit} MiB")));
            }
            body.extend_from_slice(&chunk);
        }

        let status = response.status().as_u16();
        let headers = std::mem::take(response.headers_mut());
        let reply = Reply { status, body, headers, host, redactor: self.redactor.clone() };
        tracing::debug!(
            "{}: HTTP {status} in {} ms, request id {}",
            self.redactor.clean(&target),
            started.elapsed().as_millis(),
            reply.request_id().as_deref().unwrap_or("none"),
        );
        Ok(reply)
    }

    fn connection_error(&self, host: &str, error: reqwest::Error) -> Error {
        let fault = if !error.is_connect() {
            ConnectionFault::Broken
        } else if is_untrusted(&error) {
            ConnectionFault::Untrusted
        } else if self.answered.lock().contains(host) {
            ConnectionFault::Unreachable
        } else {
            ConnectionFault::NeverReached
        };
        let cause = shortened(&self.redactor.clean(&causes(&error.without_url())));
        Error::Connection { host: host.to_owned(), fault, cause }
    }
}

fn read_roots(path: &str) -> Result<Vec<Certificate>, Error> {
    let file = NamedFile { setting: "ca_certificate_path", path };
    parse_roots(&file.bytes()?).ok_or_else(|| file.unusable("the file holds no PEM certificate"))
}

pub(super) fn parse_roots(pem: &[u8]) -> Option<Vec<Certificate>> {
    Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty())
}

fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn is_untrusted(error: &(dyn std::error::Error + 'static)) -> bool {
    // An I/O error's `source` skips the error that it wraps.
    let mut chain =
        std::iter::successors(Some(error), |error| match error.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref().map(|inner| inner as _),
            None => error.source(),
        });
    chain.any(|error| matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

/// A whole reply. It has no `Debug`, since its headers and body may hold secrets.
pub(super) struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
    host: String,
    redactor: Arc<Redactor>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn request_id(&self) -> Option<String> {
        let id = self.header("x-ms-request-id").or(self.header("x-ms-correlation-request-id"))?;
        Some(shortened_name(&self.redactor.clean(id)))
    }

    /// `Retry-After`, given in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        let wait = value.parse().map(Duration::from_secs).ok().or_else(|| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            jiff::Timestamp::now().duration_until(date).try_into().ok()
        })?;
        Some(wait.min(LONGEST_RETRY_AFTER))
    }

    /// The body, which must be a JSON object.
    pub fn object(&self) -> Result<Value, Error> {
        let body = self.parse(&self.body).filter(Value::is_object);
        body.ok_or_else(|| self.unexpected("the body is no whole JSON object"))
    }

    /// A part of the body, with no secret left in the errors that it carries.
    pub fn parse(&self, json: &[u8]) -> Option<Value> {
        let mut value = serde_json::from_slice(json).ok()?;
        self.redactor.clean_errors_in(&mut value);
        Some(value)
    }

    /// The body, which must be a JSON object or nothing.
    pub fn optional_object(&self) -> Result<Option<Value>, Error> {
        match self.body.trim_ascii() {
            b"" | b"null" | b"\"\"" => Ok(None),
            _ => self.object().map(Some),
        }
    }

    /// The error in a refusal from Resource Manager.
    pub fn arm_error(&self) -> Error {
        self.error(ApiError::from_body)
    }

    /// The error in a refusal from a token service.
    pub fn token_error(&self) -> Error {
        self.error(|body| {
            let text = |key| body.get(key).and_then(Value::as_str).map(shortened);
            let message = text("error_description").unwrap_or_default().replace("\r\n", "\n");
            let oauth = text("error").map(|code| ApiError { code, message, ..ApiError::default() });
            oauth.or_else(|| ApiError::from_body(body))
        })
    }

    fn error(&self, read: impl Fn(&Value) -> Option<ApiError>) -> Error {
        if (300..400).contains(&self.status) {
            return self.unexpected("redirects are not followed");
        }
        let mut body = serde_json::from_slice(&self.body).unwrap_or_default();
        self.redactor.clean_all(&mut body);
        match read(&body) {
            Some(error) => Error::Api(Box::new(ApiError {
                status: Some(self.status),
                request_id: self.request_id(),
                retry_after: self.retry_after(),
                ..error
            })),
            None => self.unexpected(&self.excerpt()),
        }
    }

    fn excerpt(&self) -> String {
        // Redacted before it is cut, or half a secret could remain.
        let start = self.body.get(..MIB / 16).unwrap_or(&self.body);
        let text = self.redactor.clean(&String::from_utf8_lossy(start));
        let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let excerpt: String = words.take(EXCERPT_LENGTH).collect();
        format!("the body is not an Azure error: {:?}", excerpt.trim_end())
    }

    pub fn unexpected(&self, problem: &str) -> Error {
        Error::UnexpectedReply {
            host: self.host.clone(),
            status: self.status,
            problem: problem.to_owned(),
            retry_after: self.retry_after(),
        }
    }
}
