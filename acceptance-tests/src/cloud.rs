//! The test's own ARM client, to set a scene and to check the service's side.

use std::collections::BTreeMap;
use std::ops::Deref;

use parking_lot::Mutex;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Method, NoProxy, Proxy, StatusCode};
use serde_json::{Value, json};

use crate::{Names, PREVIEW_API_VERSION, wait_for, wait_for_some};

/// Environment variables, by name.
pub type Variables = BTreeMap<String, String>;

type SignIn = Box<dyn Fn(&Client) -> String + Send + Sync>;
type Teardown = Box<dyn FnOnce(&Cloud) + Send + Sync>;

/// An emulator or a real subscription. It is also the [`Names`] that the test uses there.
///
/// A `path` is an ARM id or, without the first slash, a path under the test's fleet, such as
/// `members/a`; `""` is the fleet itself. It may end in its own `?api-version=`. Calls panic when
/// ARM refuses them, and writes return once their operation has succeeded.
pub struct Cloud {
    names: Names,
    variables: Variables,
    http: Client,
    url: String,
    sign_in: SignIn,
    token: Mutex<String>,
    on_drop: Option<Teardown>,
}

struct Reply {
    status: StatusCode,
    operation: Option<String>,
    body: Value,
}

impl Cloud {
    pub(crate) fn new(names: Names, variables: Variables, url: String, sign_in: SignIn) -> Self {
        let http = http_client(&variables);
        Self { names, variables, http, url, sign_in, token: Mutex::default(), on_drop: None }
    }

    pub(crate) fn on_drop(mut self, last: impl FnOnce(&Self) + Send + Sync + 'static) -> Self {
        self.on_drop = Some(Box::new(last));
        self
    }

    /// The variables that point a provider at this cloud and sign it in.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    /// ARM's origin, such as `https://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// An HTTP client that trusts this cloud and sends no token.
    pub fn http(&self) -> &Client {
        &self.http
    }

    /// The ARM id that a path stands for.
    pub fn id(&self, path: &str) -> String {
        match path {
            "" => self.fleet_id(),
            _ if path.starts_with('/') => path.to_owned(),
            _ => format!("{}/{path}", self.fleet_id()),
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, &self.url_of(path), None)
    }

    /// The object, or `None` for a 404.
    #[track_caller]
    pub fn get_opt(&self, path: &str) -> Option<Value> {
        let reply = self.send(&Method::GET, &self.url_of(path), None);
        if reply.status == StatusCode::NOT_FOUND {
            return None;
        }
        assert!(reply.status.is_success(), "GET {path}: {} {}", reply.status, reply.body);
        Some(reply.body)
    }

    /// The objects of every page, sorted by name.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let mut objects = Vec::new();
        let mut next = Some(self.url_of(path));
        while let Some(url) = next {
            let page = self.call(Method::GET, &url, None);
            objects.extend_from_slice(page["value"].as_array().expect("a page of a list"));
            next = page["nextLink"].as_str().map(str::to_owned);
        }
        objects.sort_by_key(|object| object["name"].as_str().map(str::to_owned));
        objects
    }

    /// The sorted names in a list.
    #[track_caller]
    pub fn list_names(&self, path: &str) -> Vec<String> {
        self.list(path).iter().filter_map(|it| it["name"].as_str().map(str::to_owned)).collect()
    }

    /// Writes an object, and returns it as it ends up.
    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        self.call(Method::PUT, &self.url_of(path), Some(&body));
        self.get(path)
    }

    /// Patches an object, and returns it as it ends up.
    #[track_caller]
    pub fn patch(&self, path: &str, body: Value) -> Value {
        self.call(Method::PATCH, &self.url_of(path), Some(&body));
        self.get(path)
    }

    /// Calls an action, such as `updateRuns/a/start`. `Value::Null` sends no body.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, &self.url_of(path), Some(&body).filter(|body| !body.is_null()))
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.call(Method::DELETE, &self.url_of(path), None);
        wait_for(&format!("{path} to be gone"), || self.get_opt(path).is_none());
    }

    /// Sends a call with no body, and tells whether ARM accepted it. It waits for no operation.
    pub fn try_call(&self, method: &str, path: &str) -> bool {
        let method = method.parse().expect("an HTTP method");
        self.send(&method, &self.url_of(path), None).status.is_success()
    }

    /// Waits until the object has `expected` at a JSON pointer, and returns the object.
    #[track_caller]
    pub fn wait_until(&self, path: &str, pointer: &str, expected: &str) -> Value {
        wait_for_some(&format!("{pointer} of {path:?} to be {expected}"), || {
            self.get_opt(path).filter(|it| it.pointer(pointer).is_some_and(|it| it == expected))
        })
    }

    /// Creates the test's fleet, with no hub, outside Terraform.
    #[track_caller]
    pub fn create_fleet(&self) -> Value {
        self.put("", json!({ "location": self.location }))
    }

    /// Creates the test's fleet, with a hub, outside Terraform.
    #[track_caller]
    pub fn create_hub_fleet(&self) -> Value {
        let identity = json!({ "type": "SystemAssigned" });
        let hub = json!({ "hubProfile": {} });
        self.put("", json!({ "location": self.location, "identity": identity, "properties": hub }))
    }

    /// Joins `cluster_ids[cluster]` to the test's fleet outside Terraform. `properties` holds the
    /// rest, such as `group` and `labels`.
    #[track_caller]
    pub fn create_member(&self, name: &str, cluster: usize, mut properties: Value) -> Value {
        properties["clusterResourceId"] = json!(self.cluster_ids[cluster]);
        self.put(&format!("members/{name}"), json!({ "properties": properties }))
    }

    fn url_of(&self, path: &str) -> String {
        let url = format!("{}{}", self.url, self.id(path));
        if path.contains('?') { url } else { format!("{url}?api-version={PREVIEW_API_VERSION}") }
    }

    #[track_caller]
    fn call(&self, method: Method, url: &str, body: Option<&Value>) -> Value {
        let reply = self.send(&method, url, body);
        assert!(reply.status.is_success(), "{method} {url}: {} {}", reply.status, reply.body);
        if let Some(operation) = reply.operation.filter(|_| method != Method::GET) {
            let end = wait_for_some(&format!("the operation of {method} {url}"), || {
                let poll = self.call(Method::GET, &operation, None);
                let ends = ["Succeeded", "Failed", "Canceled"];
                ends.iter().any(|end| poll["status"] == *end).then_some(poll)
            });
            assert_eq!(end["status"], "Succeeded", "{method} {url}: {end}");
        }
        reply.body
    }

    fn send(&self, method: &Method, url: &str, body: Option<&Value>) -> Reply {
        let attempt = |token: &str| {
            let request = self.http.request(method.clone(), url).bearer_auth(token);
            receive(match body {
                Some(body) => request.json(body),
                None => request.body(""),
            })
        };
        let mut token = self.token.lock();
        let reply = (!token.is_empty()).then(|| attempt(&token));
        reply.filter(|reply| reply.status != StatusCode::UNAUTHORIZED).unwrap_or_else(|| {
            *token = (self.sign_in)(&self.http);
            attempt(&token)
        })
    }
}

impl Deref for Cloud {
    type Target = Names;

    fn deref(&self) -> &Names {
        &self.names
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        if let Some(last) = self.on_drop.take() {
            last(self);
        }
    }
}

/// A client that follows no redirect, and has the proxy and the roots that `variables` name.
pub(crate) fn http_client(variables: &Variables) -> Client {
    let variable = |name: &str| variables.get(name).or(variables.get(&name.to_lowercase()));
    let mut builder = Client::builder().timeout(None).redirect(Policy::none()).no_proxy();
    if let Some(url) = variable("HTTPS_PROXY") {
        let exempt = variable("NO_PROXY").and_then(|hosts| NoProxy::from_string(hosts));
        builder = builder.proxy(Proxy::https(url).expect("a proxy's URL").no_proxy(exempt));
    }
    if let Some(path) = variables.get("AKSFLEET_CA_CERTIFICATE_PATH") {
        let pem = std::fs::read(path).expect("read the CA certificate");
        builder = builder.tls_certs_only(Certificate::from_pem_bundle(&pem).expect("PEM text"));
    }
    builder.build().expect("build an HTTP client")
}

/// The body of a reply that must be a success.
#[track_caller]
pub(crate) fn fetch(request: RequestBuilder) -> Value {
    let reply = receive(request);
    assert!(reply.status.is_success(), "{} {}", reply.status, reply.body);
    reply.body
}

fn receive(request: RequestBuilder) -> Reply {
    let response = request.send().expect("send a request");
    let status = response.status();
    let header = response.headers().get("Azure-AsyncOperation");
    let operation = header.and_then(|url| url.to_str().ok()).map(str::to_owned);
    let text = response.text().expect("read a reply");
    Reply { status, operation, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) }
}
