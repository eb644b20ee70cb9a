//! An emulator of the test's own, and its control API (see `docs/guides/emulator.md`).

use std::fs;
use std::ops::Deref;
use std::process::Command;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cloud::fetch;
use crate::{Cloud, EMULATOR, Names, Running, Variables, bin_dir, search_path};

/// A hub is built in 50 ms, and an hour's wait takes 0.6 s.
const SPEED: u32 = 6000;

/// A running emulator, which is killed when dropped. It is also a [`Cloud`], whose calls are not
/// logged, throttled, held or given faults.
pub struct Emulator {
    cloud: Cloud,
}

/// A request that the emulator logged.
#[derive(Clone, Debug, Deserialize)]
pub struct Request {
    pub sequence: u64,
    pub at_ms: f64,
    pub connection: u64,
    /// `arm`, `poll`, `token`, `metadata`, `msi` or `oidc`.
    pub kind: String,
    pub method: String,
    pub path: String,
    pub query: Option<String>,
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
    pub user_agent: Option<String>,
    pub client_id: Option<String>,
    pub authorized: bool,
    #[serde(default)]
    pub body: Value,
    pub status: Option<u16>,
    pub fault: Option<String>,
}

impl Emulator {
    /// Starts an emulator with a scenario in TOML, which may be empty.
    #[track_caller]
    pub fn start(scenario: &str) -> Self {
        Self::launch(scenario, false)
    }

    /// Starts one with `--hub`.
    #[track_caller]
    pub fn start_with_hub(scenario: &str) -> Self {
        Self::launch(scenario, true)
    }

    #[track_caller]
    fn launch(scenario: &str, has_hub: bool) -> Self {
        let table: toml::Table = scenario.parse().unwrap_or_else(|error| panic!("{error}"));
        let dir = TempDir::new().expect("create a temporary folder");
        let file = dir.path().join("scenario.toml");
        fs::write(&file, scenario).expect("write the scenario");

        let mut command = Command::new(bin_dir().join(EMULATOR));
        command.env_clear().env("TMPDIR", dir.path()).arg("--scenario").arg(file);
        if !table.contains_key("speed") {
            command.arg(format!("--speed={SPEED}"));
        }
        // In a group of its own, its hub's processes are killed along with it.
        let mut process = match has_hub {
            true => Running::start(command.env("PATH", search_path()).arg("--hub")),
            false => Running::attached(&mut command),
        };
        process.wait_for_output("# ready");

        let variables = exports(&process.stdout());
        let url = variables["AKSFLEET_EMULATOR_URL"].clone();
        let tokens = format!("{url}/emulator/tokens");
        let sign_in = move |http: &Client| {
            let reply = fetch(http.post(&tokens).json(&json!({ "exempt": true })));
            reply["access_token"].as_str().expect("an access token").to_owned()
        };
        let cloud = Cloud::new(Names::emulated(), variables, url, Box::new(sign_in));
        Self { cloud: cloud.on_drop(move |_| drop((process, dir))) }
    }

    pub(crate) fn into_cloud(self) -> Cloud {
        self.cloud
    }

    /// Any call of the control API, such as `control("DELETE", "tokens", Value::Null)`.
    #[track_caller]
    pub fn control(&self, method: &str, path: &str, body: Value) -> Value {
        let request = self.request(method.parse().expect("an HTTP method"), path);
        fetch(if body.is_null() { request } else { request.json(&body) })
    }

    /// Merges more settings into the scenario, and adds its clusters, fleets, faults and holds.
    #[track_caller]
    pub fn scenario(&self, toml: &str) -> &Self {
        let table: toml::Table = toml.parse().unwrap_or_else(|error| panic!("{error}"));
        self.control("POST", "scenario", json!(table));
        self
    }

    /// Adds one fault, such as `json!({"effect": "error", "status": 503, "count": 2})`.
    #[track_caller]
    pub fn fault(&self, fault: Value) -> &Self {
        self.control("POST", "scenario", json!({ "faults": [fault] }));
        self
    }

    /// Asserts that there are faults and that each has fired, so that the test proved something.
    #[track_caller]
    pub fn assert_faults_fired(&self) -> &Self {
        let faults = self.entries("faults", "faults");
        let fired = faults.iter().all(|fault| fault["fired"].as_u64() > Some(0));
        assert!(fired && !faults.is_empty(), "not every fault fired: {}", json!(faults));
        self
    }

    /// Removes every fault, and ends chaos.
    pub fn clear_faults(&self) -> &Self {
        self.clear("faults")
    }

    /// Holds each `operation`, `upgrade`, `request` or `reply` whose path matches a pattern.
    #[track_caller]
    pub fn hold(&self, on: &str, pattern: &str) -> &Self {
        self.control("POST", "scenario", json!({ "holds": [{ "on": on, "path": pattern }] }));
        self
    }

    /// What is being held now.
    pub fn held(&self) -> Vec<Value> {
        self.entries("holds", "held")
    }

    /// Waits until `command` has run into a hold.
    #[track_caller]
    pub fn wait_until_held(&self, command: &mut Running) {
        command.wait_for("the emulator to hold something", || !self.held().is_empty());
    }

    /// Releases and removes every hold.
    pub fn release(&self) -> &Self {
        self.clear("holds")
    }

    /// Every logged request, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        serde_json::from_value(json!(self.entries("requests", "requests"))).expect("a request log")
    }

    /// The logged ARM requests, other than polls, with this method and this end of their path.
    pub fn requests_to(&self, method: &str, path_end: &str) -> Vec<Request> {
        let mut requests = self.requests();
        let end = path_end.to_lowercase();
        requests.retain(|it| {
            it.kind == "arm" && it.method == method && it.path.to_lowercase().ends_with(&end)
        });
        requests
    }

    /// The logged ARM requests that ask for a change.
    pub fn writes(&self) -> Vec<Request> {
        let only_reads = |it: &Request| it.method == "GET" || it.path.ends_with("/listCredentials");
        self.requests().into_iter().filter(|it| it.kind == "arm" && !only_reads(it)).collect()
    }

    #[track_caller]
    pub fn assert_no_writes(&self) -> &Self {
        let writes = self.writes();
        assert!(writes.is_empty(), "expected no write to ARM: {writes:#?}");
        self
    }

    /// Empties the request log.
    pub fn clear_requests(&self) -> &Self {
        self.clear("requests")
    }

    /// What runs did to clusters, in order.
    pub fn events(&self) -> Vec<Value> {
        self.entries("events", "events")
    }

    /// Every stored ARM object, sorted by id.
    pub fn objects(&self) -> Vec<Value> {
        self.entries("objects", "objects")
    }

    /// Merge-patches a stored object with no validation, as only the service itself could.
    #[track_caller]
    pub fn tamper(&self, path: &str, patch: Value) -> &Self {
        self.control("PATCH", &format!("objects{}", self.id(path)), patch);
        self
    }

    fn entries(&self, path: &str, key: &str) -> Vec<Value> {
        serde_json::from_value(self.control("GET", path, Value::Null)[key].take()).expect("a list")
    }

    fn clear(&self, path: &str) -> &Self {
        self.control("DELETE", path, Value::Null);
        self
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http().request(method, format!("{}/emulator/{path}", self.url()))
    }
}

impl Deref for Emulator {
    type Target = Cloud;

    fn deref(&self) -> &Cloud {
        &self.cloud
    }
}

fn exports(script: &str) -> Variables {
    let pairs = script.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.trim_matches('\'').to_owned())).collect()
}
