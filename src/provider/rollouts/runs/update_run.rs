//! `aksfleet_update_run`: the definition of a rollout.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::one_run::OneRun;
use super::{coverage, preview, skips};
use crate::arm::{Error, ResourceId};
use crate::fleet::engine::{Consent, Scope};
use crate::fleet::lists::some_of;
use crate::fleet::run::{ClusterUpdate, Run, State};
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::driver::Depth;
use crate::provider::driver::common::STATE;
use crate::provider::driver::words::failure::ASK_AGAIN;
use crate::provider::lifecycle::{
    self, ArmState, ArmType, Condition, Definition, Deletion, Outcome, Parent, Put, ResourcePlan,
};
use crate::provider::rollouts::blocks::arguments::to_stop;
use crate::provider::rollouts::blocks::cluster_update::{self, CLUSTER_UPDATE};
use crate::provider::rollouts::blocks::run_status::{self, DELETED, is_deleted, state_in};
use crate::provider::rollouts::blocks::scope::{self, SCOPE};
use crate::provider::rollouts::blocks::stages::{self, STAGE, STRATEGY_ID};
use crate::provider::rollouts::service::{Reader, Stages};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Field, Fields, ids};
use crate::provider::session::errors::named;
use crate::provider::session::pending::{Origin, PlannedRun};
use crate::provider::session::roster::{FleetReader, WARNING_TIMEOUT};

const STOP_FIRST: &str = "Let it end or stop it, or set force_destroy = true";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Private {
    /// The run is deleted, and our last record of it was from after its start.
    had_started: bool,
    /// The run is over, and is replaced because of a value that may yet turn out unchanged.
    is_superseded: bool,
}

#[derive(Default)]
pub struct UpdateRun {
    /// What each superseded run that this apply has deleted did, for the create that follows.
    superseded: Mutex<HashMap<ResourceId, Option<ClusterUpdate>>>,
}

#[async_trait]
impl ArmType for UpdateRun {
    fn definition(&self) -> Definition {
        Definition {
            name: "update_run",
            plural: "update_runs",
            description: "Defines one upgrade of a fleet's members. It does not start it: \
                          `aksfleet_update_run_execution` does. A run can be edited until it \
                          starts. Once it is over, only a new name or a change to \
                          `managed_cluster_update` replaces it with a new upgrade. Editing it in \
                          between is an error unless `force_destroy` is set.",
            resource_type: ids::UPDATE_RUN,
            longest_name: 50,
            parent: Parent::Fleet(ids::FLEET_ID),
        }
    }

    fn fields(&self) -> Fields {
        Fields::new([
            cluster_update::block(),
            stages::strategy_id(
                "The strategy whose stages the run copies, in place of `stage` blocks. With \
                 neither, the run upgrades every member, one at a time.",
            ),
            stages::blocks(),
            lifecycle::force_destroy(
                "Whether the run may be stopped and deleted while it is under way, and replaced \
                 when it is edited after it has started.",
            ),
            Field::output(STATE, run_status::states_or_deleted())
                .arm("properties.status.status.state"),
            scope::field(),
            run_status::tree(),
            Field::list(
                "selected_node_image_versions",
                AnyText,
                "The node images that `Consistent` chose.",
            )
            .arm_as(
                "properties.status.nodeImageSelection.selectedNodeImageVersions",
                cluster_update::IMAGES,
            )
            .computed(),
            Field::output(
                "auto_upgrade_profile_id",
                "The auto-upgrade profile that made the run, if one did.",
            )
            .arm("properties.autoUpgradeProfileId"),
        ])
        .rule(stages::check_names)
        .rule(stages::check_one_source)
    }

    /// The service shows a copy of the strategy beside its id, and refuses to be sent both.
    fn received(&self, body: &mut Json) {
        let names_strategy =
            body["properties"]["updateStrategyId"].as_str().is_some_and(|id| !id.is_empty());
        if let (true, Some(properties)) =
            (names_strategy, body.get_mut("properties").and_then(Json::as_object_mut))
        {
            properties.remove("strategy");
        }
    }

    /// `ignore_changes` can keep the old stages in a plan that names a strategy.
    fn sending(&self, body: &mut Json, _live: &Json) {
        self.received(body);
    }

    fn condition(&self, run: &Value) -> Condition {
        if has_started(run) { Condition::Immutable } else { Condition::Normal }
    }

    fn modify_state(&self, state: &mut Option<ArmState>, before: &ArmState, body: &Json) {
        match state {
            Some(state) => keep_record(&mut state.value, &before.value, body),
            None => *state = Some(deleted(before)),
        }
    }

    async fn before_put(&self, put: &mut Put<'_>) -> Result<(), Diagnostic> {
        let live = Run::from_arm(&put.live).unwrap_or_default();
        let state =
            put.live["properties"]["status"]["status"]["state"].is_string().then(|| live.state());
        let started = state.filter(|it| **it != State::NotStarted);
        started.map_or(Ok(()), |state| Err(cannot_change(put.id.name(), state)))
    }

    async fn after_put(&self, put: &Put<'_>, result: Result<Json, Error>) -> Outcome {
        match result {
            Ok(body) => {
                skips::restore(put, body).await.map_or_else(Outcome::Permanent, Outcome::Done)
            }
            Err(error) => Outcome::Failed(error),
        }
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        let origin = if plan.prior.is_null() {
            let id = ids::planned_child(&plan.planned, ids::UPDATE_RUN);
            let old = id.and_then(|id| self.superseded.lock().get(&id).cloned());
            let is_repeat = old == Some(cluster_update::read(&plan.planned));
            Some(if is_repeat { Origin::Restored } else { Origin::Requested })
        } else if is_deleted(plan.prior) || state_in(plan.prior).has_ended() {
            plan_after_end(plan, plan.private.own::<Private>()?.had_started)
        } else {
            self.plan_before_end(plan)?
        };
        if let Some(origin) = origin {
            if let Some(old) = ids::known(plan.prior, ids::ID).filter(|_| !plan.keeps_object()) {
                plan.session.pending.replace_run(old);
            }
            plan_scope(plan, origin).await;
        }
        Ok(())
    }

    async fn before_delete(&self, deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        let Deletion { session, azure, id, prior, forced, .. } = *deletion;
        if prior.private.own::<Private>()?.is_superseded {
            self.superseded.lock().insert(id.clone(), cluster_update::read(&prior.value));
        }
        let Some(mut run) = OneRun::find(session, azure.clone(), id).await? else {
            deletion.forget = true;
            return Ok(());
        };
        let state = run.run().state().clone();
        if state.is_under_way() && !forced {
            return Err(under_way(id, &state, " and apply that"));
        }
        // What a delete does to a cluster in mid-upgrade is unknown, so those finish first.
        match run.execute(&to_stop(), Scope::default(), &Consent::default()).await {
            // The service may have no way to stop a run in a state that we do not know.
            Err(_) if matches!(state, State::Other(_)) && azure.deadline.check().is_ok() => {}
            stopped => stopped?,
        }
        deletion.if_match = run.run().etag().map(str::to_owned);
        Ok(())
    }
}

impl UpdateRun {
    /// Plans for a run that is not over. Why it is written, if it is.
    fn plan_before_end(&self, plan: &mut ResourcePlan<'_>) -> Result<Option<Origin>, Diagnostic> {
        let changed: Vec<_> = plan.changed().iter().map(|field| field.name).collect();
        if !has_started(plan.prior) {
            let origin = if plan.keeps_object() { Origin::Edited } else { Origin::Requested };
            return Ok((!changed.is_empty()).then_some(origin));
        }
        let state = state_in(plan.prior);
        if plan.changes(ids::NAME) || plan.changes(ids::FLEET_ID) {
            let old = ids::known(plan.prior, ids::ID);
            return match old.filter(|_| state.is_under_way() && !plan.is_forced()) {
                Some(old) => Err(under_way(&old, &state, "")),
                None => Ok(Some(Origin::Requested)),
            };
        }
        let keeps_source =
            STRATEGY_ID.of(plan.prior).is_known() && !STRATEGY_ID.of(&plan.planned).is_null();
        if changed == [STRATEGY_ID.name] && keeps_source {
            let detail = "The run has started, and keeps the stages that it has. Its new strategy \
                is only recorded.";
            plan.warn(STRATEGY_ID, "The run keeps its stages", detail);
            plan.record_only();
            return Ok(None);
        }
        if plan.is_forced() && !changed.is_empty() {
            warn_of_replacement(plan, &some_of(&changed), "progress");
            plan.replace.extend(changed.into_iter().map(Path::to));
            return Ok(Some(Origin::Requested));
        }
        let surely_changes = changed.iter().any(|name| plan.surely_changes(*name));
        let refusal = cannot_change(ids::NAME.known(plan.prior).unwrap_or_default(), &state);
        if surely_changes || !plan.replace.is_empty() { Err(refusal) } else { Ok(None) }
    }
}

fn has_started(run: &Value) -> bool {
    STATE.of(run).is_known() && state_in(run) != State::NotStarted
}

fn cannot_change(name: &str, state: &State) -> Diagnostic {
    let first = if state.is_under_way() { "stop the run and then " } else { "" };
    let detail = format!(
        "The run is {state}, and the service takes no change once a run has started. Undo the \
         change, or {first}give the changed run a new name, such as \"{name}-2\". To replace \
         this run and lose its progress, set force_destroy = true."
    );
    Diagnostic::error("A started update run cannot be changed", detail)
}

/// The record of a run that is over is kept, so that only the configuration can differ from it.
fn keep_record(state: &mut Value, before: &Value, body: &Json) {
    if !before.is_null() && state_in(state).has_ended() {
        CLUSTER_UPDATE.set(state, CLUSTER_UPDATE.value(before).clone());
        STAGE.set(state, STAGE.value(before).clone());
    }
    // A started run has its own copy of the stages, so only the configuration changes this.
    let names_strategy = STRATEGY_ID.of(state).is_known() && STRATEGY_ID.of(before).is_known();
    if !before.is_null() && (state_in(state).has_ended() || (names_strategy && has_started(state)))
    {
        STRATEGY_ID.set(state, STRATEGY_ID.value(before).clone());
    }
    if !SCOPE.of(state).is_wholly_known() {
        let own = Scope::of_run(&Run::from_arm(body).unwrap_or_default());
        let own = Scope { strategy: Some(own.strategy.clone().unwrap_or_default()), ..own };
        SCOPE.set(state, SCOPE.of(before).resolved_from(&scope::to_value(&own)));
    }
}

/// A run that left state would be made again, and started by whatever refers to it.
fn deleted(prior: &ArmState) -> ArmState {
    let mut gone = prior.clone();
    if !is_deleted(&prior.value) {
        gone.private
            .set_own(Private { had_started: has_started(&prior.value), ..Private::default() });
        STATE.set(&mut gone.value, DELETED);
    }
    gone
}

/// Plans for a run that is over or deleted. Why it is written, if it is.
fn plan_after_end(plan: &mut ResourcePlan<'_>, had_started: bool) -> Option<Origin> {
    if plan.changes(CLUSTER_UPDATE) && plan.keeps_object() {
        warn_of_replacement(plan, CLUSTER_UPDATE.name, "record");
        plan.replace.push(CLUSTER_UPDATE.into());
    }
    plan.private.set_own(Private { had_started, is_superseded: !plan.keeps_object() });
    if !plan.keeps_object() {
        return Some(Origin::Requested);
    }
    let name = ids::NAME.known(plan.prior).unwrap_or_default();
    let deleted = format!("The update run {name:?} was deleted outside Terraform");
    if is_deleted(plan.prior) && !had_started {
        let detail =
            format!("It is written again. If it had started, nothing starts it again. {ASK_AGAIN}");
        plan.warn(Path::default(), &deleted, detail);
        plan.restore();
        return Some(Origin::Restored);
    }
    if is_deleted(plan.prior) {
        let detail = format!("It had started, so it is not made or started again. {ASK_AGAIN}");
        plan.warn(Path::default(), &deleted, detail);
    } else if plan.changes(STAGE) || plan.changes(STRATEGY_ID) {
        let detail = format!(
            "The run is over, so its new stages are only recorded, for the next upgrade. \
             {ASK_AGAIN}"
        );
        plan.warn(Path::default(), "No cluster is upgraded", detail);
    }
    if plan.planned != *plan.prior {
        plan.record_only();
    }
    None
}

fn warn_of_replacement(plan: &mut ResourcePlan<'_>, changed: &str, loss: &str) {
    let detail = format!(
        "The run is {}, so a change to its {changed} makes a new run under the same name, and the \
         old one's {loss} is lost. An aksfleet_update_run_execution that refers to it starts the \
         new run: that is the next upgrade.",
        state_in(plan.prior)
    );
    plan.warn(Path::default(), "The update run is replaced", detail);
}

fn under_way(id: &ResourceId, state: &State, then: &str) -> Diagnostic {
    let detail = format!("It is {state}, so it cannot be deleted. {STOP_FIRST}{then}.");
    Diagnostic::error(format!("The {} is under way", named(id)), detail)
}

/// Plans the scope of a run that is written, and warns of what is wrong with it.
async fn plan_scope(plan: &mut ResourcePlan<'_>, origin: Origin) {
    let (session, planned) = (plan.session, plan.planned.clone());
    let id = ids::planned_child(&planned, ids::UPDATE_RUN);
    let mut fleet = None;
    if let Ok(azure) = session.azure(WARNING_TIMEOUT.of(&planned))
        && session.pending.members_at_rest(&azure.deadline).await.is_ok()
    {
        let (id, stages) = (ids::known(&planned, ids::FLEET_ID), Stages::of(&planned));
        let reader = Reader { session, azure, fleet: id, stages, is_shared: true };
        match reader.fleet(Depth { as_planned: true, ..Depth::default() }).await {
            Ok(read) => fleet = Some(read),
            Err(error) => plan.report.push(coverage::not_checked(error.detail)),
        }
    }
    let is_read = fleet.is_some();
    let strategy = fleet.as_ref().and_then(|fleet| fleet.strategy.clone());
    let members = fleet.zip(strategy.as_ref()).and_then(|(fleet, stages)| {
        fleet.assignments(stages).filter(|_| id.is_some() || fleet.is_new)
    });
    let scope = Scope { update: cluster_update::read(&planned), strategy, members };
    // An edit that turns out to be none keeps the scope that the run has.
    let is_sure =
        origin != Origin::Edited || plan.changed().iter().any(|it| plan.surely_changes(it.name));
    SCOPE.set(&mut plan.planned, if is_sure { scope::to_value(&scope) } else { Value::Unknown });
    if scope.members.is_none() {
        session.pending.note_blind_run();
    }
    let Some(id) = id else { return };
    session.pending.note_placed(&id.root(), scope.members.iter().flat_map(|it| it.keys().cloned()));
    session.pending.plan_run(id.clone(), PlannedRun { origin, scope: scope.clone() });

    if let Some(reader) =
        FleetReader::of(session, &planned).filter(|_| is_read && origin != Origin::Restored)
    {
        let stages = scope
            .strategy
            .clone()
            .or_else(|| stages::read(&planned).filter(|it| !it.stages.is_empty()));
        plan.report.extend(coverage::of_stages(&reader, &planned, stages).await);
        let old = ids::known(plan.prior, ids::ID).unwrap_or_else(|| id.clone());
        plan.report
            .extend(preview::of_members(session, &reader, id.name(), &[&id, &old], &scope).await);
    }
}
