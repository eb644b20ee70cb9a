//! The clusters that a change takes objects off, and the limit on them.

use std::collections::BTreeMap;

use super::reasons::{clusters, reasons};
use crate::hub::Object;
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Int, TextMap};

pub const MAX_REMOVALS: Attribute<Int> = Attribute::new("max_removals");
const REMOVALS: Attribute<TextMap> = Attribute::new("removals");

/// The annotation in which a placement keeps its `max_removals` for the overrides that change it.
pub const LIMIT: &str = "aksfleet/max-removals";

#[derive(Default)]
pub struct Removals {
    /// The members that lose objects, or may, each with the reason.
    pub members: BTreeMap<String, String>,
    /// Whether no cluster would have the objects afterwards.
    pub is_total: bool,
}

/// The CLI refuses an apply whose own plan gives this another value.
pub fn field() -> Field {
    let about = "The members that the last change takes objects off, as its keys. An apply that \
                 would take them off any other is refused.";
    Field::map(REMOVALS, AnyText, AnyText, about).computed().stable()
}

pub fn limit_of(placement: &Object) -> Option<i64> {
    placement.annotation(LIMIT)?.parse().ok()
}

impl Removals {
    /// `subject` is what leaves, and `holder` is the resource that has the limit, if it is another.
    pub fn check(&self, subject: &str, limit: Option<i64>, holder: &str) -> Result<(), Diagnostic> {
        let count = self.members.len();
        let cause = match limit {
            Some(limit) if count as i64 > limit => {
                format!("It would leave {}, and {MAX_REMOVALS} is {limit}:", clusters(count))
            }
            None if self.is_total && count > 0 => {
                format!("It would leave {}, and then be on none:", clusters(count))
            }
            _ => return Ok(()),
        };
        let advice =
            format!("Nothing was changed. If that is meant, set {MAX_REMOVALS} = {count}{holder}.");
        let error =
            Diagnostic::error(format!("The {subject} would leave too many clusters"), cause);
        Err(error.and(reasons(&self.members)).and(advice))
    }

    /// A map, because the CLI names the key that has appeared in one.
    pub fn show(&self, planned: &mut Value) {
        let entries = self.members.keys().map(|name| (name, "loses objects".into()));
        REMOVALS.set(planned, Value::object(entries));
    }

    /// Fails if it has a member that `planned` does not show.
    pub fn check_shown(mut self, subject: &str, planned: &Value) -> Result<(), Diagnostic> {
        let shown = REMOVALS.of(planned).known().unwrap_or_default();
        self.members.retain(|name, _| !shown.contains_key(name));
        if self.members.is_empty() {
            Ok(())
        } else {
            Err(unplanned(subject, reasons(&self.members)))
        }
    }
}

pub fn unplanned(subject: &str, members: String) -> Diagnostic {
    let summary = format!("The {subject} would leave clusters that the plan did not name");
    Diagnostic::error(summary, members).and("Nothing was changed. Plan again to see them.")
}
