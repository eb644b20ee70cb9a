//! The objects that a placement selects.

use serde_json::{Value, json};

use crate::client::{each, text};
use crate::picks::has_labels;
use crate::{Client, Result, items};

#[derive(Debug, PartialEq)]
pub struct Selected {
    /// As a status names it.
    pub reference: Value,
    generation: Value,
    pub images: Vec<String>,
}

/// Of all that is in a selected namespace, only the Deployments are listed.
pub fn selected(hub: &Client, placement: &Value) -> Result<Vec<Selected>> {
    let selectors = each(&placement["spec"]["resourceSelectors"]);
    let first_namespace = selectors.iter().find(|it| it["kind"] == "Namespace");
    let namespace = placement["metadata"]["namespace"].as_str();
    let namespace = namespace.or(first_namespace.and_then(|it| it["name"].as_str()));
    let deployments = json!({ "group": "apps", "version": "v1", "kind": "Deployment" });
    let mut found = Vec::new();
    for selector in selectors {
        let scope = selector["selectionScope"].as_str().unwrap_or("NamespaceWithResources");
        for object in matching(hub, selector, namespace)? {
            let name = text(&object.reference["name"]).to_owned();
            found.push(object);
            if selector["kind"] == "Namespace" && scope == "NamespaceWithResources" {
                found.extend(matching(hub, &deployments, Some(&name))?);
            }
        }
    }
    Ok(found)
}

fn matching(hub: &Client, selector: &Value, namespace: Option<&str>) -> Result<Vec<Selected>> {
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
        selector["name"].as_str().is_none_or(|name| it["metadata"]["name"] == name)
            && has_labels(&selector["labelSelector"], &it["metadata"]["labels"])
    };
    let describe = |it: &Value| {
        let mut reference = json!({ "group": group, "version": version, "kind": kind });
        reference["name"] = it["metadata"]["name"].clone();
        reference["namespace"] = json!(namespace.unwrap_or_default());
        let containers = each(&it["spec"]["template"]["spec"]["containers"]).iter();
        let images = containers.map(|it| text(&it["image"]).to_owned()).collect();
        Selected { reference, generation: it["metadata"]["generation"].clone(), images }
    };
    Ok(items(&listed).iter().filter(is_selected).map(describe).collect())
}
