//! A placement's `cluster_selector` blocks.

use crate::fleet::placement::{LabelExpression, PropertyExpression, Term, conflicts};
use crate::plugin::{Path, Value};
use crate::provider::schema::blocks::{each, keyword, known, text};
use crate::provider::schema::formats::{LABEL_KEY, LABEL_VALUE, Length, OneOf, Quantity};
use crate::provider::schema::{BlockDiagnostics, Field, Fields};

const PROPERTIES: &str = "property_expression";

pub fn blocks() -> Field {
    let label = Fields::new([
        Field::text("key", LABEL_KEY, "The label.").arm("key").required(),
        Field::text(
            "operator",
            OneOf(&["In", "NotIn", "Exists", "DoesNotExist"]),
            "The test. `NotIn` also holds for a member that lacks the label.",
        )
        .arm("operator")
        .required(),
        Field::list("values", LABEL_VALUE, "The values for `In` and `NotIn`.").arm("values"),
    ]);
    let property = Fields::new([
        Field::text(
            "name",
            Length(1..=317),
            "The property, such as `kubernetes-fleet.io/node-count`.",
        )
        .arm("name")
        .required(),
        Field::text(
            "operator",
            OneOf(&["Gt", "Ge", "Eq", "Ne", "Lt", "Le"]),
            "The comparison. None holds for a member that lacks the property.",
        )
        .arm("operator")
        .required(),
        Field::list("values", Quantity, "Exactly one amount to compare with.")
            .arm("values")
            .required(),
    ]);
    let fields = Fields::new([
        Field::map("match_labels", LABEL_KEY, LABEL_VALUE, "Labels that a member must have.")
            .arm("labelSelector.matchLabels"),
        Field::blocks("label_expression", "A test of one label.", label.rule(check_label))
            .arm("labelSelector.matchExpressions"),
        Field::blocks(
            PROPERTIES,
            "A test of one property that the hub measures.",
            property.rule(check_property),
        )
        .arm("propertySelector.matchExpressions"),
    ]);
    let description = "Selects the members that pass all its tests, of which it needs at least \
                       one. Several blocks are alternatives.";
    Field::blocks("cluster_selector", description, fields.rule(check)).at_most(10)
}

fn check(selector: &Value, report: &mut BlockDiagnostics) {
    if selector.entries().all(|(_, tests)| tests.is_empty()) {
        report.refuse(
            Path::to("match_labels"),
            "An empty cluster_selector would match every member. Give it match_labels, a \
             label_expression or a property_expression. To mean every member, leave the block out.",
        );
    }
    let expressions = selector.get(PROPERTIES).items().iter().enumerate();
    let (indexes, known): (Vec<_>, Vec<_>) =
        expressions.filter_map(|(index, it)| Some((index, property_expression(it)?))).unzip();
    for conflict in conflicts(&known) {
        let last = conflict.indexes.last().and_then(|last| indexes.get(*last));
        report.refuse(
            Path::to(PROPERTIES).index(last.copied().unwrap_or_default()).attribute("values"),
            conflict.to_string(),
        );
    }
}

fn check_label(expression: &Value, report: &mut BlockDiagnostics) {
    let (at, values) = (Path::to("values"), expression.get("values"));
    match expression.text("operator") {
        Some(operator @ ("In" | "NotIn")) if values.is_empty() => {
            report.refuse(at, format!("{operator} needs at least one value."));
        }
        Some(operator @ ("Exists" | "DoesNotExist")) if !values.items().is_empty() => {
            report.refuse(at, format!("{operator} takes no values. In and NotIn do."));
        }
        _ => {}
    }
}

fn check_property(expression: &Value, report: &mut BlockDiagnostics) {
    let values = expression.get("values");
    if values.is_set() && values.items().len() != 1 {
        report.refuse(Path::to("values"), "A property is compared with exactly one value.");
    }
}

/// Reads one `cluster_selector` block.
pub fn read(block: &Value) -> Option<Term> {
    let labels = known(block.get("match_labels"))?.entries().filter(|(_, value)| !value.is_null());
    Some(Term {
        match_labels: labels
            .map(|(key, it)| Some((key.to_owned(), text(it)?)))
            .collect::<Option<_>>()?,
        label_expressions: each(block.get("label_expression"), |expression| {
            Some(LabelExpression {
                key: text(expression.get("key"))?,
                operator: keyword(expression.text("operator")?)?,
                values: each(expression.get("values"), text)?,
            })
        })?,
        property_expressions: each(block.get("property_expression"), property_expression)?,
    })
}

fn property_expression(block: &Value) -> Option<PropertyExpression> {
    let [value] = block.get("values").items() else { return None };
    Some(PropertyExpression {
        name: text(block.get("name"))?,
        operator: keyword(block.text("operator")?)?,
        value: value.as_str()?.parse().ok()?,
    })
}
