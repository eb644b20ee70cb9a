//! Tokens for a managed identity. `ManagedIdentityCredential` cannot be given `msi_endpoint`, and
//! refuses to work on an Arc-enabled server or in Cloud Shell.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use azure_core::credentials::AccessToken;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use url::Url;

use crate::arm::file::NamedFile;
use crate::arm::http::{Http, Reply};
use crate::arm::{Error, Secret, Settings};

const VIRTUAL_MACHINE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const DEFAULT_API_VERSION: &str = "2018-02-01";
/// The agent of an Arc-enabled server listens here, and does not know the default version.
const ARC_PORT: u16 = 40342;
const ARC_API_VERSION: &str = "2020-06-01";
const LONGEST_ARC_KEY: usize = 4096;
/// The life assumed for a token that states none, and the longest that is believed.
const SHORT_LIFE: Duration = Duration::from_mins(5);
const LONGEST_LIFE: Duration = Duration::from_hours(48);

pub(super) struct ManagedIdentity {
    url: Url,
    client_id: Option<String>,
    /// What App Service and Container Apps ask for as proof that the caller is the app.
    identity_header: Option<Secret>,
    arc_key_folder: PathBuf,
}

impl ManagedIdentity {
    pub fn new(settings: &Settings, client_id: Option<String>) -> Result<Self, Error> {
        let own = settings.text("msi_endpoint");
        // Only Arc's agent sets both variables.
        let arc = settings.text("IMDS_ENDPOINT").and(settings.text("IDENTITY_ENDPOINT"));
        let endpoint = own.or(arc).unwrap_or(VIRTUAL_MACHINE_ENDPOINT);
        let url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            let source = if own.is_some() { "msi_endpoint" } else { "IDENTITY_ENDPOINT" };
            Error::Setup(format!("{source} is not an HTTP or HTTPS URL"))
        })?;
        let is_arc = arc == Some(endpoint) || url.port() == Some(ARC_PORT);
        let usual_version = if is_arc { ARC_API_VERSION } else { DEFAULT_API_VERSION };
        url.query_pairs_mut()
            .append_pair("api-version", settings.text("msi_api_version").unwrap_or(usual_version))
            .extend_pairs(client_id.iter().map(|id| ("client_id", id)));
        Ok(Self {
            url,
            client_id,
            identity_header: own.and(settings.secret("IDENTITY_HEADER")).cloned(),
            arc_key_folder: settings.arc_key_folder.clone(),
        })
    }

    pub async fn token(&self, http: &Http, scope: &str) -> Result<AccessToken, Error> {
        let mut reply = http.send(self.request(http, scope)).await?;
        let arc_key = self.arc_key(&reply)?;
        if let Some(key) = &arc_key {
            http.redactor.learn(key);
            let proof = format!("Basic {}", key.expose());
            reply = http.send(self.request(http, scope).header("authorization", proof)).await?;
        }
        if !reply.is_success() {
            return Err(Error::IdentityRefused(Box::new(reply.token_error())));
        }
        let answer = reply.object()?;
        // An agent that does not know client_id ignores it, which would change who acts.
        let is_confirmed = |id: &String| {
            answer["client_id"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(id))
        };
        if arc_key.is_some() && !self.client_id.as_ref().is_none_or(is_confirmed) {
            return Err(Error::Setup(
                "the Arc agent did not confirm the identity that client_id names. To sign in as \
                 the server itself, unset client_id and ARM_CLIENT_ID."
                    .to_owned(),
            ));
        }
        let token = answer["access_token"].as_str().unwrap_or_default().to_owned();
        Ok(AccessToken::new(token, expiry(&answer).into()))
    }

    fn request(&self, http: &Http, scope: &str) -> RequestBuilder {
        let resource = scope.strip_suffix("/.default").unwrap_or(scope);
        let request = http
            .request(Method::GET, self.url.clone())
            .query(&[("resource", resource)])
            .header("metadata", "true");
        let Some(header) = &self.identity_header else { return request };
        http.redactor.learn(header);
        request.header("x-identity-header", header.expose())
    }

    /// The key that an Arc agent's challenge asks for. Reading it proves that we may use the
    /// identity. Any other file is refused, or an endpoint could have us send it anything.
    fn arc_key(&self, reply: &Reply) -> Result<Option<Secret>, Error> {
        let challenge = reply.header("www-authenticate").filter(|_| reply.status == 401);
        let path = match challenge.and_then(|header| header.split_once('=')) {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("Basic realm") => {
                path.trim_matches('"')
            }
            _ => return Ok(None),
        };
        let folder = self.arc_key_folder.display();
        if Path::new(path).parent() != Some(&self.arc_key_folder)
            || Path::new(path).extension() != Some(OsStr::new("key"))
        {
            let problem = format!("the challenge names no .key file in {folder}");
            return Err(reply.unexpected(&problem));
        }
        match (NamedFile { setting: "the Arc agent's challenge", path }).text() {
            Ok(key) if key.len() <= LONGEST_ARC_KEY => Ok(Some(Secret::new(key))),
            Ok(_) => Err(reply.unexpected("the challenge names a file too large to be a key")),
            Err(_) => Err(Error::Setup(format!(
                "the Arc agent's key in {folder} cannot be read. Run as a member of the group \
                 himds, or on Windows of Hybrid agent extension applications."
            ))),
        }
    }
}

/// Hosts differ in how they give it, and in whether it is a number or a text.
fn expiry(answer: &Value) -> SystemTime {
    let now = SystemTime::now();
    let after = |start: SystemTime, field: &str| {
        let seconds = answer[field].as_u64().or_else(|| answer[field].as_str()?.parse().ok())?;
        start.checked_add(Duration::from_secs(seconds))
    };
    let stated = after(SystemTime::UNIX_EPOCH, "expires_on").or_else(|| after(now, "expires_in"));
    stated.unwrap_or(now + SHORT_LIFE).min(now + LONGEST_LIFE)
}
