//! The declaration of one field.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Codec, Fields};
use crate::arm::ResourceId;
use crate::plugin::{Path, Value};
use crate::provider::schema::formats::{AnyText, Format};
use crate::provider::schema::{
    Api, Attribute, Block, Blocks, Flag, Int, Number, Object, ObjectMap, Text, TextMap, Texts,
    TextsMap,
};

/// One attribute or block. It is optional, and known to Terraform alone, until told otherwise.
#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub(super) description: String,
    pub(super) kind: Kind,
    pub(super) role: Role,
    pub(super) source: Source,
    pub(super) unset: Unset,
    pub(super) change: Change,
    pub(super) since: Api,
    pub(super) newer_values: Vec<(&'static str, Api)>,
    pub(super) max_items: Option<u32>,
    pub(super) never_empty: bool,
    pub(super) blank_is_absent: bool,
    pub(super) service_may_fill: bool,
    pub(super) checked_when_new: bool,
    pub(super) stable: bool,
    pub(super) sensitive: bool,
}

#[derive(Clone)]
pub(super) enum Kind {
    Text(Arc<dyn Format>),
    Int(RangeInclusive<i64>),
    Number,
    Flag,
    /// Texts whose order means nothing.
    List(Arc<dyn Format>),
    Set(Arc<dyn Format>),
    Map {
        keys: Arc<dyn Format>,
        values: Arc<dyn Format>,
    },
    /// A map of lists of texts, which is always computed.
    Grouped,
    Nested(Count, Fields),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    /// An object, or null.
    Object,
    /// A list of at most one object, as azurerm writes it. In ARM it is a plain object.
    One,
    Many,
    /// A map of objects, which is an attribute and never a block.
    Keyed,
}

/// Where one object lies in a nested value.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Index(usize),
    Key(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Required,
    Optional,
    /// Worked out by the provider at plan time, and then managed like an argument.
    Derived,
    Computed,
}

#[derive(Clone)]
pub(super) enum Source {
    Local,
    /// Local, but a change sends the object again.
    Trigger,
    Id(fn(&ResourceId) -> Value),
    Arm(String, Option<Codec>),
}

/// What leaving the field out stands for.
#[derive(Clone)]
pub(super) enum Unset {
    Null,
    /// Planned, and sent, in place of null.
    Default(Value),
    /// What the service assumes, and may or may not echo.
    ServiceDefault(Value),
    /// Chosen during create, and then kept.
    Chosen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    InPlace,
    /// Can be added in place. What a later change means is for the resource to say.
    OnlyAdded,
    Replace,
}

/// Constructors, one for each type. A description is Markdown, and leaves out the allowed values,
/// the default and the replace rule, which are added from the declaration.
impl Field {
    pub fn text(
        name: impl Into<Attribute<Text>>,
        format: impl Format,
        description: impl Into<String>,
    ) -> Self {
        Self::new(name, Kind::Text(Arc::new(format)), description)
    }

    pub fn int(
        name: impl Into<Attribute<Int>>,
        range: RangeInclusive<i64>,
        description: impl Into<String>,
    ) -> Self {
        Self::new(name, Kind::Int(range), description)
    }

    pub fn number(name: impl Into<Attribute<Number>>, description: impl Into<String>) -> Self {
        Self::new(name, Kind::Number, description)
    }

    pub fn flag(name: impl Into<Attribute<Flag>>, description: impl Into<String>) -> Self {
        Self::new(name, Kind::Flag, description)
    }

    pub fn list(
        name: impl Into<Attribute<Texts>>,
        items: impl Format,
        description: impl Into<String>,
    ) -> Self {
        Self::new(name, Kind::List(Arc::new(items)), description).default(Value::List(Vec::new()))
    }

    pub fn set(
        name: impl Into<Attribute<Texts>>,
        items: impl Format,
        description: impl Into<String>,
    ) -> Self {
        Self::new(name, Kind::Set(Arc::new(items)), description).default(Value::List(Vec::new()))
    }

    pub fn map(
        name: impl Into<Attribute<TextMap>>,
        keys: impl Format,
        values: impl Format,
        description: impl Into<String>,
    ) -> Self {
        let kind = Kind::Map { keys: Arc::new(keys), values: Arc::new(values) };
        Self::new(name, kind, description).default(Value::Map(Default::default()))
    }

    /// A block that occurs at most once.
    pub fn block(
        name: impl Into<Attribute<Block>>,
        description: impl Into<String>,
        inner: impl Into<Fields>,
    ) -> Self {
        Self::new(name, Kind::Nested(Count::One, inner.into()), description)
    }

    /// A block that may be repeated, or a computed list of objects.
    pub fn blocks(
        name: impl Into<Attribute<Blocks>>,
        description: impl Into<String>,
        inner: impl Into<Fields>,
    ) -> Self {
        Self::new(name, Kind::Nested(Count::Many, inner.into()), description)
    }

    /// A block whose value is an object and not a list, or a computed object.
    pub fn object(
        name: impl Into<Attribute<Object>>,
        description: impl Into<String>,
        inner: impl Into<Fields>,
    ) -> Self {
        Self::new(name, Kind::Nested(Count::Object, inner.into()), description)
    }

    /// A map of objects.
    pub fn keyed(
        name: impl Into<Attribute<ObjectMap>>,
        description: impl Into<String>,
        inner: impl Into<Fields>,
    ) -> Self {
        Self::new(name, Kind::Nested(Count::Keyed, inner.into()), description)
    }

    /// Computed text.
    pub fn output(name: impl Into<Attribute<Text>>, description: impl Into<String>) -> Self {
        Self::text(name, AnyText, description).computed()
    }

    /// A computed map of lists of texts.
    pub fn grouped(name: impl Into<Attribute<TextsMap>>, description: impl Into<String>) -> Self {
        Self::new(name, Kind::Grouped, description).computed()
    }

    /// A computed whole number.
    pub fn count(name: impl Into<Attribute<Int>>, description: impl Into<String>) -> Self {
        Self::int(name, i64::MIN..=i64::MAX, description).computed()
    }

    fn new<T>(name: impl Into<Attribute<T>>, kind: Kind, description: impl Into<String>) -> Self {
        Self {
            name: name.into().name,
            description: description.into(),
            kind,
            role: Role::Optional,
            source: Source::Local,
            unset: Unset::Null,
            change: Change::InPlace,
            since: Api::Original,
            newer_values: Vec::new(),
            max_items: None,
            never_empty: false,
            blank_is_absent: false,
            service_may_fill: false,
            checked_when_new: false,
            stable: false,
            sensitive: false,
        }
    }
}

/// Who sets the field, and where it lives.
impl Field {
    pub fn required(self) -> Self {
        Self { role: Role::Required, ..self }
    }

    /// Makes the field, and all within it, read-only.
    pub fn computed(mut self) -> Self {
        if let Kind::Nested(_, inner) = &mut self.kind {
            *inner = Fields::new(std::mem::take(&mut inner.fields).into_iter().map(Self::computed));
        }
        Self { role: Role::Computed, ..self }
    }

    /// Read-only, but planned by the provider and managed like an argument.
    pub fn derived(self) -> Self {
        Self { role: Role::Derived, ..self }
    }

    /// The field's place in ARM's JSON: keys joined by dots, starting at the enclosing block.
    pub fn arm(self, path: impl Into<String>) -> Self {
        Self { source: Source::Arm(path.into(), None), ..self }
    }

    /// Like [`Field::arm`], for a value that has another shape there.
    pub fn arm_as(self, path: impl Into<String>, codec: Codec) -> Self {
        Self { source: Source::Arm(path.into(), Some(codec)), ..self }
    }

    /// The field is a part of the object's id.
    pub fn in_id(self, part: fn(&ResourceId) -> Value) -> Self {
        Self { source: Source::Id(part), ..self }
    }

    /// The field is not sent, but a change in it sends the object again.
    pub fn triggers_write(self) -> Self {
        Self { source: Source::Trigger, ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    /// Only API versions from this generation on have the field.
    pub fn since(self, since: Api) -> Self {
        Self { since, ..self }
    }

    /// Only API versions from this generation on take this one value.
    pub fn value_since(mut self, value: &'static str, since: Api) -> Self {
        self.newer_values.push((value, since));
        self
    }

    pub fn preview(self) -> Self {
        self.since(Api::Preview)
    }

    pub fn preview_value(self, value: &'static str) -> Self {
        self.value_since(value, Api::Preview)
    }
}

/// What absence and emptiness mean.
impl Field {
    /// The value when none is given, or when ARM shows none.
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { unset: Unset::Default(value.into()), ..self }
    }

    /// The value that the service assumes when none is sent. It equals null.
    pub fn service_default(self, value: impl Into<Value>) -> Self {
        Self { unset: Unset::ServiceDefault(value.into()), ..self }
    }

    /// When none is given, a value is chosen during create and kept from then on.
    pub fn chosen_at_create(self) -> Self {
        Self { unset: Unset::Chosen, ..self }
    }

    /// A collection that may be left out but may not be empty.
    pub fn never_empty(self) -> Self {
        Self { never_empty: true, ..self.null_when_unset() }
    }

    /// A collection with no default, as a provider setting or an action's argument must be.
    pub fn null_when_unset(self) -> Self {
        Self { unset: Unset::Null, ..self }
    }

    /// A block that only groups settings: one that holds nothing but defaults equals none.
    pub fn blank_is_absent(self) -> Self {
        Self { blank_is_absent: true, ..self }
    }

    /// The service may add to this top-level field in ways that we cannot list. What it adds in
    /// answer to our own write is no drift.
    pub fn service_may_fill(self) -> Self {
        Self { service_may_fill: true, ..self }
    }

    /// The service may store in this top-level field what our checks refuse. So `validate` only
    /// warns, and a plan refuses what the object does not have already.
    pub fn checked_when_new(self) -> Self {
        Self { checked_when_new: true, ..self }
    }

    pub fn at_most(self, items: u32) -> Self {
        Self { max_items: Some(items), ..self }
    }
}

/// What a change does.
impl Field {
    pub fn forces_replacement(self) -> Self {
        Self { change: Change::Replace, ..self }
    }

    /// The field can be added in place, but is never rewritten once the object has it.
    pub fn only_added(self) -> Self {
        Self { change: Change::OnlyAdded, ..self }
    }

    /// An export that an update leaves as it is, so that it stays known in the plan.
    pub fn stable(self) -> Self {
        Self { stable: true, ..self }
    }
}

impl Field {
    /// Whether only Terraform knows the field.
    pub fn is_local(&self) -> bool {
        matches!(self.source, Source::Local | Source::Trigger)
    }

    /// Whether [`Field::service_may_fill`] was declared.
    pub fn may_be_filled(&self) -> bool {
        self.service_may_fill
    }

    pub(super) fn is_computed(&self) -> bool {
        self.role == Role::Computed
    }

    /// The value of a field that neither the user nor ARM gave.
    pub(super) fn absent(&self) -> Value {
        match (&self.unset, &self.kind) {
            (Unset::Default(value), _) => value.clone(),
            (_, Kind::Nested(Count::One | Count::Many, _)) => Value::List(Vec::new()),
            _ => Value::Null,
        }
    }
}

impl Count {
    /// The objects in a nested value, each with its place.
    pub(super) fn objects(self, value: &Value) -> Vec<(Slot<'_>, &Value)> {
        match self {
            Self::Object => Vec::from_iter(value.is_set().then_some((Slot::Index(0), value))),
            Self::Keyed => present(value).map(|(key, it)| (Slot::Key(key), it)).collect(),
            Self::One | Self::Many => (0..).map(Slot::Index).zip(value.items()).collect(),
        }
    }

    /// The object at one place in a nested value, or null.
    pub(super) fn object_at<'a>(self, value: &'a Value, slot: Slot<'_>) -> &'a Value {
        match slot {
            _ if value.is_unknown() => &Value::Null,
            _ if self == Self::Object => value,
            Slot::Index(index) => value.at(index),
            Slot::Key(key) => value.get(key),
        }
    }

    /// The path of one object of a nested field.
    pub(super) fn path(self, field: &Field, slot: Slot<'_>) -> Path {
        match slot {
            _ if self == Self::Object => Path::to(field.name),
            Slot::Index(index) => Path::to(field.name).index(index),
            Slot::Key(key) => Path::to(field.name).key(key),
        }
    }

    /// A nested value with `change` applied to each known object and its place.
    pub(super) fn map<'a>(
        self,
        value: &'a Value,
        mut change: impl FnMut(Slot<'a>, &Value) -> Value,
    ) -> Value {
        let mut changed = |slot, object: &Value| {
            if object.is_set() { change(slot, object) } else { object.clone() }
        };
        match (self, value) {
            (_, Value::Unknown) => Value::Unknown,
            (Self::Keyed, Value::Null) => Value::Null,
            (Self::Keyed, _) => {
                Value::object(value.entries().map(|(key, it)| (key, changed(Slot::Key(key), it))))
            }
            (Self::Object, _) => changed(Slot::Index(0), value),
            _ => Value::list(self.objects(value).into_iter().map(|(slot, it)| changed(slot, it))),
        }
    }
}

/// The entries of a map, without the null ones: `key = null` is how HCL leaves one out.
pub(super) fn present(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.entries().filter(|(_, value)| !value.is_null())
}
