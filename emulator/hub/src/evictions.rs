//! The hub's verdict on an eviction.

use serde_json::{Value, json};

use crate::client::text;
use crate::{Bindings, Script, conditions};

/// Evicts the member if `budget`, which may be null, allows that. Gives the eviction's status.
pub fn judge(
    eviction: &Value,
    placement: &Value,
    budget: &Value,
    bindings: &mut Bindings,
    script: &Script,
) -> Value {
    let (member, policy) = (text(&eviction["spec"]["clusterName"]), &placement["spec"]["policy"]);
    let condition = |kind, status, reason: &str, message: &str| {
        let reason = format!("ClusterResourcePlacementEviction{reason}");
        conditions::new((kind, status, &reason), message, &eviction["metadata"]["generation"])
    };
    let Some(given) = bindings.given.get(member).filter(|_| policy["placementType"] != "PickFixed")
    else {
        return json!({ "conditions": [condition("Valid", "False", "Invalid", "There is nothing to evict")] });
    };
    let available =
        bindings.given.keys().filter(|it| bindings.is_available(it, script)).count() as i64;
    let count = |limit: &Value| {
        let share = limit.as_str().and_then(|it| it.trim_end_matches('%').parse::<u64>().ok());
        let wanted = policy["numberOfClusters"].as_u64().unwrap_or_default();
        limit.as_i64().or(share.map(|it| (it * wanted).div_ceil(100) as i64))
    };
    let unavailable = bindings.given.len() as i64 - available;
    let is_allowed = budget.is_null()
        || !bindings.is_available(member, script)
        || count(&budget["spec"]["maxUnavailable"]).is_some_and(|most| unavailable < most)
        || count(&budget["spec"]["minAvailable"]).is_some_and(|least| available > least);
    let refusal = match given {
        None => {
            Some("Eviction is blocked, since the objects have not reached the cluster".to_owned())
        }
        _ if is_allowed => None,
        _ => Some(format!(
            "Eviction is blocked by the ClusterResourcePlacementDisruptionBudget, with \
             {available} available"
        )),
    };
    let executed = match refusal {
        Some(why) => condition("Executed", "False", "NotExecuted", &why),
        None => {
            bindings.given.remove(member);
            bindings.picks.retain(|it| it != member);
            condition("Executed", "True", "Executed", "Eviction is allowed")
        }
    };
    json!({ "conditions": [condition("Valid", "True", "Valid", "Eviction is valid"), executed] })
}
