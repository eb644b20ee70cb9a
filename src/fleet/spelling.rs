//! Suggestions for a word that is nearly right.

/// No name or keyword is longer, and the distance costs the product of two lengths.
const LONGEST_WORD: usize = 320;

/// The candidate that `word` is most likely a typo of, if any is close enough.
///
/// Letter case is free, and one slip is allowed for every three letters, up to three.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.trim().to_lowercase();
    let length = word.chars().count();
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let allowed = (length.max(candidate.chars().count()) / 3).min(3);
            let slips = strsim::osa_distance(&word, &candidate.to_lowercase());
            (slips <= allowed).then_some((slips, candidate))
        })
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}

/// The start of `text`, for a message about input that may be of any length.
pub(super) fn excerpt(text: &str) -> String {
    start_of(text, 80)
}

/// At most so many characters of `text`, with a mark where it was cut.
pub fn start_of(text: &str, characters: usize) -> String {
    let mut shown: String = text.chars().take(characters).collect();
    if shown.len() < text.len() {
        shown.push_str("...");
    }
    shown
}

/// `text` as a string in HCL, so that it can be copied from a message. Rust's own quoting escapes
/// the marks of many scripts, in a form that HCL does not read.
pub fn quoted(text: &str) -> String {
    as_hcl(&text.into())
}

/// JSON is HCL, once nothing in it starts a template.
pub fn as_hcl(value: &serde_json::Value) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    #[test]
    fn suggests_only_for_a_plausible_typo() {
        let groups = ["canary", "prod", "prod-eu", "qa"];
        assert_eq!(nearest("canery", groups), Some("canary"));
        assert_eq!(nearest("PROD", groups), Some("prod"));
        assert_eq!(nearest("prdo", groups), Some("prod"));
        assert_eq!(nearest("prod-us", groups), Some("prod-eu"));
        for unrelated in ["staging", "eu", "", &"canary".repeat(100)] {
            assert_eq!(nearest(unrelated, groups), None, "{unrelated}");
        }
    }

    #[test]
    fn a_quoted_text_keeps_its_letters_and_starts_no_template() {
        assert_eq!(quoted("परिवर्तन \"${x}\"\u{1b}"), r#""परिवर्तन \"$${x}\"\u001b""#);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn one_dropped_letter_is_found(word in "[a-z]{3,20}", at: prop::sample::Index) {
            let mut typo = word.clone();
            typo.remove(at.index(word.len()));
            prop_assert_eq!(nearest(&typo, ["0123456789", &word]), Some(word.as_str()));
        }
    }
}
