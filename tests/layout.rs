//! Keeps the source in the shape that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// A folder may use only those before it.
const TOP: &[&str] = &["plugin", "fleet", "arm", "hub", "provider"];
const PROVIDER: &[&str] = &[
    "schema",
    "session",
    "lifecycle",
    "fleets",
    "clusters",
    "health",
    "members",
    "driver",
    "rollouts",
    "placement",
];

/// Every Rust file under a folder of `src`, with its module's path and its text.
fn modules(folder: &str) -> Vec<(Vec<String>, String)> {
    fn files(path: PathBuf) -> Vec<PathBuf> {
        match fs::read_dir(&path) {
            Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
            Err(_) => vec![path],
        }
    }
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let module = |file: PathBuf| {
        let name = file.strip_prefix(&src).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        (parts.filter(|part| part != "mod").collect(), fs::read_to_string(file).unwrap())
    };
    files(src.join(folder)).into_iter().map(module).collect()
}

/// The paths that a module names with `crate::` or `super::`, made absolute.
fn uses(module: &[String], text: &str) -> Vec<Vec<String>> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let (code, mut found) = (code.join("\n"), Vec::new());
    let path = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^;]*)\};)?").unwrap();
    for named in path.captures_iter(&code) {
        for item in named.get(2).map_or("", |items| items.as_str()).split(',') {
            let mut absolute = module.to_vec();
            for part in named[1].split("::").chain(item.trim().split("::").take(1)) {
                match part {
                    "crate" => absolute.clear(),
                    "super" => drop(absolute.pop()),
                    "" => {}
                    _ => absolute.push(part.to_owned()),
                }
            }
            found.push(absolute);
        }
    }
    found
}

/// For each import between two folders of one parent: the parent, the user and the used.
fn imports_between_folders() -> BTreeSet<[String; 3]> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = BTreeSet::new();
    for (module, text) in modules("") {
        for used in uses(&module, &text) {
            let Some(fork) = module.iter().zip(&used).position(|(a, b)| a != b) else { continue };
            let (parent, pair) = (module[..fork].join("/"), [&module[fork], &used[fork]]);
            if pair.iter().all(|name| src.join(&parent).join(name).is_dir()) {
                imports.insert([parent, pair[0].clone(), pair[1].clone()]);
            }
        }
    }
    imports
}

#[test]
fn imports_go_one_way() {
    let imports = imports_between_folders();
    assert!(imports.contains(&["provider", "fleets", "lifecycle"].map(String::from)));
    for [parent, user, used] in &imports {
        let back = [parent, used, user].map(String::clone);
        assert!(!imports.contains(&back), "in src/{parent}, {user} and {used} import each other");
        let order = match parent.as_str() {
            "" => TOP,
            "provider" => PROVIDER,
            _ => continue,
        };
        let place = |name| order.iter().position(|it| it == name).expect("a listed folder");
        assert!(place(used) < place(user), "in src/{parent}, {user} may not use {used}");
    }
}

#[test]
fn no_files_of_the_driver_the_rollouts_or_of_arm_import_each_other_in_a_circle() {
    ["provider/driver", "provider/rollouts", "arm"].into_iter().for_each(assert_no_circle);
}

fn assert_no_circle(folder: &str) {
    let mut files = modules(folder);
    files.retain(|(module, _)| !module.contains(&"tests".to_owned()));
    // A name that a folder hands on counts as one of the file that it comes from.
    let handed_on = Regex::new(r"pub(?:\(\w+\))? use (\w+)::\{?([^;}]*)").unwrap();
    let mut sources = BTreeMap::new();
    for (module, text) in &files {
        for line in handed_on.captures_iter(text) {
            let path = |name: &str| [&module[..], &[name.trim().to_owned()]].concat();
            sources.extend(line[2].split(',').map(|name| (path(name), path(&line[1]))));
        }
    }
    let file_of = |used: &Vec<String>| {
        let used = sources.get(used).unwrap_or(used);
        let fitting = files.iter().map(|it| &it.0).filter(|module| used.starts_with(module));
        fitting.max_by_key(|module| module.len())
    };
    let mut left: BTreeMap<_, BTreeSet<_>> = (files.iter())
        .map(|(module, text)| {
            let used =
                uses(module, text).iter().filter_map(file_of).filter(|it| *it != module).collect();
            (module, used)
        })
        .collect();
    assert!(left.values().filter(|used| !used.is_empty()).count() > 10);
    while let Some(leaf) = left.iter().find(|(_, used)| used.is_empty()).map(|it| *it.0) {
        left.remove(leaf);
        left.values_mut().for_each(|used| _ = used.remove(leaf));
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:?}", left.keys());
}

#[test]
fn every_named_attribute_is_in_a_schema() {
    let provider = aksfleet::provider::provider();
    let schemas = (provider.resources.iter().map(|(_, it)| it.schema()))
        .chain(provider.data_sources.iter().map(|(_, it)| it.schema()))
        .chain(provider.ephemeral_resources.iter().map(|(_, it)| it.schema()))
        .chain(provider.actions.iter().map(|(_, it)| it.schema()))
        .chain([provider.settings.schema()]);
    let signatures =
        provider.functions.iter().map(|(_, it)| format!("{:?}", it.signature().returns));
    let declared: String = schemas.map(|it| format!("{:?}", it.ty())).chain(signatures).collect();
    let named = Regex::new(r#"Attribute::new\(("\w+")\)"#).unwrap();
    for (module, text) in modules("provider") {
        for name in named.captures_iter(&text) {
            assert!(
                declared.contains(&name[1]),
                "{module:?} names {}, which no block has",
                &name[1]
            );
        }
    }
}

#[test]
fn features_name_no_attribute_by_a_string() {
    let by_string = r#"(\.(get|set|text|block|attribute|changes)|Path::to)\(\s*"|ids::(known|required)\([^,()]*, "|\.(get|set)\([A-Z_]+[,)]"#;
    let by_string = Regex::new(by_string).unwrap();
    let mut found = Vec::new();
    for feature in &PROVIDER[3..] {
        for (module, text) in modules(&format!("provider/{feature}")) {
            if module.iter().any(|part| part == "tests") {
                continue;
            }
            let lines = text.lines().filter(|line| by_string.is_match(line));
            found.extend(lines.map(|line| format!("{}: {}", module.join("/"), line.trim())));
        }
    }
    assert!(found.is_empty(), "use an Attribute, or index JSON with []:\n{}", found.join("\n"));
}
