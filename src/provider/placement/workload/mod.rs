//! `aksfleet_placement`.

mod budget;
mod fields;
mod forecast;
pub mod policy;
mod preview;
mod removal;
mod selectors;
mod spec;
#[cfg(test)]
mod tests;
mod wait;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use self::budget::DISRUPTION_BUDGET;
use self::fields::{KEEP, RESOURCE_INDEX, TRIGGERS};
use self::removal::{RELEASED, Successor};
use self::wait::{Halt, Wait};
use super::kinds::RESOURCE_SELECTOR;
use super::policy::{CLUSTER_NAMES, DELETE_POLICY, PLACEMENT};
use super::removals::{LIMIT, MAX_REMOVALS};
use super::siblings::{PlacementKey, PlannedPicks, PlannedPlacement, Siblings};
use crate::fleet::placement::{Placement, State as Standing};
use crate::hub::Object;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, HubObject, HubType, ResourcePlan, ResourceType, State};
use crate::provider::schema::{Fields, Timeout};
use crate::provider::session::Session;

pub struct Workload(pub Arc<Siblings>);

type OnHub<'a> = HubObject<'a, Workload>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// `Keep` was last applied. The `delete_policy` in an older state may have drifted from that.
    keeps: bool,
    /// The last apply stopped waiting too soon, so the next one waits again.
    is_unfinished: bool,
    /// The hub has it marked as released, as after a failed create.
    is_released: bool,
    /// The hub's annotations are not those that an apply leaves.
    needs_annotations: bool,
    /// Set in every plan but a destroy's, for the delete that may be a part of it.
    successor: Option<Successor>,
}

#[async_trait]
impl ResourceType for Workload {
    type Private = Private;

    const HAS_IDENTITY: bool = true;
    const TIMEOUTS: &[Timeout] = &[
        Timeout::new("create", SignedDuration::from_mins(30)),
        Timeout::READ,
        Timeout::new("update", SignedDuration::from_mins(30)),
        Timeout::new("delete", SignedDuration::from_mins(30)),
    ];

    fn description(&self) -> &str {
        "Places objects that are on a fleet's hub onto its members. The plan names the clusters \
         that gain and lose them, and the apply waits until they are available. By default a \
         destroy leaves the placement on the hub. The provider's identity needs the role \"Azure \
         Kubernetes Fleet Manager RBAC Cluster Admin\" on the fleet."
    }

    fn fields(&self) -> Fields {
        fields::all()
    }

    fn place(&self, value: &Value) -> Option<String> {
        OnHub::place(value)
    }

    fn is_taken_back(&self, tainted: &State<Private>) -> bool {
        tainted.private.is_released || removal::is_kept(&fields::all(), tainted)
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let object = OnHub::of(call, &prior.value)?;
        let Some(live) = object.refresh().await? else { return Ok(None) };
        let mut value = object.state(&live, &prior.value);
        // The hub empties its list of picks while it makes new ones.
        if live.progress.state == Standing::Pending && live.progress.members.is_empty() {
            CLUSTER_NAMES.set(&mut value, CLUSTER_NAMES.value(&prior.value).clone());
        }
        if prior.private.keeps && !keeps(call.fields, &value) {
            DELETE_POLICY.set(&mut value, KEEP);
        }
        if DISRUPTION_BUDGET.of(&prior.value).is_set() {
            budget::refresh(&object, &mut value).await?;
        }
        call.warnings.extend(wait::trouble(&object, &live));
        let private = Private {
            keeps: prior.private.keeps,
            is_unfinished: prior.private.is_unfinished
                && live.progress.reached < wait::goal(call.fields, &value),
            is_released: live.annotations.contains_key(RELEASED),
            needs_annotations: !live.has_annotations(&annotations(&value)),
            successor: None,
        };
        Ok(Some(State { value, private }))
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
        fields::plan_defaults(plan);
        // The CLI shows only the first of the two plans of a replacement.
        let is_second_plan = plan.prior.is_null() && plan.private.successor.is_some();
        if !is_second_plan {
            removal::plan_successor(plan)?;
        }
        if !plan.keeps_object() {
            self.0.new.lock().extend(PlacementKey::of(&plan.planned));
        }
        let is_written = !plan.keeps_object() || !plan.changed().is_empty();
        // A change in private state alone would plan nothing.
        let is_due = plan.private.is_unfinished
            || plan.private.needs_annotations
            || has_new_triggers(plan.fields, plan.prior, &plan.planned);
        if is_written || is_due {
            plan.planned = plan.fields.expecting_write(&plan.planned, false);
        }
        let shown = plan.report.len();
        let picks = match is_written {
            true => preview::review(plan, &self.0).await,
            false => Ok(PlannedPicks::Kept),
        };
        if is_second_plan {
            plan.report.truncate(shown);
        }
        let planned = as_planned(&plan.fields.clean(&plan.planned), picks?);
        self.0.placements.lock().extend(OnHub::place(&plan.planned).map(|key| (key, planned)));
        Ok(())
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &State<Private>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        if self.0.has_taken_back(&prior.value) {
            return Ok(());
        }
        removal::plan(&fields::all(), prior, report)
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let (fields, planned) = (call.fields, &planned.value);
        let object = OnHub::of(call, planned)?;
        preview::refuse_name_of_managed_namespace(&object).await?;
        let live = match object.find_to_create().await? {
            Some(released) if released.annotations.contains_key(RELEASED) => {
                let prior = object.state(&released, planned);
                removal::refuse_unfit(&object, fields, &prior, planned)?;
                forecast::check_again(&object, fields, &released, &prior, planned).await?;
                self.0.taken_back.lock().extend(PlacementKey::of(planned));
                object.update(released, &prior, planned).await?
            }
            other => {
                self.0.made.lock().extend(PlacementKey::of(planned));
                object.create(other, planned, &call.import_block(object.address.id())).await?
            }
        };
        let (mut state, halt) = match budget::apply(&object, &Value::Null, planned).await {
            Ok(()) => finish(call, &object, live.clone(), planned, None).await,
            Err(error) => {
                (applied(fields, object.applied(&live, planned), true), Some(Halt::Short(error)))
            }
        };
        match halt {
            None => Ok(state),
            Some(Halt::Deleted(error)) => Err(error.into()),
            // After Ctrl-C, an error would only taint it.
            Some(Halt::Short(Diagnostic { summary, detail, .. }))
                if call.azure.deadline.is_cancelled() =>
            {
                call.warnings.push(Diagnostic::warning(summary, detail));
                Ok(state)
            }
            Some(Halt::Short(error)) => {
                // The error taints it. Released, it is taken back and not made again.
                let unreleased = removal::release_after_failure(&object, &live).await.err();
                state.private.is_released = unreleased.is_none();
                Err(Failure::leaving(state, unreleased.into_iter().fold(error, Diagnostic::and)))
            }
        }
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let (fields, prior, planned) = (call.fields, &prior.value, &planned.value);
        let object = OnHub::of(call, prior)?;
        budget::apply(&object, prior, planned).await?;
        // If so, the plan found that the placement's spec stays as it is, and needs no wait.
        let is_local = planned.is_wholly_known();
        if is_local && annotations(prior) == annotations(planned) {
            return Ok(applied(fields, planned.clone(), false));
        }
        let live = object.find_as_planned(prior, planned).await?;
        if is_local {
            object.annotate(&object.azure, &live, &annotations(planned)).await?;
            return Ok(applied(fields, planned.clone(), false));
        }
        forecast::check_again(&object, fields, &live, prior, planned).await?;
        let live = object.update(live, prior, planned).await?;

        // The hub takes a new snapshot of the objects only some time after they change. It may
        // have done so already, so the index to leave behind is the one that the plan saw.
        let selects_anew =
            fields.changed(prior, planned).iter().any(|it| it.name == RESOURCE_SELECTOR.name);
        let stale_index = RESOURCE_INDEX
            .known(prior)
            .filter(|_| selects_anew || has_new_triggers(fields, prior, planned))
            .filter(|_| policy::is_external(PLACEMENT.of(&fields.clean(planned))) != Some(true));
        match finish(call, &object, live, planned, stale_index).await {
            (state, None) => Ok(state),
            (state, Some(Halt::Short(error) | Halt::Deleted(error))) => {
                Err(Failure::leaving(state, error))
            }
        }
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        if self.0.has_taken_back(&prior.value) {
            return Ok(());
        }
        let warning = removal::apply(&OnHub::of(call, &prior.value)?, call.fields, prior).await?;
        call.warnings.extend(warning);
        Ok(())
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        let mut value = OnHub::import(call, id).await?;
        let object = OnHub::of(call, &value)?;
        preview::refuse_name_of_managed_namespace(&object).await?;
        budget::refresh(&object, &mut value).await?;
        Ok(applied(call.fields, value, false))
    }
}

/// The policy of a placement on a hub, if this release can read it.
pub fn policy_of(live: &Object) -> Option<Placement> {
    let fields = Fields::new([policy::block()]);
    policy::read(PLACEMENT.of(&fields.clean(&fields.read(&Workload::view(live)))))
}

/// What a release needs to know of a clean plan.
fn as_planned(planned: &Value, picks: PlannedPicks) -> PlannedPlacement {
    match policy::is_external(PLACEMENT.of(planned)).zip(MAX_REMOVALS.of(planned).optional()) {
        Some((is_external, max_removals)) => PlannedPlacement { is_external, max_removals, picks },
        None => {
            PlannedPlacement { is_external: true, max_removals: None, picks: PlannedPicks::Unknown }
        }
    }
}

/// Annotates a placement that has been written, and waits for its objects.
async fn finish(
    call: &mut Call<'_>,
    object: &OnHub<'_>,
    live: Object,
    planned: &Value,
    stale_index: Option<&str>,
) -> (State<Private>, Option<Halt>) {
    let goal = wait::goal(call.fields, planned);
    let (live, halt) = match object.annotate(&object.azure, &live, &annotations(planned)).await {
        Ok(()) => Wait { object, goal, stale_index }.run(live).await,
        Err(error) => (live, Some(Halt::Short(error))),
    };
    call.warnings.extend(wait::caveat(object, &live, goal).filter(|_| halt.is_none()));
    (applied(call.fields, object.applied(&live, planned), halt.is_some()), halt)
}

/// The annotations of a placement that a resource manages.
fn annotations(value: &Value) -> [(&'static str, Option<String>); 2] {
    [(RELEASED, None), (LIMIT, MAX_REMOVALS.of(value).known().map(|limit| limit.to_string()))]
}

/// Whether `triggers` changes, or may.
fn has_new_triggers(fields: &Fields, prior: &Value, planned: &Value) -> bool {
    let (before, after) = (TRIGGERS.value(prior), TRIGGERS.value(planned));
    fields.get(TRIGGERS.name).is_some_and(|triggers| !triggers.same(before, after))
}

/// Only a known `Delete` deletes.
fn keeps(fields: &Fields, value: &Value) -> bool {
    DELETE_POLICY.known(&fields.clean(value)).is_none_or(|policy| policy == KEEP)
}

fn applied(fields: &Fields, value: Value, is_unfinished: bool) -> State<Private> {
    State {
        private: Private { keeps: keeps(fields, &value), is_unfinished, ..Private::default() },
        value,
    }
}
