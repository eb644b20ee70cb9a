//! Short digests, for names and for telling whether something has changed.

use aws_lc_rs::digest::{SHA256, digest as sha};
use serde::Serialize;

/// The first hexadecimal digits of a text's SHA-256.
pub fn of_text(text: &str, digits: usize) -> String {
    let hash = sha(&SHA256, text.as_bytes());
    let halves = hash.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]);
    halves.filter_map(|half| char::from_digit(half.into(), 16)).take(digits).collect()
}

/// The same for a value as JSON, which a new compiler or a renamed type does not change.
pub fn of(value: &impl Serialize, digits: usize) -> String {
    of_text(&serde_json::to_string(value).unwrap_or_default(), digits)
}
