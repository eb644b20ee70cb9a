//! Replays traffic recorded from Azure, and compares status, headers and body.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use acceptance_tests::*;

const AZURE: &str = "https://management.azure.com";
const FOLLOWED_HEADERS: [&str; 2] = ["azure-asyncoperation", "location"];
/// Headers that tell a client what to do next. The emulator sends them exactly when Azure did.
const MEANINGFUL_HEADERS: [&str; 4] = ["azure-asyncoperation", "location", "retry-after", "etag"];
/// Values that differ on every run or for every user. Only their presence is compared.
const VARYING: [&str; 14] = [
    "eTag",
    "lastOperationId",
    "startTime",
    "endTime",
    "completedTime",
    "createdAt",
    "createdBy",
    "createdByType",
    "lastModifiedAt",
    "lastModifiedBy",
    "lastModifiedByType",
    "fqdn",
    "portalFqdn",
    "value",
];
/// The service has added this label since the recording of members was made.
const NEWER_LABEL: &str = "fleet.azure.com/group";

pub struct Replay {
    emulator: Emulator,
    token: String,
    exchanges: Vec<Value>,
    /// Our ETags, URLs and names for the recorded ones.
    aliases: BTreeMap<String, String>,
}

impl Replay {
    fn of(name: &str) -> Option<Self> {
        Some(Self::from_file(&reference(&format!("recordings/{name}.json"))?))
    }

    /// Operations are held, and end when the recording shows that they have.
    pub fn from_file(file: &Path) -> Self {
        let recording: Value = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
        let location = recording["location"].as_str().unwrap_or("westus");
        let emulator = Emulator::start(&format!(
            "operation_ms = 0\nclusters = [{{ name = '*', location = {location:?} }}]"
        ));
        let token = emulator.control("POST", "tokens", json!({}))["access_token"].take();
        Self {
            emulator,
            token: token.as_str().unwrap().into(),
            exchanges: recording["exchanges"].as_array().unwrap().clone(),
            aliases: BTreeMap::new(),
        }
    }

    /// The id that the first request is about, up to and including its segment number `last`.
    fn id_up_to(&self, last: usize) -> String {
        let path = path_of(&self.exchanges[0]["request"]);
        path.split('/').take(last + 1).collect::<Vec<_>>().join("/")
    }

    fn translate(&self, text: &str) -> String {
        let text = self
            .aliases
            .iter()
            .fold(text.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours));
        text.replace(AZURE, self.emulator.url())
    }

    pub fn run(mut self) {
        let mut last_written = String::new();
        for exchange in std::mem::take(&mut self.exchanges) {
            // Throttling and outages say nothing of the API.
            if matches!(exchange["response"]["status"].as_u64(), Some(429 | 502..)) {
                continue;
            }
            self.catch_up(&exchange, &last_written);
            if exchange["request"]["method"] != "GET" {
                last_written = path_of(&exchange["request"]).to_owned();
            }
            self.replay(&exchange["request"], &exchange["response"]);
        }
    }

    /// Lets the emulator get as far as Azure had got when it gave this reply.
    fn catch_up(&self, exchange: &Value, last_written: &str) {
        let body = &exchange["response"]["body"];
        let status = &body["properties"]["status"];
        if shows_an_end(exchange, last_written) || status["state"] == "NotConnected" {
            self.emulator.release();
        } else if status["status"]["state"] == "Pending" {
            let run = body["id"].as_str().unwrap();
            self.emulator.release().wait_until(run, "/properties/status/status/state", "Pending");
        } else if exchange["request"]["method"] != "GET" {
            self.emulator.hold("operation", "*").hold("start", "*");
        }
    }

    fn replay(&mut self, request: &Value, recorded: &Value) {
        let (method, url) = (request["method"].as_str().unwrap(), request["url"].as_str().unwrap());
        let mut call = self
            .emulator
            .http()
            .request(method.parse().unwrap(), self.translate(url))
            .bearer_auth(&self.token);
        for (name, value) in request["headers"].as_object().unwrap() {
            call = call.header(name, self.translate(value.as_str().unwrap()));
        }
        if !request["body"].is_null() {
            call = call.json(&request["body"]);
        }
        let reply = call.send().unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        let body: Value = serde_json::from_str(&reply.text().unwrap()).unwrap_or_default();
        let context = format!("{method} {url}\n{body:#}");

        assert_eq!(status, recorded["status"], "{context}");
        let recorded_headers = recorded["headers"].as_object().unwrap();
        for name in recorded_headers.keys().map(String::as_str).chain(MEANINGFUL_HEADERS) {
            assert_eq!(
                headers.contains_key(name),
                recorded_headers.contains_key(name),
                "{name} of {context}"
            );
        }
        for name in FOLLOWED_HEADERS {
            if let Some(theirs) = recorded["headers"][name].as_str() {
                let ours = headers[name].to_str().unwrap();
                assert_eq!(url_shape(ours), url_shape(theirs), "{name} of {context}");
                self.aliases.insert(theirs.into(), ours.into());
            }
        }
        let mut differences = Vec::new();
        self.compare("", &recorded["body"], &body, &mut differences);
        assert!(differences.is_empty(), "{differences:#?}\n{context}");
    }

    fn compare(&mut self, path: &str, theirs: &Value, ours: &Value, differences: &mut Vec<String>) {
        let key = path.rsplit('/').next().unwrap();
        match (theirs, ours) {
            (Value::Object(their_fields), Value::Object(our_fields)) => {
                let keys: BTreeSet<&String> =
                    their_fields.keys().chain(our_fields.keys()).collect();
                for key in keys.into_iter().filter(|key| *key != NEWER_LABEL) {
                    let path = format!("{path}/{key}");
                    match (theirs.get(key), ours.get(key)) {
                        (Some(theirs), Some(ours)) => {
                            self.compare(&path, theirs, ours, differences)
                        }
                        (Some(_), None) => differences.push(format!("{path}: only Azure sent it")),
                        (None, _) => differences.push(format!("{path}: Azure did not send it")),
                    }
                }
            }
            (Value::Array(theirs), Value::Array(ours)) if theirs.len() == ours.len() => {
                for (index, (theirs, ours)) in
                    in_order(key, theirs).into_iter().zip(in_order(key, ours)).enumerate()
                {
                    self.compare(&format!("{path}/{index}"), theirs, ours, differences);
                }
            }
            (Value::String(theirs), Value::String(ours)) if key == "eTag" => {
                let problem = match self.aliases.get(theirs) {
                    _ if !ours.starts_with('"') => Some("has no quotes"),
                    Some(known) => (known != ours).then_some("moved, and Azure's did not"),
                    None => (self.aliases.values().any(|known| known == ours))
                        .then_some("stayed, and Azure's moved"),
                };
                differences.extend(problem.map(|problem| format!("{path}: ours {problem}")));
                self.aliases.insert(theirs.clone(), ours.clone());
            }
            (Value::String(_), Value::String(_)) if VARYING.contains(&key) => {}
            (Value::String(theirs), Value::String(ours))
                if key != "subscription-id"
                    && generated_stem(theirs)
                        .is_some_and(|it| Some(it) == generated_stem(ours)) =>
            {
                let name = |id: &str| id.rsplit('/').next().unwrap().to_owned();
                // Operations are followed by their whole URL.
                if theirs.contains('/') {
                    self.aliases.insert(name(theirs), name(ours));
                }
            }
            _ if theirs == ours => {}
            _ => differences.push(format!("{path}: Azure sent {theirs}, and the emulator {ours}")),
        }
    }
}

fn path_of(request: &Value) -> &str {
    request["url"].as_str().unwrap().trim_start_matches(AZURE).split('?').next().unwrap()
}

/// Whether a read found the last write finished: by its operation, its result or its object.
fn shows_an_end(exchange: &Value, last_written: &str) -> bool {
    let (request, response) = (&exchange["request"], &exchange["response"]);
    let is_settled = response["status"] == 404
        || response["body"]["properties"]["provisioningState"] == "Succeeded";
    request["method"] == "GET"
        && (response["body"]["status"] == "Succeeded"
            || path_of(request).contains("/operationresults/") && response["status"] != 202
            || path_of(request) == last_written && is_settled)
}

/// A name or an id that the service made up, without its random end.
fn generated_stem(text: &str) -> Option<&str> {
    let name = text.rsplit('/').next()?;
    let is_guid = name.len() == 36 && name.matches('-').count() == 4;
    let random = if is_guid { 36 } else { name.starts_with("auto-").then_some(7)? };
    text.get(..text.len() - random)
}

/// A run's members come in no known order.
fn in_order<'a>(key: &str, items: &'a [Value]) -> Vec<&'a Value> {
    let mut items: Vec<&Value> = items.iter().collect();
    items.sort_by_key(|item| item["name"].as_str().filter(|_| key == "members"));
    items
}

/// An operation's URL without its host, its name and its signature.
fn url_shape(url: &str) -> (String, Vec<String>) {
    let url = reqwest::Url::parse(url).unwrap();
    let parameter = |(name, value)| {
        if name == "api-version" { format!("{name}={value}") } else { format!("{name}") }
    };
    (generated_stem(url.path()).unwrap().into(), url.query_pairs().map(parameter).collect())
}

#[test]
fn every_recording_has_a_test_here() {
    let Some(folder) = reference("recordings") else { return };
    for file in fs::read_dir(folder).unwrap() {
        let call = format!("Replay::of({:?})", file.unwrap().path().file_stem().unwrap());
        assert!(include_str!("recordings.rs").contains(&call), "no test calls {call}");
    }
}

#[test]
fn the_lifecycle_of_a_hubless_fleet() {
    let Some(replay) = Replay::of("hubless-lifecycle") else { return };
    replay.run();
}

#[test]
fn the_creation_of_a_hub() {
    let Some(replay) = Replay::of("hub-create") else { return };
    replay.run();
}

#[test]
fn a_run_that_is_started_and_stopped() {
    let Some(replay) = Replay::of("run-start-stop") else { return };
    let (fleet, run) = (replay.id_up_to(8), &replay.exchanges[0]["response"]["body"]["properties"]);
    replay.emulator.put(&fleet, json!({ "location": "eastus" }));
    for member in run["status"]["stages"][0]["groups"][0]["members"].as_array().unwrap() {
        let body = json!({ "properties": { "clusterResourceId": member["clusterResourceId"] } });
        replay.emulator.put(&format!("{fleet}/members/{}", member["name"].as_str().unwrap()), body);
    }
    let body = json!({ "properties": { "managedClusterUpdate": run["managedClusterUpdate"] } });
    replay.emulator.put(&replay.id_up_to(10), body);
    replay.run();
}

#[test]
fn a_failed_mesh_that_is_taken_down() {
    let Some(replay) = Replay::of("cluster-mesh") else { return };
    let (emulator, fleet, profile) = (&replay.emulator, replay.id_up_to(8), replay.id_up_to(10));
    emulator.scenario("clusters = [{ name = '*', mesh_error = 'No route' }]");
    emulator.put(&fleet, json!({ "location": "westus" }));
    let member = json!({ "clusterResourceId": cluster_id("a"), "labels": { "env": "production" } });
    emulator.put(&format!("{fleet}/members/a"), json!({ "properties": member }));
    emulator.put(
        &profile,
        json!({ "properties": { "memberSelector": { "byLabel": "env=production" } } }),
    );
    emulator.post(&format!("{profile}/apply"), Value::Null);
    emulator.wait_until(&profile, "/properties/status/state", "Failed");
    replay.run();
}
