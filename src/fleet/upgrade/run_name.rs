//! The names of an upgrade's runs. They are all that ties a run to its request once state is lost,
//! so their form must never change.

use std::fmt;

use super::Request;
use crate::fleet::{Version, digest};

/// The service's limit on a run's name.
const LONGEST_NAME: usize = 50;
/// How much of an upgrade's name its runs carry, which leaves room for a version.
const STEM: usize = 28;
const NAME_DIGITS: usize = 3;
const REQUEST_DIGITS: usize = 5;
const DIGITS: usize = NAME_DIGITS + REQUEST_DIGITS;

/// `UPGRADE-TARGET-DIGITS`, and then `-SERIAL` if an earlier run has that name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunName {
    stem: String,
    /// The target's letters and numbers, each run of them after a hyphen. They may be cut short.
    words: String,
    /// Digests of the upgrade's name and of the request.
    digits: String,
    pub serial: u32,
}

impl RunName {
    pub fn new(upgrade: &str, request: &Request, hop: Option<Version>, serial: u32) -> Self {
        let digits = digest::of_text(upgrade, NAME_DIGITS)
            + &digest::of_text(&format!("{upgrade} {}", request.key()), REQUEST_DIGITS);
        let mut name = Self { stem: stem(upgrade), words: String::new(), digits, serial };
        name.words = name.spelled(&request.target(hop));
        name
    }

    /// `None` unless an upgrade of this name has made `run`.
    pub fn parse(upgrade: &str, run: &str) -> Option<Self> {
        let stem = stem(upgrade);
        let rest = run.strip_prefix(&stem).filter(|rest| rest.starts_with('-'))?;
        let (rest, serial) = match rest.rsplit_once('-')? {
            (_, last) if last.len() == DIGITS => (rest, 0),
            (rest, last) => (rest, last.parse().ok()?),
        };
        let (words, digits) = rest.rsplit_once('-')?;
        let is_own =
            digits.len() == DIGITS && digits.starts_with(&digest::of_text(upgrade, NAME_DIGITS));
        is_own.then(|| Self { stem, words: words.to_owned(), digits: digits.to_owned(), serial })
    }

    /// Whether both runs are of one request, under one name of the upgrade.
    pub fn has_request_of(&self, other: &Self) -> bool {
        self.digits == other.digits
    }

    /// Whether a run with this target could have this name.
    pub fn spells(&self, target: &str) -> bool {
        self.words == self.spelled(target)
    }

    /// The revision as far as the name spells it, for a run to this version.
    pub fn revision(&self, version: Option<Version>) -> Option<String> {
        let version = version.map(|it| self.spelled(&it.to_string())).unwrap_or_default();
        let revision = self.words.strip_prefix(&version).unwrap_or(&self.words);
        Some(revision.trim_start_matches('-').to_owned()).filter(|it| !it.is_empty())
    }

    fn spelled(&self, target: &str) -> String {
        let target = target.to_lowercase();
        let words = target.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut words: String = words.flat_map(|word| ["-", word]).collect();
        let taken = self.stem.len() + 1 + DIGITS + self.suffix().len();
        words.truncate(LONGEST_NAME.saturating_sub(taken));
        words.trim_end_matches('-').to_owned()
    }

    fn suffix(&self) -> String {
        if self.serial == 0 { String::new() } else { format!("-{}", self.serial) }
    }
}

impl fmt::Display for RunName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}-{}{}", self.stem, self.words, self.digits, self.suffix())
    }
}

fn stem(upgrade: &str) -> String {
    String::from_iter(upgrade.chars().take(STEM)).trim_end_matches('-').to_owned()
}
