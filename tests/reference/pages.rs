//! Whole pages.

use std::collections::BTreeMap;
use std::fs;

use aksfleet::plugin::Signature;
use regex_lite::Regex;
use serde_json::json;

use crate::attributes::Exports;
use crate::catalog::{self, Entry, Kind, Schema};
use crate::markdown::{code, first_sentence, paragraphs, section, type_constraint, type_name};
use crate::{arguments, in_checkout};

const IMPORT_EXAMPLE: &str = "import-by-string-id.tf";

/// Every page's text, by its path from `docs/`.
pub fn all() -> BTreeMap<String, String> {
    let entries = catalog::entries();
    let mut exports = Exports::default();
    let pages = entries.iter().map(|entry| (entry.page(), of_type(entry, &entries, &mut exports)));
    pages.chain([("index.md".to_owned(), index(&entries))]).collect()
}

fn page(title: &str, summary: &str, parts: impl IntoIterator<Item = String>) -> String {
    // A JSON string is a YAML string too.
    let (quoted, summary) = (json!(title), json!(summary.replace('`', "")));
    let start = format!(
        "---\npage_title: {quoted}\ndescription: {summary}\n---\n\n\
         <!-- `make docs` writes this page from the schema and examples/. -->\n\n# {title}"
    );
    paragraphs([start].into_iter().chain(parts)) + "\n"
}

fn index(entries: &[Entry]) -> String {
    let settings = catalog::settings();
    let start = [
        settings.description.clone(),
        "See the guides to [installing](guides/install.md) and to \
         [signing in](guides/authentication.md). To try it with no Azure account, use \
         [the emulator](guides/emulator.md)."
            .to_owned(),
        section("Example", &code(&example("provider/provider.tf"))),
        section("Arguments", &arguments::render(&settings)),
    ];
    let contents = Kind::ALL.map(|kind| {
        let items: Vec<_> = (entries.iter().filter(|entry| entry.kind == kind))
            .map(|entry| format!("- [`{}`]({}): {}", entry.name, entry.page(), entry.summary()))
            .collect();
        section(&format!("{}s", kind.title), &items.join("\n"))
    });
    let summary = first_sentence(&settings.description);
    page("aksfleet provider", summary, start.into_iter().chain(contents))
}

fn of_type(entry: &Entry, entries: &[Entry], exports: &mut Exports) -> String {
    let (description, reference) = match &entry.schema {
        Schema::Block(block) => {
            let sections = [
                section("Arguments", &arguments::render(block)),
                section("Attributes", &exports.render(entry, block)),
                section("Import", &import(entry)),
            ];
            (block.description.clone(), paragraphs(sections))
        }
        Schema::Function(signature) => {
            (signature.description.to_owned(), function(&entry.name, signature))
        }
    };
    let text = example(&entry.example());
    let usage = paragraphs([code(&text), builds_on(entry, &text, entries)]);
    let title = format!("{} ({})", entry.name, entry.kind.title.to_lowercase());
    let parts = [description, entry.kind.needs.to_owned(), section("Example", &usage), reference];
    page(&title, entry.summary(), parts)
}

/// Links to the pages that declare what an example refers to.
fn builds_on(entry: &Entry, example: &str, entries: &[Entry]) -> String {
    let reference = Regex::new(r"(data\.)?aksfleet_\w+\.example").expect("a valid pattern");
    let links: Vec<_> = (entries.iter().filter(|other| other.page() != entry.page()))
        .filter_map(|other| {
            let address = match other.kind {
                Kind::RESOURCE => format!("{}.example", other.name),
                Kind::DATA_SOURCE => format!("data.{}.example", other.name),
                _ => return None,
            };
            let is_used = reference.find_iter(example).any(|found| found.as_str() == address);
            is_used.then(|| format!("[`{address}`](../{}#example)", other.page()))
        })
        .collect();
    if links.is_empty() { String::new() } else { format!("It builds on {}.", links.join(", ")) }
}

fn import(entry: &Entry) -> String {
    if entry.has_identity {
        let other_ways = "`terraform import` takes the same id. From Terraform 1.12, so does \
                          `identity = { id = \"...\" }` in place of `id`.";
        paragraphs([code(&example(&entry.beside_example(IMPORT_EXAMPLE))), other_ways.to_owned()])
    } else if in_checkout("examples").join(entry.beside_example(IMPORT_EXAMPLE)).exists() {
        let other_way = "`terraform import` takes the same id.".to_owned();
        paragraphs([code(&example(&entry.beside_example(IMPORT_EXAMPLE))), other_way])
    } else if entry.kind == Kind::RESOURCE {
        "It stands for no object of its own, so there is nothing to import.".to_owned()
    } else {
        String::new()
    }
}

fn function(name: &str, signature: &Signature) -> String {
    let names: Vec<_> = signature.parameters.iter().map(|parameter| parameter.name).collect();
    let call = code(&format!("provider::aksfleet::{name}({})", names.join(", ")));
    let items: Vec<_> = (signature.parameters.iter())
        .map(|it| {
            let null = if it.allow_null { ", may be null" } else { "" };
            format!("1. `{}` ({}{null}) {}", it.name, type_name(&it.ty), it.description)
        })
        .collect();
    paragraphs([
        section("Arguments", &paragraphs([call, items.join("\n")])),
        section("Result", &code(&type_constraint(&signature.returns))),
    ])
}

fn example(path: &str) -> String {
    fs::read_to_string(in_checkout("examples").join(path))
        .unwrap_or_else(|error| panic!("every type needs its example: examples/{path}: {error}"))
}
