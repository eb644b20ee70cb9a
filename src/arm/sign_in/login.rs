//! The `az login` line that meets a demand for a stronger sign-in.

use std::sync::LazyLock;

use regex_lite::Regex;
use uuid::Uuid;

use super::jwt;
use crate::arm::http::Reply;
use crate::arm::{ApiError, Secret};

/// What Resource Manager asks for when it demands a second factor:
/// `{"access_token":{"acrs":{"essential":true,"values":["p1"]}}}`.
const MULTI_FACTOR_CLAIMS: &str =
    "eyJhY2Nlc3NfdG9rZW4iOnsiYWNycyI6eyJlc3NlbnRpYWwiOnRydWUsInZhbHVlcyI6WyJwMSJdfX19";

/// Only base64 is taken, since the user will paste it into a shell.
static CLAIMS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\bclaims="([\w+/=-]{1,1000})""#).expect("the pattern is valid"));

pub(super) fn login_line(tenant: Option<&str>, scope: &str) -> String {
    let tenant = tenant.map(|tenant| format!(" --tenant {tenant}")).unwrap_or_default();
    format!("az login{tenant} --scope \"{scope}\"")
}

/// What to do if Resource Manager refused `token` for the way in which its user signed in.
pub(in crate::arm) fn step_up(
    refusal: &ApiError,
    reply: &Reply,
    token: &Secret,
    scope: &str,
) -> Option<String> {
    let challenge = reply.header("www-authenticate").and_then(|header| CLAIMS.captures(header));
    let is_about_factors = refusal
        .is_any(&["RequestDisallowedByAzure", "RequestDisallowedByPolicy"])
        && ["MFA", "multi-factor"].iter().any(|word| refusal.message.contains(word));
    let claims = match &challenge {
        Some(found) => &found[1],
        None => is_about_factors.then_some(MULTI_FACTOR_CLAIMS)?,
    };
    // A guest's plain login goes to the home tenant, so the token's own tenant is named.
    let tenant = jwt::claim(token, "tid").and_then(|id| Uuid::try_parse(id.as_str()?).ok());
    let login = login_line(tenant.map(|id| id.to_string()).as_deref(), scope);
    Some(format!(
        "Azure demands a stronger sign-in, such as one with a second factor. Run these commands \
         with Azure CLI 2.76 or later, then try again:\n\n  az logout\n  {login} \
         --claims-challenge \"{claims}\""
    ))
}
