//! Limits on text from outside.

pub(super) const MIB: usize = 1024 * 1024;

/// The most characters of outside text that an error repeats, its details included.
const LONGEST_TEXT: usize = 4000;
/// The most characters of a code, host, id or other name that an error repeats.
const LONGEST_NAME: usize = 200;

/// An outside text, cut to a length that a diagnostic can bear.
pub(super) fn shortened(text: &str) -> String {
    cut(text.trim(), LONGEST_TEXT)
}

/// The same for a text that should have been a short name.
pub(super) fn shortened_name(text: &str) -> String {
    cut(text, LONGEST_NAME)
}

fn cut(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}
