//! Reading blocks into the models that the fleet's rules take.
//!
//! Each reader gives `None` when a part that matters is unknown, or is not valid.

use crate::fleet::keyword::Keyword;
use crate::plugin::Value;

/// The value, unless it is unknown.
pub fn known(value: &Value) -> Option<&Value> {
    (!value.is_unknown()).then_some(value)
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn keyword<K: Keyword>(text: &str) -> Option<K> {
    K::parse(text).ok()
}

pub fn each<T>(list: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    known(list)?.items().iter().map(read).collect()
}

pub fn optional<T>(
    block: &Value,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<Option<T>> {
    match block.get(name) {
        Value::Null => Some(None),
        given => parse(given.as_str()?).map(Some),
    }
}
