//! Kubernetes labels: their syntax, and what is known of a member's.

use std::collections::BTreeMap;

use super::spelling::excerpt;

const SERVICE_PREFIX: &str = "fleet.azure.com/";
const LONGEST_NAME: usize = 63;
const LONGEST_PREFIX: usize = 253;

/// Why text cannot be the key or the value of a label.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    #[error(
        "{0:?} is not a valid key: after an optional prefix and one \"/\", it must have 1 to \
         {LONGEST_NAME} letters, digits, \"-\", \"_\" or \".\", and start and end with a letter \
         or digit."
    )]
    Name(String),
    #[error(
        "{0:?} is not a valid key: the prefix before \"/\" must be a lower-case DNS name of at \
         most {LONGEST_PREFIX} characters, such as example.com."
    )]
    Prefix(String),
    #[error(
        "{0:?} is not a valid value: it must be empty, or have at most {LONGEST_NAME} letters, \
         digits, \"-\", \"_\" or \".\", and start and end with a letter or digit."
    )]
    Value(String),
}

/// Checks the key of a label, a taint or a toleration.
pub fn check_key(key: &str) -> Result<(), LabelError> {
    check_qualified_name(key, is_dns_letter)
}

/// Checks the key of an annotation, whose prefix may be in any letter case.
pub fn check_annotation_key(key: &str) -> Result<(), LabelError> {
    check_qualified_name(key, |letter| letter.is_ascii_alphanumeric())
}

/// Checks the value of a label, a taint or a toleration.
pub fn check_value(value: &str) -> Result<(), LabelError> {
    if value.is_empty() || is_name(value) { Ok(()) } else { Err(LabelError::Value(excerpt(value))) }
}

/// Whether the service sets the label with this key by itself.
pub fn is_service_label(key: &str) -> bool {
    key.starts_with(SERVICE_PREFIX)
}

/// Whether `text` is a lower-case DNS name, as the names of most objects must be.
pub fn is_dns_name(text: &str) -> bool {
    is_dotted_name(text, is_dns_letter)
}

fn is_dns_letter(letter: char) -> bool {
    letter.is_ascii_lowercase() || letter.is_ascii_digit()
}

fn is_dotted_name(text: &str, is_letter: fn(char) -> bool) -> bool {
    text.len() <= LONGEST_PREFIX && text.split('.').all(|part| is_word(part, is_letter, "-"))
}

fn check_qualified_name(key: &str, is_prefix_letter: fn(char) -> bool) -> Result<(), LabelError> {
    let name = match key.split_once('/') {
        Some((prefix, name)) => {
            if !is_dotted_name(prefix, is_prefix_letter) {
                return Err(LabelError::Prefix(excerpt(key)));
            }
            name
        }
        None => key,
    };
    if is_name(name) { Ok(()) } else { Err(LabelError::Name(excerpt(key))) }
}

fn is_name(text: &str) -> bool {
    text.len() <= LONGEST_NAME && is_word(text, |letter| letter.is_ascii_alphanumeric(), "-_.")
}

/// Whether `text` is letters, with `punctuation` allowed anywhere but at its ends.
fn is_word(text: &str, is_letter: fn(char) -> bool, punctuation: &str) -> bool {
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text.chars().all(|c| is_letter(c) || punctuation.contains(c))
}

/// A member's labels, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    values: BTreeMap<String, String>,
    complete: bool,
}

/// What is known of one label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup<'a> {
    Value(&'a str),
    Absent,
    /// One of the service's own labels, when those were not given.
    Unknown,
}

impl Labels {
    /// Every label of a member, the service's own included.
    pub fn complete(values: BTreeMap<String, String>) -> Self {
        Self { values, complete: true }
    }

    /// The labels that a user sets. A service label that is not among them is unknown.
    pub fn without_service_labels(values: BTreeMap<String, String>) -> Self {
        Self { values, complete: false }
    }

    /// These labels once a user has set `own`. The service's stay as they are.
    pub fn with_own(&self, mut own: BTreeMap<String, String>) -> Self {
        own.extend(self.values.clone().into_iter().filter(|(key, _)| is_service_label(key)));
        Self { values: own, complete: self.complete }
    }

    pub fn values(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// Looks up one label.
    pub fn get(&self, key: &str) -> Lookup<'_> {
        match self.values.get(key) {
            Some(value) => Lookup::Value(value),
            None if !self.complete && is_service_label(key) => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex_lite::Regex;

    use super::*;
    use crate::fleet::testing::seeded;

    #[test]
    fn lengths_and_prefixes_follow_kubernetes() {
        let long = |length| "a".repeat(length);
        assert_eq!(check_key(&format!("{}/{}", long(253), long(63))), Ok(()));
        assert!(matches!(check_key(&format!("{}/a", long(254))), Err(LabelError::Prefix(_))));
        assert!(matches!(check_key(&long(64)), Err(LabelError::Name(_))));
        assert!(matches!(check_key("Example.com/a"), Err(LabelError::Prefix(_))));
        assert_eq!(check_annotation_key("Example.com/a"), Ok(()));
        assert_eq!(check_value(""), Ok(()));
        assert!(check_value(&long(64)).is_err() && check_value("two words").is_err());
    }

    #[test]
    fn only_the_services_labels_can_be_unknown() {
        let own = Labels::without_service_labels(BTreeMap::new());
        assert_eq!(own.get("fleet.azure.com/location"), Lookup::Unknown);
        assert_eq!(own.get("location"), Lookup::Absent);
        let all = Labels::complete(BTreeMap::new());
        assert_eq!(all.get("fleet.azure.com/location"), Lookup::Absent);
    }

    #[test]
    fn keys_agree_with_the_pattern_of_a_qualified_name() {
        let part = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
        let name = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?";
        let pattern = Regex::new(&format!(r"^({part}(\.{part})*/)?{name}$")).unwrap();
        proptest!(seeded(), |(key in "([a-z0-9Z.-]{0,5}/)?[a-fZ0-3_./é-]{0,4}")| {
            prop_assert_eq!(check_key(&key).is_ok(), pattern.is_match(&key));
        });
    }
}
