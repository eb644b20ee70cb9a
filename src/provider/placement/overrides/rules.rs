//! An override's `rule` blocks: which members get what change.

use serde_json::Value as Json;

use crate::fleet::placement::Term;
use crate::plugin::{Diagnostic, Value};
use crate::provider::placement::cluster_selector::{
    CLUSTER_SELECTOR, MATCH_LABELS, MOST_SELECTORS, label_tests, read_label_tests, tests_no_label,
};
use crate::provider::placement::policy::VALUE;
use crate::provider::schema::formats::{JsonText, OneOf, PATCH_PATH};
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, Codec, Field, Fields, Flag, Text,
};

pub const RULE: Attribute<Blocks> = Attribute::new("rule");
pub const ALL_CLUSTERS: Attribute<Flag> = Attribute::new("all_clusters");
const DELETE: Attribute<Flag> = Attribute::new("delete");
const PATCH: Attribute<Blocks> = Attribute::new("patch");
const OP: Attribute<Text> = Attribute::new("op");

/// The hub takes no more rules, patches or selected objects than this.
pub const MOST_ENTRIES: u32 = 20;
/// In a value, the hub replaces this, a label's key and `}` with the member's label.
const LABEL_VARIABLE: &str = "${MEMBER-CLUSTER-LABEL-KEY-";

const JSON: Codec = Codec {
    read: |json| json.to_string().into(),
    write: |text| text.as_str().and_then(|text| text.parse::<Json>().ok()).unwrap_or_default(),
};

/// What a rule does, and to whom.
pub struct Rule {
    /// Alternatives. `None` for a rule from elsewhere that has no selector, and so matches nobody.
    pub terms: Option<Vec<Term>>,
    pub deletes: bool,
    /// The labels whose values its patches quote.
    pub quoted_labels: Vec<String>,
}

pub fn blocks() -> Field {
    let selector = Field::blocks(
        CLUSTER_SELECTOR,
        "Selects the members that pass all its tests of labels, of which it needs at least one. \
         Several blocks are alternatives.",
        label_tests("labelSelector", "a member").rule(check_selector),
    );
    let fields = Fields::new([
        Field::flag(ALL_CLUSTERS, "Whether the rule is for every member.")
            .arm("allClusters")
            .default(false),
        selector.arm("clusterSelector.clusterSelectorTerms").at_most(MOST_SELECTORS),
        patches(),
        Field::flag(DELETE, "Whether to keep the objects off these members altogether.")
            .arm("delete")
            .default(false),
    ]);
    let description = "A change for some members. Rules apply in order. Each needs `all_clusters = \
                       true` or a `cluster_selector`, and `delete = true` or a `patch`.";
    Field::blocks(RULE, description, fields.rule(check))
        .arm("spec.policy.overrideRules")
        .required()
        .never_empty()
        .at_most(MOST_ENTRIES)
}

fn patches() -> Field {
    let fields = Fields::new([
        Field::text(OP, OneOf(&["add", "remove", "replace"]), "What to do at `path`.")
            .arm("op")
            .required(),
        Field::text("path", PATCH_PATH, "The field, such as `/spec/replicas`.")
            .arm("path")
            .required(),
        Field::text(
            VALUE,
            JsonText,
            "The new value, for `add` and `replace`. In it the hub replaces \
             `${MEMBER-CLUSTER-NAME}` and `${MEMBER-CLUSTER-LABEL-KEY-<key>}`, which HCL writes \
             with `$${`.",
        )
        .arm_as("value", JSON),
    ]);
    Field::blocks(
        PATCH,
        "One step of a JSON patch. Steps apply in order.",
        fields.rule(check_patch),
    )
    .arm("jsonPatchOverrides")
    .at_most(MOST_ENTRIES)
}

fn check(rule: &Value, report: &mut BlockDiagnostics) {
    for (flag, blocks, if_neither) in [
        (ALL_CLUSTERS, CLUSTER_SELECTOR, "The rule must say which members it is for."),
        (DELETE, PATCH, "The rule must say what it does."),
    ] {
        let ways = format!("{flag} = true or a {blocks} block");
        match flag.of(rule).known() {
            Some(false) if blocks.value(rule).is_empty() => {
                report.refuse(flag, format!("{if_neither} Give it {ways}."));
            }
            Some(true) if blocks.each(rule).next().is_some() => {
                report.refuse(flag, format!("A rule takes {ways}, but not both."));
            }
            _ => {}
        }
    }
}

fn check_selector(selector: &Value, report: &mut BlockDiagnostics) {
    if tests_no_label(selector) {
        report.refuse(
            MATCH_LABELS,
            "An empty cluster_selector would match every member. Give it match_labels or a \
             label_expression. To mean every member, set all_clusters = true instead.",
        );
    }
}

fn check_patch(patch: &Value, report: &mut BlockDiagnostics) {
    match OP.known(patch) {
        Some("remove") if VALUE.of(patch).is_known() => {
            report.refuse(VALUE, "remove takes no value.")
        }
        Some(op @ ("add" | "replace")) if VALUE.of(patch).is_null() => {
            report.refuse(OP, format!("{op} needs a value, such as jsonencode(3)."));
        }
        _ => {}
    }
}

/// An error from the hub without the values of the patches, which may be secrets.
pub fn without_values(mut error: Diagnostic, planned: &Value) -> Diagnostic {
    /// Hiding a shorter text would only garble the hub's own words.
    const SHORTEST: usize = 4;
    fn hide(json: &Json, detail: &mut String) {
        match json {
            Json::Array(items) => items.iter().for_each(|it| hide(it, detail)),
            Json::Object(entries) => entries.values().for_each(|it| hide(it, detail)),
            scalar => {
                let written = scalar.to_string();
                let forms =
                    [Some(written.trim_matches('"')), scalar.as_str()].into_iter().flatten();
                for text in forms.filter(|it| it.len() >= SHORTEST) {
                    *detail = detail.replace(text, "(a patch's value)");
                }
            }
        }
    }
    // An error that prints an import block has none of the hub's words.
    if error.summary.starts_with("Cannot") {
        for (_, patch) in RULE.each(planned).flat_map(|(_, rule)| PATCH.each(rule)) {
            let value = VALUE.known(patch).and_then(|it| it.parse().ok());
            value.iter().for_each(|it| hide(it, &mut error.detail));
        }
    }
    error
}

/// Reads a clean block. Its patches may be unknown.
pub fn read(block: &Value) -> Option<Rule> {
    let terms = CLUSTER_SELECTOR.read(block, read_label_tests)?;
    let matches_some = ALL_CLUSTERS.of(block).known()? || !terms.is_empty();
    let values = PATCH.each(block).filter_map(|(_, patch)| VALUE.known(patch));
    let variables = values.flat_map(|value| value.split(LABEL_VARIABLE).skip(1));
    Some(Rule {
        terms: matches_some.then_some(terms),
        deletes: DELETE.of(block).known()?,
        quoted_labels: variables
            .filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()))
            .collect(),
    })
}
