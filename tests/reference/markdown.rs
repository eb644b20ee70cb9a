//! The small pieces that pages are made of.

use aksfleet::plugin::{Attribute, Nesting, Presence, Shape, Type};

/// Joins the parts that are not empty, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Nothing, if the body is empty.
pub fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("## {title}\n\n{body}") }
}

pub fn code(text: &str) -> String {
    format!("```terraform\n{}\n```", text.trim_end())
}

/// GitHub and the Registry make different anchors from a heading with punctuation.
pub fn anchor(id: &str) -> String {
    format!("<a id=\"{id}\"></a>")
}

pub fn first_sentence(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    line.find(". ").map_or(line, |end| &line[..=end])
}

/// An attribute's item in a list, under the given name.
pub fn item(name: &str, attribute: &Attribute) -> String {
    let ty = match &attribute.shape {
        Shape::Typed(ty) => type_name(ty),
        Shape::Nested(Nesting::Single, _) => "object".to_owned(),
        Shape::Nested(Nesting::List, _) => "list of objects".to_owned(),
        Shape::Nested(Nesting::Map, _) => "map of objects".to_owned(),
    };
    let required = if attribute.presence == Presence::Required { ", **required**" } else { "" };
    let sensitive = if attribute.sensitive { ", sensitive" } else { "" };
    format!("- `{name}` ({ty}{required}{sensitive}) {}", attribute.description)
}

pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::String => "string".to_owned(),
        Type::Number => "number".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::List(item) => format!("list of {}", plural(item)),
        Type::Set(item) => format!("set of {}", plural(item)),
        Type::Map(item) => format!("map of {}", plural(item)),
        Type::Object(_) => "object".to_owned(),
        Type::Tuple(_) => "tuple".to_owned(),
        Type::Dynamic => "any".to_owned(),
    }
}

fn plural(ty: &Type) -> String {
    let name = type_name(ty);
    name.split_once(' ').map_or(format!("{name}s"), |(kind, rest)| format!("{kind}s {rest}"))
}

/// A type as a `variable` block would state it.
pub fn type_constraint(ty: &Type) -> String {
    match ty {
        Type::List(item) => format!("list({})", type_constraint(item)),
        Type::Set(item) => format!("set({})", type_constraint(item)),
        Type::Map(item) => format!("map({})", type_constraint(item)),
        Type::Object(attributes) => {
            let mut lines = String::new();
            for (name, ty) in attributes {
                lines += &format!("\n{name} = {}", type_constraint(ty));
            }
            format!("object({{{}\n}})", lines.replace('\n', "\n  "))
        }
        other => type_name(other),
    }
}
