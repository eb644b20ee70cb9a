//! Living with an `api_version` that shows only a part of what the service stores.

use serde_json::Value as Json;

use super::{Azure, Session};
use crate::arm::{Client, Error, ResourceId, is_api_version};
use crate::plugin::{Diagnostic, Path};
use crate::provider::schema::Api;

/// An object as the newest API version shows it.
pub struct Whole {
    pub body: Json,
    /// The client that read it. Only a write with this one is sure to keep all of `body`.
    pub arm: Client,
}

impl Session {
    /// The generation in use. While `api_version` is unknown, nothing can be said to be too new.
    pub fn api(&self) -> Api {
        self.api_version.as_deref().map_or(Api::Preview, Api::of_version)
    }

    /// The error for using `what`, which came with `since`, if the API version lacks it. For an
    /// older preview that is not sure, and this is a warning.
    pub fn too_new(&self, what: &str, since: Api, path: Path) -> Option<Diagnostic> {
        let in_use = self.api_version.as_deref().filter(|_| since > self.api())?;
        let fix = set_api_version(since);
        let diagnostic = if in_use.ends_with("-preview") {
            let detail = format!("{what} may be newer than the API version {in_use}. {fix}");
            Diagnostic::warning("A newer API version may be needed", detail)
        } else if since == Api::Preview {
            let detail = format!("{what} exists only in preview API versions. {fix}");
            Diagnostic::error("A preview API version is needed", detail)
        } else {
            let detail = format!("The API version {in_use} does not have {what}. {fix}");
            Diagnostic::error("A newer API version is needed", detail)
        };
        Some(diagnostic.at(path))
    }
}

/// The sentence that tells users how to get a generation.
pub fn set_api_version(api: Api) -> String {
    let version = api.version();
    format!("Set api_version = \"{version}\" in the provider block, or set AKSFLEET_API_VERSION.")
}

impl Azure<'_> {
    /// The configured client, or one on a newer version if that lacks `api`.
    pub fn at_least(&self, api: Api) -> Client {
        match Api::of_version(self.arm.settings().api_version()) >= api {
            true => self.arm.clone(),
            false => self.arm.with_api_version(api.version()),
        }
    }

    /// Reads an object with all that any API version has stored in it. `None` if it is gone.
    ///
    /// A cloud may lack the newest version that we know, and a preview is retired in time. ARM's
    /// refusal then lists the versions that it has, and the newest of those shows everything.
    pub async fn read_whole(&self, id: &ResourceId) -> Result<Option<Whole>, Error> {
        let mut arm = self.at_least(Api::Preview);
        let mut read = arm.get_opt(id, &self.deadline).await;
        if let Some(refusal) =
            read.as_ref().err().filter(|it| it.is_unserved()).and_then(Error::api)
        {
            let own = self.arm.settings().api_version();
            let words = refusal.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            let served = words.filter(|it| is_api_version(it) && *it != Api::Preview.version());
            arm = self.arm.with_api_version(served.fold(own, Ord::max));
            read = arm.get_opt(id, &self.deadline).await;
        }
        Ok(read?.map(|body| Whole { body, arm }))
    }
}
