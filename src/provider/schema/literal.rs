//! Holds a dynamic argument to a block's declaration, as the CLI would if it were that block.

use super::{Declared, Fields};
use crate::fleet::spelling::nearest;
use crate::plugin::{Block, Configurable, Path, Presence, Severity, Shape, Type, Value};

/// Reads `value` as the repeated block that `fields` declares as `name`, with that block's own
/// checks. The result has defaults filled in and texts in their clean spelling.
pub fn blocks(fields: Fields, name: &'static str, value: &Value) -> Result<Value, String> {
    let holder = Holder(fields);
    let config =
        object(&holder.schema(), &Value::object([(name, value.clone())]), &Path::default())?;
    let mut report = Vec::new();
    holder.validate(&config, &mut report);
    let errors = report.iter().filter(|finding| finding.severity == Severity::Error);
    let errors: Vec<_> = errors.map(|error| format!("{}: {}", error.path, error.detail)).collect();
    if errors.is_empty() {
        Ok(holder.0.clean(&config).get(name).clone())
    } else {
        Err(errors.join("\n"))
    }
}

struct Holder(Fields);

impl Declared for Holder {
    fn description(&self) -> String {
        String::new()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

fn object(block: &Block, value: &Value, path: &Path) -> Result<Value, String> {
    match value {
        Value::Unknown => return Ok(Value::Unknown),
        Value::Map(_) => {}
        _ => return Err(format!("{path} must be an object.")),
    }
    // A misspelt selector that was passed over would select every member.
    let attributes = block.attributes.iter().map(|attribute| attribute.name);
    let names: Vec<_> = attributes.chain(block.blocks.iter().map(|nested| nested.name)).collect();
    if let Some((stray, _)) = value.entries().find(|(name, _)| !names.contains(name)) {
        let advice = match nearest(stray, names.iter().copied()) {
            Some(name) => format!("Write {name:?}."),
            None => format!("It takes {}.", names.join(", ")),
        };
        return Err(format!("{path} cannot have {stray:?}. {advice}"));
    }

    let mut conformed = value.clone();
    for attribute in &block.attributes {
        let (given, at) = (value.get(attribute.name), path.attribute(attribute.name));
        if given.is_null() && attribute.presence == Presence::Required {
            return Err(format!("{at} is required."));
        }
        if let Shape::Typed(ty) = &attribute.shape {
            conformed.set(attribute.name, convert(ty, given, &at)?);
        }
    }
    for nested in &block.blocks {
        let at = path.attribute(nested.name);
        let items = match value.get(nested.name) {
            Value::Unknown => continue,
            Value::Null => &[],
            Value::List(items) => items.as_slice(),
            only => std::slice::from_ref(only),
        };
        if let Some(most) = nested.max_items.filter(|most| items.len() > *most as usize) {
            return Err(format!("{at} has {} entries, and the limit is {most}.", items.len()));
        }
        let items = items.iter().enumerate().map(|(n, it)| object(&nested.block, it, &at.index(n)));
        conformed.set(nested.name, Value::List(items.collect::<Result<_, _>>()?));
    }
    Ok(conformed)
}

/// Converts as Terraform does: `3` for `"3"` and back. Attributes that `ty` lacks are dropped.
pub fn convert(ty: &Type, value: &Value, path: &Path) -> Result<Value, String> {
    let entries = |entries: Result<Vec<(&str, Value)>, String>| entries.map(Value::object);
    match (ty, value) {
        (_, Value::Null | Value::Unknown)
        | (Type::String, Value::String(_))
        | (Type::Number, Value::Int(_) | Value::Decimal(_))
        | (Type::Bool, Value::Bool(_)) => Ok(value.clone()),
        (Type::String, Value::Int(number)) => Ok(number.to_string().into()),
        (Type::String, Value::Decimal(number)) => Ok(number.as_str().into()),
        (Type::String, Value::Bool(flag)) => Ok(flag.to_string().into()),
        (Type::Number, Value::String(text)) if text.parse::<f64>().is_ok() => {
            Ok(Value::number(text.clone()))
        }
        (Type::Bool, Value::String(text)) if text.parse::<bool>().is_ok() => {
            Ok((text == "true").into())
        }
        (Type::List(ty) | Type::Set(ty), Value::List(items)) => {
            let items = items.iter().enumerate().map(|(n, item)| convert(ty, item, &path.index(n)));
            items.collect::<Result<_, _>>().map(Value::List)
        }
        (Type::Map(ty), Value::Map(_)) => entries(
            value.entries().map(|(key, it)| Ok((key, convert(ty, it, &path.key(key))?))).collect(),
        ),
        (Type::Object(types), Value::Map(_)) => entries(
            (types.iter())
                .map(|(key, ty)| Ok((key.as_str(), convert(ty, value.get(key), &path.key(key))?)))
                .collect(),
        ),
        _ => Err(format!("{path} must be {}.", in_words(ty))),
    }
}

fn in_words(ty: &Type) -> &'static str {
    match ty {
        Type::String => "a string",
        Type::Number => "a number",
        Type::Bool => "true or false",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "a list",
        Type::Map(_) => "a map",
        Type::Object(_) | Type::Dynamic => "an object",
    }
}
