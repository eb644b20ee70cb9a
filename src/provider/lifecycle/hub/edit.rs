//! A change to an object's `spec`, and what it removes.

use serde_json::Value as Json;

/// All three are in the hub's own form.
pub struct Edit<'a> {
    /// All that the hub has.
    pub live: &'a Json,
    /// The part of `live` that the resource's arguments cover.
    pub before: Json,
    pub after: Json,
}

impl Edit<'_> {
    /// A merge patch that makes the whole change, if the change removes anything.
    ///
    /// A server-side apply removes only what nobody else has written, so alone it would leave a
    /// field that was imported or that drifted in.
    pub(super) fn removing_patch(&self) -> Option<Json> {
        Some(with_nulls(&self.before, &self.after)).filter(|patch| *patch != self.after)
    }
}

/// `after`, with null for each key that only `before` has.
fn with_nulls(before: &Json, after: &Json) -> Json {
    let (Json::Object(before), Json::Object(after)) = (before, after) else { return after.clone() };
    let mut patch = after.clone();
    for (key, old) in before {
        patch.insert(key.clone(), after.get(key).map_or(Json::Null, |new| with_nulls(old, new)));
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_key_that_goes_needs_a_patch() {
        let before = json!({ "policy": { "names": ["a", "b"], "count": 1 } });
        let patch = |after| Edit { live: &before, before: before.clone(), after }.removing_patch();
        assert_eq!(patch(json!({ "policy": { "names": ["a"], "count": 2 }, "new": 1 })), None);
        assert_eq!(
            patch(json!({ "policy": { "count": 2 } })),
            Some(json!({ "policy": { "names": null, "count": 2 } }))
        );
    }
}
