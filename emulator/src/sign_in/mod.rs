//! Entra: issues tokens, and checks the ones that ARM is shown.

mod endpoints;
mod jwt;

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use self::jwt::Jwt;
use crate::http::{ArmError, Kind, Reply, Request};
use crate::json::compact;
use crate::settings::Settings;

pub const SUBSCRIPTION_ID: &str = "00000000-0000-0000-0000-000000000001";
pub const TENANT_ID: &str = "00000000-0000-0000-0000-000000000002";
pub const CLIENT_ID: &str = "00000000-0000-0000-0000-000000000003";
const OBJECT_ID: &str = "00000000-0000-0000-0000-000000000004";

/// The Entra application that every hub's API server takes tokens for.
pub const HUB_APPLICATION: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";

/// What an access token stands for.
pub struct Grant {
    pub client_id: String,
    pub exempt: bool,
    audience: String,
    expires_on: i64,
}

/// Everything issued so far.
#[derive(Default)]
pub struct Tokens {
    grants: HashMap<String, Grant>,
    federated: HashSet<String>,
}

impl Tokens {
    pub fn presented(&self, request: &Request) -> Option<&Grant> {
        self.grants.get(request.bearer_token()?)
    }

    pub fn expire_all(&mut self) {
        for grant in self.grants.values_mut() {
            grant.expires_on = 0;
        }
    }
}

/// The sign-in service at one moment.
pub struct Entra<'a> {
    pub tokens: &'a mut Tokens,
    pub settings: &'a Settings,
    pub origin: &'a str,
    pub now: Timestamp,
}

impl Entra<'_> {
    /// When a token issued now expires, in Unix time.
    pub fn expires_on(&self) -> i64 {
        self.now.as_second() + i64::from(self.settings.sign_in.token_lifetime_seconds)
    }

    /// An access token for a resource or a `.default` scope.
    pub fn issue(&mut self, scope: &str, client_id: &str, exempt: bool) -> String {
        let audience = scope.trim_end_matches("/.default").trim_end_matches('/');
        if let Some(token) =
            self.settings.hub.token.as_ref().filter(|_| audience == HUB_APPLICATION)
        {
            return token.clone();
        }
        let expires_on = self.expires_on();
        let token = jwt::issue(&json!({
            "aud": audience,
            "iss": format!("{}/{TENANT_ID}/", self.origin),
            "iat": self.now.as_second(),
            "exp": expires_on,
            "appid": client_id,
            "oid": OBJECT_ID,
            "tid": TENANT_ID,
        }));
        let grant =
            Grant { client_id: client_id.into(), exempt, audience: audience.into(), expires_on };
        self.tokens.grants.insert(token.clone(), grant);
        token
    }

    /// The client that an ARM request comes from, or ARM's 401.
    pub fn authorize(&self, request: &Request) -> Result<String, Reply> {
        let (code, message) = match self.tokens.presented(request) {
            None if request.bearer_token().is_none() => {
                ("AuthenticationFailed", "The request has no bearer token.".into())
            }
            None => ("InvalidAuthenticationToken", "The access token is invalid.".into()),
            Some(Grant { audience, .. }) if audience != self.origin => (
                "InvalidAuthenticationTokenAudience",
                format!("The access token is for '{audience}', and must be for '{}'.", self.origin),
            ),
            Some(grant) if !grant.exempt && grant.expires_on <= self.now.as_second() => {
                ("ExpiredAuthenticationToken", "The access token has expired.".into())
            }
            Some(grant) => return Ok(grant.client_id.clone()),
        };
        let challenge = format!(
            r#"Bearer authorization_uri="{}/{TENANT_ID}", error="invalid_token""#,
            self.origin
        );
        Err(Reply::from(ArmError::new(401, code, message)).header("www-authenticate", challenge))
    }
}

/// What the request log keeps of a sign-in: how it was done, and no secret.
pub fn describe(request: &Request, kind: Kind) -> Value {
    if kind == Kind::Msi {
        return json!({ "method": "msi", "scope": request.parameter("resource") });
    }
    let assertion = request.field("client_assertion");
    let jwt = assertion.as_deref().and_then(Jwt::parse);
    let method = match (&assertion, &jwt) {
        (None, _) => "secret",
        (_, Some(jwt)) if jwt.is_from_certificate() => "certificate",
        _ => "federated",
    };
    compact(json!({
        "method": method,
        "scope": request.field("scope"),
        "assertion_sha256": assertion.as_deref().map(jwt::sha256_hex),
        "claims": jwt.map(|jwt| jwt.claims),
    }))
}
