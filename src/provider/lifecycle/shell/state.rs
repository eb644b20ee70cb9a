//! What the CLI keeps for one resource, with its private state typed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::plugin::{Stored, Value};

/// An apply is sent only the planned private state, so the prior one travels inside it.
const PRIOR: &str = "@prior";

#[derive(Clone, Default)]
pub struct State<P> {
    pub value: Value,
    /// A change in this alone plans nothing.
    pub private: P,
}

impl<P: Default> From<Value> for State<P> {
    fn from(value: Value) -> Self {
        Self { value, private: P::default() }
    }
}

impl<P: Serialize> From<State<P>> for Stored {
    fn from(state: State<P>) -> Self {
        Self { value: state.value, private: encode(&json!(state.private)) }
    }
}

impl<P: Default + Serialize + DeserializeOwned> State<P> {
    pub fn decode(stored: &Stored) -> Result<Self, serde_json::Error> {
        let private = match &stored.private[..] {
            [] => P::default(),
            bytes => serde_json::from_slice(bytes)?,
        };
        Ok(Self { value: stored.value.clone(), private })
    }

    /// This state as a plan, from which [`before`] can get `prior` back.
    pub(super) fn planned_after(self, prior: &P) -> Stored {
        let (mut private, prior) = (json!(self.private), json!(prior));
        if let (true, Some(entries)) = (private != prior, private.as_object_mut()) {
            entries.insert(PRIOR.to_owned(), prior);
        }
        Stored { value: self.value, private: encode(&private) }
    }
}

/// What an update to `planned` starts from.
pub(super) fn before(planned: &Stored, prior: &Value) -> Stored {
    let private: Json = serde_json::from_slice(&planned.private).unwrap_or_default();
    let private = private.get(PRIOR).map_or_else(|| planned.private.clone(), encode);
    Stored { value: prior.clone(), private }
}

fn encode(private: &Json) -> Vec<u8> {
    let is_empty = private.is_null() || *private == json!({});
    if is_empty { Vec::new() } else { private.to_string().into_bytes() }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Default, Serialize, Deserialize)]
    struct Counter {
        count: u8,
    }

    #[test]
    fn an_update_sees_both_private_states() {
        for (before, after) in [(1, 2), (2, 2), (1, 0)] {
            let planned = State { value: Value::Null, private: Counter { count: after } };
            let planned = planned.planned_after(&Counter { count: before });
            let count = |stored: &Stored| State::<Counter>::decode(stored).unwrap().private.count;
            assert_eq!(
                (count(&super::before(&planned, &Value::Null)), count(&planned)),
                (before, after)
            );
        }
    }
}
