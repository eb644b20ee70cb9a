//! The lifecycle of an upgrade, and how its contract outlasts a replacement.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::plan::{self, Plan};
use super::private::Private;
use super::{apply, config, fields, legacy, refresh};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, ResourceType, State, StateUpgrade};
use crate::provider::rollouts::blocks::arguments;
use crate::provider::schema::ids::{self, FLEET_ID, NAME};
use crate::provider::schema::{Fields, Timeout};
use crate::provider::session::Session;

#[derive(Default)]
pub struct Upgrade {
    /// By id, the states that were refreshed or deleted and have no successor yet. The CLI plans
    /// the successor of a tainted resource, and in the apply any successor, as if nothing had been
    /// there.
    predecessors: Mutex<HashMap<String, State<Private>>>,
    /// The ids that this apply has created, before it destroys what they replace.
    created: Mutex<HashSet<String>>,
}

fn key(value: &Value) -> Option<String> {
    fields::id(value).map(|id| id.to_lowercase())
}

impl Upgrade {
    fn remember(&self, state: &State<Private>) {
        self.predecessors.lock().extend(key(&state.value).map(|id| (id, state.clone())));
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
                        && config::read(&old.value).request == config::read(planned).request
                }
            };
            is_meant && ids::known(&old.value, FLEET_ID) == ids::known(planned, FLEET_ID)
        };
        let mut renamed = all.values().filter(is_renamed);
        let only_renamed = renamed.next().filter(|_| renamed.next().is_none());
        key(planned).and_then(|id| all.get(&id)).or(only_renamed).cloned()
    }
}

/// Whether a plan moves the upgrade to another fleet, where nothing of its contract holds.
fn leaves_fleet(plan: &Plan<'_>) -> bool {
    let Some(old) = ids::known(plan.prior, FLEET_ID) else { return false };
    match ids::known(&plan.planned, FLEET_ID) {
        Some(new) => new != old,
        None => plan
            .session
            .rosters
            .only_new_fleet()
            .is_some_and(|new| !old.name().eq_ignore_ascii_case(&new)),
    }
}

#[async_trait]
impl ResourceType for Upgrade {
    type Private = Private;

    const TIMEOUTS: &[Timeout] =
        &[arguments::TIMEOUTS[0], Timeout::READ, arguments::TIMEOUTS[2], Timeout::DELETE];

    fn unreadable_private() -> Option<Private> {
        Some(Private { is_unreadable: true, ..Private::default() })
    }

    fn state_upgrades(&self) -> &'static [StateUpgrade] {
        &[legacy::upgrade_state]
    }

    fn description(&self) -> &str {
        "Says which version a fleet is to run, and makes, starts and follows the update runs \
         that get there. The plan shows each cluster's way. Only a change to \
         `kubernetes_version`, `revision` or `control_plane_only` asks for an upgrade. Going back \
         to an earlier value, or destroying the resource, stops the run that is under way."
    }

    fn fields(&self) -> Fields {
        fields::all()
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        Ok(Some(refresh::refresh(call, prior).await?).inspect(|state| self.remember(state)))
    }

    async fn modify_plan(&self, plan: &mut Plan<'_>) -> Result<(), Diagnostic> {
        key(plan.prior).and_then(|id| self.predecessors.lock().remove(&id));
        if leaves_fleet(plan) {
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
        plan::modify(plan, before).await
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &State<Private>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let is_replaced = prior.private.planned.is_some();
        if !is_replaced
            && prior
                .private
                .contract
                .as_ref()
                .and_then(|it| it.current_run())
                .is_some_and(|it| it.is_moving)
        {
            let detail = "To forget the upgrade and let its run go on, use a removed block with \
                     destroy = false.";
            report.push(Diagnostic::warning("Destroying the upgrade stops its run", detail));
        }
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        self.created.lock().extend(key(&planned.value));
        apply::apply(call, planned, true).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        _: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        apply::apply(call, planned, false).await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        let mut prior = prior.clone();
        let successor = prior.private.planned.as_ref().and_then(|it| it.successor.clone());
        let is_taken_over = key(&prior.value).is_some_and(|id| self.created.lock().contains(&id));
        if !is_taken_over && successor.as_ref().is_none_or(|(_, ends_runs)| *ends_runs) {
            let mut none = Default::default();
            apply::stop(call, &prior.value, prior.private.contract.as_mut().unwrap_or(&mut none))
                .await?;
        }
        if successor.is_some() && prior.private.contract.is_some() {
            self.remember(&prior);
        }
        Ok(())
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        refresh::import(call, id).await
    }
}
