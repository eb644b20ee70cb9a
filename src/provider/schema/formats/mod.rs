//! The kinds of text that a field can hold. Equality belongs to the kind: an id, a region, a
//! quantity.

mod azure;
mod hub;
mod kubernetes;
mod text;

pub use azure::{ArmId, Location, Name, RESOURCE_GROUP, SUBSCRIPTION_ID};
pub use hub::{
    ANY_OBJECT_NAME, API_VERSION_TEXT, COUNT_OR_PERCENTAGE, JsonText, KIND_NAME, ObjectName,
    PATCH_PATH, PROPERTY_NAME,
};
pub use kubernetes::{
    ANNOTATION_KEY, CONCURRENCY, FAILURE_LIMIT, KUBERNETES_VERSION, LABEL_KEY, LABEL_VALUE,
    MINOR_VERSION, OWN_LABEL_KEY, Quantity, SelectorText,
};
pub use text::{AnyCase, AnyText, Length, OneOf, OrEmpty, Parsed, Pattern};

/// What a text may be, how it is sent, and when two spellings mean the same.
pub trait Format: Send + Sync + 'static {
    /// Completes "Must be …" in the docs. `None` allows any text.
    fn rule(&self) -> Option<String>;

    /// The spelling that is sent, or sentences that say why the text is refused.
    fn clean(&self, text: &str) -> Result<String, String>;

    /// The spelling that state gets for a text that only the service has given.
    fn received(&self, text: &str) -> String {
        text.to_owned()
    }

    fn same(&self, one: &str, other: &str) -> bool {
        self.clean(one).is_ok_and(|one| self.clean(other) == Ok(one))
    }
}

/// Says that `text` breaks the rule of `format`.
pub fn refusal(format: &impl Format, text: &str) -> String {
    const MOST_SHOWN: usize = 200;
    let shown: String = text.chars().take(MOST_SHOWN).collect();
    let more = if shown.len() < text.len() { "…" } else { "" };
    format!("{shown:?}{more} is not {}.", format.rule().unwrap_or_default().replace('`', ""))
}
