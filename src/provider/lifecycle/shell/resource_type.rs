//! What one type of resource has to say for itself, whatever service is behind it.

use std::fmt::Display;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{ResourcePlan, State};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::schema::{Fields, Timeout};
use crate::provider::session::{Azure, Session};

pub type StateUpgrade = fn(Json) -> Json;

/// A type of managed resource, for [`serve`](super::serve).
#[async_trait]
pub trait ResourceType: Send + Sync + 'static {
    /// A struct, or `()`. An empty private state is the default.
    type Private: Clone + Default + Serialize + DeserializeOwned + Send + Sync;

    /// The operations in its `timeouts` block, with their defaults.
    const TIMEOUTS: &[Timeout] = &Timeout::ALL;

    /// Whether `id` is also the resource's identity.
    const HAS_IDENTITY: bool = false;

    /// Each rewrites the attributes of one schema version as those of the next, so their number is
    /// the present version.
    fn state_upgrades(&self) -> &'static [StateUpgrade] {
        &[]
    }

    /// What stands in for a private state that cannot be decoded, which then stays in state as it
    /// is. Without this, every call on such a resource is an error.
    fn unreadable_private() -> Option<Self::Private> {
        None
    }

    /// What the resource is for, in Markdown.
    fn description(&self) -> &str;

    /// Its fields, other than `timeouts`.
    fn fields(&self) -> Fields;

    /// A key that a configuration shares with the state that it made. With one, the plan that
    /// replaces a tainted object has the warnings of [`ResourceType::plan_delete`].
    fn place(&self, _value: &Value) -> Option<String> {
        None
    }

    /// Whether the create that replaces this tainted object takes it back, so that nothing is
    /// deleted.
    fn is_taken_back(&self, _tainted: &State<Self::Private>) -> bool {
        false
    }

    /// Whether this delete leaves the object to the create that follows in its
    /// [`place`](ResourceType::place). The shell then calls [`ResourceType::take_over`] in place of
    /// both.
    fn hands_over(&self, _prior: &State<Self::Private>) -> bool {
        false
    }

    /// The object as it is now, or `None` if it is gone.
    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Self::Private>,
    ) -> Result<Option<State<Self::Private>>, Diagnostic>;

    /// Adjusts, refuses or comments on what the fields have planned. It sees every plan but that
    /// of a delete, even one with no change.
    async fn modify_plan(
        &self,
        _plan: &mut ResourcePlan<'_, Self::Private>,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Refuses or comments on a planned delete, which may be one half of a replacement.
    async fn plan_delete(
        &self,
        _session: &Session,
        _prior: &State<Self::Private>,
        _report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Self::Private>,
    ) -> Result<State<Self::Private>, Failure>;

    async fn take_over(
        &self,
        call: &mut Call<'_>,
        predecessor: &State<Self::Private>,
        planned: &State<Self::Private>,
    ) -> Result<State<Self::Private>, Failure> {
        self.update(call, predecessor, planned).await
    }

    /// A failure that leaves no state of its own leaves `prior`.
    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Self::Private>,
        planned: &State<Self::Private>,
    ) -> Result<State<Self::Private>, Failure>;

    /// In a replacement, `prior` has the private state that was planned for its successor.
    async fn delete(
        &self,
        call: &mut Call<'_>,
        prior: &State<Self::Private>,
    ) -> Result<(), Diagnostic>;

    /// The state of the existing object that `id` names. The CLI reads it again afterwards.
    async fn import(
        &self,
        _call: &mut Call<'_>,
        _id: &str,
    ) -> Result<State<Self::Private>, Diagnostic> {
        Err(Diagnostic::error(
            "Import is not supported",
            "This resource type stands for no object of its own. Declare it and apply instead.",
        ))
    }

    /// Turns the state of another type into ours, for a `moved` block.
    fn move_from(
        &self,
        source_type: &str,
        _state: &Json,
    ) -> Result<State<Self::Private>, Diagnostic> {
        Err(Diagnostic::error(
            "Move is not supported",
            format!("Neither {source_type} nor any other type can be moved to this resource type."),
        ))
    }
}

/// One read, create, update, delete or import.
pub struct Call<'a> {
    pub session: &'a Session,
    /// Its deadline is the operation's, from the `timeouts` block.
    pub azure: Azure<'a>,
    /// The type's fields, with `timeouts`.
    pub fields: &'a Fields,
    pub warnings: &'a mut Diagnostics,
    pub type_name: &'a str,
}

impl Call<'_> {
    pub fn import_block(&self, id: impl Display) -> String {
        import_block(self.type_name, id)
    }
}

/// The block that adopts an existing object, as a paragraph of an error.
pub fn import_block(type_name: &str, id: impl Display) -> String {
    format!("  import {{\n    to = {type_name}.<name>\n    id = \"{id}\"\n  }}")
}
