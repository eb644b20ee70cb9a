//! A fleet's update runs, for the guards of other objects.

use serde_json::Value as Json;

use crate::fleet::run::State;

/// The state in a run's body.
pub fn live_state(run: Option<&Json>) -> State {
    let state = run.and_then(|run| run["properties"]["status"]["status"]["state"].as_str());
    state.map(|state| state.to_owned().into()).unwrap_or_default()
}
