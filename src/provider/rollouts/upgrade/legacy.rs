//! The state of schema version 0.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::fields::STAGE_PROGRESS;
use crate::fleet::engine::Record;
use crate::provider::rollouts::blocks::progress::SKIPPED_MEMBERS;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Private {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Record>,
    /// An import could leave this and no record.
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Json>,
}

/// From version 0. The version is raised so that a release which would take a contract for no
/// record at all, and upgrade afresh, refuses the state. The next refresh fills these in.
pub fn upgrade_state(mut state: Json) -> Json {
    let added = [(SKIPPED_MEMBERS.name, json!([])), (STAGE_PROGRESS.name, json!({}))];
    if let Some(attributes) = state.as_object_mut() {
        attributes.extend(added.map(|(name, value)| (name.to_owned(), value)));
    }
    state
}

impl Private {
    pub fn is_empty(&self) -> bool {
        self.record.is_none() && self.seen.is_none()
    }
}
