//! `aksfleet_update_run`: the definition of a rollout.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::blocks::run_status::{STATE, state_in};
use super::blocks::{cluster_update, run_status, stages};
use super::run::{Rollout, coverage};
use crate::fleet::run::State;
use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::lifecycle::{self, ArmType, Definition, Deletion, Parent, ResourcePlan};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Field, Fields, ids};
use crate::provider::session::errors::{named, some_of};

pub struct UpdateRun;

#[async_trait]
impl ArmType for UpdateRun {
    fn definition(&self) -> Definition {
        Definition {
            name: "update_run",
            plural: "update_runs",
            description: "Defines one upgrade of a fleet's members. It does not start it: \
                          `aksfleet_update_run_execution` does. A run can be edited until it \
                          starts. Editing a `Completed` one replaces it, and editing one in any \
                          other state is an error unless `force_destroy` is set.",
            resource_type: ids::UPDATE_RUN,
            longest_name: 50,
            parent: Parent::Fleet(ids::FLEET_ARGUMENT),
            preview: false,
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
            Field::output(STATE, run_status::STATES).arm("properties.status.status.state"),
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

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_>) -> Result<(), Diagnostic> {
        coverage::warn_of_gaps(plan).await;
        let changed: Vec<_> = plan.changed().iter().map(|field| field.name).collect();
        // Another name or fleet is another run, and deleting this one has a guard of its own.
        let is_another_run = plan.changes(ids::NAME) || plan.changes(ids::FLEET_ID);
        let Some(refusal) =
            self.frozen(plan.prior).filter(|_| !changed.is_empty() && !is_another_run)
        else {
            return Ok(());
        };
        let state = state_in(plan.prior);
        if state == State::Completed || plan.is_forced() {
            let loss = if state == State::Completed { "record" } else { "progress" };
            let detail = format!(
                "The run is {state}, so a change to its {} makes a new run under the same name, \
                 and the old one's {loss} is lost. An aksfleet_update_run_execution that refers \
                 to it starts the new run: that is the next upgrade.",
                some_of(&changed)
            );
            plan.warn(Path::default(), "The update run is replaced", detail);
            plan.replace.extend(changed.into_iter().map(Path::to));
        } else if !plan.replace.is_empty() || changed.iter().any(|name| plan.surely_changes(*name))
        {
            return Err(refusal);
        }
        Ok(())
    }

    fn frozen(&self, run: &Value) -> Option<Diagnostic> {
        let state =
            STATE.known(run).map(|_| state_in(run)).filter(|state| *state != State::NotStarted)?;
        let name = ids::NAME.known(run).unwrap_or_default();
        let detail = format!(
            "The run is {state}, and the service takes no change once a run has started. Undo the \
             change, or give the changed run a new name, such as \"{name}-2\". To replace this \
             run and lose its progress, set force_destroy = true."
        );
        Some(Diagnostic::error("A started update run cannot be changed", detail))
    }

    async fn before_delete(&self, deletion: &mut Deletion<'_>) -> Result<(), Diagnostic> {
        let Deletion { azure, id, forced, .. } = *deletion;
        let Some(mut rollout) = Rollout::find(azure.clone(), id).await? else { return Ok(()) };
        let state = rollout.run().state();
        if state.is_under_way() && !forced {
            let detail = format!(
                "It is {state}. Let it end or stop it, or set force_destroy = true and apply that."
            );
            return Err(Diagnostic::error(format!("The {} is under way", named(id)), detail));
        }
        // What a delete does to a cluster in mid-upgrade is unknown, so those finish first.
        rollout.stop().await
    }
}
