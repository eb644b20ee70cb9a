//! Labels, selectors, quantities, versions and limits, by the rules in [`crate::fleet`].

use std::fmt::Display;
use std::str::FromStr;

use super::{Format, Parsed};
use crate::fleet::{self, Limit, Selector, Version, labels};

pub const LABEL_KEY: Parsed =
    Parsed { rule: "a Kubernetes label key", clean: |key| unchanged(key, labels::check_key(key)) };

/// A key that users may set.
pub const OWN_LABEL_KEY: Parsed = Parsed {
    rule: "a Kubernetes label key outside `fleet.azure.com/`",
    clean: |key| match labels::is_service_label(key) {
        true => Err(format!("{key:?} is the service's to set, as is all of fleet.azure.com/.")),
        false => LABEL_KEY.clean(key),
    },
};

pub const LABEL_VALUE: Parsed = Parsed {
    rule: "a Kubernetes label value",
    clean: |value| unchanged(value, labels::check_value(value)),
};

pub const ANNOTATION_KEY: Parsed = Parsed {
    rule: "a Kubernetes annotation key",
    clean: |key| unchanged(key, labels::check_annotation_key(key)),
};

pub const KUBERNETES_VERSION: Parsed = Parsed {
    rule: "a Kubernetes version, such as `1.33.2` or `1.33`",
    clean: |text| respelled(text.parse::<Version>()),
};

pub const MINOR_VERSION: Parsed = Parsed {
    rule: "a minor version of Kubernetes, such as `1.33`",
    clean: |text| match text.parse::<Version>() {
        Ok(version) if version.patch().is_some() => {
            Err(format!("{text:?} names a patch. Write \"{}\".", version.without_patch()))
        }
        parsed => respelled(parsed),
    },
};

pub const CONCURRENCY: Parsed = Parsed {
    rule: "a whole number from 1 to 50, or `1%` to `100%`",
    clean: |text| respelled(Limit::concurrency(text)),
};

pub const FAILURE_LIMIT: Parsed = Parsed {
    rule: "a whole number from 0, or `0%` to `100%`",
    clean: |text| respelled(Limit::failures(text)),
};

/// A label selector in text form. Its operators are sent in lower case, and it is compared by
/// meaning.
pub struct SelectorText;

impl Format for SelectorText {
    fn rule(&self) -> Option<String> {
        Some("a Kubernetes label selector of 1 to 512 characters, such as `env=prod`".to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        respelled(text.parse::<Selector>())
    }

    fn same(&self, one: &str, other: &str) -> bool {
        parse_alike::<Selector>(one, other)
    }
}

/// A Kubernetes quantity. It is sent without spaces, and compared by amount.
pub struct Quantity;

impl Format for Quantity {
    fn rule(&self) -> Option<String> {
        Some("a Kubernetes quantity, such as `2`, `500m` or `1Gi`".to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        respelled(text.parse::<fleet::Quantity>())
    }

    fn same(&self, one: &str, other: &str) -> bool {
        parse_alike::<fleet::Quantity>(one, other)
    }
}

fn unchanged<T>(text: &str, verdict: Result<T, impl Display>) -> Result<String, String> {
    respelled(verdict.map(|_| text))
}

fn respelled(parsed: Result<impl Display, impl Display>) -> Result<String, String> {
    parsed.map(|value| value.to_string()).map_err(|error| error.to_string())
}

fn parse_alike<T: FromStr + PartialEq>(one: &str, other: &str) -> bool {
    one.parse::<T>().is_ok_and(|one| other.parse().is_ok_and(|other: T| one == other))
}
