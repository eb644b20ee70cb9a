//! A workload's `resource_selector` blocks: which objects on the hub are placed.

use crate::hub::Hub;
use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::lifecycle::NAMESPACE;
use crate::provider::placement::cluster_selector::{label_tests, tests_a_label, tests_no_label};
use crate::provider::placement::kinds::{KIND, RESOURCE_SELECTOR, SelectedKind};
use crate::provider::schema::formats::{ANY_OBJECT_NAME, OneOf};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Flag, Text};
use crate::provider::session::Azure;
use crate::provider::session::hub::within;

const ALL: Attribute<Flag> = Attribute::new("all");
const SELECTION_SCOPE: Attribute<Text> = Attribute::new("selection_scope");

const WITH_RESOURCES: &str = "NamespaceWithResources";
const WITH_SELECTORS: &str = "NamespaceWithResourceSelectors";

pub fn blocks() -> Field {
    let name = Field::text(NAME, ANY_OBJECT_NAME, "The one object of this name.").arm("name");
    let others = [
        Field::flag(ALL, "Whether to take every object of the kind.").arm("all").default(false),
        Field::text(
            SELECTION_SCOPE,
            OneOf(&[WITH_RESOURCES, "NamespaceOnly", WITH_SELECTORS]),
            "For a `Namespace`, whether it takes all that is in it, nothing, or what the other \
             `resource_selector` blocks select in it.",
        )
        .arm("selectionScope")
        .service_default(WITH_RESOURCES),
    ];
    let fields = label_tests("labelSelector", "an object")
        .led_by(SelectedKind::fields().into_iter().chain([name]))
        .and(others);
    let description = "Objects on the hub to place. It needs exactly one of `name`, tests of \
                       labels, and `all = true`.";
    Field::blocks(RESOURCE_SELECTOR, description, fields.rule(check_one))
        .arm("spec.resourceSelectors")
        .required()
        .never_empty()
        .at_most(100)
}

fn check_one(selector: &Value, report: &mut BlockDiagnostics) {
    let (name, all) = (NAME.of(selector), ALL.of(selector).known());
    let ways = [name.is_known(), tests_a_label(selector), all == Some(true)];
    if name.is_null() && tests_no_label(selector) && all == Some(false) {
        report.refuse(
            KIND,
            "With no name and no labels, the hub would take every object of this kind. Give a \
             name, match_labels or a label_expression. To mean every object, set all = true.",
        );
    } else if ways.iter().filter(|is_used| **is_used).count() > 1 {
        let at = if name.is_known() { Path::to(NAME) } else { Path::to(ALL) };
        report.refuse(at, "Select in only one way: by name, by labels, or with all = true.");
    }

    let is_other_kind =
        SelectedKind::read(selector).is_some_and(|it| it != SelectedKind::NAMESPACE);
    match SELECTION_SCOPE.known(selector) {
        None | Some(WITH_RESOURCES) => {}
        Some(_) if is_other_kind => {
            report.refuse(SELECTION_SCOPE, format!("{SELECTION_SCOPE} is only for a Namespace."));
        }
        Some(WITH_SELECTORS) if name.is_null() => {
            report.refuse(SELECTION_SCOPE, format!("{WITH_SELECTORS} needs the namespace's name."));
        }
        Some(_) => {}
    }
}

/// Checks the selectors of a whole placement against each other and against its scope.
pub fn check_all(placement: &Value, report: &mut BlockDiagnostics) {
    let kinds = || {
        let selectors = RESOURCE_SELECTOR.each(placement);
        selectors.filter_map(|(path, it)| Some((path.attribute(KIND), SelectedKind::read(it)?)))
    };
    if selects_within_a_namespace(placement) == Some(true) {
        for (path, _) in kinds().filter(|(_, kind)| *kind == SelectedKind::NAMESPACE).skip(1) {
            report.refuse(path, format!("With {WITH_SELECTORS}, select only one Namespace."));
        }
    }
    for (path, kind) in kinds() {
        if let Some(why) = kind.is_namespaced().and_then(|it| wrong_scope(placement, kind, it)) {
            report.refuse(path, why);
        }
    }
}

/// Asks the hub about the kinds that are not built in. A hub that does not answer is not reported.
pub async fn check_with_hub(
    hub: &Hub,
    azure: &Azure<'_>,
    placement: &Value,
    report: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    for (path, selector) in RESOURCE_SELECTOR.each(placement) {
        let Some(selected @ SelectedKind { api_version, kind }) = SelectedKind::read(selector)
        else {
            continue;
        };
        let refusal = match within(azure, hub.discover(api_version, kind)).await {
            Ok(Some(served)) if served.kind != kind => {
                Some(format!("The hub spells this kind {:?}.", served.kind))
            }
            Ok(Some(served)) => wrong_scope(placement, selected, served.namespaced),
            Ok(None) => {
                let summary = format!("The hub does not serve {kind} at {api_version}");
                let detail = "The hub refuses a placement that selects such a kind, so the apply \
                              fails unless it first installs the kind's definition.";
                report.push(Diagnostic::warning(summary, detail).at(path.attribute(KIND)));
                None
            }
            Err(_) => break,
        };
        if let Some(why) = refusal {
            return Err(Diagnostic::error(format!("Invalid {KIND}"), why).at(path.attribute(KIND)));
        }
    }
    Ok(())
}

/// Why the placement cannot select a kind that does, or does not, lie in namespaces.
fn wrong_scope(placement: &Value, selected: SelectedKind, is_namespaced: bool) -> Option<String> {
    let kind = selected.kind;
    match (NAMESPACE.of(placement).optional()?, is_namespaced) {
        (Some(_), false) => Some(format!(
            "A {kind} lies in no namespace, so a placement with a namespace cannot select it. Use \
             a placement without one."
        )),
        (None, true) if !selects_within_a_namespace(placement)? => Some(format!(
            "A {kind} lies in a namespace. Set the placement's namespace, or select that Namespace \
             too, with {SELECTION_SCOPE} = {WITH_SELECTORS:?}."
        )),
        _ => None,
    }
}

/// `None` while that is not known.
fn selects_within_a_namespace(placement: &Value) -> Option<bool> {
    let scopes = RESOURCE_SELECTOR.read(placement, |it| SELECTION_SCOPE.of(it).optional())?;
    Some(scopes.contains(&Some(WITH_SELECTORS)))
}
