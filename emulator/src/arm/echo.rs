//! The ways in which the service may hand back something other than what it was sent.

use serde_json::{Value, json};

use super::resources::namespace::{PLACEMENT, POLICY, QUOTA};
use crate::api::id::Kind;
use crate::api::quantity::Quantity;
use crate::json::Json;
use crate::settings::{Echo, IdCase};

const STAGES: &str = "/properties/strategy/stages";

pub(super) fn apply(echo: &Echo, kind: Kind, body: &mut Value) {
    if echo.default_concurrency {
        for stage in body.items_mut(STAGES) {
            stage.set_default("/maxConcurrency", "50");
            for group in stage.items_mut("/groups") {
                group.set_default("/maxConcurrency", "1");
            }
        }
    }
    if echo.canonical_quantities
        && let Some(Value::Object(quota)) = body.pointer_mut(QUOTA)
    {
        for value in quota.values_mut() {
            if let Some(quantity) = value.as_str().and_then(Quantity::parse) {
                *value = quantity.to_string().into();
            }
        }
    }
    if echo.namespace_defaults && kind == Kind::Namespace {
        fill_namespace_defaults(body);
    }
    if echo.empty_collections {
        fill_empty_collections(kind, body);
    }
    if echo.id_case != IdCase::Aks {
        respell_ids(echo.id_case, body);
    }
}

fn fill_namespace_defaults(body: &mut Value) {
    let settings = "/properties/managedNamespaceProperties";
    body.set_default(&format!("{settings}/defaultNetworkPolicy/ingress"), "AllowSameNamespace");
    body.set_default(&format!("{settings}/defaultNetworkPolicy/egress"), "AllowAll");
    let labels = json!({ "labels": { "fleet.azure.com/managed-by": "arm" } });
    body.merge(&json!({ "properties": { "managedNamespaceProperties": labels } }));
    if body.has(PLACEMENT) {
        body.set_default(&format!("{POLICY}/placementType"), "PickAll");
        body.set_default(&format!("{PLACEMENT}/rolloutStrategy/type"), "RollingUpdate");
    }
    for toleration in body.items_mut(&format!("{POLICY}/tolerations")) {
        toleration.set_default("/operator", "Equal");
    }
}

fn fill_empty_collections(kind: Kind, body: &mut Value) {
    if matches!(kind, Kind::Fleet | Kind::Namespace) {
        body.set_default("/tags", json!({}));
    }
    if kind == Kind::Namespace {
        body.set_default("/properties/managedNamespaceProperties/labels", json!({}));
        body.set_default("/properties/managedNamespaceProperties/annotations", json!({}));
    }
    let fill = |object: &mut Value, lists: [&str; 2]| {
        lists.into_iter().for_each(|list| object.set_default(list, json!([])));
    };
    if let Some(policy) = body.pointer_mut(POLICY) {
        fill(policy, ["/clusterNames", "/tolerations"]);
    }
    for stage in body.items_mut(STAGES) {
        fill(stage, ["/beforeGates", "/afterGates"]);
        for group in stage.items_mut("/groups") {
            fill(group, ["/beforeGates", "/afterGates"]);
        }
    }
}

fn respell(case: IdCase, text: &str) -> String {
    let respell_segment = |(position, segment): (usize, &str)| match (case, position) {
        (IdCase::Lower, _) => segment.to_lowercase(),
        (_, 4) => segment.to_uppercase(),
        _ => segment.to_owned(),
    };
    if !text.starts_with("/subscriptions/") {
        return text.into();
    }
    text.split('/').enumerate().map(respell_segment).collect::<Vec<_>>().join("/")
}

fn respell_ids(case: IdCase, value: &mut Value) {
    match value {
        Value::String(text) => *text = respell(case, text),
        Value::Array(items) => items.iter_mut().for_each(|item| respell_ids(case, item)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                // These hold the user's own text, which may happen to be an id.
                if !["tags", "labels", "annotations"].contains(&key.as_str()) {
                    respell_ids(case, &mut field);
                }
                fields.insert(respell(case, &key), field);
            }
        }
        _ => {}
    }
}
