//! Enums that users spell as one of a few words.

use super::spelling::{excerpt, nearest};

/// An enum whose values are written as fixed words.
pub trait Keyword: Copy + 'static {
    /// Every value, in the order that messages list them.
    const ALL: &[Self];

    /// The spelling that the service uses.
    fn as_str(self) -> &'static str;

    /// Reads a word in any letter case.
    fn parse(text: &str) -> Result<Self, KeywordError> {
        let found = Self::ALL.iter().find(|value| value.as_str().eq_ignore_ascii_case(text.trim()));
        found.copied().ok_or_else(|| {
            let allowed: Vec<_> = Self::ALL.iter().map(|value| value.as_str()).collect();
            let suggestion = nearest(text, allowed.iter().copied());
            KeywordError { text: excerpt(text), allowed, suggestion }
        })
    }
}

/// A word that is none of those allowed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{text:?} is not allowed here: use one of {}.{}",
    allowed.join(", "),
    suggestion.map(|word| format!(" Did you mean {word:?}?")).unwrap_or_default()
)]
pub struct KeywordError {
    text: String,
    allowed: Vec<&'static str>,
    suggestion: Option<&'static str>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::placement::PlacementType;

    #[test]
    fn reads_any_case_and_suggests_the_nearest_word() {
        assert_eq!(PlacementType::parse(" pickall"), Ok(PlacementType::PickAll));
        assert_eq!(
            PlacementType::parse("PickFix").unwrap_err().to_string(),
            r#""PickFix" is not allowed here: use one of PickAll, PickFixed, PickN. Did you mean "PickFixed"?"#
        );
    }
}
