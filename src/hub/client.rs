//! The connection to a hub: signing each request, and reading its reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use kube::client::Body;
use kube::config::{AuthInfo, Kubeconfig};
use kube::{Client, Config};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::api::Resource;
use super::{Endpoint, HubError, reply};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For the start of a reply, with kube's own retries of 429, 503 and 504, and for each later part.
pub(super) const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Request = http::Request<Vec<u8>>;

/// Where bearer tokens come from. It is asked before every request, so a wait can outlast a token.
#[async_trait]
pub trait TokenSource: Send + Sync {
    /// A token that is valid now.
    async fn token(&self) -> Result<String, HubError>;

    /// Forgets a token that the hub has refused.
    async fn discard(&self, token: &str);
}

/// A client of one hub, for objects of any kind. It is cheap to clone.
#[derive(Clone)]
pub struct Hub {
    host: Arc<str>,
    client: Client,
    tokens: Arc<dyn TokenSource>,
    /// What the hub has said that it serves, by `apiVersion`.
    pub(super) served: Arc<Mutex<HashMap<String, Vec<Resource>>>>,
}

impl Hub {
    /// Does no I/O. `HTTPS_PROXY` and `NO_PROXY` apply.
    pub fn new(endpoint: &Endpoint, tokens: impl TokenSource + 'static) -> Result<Self, HubError> {
        let host = &endpoint.host;
        let client = Client::try_from(config(endpoint)?)
            .map_err(|error| HubError::from_kube(error, host))?;
        let (tokens, served) = (Arc::new(tokens), Arc::default());
        Ok(Self { host: host.as_str().into(), client, tokens, served })
    }

    /// Sends a request, and once more with a new token if the hub refuses the first.
    pub(super) async fn send<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Result<Request, impl ToString>,
    ) -> Result<T, HubError> {
        let request = request.map_err(|error| HubError::Setup(error.to_string()))?;
        match self.attempt(request.clone()).await {
            Err(HubError::Unauthenticated(_)) => self.attempt(request).await,
            answered => answered,
        }
    }

    async fn attempt<T: DeserializeOwned + Send + 'static>(
        &self,
        mut request: Request,
    ) -> Result<T, HubError> {
        let token = self.tokens.token().await?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| HubError::Setup("the token is not printable text".to_owned()))?;
        bearer.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, bearer);
        let sent = tokio::time::timeout(SILENCE_TIMEOUT, self.client.send(request.map(Body::from)));
        let response = (sent.await.map_err(|_| HubError::silent(&self.host))?)
            .map_err(|error| HubError::from_kube(error, &self.host))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.tokens.discard(&token).await;
        }
        reply::read(response, &self.host, token.trim()).await
    }
}

fn config(endpoint: &Endpoint) -> Result<Config, HubError> {
    // Of kube's constructors, only that from a kubeconfig reads the proxy variables.
    let kubeconfig: Kubeconfig = serde_json::from_value(endpoint.kubeconfig_value(""))
        .map_err(|_| HubError::Kubeconfig("it is not valid"))?;
    let mut config =
        Config::try_from(kubeconfig).map_err(|error| HubError::Setup(error.to_string()))?;
    config.auth_info = AuthInfo::default();
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    // The ARM client, like most programs, takes a bare `proxy:3128` to be HTTP.
    if let Some(bare) = config.proxy_url.as_mut().filter(|url| url.scheme().is_none())
        && let Ok(url) = format!("http://{bare}").parse()
    {
        *bare = url;
    }
    Ok(config)
}
