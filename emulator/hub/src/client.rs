//! Reading and writing any object of a cluster, as its administrator.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use crate::{Cluster, Result};

#[derive(Clone)]
pub struct Client {
    pub(crate) url: String,
    pub(crate) http: reqwest::blocking::Client,
}

impl Client {
    /// Its cluster's `https://` address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The object or list at `path`, or null if there is none.
    pub fn get(&self, path: &str) -> Result<Value> {
        send(self.request(Method::GET, path))
    }

    pub fn create(&self, collection: &str, object: &Value) -> Result<Value> {
        send(self.request(Method::POST, collection).json(object))
    }

    /// Applies a JSON merge patch, if the object is there.
    pub fn merge(&self, path: &str, patch: &Value) -> Result<Value> {
        let request = self.request(Method::PATCH, path);
        send(request.header(CONTENT_TYPE, "application/merge-patch+json").json(patch))
    }

    /// Makes or changes an object with server-side apply, from YAML or JSON.
    pub fn apply(&self, path: &str, object: impl ToString) -> Result<Value> {
        let request = self.request(Method::PATCH, path);
        let request = request.query(&[("fieldManager", "emulator"), ("force", "true")]);
        send(request.header(CONTENT_TYPE, "application/apply-patch+yaml").body(object.to_string()))
    }

    /// Asks for the delete of an object, or of all in a collection.
    pub fn delete(&self, path: &str) -> Result<()> {
        send(self.request(Method::DELETE, path)).map(drop)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(Cluster::ADMIN_TOKEN)
    }
}

pub(crate) fn send(request: RequestBuilder) -> Result<Value> {
    let reply = request.send()?;
    match reply.status() {
        status if status.is_success() => Ok(reply.json()?),
        status if status == 404 => Ok(Value::Null),
        status => {
            Err(format!("{} answered {status}: {}", reply.url().clone(), reply.text()?).into())
        }
    }
}

/// The objects of a list.
pub fn items(list: &Value) -> &[Value] {
    each(&list["items"])
}

pub(crate) fn each(array: &Value) -> &[Value] {
    array.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
