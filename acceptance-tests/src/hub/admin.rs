//! Reading and writing any object on the hub, as its administrator.

use std::fs;
use std::path::Path;

use emulated_hub::{Client, Definition, items};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::cloud::fetch;
use crate::wait_for;

/// A client that may do anything, and fails the test when it is refused. A [`super::Hub`] dereferences to one.
#[derive(Clone)]
pub struct Admin(pub(super) Client);

impl Admin {
    /// Reads any path.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        fetch(self.0.request(Method::GET, path))
    }

    /// Reads an object that may be absent.
    #[track_caller]
    pub fn get_opt(&self, path: &str) -> Option<Value> {
        Some(self.0.get(path).expect("read an object")).filter(Value::is_object)
    }

    /// Makes or changes an object with server-side apply.
    #[track_caller]
    pub fn apply(&self, path: &str, object: Value) {
        assert!(self.0.apply(path, object).expect("apply an object").is_object(), "no {path}");
    }

    /// Creates any object. Only the fleet's own kinds are cleared between tests.
    #[track_caller]
    pub fn post(&self, path: &str, object: Value) -> Value {
        fetch(self.0.request(Method::POST, path).json(&object))
    }

    /// Applies a JSON merge patch.
    #[track_caller]
    pub fn merge(&self, path: &str, patch: Value) -> Value {
        let patched = self.0.merge(path, &patch).expect("patch an object");
        assert!(patched.is_object(), "there is no {path}");
        patched
    }

    /// Asks for the delete of an object, or of all in a collection.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        fetch(self.0.request(Method::DELETE, path));
    }

    /// The objects of one of the fleet's kinds, in all namespaces.
    #[track_caller]
    pub fn list(&self, definition: Definition) -> Vec<Value> {
        items(&self.get(&definition.collection(None))).to_vec()
    }

    /// Makes a namespace, unless an earlier test has.
    #[track_caller]
    pub fn ensure_namespace(&self, name: &str) {
        let namespace =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        self.apply(&format!("/api/v1/namespaces/{name}"), namespace);
    }

    /// Makes or changes the Deployment `web`, and gives its path.
    #[track_caller]
    pub fn deploy(&self, namespace: &str, image: &str) -> String {
        let labels = json!({ "app": "web" });
        let pod = json!({ "containers": [{ "name": "web", "image": image }] });
        let deployment = json!({
            "apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": { "name": "web", "labels": labels },
            "spec": {
                "selector": { "matchLabels": labels },
                "template": { "metadata": { "labels": labels }, "spec": pod },
            },
        });
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/web");
        self.apply(&path, deployment);
        path
    }

    /// Makes the server refuse each write of an object of `plural` for which a CEL expression holds.
    #[track_caller]
    pub fn refuse(&self, plural: &str, expression: &str, message: &str) {
        let admit = |kind: &str, collection: &str, spec: Value| {
            let (version, metadata) =
                ("admissionregistration.k8s.io/v1", json!({ "name": plural }));
            let object =
                json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec });
            self.apply(&format!("/apis/{version}/{collection}/{plural}"), object);
        };
        // The server takes a moment to put a policy in force, which a refused ConfigMap shows.
        let rule = json!({
            "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"],
            "resources": [plural, "configmaps"],
        });
        let expression = format!(
            "object.kind == 'ConfigMap' ? object.metadata.name != '{plural}' : !({expression})"
        );
        let policy = json!({
            "matchConstraints": { "resourceRules": [rule] },
            "validations": [{ "expression": expression, "message": message }],
        });
        admit("ValidatingAdmissionPolicy", "validatingadmissionpolicies", policy);
        let binding = json!({ "policyName": plural, "validationActions": ["Deny"] });
        admit("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", binding);
        let probe = json!({ "metadata": { "name": plural } });
        wait_for("the policy", || {
            let made = self.0.create("/api/v1/namespaces/default/configmaps?dryRun=All", &probe);
            made.is_err_and(|why| why.to_string().contains(message))
        });
    }

    /// Writes the status that a Deployment's controller would, if the Deployment is there.
    pub fn bring_up(&self, deployment: &str) {
        let generation =
            self.get_opt(deployment).unwrap_or_default()["metadata"]["generation"].take();
        let status = json!({
            "observedGeneration": generation,
            "replicas": 1, "readyReplicas": 1, "updatedReplicas": 1, "availableReplicas": 1,
        });
        self.0
            .merge(&format!("{deployment}/status"), &json!({ "status": status }))
            .expect("a status");
    }

    /// The `CustomResourceDefinition` in a YAML file, as the server reads it. Nothing is stored.
    #[track_caller]
    pub fn parse_definition(&self, definition: Definition, file: &Path) -> Value {
        let name = &definition.manifest()["metadata"]["name"];
        let options = "dryRun=All&force=true&fieldManager=test";
        let path =
            format!("{}/{}?{options}", Definition::COLLECTION, name.as_str().expect("a name"));
        let request = self
            .0
            .request(Method::PATCH, &path)
            .header(CONTENT_TYPE, "application/apply-patch+yaml");
        fetch(request.body(fs::read(file).expect("read a definition")))
    }

    /// Deletes every object of a kind, whatever its finalizers.
    pub(super) fn clear(&self, definition: Definition) {
        for object in self.list(definition) {
            let path = definition.path_of(&object);
            self.delete(&path);
            if object["metadata"]["finalizers"].is_array() {
                let patch = json!({ "metadata": { "finalizers": null } });
                self.0.merge(&path, &patch).expect("remove the finalizers");
            }
        }
    }
}
