//! The lifecycle of a managed resource, as the CLI drives it.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::{Configurable, Diagnostic, Diagnostics, Path, Value};

/// What the CLI keeps for one resource.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub value: Value,
    /// The provider's private state. A change in it alone plans nothing.
    pub private: Vec<u8>,
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new() }
    }
}

/// The state that an apply will lead to.
pub struct Plan {
    pub planned: Stored,
    /// The attributes whose change needs a new object.
    pub replace: Vec<Path>,
}

/// A create or update that did not finish.
pub struct Failure {
    pub diagnostic: Diagnostic,
    /// What exists now; after a create, the CLI taints it. `None` leaves the state as it was.
    pub remains: Option<Box<Stored>>,
}

impl Failure {
    pub fn leaving(remains: impl Into<Stored>, diagnostic: Diagnostic) -> Self {
        Self { diagnostic, remains: Some(Box::new(remains.into())) }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, remains: None }
    }
}

/// A managed resource type. `C` is the configured provider.
#[async_trait]
pub trait Resource<C>: Configurable {
    /// The version of the state's layout. Raise it together with [`Resource::upgrade`].
    fn version(&self) -> i64 {
        0
    }

    /// Rewrites state from layout `version` to the next one.
    fn upgrade(&self, _version: i64, state: Json) -> Json {
        state
    }

    /// Gives a value to the attributes that were added after a state was written.
    fn complete(&self, state: Value) -> Value {
        state
    }

    /// Whether the `id` attribute is also the resource's identity.
    fn has_identity(&self) -> bool {
        false
    }

    /// The object as it is now, or `None` if it is gone.
    async fn read(
        &self,
        provider: &C,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic>;

    /// Plans a create, if the prior value is null, or else an update or a replacement.
    async fn plan(
        &self,
        provider: &C,
        prior: &Stored,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic>;

    /// Says what the user should know before a delete. The CLI skips this for a replacement.
    async fn plan_delete(
        &self,
        _provider: &C,
        _prior: &Stored,
        _report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    async fn create(
        &self,
        provider: &C,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure>;

    async fn update(
        &self,
        provider: &C,
        prior: &Value,
        planned: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Stored, Failure>;

    /// In a replacement, `prior` has the private data that was planned for its successor.
    async fn delete(
        &self,
        provider: &C,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic>;

    /// The state of the existing object that `id` names. The CLI reads it again afterwards.
    async fn import(&self, _provider: &C, _id: &str) -> Result<Stored, Diagnostic> {
        Err(Diagnostic::error(
            "Import is not supported",
            "This resource type stands for no object of its own. Declare it and apply instead.",
        ))
    }

    /// Turns the state of another type into ours, for a `moved` block. The CLI reads it afterwards.
    fn move_from(&self, source_type: &str, _state: &Json) -> Result<Stored, Diagnostic> {
        Err(Diagnostic::error(
            "Move is not supported",
            format!("Neither {source_type} nor any other type can be moved to this resource type."),
        ))
    }
}
