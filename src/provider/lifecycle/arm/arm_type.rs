//! What one type of ARM object has to say for itself.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::{ArmState, Deletion, ResourcePlan};
use crate::arm::{Error, ResourceId};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::shell::{Call, StateUpgrade};
use crate::provider::schema::{Attribute, Fields, Text};
use crate::provider::session::pending::MemberCall;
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

/// A type of ARM object. Each hook does nothing unless the type has a rule of its own there.
#[async_trait]
pub trait ArmType: Send + Sync + 'static {
    fn definition(&self) -> Definition;

    /// Its fields, other than `id`, `name`, the parent, `provisioning_state` and `timeouts`.
    fn fields(&self) -> Fields;

    /// As
    /// [`ResourceType::state_upgrades`](crate::provider::lifecycle::ResourceType::state_upgrades).
    fn state_upgrades(&self) -> &'static [StateUpgrade] {
        &[]
    }

    /// What to hold for as long as the CLI waits for a call about such an object.
    fn during_call<'a>(&self, _session: &'a Session) -> Option<MemberCall<'a>> {
        None
    }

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

    /// Adjusts the state made from `body`. `before` is the prior value, or after a write the
    /// planned one, whose known parts must then stay.
    fn modify_state(&self, _state: &mut ArmState, _before: &Value, _body: &Json) {}

    /// What to keep when a refresh finds the object gone. Its plan then goes through
    /// [`ArmType::modify_plan`] like any other.
    fn when_gone(&self, _prior: &ArmState, _report: &mut Diagnostics) -> Option<ArmState> {
        None
    }

    /// Refuses a create, in which `live` is null, or each PUT of an update.
    async fn before_put(
        &self,
        _call: &Call<'_>,
        _id: &ResourceId,
        _planned: &ArmState,
        _live: &Json,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Why the service takes no more changes to an object in this state, if it does not.
    fn frozen(&self, _state: &Value) -> Option<Diagnostic> {
        None
    }

    /// Whether the work of [`ArmType::after_put`] is still to do for an object in this state.
    fn is_unfinished(&self, _state: &Value) -> bool {
        false
    }

    /// Gives a value to each field that is chosen at create and is still unknown.
    async fn choose(
        &self,
        _azure: &Azure<'_>,
        _id: &ResourceId,
        _planned: &mut Value,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Waits for the end of whatever made a create fail, so that it is sent again, or gives the
    /// error back. `attempts` counts the creates so far.
    async fn outwait(
        &self,
        _azure: &Azure<'_>,
        _id: &ResourceId,
        _planned: &Value,
        error: Error,
        _attempts: u32,
    ) -> Result<(), Error> {
        Err(error)
    }

    /// Whether what the object refers to is known not to exist, so that no wait will find it.
    async fn lacks_dependency(&self, _azure: &Azure<'_>, _planned: &Value) -> bool {
        false
    }

    /// Does what a finished PUT has left undone, and returns the object as it then is.
    async fn after_put(
        &self,
        _azure: &Azure<'_>,
        _id: &ResourceId,
        body: Json,
    ) -> Result<Json, Error> {
        Ok(body)
    }

    /// Refuses a delete, or prepares for it. It is asked again before every repeated request.
    async fn before_delete(&self, _deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }
}
