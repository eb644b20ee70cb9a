//! The rules by which the CLI calls a provider's answer a bug. They follow `AssertPlanValid` and
//! `AssertObjectCompatible` of its `objchange` package.

use aksfleet::plugin::{Block, Diagnostic, Nesting, Path, Presence, Shape, Value};

/// A plan may differ from the configuration only by keeping a prior value, or by filling in a
/// computed attribute that was left out.
pub fn check_plan(
    schema: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Result<(), Diagnostic> {
    check_block(schema, [prior, config, planned], &Path::default())
}

fn check_block(schema: &Block, values: [&Value; 3], path: &Path) -> Result<(), Diagnostic> {
    let invalid = |name, config: &Value, planned: &Value| {
        let path = path.attribute(name);
        let detail = format!("{path} is {config:?} in the configuration, but {planned:?}.");
        Err(Diagnostic::error("Provider produced invalid plan", detail))
    };
    for attribute in &schema.attributes {
        let [prior, config, planned] = values.map(|it| it.get(attribute.name));
        let is_computed =
            matches!(attribute.presence, Presence::Computed | Presence::OptionalComputed);
        let may_differ =
            if config.is_null() { is_computed } else { planned == prior && !prior.is_null() };
        match &attribute.shape {
            _ if planned == config || may_differ => {}
            Shape::Nested(Nesting::Map, attributes)
                if keys(config) == keys(planned) && config.is_set() =>
            {
                let entry = Block { attributes: attributes.clone(), ..Block::default() };
                for key in keys(config) {
                    let path = path.attribute(attribute.name).key(key);
                    check_block(&entry, [prior, config, planned].map(|it| it.get(key)), &path)?;
                }
            }
            _ => return invalid(attribute.name, config, planned),
        }
    }
    for nested in &schema.blocks {
        let inner @ [_, config, planned] = values.map(|it| it.get(nested.name));
        let path = path.attribute(nested.name);
        if planned == config {
            continue;
        }
        if !config.is_set() || !planned.is_set() || config.items().len() != planned.items().len() {
            return invalid(nested.name, config, planned);
        }
        match nested.nesting {
            Nesting::Single => check_block(&nested.block, inner, &path)?,
            Nesting::List | Nesting::Map => (0..config.items().len()).try_for_each(|index| {
                check_block(&nested.block, inner.map(|it| it.at(index)), &path.index(index))
            })?,
        }
    }
    Ok(())
}

fn keys(map: &Value) -> Vec<&str> {
    map.entries().map(|(key, _)| key).collect()
}

/// A later plan, or the result of an apply, may differ from a plan only where that was unknown.
/// `stage` is `final plan` or `result after apply`.
pub fn check_follows(planned: &Value, actual: &Value, stage: &str) -> Result<(), Diagnostic> {
    let broken = differences(planned, actual).into_iter().find(|(_, was, _)| !was.is_unknown());
    broken.map_or(Ok(()), |(path, was, now)| {
        let detail = format!("{path}: was {was:?}, but now {now:?}.");
        Err(Diagnostic::error(format!("Provider produced inconsistent {stage}"), detail))
    })
}

/// Only a plan may hold an unknown value.
pub fn check_known(value: &Value) -> Result<(), Diagnostic> {
    if value.is_wholly_known() {
        return Ok(());
    }
    Err(Diagnostic::error("Provider left a value unknown", format!("{value:?}")))
}

/// The smallest parts in which two values differ, each with its path.
pub fn differences<'a>(a: &'a Value, b: &'a Value) -> Vec<(String, &'a Value, &'a Value)> {
    let parts: Vec<_> = match (a, b) {
        _ if a == b => Vec::new(),
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            (0..).map(|index| format!("[{index}]")).zip(a.iter().zip(b)).collect()
        }
        (Value::Map(a), Value::Map(b)) if a.keys().eq(b.keys()) => {
            a.keys().map(|key| format!(".{key}")).zip(a.values().zip(b.values())).collect()
        }
        _ => return vec![(String::new(), a, b)],
    };
    let within = |(step, (a, b)): (String, _)| {
        differences(a, b).into_iter().map(move |(path, a, b)| (format!("{step}{path}"), a, b))
    };
    parts.into_iter().flat_map(within).collect()
}

#[cfg(test)]
mod tests {
    use aksfleet::plugin::{Attribute, NestedBlock, Type};
    use serde_json::json;

    use super::*;

    /// `"?"` stands for an unknown value.
    fn value(json: serde_json::Value) -> Value {
        crate::saved::revive(
            &serde_json::from_str(&json.to_string().replace("\"?\"", "{\"?\":1}")).unwrap(),
        )
    }

    #[test]
    fn a_plan_keeps_the_configuration_or_the_prior_value() {
        let attribute = |name, presence| Attribute {
            name,
            description: String::new(),
            shape: Shape::Typed(Type::String),
            presence,
            sensitive: false,
        };
        let attributes =
            vec![attribute("name", Presence::Optional), attribute("id", Presence::Computed)];
        let block = Block { attributes, ..Block::default() };
        let nested =
            NestedBlock { name: "b", nesting: Nesting::List, min_items: 0, max_items: None, block };
        let schema = Block { blocks: vec![nested], ..Block::default() };
        let is_valid = |config, planned| {
            let [prior, config, planned] =
                [json!([{ "name": "old" }]), config, planned].map(|it| value(json!({ "b": it })));
            check_plan(&schema, &prior, &config, &planned).is_ok()
        };
        assert!(is_valid(json!([{ "name": "new" }]), json!([{ "name": "new", "id": "?" }])));
        assert!(is_valid(json!([{ "name": "OLD" }]), json!([{ "name": "old" }])));
        assert!(!is_valid(json!([{ "name": "new" }]), json!([{ "name": "other" }])));
        assert!(!is_valid(json!([{ "name": "new" }]), json!([{ "name": "?" }])));
        assert!(!is_valid(json!([{}]), json!([{ "name": "old" }])));
        assert!(!is_valid(json!([]), json!([{ "name": "old" }])));
        assert!(!is_valid(json!([]), json!(null)));
        assert!(!is_valid(json!("?"), json!([])));
    }

    #[test]
    fn a_result_differs_only_where_its_plan_was_unknown() {
        let planned = value(json!({ "id": "?", "tags": { "a": "1" }, "names": ["x", "?"] }));
        let follows = |tags, names| {
            let actual = value(json!({ "id": "1", "tags": tags, "names": names }));
            check_follows(&planned, &actual, "result").is_ok()
        };
        assert!(follows(json!({ "a": "1" }), json!(["x", "y"])));
        assert!(!follows(json!({ "a": "2" }), json!(["x", "y"])));
        assert!(!follows(json!({ "a": "?" }), json!(["x", "y"])));
        assert!(!follows(json!({ "a": "1", "b": "1" }), json!(["x", "y"])));
        assert!(!follows(json!({ "a": "1" }), json!(["x"])));
        assert!(check_known(&planned).is_err());
    }
}
