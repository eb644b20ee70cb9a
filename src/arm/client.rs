//! The client, and the one path by which every request reaches Resource Manager.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::cache::Cache;
use super::cloud::Cloud;
use super::http::{Http, Reply};
use super::pace::{Lane, Pacer};
use super::retry::{Retry, RetryPolicy, Timing};
use super::sign_in::{SignIn, step_up};
use super::{ConnectionFault, Deadline, Error, Poll, ResourceId, Secret, Settings};

/// A Resource Manager client. Clones share connections, tokens and pacing.
#[derive(Clone)]
pub struct Client {
    pub(super) shared: Arc<Shared>,
    pub(super) api_version: Arc<str>,
}

pub(super) struct Shared {
    settings: Settings,
    http: OnceCell<Http>,
    session: OnceCell<Session>,
    pub timing: Timing,
    pub pacer: Pacer,
    pub cache: Cache,
}

/// What the first request sets up.
pub(super) struct Session {
    pub http: Http,
    pub cloud: Cloud,
    pub sign_in: SignIn,
}

impl Session {
    fn refusal(&self, reply: &Reply, token: &Secret) -> Error {
        let mut error = reply.arm_error();
        if let Error::Api(refusal) = &mut error {
            refusal.advice = step_up(refusal, reply, token, &self.cloud.scope());
        }
        error
    }
}

/// One request, however many attempts it takes.
pub(super) struct Call<'a> {
    pub method: Method,
    pub url: Url,
    pub subscription: &'a str,
    pub lane: Lane,
    pub body: Option<&'a Value>,
    pub condition: Option<(&'static str, &'a str)>,
    pub policy: fn(&Error) -> RetryPolicy,
    /// Set once an attempt has ended with no word on whether it took effect.
    pub outcome_unknown: bool,
}

impl<'a> Call<'a> {
    pub fn get(url: Url, subscription: &'a str, lane: Lane) -> Self {
        Self {
            method: Method::GET,
            url,
            subscription,
            lane,
            body: None,
            condition: None,
            policy: RetryPolicy::for_fault,
            outcome_unknown: false,
        }
    }
}

impl Client {
    /// Does no I/O: TLS, the cloud and the sign-in are set up by the first request.
    pub fn new(settings: Settings) -> Self {
        Self::with_timing(settings, Timing::default())
    }

    pub(super) fn with_timing(settings: Settings, timing: Timing) -> Self {
        let api_version = settings.api_version().into();
        let shared = Shared {
            settings,
            http: OnceCell::new(),
            session: OnceCell::new(),
            timing,
            pacer: Pacer::default(),
            cache: Cache::default(),
        };
        Self { shared: Arc::new(shared), api_version }
    }

    /// A clone that asks for another API version.
    pub fn with_api_version(&self, api_version: &str) -> Self {
        Self { shared: self.shared.clone(), api_version: api_version.into() }
    }

    /// The settings that the client was made with.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// The configured subscription, or else the Azure CLI's.
    pub async fn subscription_id(&self, deadline: &Deadline) -> Result<String, Error> {
        if let Some(id) = self.settings().text("subscription_id") {
            return Ok(id.to_owned());
        }
        let session = self.session(deadline).await?;
        deadline.run(session.sign_in.default_subscription()).await?
    }

    /// An access token for a scope such as `<application id>/.default`.
    pub async fn token(&self, scope: &str, deadline: &Deadline) -> Result<Secret, Error> {
        let session = self.session(deadline).await?;
        self.retry(deadline).run(|| session.sign_in.token(scope)).await
    }

    /// Forgets a token that another service has refused, so that the next one is new.
    pub async fn discard_token(&self, refused: &Secret) {
        if let Some(session) = self.shared.session.get() {
            session.sign_in.discard(refused).await;
        }
    }

    /// The pauses for a caller that repeats a whole write.
    pub fn retry(&self, deadline: &Deadline) -> Retry {
        Retry::new(self.shared.timing, deadline)
    }

    /// Reads an object.
    pub async fn get(&self, id: &ResourceId, deadline: &Deadline) -> Result<Value, Error> {
        self.read(id, Lane::Read, deadline).await
    }

    /// Reads an object. `None` means that Resource Manager itself says that it does not exist.
    pub async fn get_opt(
        &self,
        id: &ResourceId,
        deadline: &Deadline,
    ) -> Result<Option<Value>, Error> {
        found(self.get(id, deadline).await)
    }

    /// Reads an object again and again until `done` accepts it or its absence, and returns that.
    pub async fn wait_until(
        &self,
        id: &ResourceId,
        deadline: &Deadline,
        mut done: impl FnMut(Option<&Value>) -> bool,
    ) -> Result<Option<Value>, Error> {
        let object = self.get_opt(id, deadline).await?;
        if done(object.as_ref()) {
            return Ok(object);
        }
        self.poll_until(id, deadline, Poll::new(), done).await
    }

    /// The same for an object that was just read, with the pauses of `poll`.
    pub async fn poll_until(
        &self,
        id: &ResourceId,
        deadline: &Deadline,
        mut poll: Poll,
        mut done: impl FnMut(Option<&Value>) -> bool,
    ) -> Result<Option<Value>, Error> {
        loop {
            poll.pause(deadline).await?;
            let object = self.poll(id, deadline).await?;
            if done(object.as_ref()) {
                return Ok(object);
            }
        }
    }

    /// Like [`get_opt`](Self::get_opt), but gives way to other reads.
    pub(super) async fn poll(
        &self,
        id: &ResourceId,
        deadline: &Deadline,
    ) -> Result<Option<Value>, Error> {
        found(self.read(id, Lane::Poll, deadline).await)
    }

    async fn read(&self, id: &ResourceId, lane: Lane, deadline: &Deadline) -> Result<Value, Error> {
        let url = self.cloud(deadline).await?.url(id.segments(), &self.api_version)?;
        self.send(&mut Call::get(url, id.subscription(), lane), deadline, read_object).await
    }

    pub(super) async fn cloud(&self, deadline: &Deadline) -> Result<&Cloud, Error> {
        Ok(&self.session(deadline).await?.cloud)
    }

    pub(super) async fn session(&self, deadline: &Deadline) -> Result<&Session, Error> {
        let Shared { settings, http, session, timing, .. } = &*self.shared;
        if let Some(session) = session.get() {
            return Ok(session);
        }
        let start = || async {
            let http = http
                .get_or_try_init(|| async { Http::new(settings.ca_certificate_path()) })
                .await?
                .clone();
            let cloud = settings.cloud.discover(&http).await?;
            let sign_in = SignIn::new(settings, &cloud, &http)?;
            Ok(Session { http, cloud, sign_in })
        };
        // Boxed, or the set-up would enlarge the future of every call.
        Box::pin(Retry::new(*timing, deadline).run(|| session.get_or_try_init(start))).await
    }

    /// Sends a call until it brings a success that `decode` can read, or an error that will last.
    pub(super) async fn send<T>(
        &self,
        call: &mut Call<'_>,
        deadline: &Deadline,
        mut decode: impl FnMut(&Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let session = self.session(deadline).await?;
        let mut retry = self.retry(deadline);
        let mut just_renewed = false;
        loop {
            let error = match Box::pin(self.attempt(session, call, deadline)).await {
                Ok((reply, _)) if reply.is_success() => match decode(&reply) {
                    Ok(value) => return Ok(value),
                    Err(error) => error,
                },
                Ok((reply, token)) if reply.status == 401 && !just_renewed => {
                    deadline.run(session.sign_in.discard(&token)).await?;
                    just_renewed = true;
                    continue;
                }
                Ok((reply, token)) => session.refusal(&reply, &token),
                Err(error) => error,
            };
            // A poll that was told when to come back has already given way.
            if call.lane == Lane::Poll && error.is_throttled() && error.retry_after().is_some() {
                call.lane = Lane::Read;
            }
            just_renewed = false;
            retry.wait((call.policy)(&error), error).await?;
        }
    }

    /// One attempt: its reply, and the token that it carried.
    async fn attempt(
        &self,
        session: &Session,
        call: &mut Call<'_>,
        deadline: &Deadline,
    ) -> Result<(Reply, Secret), Error> {
        let permit = deadline.run(self.shared.pacer.admit(call.subscription, call.lane)).await?;
        let token = deadline.run(session.sign_in.token(&session.cloud.scope())).await??;
        let mut request = session
            .http
            .request(call.method.clone(), call.url.clone())
            .bearer_auth(token.expose())
            .header("accept", "application/json");
        if let Some((name, value)) = call.condition {
            request = request.header(name, value);
        }
        if let Some(body) = call.body {
            request = request.json(body);
        } else if call.method == Method::POST {
            request = request.header("content-length", "0");
        }

        let grace = if call.method.is_safe() { Duration::ZERO } else { self.shared.timing.grace };
        deadline.check()?;
        let outcome = deadline.run_with_grace(grace, session.http.send(request)).await.flatten();
        call.outcome_unknown |= !had_no_effect(&outcome);
        let reply = outcome?;
        permit.settle(&reply);
        Ok((reply, token))
    }
}

/// Whether a request is known to have been refused, or never to have left.
fn had_no_effect(outcome: &Result<Reply, Error>) -> bool {
    match outcome {
        Ok(reply) => (300..500).contains(&reply.status) && reply.status != 408,
        Err(Error::Connection { fault, .. }) => *fault != ConnectionFault::Broken,
        Err(error) => matches!(error, Error::Setup(_)),
    }
}

/// A gateway's own JSON would read as an object with nothing set, and so plan a replacement.
fn read_object(reply: &Reply) -> Result<Value, Error> {
    let is_object =
        |body: &Value| ["id", "name", "properties"].iter().any(|it| !body[it].is_null());
    Some(reply.object()?)
        .filter(is_object)
        .ok_or_else(|| reply.unexpected("the body is no Azure object"))
}

fn found(read: Result<Value, Error>) -> Result<Option<Value>, Error> {
    match read {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("api_version", &self.api_version).finish_non_exhaustive()
    }
}
