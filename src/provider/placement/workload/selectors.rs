//! A workload's `resource_selector` blocks: which objects on the hub are placed.

use crate::hub::Hub;
use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::lifecycle::NAMESPACE;
use crate::provider::placement::cluster_selector::{label_tests, tests_a_label, tests_no_label};
use crate::provider::placement::kinds::{KIND, RESOURCE_SELECTOR, SelectedKind};
use crate::provider::schema::formats::{ANY_OBJECT_NAME, OneOf};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Flag, Text};
use crate::provider::session::Azure;
use crate::provider::session::hub::within;

const ALL: Attribute<Flag> = Attribute::new("all");
const SELECTION_SCOPE: Attribute<Text> = Attribute::new("selection_scope");

const WITH_RESOURCES: &str = "NamespaceWithResources";
const ONLY: &str = "NamespaceOnly";
const WITH_SELECTORS: &str = "NamespaceWithResourceSelectors";

const RESERVED: &str = "A selector that takes the contents of default, or of a namespace that \
    starts with kube- or fleet-, stops the whole placement. Select other namespaces.";

pub fn blocks() -> Field {
    let name = Field::text(NAME, ANY_OBJECT_NAME, "The one object of this name.").arm("name");
    let others = [
        Field::flag(ALL, "Whether to take every object of the kind.").arm("all").default(false),
        Field::text(
            SELECTION_SCOPE,
            OneOf(&[WITH_RESOURCES, ONLY, WITH_SELECTORS]),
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
        return report
            .refuse(at, "Select in only one way: by name, by labels, or with all = true.");
    }

    let is_other_kind =
        SelectedKind::read(selector).is_some_and(|it| it != SelectedKind::NAMESPACE);
    let takes_contents = SELECTION_SCOPE.of(selector).optional().is_some_and(|it| it != Some(ONLY));
    if SelectedKind::read(selector) == Some(SelectedKind::NAMESPACE) && takes_contents {
        if let Some(name) = NAME.known(selector).filter(|name| is_reserved(name)) {
            report.refuse(NAME, format!("The hub reserves the namespace {name:?}. {RESERVED}"));
        } else if all == Some(true) && SELECTION_SCOPE.known(selector) != Some(WITH_SELECTORS) {
            report.refuse(ALL, format!("Every hub has reserved namespaces. {RESERVED}"));
        }
    }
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
    let object = |it| Some((SelectedKind::read(it)?, NAME.known(it)?));
    report.refuse_repeats(
        RESOURCE_SELECTOR.each(placement).map(|(path, it)| (path.attribute(NAME), object(it))),
        |_| "The same object is already selected, which stops the whole placement.".to_owned(),
    );
    if let Some(name) = NAMESPACE.known(placement).filter(|name| is_reserved(name)) {
        let detail = format!(
            "The hub reserves {name:?}, and does not watch the objects in it. It places them as \
             they are now, and may miss later changes."
        );
        report.warn(NAMESPACE, "The placement lies in a reserved namespace", detail);
    }
    for (path, kind) in kinds() {
        if let Some(why) = kind.is_namespaced().and_then(|it| wrong_scope(placement, kind, it)) {
            report.refuse(path, why);
        }
    }
}

fn is_reserved(namespace: &str) -> bool {
    namespace == "default" || namespace.starts_with("kube-") || namespace.starts_with("fleet-")
}

/// How many selectors of the clean state `before` may lose objects in `after`, and how many cannot.
/// Only a selector that is known can be said to lose any.
pub fn dropped(fields: &Fields, before: &Value, after: &Value) -> (usize, usize) {
    let is_same = |old: &Value, new: &Value| {
        let [old, new] = [old, new].map(|it| Value::list([it.clone()]));
        fields.get(RESOURCE_SELECTOR.name).is_some_and(|it| it.same(&old, &new.resolved_from(&old)))
    };
    let takes_more = |old: &Value, new: &Value| {
        let scope = SELECTION_SCOPE.known(new).unwrap_or(WITH_RESOURCES);
        let name = NAME.known(old).filter(|name| Some(*name) == NAME.known(new));
        SelectedKind::read(old) == SelectedKind::read(new)
            && (name.is_some() || ALL.of(new).known() == Some(true))
            && (scope == WITH_RESOURCES
                || [Some(ONLY), Some(scope)].contains(&SELECTION_SCOPE.known(old)))
    };
    let is_kept = |old: &Value| {
        RESOURCE_SELECTOR.value(after).is_unknown()
            || RESOURCE_SELECTOR
                .each(after)
                .any(|(_, new)| is_same(old, new) || takes_more(old, new))
    };
    let kept = RESOURCE_SELECTOR.each(before).filter(|(_, old)| is_kept(old)).count();
    (RESOURCE_SELECTOR.each(before).count() - kept, kept)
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
