//! What an upgrade asks for, and the targets of its runs.

use serde::{Deserialize, Serialize};

use crate::fleet::Version;

/// One pass over a fleet. Its runs go by hops: a version, or `None` for node images or a release.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub version: Option<Version>,
    pub revision: Option<String>,
    pub control_plane_only: bool,
    /// Set if it is for a placement's objects, and not for the clusters themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub placement: String,
    /// Whether it is of the snapshot that its revision had, and not of the objects as they are.
    pub is_rollback: bool,
}

impl Request {
    pub fn of_release(placement: &str, revision: &str, is_rollback: bool) -> Self {
        let release = Some(Release { placement: placement.to_owned(), is_rollback });
        Self { revision: Some(revision.to_owned()), release, ..Self::default() }
    }

    pub fn is_rollback(&self) -> bool {
        self.release.as_ref().is_some_and(|it| it.is_rollback)
    }

    /// `VERSION`, `VERSION/REVISION` or `REVISION`.
    pub fn target(&self, hop: Option<Version>) -> String {
        let parts = hop.map(|version| version.to_string()).into_iter().chain(self.revision.clone());
        parts.collect::<Vec<_>>().join("/")
    }

    /// The target of its last hop.
    pub fn last_target(&self) -> String {
        self.target(self.version)
    }

    /// The requests for a version whose last hop has this clean target.
    pub fn with_target(target: &str) -> [Self; 2] {
        let (version, revision) =
            target.split_once('/').map_or((target, None), |it| (it.0, Some(it.1)));
        [false, true].map(|control_plane_only| Self {
            version: version.parse().ok(),
            revision: revision.map(str::to_owned),
            control_plane_only,
            release: None,
        })
    }

    /// The `type` of its runs' upgrade.
    pub fn kind(&self) -> &'static str {
        match (self.version, self.control_plane_only) {
            _ if self.is_rollback() => "Rollback",
            _ if self.release.is_some() => "Release",
            (None, _) => "NodeImageOnly",
            (Some(_), true) => "ControlPlaneOnly",
            (Some(_), false) => "Full",
        }
    }

    /// The form in which two requests are compared.
    pub fn key(&self) -> String {
        let placement = self.release.as_ref().map(|it| format!("{} ", it.placement));
        format!(
            "{}{} {}",
            placement.unwrap_or_default(),
            self.kind(),
            self.last_target().to_lowercase()
        )
    }
}

/// A revision in another letter case is no new request.
impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

/// A target in the form in which two are compared.
pub fn clean_target(text: &str) -> String {
    let clean =
        |part: &str| part.parse().map_or(part.trim().to_lowercase(), |it: Version| it.to_string());
    match text.split_once('/') {
        Some((version, revision)) => {
            format!("{}/{}", clean(version), revision.trim().to_lowercase())
        }
        None => clean(text),
    }
}
