//! The one translator from ARM's errors to diagnostics.

use std::fmt::Display;

use crate::arm::{Error, ResourceId};
use crate::plugin::Diagnostic;

/// Says that `task`, such as `read member "a"`, failed, why, and what to do about it.
pub fn cannot(task: impl Display, error: &Error) -> Diagnostic {
    let mut cause = error.to_string();
    if let Some(first) = cause.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    let diagnostic = Diagnostic::error(format!("Cannot {task}"), cause);
    let more_time = error.is_timeout().then_some("To allow more time, set the timeouts block.");
    error.advice().into_iter().chain(more_time).fold(diagnostic, Diagnostic::and)
}

/// For `map_err`: says that the object could not be read, created and so on, as `verb` says.
pub fn failed_to<E: Into<Error>>(verb: &str, id: &ResourceId) -> impl FnOnce(E) -> Diagnostic {
    move |error| cannot(format_args!("{verb} {}", named(id)), &error.into())
}

/// An object as messages name it, such as `update run "weekly"`.
pub fn named(id: &ResourceId) -> String {
    let words = id.collection().chars().flat_map(|letter| {
        letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase())
    });
    let plural: String = words.collect();
    let noun = match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => plural.trim_end_matches('s').to_owned(),
    };
    format!("{noun} {:?}", id.name())
}
