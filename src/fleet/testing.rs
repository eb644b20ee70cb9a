//! What the tests of this module share.

use std::collections::BTreeMap;
use std::io::Write;
use std::{env, fs, io};

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{Labels, Member};

/// The same cases on every run, so that a failure can always be repeated.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(0xF1EE7), failure_persistence: None, ..Config::default() }
}

/// Reads `a=b,c=d`.
pub fn pairs(text: &str) -> BTreeMap<String, String> {
    let pairs = text.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// A member as it is known before it exists: a name, and the user's labels as `a=b,c=d`.
pub fn member(name: &str, labels: &str) -> Member {
    let labels = Labels::without_service_labels(pairs(labels));
    Member { name: name.to_owned(), labels, ..Member::default() }
}

/// An object as KubeFleet's real controllers wrote it.
pub fn real_status(name: &str) -> Value {
    let file = format!("{}/emulator/hub/statuses/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// A JSON file under `../shared/reference`. Without it the test is skipped, which CI allows only
/// if `AKSFLEET_TEST_WITHOUT_REFERENCE` is `true`.
pub fn reference(relative: &str) -> Option<Value> {
    let path = format!("{}/../shared/reference/{relative}", env!("CARGO_MANIFEST_DIR"));
    if let Ok(text) = fs::read(&path) {
        return Some(serde_json::from_slice(&text).unwrap());
    }
    let is_set = |name| env::var(name).as_deref() == Ok("true");
    assert!(!is_set("CI") || is_set("AKSFLEET_TEST_WITHOUT_REFERENCE"), "{path} is absent");
    // `eprintln!` would be captured, and hidden because the test passes.
    writeln!(io::stderr(), "SKIPPED: {path} is absent").unwrap();
    None
}
