//! The `conditions` of a status, or of a part of one.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::{each, text};

/// With its type, status and reason.
pub fn new((kind, status, reason): (&str, &str, &str), message: &str, generation: &Value) -> Value {
    json!({
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "observedGeneration": generation,
        "lastTransitionTime": Timestamp::now().strftime("%FT%TZ").to_string(),
    })
}

pub fn find<'a>(holder: &'a Value, kind: &str) -> Option<&'a Value> {
    each(&holder["conditions"]).iter().find(|it| it["type"] == kind)
}

pub fn holds(holder: &Value, kind: &str) -> bool {
    find(holder, kind).is_some_and(|it| it["status"] == "True")
}

pub fn since(holder: &Value, kind: &str) -> Timestamp {
    let time = find(holder, kind).and_then(|it| text(&it["lastTransitionTime"]).parse().ok());
    time.unwrap_or_else(Timestamp::now)
}

/// Its time moves only with its status.
pub fn set(holder: &mut Value, condition: (&str, &str, &str), message: &str, generation: &Value) {
    let (mut all, mut new) =
        (each(&holder["conditions"]).to_vec(), new(condition, message, generation));
    match all.iter_mut().find(|it| it["type"] == new["type"]) {
        Some(old) => {
            if old["status"] == new["status"] {
                new["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = new;
        }
        None => all.push(new),
    }
    holder["conditions"] = all.into();
}

/// Gives every condition within `status` this generation.
pub fn renew(status: &mut Value, generation: &Value) {
    match status {
        Value::Array(items) => items.iter_mut().for_each(|it| renew(it, generation)),
        Value::Object(entries) => entries.iter_mut().for_each(|(key, it)| match key.as_str() {
            "observedGeneration" => it.clone_from(generation),
            _ => renew(it, generation),
        }),
        _ => {}
    }
}
