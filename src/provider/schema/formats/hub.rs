//! The names, kinds, paths and values that objects on a hub are written with.

use serde_json::Value as Json;

use super::{Format, Parsed, Pattern, refusal};
use crate::fleet::labels;

/// The name of a placement or an override, with at most so many characters.
pub struct ObjectName(pub usize);

impl Format for ObjectName {
    fn rule(&self) -> Option<String> {
        Some(format!(
            "1 to {} lower-case letters, digits, hyphens or dots, with a letter or digit at each \
             end and beside each dot",
            self.0
        ))
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let is_valid = text.len() <= self.0 && labels::is_dns_name(text);
        if is_valid { Ok(text.to_owned()) } else { Err(refusal(self, text)) }
    }
}

/// Each kind has its own rule for names, and this is what they all keep to.
pub const ANY_OBJECT_NAME: Parsed = Parsed {
    rule: "1 to 253 characters, with no `/` or `%`, and no space at either end",
    clean: |text| {
        let is_valid =
            (1..=253).contains(&text.len()) && !text.contains(['/', '%']) && text.trim() == text;
        if is_valid { Ok(text.to_owned()) } else { Err(refusal(&ANY_OBJECT_NAME, text)) }
    },
};

pub const API_VERSION_TEXT: Parsed = Parsed {
    rule: "a version with an optional group, such as `v1` or `apps/v1`",
    clean: |text| {
        let lower = text.trim().to_lowercase();
        let parts: Vec<_> = lower.splitn(3, '/').collect();
        let is_version = |part: &str| part.starts_with(char::is_alphabetic) && !part.contains('.');
        let is_valid = matches!(parts[..], [.., version] if parts.len() <= 2 && is_version(version))
            && parts.iter().all(|part| labels::is_dns_name(part));
        if is_valid { Ok(lower) } else { Err(refusal(&API_VERSION_TEXT, text)) }
    },
};

pub const KIND_NAME: Pattern = Pattern {
    regex: "[A-Z][A-Za-z0-9-]{0,62}",
    rule: "a kind as a manifest spells it, with a capital first, such as `ConfigMap`",
};

pub const COUNT_OR_PERCENTAGE: Parsed = Parsed {
    rule: "a whole number from 0, or `0%` to `100%`",
    clean: |text| {
        let (number, unit, most) = match text.trim().strip_suffix('%') {
            Some(number) => (number, "%", 100),
            None => (text, "", i32::MAX),
        };
        match number.trim().parse() {
            Ok(number) if (0..=most).contains(&number) => Ok(format!("{number}{unit}")),
            _ => Err(refusal(&COUNT_OR_PERCENTAGE, text)),
        }
    },
};

pub const PROPERTY_NAME: Parsed = Parsed {
    rule: "a property's name, in which `resources.kubernetes-fleet.io/` is followed by `total-`, \
           `allocatable-` or `available-` and a resource",
    clean: |text| {
        let is_name = |part: &str| labels::check_key(part).is_ok();
        let is_valid = match text.split_once('/') {
            _ if text.len() > LONGEST_PATH => false,
            Some(("resources.kubernetes-fleet.io", usage)) => {
                let kind = usage.split_once('-').map(|(kind, _)| kind);
                is_name(text) && matches!(kind, Some("total" | "allocatable" | "available"))
            }
            Some((first, rest)) => {
                (labels::is_dns_name(first) || is_name(first)) && rest.split('/').all(is_name)
            }
            None => is_name(text),
        };
        if is_valid { Ok(text.to_owned()) } else { Err(refusal(&PROPERTY_NAME, text)) }
    },
};

const LONGEST_PATH: usize = 512;

pub const PATCH_PATH: Parsed = Parsed {
    rule: "a JSON pointer of at most 512 bytes with no empty part, in which `~1` stands for a `/` \
           in a key. It may not lie under `/kind`, `/apiVersion` or `/status`, nor under \
           `/metadata` other than its `labels` and `annotations`",
    clean: |text| {
        let parts: Vec<_> = text.split('/').take(LONGEST_PATH + 1).collect();
        let is_valid = match parts[..] {
            _ if text.len() > LONGEST_PATH || text.trim() != text => false,
            ["", "metadata", "labels" | "annotations", ..] => true,
            ["", "kind" | "apiVersion" | "status" | "metadata", ..] => false,
            ["", _, ..] => true,
            _ => false,
        } && parts[1..].iter().all(|part| !part.trim().is_empty());
        if is_valid { Ok(text.to_owned()) } else { Err(refusal(&PATCH_PATH, text)) }
    },
};

/// Any JSON but null, which the hub would drop. It is compared by meaning.
pub struct JsonText;

impl JsonText {
    /// A whole object on a hub may not be much larger.
    const LONGEST: usize = 1024 * 1024;
}

impl Format for JsonText {
    fn rule(&self) -> Option<String> {
        Some("JSON of at most 1 MiB other than `null`, as `jsonencode` writes it".to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let parsed = (text.len() <= Self::LONGEST).then(|| text.parse::<Json>().ok()).flatten();
        // It may be a secret, so it is not repeated.
        let why =
            "This is not JSON of at most 1 MiB other than null. Wrap the value in jsonencode().";
        let mut json = parsed.filter(|it| !it.is_null()).ok_or(why)?;
        json.sort_all_objects();
        drop_empty_fractions(&mut json);
        Ok(json.to_string())
    }
}

/// The hub stores `2.0` as `2`.
fn drop_empty_fractions(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(drop_empty_fractions),
        Json::Object(entries) => entries.values_mut().for_each(drop_empty_fractions),
        Json::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(|it| it.to_string().parse::<i64>().ok()) {
                *json = whole.into();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    fn assert_takes_only(format: impl Format, good: &[&str], bad: &[&str]) {
        good.iter().for_each(|text| assert_eq!(format.clean(text).as_deref(), Ok(*text)));
        bad.iter().for_each(|text| assert!(format.clean(text).is_err(), "{text:?}"));
    }

    #[test]
    fn names_and_paths_follow_the_hubs_rules() {
        assert_takes_only(ObjectName(5), &["a.b-c"], &["", "abcdef", "A", "a..b", "a/b", ".."]);
        assert_takes_only(
            API_VERSION_TEXT,
            &["v1", "a.io/v1beta1"],
            &["", "/v1", "a/b/v1", "a.io", "a/../v1"],
        );
        assert_takes_only(
            PROPERTY_NAME,
            &["cost", "a.io/b/C", "resources.kubernetes-fleet.io/total-ephemeral-storage"],
            &["", "a b", "a//b", "resources.kubernetes-fleet.io/free-cpu"],
        );
        assert_takes_only(
            PATCH_PATH,
            &["/spec/a/0", "/metadata/labels", "/metadata/annotations/a~1b", "/kinds"],
            &[
                "",
                "/",
                "spec",
                "/spec/",
                "/a/ /b",
                "/kind",
                "/status/a",
                "/metadata",
                "/metadata/name",
            ],
        );
    }

    #[test]
    fn spellings_of_one_value_are_the_same() {
        assert!(JsonText.same(r#"{"b": [2.0], "a": 1e2}"#, "{\"a\":100,\"b\":[2]}\n"));
        assert!(!JsonText.same("2", r#""2""#) && !JsonText.same("2", "2.5"));
        assert_takes_only(JsonText, &[r#""""#, "false", "[null]"], &["", "null", "nginx:1.27"]);
        assert!(COUNT_OR_PERCENTAGE.same(" 05 %", "5%") && !COUNT_OR_PERCENTAGE.same("5", "5%"));
        assert_takes_only(COUNT_OR_PERCENTAGE, &["0", "100%"], &["-1", "101%", "1.5", "%"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_clean_text_is_its_own_clean_form(text in r"[/a-cV1.% é\[\]-]{0,8}") {
            for format in [&API_VERSION_TEXT as &dyn Format, &PATCH_PATH, &COUNT_OR_PERCENTAGE, &JsonText] {
                if let Ok(clean) = format.clean(&text) {
                    prop_assert_eq!(format.clean(&clean), Ok(clean));
                }
            }
        }
    }
}
