//! `aksfleet_upgrade`: says which version a fleet is to run, and makes the runs that get there.

mod account;
mod apply;
mod directives;
mod fields;
mod import;
mod launch;
mod plan;
mod propose;
mod record;
mod report;
mod status;
mod survey;

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::run::arguments;
use crate::plugin::{Diagnostic, Failure, Provider, Value};
use crate::provider::lifecycle::{self, Call, ResourceType, State};
use crate::provider::schema::{Fields, Timeout, ids};
use crate::provider::session::Session;
use plan::Plan;
use record::Private;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::serve(provider, "aksfleet_upgrade", Upgrade::default());
    provider.functions.add("upgrade_report", Box::new(report::UpgradeReport));
}

#[derive(Default)]
struct Upgrade {
    /// By id, the states that were refreshed or deleted. The CLI plans the successor of a tainted
    /// resource as if nothing had been there.
    predecessors: Mutex<HashMap<String, Value>>,
}

impl Upgrade {
    fn remember(&self, state: &Value) {
        let id = ids::ID.known(state).map(str::to_lowercase);
        self.predecessors.lock().extend(id.map(|id| (id, state.clone())));
    }
}

#[async_trait]
impl ResourceType for Upgrade {
    type Private = Private;

    const TIMEOUTS: &[Timeout] = &arguments::TIMEOUTS;

    fn description(&self) -> &str {
        "Says which version a fleet is to run, and makes, starts and follows the update runs that \
         get there. The plan shows each cluster's way. Only a change to `kubernetes_version`, \
         `revision` or `control_plane_only` asks for an upgrade, and destroying the resource only \
         forgets it."
    }

    fn fields(&self) -> Fields {
        fields::all()
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let state = status::refresh(call, prior).await?;
        self.remember(&state.value);
        Ok(Some(state))
    }

    async fn modify_plan(&self, plan: &mut Plan<'_>) -> Result<(), Diagnostic> {
        let id = fields::id(&plan.planned).filter(|_| plan.prior.is_null());
        let predecessor =
            id.and_then(|id| self.predecessors.lock().get(&id.to_lowercase()).cloned());
        plan::modify(plan, &predecessor.unwrap_or_else(|| plan.prior.clone())).await
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        apply::apply(call, &Value::Null, planned).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        apply::apply(call, &prior.value, planned).await
    }

    async fn delete(&self, _: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        self.remember(&prior.value);
        Ok(())
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        import::import(call, id).await
    }
}
