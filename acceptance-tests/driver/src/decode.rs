//! Reads a block of HCL into the value that the CLI would send for it.

use aksfleet::plugin::{Block, NestedBlock, Nesting, Presence, Type, Value};
use hcl_edit::structure::{self, Body};

use crate::expression::{Scope, entries};
use crate::unsupported;

const META_ARGUMENTS: [&str; 3] = ["count", "for_each", "depends_on"];

pub fn decode(body: &Body, schema: &Block, scope: &Scope) -> Value {
    let mut value = Value::object::<&str>([]);
    for attribute in body.attributes().filter(|it| !META_ARGUMENTS.contains(&it.key.as_str())) {
        let name = attribute.key.as_str();
        if !schema.attributes.iter().any(|it| it.name == name && it.presence != Presence::Computed)
        {
            unsupported(name);
        }
        value.set(name, scope.evaluate(&attribute.value));
    }
    for required in schema.attributes.iter().filter(|it| it.presence == Presence::Required) {
        assert!(!value.get(required.name).is_null(), "{} is required", required.name);
    }
    for name in body.blocks().map(name_of) {
        if !schema.blocks.iter().any(|it| it.name == name) {
            unsupported(name);
        }
    }
    for nested in &schema.blocks {
        value.set(nested.name, decode_all(body, nested, scope));
    }
    convert(&value, &schema.ty())
}

/// The name in the schema of a plain or `dynamic` block.
pub fn name_of(block: &structure::Block) -> &str {
    block.labels.first().map_or(block.ident.as_str(), |label| label.as_str())
}

fn decode_all(body: &Body, nested: &NestedBlock, scope: &Scope) -> Value {
    let mut items = Vec::new();
    for block in body.blocks().filter(|block| name_of(block) == nested.name) {
        if !block.has_ident("dynamic") {
            items.push(decode(&block.body, &nested.block, scope));
            continue;
        }
        let for_each = block.body.get_attribute("for_each").expect("a for_each");
        let content = &block.body.get_blocks("content").next().expect("a content block").body;
        let Some(entries) = entries(scope.evaluate(&for_each.value)) else { return Value::Unknown };
        let scopes = entries.into_iter().map(|entry| scope.with_entry(nested.name, entry));
        items.extend(scopes.map(|scope| decode(content, &nested.block, &scope)));
    }
    let allowed = nested.min_items as usize..=nested.max_items.unwrap_or(u32::MAX) as usize;
    assert!(allowed.contains(&items.len()), "there are {} {} blocks", items.len(), nested.name);
    match nested.nesting {
        Nesting::List | Nesting::Map => Value::List(items),
        Nesting::Single => items.pop().unwrap_or_default(),
    }
}

/// The value as one of type `ty`. An object gets exactly its type's attributes, and a set is
/// sorted.
pub fn convert(value: &Value, ty: &Type) -> Value {
    match (value, ty) {
        (Value::Null | Value::Unknown, _)
        | (_, Type::Dynamic)
        | (Value::String(_), Type::String)
        | (Value::Int(_) | Value::Decimal(_), Type::Number)
        | (Value::Bool(_), Type::Bool) => value.clone(),
        (Value::Int(number), Type::String) => number.to_string().into(),
        (Value::Decimal(number), Type::String) => number.as_str().into(),
        (Value::Bool(flag), Type::String) => flag.to_string().into(),
        (Value::String(text), Type::Number) if text.parse::<f64>().is_ok() => {
            Value::number(text.clone())
        }
        (Value::String(text), Type::Bool) => Value::Bool(text.parse().expect("true or false")),
        (Value::List(items), Type::List(item)) => {
            Value::list(items.iter().map(|it| convert(it, item)))
        }
        (Value::List(items), Type::Set(item)) => {
            let mut items: Vec<_> = items.iter().map(|it| convert(it, item)).collect();
            items.sort_by_cached_key(|item| format!("{item:?}"));
            items.dedup_by(|a, b| a == b && a.is_wholly_known());
            Value::List(items)
        }
        (Value::Map(_), Type::Map(item)) => {
            Value::object(value.entries().map(|(key, it)| (key, convert(it, item))))
        }
        (Value::Map(_), Type::Object(types)) => {
            Value::object(types.iter().map(|(name, ty)| (name, convert(value.get(name), ty))))
        }
        _ => panic!("{value:?} is not of type {ty:?}"),
    }
}
