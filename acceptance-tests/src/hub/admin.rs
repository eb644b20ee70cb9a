//! Reading and writing any object on the hub, as its administrator.

use std::fs;
use std::path::Path;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::Hub;
use super::definitions::Definition;
use crate::cloud::fetch;

pub(super) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A client that may do anything. A [`Hub`] dereferences to one.
#[derive(Clone)]
pub struct Admin {
    pub(super) url: String,
    pub(super) http: Client,
}

impl Admin {
    /// Reads any path.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        fetch(self.request(Method::GET, path))
    }

    /// Creates any object. Only the fleet's own kinds are cleared between tests.
    #[track_caller]
    pub fn post(&self, path: &str, object: Value) -> Value {
        fetch(self.request(Method::POST, path).json(&object))
    }

    /// Applies a JSON merge patch.
    #[track_caller]
    pub fn merge(&self, path: &str, patch: Value) -> Value {
        fetch(self.merge_request(path, &patch))
    }

    /// Asks for the delete of an object, or of all in a collection.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        fetch(self.request(Method::DELETE, path));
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
        let request =
            self.request(Method::PATCH, &format!("/api/v1/namespaces/{name}?fieldManager=test"));
        fetch(request.header(CONTENT_TYPE, "application/apply-patch+yaml").json(&namespace));
    }

    /// The `CustomResourceDefinition` in a YAML file, as the server reads it. Nothing is stored.
    #[track_caller]
    pub fn parse_definition(&self, definition: Definition, file: &Path) -> Value {
        let name = &definition.manifest()["metadata"]["name"];
        let options = "dryRun=All&force=true&fieldManager=test";
        let path = format!("{DEFINITIONS}/{}?{options}", name.as_str().expect("a name"));
        let request =
            self.request(Method::PATCH, &path).header(CONTENT_TYPE, "application/apply-patch+yaml");
        fetch(request.body(fs::read(file).expect("read a definition")))
    }

    /// The path of an object of one of the fleet's kinds.
    pub fn path_of(object: &Value) -> String {
        let is_its = |it: &Definition| {
            object["kind"] == it.kind() && object["apiVersion"] == it.api_version()
        };
        let definition = Definition::all().into_iter().find(is_its).expect("a fleet's kind");
        let [namespace, name] = ["namespace", "name"].map(|part| object["metadata"][part].as_str());
        format!("{}/{}", definition.collection(namespace), name.expect("a name"))
    }

    /// Like [`Admin::merge`], for an object that may have just gone.
    pub(super) fn try_merge(&self, path: &str, patch: Value) {
        let reply = self.merge_request(path, &patch).send().expect("reach the hub");
        let (status, text) = (reply.status(), reply.text().expect("read a reply"));
        let is_gone = matches!(status.as_u16(), 404 | 409) || text.contains("is being deleted");
        assert!(status.is_success() || is_gone, "{path}: {text}");
    }

    /// Deletes every object of a kind, whatever its finalizers.
    pub(super) fn clear(&self, definition: Definition) {
        for object in self.list(definition) {
            let path = Self::path_of(&object);
            self.delete(&path);
            if object["metadata"]["finalizers"].is_array() {
                self.try_merge(&path, json!({ "metadata": { "finalizers": null } }));
            }
        }
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(Hub::ADMIN_TOKEN)
    }

    fn merge_request(&self, path: &str, patch: &Value) -> RequestBuilder {
        let request = self.request(Method::PATCH, path);
        request.header(CONTENT_TYPE, "application/merge-patch+json").json(patch)
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list["items"].as_array().expect("a list")
}
