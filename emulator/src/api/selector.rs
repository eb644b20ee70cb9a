//! Kubernetes labels and the text form of label selectors.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

fn is_word(text: &str, inner: &[char]) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(&c))
        && !text.is_empty()
        && text.trim_matches(inner) == text
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, &['-', '_', '.']))
}

pub fn is_label_key(text: &str) -> bool {
    let is_domain = |prefix: &str| {
        prefix.len() <= 253
            && prefix == prefix.to_lowercase()
            && prefix.split('.').all(|part| is_word(part, &['-']))
    };
    let (prefix, name) =
        text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_domain) && !name.is_empty() && is_label_value(name)
}

/// One requirement and the comma after it.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) ^\s*
          (?: !\s* (?<absent>[\w./-]+)
            | (?<key>[\w./-]+)
              (?: \s* (?<sign>==|=|!=) \s* (?<value>[\w.-]*)
                | \s+ (?<set>in|notin) \s* \( (?<values>[^()]*) \) )? )
          \s* (?: (?<comma>,) | $ )",
    )
    .expect("the pattern is a constant")
});

#[derive(Debug)]
struct Requirement {
    key: String,
    /// `None` asks only that the label exists.
    values: Option<Vec<String>>,
    negated: bool,
    is_equality: bool,
}

#[derive(Debug)]
pub struct Selector(Vec<Requirement>);

impl Selector {
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut requirements = Vec::new();
        let mut expects_more = !text.trim().is_empty();
        while expects_more {
            let found = REQUIREMENT.captures(text)?;
            let part = |name| found.name(name).map(|part| part.as_str());
            let operator = part("sign").or(part("set"));
            let values = part("value").or(part("values"));
            let requirement = Requirement {
                key: part("key").or(part("absent"))?.into(),
                values: values
                    .map(|list| list.split(',').map(|value| value.trim().into()).collect()),
                negated: part("absent").is_some() || matches!(operator, Some("!=" | "notin")),
                is_equality: operator == Some("="),
            };
            let mut values = requirement.values.iter().flatten();
            if !is_label_key(&requirement.key) || !values.all(|value| is_label_value(value)) {
                return None;
            }
            requirements.push(requirement);
            expects_more = part("comma").is_some();
            text = text.get(found.get(0)?.end()..)?;
        }
        Some(Self(requirements))
    }

    /// Whether a member, as ARM stores it, meets every requirement.
    pub fn matches(&self, member: &Value) -> bool {
        let labels = &member["properties"]["labels"];
        self.0.iter().all(|Requirement { key, values, negated, .. }| {
            let is_listed =
                |label| values.as_ref().is_none_or(|values| values.iter().any(|v| v == label));
            labels[key].as_str().is_some_and(is_listed) != *negated
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_only_equalities(&self) -> bool {
        self.0.iter().all(|requirement| requirement.is_equality)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::Selector;

    fn selects(selector: &str, env: &str) -> bool {
        let member = json!({ "properties": { "labels": { "env": env, "a.io/tier": "gold" } } });
        Selector::parse(selector).unwrap().matches(&member)
    }

    #[test]
    fn follows_kubernetes() {
        for yes in [
            "",
            "env",
            "env == dev",
            "env in (qa, dev),!zone",
            "zone!=a",
            "zone notin (a)",
            "a.io/tier=gold",
        ] {
            assert!(selects(yes, "dev"), "{yes}");
        }
        for no in ["zone", "!env", "env=", "env=Dev", "env=dev, zone in (a)", "env notin (dev)"] {
            assert!(!selects(no, "dev"), "{no}");
        }
        for malformed in
            ["env=dev,", ",", "env in dev", "env in (a", "=a", "!env=a", "env=-a", "a b", "a/b/c"]
        {
            assert!(Selector::parse(malformed).is_none(), "{malformed}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn notin_is_the_opposite_of_in(
            key in "env|zone",
            list in "[ab](, ?[abc]){0,2}",
            env in "[abc]",
        ) {
            let (within, outside) = (format!("{key} in ({list})"), format!("{key} notin ({list})"));
            prop_assert_eq!(selects(&within, &env), key == "env" && list.contains(&env));
            prop_assert_ne!(selects(&within, &env), selects(&outside, &env));
        }
    }
}
