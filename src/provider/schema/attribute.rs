//! Typed names of attributes, through which code reads, sets and points at them.
//!
//! A constant names an attribute once. Its [`Field`](super::Field) takes that constant, so the
//! compiler holds the declaration and every use to one name and one type.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use super::Maybe;
use crate::plugin::{Path, Value};

/// The name of an attribute or block whose type is `T`, which is one of the markers below.
#[derive(Clone, Copy)]
pub struct Attribute<T> {
    pub name: &'static str,
    marker: PhantomData<T>,
}

#[derive(Clone, Copy)]
pub enum Text {}
#[derive(Clone, Copy)]
pub enum Int {}
#[derive(Clone, Copy)]
pub enum Number {}
#[derive(Clone, Copy)]
pub enum Flag {}
/// A list or set of texts.
#[derive(Clone, Copy)]
pub enum Texts {}
#[derive(Clone, Copy)]
pub enum TextMap {}
/// A map of lists of texts.
#[derive(Clone, Copy)]
pub enum TextsMap {}
/// A block that occurs at most once.
#[derive(Clone, Copy)]
pub enum Block {}
/// A block that may be repeated, or a computed list of objects.
#[derive(Clone, Copy)]
pub enum Blocks {}
/// A block whose value is an object and not a list, or a computed object.
#[derive(Clone, Copy)]
pub enum Object {}
/// A map of objects.
#[derive(Clone, Copy)]
pub enum ObjectMap {}

impl<T> Attribute<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, marker: PhantomData }
    }

    /// The untyped value in `object`. All of a null object is null, and of an unknown one unknown.
    #[track_caller]
    pub fn value(self, object: &Value) -> &Value {
        debug_assert!(
            !object.is_set() || matches!(object, Value::Map(all) if all.contains_key(self.name)),
            "{self} is not declared in {object:?}"
        );
        object.get(self.name)
    }

    /// Whether the block has it at all, for code that serves blocks with different fields.
    pub fn exists_in(self, object: &Value) -> bool {
        object.entries().any(|(name, _)| name == self.name)
    }

    #[track_caller]
    pub fn set(self, object: &mut Value, value: impl Into<Value>) {
        let name = self.name;
        self.value(object);
        object.set(name, value);
    }

    /// An entry for [`Value::object`].
    pub fn is(self, value: impl Into<Value>) -> (&'static str, Value) {
        (self.name, value.into())
    }
}

impl Attribute<Text> {
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<&str> {
        Maybe::read(self.value(object), Value::as_str)
    }

    /// The text, unless it is null or unknown.
    #[track_caller]
    pub fn known(self, object: &Value) -> Option<&str> {
        self.of(object).known()
    }
}

impl Attribute<Int> {
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<i64> {
        Maybe::read(self.value(object), |it| if let Value::Int(n) = it { Some(*n) } else { None })
    }
}

impl Attribute<Number> {
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<f64> {
        Maybe::read(self.value(object), |it| match it {
            Value::Int(whole) => Some(*whole as f64),
            Value::Decimal(text) => text.parse().ok(),
            _ => None,
        })
    }
}

impl Attribute<Flag> {
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<bool> {
        Maybe::read(self.value(object), |flag| Some(flag.is_true()))
    }

    #[track_caller]
    pub fn is_true(self, object: &Value) -> bool {
        self.value(object).is_true()
    }
}

impl Attribute<Texts> {
    /// Unknown if any item is.
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<Vec<String>> {
        Maybe::read(self.value(object), |list| list.items().iter().map(owned).collect())
    }
}

impl Attribute<TextMap> {
    /// Without its null entries, and unknown if any entry is.
    #[track_caller]
    pub fn of(self, object: &Value) -> Maybe<BTreeMap<String, String>> {
        Maybe::read(self.value(object), |map| {
            let present = map.entries().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| Some((key.to_owned(), owned(value)?))).collect()
        })
    }
}

impl Attribute<Block> {
    /// The block's object, which is null if the block is absent.
    #[track_caller]
    pub fn of(self, object: &Value) -> &Value {
        self.value(object).at(0)
    }

    #[track_caller]
    pub fn of_mut(self, object: &mut Value) -> Option<&mut Value> {
        self.value(object);
        object.block_mut(self.name)
    }

    /// The path of an attribute inside the block.
    pub fn then(self, inner: impl Into<Path>) -> Path {
        Path::to(self).index(0).join(&inner.into())
    }
}

impl Attribute<Blocks> {
    /// The blocks that are known to be there, each with its path.
    #[track_caller]
    pub fn each(self, object: &Value) -> impl Iterator<Item = (Path, &Value)> {
        let blocks = self.value(object).items().iter().enumerate();
        blocks.map(move |(index, block)| (Path::to(self).index(index), block))
    }

    /// The path of an attribute inside one of the blocks.
    pub fn then(self, index: usize, inner: impl Into<Path>) -> Path {
        Path::to(self).index(index).join(&inner.into())
    }

    /// A model of each block that is known well enough for `read`, which is also given its index.
    #[track_caller]
    pub fn known<M>(self, object: &Value, read: impl Fn(usize, &Value) -> Option<M>) -> Vec<M> {
        let blocks = self.value(object).items().iter().enumerate();
        blocks.filter_map(|(index, block)| read(index, block)).collect()
    }

    /// A model of every block. `None` if the list is unknown, or `read` gives none for a block.
    #[track_caller]
    pub fn read<'a, M>(
        self,
        object: &'a Value,
        read: impl FnMut(&'a Value) -> Option<M>,
    ) -> Option<Vec<M>> {
        let blocks = Some(self.value(object)).filter(|blocks| !blocks.is_unknown())?;
        blocks.items().iter().map(read).collect()
    }
}

impl Attribute<Object> {
    #[track_caller]
    pub fn of(self, object: &Value) -> &Value {
        self.value(object)
    }
}

fn owned(text: &Value) -> Option<String> {
    text.as_str().map(str::to_owned)
}

/// A field that no code reads is declared with a literal.
impl<T> From<&'static str> for Attribute<T> {
    fn from(name: &'static str) -> Self {
        Self::new(name)
    }
}

impl<T> From<Attribute<T>> for &'static str {
    fn from(attribute: Attribute<T>) -> Self {
        attribute.name
    }
}

impl<T> From<Attribute<T>> for Path {
    fn from(attribute: Attribute<T>) -> Self {
        Self::to(attribute)
    }
}

impl<T> fmt::Display for Attribute<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP: Attribute<Text> = Attribute::new("group");

    #[test]
    fn null_unknown_and_known_are_told_apart() {
        let with = |value: Value| Value::object([GROUP.is(value)]);
        assert_eq!(GROUP.of(&with("a".into())), Maybe::Known("a"));
        assert_eq!([GROUP.of(&with(Value::Null)), GROUP.of(&Value::Null)], [Maybe::Null; 2]);
        assert!(GROUP.of(&with(Value::Unknown)).is_unknown());
        assert!(GROUP.of(&Value::Unknown).is_unknown());
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "group is not declared")]
    fn an_attribute_of_another_block_is_no_null() {
        GROUP.of(&Value::object([("name", Value::Null)]));
    }
}
