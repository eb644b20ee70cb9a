//! Terraform's values, in which null, unknown and known are three states.

use std::collections::BTreeMap;

/// A value of any Terraform type. The type itself stands in the schema.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Null,
    /// Not known until apply.
    Unknown,
    Bool(bool),
    Int(i64),
    /// Any number that is not an `i64`, as decimal text, so that no digit is lost.
    Decimal(String),
    String(String),
    /// A list, set or tuple.
    List(Vec<Value>),
    /// A map or object.
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// An object or map with these entries.
    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// A list or set with these items.
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The number that `text` spells.
    pub fn number(text: String) -> Self {
        text.parse().map_or_else(|_| Self::Decimal(with_exponent(&text).unwrap_or(text)), Self::Int)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    /// Neither null nor unknown.
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Null | Self::Unknown)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Null, or a known collection with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Whether nothing in the value, at any depth, is unknown.
    pub fn is_wholly_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(items) => items.iter().all(Self::is_wholly_known),
            Self::Map(entries) => entries.values().all(Self::is_wholly_known),
            _ => true,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a known list; none for anything else.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// The entries of a known map or object; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        let entries = match self {
            Self::Map(entries) => Some(entries),
            _ => None,
        };
        entries.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    /// An attribute or map entry: null if absent, unknown if the whole is.
    pub fn get(&self, name: &str) -> &Value {
        match self {
            Self::Map(entries) => entries.get(name).unwrap_or(&Self::Null),
            Self::Unknown => self,
            _ => &Self::Null,
        }
    }

    /// A list item: null if absent, unknown if the whole is.
    pub fn at(&self, index: usize) -> &Value {
        match self {
            Self::Unknown => self,
            _ => self.items().get(index).unwrap_or(&Self::Null),
        }
    }

    /// The one item of a block that occurs at most once, if it is there and known.
    pub fn block_mut(&mut self, name: &str) -> Option<&mut Value> {
        match self {
            Self::Map(entries) => match entries.get_mut(name)? {
                Self::List(items) => items.first_mut(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Sets an attribute of a known object.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        if let Self::Map(entries) = self {
            entries.insert(name.to_owned(), value.into());
        }
    }

    /// This value with each unknown part taken from the same place in `known`. Terraform accepts
    /// no other difference between a plan and its result.
    pub fn resolved_from(&self, known: &Value) -> Value {
        match self {
            Self::Unknown => known.clone(),
            Self::List(items) => Self::list(
                items.iter().enumerate().map(|(index, item)| item.resolved_from(known.at(index))),
            ),
            Self::Map(_) => Self::object(
                self.entries().map(|(key, value)| (key, value.resolved_from(known.get(key)))),
            ),
            _ => self.clone(),
        }
    }
}

/// The same number with an exponent in place of a long run of zeros. The CLI sends `1e999999` as a
/// million digits, which no message should repeat.
fn with_exponent(text: &str) -> Option<String> {
    const MOST_ZEROS: usize = 40;
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_matches('0');
    if all.len() - digits.len() <= MOST_ZEROS || !digits.bytes().all(|it| it.is_ascii_digit()) {
        return None;
    }
    let (first, rest) = digits.split_at_checked(1)?;
    let leading_zeros = all.len() - all.trim_start_matches('0').len();
    let exponent = whole.len().checked_signed_diff(leading_zeros + 1)?;
    let point = if rest.is_empty() { "" } else { "." };
    Some(format!("{sign}{first}{point}{rest}e{exponent}"))
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::number(number.to_string()),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items),
            Json::Object(entries) => {
                Self::object(entries.iter().map(|(key, value)| (key, value.into())))
            }
        }
    }
}

/// JSON has no unknown, which becomes null.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null | Value::Unknown => Self::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => (*number).into(),
            Value::Decimal(text) => text.parse().map_or(Self::Null, Self::Number),
            Value::String(text) => text.as_str().into(),
            Value::List(items) => items.iter().collect(),
            Value::Map(_) => value.entries().collect(),
        }
    }
}
