//! Reads and edits JSON by pointer. Nothing here panics, whatever shape a stored object has been
//! patched into.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Pointer access that treats a missing or mistyped part as absent.
pub trait Json {
    fn text(&self, pointer: &str) -> Option<&str>;
    /// The array at `pointer`, or nothing.
    fn items(&self, pointer: &str) -> &[Value];
    fn items_mut(&mut self, pointer: &str) -> &mut [Value];
    fn has(&self, pointer: &str) -> bool;
    /// Sets a value, making the objects that lead to it. Keys in `pointer` are taken literally.
    fn set(&mut self, pointer: &str, value: impl Into<Value>);
    fn set_default(&mut self, pointer: &str, value: impl Into<Value>);
    fn unset(&mut self, pointer: &str);
    /// Applies an RFC 7396 merge patch.
    fn merge(&mut self, patch: &Value);
}

impl Json for Value {
    fn text(&self, pointer: &str) -> Option<&str> {
        self.pointer(pointer)?.as_str()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self, pointer: &str) -> &mut [Value] {
        self.pointer_mut(pointer).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    fn has(&self, pointer: &str) -> bool {
        self.pointer(pointer).is_some()
    }

    fn set(&mut self, pointer: &str, value: impl Into<Value>) {
        *pointer.split('/').skip(1).fold(self, entry) = value.into();
    }

    fn set_default(&mut self, pointer: &str, value: impl Into<Value>) {
        if !self.has(pointer) {
            self.set(pointer, value);
        }
    }

    fn unset(&mut self, pointer: &str) {
        if let Some((parent, key)) = pointer.rsplit_once('/')
            && let Some(Value::Object(parent)) = self.pointer_mut(parent)
        {
            parent.remove(key);
        }
    }

    fn merge(&mut self, patch: &Value) {
        let Value::Object(changes) = patch else {
            return self.clone_from(patch);
        };
        if !self.is_object() {
            *self = Map::new().into();
        }
        for (key, change) in changes {
            match (change, &mut *self) {
                (Value::Null, Value::Object(fields)) => drop(fields.remove(key)),
                (_, target) => entry(target, key).merge(change),
            }
        }
    }
}

fn entry<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[key]
}

/// Drops an object's null fields, as the service leaves out what is unset.
pub fn compact(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Deserializes with an error that names the key at fault, starting from `root`.
pub fn decode<T: DeserializeOwned>(root: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let dot = if path.starts_with('[') { "" } else { "." };
        let problem = without_rust_types(error.inner().to_string());
        match format!("{root}{dot}{path}").trim_matches('.') {
            "" => problem,
            place => format!("{place}: {problem}"),
        }
    })
}

fn without_rust_types(problem: String) -> String {
    let Some((found, expected)) = problem.rsplit_once(", expected ") else { return problem };
    let expected = match expected {
        "u16" | "u32" | "u64" | "usize" => "a whole number from 0, without quotes",
        "a nonzero u32" | "a nonzero usize" => "a whole number from 1, without quotes",
        "f64" => "a number, without quotes",
        "a string" => "text in quotes",
        other => other,
    };
    format!("{found}, expected {expected}")
}
