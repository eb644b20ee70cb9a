//! The opt-in run against a real subscription, which `docs/live-tests.md` describes.

mod cleanup;
mod recorder;
mod scrub;

use std::path::PathBuf;
use std::sync::Once;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::cloud::{fetch, http_client};
use crate::{CLUSTER_COUNT, Cloud, Names, Variables, checkout};
use recorder::Recorder;
use scrub::Scrubber;

const PASSED_ON: [&str; 5] =
    ["AKSFLEET_CA_CERTIFICATE_PATH", "HTTPS_PROXY", "NO_PROXY", "https_proxy", "no_proxy"];

pub(crate) fn is_enabled() -> bool {
    env::var("AKSFLEET_TEST_LIVE").as_deref() == Ok("true")
}

/// The folder in which a live run saves its traffic.
pub fn live_recordings() -> PathBuf {
    checkout().join(env::var_os("AKSFLEET_TEST_RECORDINGS").unwrap_or("target/recordings".into()))
}

/// The subscription that the environment describes. Dropping it deletes the test's fleets, and
/// saves the test's traffic.
pub(crate) fn connect() -> Cloud {
    let names = names();
    let variables: Variables = env::vars()
        .filter(|(name, _)| name.starts_with("ARM_") || PASSED_ON.contains(&name.as_str()))
        .collect();
    let endpoints = Endpoints::discover(&variables);

    // Cleaning up depends on as little as it can, so it does not go through the recorder.
    let direct = endpoints.cloud(names.clone(), variables.clone());
    static FIRST_TEST: Once = Once::new();
    FIRST_TEST.call_once(|| cleanup::delete_leftovers(&direct));

    let recorder =
        Recorder::start(&variables, &[&endpoints.metadata, &endpoints.arm, &endpoints.login]);
    let mut recorded = recorder.variables(variables);
    // A replay cannot tell in which order operations that overlapped came to their end.
    recorded.insert("TF_CLI_ARGS_apply".into(), "-parallelism=1".into());
    endpoints.cloud(names, recorded).on_drop(move |_| {
        let is_clean = cleanup::delete_fleets(&direct, |name| name.starts_with(&direct.fleet_name));
        let saved = save(&direct, recorder.exchanges());
        // A second panic in a failing test would abort the whole run.
        if !thread::panicking() {
            assert!(is_clean, "a fleet is left; run `make clean-live`");
            saved.expect("save the test's traffic");
        }
    })
}

/// The origins of a cloud's services.
struct Endpoints {
    metadata: String,
    arm: String,
    login: String,
}

impl Endpoints {
    fn discover(variables: &Variables) -> Self {
        let metadata = format!("https://{}", required("ARM_METADATA_HOSTNAME"));
        let url = format!("{metadata}/metadata/endpoints?api-version=2022-09-01");
        let cloud = fetch(http_client(variables).get(url));
        let origin = |pointer| {
            let url = cloud.pointer(pointer).and_then(Value::as_str);
            url.expect("an endpoint in the cloud's metadata").trim_end_matches('/').to_owned()
        };
        Self {
            metadata,
            arm: origin("/resourceManager"),
            login: origin("/authentication/loginEndpoint"),
        }
    }

    fn cloud(&self, names: Names, variables: Variables) -> Cloud {
        let token_url = format!("{}/{}/oauth2/v2.0/token", self.login, required("ARM_TENANT_ID"));
        let form = [
            ("grant_type", "client_credentials".to_owned()),
            ("client_id", required("ARM_CLIENT_ID")),
            ("client_secret", required("ARM_CLIENT_SECRET")),
            ("scope", format!("{}/.default", self.arm)),
        ];
        let sign_in = move |http: &reqwest::blocking::Client| {
            let reply = fetch(http.post(&token_url).form(&form));
            reply["access_token"].as_str().expect("an access token").to_owned()
        };
        Cloud::new(names, variables, self.arm.clone(), Box::new(sign_in))
    }
}

fn names() -> Names {
    let listed = required("AKSFLEET_TEST_CLUSTER_IDS");
    let ids = listed.split([',', ' ', '\n']).filter(|id| !id.is_empty());
    let cluster_ids: Vec<_> = ids.map(str::to_owned).take(CLUSTER_COUNT).collect();
    assert_eq!(cluster_ids.len(), CLUSTER_COUNT, "the number of ids in AKSFLEET_TEST_CLUSTER_IDS");
    Names {
        subscription_id: required("ARM_SUBSCRIPTION_ID"),
        resource_group_name: required("AKSFLEET_TEST_RESOURCE_GROUP"),
        location: required("AKSFLEET_TEST_LOCATION"),
        fleet_name: cleanup::new_fleet_name(),
        cluster_ids,
    }
}

fn required(name: &str) -> String {
    let value = env::var(name).ok().filter(|value| !value.trim().is_empty());
    value.unwrap_or_else(|| panic!("a live test needs {name}")).trim().to_owned()
}

fn save(cloud: &Cloud, exchanges: Vec<Value>) -> std::io::Result<()> {
    if exchanges.is_empty() {
        return Ok(());
    }
    let test = thread::current().name().unwrap_or("test").replace("::", "-");
    let mut exchanges = Value::Array(exchanges);
    Scrubber::new(cloud, cloud.url(), cloud.variables()).scrub(&mut exchanges);
    let source = format!("make test-live, {test}, {}", jiff::Timestamp::now());
    let recording = json!({ "source": source, "location": cloud.location, "exchanges": exchanges });
    fs::create_dir_all(live_recordings())?;
    let file = live_recordings().join(format!("{test}.{}.json", cloud.fleet_name));
    fs::write(file, format!("{recording:#}\n"))
}
