//! What holds for any configuration, shown on a declaration with every kind of field.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

use super::{Field, Fields};
use crate::fleet::testing::seeded;
use crate::plugin::Value;
use crate::provider::schema::formats::{AnyText, OneOf, Quantity};

fn declaration() -> Fields {
    let mode = || Field::text("mode", OneOf(&["On", "Off"]), "").arm("mode");
    let size = || Field::text("size", Quantity, "").arm("limits.size");
    let item = [mode().default("On"), size().service_default("1Ki")];
    Fields::new([
        mode(),
        Field::int("wait", 0..=9, "").arm("properties.wait").default(0),
        Field::list("sizes", Quantity, "").arm("properties.sizes"),
        Field::map("labels", AnyText, AnyText, "").arm("properties.labels"),
        Field::block("quota", "", [mode(), size()]).arm("properties.quota").blank_is_absent(),
        Field::blocks("item", "", item).arm("properties.items"),
        Field::output("state", "").arm("properties.state"),
    ])
}

fn configurations() -> impl Strategy<Value = Value> {
    let mode = || select(vec![json!(null), json!("On"), json!("on"), json!("OFF")]);
    let amount = || select(vec!["1Ki", "1024", "0.5", "500m"]);
    let item = || {
        (mode(), proptest::option::of(amount()))
            .prop_map(|(mode, size)| json!({ "mode": mode, "size": size }))
    };
    let labels = btree_map("[ab]", proptest::option::of("[xy]?"), 0..3);
    let collections = (proptest::option::of(vec(amount(), 0..3)), proptest::option::of(labels));
    (mode(), proptest::option::of(0..2), collections, vec(item(), 0..2), vec(item(), 0..3))
        .prop_map(|(mode, wait, (sizes, labels), quota, item)| {
            Value::from(&json!({
                "mode": mode, "wait": wait, "sizes": sizes, "labels": labels,
                "quota": quota, "item": item,
            }))
        })
}

/// Any JSON, mostly with the declaration's keys.
fn bodies() -> impl Strategy<Value = Json> {
    let keys =
        ["properties", "mode", "wait", "sizes", "labels", "quota", "items", "limits", "size"];
    let leaves =
        select(vec![json!(null), json!(true), json!(1.5), json!(3), json!(""), json!("a")]);
    leaves.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Json::from),
            btree_map(select(keys.to_vec()), inner, 0..4).prop_map(Json::from_iter),
        ]
    })
}

/// The state after applying `config` over `prior` to a service that stores what it is sent.
fn apply(fields: &Fields, config: &Value, prior: &Value, body: &mut Json) -> Value {
    let planned = fields.plan(config, prior);
    fields.write(&planned, body);
    planned.resolved_from(&fields.read(body))
}

#[test]
fn a_replace_rule_counts_at_any_depth() {
    let inner = [Field::text("kind", AnyText, "").forces_replacement(), Field::flag("on", "")];
    let fields = Fields::new([Field::blocks("item", "", [Field::object("part", "", inner)])]);
    let items = |parts: &[(&str, bool)]| {
        let items = parts.iter().map(|(kind, on)| json!({ "part": { "kind": kind, "on": on } }));
        Value::from(&json!({ "item": items.collect::<Json>() }))
    };
    let replaced = |planned: Value| {
        let paths = fields.replacements(&items(&[("a", true), ("b", true)]), &planned);
        paths.iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert!(replaced(items(&[("a", true), ("b", false)])).is_empty());
    assert_eq!(replaced(items(&[("a", true), ("c", true)])), ["item[1].part.kind"]);
    assert_eq!(replaced(items(&[("a", true)])), ["item"]);
    assert_eq!(replaced(Value::object([("item", Value::Unknown)])), ["item"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_second_plan_is_empty(first in configurations(), second in configurations()) {
        let (fields, mut body) = (declaration(), json!({}));
        let created = apply(&fields, &first, &Value::Null, &mut body);
        let updated = apply(&fields, &second, &created, &mut body);
        let refreshed = fields.refreshed(&fields.read(&body), &updated);
        prop_assert_eq!(&fields.plan(&second, &refreshed), &refreshed);
    }

    #[test]
    fn an_import_needs_no_write(config in configurations()) {
        let (fields, mut body) = (declaration(), json!({}));
        apply(&fields, &config, &Value::Null, &mut body);
        let imported = fields.read(&body);
        prop_assert!(fields.changed(&imported, &fields.plan(&config, &imported)).is_empty());
    }

    #[test]
    fn an_outside_change_is_a_diff(ours in configurations(), theirs in configurations()) {
        let (fields, mut body) = (declaration(), json!({}));
        let state = apply(&fields, &ours, &Value::Null, &mut body);
        apply(&fields, &theirs, &Value::Null, &mut body);
        let refreshed = fields.refreshed(&fields.read(&body), &state);
        let planned = fields.plan(&ours, &refreshed);
        let differs = !fields.changed(&ours, &theirs).is_empty();
        prop_assert_eq!(!fields.changed(&refreshed, &planned).is_empty(), differs);
    }

    #[test]
    fn any_body_can_be_read_and_written_over(config in configurations(), mut body in bodies()) {
        let fields = declaration();
        prop_assert!(fields.read(&body).is_wholly_known());
        fields.write(&config, &mut body);
        prop_assert!(fields.changed(&fields.read(&body), &config).is_empty());
    }

    #[test]
    fn a_write_keeps_unknown_fields_and_drops_exports(config in configurations()) {
        let mut body = json!({ "properties": { "newer": 1, "state": "Ready" } });
        declaration().write(&config, &mut body);
        prop_assert_eq!(&body["properties"]["newer"], 1);
        prop_assert_eq!(body["properties"].get("state"), None);
    }
}
