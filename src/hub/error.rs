//! What can go wrong with a hub, and what to do about it.

use std::fmt::Display;

use http::StatusCode;
use serde_json::Value;

use super::client::SILENCE_TIMEOUT;
use crate::fleet::placement::Taint;

/// Leaves room for our own words within the length that an error may have.
const LONGEST_MESSAGE: usize = 3000;

/// Why a call to the hub failed. No message holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HubError {
    #[error("The kubeconfig that the service gave for the hub cannot be used: {0}.")]
    Kubeconfig(&'static str),
    #[error("A connection to the hub could not be set up: {0}.")]
    Setup(String),
    #[error(
        "The hub at {host} could not be reached: {cause}. A private hub answers only inside its \
         own network, so run from there or set HTTPS_PROXY."
    )]
    Unreachable { host: String, cause: String },
    #[error(
        "The hub at {host} showed a certificate that its own authority does not vouch for: \
         {cause}. If a proxy inspects TLS, put the proxy's root in ca_certificate_path."
    )]
    Untrusted { host: String, cause: String },
    #[error("No token for the hub could be had. {0}")]
    SignIn(String),
    #[error(
        "The hub did not accept the token, nor a new one (401: {0}). No role would change that. \
         Check that the provider signs in to the fleet's own tenant and cloud, and that this \
         machine's clock is right."
    )]
    Unauthenticated(String),
    #[error(
        "The hub refused this identity (403: {0}). Give it the role \"Azure Kubernetes Fleet \
         Manager RBAC Cluster Admin\" on the fleet. No other documented role can write placements, \
         and Owner and Contributor do not reach the hub. A new role can take some minutes to \
         apply."
    )]
    MissingRole(String),
    #[error(
        "The hub has no member {0:?}. A member that joined before the fleet had a hub must be \
         sent to the service again before it appears there: change its reconcile_triggers."
    )]
    MissingMember(String),
    #[error(
        "The hub serves no {0} API. If it is new, wait for it to be ready. Otherwise it does not \
         offer this feature."
    )]
    NotServed(&'static str),
    #[error("The hub serves only fleet.azure.com/v1alpha1, whose members cannot have taints.")]
    NoTaints,
    #[error("Member {member:?} already has the taint {taint}. Use another key, or import it.")]
    TaintExists { member: String, taint: Taint },
    #[error(
        "Something else has changed it to {0} since the plan, so nothing was overwritten. Plan \
         again to see the difference."
    )]
    TaintChanged(Taint),
    #[error("Member {0:?} changed on the hub each time that its taints were written. Try again.")]
    Contended(String),
    #[error("The hub lacks an object that the request needs (404): {0}")]
    NotFound(String),
    #[error("The hub refused the request ({status}): {message}")]
    Refused { status: u16, message: String },
    #[error(
        "The hub's address answered {status}, and not as Kubernetes does, so the answer may come \
         from a proxy or a firewall: {body}"
    )]
    Foreign { status: StatusCode, body: String },
    #[error("The hub's answer is not in a form that this provider can read: {0}.")]
    Malformed(String),
}

impl HubError {
    /// Whether another writer got there first, so that the write can be tried again.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused { status: 409, .. })
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Refused { status, .. } => *status == 429 || *status >= 500,
            Self::Foreign { status, .. } => status.is_server_error(),
            _ => false,
        }
    }

    /// Kubernetes answers for a path that it does not serve in plain text, or with a bare `Status`.
    pub(super) fn is_unknown_path(&self) -> bool {
        match self {
            Self::Foreign { status, body } => *status == 404 && body == "404 page not found",
            other => matches!(other, Self::Refused { status: 404, .. }),
        }
    }

    pub(super) fn from_reply(status: StatusCode, body: &str) -> Self {
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        let Some(message) = answer["message"].as_str().filter(|_| answer["kind"] == "Status")
        else {
            let body = shortened(body);
            let body = if body.is_empty() { "(no text)".to_owned() } else { body };
            return Self::Foreign { status, body };
        };
        let message = shortened(message);
        // The hub's webhooks and policies say 403 too, and no role would change their minds.
        let is_admission = ["admission webhook", "ValidatingAdmissionPolicy", "being terminated"]
            .iter()
            .any(|words| message.contains(words));
        match status.as_u16() {
            401 => Self::Unauthenticated(message),
            403 if !is_admission => Self::MissingRole(message),
            404 if answer["details"]["name"].is_string() => Self::NotFound(message),
            status => Self::Refused { status, message },
        }
    }

    pub(super) fn silent(host: &str) -> Self {
        let cause = format!("no answer in {} seconds", SILENCE_TIMEOUT.as_secs());
        Self::Unreachable { host: host.to_owned(), cause }
    }

    pub(super) fn malformed(error: impl Display) -> Self {
        Self::Malformed(shortened(&error.to_string()))
    }

    pub(super) fn from_kube(error: kube::Error, host: &str) -> Self {
        match error {
            kube::Error::HyperError(_) | kube::Error::Service(_) => {
                let (host, cause) = (host.to_owned(), root_cause(&error));
                // rustls's error comes wrapped in I/O errors, which give only its text.
                if cause.starts_with("invalid peer certificate") {
                    Self::Untrusted { host, cause }
                } else {
                    Self::Unreachable { host, cause }
                }
            }
            // Their own messages print the proxy's address, which can hold a password.
            kube::Error::ProxyProtocolUnsupported { .. }
            | kube::Error::ProxyProtocolDisabled { .. } => {
                Self::Setup("HTTPS_PROXY must start with http:// or https://".to_owned())
            }
            other => Self::Setup(other.to_string()),
        }
    }
}

/// The outer layers say only that a client failed.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn shortened(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth(LONGEST_MESSAGE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reply(status: u16, body: impl ToString) -> HubError {
        HubError::from_reply(status.try_into().unwrap(), &body.to_string())
    }

    fn refusal(status: u16, message: &str) -> HubError {
        reply(status, json!({ "kind": "Status", "message": message }))
    }

    #[test]
    fn only_the_hubs_own_403_is_a_missing_role() {
        assert!(refusal(403, "forbidden").to_string().contains("RBAC Cluster Admin"));
        for other in [
            refusal(401, "Unauthorized"),
            refusal(403, r#"admission webhook "fleet" denied the request"#),
            refusal(403, "x is forbidden: ValidatingAdmissionPolicy 'y' denied request"),
            reply(403, "<html>Forbidden</html>"),
        ] {
            assert!(!other.to_string().contains("RBAC"), "{other}");
        }
    }

    #[test]
    fn an_answer_that_is_no_status_shows_its_code_and_words() {
        let blocked = reply(403, json!({ "error": { "message": "firewall rule 7" } })).to_string();
        assert!(blocked.contains("403 Forbidden") && blocked.contains("firewall rule 7"));
        assert!(reply(502, "").to_string().contains("502 Bad Gateway"));
        assert!(reply(500, "é".repeat(9000)).to_string().chars().count() < 4000);
    }

    #[test]
    fn only_a_404_that_names_an_object_says_that_it_is_gone() {
        let named = json!({ "kind": "Status", "message": "gone", "details": { "name": "a" } });
        assert_eq!(reply(404, named), HubError::NotFound("gone".into()));
        assert!(refusal(404, "the server could not find the requested resource").is_unknown_path());
        assert!(reply(404, "404 page not found\n").is_unknown_path());
        assert!(!reply(404, "No such site").is_unknown_path());
    }
}
