//! Where a cloud's Resource Manager and sign-in service are.

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::http::Http;
use super::id::check_segment;
use super::text::shortened_name;
use super::{Error, SettingsError};

/// The names, Resource Manager and sign-in service of each cloud that needs no discovery.
const KNOWN_CLOUDS: &[(&[&str], &str, &str)] = &[
    (
        &["public", "global", "azurecloud", "azurepubliccloud"],
        "https://management.azure.com",
        "https://login.microsoftonline.com",
    ),
    (
        &[
            "usgovernment",
            "usgovernmentl4",
            "usgovernmentl5",
            "dod",
            "azureusgovernment",
            "azureusgovernmentcloud",
        ],
        "https://management.usgovcloudapi.net",
        "https://login.microsoftonline.us",
    ),
    (
        &["china", "azurechinacloud"],
        "https://management.chinacloudapi.cn",
        "https://login.chinacloudapi.cn",
    ),
];

/// A cloud, or the place that describes one.
#[derive(Clone, Debug)]
pub(super) enum CloudSource {
    Known(Cloud),
    Metadata(Url),
}

#[derive(Clone, Debug)]
pub(super) struct Cloud {
    pub resource_manager: Url,
    pub authority: Url,
}

impl CloudSource {
    pub fn choose(
        environment: Option<&str>,
        metadata_host: Option<&str>,
    ) -> Result<Self, SettingsError> {
        if let Some(host) = metadata_host {
            return metadata_url(host).map(Self::Metadata).ok_or_else(|| SettingsError {
                setting: "metadata_host",
                message: "expected a host that serves HTTPS, with an optional port, such as \
                          management.example.com or 127.0.0.1:8443"
                    .to_owned(),
            });
        }
        let name =
            environment.unwrap_or("public").to_ascii_lowercase().replace([' ', '-', '_'], "");
        let known = KNOWN_CLOUDS.iter().find(|(names, ..)| names.contains(&name.as_str()));
        let cloud = known.and_then(|(_, manager, authority)| Cloud::new(manager, authority));
        cloud.map(Self::Known).ok_or_else(|| SettingsError {
            setting: "environment",
            message: "the value is not public, usgovernment or china; for another cloud, set \
                      metadata_host"
                .to_owned(),
        })
    }

    pub async fn discover(&self, http: &Http) -> Result<Cloud, Error> {
        let url = match self {
            Self::Known(cloud) => return Ok(cloud.clone()),
            Self::Metadata(url) => url,
        };
        let reply = http.send(http.request(Method::GET, url.clone())).await?;
        if !reply.is_success() {
            // Never an API error: a 404 from here must not pass for a missing object.
            return Err(reply.unexpected("metadata_host gave no description of a cloud"));
        }
        let body = reply.object()?;
        let text = |pointer| body.pointer(pointer).and_then(Value::as_str);
        text("/resourceManager")
            .zip(text("/authentication/loginEndpoint"))
            .and_then(|(manager, authority)| Cloud::new(manager, authority))
            .ok_or_else(|| {
                Error::Setup(format!(
                    "{url} does not give HTTPS addresses for resourceManager and loginEndpoint; \
                     check metadata_host"
                ))
            })
    }
}

fn metadata_url(host: &str) -> Option<Url> {
    let base = if host.contains("://") { https(host) } else { https(&format!("https://{host}")) }?;
    let is_bare = base.path() == "/" && base.query().is_none() && base.fragment().is_none();
    base.join("/metadata/endpoints?api-version=2022-09-01").ok().filter(|_| is_bare)
}

fn https(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| url.scheme() == "https" && !has_login(url))
}

fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

impl Cloud {
    fn new(resource_manager: &str, authority: &str) -> Option<Self> {
        Some(Self { resource_manager: https(resource_manager)?, authority: https(authority)? })
    }

    /// The scope of a token for Resource Manager.
    pub fn scope(&self) -> String {
        format!("{}/.default", self.origin())
    }

    /// The Resource Manager URL with this path.
    pub fn url<'a>(
        &self,
        segments: impl IntoIterator<Item = &'a str>,
        api_version: &str,
    ) -> Result<Url, Error> {
        let mut url = self.resource_manager.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            for segment in segments {
                check_segment(segment)?;
                path.push(segment);
            }
        }
        url.query_pairs_mut().clear().append_pair("api-version", api_version);
        Ok(url)
    }

    /// A link from a reply, provided that it stays on Resource Manager.
    pub fn follow(&self, link: &str) -> Result<Url, Error> {
        let found = match self.resource_manager.join(link) {
            Ok(url) if has_login(&url) => "an address with a user name".to_owned(),
            Ok(url) if url.scheme() != "https" => format!("a {}: address", url.scheme()),
            Ok(url) if url.origin() == self.resource_manager.origin() => return Ok(url),
            Ok(url) => url.origin().ascii_serialization(),
            Err(_) => "an invalid address".to_owned(),
        };
        Err(Error::ForeignLink { found: shortened_name(&found), expected: self.origin() })
    }

    fn origin(&self) -> String {
        self.resource_manager.origin().ascii_serialization()
    }
}
