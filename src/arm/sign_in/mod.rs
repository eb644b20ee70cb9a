//! Access tokens: fetched once for all callers, kept, and renewed before they expire.
//!
//! azure_identity's credentials fetch them. They are kept here, because the crate keeps none of the
//! Azure CLI's, cannot drop one after a 401, and gives up a valid one when its early renewal fails.

mod certificate;
mod cli;
mod credential;
mod entra;
pub(super) mod jwt;
mod login;
mod managed_identity;
mod oidc;

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use azure_core::credentials::AccessToken;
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

/// The outcome of the last fetch for one scope. Times are the wall clock's, which runs on while a
/// laptop sleeps.
struct Kept {
    outcome: Result<AccessToken, Error>,
    until: SystemTime,
}

impl Kept {
    fn token(token: AccessToken) -> Self {
        let expires = SystemTime::from(token.expires_on);
        let life = expires.duration_since(SystemTime::now()).unwrap_or_default();
        Self { until: expires - RENEWAL_MARGIN.min(life / 2), outcome: Ok(token) }
    }

    fn failure(error: Error) -> Self {
        let memory = match RetryPolicy::for_fault(&error) {
            RetryPolicy::None => REFUSAL_MEMORY,
            _ => error.retry_after().unwrap_or_default(),
        };
        Self { until: SystemTime::now() + memory, outcome: Err(error) }
    }

    fn secret(&self) -> Result<Secret, Error> {
        self.outcome.as_ref().map(|it| Secret::new(it.token.secret())).map_err(Error::clone)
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
        let next = match (fetched, old.filter(|old| SystemTime::now() < old.expires_on)) {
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
    pub fn given_oidc_token(&self) -> Option<Secret> {
        match &self.choice.credential {
            Credential::Application(application) => application.proof.given_oidc_token(),
            _ => None,
        }
    }

    async fn fetch(&self, scope: &str) -> Result<AccessToken, Error> {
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
            Ok(token) if token.token.secret().is_empty() => {
                Err(Error::Setup("the answer holds no access token".to_owned()))
            }
            fetched => fetched,
        };
        let token = token.map_err(|cause| self.failed(cause))?;
        self.http.redactor.learn(&Secret::new(token.token.secret()));
        Ok(token)
    }

    fn failed(&self, cause: Error) -> Error {
        Error::SignIn { method: self.choice.to_string(), cause: Box::new(cause) }
    }
}
