//! Values to and from ARM's JSON.

use serde_json::{Map, Value as Json};

use super::field::{Change, Count, Kind, Role, Slot, Source};
use super::{Field, Fields};
use crate::arm::ResourceId;
use crate::fleet::labels;
use crate::plugin::Value;

/// Converts a field whose shape in ARM differs from its shape in Terraform.
#[derive(Clone, Copy)]
pub struct Codec {
    /// Is given whatever ARM sent, except null.
    pub read: fn(&Json) -> Value,
    /// Is given a clean value that is not empty.
    pub write: fn(&Value) -> Json,
}

/// Reads a map of labels without the service's own, and never sends those back.
pub const OWN_LABELS: Codec = Codec {
    read: |all| {
        let own =
            all.as_object().into_iter().flatten().filter(|(key, _)| !labels::is_service_label(key));
        Value::object(own.map(|(key, value)| (key, value.as_str().into())))
    },
    write: |own| own.into(),
};

impl Fields {
    /// The block that an ARM body describes. Any part of the body may be missing.
    pub fn read(&self, body: &Json) -> Value {
        self.map(|field| field.read(body))
    }

    /// Like [`Fields::read`], for a whole object: adds the fields that are parts of its id.
    pub fn read_object(&self, id: &ResourceId, body: &Json) -> Value {
        self.map(|field| match field.source {
            Source::Id(part) => part(id),
            _ => field.read(body),
        })
    }

    /// Makes `body` say what `value` says, and drops its read-only fields. Whatever else it holds
    /// is kept, so that a field which this release does not know survives our write.
    pub fn write(&self, value: &Value, body: &mut Json) {
        self.drop_computed(body);
        self.write_arguments(&self.clean(value), body);
    }

    fn drop_computed(&self, body: &mut Json) {
        for field in self.iter() {
            let Source::Arm(path, _) = &field.source else { continue };
            match (&field.kind, field.role) {
                (_, Role::Computed) => drop(take(body, path)),
                (Kind::Nested(Count::One, inner), _) => {
                    if let Some(object) =
                        path.split('.').try_fold(&mut *body, |at, key| at.get_mut(key))
                    {
                        inner.drop_computed(object);
                    }
                }
                _ => {}
            }
        }
    }

    fn write_arguments(&self, value: &Value, body: &mut Json) {
        for field in
            self.iter().filter(|field| matches!(field.role, Role::Required | Role::Optional))
        {
            field.write(value.get(field.name), body);
        }
    }
}

impl Field {
    fn read(&self, body: &Json) -> Value {
        let Source::Arm(path, codec) = &self.source else { return self.absent() };
        let json = path.split('.').fold(body, |at, key| &at[key]);
        let value = match codec {
            Some(codec) if !json.is_null() => (codec.read)(json),
            _ => self.read_plain(json),
        };
        if value.is_empty() { self.absent() } else { value }
    }

    fn read_plain(&self, json: &Json) -> Value {
        match (&self.kind, json) {
            // Other clients send "" for a text that is not set.
            (Kind::Text(_), _) if json == "" => Value::Null,
            (Kind::Text(format), Json::String(text)) => format.received(text).into(),
            (Kind::Text(_), _) => text(json),
            (Kind::Int(_), _) => json.as_i64().into(),
            (Kind::Flag, _) => json.as_bool().into(),
            (Kind::List(_) | Kind::Set(_), Json::Array(items)) => {
                Value::list(items.iter().map(text))
            }
            (Kind::Map { .. }, Json::Object(entries)) => {
                Value::object(entries.iter().map(|(key, value)| (key, text(value))))
            }
            (Kind::Nested(Count::Object, inner), Json::Object(_)) => inner.read(json),
            (Kind::Nested(Count::One, inner), Json::Object(_)) => Value::list(
                Some(inner.read(json)).filter(|it| !(self.blank_is_absent && inner.is_blank(it))),
            ),
            (Kind::Nested(Count::Many, inner), Json::Array(items)) => {
                Value::list(items.iter().map(|item| inner.read(item)))
            }
            _ => Value::Null,
        }
    }

    fn is_off_by_default(&self, value: &Value) -> bool {
        matches!(value, Value::Bool(false) | Value::Int(0)) && *value == self.absent()
    }

    fn write(&self, value: &Value, body: &mut Json) {
        let Source::Arm(path, codec) = &self.source else { return };
        let old = take(body, path);
        let new = match (&self.kind, codec) {
            // The service's own spelling is the one that it surely takes for no change.
            _ if self.change != Change::InPlace && !old.is_null() => old,
            _ if value.is_empty() || value.as_str() == Some("") => return,
            (Kind::Text(_), None) if old.is_string() && self.same(&text(&old), value) => old,
            // An older API version may lack the field, so "off" is sent only to turn it off.
            _ if old.is_null() && self.is_off_by_default(value) => return,
            (_, Some(codec)) => (codec.write)(value),
            (Kind::Nested(Count::Many, inner), _) => (value.items().iter().enumerate())
                .map(|(index, item)| written(inner, item, predecessor(inner, item, index, &old)))
                .collect(),
            (Kind::Nested(count, inner), _) => {
                written(inner, count.object_at(value, Slot::Index(0)), &old)
            }
            _ => value.into(),
        };
        *path.split('.').fold(body, |at, key| object(at).entry(key).or_insert(Json::Null)) = new;
    }
}

fn written(fields: &Fields, value: &Value, old: &Json) -> Json {
    let mut json = Json::Object(old.as_object().cloned().unwrap_or_default());
    fields.write_arguments(value, &mut json);
    json
}

/// The item of the live list that `item` continues: the one of its name, or else of its position.
fn predecessor<'a>(fields: &Fields, item: &Value, index: usize, old: &'a Json) -> &'a Json {
    let Some(name) = fields.get("name") else { return &old[index] };
    let mut candidates = old.as_array().into_iter().flatten();
    candidates.find(|it| name.same(&name.read(it), item.get("name"))).unwrap_or(&Json::Null)
}

/// Text, also where the service sends a number for it.
fn text(json: &Json) -> Value {
    match json {
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => number.to_string().into(),
        _ => Value::Null,
    }
}

fn object(json: &mut Json) -> &mut Map<String, Json> {
    match json {
        Json::Object(entries) => entries,
        _ => {
            *json = Json::Object(Map::new());
            object(json)
        }
    }
}

/// Removes the value at `path`, and every wrapper that this leaves empty.
fn take(body: &mut Json, path: &str) -> Json {
    let Json::Object(entries) = body else { return Json::Null };
    let Some((key, rest)) = path.split_once('.') else {
        return entries.remove(path).unwrap_or_default();
    };
    let taken = entries.get_mut(key).map(|wrapper| take(wrapper, rest)).unwrap_or_default();
    if entries.get(key).and_then(Json::as_object).is_some_and(Map::is_empty) {
        entries.remove(key);
    }
    taken
}
