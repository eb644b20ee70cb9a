//! A placement's `disruption_budget`, which the hub keeps as an object of the same name.

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use super::OnHub;
use crate::fleet::placement::PlacementType;
use crate::hub::evictions::BUDGET;
use crate::hub::{Api, Apply, HubError, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::NAMESPACE;
use crate::provider::placement::kinds::INT_OR_STRING;
use crate::provider::placement::policy::{PLACEMENT, TYPE};
use crate::provider::schema::formats::COUNT_OR_PERCENTAGE;
use crate::provider::schema::{Attribute, Block, BlockDiagnostics, Field, Fields, Text};
use crate::provider::session::hub::{NoAccess, within};

pub const DISRUPTION_BUDGET: Attribute<Block> = Attribute::new("disruption_budget");
const MIN_AVAILABLE: Attribute<Text> = Attribute::new("min_available");
const MAX_UNAVAILABLE: Attribute<Text> = Attribute::new("max_unavailable");

fn limits() -> Fields {
    let limit = |name, path, about| {
        Field::text(name, COUNT_OR_PERCENTAGE, about).arm_as(path, INT_OR_STRING)
    };
    Fields::new([
        limit(
            MIN_AVAILABLE,
            "minAvailable",
            "On how many members the objects must stay available. A share is of \
             `number_of_clusters`, and rounds up.",
        ),
        limit(
            MAX_UNAVAILABLE,
            "maxUnavailable",
            "On how many they may be unavailable, for `PickN`.",
        ),
    ])
}

pub fn field() -> Field {
    let about = "Limits what an `aksfleet_member_drain` evicts, and nothing else. It needs exactly \
        one of its arguments.";
    Field::block(DISRUPTION_BUDGET, about, limits())
}

pub fn check(workload: &Value, report: &mut BlockDiagnostics) {
    let budget = DISRUPTION_BUDGET.of(workload);
    let (least, most) = (MIN_AVAILABLE.of(budget), MAX_UNAVAILABLE.of(budget));
    let why = match TYPE.of(PLACEMENT.of(workload)).keyword().known() {
        _ if !budget.is_set() => return,
        _ if NAMESPACE.of(workload).is_known() => {
            "The hub evicts no placement that has a namespace, so remove this block."
        }
        Some(PlacementType::PickFixed) => {
            "The hub evicts no PickFixed placement, so remove this block."
        }
        _ if (least.is_null() && most.is_null()) || (least.is_known() && most.is_known()) => {
            "Set exactly one of min_available and max_unavailable."
        }
        Some(PlacementType::PickAll)
            if most.is_known() || least.known().is_some_and(|it| it.ends_with('%')) =>
        {
            "PickAll has no number of clusters to count from, so it takes only min_available, as \
             a whole number."
        }
        _ => return,
    };
    report.refuse(
        DISRUPTION_BUDGET.then(if most.is_known() { MAX_UNAVAILABLE } else { MIN_AVAILABLE }),
        why,
    );
}

/// Sets the block as the hub has it.
pub async fn refresh(object: &OnHub<'_>, value: &mut Value) -> Result<(), Diagnostic> {
    let all = match object.recent_of_kind(BUDGET).await {
        Err(NoAccess::Hub(HubError::NotServed(_))) => Default::default(),
        listed => listed.map_err(object.failed_to("read the disruption budget of"))?,
    };
    let live =
        all.iter().find(|it| it.name == object.address.name && object.address.namespace.is_none());
    let block =
        live.map(|it| limits().refreshed(&limits().read(&it.spec), DISRUPTION_BUDGET.of(value)));
    DISRUPTION_BUDGET.set(value, Value::list(block));
    Ok(())
}

/// Makes the hub's budget that of `planned`. One that `prior` does not have is never overwritten.
pub async fn apply(object: &OnHub<'_>, prior: &Value, planned: &Value) -> Result<(), Diagnostic> {
    let [before, after] = [prior, planned].map(spec);
    if before == after {
        return Ok(());
    }
    let (name, failed) =
        (&object.address.name, || object.failed_to("write the disruption budget of"));
    let api = api(object).await.map_err(failed())?;
    let live = within(&object.azure, api.get::<Object>(name)).await.map_err(failed())?;
    let is_anothers = |it: &&Object| {
        ![&before, &after].contains(&&Some(it.spec.clone()))
            && (before.is_some() || !it.is_written_by_us)
    };
    if let Some(live) = live.as_ref().filter(is_anothers) {
        let block = field().hcl(&Value::list([limits().read(&live.spec)]));
        let detail = "It was left as it is. To manage it, first apply the block that it comes to:";
        let summary = format!("The {} has another disruption budget", object.address);
        return Err(Diagnostic::error(summary, detail).and(block));
    }
    let write = async {
        match (after, live) {
            (None, live) => api.delete(name, live.as_ref().map(|it| &*it.resource_version)).await,
            (Some(spec), None) => {
                let budget = json!({ "apiVersion": api.api_version, "kind": BUDGET.name, "metadata": { "name": name }, "spec": spec });
                api.apply(name, &budget, Apply::default()).await.map(|IgnoredAny| ())
            }
            // One patch, since the hub refuses both limits at once and with neither blocks all.
            (Some(spec), Some(live)) => {
                let spec = json!({ "minAvailable": spec["minAvailable"], "maxUnavailable": spec["maxUnavailable"] });
                let patch = json!({ "metadata": { "resourceVersion": live.resource_version }, "spec": spec });
                api.merge(name, &patch).await.map(|IgnoredAny| ())
            }
        }
    };
    within(&object.azure, write).await.map_err(failed())
}

async fn api(object: &OnHub<'_>) -> Result<Api, NoAccess> {
    within(&object.azure, object.hub().await?.api(BUDGET, None)).await
}

fn spec(workload: &Value) -> Option<Json> {
    let (budget, mut spec) =
        (Some(DISRUPTION_BUDGET.of(workload)).filter(|it| it.is_set())?, json!({}));
    limits().write(budget, &mut spec);
    Some(spec)
}
