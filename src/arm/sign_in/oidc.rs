//! OIDC tokens from GitHub Actions and Azure Pipelines. azure_identity has nothing for the first,
//! and `AzurePipelinesCredential` cannot be given `oidc_request_url`.

use reqwest::Method;
use serde_json::Value;
use url::{Host, Url};

use crate::arm::http::Http;
use crate::arm::{Error, Secret, Settings};

const AUDIENCE: &str = "api://AzureADTokenExchange";

/// The service that hands a CI job its OIDC tokens.
pub(super) struct TokenService {
    url: Url,
    bearer: Secret,
    is_azure_pipelines: bool,
}

impl TokenService {
    /// The service that the settings name, if they name one.
    pub fn new(settings: &Settings) -> Result<Option<Self>, Error> {
        let (Some(url), Some(bearer)) =
            (settings.text("oidc_request_url"), settings.secret("oidc_request_token"))
        else {
            return Ok(None);
        };
        let mut url = Url::parse(url)
            .ok()
            .filter(is_private)
            .ok_or_else(|| Error::Setup("oidc_request_url is not an HTTPS URL".to_owned()))?;
        let connection = settings.text("ado_pipeline_service_connection_id");
        let defaults = match connection {
            Some(id) => vec![("api-version", "7.1"), ("serviceConnectionId", id)],
            None => vec![("audience", AUDIENCE)],
        };
        for (name, value) in defaults {
            if !url.query_pairs().any(|(given, _)| given == name) {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        Ok(Some(Self { url, bearer: bearer.clone(), is_azure_pipelines: connection.is_some() }))
    }

    pub fn name(&self) -> &'static str {
        if self.is_azure_pipelines {
            "OIDC from Azure Pipelines"
        } else {
            "OIDC from GitHub Actions"
        }
    }

    /// Asks for a new token.
    pub async fn token(&self, http: &Http) -> Result<Secret, Error> {
        http.redactor.learn(&self.bearer);
        let (request, field) = if self.is_azure_pipelines {
            let request = http
                .request(Method::POST, self.url.clone())
                .header("content-type", "application/json")
                .header("content-length", "0")
                // Without this a refusal is a redirect to a sign-in page.
                .header("x-tfs-fedauthredirect", "Suppress");
            (request, "oidcToken")
        } else {
            (http.request(Method::GET, self.url.clone()), "value")
        };
        let request =
            request.bearer_auth(self.bearer.expose()).header("accept", "application/json");
        let reply = http.send(request).await?;
        if !reply.is_success() {
            return Err(reply.token_error());
        }
        let body = reply.object()?;
        let token = body.get(field).and_then(Value::as_str).map(Secret::new);
        token.ok_or_else(|| reply.unexpected("the body holds no OIDC token"))
    }
}

/// Whether nobody on the network could read a request to this URL.
fn is_private(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}
