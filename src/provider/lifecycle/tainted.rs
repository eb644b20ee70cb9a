//! Warning of the delete that replaces a tainted object.
//!
//! The CLI refreshes such an object, and then plans its successor as if nothing had been there.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::objects::Objects;
use crate::plugin::{Diagnostics, Value};

/// What a delete of each refreshed object would warn of, by its name and parent.
pub type DeleteWarnings = Mutex<HashMap<[String; 2], Diagnostics>>;

impl Objects {
    pub fn note_refreshed(&self, state: &Value) {
        let mut warnings = Vec::new();
        self.rules.plan_delete(state, &mut warnings);
        if !warnings.is_empty() {
            self.delete_warnings.lock().insert(self.place_of(state), warnings);
        }
    }

    /// The warnings for a create in the place of an object that the refresh has just found.
    pub fn predecessor_warnings(&self, config: &Value) -> Diagnostics {
        self.delete_warnings.lock().remove(&self.place_of(config)).unwrap_or_default()
    }

    fn place_of(&self, value: &Value) -> [String; 2] {
        self.definition.address().map(|it| value.text(it.name).unwrap_or_default().to_lowercase())
    }
}
