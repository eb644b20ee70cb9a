//! What reading an attribute gives.

use std::str::FromStr;

use crate::fleet::keyword::Keyword;
use crate::plugin::Value;

/// A typed value in one of Terraform's three states.
///
/// A value that cannot be parsed counts as unknown, never as null: validation reports it, and null
/// could mean "no selector".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maybe<T> {
    Null,
    Unknown,
    Known(T),
}

impl<T> Maybe<T> {
    pub(super) fn read<'a>(value: &'a Value, read: impl FnOnce(&'a Value) -> Option<T>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Unknown => Self::Unknown,
            _ => Maybe::Known(value).try_map(read),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    pub fn is_known(&self) -> bool {
        matches!(self, Self::Known(_))
    }

    /// For a model's required part.
    pub fn known(self) -> Option<T> {
        self.optional().flatten()
    }

    /// For a model's optional part: `None` if it is unknown, and `Some(None)` if it is null.
    pub fn optional(self) -> Option<Option<T>> {
        match self {
            Self::Null => Some(None),
            Self::Unknown => None,
            Self::Known(value) => Some(Some(value)),
        }
    }

    /// For a model's part in which null is the same as empty. `None` if it is unknown.
    pub fn or_default(self) -> Option<T>
    where
        T: Default,
    {
        self.optional().map(Option::unwrap_or_default)
    }

    /// Converts a known value. One that `convert` refuses becomes unknown.
    pub fn try_map<U>(self, convert: impl FnOnce(T) -> Option<U>) -> Maybe<U> {
        match self {
            Self::Null => Maybe::Null,
            Self::Unknown => Maybe::Unknown,
            Self::Known(value) => convert(value).map_or(Maybe::Unknown, Maybe::Known),
        }
    }
}

impl Maybe<&str> {
    /// As a `String`, an id, a selector, a version and so on.
    pub fn parse<T: FromStr>(self) -> Maybe<T> {
        self.try_map(|text| text.parse().ok())
    }

    pub fn keyword<K: Keyword>(self) -> Maybe<K> {
        self.try_map(|text| K::parse(text).ok())
    }
}
