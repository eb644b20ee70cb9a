//! The shape of each request body, and the checks that follow from it.

mod bodies;
mod reader;

use serde_json::Value;

pub use self::bodies::{Limit, WEEKDAYS, is_name, minutes, of, offset_minutes};
pub use self::reader::Reader;
use crate::api::version::Api;

pub enum Shape {
    /// Anything, for what the service alone writes.
    Any,
    Flag,
    /// A 32-bit whole number from 0.
    Count,
    Text(TextRule),
    /// Values, each with the first version that has it.
    Choice(Vec<(&'static str, Api)>),
    /// Items, and how many there may be.
    List(Box<Shape>, usize),
    Map(TextRule, Box<Shape>),
    Object(Vec<Field>),
}

#[derive(Clone, Copy)]
pub struct TextRule {
    expected: &'static str,
    allows: fn(&str) -> bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mutability {
    Updatable,
    CreateOnly,
    /// Marked create-only in the API definition, inside something that can be edited.
    CreateOnlyOnPaper,
    ReadOnly,
}

pub struct Field {
    name: &'static str,
    shape: Shape,
    required: bool,
    mutability: Mutability,
    since: Api,
}

fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, mutability: Mutability::Updatable, since: Api::Original }
}

fn read_only(name: &'static str) -> Field {
    field(name, Shape::Any).with(Mutability::ReadOnly)
}

impl Field {
    fn required(self) -> Self {
        Self { required: true, ..self }
    }

    fn with(self, mutability: Mutability) -> Self {
        Self { mutability, ..self }
    }

    fn since(self, since: Api) -> Self {
        Self { since, ..self }
    }
}

impl Shape {
    /// Removes the fields that `api` does not have.
    pub fn hide_newer(&self, value: &mut Value, api: Api) {
        match (self, value) {
            _ if api == Api::Preview => {}
            (Self::List(shape, _), Value::Array(items)) => {
                items.iter_mut().for_each(|item| shape.hide_newer(item, api));
            }
            (Self::Object(fields), Value::Object(object)) => {
                for field in fields {
                    if field.since > api {
                        object.remove(field.name);
                    } else if let Some(value) = object.get_mut(field.name) {
                        field.shape.hide_newer(value, api);
                    }
                }
            }
            _ => {}
        }
    }
}
