//! The state of schema version 0.

use serde_json::{Value as Json, json};

use crate::provider::driver::rollout::fields::STAGE_PROGRESS;
use crate::provider::rollouts::blocks::progress::SKIPPED_MEMBERS;

/// From version 0. The version is raised so that a release which would take a contract for no
/// record at all, and upgrade afresh, refuses the state. The next refresh fills these in.
pub fn upgrade_state(mut state: Json) -> Json {
    let added = [(SKIPPED_MEMBERS.name, json!([])), (STAGE_PROGRESS.name, json!({}))];
    if let Some(attributes) = state.as_object_mut() {
        attributes.extend(added.map(|(name, value)| (name.to_owned(), value)));
    }
    state
}
