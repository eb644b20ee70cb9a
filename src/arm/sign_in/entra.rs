//! Signing in to Microsoft Entra as an application, which azure_identity does with the proof.

use std::fmt;
use std::iter::successors;
use std::sync::Arc;

use azure_core::cloud::{CloudConfiguration, CustomConfiguration};
use azure_core::credentials::{AccessToken, TokenCredential};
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
use reqwest::Method;
use url::Url;

use super::certificate::Certificate;
use super::oidc::TokenService;
use crate::arm::file::NamedFile;
use crate::arm::http::Http;
use crate::arm::text::shortened;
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
    /// `WorkloadIdentityCredential` would send the file's last newline too.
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
    pub async fn token(
        &self,
        http: &Http,
        authority: &Url,
        scope: &str,
    ) -> Result<AccessToken, Error> {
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

        let fetch =
            async { self.credential(proof, authority, http)?.get_token(&[scope], None).await };
        fetch.await.map_err(|error| {
            let mut causes = successors(Some(&error as &dyn std::error::Error), |it| it.source());
            causes.find_map(|it| it.downcast_ref::<Error>()).cloned().unwrap_or_else(|| {
                Error::Setup(shortened(&http.redactor.clean(&error.to_string())))
            })
        })
    }

    fn credential(
        &self,
        proof: Secret,
        authority: &Url,
        http: &Http,
    ) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = authority.to_string();
        let client_options = ClientOptions {
            cloud: Some(Arc::new(CloudConfiguration::Custom(cloud))),
            retry: RetryOptions::none(),
            transport: Some(Transport::new(Arc::new(http.clone()))),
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

/// The crate's requests go over our connections, for their proxy and their roots. A refusal comes
/// back as our own error, since the crate loses the AADSTS code of one that has a line break.
#[async_trait::async_trait]
impl HttpClient for Http {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let mut post = self.request(Method::POST, request.url().clone());
        post = post.header("content-type", "application/x-www-form-urlencoded");
        if let Body::Bytes(form) = request.body() {
            post = post.body(form.clone());
        }
        let body = self.send(post).await.and_then(|reply| match reply.is_success() {
            true => reply.object().map(|_| reply.body),
            false => Err(reply.token_error()),
        });
        let body = body.map_err(|error| azure_core::Error::new(ErrorKind::Credential, error))?;
        Ok(AsyncRawResponse::from_bytes(StatusCode::Ok, Headers::new(), body))
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}
