//! The objects that a placement selects.

use serde_json::{Value, json};

use crate::client::{each, text};
use crate::picks::has_labels;
use crate::{Client, Result, items};

/// Each as the status names it, with its `generation`. Of all that is in a selected namespace, only
/// the Deployments are listed.
pub fn selected(hub: &Client, placement: &Value) -> Result<Vec<(Value, Value)>> {
    let selectors = each(&placement["spec"]["resourceSelectors"]);
    let first_namespace = selectors.iter().find(|it| it["kind"] == "Namespace");
    let namespace = placement["metadata"]["namespace"].as_str();
    let namespace = namespace.or(first_namespace.and_then(|it| it["name"].as_str()));
    let deployments = json!({ "group": "apps", "version": "v1", "kind": "Deployment" });
    let mut found = Vec::new();
    for selector in selectors {
        let scope = selector["selectionScope"].as_str().unwrap_or("NamespaceWithResources");
        for object in matching(hub, selector, namespace)? {
            let name = text(&object.0["name"]).to_owned();
            found.push(object);
            if selector["kind"] == "Namespace" && scope == "NamespaceWithResources" {
                found.extend(matching(hub, &deployments, Some(&name))?);
            }
        }
    }
    Ok(found)
}

fn matching(
    hub: &Client,
    selector: &Value,
    namespace: Option<&str>,
) -> Result<Vec<(Value, Value)>> {
    let [group, version, kind] = ["group", "version", "kind"].map(|it| text(&selector[it]));
    let api = match group {
        "" => format!("/api/{version}"),
        _ => format!("/apis/{group}/{version}"),
    };
    let served = hub.get(&api)?;
    let Some(resource) = each(&served["resources"]).iter().find(|it| it["kind"] == kind) else {
        return Ok(Vec::new());
    };
    let namespace = namespace.filter(|_| resource["namespaced"] == true);
    let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    let listed = hub.get(&format!("{api}{scope}/{}", text(&resource["name"])))?;
    let is_selected = |it: &&Value| {
        selector["name"].as_str().is_none_or(|name| it["name"] == name)
            && has_labels(&selector["labelSelector"], &it["labels"])
    };
    let describe = |it: &Value| {
        let mut object = json!({ "group": group, "version": version, "kind": kind });
        object["name"] = it["name"].clone();
        object["namespace"] = json!(namespace.unwrap_or_default());
        (object, it["generation"].clone())
    };
    Ok(items(&listed).iter().map(|it| &it["metadata"]).filter(is_selected).map(describe).collect())
}
