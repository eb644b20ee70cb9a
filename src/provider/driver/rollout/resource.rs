//! The lifecycle of an upgrade or a release, and how its contract outlasts a replacement.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::kind::{Plan, Rollout};
use super::private::Private;
use super::{apply, plan, refresh};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Provider, Value};
use crate::provider::driver::common::TIMEOUTS;
use crate::provider::lifecycle::{self, Call, ResourceType, State, StateUpgrade};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Fields, Timeout};
use crate::provider::session::Session;

pub fn serve<R: Rollout>(provider: &mut Provider<Session>, rollout: R) {
    let (predecessors, created) = Default::default();
    let name = format!("aksfleet_{}", R::NOUN);
    lifecycle::serve(provider, &name, Resource { rollout, predecessors, created });
}

struct Resource<R> {
    rollout: R,
    /// By id, the states that were refreshed or deleted and have no successor yet. The CLI plans
    /// the successor of a tainted resource, and in the apply any successor, as if nothing had been
    /// there.
    predecessors: Mutex<HashMap<String, State<Private>>>,
    /// The ids that this apply has created, before it destroys what they replace.
    created: Mutex<HashSet<String>>,
}

impl<R: Rollout> Resource<R> {
    fn key(value: &Value) -> Option<String> {
        R::id(value).map(|id| id.to_lowercase())
    }

    fn parent(value: &Value) -> Option<String> {
        R::parent(value).map(|(id, _)| id.to_lowercase())
    }

    fn remember(&self, state: &State<Private>) {
        self.predecessors.lock().extend(Self::key(&state.value).map(|id| (id, state.clone())));
    }

    /// The state that a create replaces: one of its id, or else one that it takes over from under
    /// another name.
    fn predecessor(&self, planned: &Value) -> Option<State<Private>> {
        let all = self.predecessors.lock();
        let is_renamed = |old: &&State<Private>| {
            let is_meant = match old.private.planned.as_ref().and_then(|it| it.successor.as_ref()) {
                Some((name, _)) => {
                    name.as_deref().is_none_or(|name| Some(name) == NAME.known(planned))
                }
                None => {
                    old.private.is_tainted
                        && R::config(&old.value).request == R::config(planned).request
                }
            };
            is_meant && Self::parent(&old.value) == Self::parent(planned)
        };
        let mut renamed = all.values().filter(is_renamed);
        let only_renamed = renamed.next().filter(|_| renamed.next().is_none());
        Self::key(planned).and_then(|id| all.get(&id)).or(only_renamed).cloned()
    }

    /// Whether a plan moves it to another fleet or placement, where nothing of its contract holds.
    fn leaves_parent(plan: &Plan<'_>) -> bool {
        let Some((old, fleet)) = R::parent(plan.prior) else { return false };
        match R::parent(&plan.planned) {
            Some((new, _)) => !new.eq_ignore_ascii_case(&old),
            None => (plan.session.rosters.only_new_fleet())
                .is_some_and(|new| !fleet.name().eq_ignore_ascii_case(&new)),
        }
    }
}

#[async_trait]
impl<R: Rollout> ResourceType for Resource<R> {
    type Private = Private;

    const TIMEOUTS: &[Timeout] = &[TIMEOUTS[0], Timeout::READ, TIMEOUTS[2], Timeout::DELETE];

    fn unreadable_private() -> Option<Private> {
        Some(Private { is_unreadable: true, ..Private::default() })
    }

    fn state_upgrades(&self) -> &'static [StateUpgrade] {
        R::STATE_UPGRADES
    }

    fn description(&self) -> &str {
        R::DESCRIPTION
    }

    fn fields(&self) -> Fields {
        R::fields()
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        Ok(Some(refresh::refresh(&self.rollout, call, prior).await?)
            .inspect(|state| self.remember(state)))
    }

    async fn modify_plan(&self, plan: &mut Plan<'_>) -> Result<(), Diagnostic> {
        Self::key(plan.prior).and_then(|id| self.predecessors.lock().remove(&id));
        if Self::leaves_parent(plan) {
            plan.private = Private::default();
            return Ok(());
        }
        let before = match &plan.private {
            private
                if plan.prior.is_set() || private.planned.is_some() || private.is_unreadable =>
            {
                Some(State { value: plan.prior.clone(), private: private.clone() })
            }
            _ => self.predecessor(&plan.planned),
        };
        plan::modify(&self.rollout, plan, before).await
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &State<Private>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let Private { contract, planned, .. } = &prior.private;
        let run = contract.as_ref().and_then(|it| it.current_run());
        let is_replaced = planned.is_some();
        if !is_replaced && run.is_some_and(|it| it.is_moving) {
            let summary = format!("Destroying the {} stops its run", R::NOUN);
            let detail =
                "To forget it and let its run go on, use a removed block with destroy = false.";
            report.push(Diagnostic::warning(summary, detail));
        }
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        self.created.lock().extend(Self::key(&planned.value));
        apply::apply(&self.rollout, call, planned, true).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        _: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        apply::apply(&self.rollout, call, planned, false).await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        let mut prior = prior.clone();
        let successor = prior.private.planned.as_ref().and_then(|it| it.successor.clone());
        let is_taken_over =
            Self::key(&prior.value).is_some_and(|id| self.created.lock().contains(&id));
        if !is_taken_over && successor.as_ref().is_none_or(|(_, ends_runs)| *ends_runs) {
            let mut none = Default::default();
            let contract = prior.private.contract.as_mut().unwrap_or(&mut none);
            apply::stop(&self.rollout, call, &prior.value, contract).await?;
        }
        if successor.is_some() && prior.private.contract.is_some() {
            self.remember(&prior);
        }
        Ok(())
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        self.rollout.import(call, id).await
    }
}
