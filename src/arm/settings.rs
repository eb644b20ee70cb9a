//! The settings of a client, under the names and variables that azurerm uses.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::cloud::CloudSource;
use super::{Secret, SettingsError};
use SettingKind::{Flag, Text};

/// The Fleet API version that is used unless `api_version` names another.
pub const DEFAULT_API_VERSION: &str = "2026-06-01";
const DEFAULT_AKS_API_VERSION: &str = "2026-09-01";

/// One setting.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The provider argument.
    pub name: &'static str,
    /// The environment variables that stand in for it. The first that is set wins.
    pub variables: &'static [&'static str],
    /// What it means, in Markdown.
    pub description: &'static str,
    /// What it holds.
    pub kind: SettingKind,
}

/// What a setting holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingKind {
    /// Plain text.
    Text,
    /// `true` or `false`.
    Flag,
    /// Text that must never be shown.
    Secret,
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "subscription_id",
        variables: &["ARM_SUBSCRIPTION_ID"],
        description: "The subscription that holds the fleets. When signing in with the Azure CLI, \
                      it defaults to the CLI's.",
        kind: Text,
    },
    Setting {
        name: "tenant_id",
        variables: &["ARM_TENANT_ID"],
        description: "The Microsoft Entra tenant to sign in to.",
        kind: Text,
    },
    Setting {
        name: "client_id",
        variables: &["ARM_CLIENT_ID"],
        description: "The client id of the application, or of a user-assigned managed identity.",
        kind: Text,
    },
    Setting {
        name: "client_id_file_path",
        variables: &["ARM_CLIENT_ID_FILE_PATH"],
        description: "A file that holds the client id.",
        kind: Text,
    },
    Setting {
        name: "environment",
        variables: &["ARM_ENVIRONMENT"],
        description: "The Azure cloud: `public` (the default), `usgovernment` or `china`.",
        kind: Text,
    },
    Setting {
        name: "metadata_host",
        variables: &["ARM_METADATA_HOSTNAME"],
        description: "The host, with an optional port, that describes another cloud or an \
                      emulator. It overrides `environment`.",
        kind: Text,
    },
    Setting {
        name: "client_certificate",
        variables: &["ARM_CLIENT_CERTIFICATE"],
        description: "The application's certificate and RSA key: PKCS#12 in base64, or PEM.",
        kind: SettingKind::Secret,
    },
    Setting {
        name: "client_certificate_path",
        variables: &["ARM_CLIENT_CERTIFICATE_PATH"],
        description: "A PKCS#12 or PEM file that holds the application's certificate and RSA key.",
        kind: Text,
    },
    Setting {
        name: "client_certificate_password",
        variables: &["ARM_CLIENT_CERTIFICATE_PASSWORD"],
        description: "The password of a PKCS#12 certificate.",
        kind: SettingKind::Secret,
    },
    Setting {
        name: "client_secret",
        variables: &["ARM_CLIENT_SECRET"],
        description: "The application's secret.",
        kind: SettingKind::Secret,
    },
    Setting {
        name: "client_secret_file_path",
        variables: &["ARM_CLIENT_SECRET_FILE_PATH"],
        description: "A file that holds the application's secret.",
        kind: Text,
    },
    Setting {
        name: "use_oidc",
        variables: &["ARM_USE_OIDC"],
        description: "Whether to sign in with an OpenID Connect (OIDC) token. Defaults to `false`.",
        kind: Flag,
    },
    Setting {
        name: "oidc_token",
        variables: &["ARM_OIDC_TOKEN"],
        description: "The OIDC token.",
        kind: SettingKind::Secret,
    },
    Setting {
        name: "oidc_token_file_path",
        variables: &["ARM_OIDC_TOKEN_FILE_PATH"],
        description: "A file that holds the OIDC token. It is read again for each renewal.",
        kind: Text,
    },
    Setting {
        name: "oidc_request_url",
        variables: &[
            "ARM_OIDC_REQUEST_URL",
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            "SYSTEM_OIDCREQUESTURI",
        ],
        description: "Where GitHub Actions or Azure Pipelines hands out OIDC tokens.",
        kind: Text,
    },
    Setting {
        name: "oidc_request_token",
        variables: &[
            "ARM_OIDC_REQUEST_TOKEN",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
            "SYSTEM_ACCESSTOKEN",
        ],
        description: "The bearer token for `oidc_request_url`.",
        kind: SettingKind::Secret,
    },
    Setting {
        name: "ado_pipeline_service_connection_id",
        variables: &[
            "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
            "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
            "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
        ],
        description: "The Azure Pipelines service connection to get OIDC tokens for.",
        kind: Text,
    },
    Setting {
        name: "use_aks_workload_identity",
        variables: &["ARM_USE_AKS_WORKLOAD_IDENTITY"],
        description: "Whether to sign in with the pod's AKS workload identity. Defaults to \
                      `false`.",
        kind: Flag,
    },
    Setting {
        name: "use_msi",
        variables: &["ARM_USE_MSI"],
        description: "Whether to sign in with a managed identity. Defaults to `false`.",
        kind: Flag,
    },
    Setting {
        name: "msi_endpoint",
        variables: &["ARM_MSI_ENDPOINT"],
        description: "The URL that hands out managed identity tokens. Defaults to that of the \
                      virtual machine or Arc-enabled server.",
        kind: Text,
    },
    Setting {
        name: "msi_api_version",
        variables: &["ARM_MSI_API_VERSION"],
        description: "The API version of `msi_endpoint`. Defaults to `2018-02-01`, or to \
                      `2020-06-01` on an Arc-enabled server.",
        kind: Text,
    },
    Setting {
        name: "use_cli",
        variables: &["ARM_USE_CLI"],
        description: "Whether to sign in with the Azure CLI when no other way is set up. Defaults \
                      to `true`.",
        kind: Flag,
    },
    Setting {
        name: "api_version",
        variables: &["AKSFLEET_API_VERSION"],
        description: "The Fleet API version. Defaults to `2026-06-01`; preview features need \
                      `2026-06-02-preview`.",
        kind: Text,
    },
    Setting {
        name: "aks_api_version",
        variables: &["AKSFLEET_AKS_API_VERSION"],
        description: "The API version with which AKS clusters are read. The default is \
                      `2026-09-01`. Set an older one in a cloud that does not have it yet.",
        kind: Text,
    },
    Setting {
        name: "ca_certificate_path",
        variables: &["AKSFLEET_CA_CERTIFICATE_PATH"],
        description: "A PEM file of root certificates to trust as well as the system's.",
        kind: Text,
    },
];

/// Variables that Azure's hosts set for their workloads. No argument stands for them.
const HOST_VARIABLES: &[&str] = &[
    "AZURE_CLIENT_ID",
    "AZURE_TENANT_ID",
    "AZURE_FEDERATED_TOKEN_FILE",
    "IDENTITY_ENDPOINT",
    "IDENTITY_HEADER",
    "IMDS_ENDPOINT",
];

/// The checked value of every setting.
#[derive(Clone, Debug)]
pub struct Settings {
    values: BTreeMap<&'static str, Secret>,
    pub(super) cloud: CloudSource,
    /// Where the agent of an Arc-enabled server keeps the keys that its challenges name.
    pub(super) arc_key_folder: PathBuf,
}

impl Settings {
    /// Takes each setting from `explicit`, or else from its variables. Blank means unset.
    pub fn resolve(
        explicit: impl Fn(&str) -> Option<String>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        let filled = |value: Option<String>| value.filter(|value| !value.trim().is_empty());
        let mut values = BTreeMap::new();
        for setting in SETTINGS {
            let variable = || {
                let mut names = setting.variables.iter();
                names.find_map(|name| Some((filled(env(name))?, format!(" (from {name})"))))
            };
            let argument = filled(explicit(setting.name)).map(|value| (value, String::new()));
            if let Some((value, source)) = argument.or_else(variable) {
                let value = setting.normalize(&value).map_err(|expected| SettingsError {
                    setting: setting.name,
                    message: format!("the value{source} is not {expected}"),
                })?;
                values.insert(setting.name, Secret::new(value));
            }
        }
        for name in HOST_VARIABLES {
            values.extend(filled(env(name)).map(|value| (*name, Secret::new(value.trim()))));
        }
        let text = |name| values.get(name).map(Secret::expose);
        let cloud = CloudSource::choose(text("environment"), text("metadata_host"))?;
        let arc_key_folder = match env("ProgramData").filter(|_| cfg!(windows)) {
            Some(data) => [&data, "AzureConnectedMachineAgent", "Tokens"].iter().collect(),
            None => "/var/opt/azcmagent/tokens".into(),
        };
        Ok(Self { values, cloud, arc_key_folder })
    }

    /// The Fleet API version.
    pub fn api_version(&self) -> &str {
        self.text("api_version").unwrap_or(DEFAULT_API_VERSION)
    }

    /// The API version of AKS, which has its own.
    pub fn aks_api_version(&self) -> &str {
        self.text("aks_api_version").unwrap_or(DEFAULT_AKS_API_VERSION)
    }

    /// The file of extra root certificates.
    pub fn ca_certificate_path(&self) -> Option<&str> {
        self.text("ca_certificate_path")
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.secret(name).map(Secret::expose)
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.text(name).map(|value| value == "true")
    }

    pub(super) fn secret(&self, name: &str) -> Option<&Secret> {
        debug_assert!(HOST_VARIABLES.contains(&name) || SETTINGS.iter().any(|it| it.name == name));
        self.values.get(name)
    }
}

impl Setting {
    /// The clean form of a value, or what was expected. A refused value is never shown, since it
    /// may be a secret in the wrong place.
    fn normalize(&self, value: &str) -> Result<String, &'static str> {
        let trimmed = value.trim();
        let lower = trimmed.to_ascii_lowercase();
        match (self.kind, self.name) {
            (Flag, _) => match lower.as_str() {
                "true" | "t" | "1" => Ok("true".to_owned()),
                "false" | "f" | "0" => Ok("false".to_owned()),
                _ => Err("true or false"),
            },
            (_, "api_version" | "aks_api_version") if is_api_version(&lower) => Ok(lower),
            (_, "api_version" | "aks_api_version") => {
                Err("an API version such as 2026-06-01 or 2026-06-02-preview")
            }
            (_, "subscription_id") => uuid::Uuid::try_parse(trimmed)
                .map(|id| id.to_string())
                .map_err(|_| "a subscription id, which is a GUID"),
            (_, "tenant_id") if !is_tenant(trimmed) => Err("a tenant's GUID or domain name"),
            // A password may begin or end with a space.
            (_, "client_certificate_password") => Ok(value.trim_end_matches(['\r', '\n']).into()),
            _ => Ok(trimmed.to_owned()),
        }
    }
}

/// Whether a text is a date, with or without `-preview`.
pub fn is_api_version(text: &str) -> bool {
    let date = text.strip_suffix("-preview").unwrap_or(text);
    date.parse::<jiff::civil::Date>().is_ok_and(|parsed| parsed.to_string() == date)
}

fn is_tenant(text: &str) -> bool {
    let is_label = |label: &str| label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    text.len() <= 253 && text.split('.').all(|label| !label.is_empty() && is_label(label))
}
