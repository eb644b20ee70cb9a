//! What an upgrade and a release each say for themselves.

use async_trait::async_trait;

use super::private::Private;
use crate::arm::ResourceId;
use crate::fleet::engine::{self, Config, Contract, Snapshot, Step};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::{Service, Status};
use crate::provider::lifecycle::{Call, ResourcePlan, State, StateUpgrade};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, Fields, Text};
use crate::provider::session::{Azure, Session};

pub type Plan<'a> = ResourcePlan<'a, Private>;

/// The plan or state of one call, and the means to read what it names.
#[derive(Clone)]
pub struct Context<'a> {
    pub session: &'a Session,
    pub azure: Azure<'a>,
    pub value: &'a Value,
    /// Whether to share the reads of a plan, and not ask afresh.
    pub is_shared: bool,
}

impl<'a> Context<'a> {
    pub fn shared(call: &Call<'a>, value: &'a Value) -> Self {
        Self { session: call.session, azure: call.azure.clone(), value, is_shared: true }
    }
}

#[async_trait]
pub trait Rollout: Send + Sync + 'static {
    /// What messages call it. Its resource type and its ids are named from this too.
    const NOUN: &str;
    const DESCRIPTION: &str;
    /// The argument that names what it rolls out to, and the one that names its strategy.
    const PARENT: Attribute<Text>;
    const STRATEGY: Attribute<Text>;
    const STATE_UPGRADES: &[StateUpgrade] = &[];

    /// What [`Rollout::preflight`] has found for [`Rollout::review`].
    type Preflight: Default + Send;

    fn fields() -> Fields;

    /// The id in [`Rollout::PARENT`] and its fleet, if they are known.
    fn parent(value: &Value) -> Option<(String, ResourceId)>;

    /// Reads a plan or a state. An unknown argument is taken so that the plan shows the most.
    fn config(value: &Value) -> Config;

    fn service<'a>(&'a self, context: Context<'a>) -> Box<dyn Service<'a> + 'a>;

    /// Whether this plan writes the strategy that it names.
    fn writes_strategy(&self, plan: &Plan<'_>) -> bool;

    /// Adds to a snapshot what only a plan that may start a run needs. `is_new` if it may take in
    /// members that `earlier` lacks.
    async fn preflight(
        &self,
        context: Context<'_>,
        earlier: (&Contract, &Config),
        is_new: bool,
        snapshot: &mut Snapshot,
    ) -> Result<Self::Preflight, Diagnostic>;

    /// Comments on what the engine has planned.
    fn review(
        plan: &mut Plan<'_>,
        planned: &engine::Plan,
        snapshot: &Snapshot,
        found: Self::Preflight,
    );

    /// Sets the exports that are its own.
    fn export(value: &mut Value, status: &Status<'_>);

    /// A warning about the steps that an apply has taken.
    fn remark(_status: &Status<'_>, _taken: &[Step]) -> Option<Diagnostic> {
        None
    }

    async fn import(&self, call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic>;

    fn id(value: &Value) -> Option<String> {
        Some(format!("{}/{}s/{}", Self::parent(value)?.0, Self::NOUN, NAME.known(value)?))
    }
}
