use serde_json::{Map, Value};

use super::{Field, Mutability, Shape, TextRule, of};
use crate::api::id::Kind;
use crate::api::version::Api;
use crate::http::{ArmError, ArmResult};
use crate::settings::Rules;

/// Turns what a client sent into what the service stores.
///
/// A field or a value that the schema lacks is refused, unless the stored object has it: then a
/// test has put it there to play a newer service, and a client may send it back.
pub struct Reader<'a> {
    api: Api,
    rules: &'a Rules,
    is_patch: bool,
}

fn refuse(code: &str, path: &str, problem: &str) -> ArmError {
    let path = if path.is_empty() { "body" } else { path.trim_start_matches('.') };
    ArmError::new(400, code, format!("'{path}' {problem}."))
}

fn expected(path: &str, what: &str) -> ArmError {
    refuse("InvalidParameter", path, &format!("must be {what}"))
}

fn check_text(rule: TextRule, text: &str, path: &str) -> ArmResult<()> {
    if (rule.allows)(text) {
        Ok(())
    } else {
        Err(expected(path, &format!("{}, not '{text}'", rule.expected)))
    }
}

impl<'a> Reader<'a> {
    pub fn new(api: Api, rules: &'a Rules) -> Self {
        Self { api, rules, is_patch: false }
    }

    /// For a patch that has been merged into the stored object.
    pub fn for_patch(self) -> Self {
        Self { is_patch: true, ..self }
    }

    pub fn read(&self, kind: Kind, sent: &Value, stored: Option<&Value>) -> ArmResult<Value> {
        let mut sent = sent.clone();
        // Left out, `properties` would take the service's own fields with it.
        if let Value::Object(body) = &mut sent {
            body.entry("properties").or_insert(Map::new().into());
        }
        self.value(of(kind), &sent, stored, "")
    }

    fn value(
        &self,
        shape: &Shape,
        sent: &Value,
        stored: Option<&Value>,
        path: &str,
    ) -> ArmResult<Value> {
        match (shape, sent) {
            (Shape::Any, _) | (Shape::Flag, Value::Bool(_)) => Ok(sent.clone()),
            (Shape::Flag, _) => Err(expected(path, "true or false")),
            (Shape::Count, _) if sent.as_u64().is_some_and(|n| i32::try_from(n).is_ok()) => {
                Ok(sent.clone())
            }
            (Shape::Count, _) => Err(expected(path, "a whole number from 0 to 2147483647")),
            (Shape::Text(rule), Value::String(text)) => {
                check_text(*rule, text, path).map(|()| sent.clone())
            }
            (Shape::Text(_), _) => Err(expected(path, "a string")),
            (Shape::Choice(choices), _) => {
                let known = choices.iter().filter(|(_, since)| *since <= self.api);
                let names: Vec<&str> = known.map(|(name, _)| *name).collect();
                if stored == Some(sent) || names.iter().any(|name| sent == name) {
                    return Ok(sent.clone());
                }
                Err(expected(path, &format!("one of {}, not {sent}", names.join(", "))))
            }
            (Shape::List(shape, most), Value::Array(items)) if items.len() <= *most => {
                let read_item = |(index, item): (usize, &Value)| {
                    self.value(
                        shape,
                        item,
                        counterpart(stored, index, item),
                        &format!("{path}[{index}]"),
                    )
                };
                items.iter().enumerate().map(read_item).collect()
            }
            (Shape::List(_, most), Value::Array(_)) => {
                Err(expected(path, &format!("at most {most} items long")))
            }
            (Shape::List(..), _) => Err(expected(path, "an array")),
            (Shape::Map(keys, shape), Value::Object(entries)) => {
                let read_entry = |(key, entry): (&String, &Value)| {
                    check_text(*keys, key, &format!("{path} key"))?;
                    let stored = stored.and_then(|stored| stored.get(key));
                    Ok((key.clone(), self.value(shape, entry, stored, &format!("{path}.{key}"))?))
                };
                entries.iter().map(read_entry).collect()
            }
            (Shape::Object(fields), Value::Object(sent)) => self.object(fields, sent, stored, path),
            (Shape::Map(..) | Shape::Object(_), _) => Err(expected(path, "an object")),
        }
    }

    fn object(
        &self,
        fields: &[Field],
        sent: &Map<String, Value>,
        stored: Option<&Value>,
        path: &str,
    ) -> ArmResult<Value> {
        let mut kept = Map::new();
        for (name, value) in
            sent.iter().filter(|(name, _)| fields.iter().all(|field| field.name != *name))
        {
            if stored.and_then(|stored| stored.get(name)).is_none() {
                return Err(refuse(
                    "InvalidRequestContent",
                    &format!("{path}.{name}"),
                    "is not a known field",
                ));
            }
            kept.insert(name.clone(), value.clone());
        }
        for field in fields {
            let is_unset =
                |value: &Value| value.is_null() || (value == "" && self.api.ignores_empty_text());
            let sent = sent.get(field.name).filter(|value| !is_unset(value));
            if let Some(value) =
                self.field(field, sent, stored, &format!("{path}.{}", field.name))?
            {
                kept.insert(field.name.into(), value);
            }
        }
        Ok(kept.into())
    }

    fn field(
        &self,
        field: &Field,
        sent: Option<&Value>,
        parent: Option<&Value>,
        path: &str,
    ) -> ArmResult<Option<Value>> {
        let stored = parent.and_then(|parent| parent.get(field.name));
        if field.mutability == Mutability::ReadOnly {
            if sent.is_some() && self.rules.refuse_read_only && !self.is_patch {
                return Err(refuse("InvalidRequestContent", path, "is read-only"));
            }
            return Ok(stored.cloned());
        }
        if field.since > self.api {
            if sent.is_some() {
                return Err(refuse("InvalidRequestContent", path, "is not in this api-version"));
            }
            let keeps =
                field.since < Api::Preview || self.rules.keep_preview_fields || self.is_patch;
            return Ok(stored.filter(|_| keeps).cloned());
        }
        let value = sent.map(|sent| self.value(&field.shape, sent, stored, path)).transpose()?;
        let value = value.filter(|value| !is_empty_collection(&field.shape, value));
        if field.required && value.is_none() {
            return Err(refuse("InvalidParameter", path, "is required, and cannot be empty"));
        }
        let is_fixed = match field.mutability {
            Mutability::CreateOnly => true,
            Mutability::CreateOnlyOnPaper => self.rules.strict_create_only,
            _ => false,
        };
        if is_fixed && parent.is_some() && essence(value.as_ref()) != essence(stored) {
            return Err(refuse("PropertyChangeNotAllowed", path, "cannot be changed"));
        }
        Ok(value)
    }
}

/// The stored item that a sent one stands for: the one of its name, or else the one in its place.
fn counterpart<'a>(stored: Option<&'a Value>, index: usize, item: &Value) -> Option<&'a Value> {
    let stored = stored?.as_array()?;
    let name = &item["name"];
    let in_place = stored.get(index).filter(|other| other["name"] == *name);
    in_place.or_else(|| stored.iter().find(|other| !name.is_null() && other["name"] == *name))
}

fn is_empty_collection(shape: &Shape, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty() && matches!(shape, Shape::Map(..)),
        _ => false,
    }
}

/// A value without the differences that are no change: case, spaces, and `false` against absent.
fn essence(value: Option<&Value>) -> Value {
    match value {
        None | Some(Value::Bool(false)) => Value::Null,
        Some(Value::String(text)) => text.to_lowercase().replace(' ', "").into(),
        Some(Value::Object(fields)) => {
            let fields = fields.iter().map(|(name, value)| (name.clone(), essence(Some(value))));
            let fields: Map<String, Value> = fields.filter(|(_, value)| !value.is_null()).collect();
            if fields.is_empty() { Value::Null } else { fields.into() }
        }
        Some(other) => other.clone(),
    }
}
