//! Access tokens: fetched once for all callers, kept, and renewed before they expire.

mod certificate;
mod cli;
mod credential;
mod early;
mod entra;
mod jwt;
mod login;
mod managed_identity;
mod oidc;

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::cloud::Cloud;
use super::http::Http;
use super::retry::RetryPolicy;
use super::{Error, Secret, Settings};
use credential::{Choice, Credential};
pub(super) use login::step_up;

/// A token is renewed this long before it expires, or half way through a shorter life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);
/// How long a refusal is repeated to other callers, so that a wrong secret is not sent by each.
const REFUSAL_MEMORY: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(120);
/// The life assumed for a token that states none.
const SHORT_LIFE: Duration = Duration::from_secs(5 * 60);

/// Times are the wall clock's, which runs on while a laptop sleeps.
struct Token {
    secret: Secret,
    expires: SystemTime,
}

impl Token {
    /// Sources differ in how they give the expiry, and in whether it is a number or a text.
    fn from_answer(answer: &Value, token_field: &str) -> Self {
        let after = |start: SystemTime, field: &str| {
            let seconds =
                answer[field].as_u64().or_else(|| answer[field].as_str()?.parse().ok())?;
            start.checked_add(Duration::from_secs(seconds))
        };
        let expires = after(SystemTime::UNIX_EPOCH, "expires_on")
            .or_else(|| after(SystemTime::now(), "expires_in"))
            .unwrap_or_else(|| SystemTime::now() + SHORT_LIFE);
        Self { secret: Secret::new(answer[token_field].as_str().unwrap_or_default()), expires }
    }
}

impl From<azure_core::credentials::AccessToken> for Token {
    fn from(token: azure_core::credentials::AccessToken) -> Self {
        Self { secret: Secret::new(token.token.secret()), expires: token.expires_on.into() }
    }
}

/// The outcome of the last fetch for one scope.
struct Kept {
    outcome: Result<Token, Error>,
    until: SystemTime,
}

impl Kept {
    fn token(token: Token) -> Self {
        let life = token.expires.duration_since(SystemTime::now()).unwrap_or_default();
        Self { until: token.expires - RENEWAL_MARGIN.min(life / 2), outcome: Ok(token) }
    }

    fn failure(error: Error) -> Self {
        let memory = match RetryPolicy::for_fault(&error) {
            RetryPolicy::None => REFUSAL_MEMORY,
            _ => error.retry_after().unwrap_or_default(),
        };
        Self { until: SystemTime::now() + memory, outcome: Err(error) }
    }

    fn secret(&self) -> Result<Secret, Error> {
        self.outcome.as_ref().map(|token| token.secret.clone()).map_err(Error::clone)
    }
}

pub(super) struct SignIn {
    choice: Choice,
    cloud: Cloud,
    http: Http,
    kept: Mutex<HashMap<String, Kept>>,
    cli_subscription: OnceCell<Result<String, Error>>,
}

impl SignIn {
    pub fn new(settings: &Settings, cloud: &Cloud, http: &Http) -> Result<Self, Error> {
        let choice = Choice::new(settings, &http.redactor)?;
        tracing::info!("signing in with {choice}");
        Ok(Self {
            choice,
            cloud: cloud.clone(),
            http: http.clone(),
            kept: Mutex::default(),
            cli_subscription: OnceCell::new(),
        })
    }

    /// A valid token. This makes one attempt at most; retrying is up to the caller.
    pub async fn token(&self, scope: &str) -> Result<Secret, Error> {
        let mut kept = self.kept.lock().await;
        if let Some(current) = kept.get(scope).filter(|it| SystemTime::now() < it.until) {
            return current.secret();
        }
        let fetched = Box::pin(self.fetch(scope)).await;
        let old = kept.remove(scope).and_then(|old| old.outcome.ok());
        let next = match (fetched, old.filter(|old| SystemTime::now() < old.expires)) {
            (Ok(token), _) => Kept::token(token),
            (Err(error), Some(old)) => {
                tracing::warn!("keeping a token that has not expired yet, since {error}");
                Kept::token(old)
            }
            (Err(error), None) => Kept::failure(error),
        };
        kept.entry(scope.to_owned()).insert_entry(next).get().secret()
    }

    /// Forgets a token that was refused, unless another caller has already replaced it.
    pub async fn discard(&self, refused: &Secret) {
        self.kept.lock().await.retain(|_, kept| kept.secret().ok().as_ref() != Some(refused));
    }

    /// The subscription to use when none is set.
    pub async fn default_subscription(&self) -> Result<String, Error> {
        let Credential::Cli(cli) = &self.choice.credential else {
            return Err(Error::Setup(format!(
                "no subscription is set: set subscription_id or ARM_SUBSCRIPTION_ID, which is \
                 required when signing in with {}",
                self.choice
            )));
        };
        let scope = self.cloud.scope();
        let ask = || cli.default_subscription(&self.http.redactor, &scope);
        self.cli_subscription.get_or_init(ask).await.clone().map_err(|cause| self.failed(cause))
    }

    /// The OIDC token in use, if it was handed to us and we cannot ask for another.
    fn given_oidc_token(&self) -> Option<Secret> {
        match &self.choice.credential {
            Credential::Application(application) => application.proof.given_oidc_token(),
            _ => None,
        }
    }

    async fn fetch(&self, scope: &str) -> Result<Token, Error> {
        let fetch = async {
            match &self.choice.credential {
                Credential::Application(app) => {
                    app.token(&self.http, &self.cloud.authority, scope).await
                }
                Credential::ManagedIdentity(identity) => identity.token(&self.http, scope).await,
                Credential::Cli(cli) => cli.token(&self.http.redactor, scope).await,
            }
        };
        let silent = Error::Setup(format!("no answer in {} seconds", FETCH_TIMEOUT.as_secs()));
        let token = match tokio::time::timeout(FETCH_TIMEOUT, fetch).await.unwrap_or(Err(silent)) {
            Ok(token) if token.secret.expose().is_empty() => {
                Err(Error::Setup("the answer holds no access token".to_owned()))
            }
            fetched => fetched,
        };
        let token = token.map_err(|cause| self.failed(cause))?;
        self.http.redactor.learn(&token.secret);
        Ok(token)
    }

    fn failed(&self, cause: Error) -> Error {
        Error::SignIn { method: self.choice.to_string(), cause: Box::new(cause) }
    }
}
