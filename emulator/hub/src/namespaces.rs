//! Ending deleted namespaces, which Kubernetes leaves to a controller.

use reqwest::Method;
use serde_json::json;

use crate::client::{each, send, text};
use crate::{Client, Result, items};

pub fn finish_deletes(hub: &Client) -> Result<()> {
    let deleted = hub.get("/api/v1/namespaces?fieldSelector=status.phase%3DTerminating")?;
    for namespace in items(&deleted) {
        let name = text(&namespace["metadata"]["name"]);
        let groups = hub.get("/apis")?;
        let versions = each(&groups["groups"]).iter().map(|it| &it["preferredVersion"]);
        let apis = versions.map(|it| format!("/apis/{}", text(&it["groupVersion"])));
        for api in apis.chain(["/api/v1".to_owned()]) {
            for kind in each(&hub.get(&api)?["resources"]) {
                let is_deletable = each(&kind["verbs"]).iter().any(|it| it == "deletecollection");
                if kind["namespaced"] == true && is_deletable {
                    hub.delete(&format!("{api}/namespaces/{name}/{}", text(&kind["name"])))?;
                }
            }
        }
        let request = hub.request(Method::PUT, &format!("/api/v1/namespaces/{name}/finalize"));
        send(request.json(&json!({ "metadata": namespace["metadata"], "spec": {} })))?;
    }
    Ok(())
}
