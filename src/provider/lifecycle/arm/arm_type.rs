//! What one type of ARM object has to say for itself.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::{ArmState, Deletion, ResourcePlan};
use crate::arm::{Error, ResourceId};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::schema::{Attribute, Fields, Text};
use crate::provider::session::{Azure, Session};

/// The names and limits of a type.
pub struct Definition {
    /// The Terraform type, without `aksfleet_`.
    pub name: &'static str,
    pub plural: &'static str,
    /// What the resource is for, in Markdown.
    pub description: &'static str,
    pub resource_type: &'static str,
    pub longest_name: usize,
    pub parent: Parent,
}

/// What holds the objects of a type.
#[derive(Clone, Copy)]
pub enum Parent {
    ResourceGroup,
    /// A fleet, whose id is this argument.
    Fleet(Attribute<Text>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Normal,
    /// The work of [`ArmType::after_put`] is still to do.
    Unfinished,
    /// The service takes no more changes to it.
    Immutable,
}

/// A create or an update.
pub struct Put<'a> {
    pub azure: &'a Azure<'a>,
    pub id: &'a ResourceId,
    pub planned: Value,
    /// The object before it, which is null in a create.
    pub live: Json,
    /// How often it has been sent.
    pub attempts: u32,
}

/// How a PUT has ended.
pub enum Outcome {
    /// With the object as it now is.
    Done(Json),
    /// It is sent again after a pause, if the error is of a kind that passes.
    Failed(Error),
    /// No wait can mend it.
    Permanent(Error),
    /// Its cause is gone, so it is sent again at once.
    Retry,
}

/// A type of ARM object. Each hook does nothing unless the type has a rule of its own there.
#[async_trait]
pub trait ArmType: Send + Sync + 'static {
    fn definition(&self) -> Definition;

    /// Its fields, other than `id`, `name`, the parent, `provisioning_state` and `timeouts`.
    fn fields(&self) -> Fields;

    /// Removes from a body that ARM sent what must be neither shown nor sent back.
    fn received(&self, _body: &mut Json) {}

    /// Adds to a request what no field accounts for. `live` is null in a create.
    fn sending(&self, _body: &mut Json, _live: &Json) {}

    /// Adjusts, refuses or comments on a planned create, update or replacement.
    async fn modify_plan(&self, _plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Refuses or comments on a planned delete, which may be one half of a replacement.
    async fn plan_delete(
        &self,
        _session: &Session,
        _prior: &ArmState,
        _report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// What an object in this state needs or allows, beyond what its provisioning state says.
    fn condition(&self, _state: &Value) -> Condition {
        Condition::Normal
    }

    /// Adjusts the state made from `body`. Both are absent if a refresh finds the object gone, and
    /// one that is kept all the same is planned like any other. `before` is the prior state, or
    /// after a write the planned one, whose known parts must then stay.
    fn modify_state(&self, _state: &mut Option<ArmState>, _before: &ArmState, _body: &Json) {}

    /// Refuses, completes or waits before a create, or before each PUT of an update.
    async fn before_put(&self, _put: &mut Put<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Does what a PUT has left undone, or judges its failure.
    async fn after_put(&self, _put: &Put<'_>, result: Result<Json, Error>) -> Outcome {
        result.map_or_else(Outcome::Failed, Outcome::Done)
    }

    /// Refuses a delete, or prepares for it. It is asked again before every repeated request.
    async fn before_delete(&self, _deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }
}
