//! Managed namespaces, with the checks that a hub makes of a placement.

use serde_json::Value;

use super::all_differ;
use crate::api::id::ResourceId;
use crate::api::quantity::Quantity;
use crate::arm::Arm;
use crate::http::{ArmResult, require};
use crate::json::Json;

pub const QUOTA: &str = "/properties/managedNamespaceProperties/defaultResourceQuota";
pub const PLACEMENT: &str =
    "/properties/propagationPolicy/placementProfile/defaultClusterResourcePlacement";
pub const POLICY: &str =
    "/properties/propagationPolicy/placementProfile/defaultClusterResourcePlacement/policy";
const PROPAGATION: &str = "/properties/propagationPolicy";
const TERMS: &str =
    "/affinity/clusterAffinity/requiredDuringSchedulingIgnoredDuringExecution/clusterSelectorTerms";

fn policy(namespace: &Value) -> &Value {
    namespace.pointer(POLICY).unwrap_or(&Value::Null)
}

fn placement_type(policy: &Value) -> &str {
    policy.text("/placementType").unwrap_or("PickAll")
}

/// Each toleration's key, operator, value and effect, with defaults filled in.
fn tolerations(policy: &Value) -> Vec<[&str; 4]> {
    let parts = [("/key", ""), ("/operator", "Equal"), ("/value", ""), ("/effect", "")];
    let listed = policy.items("/tolerations").iter();
    listed
        .map(|toleration| parts.map(|(part, default)| toleration.text(part).unwrap_or(default)))
        .collect()
}

fn check_quota(namespace: &Value) -> ArmResult<()> {
    ["cpu", "memory"].into_iter().try_for_each(|resource| {
        let amount = |bound| {
            Some(Quantity::parse(namespace.text(&format!("{QUOTA}/{resource}{bound}"))?)?.nanos)
        };
        let (request, limit) =
            (amount("Request").unwrap_or(0), amount("Limit").unwrap_or(i128::MAX));
        require(
            (0..=limit).contains(&request),
            &format!("{resource}Request must be from 0 to {resource}Limit."),
        )
    })
}

fn check_policy(policy: &Value) -> ArmResult<()> {
    let (names, tolerations) = (policy.items("/clusterNames"), tolerations(policy));
    let is_fixed = placement_type(policy) == "PickFixed";
    require(is_fixed != names.is_empty(), "clusterNames goes with PickFixed, and only with that.")?;
    require(
        !is_fixed || (!policy.has("/affinity") && tolerations.is_empty()),
        "PickFixed takes no affinity and no tolerations.",
    )?;
    require(
        all_differ(names) && all_differ(&tolerations),
        "A cluster name or a toleration is repeated.",
    )?;
    for [key, operator, value, _] in tolerations {
        require(
            operator != "Exists" || value.is_empty(),
            "A toleration with Exists takes no value.",
        )?;
        require(operator != "Equal" || !key.is_empty(), "A toleration with Equal needs a key.")?;
    }
    let terms = policy.items(TERMS).iter();
    terms.flat_map(|term| term.items("/labelSelector/matchExpressions")).try_for_each(
        |expression| {
            let compares = matches!(expression.text("/operator"), Some("In" | "NotIn"));
            require(
                compares == expression.has("/values"),
                "values goes with In and NotIn, and only with those.",
            )
        },
    )
}

fn check_change(before: &Value, after: &Value) -> ArmResult<()> {
    require(
        placement_type(before) == placement_type(after),
        "The placement type cannot be changed.",
    )?;
    let kept = tolerations(after);
    require(
        tolerations(before).iter().all(|toleration| kept.contains(toleration)),
        "A toleration cannot be changed or removed.",
    )
}

impl Arm {
    pub(super) fn prepare_namespace(&self, id: &ResourceId, body: &Value) -> ArmResult<()> {
        self.require_hub(id)?;
        check_quota(body)?;
        check_policy(policy(body))?;
        if let Some(rollout) = body.pointer(&format!("{PLACEMENT}/rolloutStrategy")) {
            require(
                (rollout["type"] == "External") == rollout.has("/clusterUpdateStrategy/name"),
                "clusterUpdateStrategy.name goes with the rollout type External, \
                 and only with that.",
            )?;
        }
        let placed =
            self.store.get(id).filter(|stored| stored.has(PROPAGATION) && body.has(PROPAGATION));
        placed.map_or(Ok(()), |stored| check_change(policy(stored), policy(body)))
    }

    pub(super) fn finish_namespace(&mut self, id: &ResourceId) {
        let hub = self
            .store
            .get(&id.fleet())
            .and_then(|fleet| fleet.pointer("/properties/hubProfile/portalFqdn"));
        if let Some(fqdn) = hub.cloned() {
            self.store.update(id, |namespace| namespace.set("/properties/portalFqdn", fqdn));
        }
    }
}
