//! `aksfleet_upgrade`: says which version a fleet is to run, and makes the runs that get there.

mod config;
mod fields;
mod import;
mod legacy;
mod preflight;
mod support;

use async_trait::async_trait;

use self::fields::RUN_IDS;
use self::preflight::Preflight;
use super::blocks::progress::SKIPPED_MEMBERS;
use super::blocks::stages::STRATEGY_ID;
use super::service::{Reader, Stages, UpdateRuns};
use crate::arm::ResourceId;
use crate::fleet::engine::{self, Config, Contract, Snapshot};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::rollout::{Context, Plan, Private, Rollout};
use crate::provider::driver::{Service, Status};
use crate::provider::lifecycle::{Call, State, StateUpgrade};
use crate::provider::schema::ids::{self, FLEET_ID};
use crate::provider::schema::{Attribute, Fields, Text};

pub struct Upgrade;

fn reader(Context { session, azure, value, is_shared }: Context<'_>) -> Reader<'_> {
    Reader {
        session,
        azure,
        fleet: ids::known(value, FLEET_ID),
        stages: Stages::of(value),
        is_shared,
    }
}

#[async_trait]
impl Rollout for Upgrade {
    const NOUN: &str = "upgrade";
    const DESCRIPTION: &str = "Says which version a fleet is to run, and makes, starts and follows \
        the update runs that get there. The plan shows each cluster's way. Only a change to \
        `kubernetes_version`, `revision` or `control_plane_only` asks for an upgrade. Going back \
        to an earlier value, or destroying the resource, stops the run that is under way.";
    const PARENT: Attribute<Text> = FLEET_ID;
    const STRATEGY: Attribute<Text> = STRATEGY_ID;
    const STATE_UPGRADES: &[StateUpgrade] = &[legacy::upgrade_state];

    /// With the warning about support.
    type Preflight = (Preflight, Option<Diagnostic>);

    fn fields() -> Fields {
        fields::all()
    }

    fn parent(value: &Value) -> Option<(String, ResourceId)> {
        ids::known(value, FLEET_ID).map(|fleet| (fleet.to_string(), fleet))
    }

    fn config(value: &Value) -> Config {
        config::read(value)
    }

    fn service<'a>(&'a self, context: Context<'a>) -> Box<dyn Service<'a> + 'a> {
        Box::new(UpdateRuns::new(reader(context)))
    }

    fn writes_strategy(&self, plan: &Plan<'_>) -> bool {
        let id = ids::known(&plan.planned, STRATEGY_ID);
        id.is_some_and(|id| plan.session.pending.strategy(Some(&id.root()), Some(&id)).is_some())
    }

    async fn preflight(
        &self,
        context: Context<'_>,
        (earlier, config): (&Contract, &Config),
        is_new: bool,
        snapshot: &mut Snapshot,
    ) -> Result<Self::Preflight, Diagnostic> {
        let reader = reader(context);
        reader.absent_strategy(snapshot.fleet.as_ref()).filter(|_| is_new).map_or(Ok(()), Err)?;
        let Reader { session, azure, fleet: id, .. } = &reader;
        let preflight = match config.request.as_ref().filter(|_| is_new) {
            Some(request) => Preflight::run(azure, id.as_ref(), request, earlier, snapshot).await?,
            None => Preflight::default(),
        };
        // A request that is under way has said so when it was planned.
        let is_under_way = earlier.request == config.request && earlier.current().is_some();
        let target = config.request.as_ref().and_then(|it| it.version);
        let support = match snapshot.fleet.as_ref().filter(|_| !is_under_way) {
            Some(fleet) => support::warning(session, azure, fleet, target).await,
            None => None,
        };
        Ok((preflight, support))
    }

    fn review(
        plan: &mut Plan<'_>,
        planned: &engine::Plan,
        snapshot: &Snapshot,
        (found, support): Self::Preflight,
    ) {
        plan.report.extend(support);
        if let Some(fleet) = ids::known(&plan.planned, FLEET_ID).filter(|_| planned.sets_out()) {
            plan.session.pending.note_placed(&fleet, planned.contract.members.keys().cloned());
            plan.session.pending.note_start(None);
        }
        if let Some(fleet) = snapshot.fleet.as_ref().filter(|_| planned.is_new) {
            plan.report.extend(found.warnings(&planned.contract, fleet));
        }
    }

    fn export(value: &mut Value, Status { contract, .. }: &Status<'_>) {
        let fleet = ids::known(value, FLEET_ID);
        let started = contract.runs().filter(|run| run.has_started).filter_map(|run| {
            Some(fleet.as_ref()?.child(ids::collection(ids::UPDATE_RUN), &run.name).to_string())
        });
        RUN_IDS.set(value, Value::list(started));
        SKIPPED_MEMBERS.set(value, Value::list(contract.skipped().into_keys().map(String::as_str)));
    }

    async fn import(&self, call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        import::import(call, id).await
    }
}
