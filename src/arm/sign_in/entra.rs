//! Signing in to Microsoft Entra as an application.

use std::fmt;
use std::sync::Arc;

use azure_core::cloud::{CloudConfiguration, CustomConfiguration};
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::headers::Headers;
use azure_core::http::{
    AsyncRawResponse, Body, ClientMethodOptions, ClientOptions, HttpClient, Request, RetryOptions,
    StatusCode, Transport,
};
use azure_identity::{
    ClientAssertion, ClientAssertionCredential, ClientAssertionCredentialOptions,
    ClientSecretCredential, ClientSecretCredentialOptions,
};
use parking_lot::Mutex;
use reqwest::Method;
use url::Url;

use super::Token;
use super::certificate::Certificate;
use super::oidc::TokenService;
use crate::arm::error::shortened;
use crate::arm::file::NamedFile;
use crate::arm::http::Http;
use crate::arm::{Error, Secret};

pub(super) struct Application {
    pub tenant_id: String,
    pub client_id: String,
    pub proof: Proof,
}

pub(super) enum Proof {
    Secret(Secret),
    Certificate(Certificate),
    /// A fixed OIDC token.
    Token(Secret),
    /// A file in which someone keeps an OIDC token fresh, and the setting that names it.
    File {
        setting: &'static str,
        path: String,
    },
    Service(TokenService),
}

impl Proof {
    /// A file counts too, since many pipelines write theirs only once.
    pub fn given_oidc_token(&self) -> Option<Secret> {
        match self {
            Self::Token(token) => Some(token.clone()),
            Self::File { setting, path } => {
                NamedFile { setting, path }.text().ok().map(Secret::new)
            }
            _ => None,
        }
    }
}

impl Application {
    /// Fetches a new token, with a new assertion if the proof is one.
    pub async fn token(&self, http: &Http, authority: &Url, scope: &str) -> Result<Token, Error> {
        let proof = match &self.proof {
            Proof::Secret(secret) | Proof::Token(secret) => secret.clone(),
            Proof::File { setting, path } => Secret::new(NamedFile { setting, path }.text()?),
            Proof::Service(service) => service.token(http).await?,
            Proof::Certificate(certificate) => {
                let origin = authority.origin().ascii_serialization();
                let audience = format!("{origin}/{}/oauth2/v2.0/token", self.tenant_id);
                certificate.assertion(&self.client_id, &audience)?
            }
        };
        http.redactor.learn(&proof);

        let exchange = Arc::new(Exchange { http: http.clone(), failure: Mutex::default() });
        let fetch = async {
            self.credential(proof, authority, exchange.clone())?.get_token(&[scope], None).await
        };
        fetch.await.map(Token::from).map_err(|error| {
            let failure = exchange.failure.lock().take();
            failure.unwrap_or_else(|| {
                Error::Setup(shortened(&http.redactor.clean(&error.to_string())))
            })
        })
    }

    /// A credential serves one fetch, because its own cache cannot be emptied after a 401.
    fn credential(
        &self,
        proof: Secret,
        authority: &Url,
        exchange: Arc<Exchange>,
    ) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = authority.to_string();
        let client_options = ClientOptions {
            cloud: Some(Arc::new(CloudConfiguration::Custom(cloud))),
            retry: RetryOptions::none(),
            transport: Some(Transport::new(exchange)),
            ..ClientOptions::default()
        };
        let (tenant, client) = (self.tenant_id.clone(), self.client_id.clone());
        Ok(if matches!(self.proof, Proof::Secret(_)) {
            let options = Some(ClientSecretCredentialOptions { client_options });
            ClientSecretCredential::new(&tenant, client, proof.expose().to_owned().into(), options)?
        } else {
            let options = Some(ClientAssertionCredentialOptions { client_options });
            ClientAssertionCredential::new(tenant, client, proof, options)?
        })
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Secret {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.expose().to_owned())
    }
}

/// Carries the library's token request over our connections, and keeps any failure whole:
/// the library loses the AADSTS code of a description that has a line break.
struct Exchange {
    http: Http,
    failure: Mutex<Option<Error>>,
}

impl Exchange {
    async fn post(&self, request: &Request) -> Result<Vec<u8>, Error> {
        let mut post = self.http.request(Method::POST, request.url().clone());
        post = post.header("content-type", "application/x-www-form-urlencoded");
        if let Body::Bytes(form) = request.body() {
            post = post.body(form.clone());
        }
        let reply = self.http.send(post).await?;
        if !reply.is_success() {
            return Err(reply.token_error());
        }
        reply.object().map(|_| reply.body)
    }
}

#[async_trait::async_trait]
impl HttpClient for Exchange {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let body = self.post(request).await.map_err(|failure| {
            *self.failure.lock() = Some(failure);
            azure_core::Error::with_message(ErrorKind::Credential, "the token request failed")
        })?;
        Ok(AsyncRawResponse::from_bytes(StatusCode::Ok, Headers::new(), body))
    }
}

impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").finish_non_exhaustive()
    }
}
