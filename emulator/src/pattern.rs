use serde::{Deserialize, Serialize};

/// Matches a whole text without regard to case, where `*` stands for anything.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "String")]
pub struct Pattern(String);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(text.to_lowercase())
    }
}

impl Default for Pattern {
    fn default() -> Self {
        Self("*".into())
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let Some((first, others)) = self.0.split_once('*') else {
            return text == self.0;
        };
        let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
        let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        between.is_some_and(|between| {
            middle
                .split('*')
                .try_fold(between, |rest, part| Some(rest.split_once(part)?.1))
                .is_some()
        })
    }

    pub fn has_slash(&self) -> bool {
        self.0.contains('/')
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex_lite::Regex;

    use super::Pattern;

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn agrees_with_a_regular_expression(pattern in "[aB/*]{0,6}", text in "[Ab/]{0,6}") {
            let expected = Regex::new(&format!("(?i)^{}$", pattern.replace('*', ".*")))?;
            prop_assert_eq!(Pattern::from(pattern).matches(&text), expected.is_match(&text));
        }
    }
}
