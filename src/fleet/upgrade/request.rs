//! What an upgrade asks for, and the targets and names of its runs.

use aws_lc_rs::digest::{SHA256, digest as sha};
use serde::{Deserialize, Serialize};

use crate::fleet::Version;
use crate::fleet::json::as_text;

/// The service's limit on a run's name.
const LONGEST_NAME: usize = 50;
/// How much of an upgrade's name its runs carry, which leaves room for a version.
const STEM: usize = 28;
const NAME_DIGITS: usize = 3;
const REQUEST_DIGITS: usize = 5;

/// One pass over a fleet. Its runs go by hops: a version, or `None` for node images.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    #[serde(with = "as_text")]
    pub version: Option<Version>,
    pub revision: Option<String>,
    pub control_plane_only: bool,
}

impl Request {
    /// `VERSION`, `VERSION/REVISION` or `REVISION`.
    pub fn target(&self, hop: Option<Version>) -> String {
        let parts = hop.map(|version| version.to_string()).into_iter().chain(self.revision.clone());
        parts.collect::<Vec<_>>().join("/")
    }

    /// The name of a hop's run. It is all that ties the run to this request once state is lost, so
    /// it must never change.
    pub fn run_name(&self, upgrade: &str, hop: Option<Version>) -> String {
        let target = self.target(hop).to_lowercase();
        let words = target.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut name = words.fold(stem(upgrade), |name, word| format!("{name}-{word}"));
        name.truncate(LONGEST_NAME - 1 - NAME_DIGITS - REQUEST_DIGITS);
        let digits = digest(upgrade, NAME_DIGITS)
            + &digest(&format!("{upgrade} {}", self.key()), REQUEST_DIGITS);
        format!("{}-{digits}", name.trim_end_matches('-'))
    }

    /// The target of a run of the upgrade with this name, as its own name spells it.
    pub fn spelled_target<'a>(upgrade: &str, run: &'a str) -> Option<&'a str> {
        let (words, digits) = run.strip_prefix(&stem(upgrade))?.rsplit_once('-')?;
        let is_own = digits.len() == NAME_DIGITS + REQUEST_DIGITS
            && digits.starts_with(&digest(upgrade, NAME_DIGITS));
        is_own.then(|| words.trim_start_matches('-'))
    }

    /// The `type` of its runs' upgrade.
    pub fn kind(&self) -> &'static str {
        match (self.version, self.control_plane_only) {
            (None, _) => "NodeImageOnly",
            (Some(_), true) => "ControlPlaneOnly",
            (Some(_), false) => "Full",
        }
    }

    fn key(&self) -> String {
        format!("{} {}", self.kind(), self.target(self.version).to_lowercase())
    }
}

/// A revision in another letter case is no new request.
impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

fn stem(upgrade: &str) -> String {
    String::from_iter(upgrade.chars().take(STEM)).trim_end_matches('-').to_owned()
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

/// The first hexadecimal digits of a text's SHA-256.
pub fn digest(text: &str, digits: usize) -> String {
    let hash = sha(&SHA256, text.as_bytes());
    let halves = hash.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]);
    halves.filter_map(|half| char::from_digit(half.into(), 16)).take(digits).collect()
}
