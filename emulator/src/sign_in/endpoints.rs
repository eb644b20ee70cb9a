//! Cloud metadata, the token endpoint, managed identity and the OIDC issuers of CI systems.

use serde_json::{Value, json};
use uuid::Uuid;

use super::jwt::{self, Jwt};
use super::{CLIENT_ID, Entra};
use crate::http::{Content, Kind, Reply, Request};
use crate::json::Json;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const EXCHANGE_AUDIENCE: &str = "api://AzureADTokenExchange";

/// An AADSTS number and its text.
struct Denial(u32, String);

fn deny_unless(holds: bool, number: u32, text: &str) -> Result<(), Denial> {
    if holds { Ok(()) } else { Err(Denial(number, text.into())) }
}

fn required(request: &Request, name: &str) -> Result<String, Denial> {
    let value = request.field(name).filter(|value| !value.is_empty());
    value.ok_or_else(|| Denial(900_144, format!("The request body lacks the parameter '{name}'.")))
}

fn bad_request(status: u16, description: &str) -> Reply {
    Reply::json(status, json!({ "error": "invalid_request", "error_description": description }))
}

impl Entra<'_> {
    pub fn serve(&mut self, request: &Request, kind: Kind) -> Reply {
        let path = request.path.trim_matches('/');
        match (kind, request.method.as_str(), path.split_once('/').unwrap_or_default()) {
            (Kind::Metadata, "GET", ("metadata", "endpoints")) => self.cloud(),
            (Kind::Metadata, "GET", (tenant, "v2.0/.well-known/openid-configuration")) => {
                self.discovery(tenant)
            }
            (Kind::Token, "POST", (_, "oauth2/v2.0/token")) => {
                self.token(request).unwrap_or_else(|denial| self.deny(denial))
            }
            (Kind::Msi, "GET", (_, "identity/oauth2/token")) => self.managed_identity(request),
            (Kind::Oidc, "GET", (_, "github")) => {
                self.federated_token(request, "value", Some("repo:example/fleet".into()))
            }
            (Kind::Oidc, "POST", (_, "azure-pipelines")) => {
                let subject =
                    request.parameter("serviceConnectionId").map(|id| format!("sc://{id}"));
                self.federated_token(request, "oidcToken", subject)
            }
            _ => bad_request(404, "There is no such endpoint, or it takes another method."),
        }
    }

    fn cloud(&self) -> Reply {
        let origin = self.origin;
        let authentication = json!({
            "loginEndpoint": origin,
            "audiences": [origin],
            "tenant": "common",
            "identityProvider": "AAD",
        });
        let cloud = json!({
            "name": "emulator",
            "resourceManager": origin,
            "microsoftGraphResourceId": origin,
            "authentication": authentication,
            "suffixes": { "keyVaultDns": "vault.invalid", "storage": "storage.invalid" },
        });
        Reply::json(200, cloud)
    }

    fn discovery(&self, tenant: &str) -> Reply {
        let authority = format!("{}/{tenant}", self.origin);
        let configuration = json!({
            "issuer": format!("{authority}/v2.0"),
            "authorization_endpoint": format!("{authority}/oauth2/v2.0/authorize"),
            "token_endpoint": format!("{authority}/oauth2/v2.0/token"),
        });
        Reply::json(200, configuration)
    }

    fn token(&mut self, request: &Request) -> Result<Reply, Denial> {
        let grant_type = required(request, "grant_type")?;
        deny_unless(
            grant_type == "client_credentials",
            70_003,
            "The grant type is not supported.",
        )?;
        let (client_id, scopes) = (required(request, "client_id")?, required(request, "scope")?);
        let scope = scopes.split(' ').find(|scope| scope.ends_with("/.default"));
        let scope =
            scope.ok_or_else(|| Denial(1_002_012, "The scope must end in '/.default'.".into()))?;

        match request.field("client_assertion") {
            Some(assertion) => self.check_assertion(request, &client_id, &assertion)?,
            None => deny_unless(
                required(request, "client_secret")? == self.settings.sign_in.client_secret,
                7_000_215,
                &format!("Invalid client secret provided for app '{client_id}'."),
            )?,
        }
        let lifetime = self.settings.sign_in.token_lifetime_seconds;
        let token = json!({
            "token_type": "Bearer",
            "expires_in": lifetime,
            "ext_expires_in": lifetime,
            "access_token": self.issue(scope, &client_id, false),
        });
        Ok(Reply::json(200, token))
    }

    fn check_assertion(
        &self,
        request: &Request,
        client_id: &str,
        assertion: &str,
    ) -> Result<(), Denial> {
        let typed = required(request, "client_assertion_type")? == ASSERTION_TYPE;
        let clean = !assertion.is_empty() && !assertion.contains(char::is_whitespace);
        deny_unless(typed && clean, 50_027, "The client assertion is malformed.")?;
        let jwt = Jwt::parse(assertion);
        let expiry = jwt.as_ref().and_then(|jwt| jwt.claims["exp"].as_i64());
        let fresh = expiry.is_none_or(|expiry| expiry > self.now.as_second());
        deny_unless(fresh, 700_024, "The client assertion is not within its valid time range.")?;

        let sign_in = &self.settings.sign_in;
        let Some(jwt) = jwt.filter(Jwt::is_from_certificate) else {
            let known = sign_in.federated_tokens.is_empty()
                || sign_in.federated_tokens.iter().any(|token| token == assertion)
                || self.tokens.federated.contains(assertion);
            return deny_unless(known, 700_213, "No federated identity matches the assertion.");
        };
        let own = jwt.claims.text("/iss") == Some(client_id);
        deny_unless(own, 700_021, "The assertion's issuer is not the client id.")?;
        let audience = jwt.claims.text("/aud").or(jwt.claims.text("/aud/0"));
        let for_us = audience.is_some_and(|audience| audience.starts_with(self.origin));
        deny_unless(for_us, 700_023, "The assertion's audience is not this token endpoint.")?;
        let signed = jwt.names_certificate()
            && sign_in.certificate.as_ref().is_none_or(|certificate| jwt.is_signed_by(certificate));
        deny_unless(signed, 700_027, "The assertion's certificate is not registered for the app.")
    }

    fn deny(&self, Denial(number, text): Denial) -> Reply {
        let (status, error) = match number {
            900_144 | 70_003 | 1_002_012 => (400, "invalid_request"),
            _ => (401, "invalid_client"),
        };
        let (trace, correlation) = (Uuid::new_v4().to_string(), Uuid::new_v4().to_string());
        let time = self.now.strftime("%F %TZ").to_string();
        let body: Value = json!({
            "error": error,
            "error_description": format!(
                "AADSTS{number}: {text}\r\nTrace ID: {trace}\r\nCorrelation ID: \
                 {correlation}\r\nTimestamp: {time}"
            ),
            "error_codes": [number],
            "timestamp": time,
            "trace_id": trace,
            "correlation_id": correlation,
        });
        // Entra escapes apostrophes, which shows when a client prints the body without decoding it.
        Reply::new(status, Content::JsonText(body.to_string().replace('\'', r"\u0027")))
    }

    fn managed_identity(&mut self, request: &Request) -> Reply {
        let marked =
            request.header("metadata").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let Some(resource) = request.parameter("resource").filter(|_| marked) else {
            return bad_request(400, "The header 'Metadata: true' and a resource are required.");
        };
        let client_id = request.parameter("client_id").unwrap_or_else(|| CLIENT_ID.into());
        // This endpoint writes its numbers as strings.
        let token = json!({
            "access_token": self.issue(&resource, &client_id, false),
            "client_id": client_id,
            "expires_in": self.settings.sign_in.token_lifetime_seconds.to_string(),
            "expires_on": self.expires_on().to_string(),
            "resource": resource,
            "token_type": "Bearer",
        });
        Reply::json(200, token)
    }

    fn federated_token(&mut self, request: &Request, key: &str, subject: Option<String>) -> Reply {
        if request.bearer_token() != Some(&self.settings.sign_in.request_token) {
            return bad_request(401, "The request token is wrong or missing.");
        }
        let Some(subject) = subject else {
            return bad_request(400, "serviceConnectionId is required.");
        };
        let token = jwt::issue(&json!({
            "iss": format!("{}{}", self.origin, request.path),
            "sub": subject,
            "aud": request.parameter("audience").unwrap_or_else(|| EXCHANGE_AUDIENCE.into()),
            "jti": Uuid::new_v4().to_string(),
            // Long enough to be exchanged, however short the scenario makes access tokens.
            "exp": self.now.as_second() + 300,
        }));
        self.tokens.federated.insert(token.clone());
        Reply::json(200, json!({ key: token }))
    }
}
