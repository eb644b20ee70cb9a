//! `cluster_selector` blocks, and the tests of labels that other blocks share with them.

use crate::fleet::placement::{
    LabelExpression, LabelOperator, PropertyExpression, Term, conflicts,
};
use crate::plugin::{Path, Value};
use crate::provider::schema::formats::{Format, LABEL_KEY, LABEL_VALUE, OneOf, Quantity};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, Field, Fields, Text, TextMap, Texts,
};

pub const CLUSTER_SELECTOR: Attribute<Blocks> = Attribute::new("cluster_selector");
pub const MATCH_LABELS: Attribute<TextMap> = Attribute::new("match_labels");
pub const KEY: Attribute<Text> = Attribute::new("key");
pub const OPERATOR: Attribute<Text> = Attribute::new("operator");
const LABEL_EXPRESSION: Attribute<Blocks> = Attribute::new("label_expression");
const PROPERTY_EXPRESSION: Attribute<Blocks> = Attribute::new("property_expression");
const VALUES: Attribute<Texts> = Attribute::new("values");

pub const MOST_SELECTORS: u32 = 10;

/// A placement's selectors, in which `property_name` says what a property may be called.
pub fn blocks(property_name: impl Format) -> Field {
    let property = Fields::new([
        Field::text(NAME, property_name, "The property, such as `kubernetes-fleet.io/node-count`.")
            .arm("name")
            .required(),
        Field::text(
            OPERATOR,
            OneOf(&["Gt", "Ge", "Eq", "Ne", "Lt", "Le"]),
            "The comparison. None holds for a member that lacks the property.",
        )
        .arm("operator")
        .required(),
        Field::list(VALUES, Quantity, "Exactly one amount to compare with.")
            .arm("values")
            .required(),
    ]);
    let properties = Field::blocks(
        PROPERTY_EXPRESSION,
        "A test of one property that the hub measures.",
        property.rule(check_property),
    );
    let fields = label_tests("labelSelector", "a member")
        .and([properties.arm("propertySelector.matchExpressions")]);
    let description = "Selects the members that pass all its tests, of which it needs at least \
                       one. Several blocks are alternatives.";
    Field::blocks(CLUSTER_SELECTOR, description, fields.rule(check)).at_most(MOST_SELECTORS)
}

/// `match_labels` and `label_expression`, for the label selector at `path`. `subject` is what has
/// the labels, such as "a member".
pub fn label_tests(path: &str, subject: &str) -> Fields {
    let expression = Fields::new([
        Field::text(KEY, LABEL_KEY, "The label.").arm("key").required(),
        Field::text(
            OPERATOR,
            OneOf(&["In", "NotIn", "Exists", "DoesNotExist"]),
            format!("The test. `NotIn` also holds for {subject} that lacks the label."),
        )
        .arm("operator")
        .required(),
        Field::list(VALUES, LABEL_VALUE, "The values for `In` and `NotIn`.").arm("values"),
    ]);
    Fields::new([
        Field::map(
            MATCH_LABELS,
            LABEL_KEY,
            LABEL_VALUE,
            format!("Labels that {subject} must have."),
        )
        .arm(format!("{path}.matchLabels")),
        Field::blocks(LABEL_EXPRESSION, "A test of one label.", expression.rule(check_label))
            .arm(format!("{path}.matchExpressions")),
    ])
}

/// Whether a clean block with [`label_tests`] is known to have none.
pub fn tests_no_label(block: &Value) -> bool {
    MATCH_LABELS.value(block).is_empty() && LABEL_EXPRESSION.value(block).is_empty()
}

/// Whether a clean block with [`label_tests`] is known to have some.
pub fn tests_a_label(block: &Value) -> bool {
    MATCH_LABELS.value(block).entries().any(|(_, value)| value.is_set())
        || LABEL_EXPRESSION.each(block).next().is_some()
}

fn check(selector: &Value, report: &mut BlockDiagnostics) {
    if tests_no_label(selector) && PROPERTY_EXPRESSION.value(selector).is_empty() {
        report.refuse(
            MATCH_LABELS,
            "An empty cluster_selector would match every member. Give it match_labels, a \
             label_expression or a property_expression. To mean every member, leave the block out.",
        );
    }
    let expressions = PROPERTY_EXPRESSION.each(selector);
    let (paths, known): (Vec<Path>, Vec<_>) =
        expressions.filter_map(|(path, it)| Some((path, read_property(it)?))).unzip();
    for conflict in conflicts(&known) {
        if let Some(last) = conflict.indexes.last().and_then(|last| paths.get(*last)) {
            report.refuse(last.attribute(VALUES), conflict.to_string());
        }
    }
}

fn check_label(expression: &Value, report: &mut BlockDiagnostics) {
    use LabelOperator::{DoesNotExist, Exists, In, NotIn};
    let (operator, values) = (OPERATOR.of(expression), VALUES.value(expression));
    let name = operator.known().unwrap_or_default();
    match operator.keyword().known() {
        Some(In | NotIn) if values.is_empty() => {
            report.refuse(VALUES, format!("{name} needs at least one value."));
        }
        Some(Exists | DoesNotExist) if !values.items().is_empty() => {
            report.refuse(VALUES, format!("{name} takes no values. In and NotIn do."));
        }
        _ => {}
    }
}

fn check_property(expression: &Value, report: &mut BlockDiagnostics) {
    let values = VALUES.value(expression);
    if values.is_set() && values.items().len() != 1 {
        report.refuse(VALUES, "A property is compared with exactly one value.");
    }
}

/// Reads one of [`blocks`].
pub fn read(block: &Value) -> Option<Term> {
    let property_expressions = PROPERTY_EXPRESSION.read(block, read_property)?;
    Some(Term { property_expressions, ..read_label_tests(block)? })
}

pub fn read_label_tests(block: &Value) -> Option<Term> {
    let expression = |expression| {
        Some(LabelExpression {
            key: KEY.of(expression).parse().known()?,
            operator: OPERATOR.of(expression).keyword().known()?,
            values: VALUES.of(expression).or_default()?,
        })
    };
    Some(Term {
        match_labels: MATCH_LABELS.of(block).or_default()?,
        label_expressions: LABEL_EXPRESSION.read(block, expression)?,
        property_expressions: Vec::new(),
    })
}

fn read_property(block: &Value) -> Option<PropertyExpression> {
    let [value] = &VALUES.of(block).known()?[..] else { return None };
    Some(PropertyExpression {
        name: NAME.of(block).parse().known()?,
        operator: OPERATOR.of(block).keyword().known()?,
        value: value.parse().ok()?,
    })
}
