use std::fs;
use std::path::Path;

use regex_lite::Regex;

/// A module may use only those after it.
const LAYERS: &str = "hub server emulator scenario arm monitor aks launch request_log throttle \
    sign_in faults holds schema settings api pattern http json";

fn code(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) if path.is_file() => fs::read_to_string(path).unwrap(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn imports_go_one_way() {
    let layers: Vec<&str> = LAYERS.split(' ').chain(["tests"]).collect();
    let import = Regex::new(r"crate::(\w+)").unwrap();
    for (position, module) in LAYERS.split(' ').enumerate() {
        let code = code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
        for found in import.captures_iter(&code) {
            assert!(layers[position..].contains(&&found[1]), "{module} uses {}", &found[1]);
        }
    }
}
