//! The few of the CLI's built-in functions that tests use. Add one when a test needs it.

use aksfleet::plugin::{Type, Value};

use crate::decode::convert;
use crate::expression::text;

/// The result, or `None` for a function or arguments that are not known here.
pub fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Int, List, Map, String};

    Some(match (name, arguments) {
        _ if !arguments.iter().all(Value::is_wholly_known) => Value::Unknown,
        ("upper", [String(text)]) => text.to_uppercase().into(),
        ("lower", [String(text)]) => text.to_lowercase().into(),
        ("range", [Int(end)]) => Value::list(0..*end),
        ("length", [List(items)]) => Int(items.len().try_into().ok()?),
        ("toset", [items]) => convert(items, &Type::set(Type::String)),
        ("lookup", [Map(entries), key, default]) => {
            entries.get(&text(key)?).unwrap_or(default).clone()
        }
        ("jsonencode", [value]) => serde_json::Value::from(value).to_string().into(),
        // Only zero padding, with which tests make text of a given length.
        ("format", [String(form), Int(number)]) => {
            let width = form.strip_prefix("%0")?.strip_suffix('d')?.parse().ok()?;
            format!("{number:0width$}", width = width).into()
        }
        _ => return None,
    })
}
