//! Tests of the emulator's rules, with no socket and on a clock that they move themselves.

mod clusters;
mod faults;
mod layers;
mod lifecycle;
mod mesh;
mod rollouts;
mod sign_in;
mod validation;

use std::time::Duration;

use axum::http::HeaderName;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::emulator::Emulator;
use crate::http::{Content, Reply, Request};
use crate::json::Json;
use crate::scenario::Scenario;

const ORIGIN: &str = "https://127.0.0.1:1";
const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000001\
    /resourceGroups/rg-fleet/providers/Microsoft.ContainerService";
const STABLE: &str = "api-version=2026-06-01";
const PREVIEW: &str = "api-version=2026-06-02-preview";

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn cluster(name: &str) -> String {
    format!("{GROUP}/managedClusters/{name}")
}

fn joining(name: &str) -> Value {
    json!({ "properties": { "clusterResourceId": cluster(name) } })
}

/// An emulator at Azure's speed with the hub fleet `f`, whose clock starts on a Monday at midnight.
struct World {
    emulator: Emulator,
    token: String,
    elapsed: Duration,
}

impl World {
    fn new(scenario: &str) -> Self {
        let emulator =
            Emulator::new(ORIGIN.into(), "CA".into(), "2026-06-01T00:00:00Z".parse().unwrap());
        let mut world = Self { emulator, token: String::new(), elapsed: Duration::ZERO };
        world.apply("speed = 1\nfleets = [{ name = 'f', hub = true }]").apply(scenario).wait(0);
        world
    }

    fn apply(&mut self, scenario: &str) -> &mut Self {
        self.emulator.apply(Scenario::parse(scenario).unwrap()).unwrap();
        self.emulator.arm.advance(self.elapsed);
        self
    }

    /// Lets time pass, and signs in again.
    fn wait(&mut self, seconds: u64) -> &mut Self {
        self.elapsed += Duration::from_secs(seconds);
        self.emulator.arm.advance(self.elapsed);
        self.token = self.emulator.entra().issue(ORIGIN, "tester", false);
        self
    }

    /// `target` is a URL, a path, or a path under the fleet `f`.
    fn request(&self, method: &str, target: &str, body: &Value) -> Request {
        let target = target.trim_start_matches(ORIGIN);
        let (path, query) = target.split_once('?').unwrap_or((target, PREVIEW));
        let path =
            if path.starts_with('/') { path.into() } else { format!("{GROUP}/fleets/f/{path}") };
        let request = Request {
            method: method.parse().unwrap(),
            path: path.trim_end_matches('/').into(),
            query: query.into(),
            body: body.to_string().into(),
            ..Request::default()
        };
        request.with("authorization", &format!("Bearer {}", self.token))
    }

    fn try_send(&mut self, request: &Request) -> Option<Reply> {
        let ticket = self.emulator.admit(request);
        self.emulator.answer(request, &ticket)
    }

    fn send(&mut self, request: &Request) -> Reply {
        self.try_send(request).expect("a reply")
    }

    fn call(&mut self, method: &str, target: &str, body: Value) -> Reply {
        self.send(&self.request(method, target, &body))
    }

    fn read(&mut self, target: &str) -> Reply {
        self.call("GET", target, Value::Null)
    }

    #[track_caller]
    fn get(&mut self, target: &str) -> Value {
        self.read(target).success()
    }

    /// Writes an object and lets its operation end.
    #[track_caller]
    fn put(&mut self, target: &str, body: Value) -> Value {
        self.call("PUT", target, body).success();
        self.wait(400).get(target)
    }

    fn post(&mut self, target: &str) -> Reply {
        self.call("POST", target, Value::Null)
    }

    fn delete(&mut self, target: &str) -> Reply {
        self.call("DELETE", target, Value::Null)
    }

    /// The names on all pages of a list.
    fn names(&mut self, target: &str) -> Vec<String> {
        let page = self.get(target);
        let mut names: Vec<String> =
            page.items("/value").iter().map(|it| it.text("/name").unwrap().into()).collect();
        names.extend(page.text("/nextLink").map(|next| self.names(next)).unwrap_or_default());
        names
    }

    /// Joins the cluster of the same name.
    fn join(&mut self, name: &str, mut properties: Value) -> Value {
        properties.set("/clusterResourceId", cluster(name));
        self.put(&format!("members/{name}"), json!({ "properties": properties }))
    }

    fn tamper(&mut self, path: &str, patch: Value) {
        let id = crate::api::id::ResourceId::parse(&self.request("GET", path, &Value::Null).path)
            .unwrap();
        self.emulator.arm.store.patch(&id, &patch).unwrap();
    }
}

impl Request {
    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }
}

impl Reply {
    fn body(&self) -> Value {
        match &self.content {
            Content::Json(body) => body.clone(),
            Content::JsonText(text) => serde_json::from_str(text).unwrap(),
            _ => Value::Null,
        }
    }

    #[track_caller]
    fn success(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.body()
    }

    /// Asserts the status, and some text in the body.
    #[track_caller]
    fn refused(&self, status: u16, text: &str) {
        assert!(
            self.status == status && self.body().to_string().contains(text),
            "wanted {text:?}: {self:?}"
        );
    }

    fn value_of(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
    }

    fn operation(&self) -> &str {
        self.value_of("azure-asyncoperation").expect("an operation")
    }
}
