//! `aksfleet_release`: says which revision a placement's members are to have, and makes the staged
//! runs that get it there.

mod fields;
mod import;
mod picks;
mod runs;
mod writes;

use std::sync::Arc;

use async_trait::async_trait;

use self::fields::{HISTORY, STRATEGY_ID};
use self::runs::StagedRuns;
use super::siblings::Siblings;
use super::strategy::PlacementStrategy;
use super::workload::Workload;
use crate::arm::ResourceId;
use crate::fleet::engine::{self, Config, Contract, Snapshot, Step};
use crate::fleet::spelling::quoted;
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::common::{PLACEMENT_ID, ROLL_BACK_TO};
use crate::provider::driver::rollout::fields::REVISION;
use crate::provider::driver::rollout::{Context, Plan, Private, Rollout};
use crate::provider::driver::{Service, Status};
use crate::provider::lifecycle::{Address, Call, State};
use crate::provider::schema::{Attribute, Fields, Text};

pub struct Release(pub Arc<Siblings>);

impl Release {
    fn runs<'a>(&'a self, context: Context<'a>) -> StagedRuns<'a> {
        let Context { session, azure, value, is_shared } = context;
        StagedRuns {
            session,
            azure,
            siblings: &self.0,
            placement: Address::at::<Workload>(value, PLACEMENT_ID),
            strategy: Address::at::<PlacementStrategy>(value, STRATEGY_ID),
            is_shared,
            hub: None,
            live: None,
            refusals: 0,
        }
    }
}

#[async_trait]
impl Rollout for Release {
    const NOUN: &str = "release";
    const DESCRIPTION: &str = "Takes the objects of a placement to its members stage by stage, \
        through gates and health checks. The plan names each cluster with its stage. Only a new \
        `revision`, or `roll_back_to`, asks for a run. Going back to an earlier `revision`, or \
        destroying the resource, stops the run that is under way and leaves the members as they \
        are.";
    const PARENT: Attribute<Text> = PLACEMENT_ID;
    const STRATEGY: Attribute<Text> = STRATEGY_ID;

    /// What the apply fails for, unless the rest of the plan mends it.
    type Preflight = Option<String>;

    fn fields() -> Fields {
        fields::all()
    }

    fn parent(value: &Value) -> Option<(String, ResourceId)> {
        Address::at::<Workload>(value, PLACEMENT_ID).map(|it| (it.id(), it.fleet))
    }

    fn config(value: &Value) -> Config {
        fields::config(value)
    }

    fn service<'a>(&'a self, context: Context<'a>) -> Box<dyn Service<'a> + 'a> {
        Box::new(self.runs(context))
    }

    fn writes_strategy(&self, plan: &Plan<'_>) -> bool {
        let strategy = Address::at::<PlacementStrategy>(&plan.planned, STRATEGY_ID);
        strategy.is_some_and(|it| self.0.strategies.lock().contains_key(&it.key()))
    }

    async fn preflight(
        &self,
        context: Context<'_>,
        (earlier, config): (&Contract, &Config),
        _is_new: bool,
        snapshot: &mut Snapshot,
    ) -> Result<Option<String>, Diagnostic> {
        let needs_run = earlier.needs_run(config, snapshot);
        let fleet = snapshot.fleet.as_mut().filter(|it| needs_run && it.hidden.is_empty());
        let Some(fleet) = fleet else { return Ok(None) };
        if let Some(why) = fleet
            .placed
            .as_ref()
            .filter(|it| it.stages.is_none())
            .and_then(|it| it.obstacle.as_ref())
        {
            return Err(Diagnostic::error("The release has no stages", why).at(STRATEGY_ID));
        }
        self.runs(context).read_for_run(fleet).await
    }

    fn review(plan: &mut Plan<'_>, planned: &engine::Plan, _: &Snapshot, found: Option<String>) {
        if let Some(why) = found.filter(|_| planned.contract.current().is_some()) {
            let detail = format!("{why} The apply fails unless this plan does that first.");
            plan.warn(PLACEMENT_ID, "A run would leave out overrides", detail);
        }
        if let Some(earlier) = ROLL_BACK_TO.known(&plan.planned)
            && plan.prior.is_set()
            && plan.surely_changes(REVISION)
            && REVISION.known(&plan.planned) != Some(earlier)
        {
            let detail = format!(
                "The members get the snapshot of {} while {ROLL_BACK_TO} is set. Remove it to \
                 release the new {REVISION}.",
                quoted(earlier)
            );
            plan.warn(ROLL_BACK_TO, "The new revision is not released", detail);
        }
    }

    fn export(value: &mut Value, Status { snapshot, .. }: &Status<'_>) {
        let revisions = snapshot.revisions().into_iter();
        HISTORY.set(
            value,
            Value::object(revisions.map(|(name, index)| (name, index.to_string().into()))),
        );
    }

    /// A new revision of unchanged objects most often means that the release did not wait for them.
    fn remark(Status { contract, .. }: &Status<'_>, taken: &[Step]) -> Option<Diagnostic> {
        let notes = taken.iter().rev().find_map(|step| match step {
            Step::WriteRun(new) if new.update.snapshot.is_none() => new.notes.as_ref(),
            _ => None,
        })?;
        let (earlier, index) = notes.origin.history.last()?;
        let is_unchanged = contract.hops.first()?.update.snapshot == Some(*index);
        let detail = format!(
            "The hub has found them as they were for revision {}, so only the members that lacked \
             those, and changed overrides, are released. If this apply changes the objects, add \
             them to the depends_on of the release, and set a new {REVISION}.",
            quoted(earlier)
        );
        is_unchanged.then(|| Diagnostic::warning("The objects have not changed", detail))
    }

    async fn import(&self, call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        import::import(self, call, id).await
    }
}
