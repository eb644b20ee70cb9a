//! An override as the hub writes it, and as the fields read it.

use serde_json::{Value as Json, json};

use super::Override;
use crate::hub::Object;
use crate::hub::placements::{OVERRIDES, Scoped};
use crate::provider::lifecycle::HubType;
use crate::provider::placement::kinds::{join_api_version, objects_at, split_api_version, take};

const RULES: &str = "/policy/overrideRules";
/// The name of the selectors in a view, whatever the scope.
const SELECTORS: &str = "resourceSelectors";
const CLUSTER_SELECTORS: &str = "clusterResourceSelectors";

impl HubType for Override {
    const NOUN: &str = "override";
    const COLLECTION: &str = "overrides";
    const KINDS: Scoped = OVERRIDES;
    /// The hub tracks an override by a label that holds its name.
    const LONGEST_NAME: usize = 63;

    fn view(object: &Object) -> Json {
        let mut spec = object.spec.clone();
        if object.namespace.is_none() {
            spec[SELECTORS] = take(&mut spec, CLUSTER_SELECTORS);
        }
        objects_at(&mut spec, &format!("/{SELECTORS}")).for_each(join_api_version);
        for rule in objects_at(&mut spec, RULES) {
            rule["allClusters"] =
                (rule["clusterSelector"]["clusterSelectorTerms"] == json!([])).into();
            rule["delete"] = (rule["overrideType"] == "Delete").into();
        }
        json!({ "spec": spec })
    }

    fn spec(mut spec: Json, is_namespaced: bool) -> Json {
        objects_at(&mut spec, &format!("/{SELECTORS}")).for_each(split_api_version);
        if !is_namespaced {
            spec[CLUSTER_SELECTORS] = take(&mut spec, SELECTORS);
        }
        for rule in objects_at(&mut spec, RULES) {
            if take(rule, "allClusters") == true {
                rule["clusterSelector"] = json!({ "clusterSelectorTerms": [] });
            }
            if take(rule, "delete") == true {
                rule["overrideType"] = "Delete".into();
            }
        }
        if spec["placement"]["name"].is_null() {
            take(&mut spec, "placement");
        }
        spec
    }
}
