//! A placement as the hub writes it, and as the fields read it.

use serde_json::{Value as Json, json};

use super::Workload;
use crate::fleet::placement::ObjectRef;
use crate::hub::Object;
use crate::hub::placements::{PLACEMENTS, Scoped};
use crate::provider::lifecycle::{Edit, HubType};
use crate::provider::placement::kinds::{
    api_version, join_api_version, objects_at, split_api_version, take,
};

const SELECTORS: &str = "/resourceSelectors";

impl HubType for Workload {
    const NOUN: &str = "placement";
    const COLLECTION: &str = "placements";
    const KINDS: Scoped = PLACEMENTS;
    const LONGEST_NAME: usize = 63;

    fn view(object: &Object) -> Json {
        let mut spec = object.spec.clone();
        for selector in objects_at(&mut spec, SELECTORS) {
            join_api_version(selector);
            let labels = &selector["labelSelector"];
            let tests = [&selector["name"], &labels["matchLabels"], &labels["matchExpressions"]];
            let selects_all = tests.into_iter().all(is_blank);
            selector["all"] = selects_all.into();
        }
        // This also gives a placement with no policy the block that means every member.
        if !spec["policy"].is_object() {
            spec["policy"] = json!({});
        }
        spec["policy"]["rolloutStrategy"] = json!({ "type": object.spec["strategy"]["type"] });

        let progress = &object.progress;
        let describe = |it: &ObjectRef| {
            let api_version = api_version(&it.group, &it.version);
            json!({ "api_version": api_version, "kind": it.kind, "namespace": it.namespace, "name": it.name })
        };
        let status = json!({
            "cluster_names": Vec::from_iter(progress.members.keys()),
            "selected_resources": Vec::from_iter(progress.selected_resources.iter().map(describe)),
            "state": progress.state.as_str(),
            "problems": progress.problems,
            "observed_resource_index": progress.resource_index,
        });
        json!({ "metadata": { "labels": object.own_labels }, "spec": spec, "status": status })
    }

    fn spec(mut spec: Json, _is_namespaced: bool) -> Json {
        for selector in objects_at(&mut spec, SELECTORS) {
            split_api_version(selector);
            take(selector, "all");
        }
        // Always there, so that the fields of others in it are never removed along with ours.
        if spec["strategy"].is_null() {
            spec["strategy"] = json!({});
        }
        if take(&mut spec["policy"], "rolloutStrategy")["type"] == "External" {
            spec["strategy"]["type"] = "External".into();
        }
        // The hub refuses this beside another type, even if it is false.
        if let Some(apply) = spec.pointer_mut("/strategy/applyStrategy")
            && apply["type"] != "ServerSideApply"
        {
            take(apply, "serverSideApplyConfig");
        }
        spec
    }

    fn revise(edit: &mut Edit<'_>) {
        keep_spelling_of_policy(edit);
        // The hub's webhook fills these in, and then refuses them beside another type.
        let (live, after) = (&edit.live["strategy"], &edit.after["strategy"]);
        if after["type"] == "External" && live["rollingUpdate"].is_object() {
            edit.before["strategy"]["rollingUpdate"] = json!({});
        }
        let had_config = live["applyStrategy"]["serverSideApplyConfig"].is_object();
        if had_config && after["applyStrategy"]["type"] != "ServerSideApply" {
            edit.before["strategy"]["applyStrategy"]["serverSideApplyConfig"] = json!({});
        }
    }
}

/// The hub picks afresh after any change in the text of a policy, other than its number. So a
/// policy that means the same is sent back as the hub has it.
fn keep_spelling_of_policy(edit: &mut Edit<'_>) {
    const NUMBER: &str = "numberOfClusters";
    let [mut before, mut after] = [&edit.before, &edit.after].map(|spec| spec["policy"].clone());
    take(&mut before, NUMBER);
    let number = take(&mut after, NUMBER);
    if before != after {
        return;
    }
    take(&mut edit.before, "policy");
    take(&mut edit.after, "policy");
    if let Some(mut policy) = Some(edit.live["policy"].clone()).filter(|it| !it.is_null()) {
        if !number.is_null() {
            policy[NUMBER] = number;
        }
        edit.after["policy"] = policy;
    }
}

fn is_blank(test: &Json) -> bool {
    [Json::Null, json!(""), json!({}), json!([])].contains(test)
}
