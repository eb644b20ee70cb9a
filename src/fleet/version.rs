//! Kubernetes versions as AKS writes them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::spelling::excerpt;

/// A minor version (`1.33`) or a patch version (`1.33.2`). A minor sorts before its patches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    major: u64,
    minor: u64,
    patch: Option<u64>,
}

/// Why text is not a version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error(
        "{0:?} is not a Kubernetes version: write major.minor or major.minor.patch in quotes, such \
         as \"1.33\" or \"1.33.2\"."
    )]
    Malformed(String),
    /// HCL reads a bare `1.30` as the number 1.3, and AKS has no version that old.
    #[error(
        "\"1.{0}\" is not a version that AKS runs. If you meant 1.{0}0, put it in quotes: a number \
         loses its last zero."
    )]
    LostZero(u64),
}

impl Version {
    /// The third number, if there is one.
    pub fn patch(self) -> Option<u64> {
        self.patch
    }

    /// The minor version that this belongs to.
    pub fn without_patch(self) -> Self {
        Self { patch: None, ..self }
    }

    /// The minor version after this one's.
    pub fn next_minor(self) -> Self {
        Self { minor: self.minor.saturating_add(1), patch: None, ..self }
    }

    /// Whether `other` is this version or, when this is a minor version, one of its patches.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == other.without_patch()
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let trimmed = text.trim();
        let numbers: Option<Vec<u64>> = (trimmed.strip_prefix(['v', 'V']).unwrap_or(trimmed))
            .splitn(3, '.')
            .map(|part| part.parse().ok().filter(|_| !part.starts_with('+')))
            .collect();
        match numbers.as_deref() {
            Some(&[1, minor @ 1..=9]) => Err(VersionError::LostZero(minor)),
            Some(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Some(&[major, minor, patch]) => Ok(Self { major, minor, patch: Some(patch) }),
            _ => Err(VersionError::Malformed(excerpt(text))),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn reads_two_or_three_numbers() {
        assert_eq!(version(" v1.33.2\n").to_string(), "1.33.2");
        assert_eq!(version("1.30").patch(), None);
        assert!(version("1.33").includes(version("1.33.2")));
        assert!(!version("1.33.2").includes(version("1.33")));
        for text in ["", "1", "1.", "1.33.", "1.33.x", "1.33.2.1", "1.+3", "1.33.2-rc1", "latest"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
        assert_eq!("1.3".parse::<Version>(), Err(VersionError::LostZero(3)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn order_is_by_number_not_by_text(left in [0..12_u64, 0..12], right in [0..12_u64, 0..12]) {
            let [l, r] = [left, right].map(|[minor, patch]| version(&format!("1.{minor}.{patch}")));
            prop_assert_eq!(l.cmp(&r), left.cmp(&right));
            prop_assert_eq!(version(&l.to_string()), l);
        }
    }
}
