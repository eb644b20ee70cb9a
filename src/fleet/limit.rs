//! A stage's or a group's limit on concurrent upgrades or on failures.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::spelling::excerpt;

/// The service reports a resolved limit as a 32-bit signed integer.
const MOST_FAILURES: u32 = i32::MAX.unsigned_abs();

/// A number of clusters, or a share of them. It displays in the one form that ARM takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Count(u32),
    Percent(u32),
}

/// Why text is not a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error(
        "{0:?} is not a valid concurrency: use a whole number from 1 to {most}, or a whole \
         percentage from 1% to 100%.",
        most = Limit::MOST_CONCURRENT
    )]
    Concurrency(String),
    #[error(
        "{0:?} is not a valid number of failures: use a whole number from 0 to {MOST_FAILURES}, \
         or a whole percentage from 0% to 100%."
    )]
    Failures(String),
}

impl Limit {
    /// The most clusters that the service upgrades at once in a stage.
    pub const MOST_CONCURRENT: u32 = 50;
    /// What a stage's `max_concurrency` is when it is left out.
    pub const DEFAULT_STAGE_CONCURRENCY: Self = Self::Count(Self::MOST_CONCURRENT);
    /// What a group's `max_concurrency` is when it is left out.
    pub const DEFAULT_GROUP_CONCURRENCY: Self = Self::Count(1);
    /// What `max_allowed_failures` is when it is left out.
    pub const DEFAULT_FAILURES: Self = Self::Count(0);

    /// Reads a `max_concurrency`.
    pub fn concurrency(text: &str) -> Result<Self, LimitError> {
        Self::parse(text, 1..=Self::MOST_CONCURRENT)
            .ok_or_else(|| LimitError::Concurrency(excerpt(text)))
    }

    /// Reads a `max_allowed_failures`.
    pub fn failures(text: &str) -> Result<Self, LimitError> {
        Self::parse(text, 0..=MOST_FAILURES).ok_or_else(|| LimitError::Failures(excerpt(text)))
    }

    /// How many of `members` it comes to. A share rounds down, but never to nothing.
    pub fn resolve(self, members: usize) -> u64 {
        (self.hundredths(members) / 100).max(1)
    }

    /// How many of `members` may upgrade at once.
    pub fn resolve_concurrency(self, members: usize) -> u64 {
        self.resolve(members).min(Self::MOST_CONCURRENT.into())
    }

    fn hundredths(self, members: usize) -> u64 {
        match self {
            Self::Count(count) => u64::from(count) * 100,
            Self::Percent(percent) => u64::from(percent).saturating_mul(members as u64),
        }
    }

    fn parse(text: &str, counts: RangeInclusive<u32>) -> Option<Self> {
        let text = text.trim();
        match text.strip_suffix('%') {
            Some(share) => whole_number(share, *counts.start()..=100).map(Self::Percent),
            None => whole_number(text, counts).map(Self::Count),
        }
    }
}

fn whole_number(text: &str, allowed: RangeInclusive<u32>) -> Option<u32> {
    let text = text.trim_end();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let number = whole.parse().ok()?;
    (fraction.bytes().all(|digit| digit == b'0') && allowed.contains(&number)).then_some(number)
}

/// Reads a limit that the service has stored, whatever its kind.
impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        Self::failures(text)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    #[test]
    fn loose_spellings_come_out_clean() {
        for (written, clean) in [(" 3", "3"), ("03", "3"), ("3.0", "3"), ("25 %\n", "25%")] {
            assert_eq!(Limit::concurrency(written).unwrap().to_string(), clean);
        }
    }

    #[test]
    fn each_kind_has_its_range() {
        for text in ["0", "0%", "51", "101%", "-1", "2.5", "12.5%", "", "%", "5%%", "three"] {
            assert!(Limit::concurrency(text).is_err(), "{text}");
        }
        assert_eq!(Limit::failures("0"), Ok(Limit::Count(0)));
        assert_eq!(Limit::failures("0%"), Ok(Limit::Percent(0)));
        assert_eq!(Limit::failures("51"), Ok(Limit::Count(51)));
        assert!(Limit::failures("2147483648").is_err() && Limit::failures("101%").is_err());
    }

    #[test]
    fn resolves_as_the_service_does() {
        assert_eq!(Limit::Count(7).resolve_concurrency(1), 7);
        assert_eq!(Limit::Percent(100).resolve_concurrency(0), 1);
        assert_eq!(Limit::Percent(50).resolve_concurrency(1), 1);
        assert_eq!(Limit::Percent(25).resolve_concurrency(11), 2);
        assert_eq!(Limit::Percent(100).resolve_concurrency(1000), 50);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn whatever_parses_displays_in_arms_form(text in " ?[-+]?[0-9]{0,3}(\\.[05])? ?%?") {
            if let Ok(limit) = Limit::concurrency(&text) {
                let shown = limit.to_string();
                prop_assert!(shown.starts_with(|first| matches!(first, '1'..='9')));
                prop_assert!(shown.trim_end_matches('%').bytes().all(|c| c.is_ascii_digit()));
                prop_assert_eq!(Limit::concurrency(&shown), Ok(limit));
            }
        }
    }
}
