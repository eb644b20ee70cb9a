//! Picks the way to sign in from the settings, in azurerm's order. azure_identity has no such
//! chain.

use std::fmt;

use super::certificate::Certificate;
use super::cli::Cli;
use super::entra::{Application, Proof};
use super::managed_identity::ManagedIdentity;
use super::oidc::TokenService;
use crate::arm::file::NamedFile;
use crate::arm::secret::Redactor;
use crate::arm::{Error, Secret, Settings};

pub(super) enum Credential {
    Application(Application),
    ManagedIdentity(ManagedIdentity),
    Cli(Cli),
}

/// The first way that is fully set up. If it fails no other is tried, as that changes who acts.
pub(super) struct Choice {
    pub credential: Credential,
    name: &'static str,
    /// Why a way that is partly set up was passed over.
    passed_over: Option<String>,
}

impl Choice {
    pub fn new(settings: &Settings, redactor: &Redactor) -> Result<Self, Error> {
        let client_id = agreed(settings, "client_id", Some("AZURE_CLIENT_ID"))?;
        let tenant_id = agreed(settings, "tenant_id", Some("AZURE_TENANT_ID"))?;
        // A secret in an id's place would come back in Entra's refusal, and show in logs.
        let ids = client_id.iter().chain(&tenant_id);
        ids.filter(|id| could_be_secret(id)).for_each(|id| redactor.learn(&Secret::new(id)));
        let passed_over = match (proof(settings)?, &client_id, &tenant_id) {
            (Some((name, proof)), Some(client_id), Some(tenant_id)) => {
                let (client_id, tenant_id) = (client_id.clone(), tenant_id.clone());
                let application = Application { tenant_id, client_id, proof };
                let credential = Credential::Application(application);
                return Ok(Self { credential, name, passed_over: None });
            }
            (Some((name, _)), None, Some(_)) => Some(format!("{name} also needs client_id")),
            (Some((name, _)), Some(_), None) => Some(format!("{name} also needs tenant_id")),
            (Some((name, _)), None, None) => {
                Some(format!("{name} also needs client_id and tenant_id"))
            }
            (None, ..) if uses_workload_identity(settings) => {
                Some("AKS workload identity needs AZURE_FEDERATED_TOKEN_FILE".to_owned())
            }
            (None, ..) => (settings.flag("use_oidc") == Some(true)).then(|| {
                "OIDC needs oidc_token, oidc_token_file_path, or oidc_request_url with \
                 oidc_request_token"
                    .to_owned()
            }),
        };

        if settings.flag("use_msi") == Some(true) {
            let identity = ManagedIdentity::new(settings, client_id)?;
            let credential = Credential::ManagedIdentity(identity);
            return Ok(Self { credential, name: "a managed identity", passed_over });
        }
        if settings.flag("use_cli") != Some(false) {
            let subscription = settings.text("subscription_id").map(str::to_owned);
            let credential = Credential::Cli(Cli { subscription, tenant_id });
            return Ok(Self { credential, name: "the Azure CLI", passed_over });
        }
        let hint = passed_over.as_deref().unwrap_or(
            "set client_secret or client_certificate_path with client_id and tenant_id, or turn \
             on use_oidc, use_aks_workload_identity, use_msi or use_cli",
        );
        Err(Error::Setup(format!("no way to sign in is set up: {hint}")))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.passed_over.iter().try_for_each(|reason| write!(f, " (since {reason})"))
    }
}

/// How an application proves who it is, and what to call that way.
fn proof(settings: &Settings) -> Result<Option<(&'static str, Proof)>, Error> {
    if let Some(certificate) = Certificate::load(settings)? {
        return Ok(Some(("a client certificate", Proof::Certificate(certificate))));
    }
    if let Some(secret) = agreed(settings, "client_secret", None)? {
        return Ok(Some(("a client secret", Proof::Secret(Secret::new(secret)))));
    }
    if settings.flag("use_oidc") != Some(true) && !uses_workload_identity(settings) {
        return Ok(None);
    }

    let token = agreed(settings, "oidc_token", None)?;
    if let Some(path) = from_pod(settings, "AZURE_FEDERATED_TOKEN_FILE") {
        let setting = "AZURE_FEDERATED_TOKEN_FILE";
        if token.is_some() && token != Some(NamedFile { setting, path }.text()?) {
            return Err(disagreement("oidc_token", setting));
        }
        return Ok(Some(("AKS workload identity", Proof::File { setting, path: path.to_owned() })));
    }
    if let Some(path) = settings.text("oidc_token_file_path") {
        let file = Proof::File { setting: "oidc_token_file_path", path: path.to_owned() };
        return Ok(Some(("an OIDC token file", file)));
    }
    if let Some(token) = token {
        return Ok(Some(("an OIDC token", Proof::Token(Secret::new(token)))));
    }
    Ok(TokenService::new(settings)?.map(|service| (service.name(), Proof::Service(service))))
}

/// A value that may come from a setting, its `_file_path` twin or the pod. They must not differ.
fn agreed(
    settings: &Settings,
    name: &str,
    pod_variable: Option<&str>,
) -> Result<Option<String>, Error> {
    let file_setting = format!("{name}_file_path");
    let path = if name == "tenant_id" { None } else { settings.text(&file_setting) };
    let in_file = path.map(|path| NamedFile { setting: &file_setting, path }.text()).transpose()?;
    let sources = [
        settings.text(name).map(|value| (name, value)),
        in_file.as_deref().map(|value| (file_setting.as_str(), value)),
        pod_variable.and_then(|variable| Some((variable, from_pod(settings, variable)?))),
    ];
    let mut given = sources.into_iter().flatten();
    let Some((first, value)) = given.next() else { return Ok(None) };
    // The values that a pod supplies are GUIDs, which have no case.
    let same =
        |other: &str| other == value || pod_variable.is_some() && other.eq_ignore_ascii_case(value);
    match given.find(|(_, other)| !same(other)) {
        Some((second, _)) => Err(disagreement(first, second)),
        None => Ok(Some(value.to_owned())),
    }
}

/// Whether a text is as long as Entra's secrets are, and is no GUID.
fn could_be_secret(id: &str) -> bool {
    id.len() >= 32 && uuid::Uuid::try_parse(id).is_err() && !id.ends_with(".onmicrosoft.com")
}

fn disagreement(first: &str, second: &str) -> Error {
    Error::Setup(format!("{first} and {second} give different values: remove one of them"))
}

fn uses_workload_identity(settings: &Settings) -> bool {
    settings.flag("use_aks_workload_identity") == Some(true)
}

fn from_pod<'a>(settings: &'a Settings, variable: &str) -> Option<&'a str> {
    settings.text(variable).filter(|_| uses_workload_identity(settings))
}
