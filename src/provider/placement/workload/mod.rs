//! `aksfleet_placement`.

mod fields;
pub mod policy;
mod preview;
mod removal;
mod selectors;
mod spec;
#[cfg(test)]
mod tests;
mod wait;

use async_trait::async_trait;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use self::fields::{KEEP, MAX_REMOVALS, RESOURCE_INDEX, TRIGGERS};
use self::wait::Wait;
use super::kinds::RESOURCE_SELECTOR;
use super::policy::{CLUSTER_NAMES, DELETE_POLICY, PLACEMENT, ROLLOUT_STRATEGY, forbidden_change};
use crate::fleet::placement::State as Standing;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, HubObject, ResourcePlan, ResourceType, State};
use crate::provider::schema::{Fields, Timeout};
use crate::provider::session::Session;

pub struct Workload;

type OnHub<'a> = HubObject<'a, Workload>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// `Keep` was last applied. A destroy refreshes first, and must not take a `Delete` that has
    /// drifted in for the user's wish.
    keeps: bool,
    /// The last apply stopped waiting too soon, so the next one waits again.
    is_unfinished: bool,
    /// Set in the plan of a replacement, for its delete.
    successor: Option<Successor>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Successor {
    max_removals: Option<i64>,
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
         that gain and lose them, and the apply waits until they are available. The provider's \
         identity needs a role on the hub."
    }

    fn fields(&self) -> Fields {
        fields::all()
    }

    fn place(&self, value: &Value) -> Option<String> {
        OnHub::place(value)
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
        let is_unfinished =
            prior.private.is_unfinished && live.progress.reached < wait::goal(call.fields, &value);
        let private = Private { is_unfinished, keeps: prior.private.keeps, successor: None };
        Ok(Some(State { value, private }))
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
        if plan.keeps_object() {
            replace_if_forbidden(plan);
        }
        if !plan.replace.is_empty() {
            let max_removals = MAX_REMOVALS.of(&plan.planned).known();
            plan.private.successor = Some(Successor { max_removals });
        }
        let is_written = !plan.keeps_object() || !plan.changed().is_empty();
        // A change in private state alone would plan nothing.
        let stops_keeping = plan.private.keeps && !keeps(plan.fields, &plan.planned);
        let waits =
            plan.private.is_unfinished || is_released(plan.fields, plan.prior, &plan.planned);
        if is_written || waits || stops_keeping {
            plan.planned = plan.fields.expecting_write(&plan.planned, false);
        }
        // The CLI shows only the first of the two plans of a replacement.
        let is_second_plan = plan.prior.is_null() && plan.private.successor.is_some();
        if is_written && !is_second_plan { preview::review(plan).await } else { Ok(()) }
    }

    async fn plan_delete(
        &self,
        _: &Session,
        prior: &State<Private>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        removal::plan(&fields::all(), prior, report)
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let object = OnHub::of(call, &planned.value)?;
        preview::refuse_name_of_managed_namespace(&object).await?;
        let live = object.create(&planned.value, &call.import_block(object.address.id())).await?;
        let goal = wait::goal(call.fields, &planned.value);
        let (live, halt) = Wait { object: &object, goal, stale_index: None }.run(live).await;
        let value = object.applied(&live, &planned.value);
        let state = applied(call.fields, value, halt.is_some());
        match halt {
            Some(halt) if live.progress.state == Standing::Failed => {
                Err(Failure::leaving(state, halt.and(wait::HOW_TO_UNTAINT)))
            }
            // An error would taint the placement, and the next apply would replace it.
            Some(halt) => {
                let Diagnostic { summary, detail, .. } = halt.and(wait::WAITS_AGAIN);
                call.warnings.push(Diagnostic::warning(summary, detail));
                Ok(state)
            }
            None => {
                call.warnings.extend(wait::vacancy(&object, &live, goal));
                Ok(state)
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
        if planned.is_wholly_known() {
            // The plan found that only arguments which the hub never sees have changed.
            return Ok(applied(fields, planned.clone(), false));
        }
        let object = OnHub::of(call, prior)?;
        let live = object.find_as_planned(prior, planned).await?;
        preview::check_limit_again(&object, fields, &live, prior, planned).await?;
        let live = object.update(live, prior, planned).await?;

        // The hub takes a new snapshot of the objects only some time after they change. It may
        // have done so already, so the index to leave behind is the one that the plan saw.
        let selects_anew =
            fields.changed(prior, planned).iter().any(|it| it.name == RESOURCE_SELECTOR.name);
        let stale_index = RESOURCE_INDEX
            .known(prior)
            .filter(|_| selects_anew || is_released(fields, prior, planned));
        let goal = wait::goal(fields, planned);
        let (live, halt) = Wait { object: &object, goal, stale_index }.run(live).await;
        let state = applied(fields, object.applied(&live, planned), halt.is_some());
        match halt {
            Some(halt) => Err(Failure::leaving(state, halt.and(wait::WAITS_AGAIN))),
            None => {
                call.warnings.extend(wait::vacancy(&object, &live, goal));
                Ok(state)
            }
        }
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        removal::apply(&OnHub::of(call, &prior.value)?, call.fields, prior).await
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        let value = OnHub::import(call, id).await?;
        preview::refuse_name_of_managed_namespace(&OnHub::of(call, &value)?).await?;
        Ok(applied(call.fields, value, false))
    }
}

/// The hub refuses these changes in place. One that is not sure yet is taken for no change: if it
/// turns out to be one, the CLI stops the apply, which is safer than a needless replacement.
fn replace_if_forbidden(plan: &mut ResourcePlan<'_, Private>) {
    let (prior, planned) = (plan.fields.clean(plan.prior), plan.fields.clean(&plan.planned));
    let (before, after) = (PLACEMENT.of(&prior), PLACEMENT.of(&planned));
    plan.replace.extend(forbidden_change(before, after).map(|(_, part)| PLACEMENT.then(part)));
    if (policy::is_external(before), policy::is_external(after)) == (Some(true), Some(false)) {
        plan.replace.push(PLACEMENT.then(ROLLOUT_STRATEGY));
    }
}

/// Whether `triggers` changes, or may.
fn is_released(fields: &Fields, prior: &Value, planned: &Value) -> bool {
    let (before, after) = (TRIGGERS.value(prior), TRIGGERS.value(planned));
    fields.get(TRIGGERS.name).is_some_and(|triggers| !triggers.same(before, after))
}

fn keeps(fields: &Fields, value: &Value) -> bool {
    DELETE_POLICY.known(&fields.clean(value)) == Some(KEEP)
}

fn applied(fields: &Fields, value: Value, is_unfinished: bool) -> State<Private> {
    let private = Private { keeps: keeps(fields, &value), is_unfinished, successor: None };
    State { value, private }
}
