//! General kinds of text.

use std::ops::RangeInclusive;

use regex_lite::Regex;

use super::{Format, refusal};
use crate::fleet::spelling;

pub struct AnyText;

impl Format for AnyText {
    fn rule(&self) -> Option<String> {
        None
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }
}

/// Any text of so many characters.
pub struct Length(pub RangeInclusive<usize>);

impl Format for Length {
    fn rule(&self) -> Option<String> {
        Some(format!("{} to {} characters long", self.0.start(), self.0.end()))
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let fits = self.0.contains(&text.chars().count());
        if fits { Ok(text.to_owned()) } else { Err(refusal(self, text)) }
    }
}

/// One of some words, in any letter case.
pub struct OneOf(pub &'static [&'static str]);

impl Format for OneOf {
    fn rule(&self) -> Option<String> {
        let words: Vec<_> = self.0.iter().map(|word| format!("`{word}`")).collect();
        Some(match words.split_last()? {
            (only, []) => only.clone(),
            (last, rest) => format!("{} or {last}", rest.join(", ")),
        })
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let fold = |word: &str| word.replace(' ', "").to_lowercase();
        if let Some(word) = self.0.iter().find(|word| fold(word) == fold(text)) {
            return Ok((*word).to_owned());
        }
        Err(match spelling::nearest(text, self.0.iter().copied()) {
            Some(word) => format!("{} Did you mean {word:?}?", refusal(self, text)),
            None => refusal(self, text),
        })
    }
}

/// Text that a regular expression matches whole.
pub struct Pattern {
    pub regex: &'static str,
    pub rule: &'static str,
}

impl Format for Pattern {
    fn rule(&self) -> Option<String> {
        Some(self.rule.to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let regex =
            Regex::new(&format!("^(?:{})$", self.regex)).map_err(|error| error.to_string())?;
        if regex.is_match(text) { Ok(text.to_owned()) } else { Err(refusal(self, text)) }
    }
}

/// Text that a function checks and respells.
pub struct Parsed {
    pub rule: &'static str,
    pub clean: fn(&str) -> Result<String, String>,
}

impl Format for Parsed {
    fn rule(&self) -> Option<String> {
        Some(self.rule.to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        (self.clean)(text)
    }
}

/// Another format, in which letter case means nothing.
pub struct AnyCase<F>(pub F);

impl<F: Format> Format for AnyCase<F> {
    fn rule(&self) -> Option<String> {
        self.0.rule()
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        self.0.clean(text)
    }

    fn same(&self, one: &str, other: &str) -> bool {
        one.to_lowercase() == other.to_lowercase()
    }
}

/// Another format, or the empty text.
pub struct OrEmpty<F>(pub F);

impl<F: Format> Format for OrEmpty<F> {
    fn rule(&self) -> Option<String> {
        self.0.rule()
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        if text.is_empty() { Ok(String::new()) } else { self.0.clean(text) }
    }
}
