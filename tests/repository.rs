//! Keeps the repository fit for someone who has nothing but a clone of it.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use regex_lite::Regex;

/// By path, the text of every file that git has, or would add.
fn files() -> Vec<(String, String)> {
    let arguments = ["ls-files", "--cached", "--others", "--exclude-standard"];
    let listed = Command::new("git").args(arguments).output().unwrap();
    assert!(listed.status.success(), "these tests need a git checkout");
    let paths = String::from_utf8(listed.stdout).unwrap();
    paths.lines().filter_map(|it| Some((it.to_owned(), fs::read_to_string(it).ok()?))).collect()
}

/// Both of these know the variable with which a fork's CI does without that folder.
#[test]
fn only_two_helpers_read_from_beside_the_checkout() {
    let reads = |text: &str| {
        text.lines()
            .any(|it| it.contains(concat!("../", "shared")) && !it.trim().starts_with(['/', '#']))
    };
    let readers = files().into_iter().filter(|(path, text)| !path.ends_with(".md") && reads(text));
    let readers: Vec<_> = readers.map(|it| it.0).collect();
    assert_eq!(readers, ["acceptance-tests/src/tools.rs", "src/fleet/testing.rs"]);
}

#[test]
fn every_path_and_name_in_the_pages_for_contributors_exists() {
    // They are another project's, are made by a build, or stand for a field that is yet to be added.
    let elsewhere =
        ["config/crd/bases", ".tools/", concat!("../", "shared/reference"), "PRIORITY", "priority"];
    let (pages, sources): (Vec<_>, Vec<_>) =
        files().into_iter().partition(|it| it.0.ends_with(".md"));
    let is_path = |it: &str| {
        pages.iter().chain(&sources).any(|file| {
            format!("/{}/", file.0).contains(&format!("/{}/", it.trim_end_matches('/')))
        })
    };
    let word = Regex::new(r"[A-Za-z_][\w-]*").unwrap();
    let sources = sources.iter().filter(|it| it.0 != file!());
    let words: HashSet<_> =
        sources.flat_map(|it| word.find_iter(&it.1)).map(|it| it.as_str()).collect();
    let (code, path) = (
        Regex::new(r"`([^`\n]+)`").unwrap(),
        Regex::new(r"^[\w./-]+(/[\w.-]*|\.rs|\.md)$").unwrap(),
    );
    let mut missing = Vec::new();
    for page in ["docs/architecture.md", "docs/contributing.md"] {
        let text = fs::read_to_string(page).unwrap();
        for span in code.captures_iter(&text).map(|it| it[1].to_owned()) {
            let exists = match path.is_match(&span) {
                true => is_path(&span),
                false => word
                    .find_iter(&span)
                    .all(|it| words.contains(it.as_str()) || elsewhere.contains(&it.as_str())),
            };
            missing.extend((!exists && !elsewhere.contains(&span.as_str())).then_some(span));
        }
    }
    assert_eq!(missing, [""; 0]);
}
