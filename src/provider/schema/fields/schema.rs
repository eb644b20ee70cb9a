//! The schema that fields declare, with descriptions that state every rule.

use super::field::{Change, Count, Kind, Role, Unset};
use super::{Field, Fields, hcl};
use crate::plugin::{Attribute, Block, NestedBlock, Nesting, Presence, Shape, Type};
use crate::provider::schema::Api;

impl Fields {
    pub fn schema(&self, description: impl Into<String>) -> Block {
        let mut block = Block { description: description.into(), ..Block::default() };
        for field in self.iter() {
            match &field.kind {
                Kind::Nested(count, inner) if !field.is_computed() && *count != Count::Keyed => {
                    block.blocks.push(NestedBlock {
                        name: field.name,
                        nesting: count.nesting(),
                        min_items: u32::from(field.role == Role::Required),
                        // The CLI would stop at a higher limit, and hide every other error.
                        max_items: (*count == Count::One).then_some(1),
                        block: inner.schema(field.full_description()),
                    })
                }
                _ => block.attributes.push(field.attribute()),
            }
        }
        block
    }
}

impl Field {
    fn attribute(&self) -> Attribute {
        let shape = match &self.kind {
            Kind::Text(_) => Shape::Typed(Type::String),
            Kind::Int(_) | Kind::Number => Shape::Typed(Type::Number),
            Kind::Flag => Shape::Typed(Type::Bool),
            Kind::List(_) => Shape::Typed(Type::list(Type::String)),
            Kind::Set(_) => Shape::Typed(Type::set(Type::String)),
            Kind::Map { .. } => Shape::Typed(Type::map(Type::String)),
            Kind::Grouped => Shape::Typed(Type::map(Type::list(Type::String))),
            Kind::Nested(count, inner) => {
                Shape::Nested(count.nesting(), inner.iter().map(Self::attribute).collect())
            }
        };
        let presence = match (self.role, &self.unset) {
            (Role::Required, _) => Presence::Required,
            (Role::Optional, Unset::Null) => Presence::Optional,
            // Terraform lets a provider plan a value in place of null only if it is computed.
            (Role::Optional, _) => Presence::OptionalComputed,
            (Role::Derived | Role::Computed, _) => Presence::Computed,
        };
        let description = self.full_description();
        Attribute { name: self.name, description, shape, presence, sensitive: self.sensitive }
    }

    fn full_description(&self) -> String {
        let mut sentences = vec![self.description.clone()];
        if matches!(self.role, Role::Required | Role::Optional) {
            sentences.extend(self.allowed_values());
            sentences.extend(self.size_limit());
            sentences.extend(self.default_sentence());
            if self.change == Change::Replace {
                sentences.push("Changing this replaces the resource.".to_owned());
            }
        }
        if self.since == Api::Preview {
            sentences.push("Needs a preview `api_version`.".to_owned());
        }
        for (value, _) in self.newer_values.iter().filter(|(_, since)| *since == Api::Preview) {
            sentences.push(format!("`{value}` needs a preview `api_version`."));
        }
        sentences.join(" ")
    }

    fn allowed_values(&self) -> Vec<String> {
        let sentence =
            |subject, rule: Option<String>| rule.map(|rule| format!("{subject} {rule}."));
        let sentences = match &self.kind {
            Kind::Text(format) => [sentence("Must be", format.rule()), None],
            Kind::Int(range) => [sentence("Must be", Some(whole_number(range))), None],
            Kind::List(items) | Kind::Set(items) => [sentence("Each must be", items.rule()), None],
            Kind::Map { keys, values } => {
                [sentence("A key must be", keys.rule()), sentence("A value must be", values.rule())]
            }
            Kind::Number | Kind::Flag | Kind::Grouped | Kind::Nested(..) => [None, None],
        };
        sentences.into_iter().flatten().collect()
    }

    fn size_limit(&self) -> Option<String> {
        let unit = if matches!(self.kind, Kind::Nested(..)) { "blocks" } else { "entries" };
        Some(format!("At most {} {unit}.", self.max_items?))
    }

    fn default_sentence(&self) -> Option<String> {
        match &self.unset {
            Unset::Default(value) | Unset::ServiceDefault(value)
                if self.role == Role::Optional
                    && !value.is_empty()
                    && value.as_str() != Some("") =>
            {
                Some(format!("Defaults to `{}`.", hcl::expression(value)))
            }
            _ => None,
        }
    }
}

pub(super) fn whole_number(range: &std::ops::RangeInclusive<i64>) -> String {
    format!("a whole number from {} to {}", range.start(), range.end())
}

impl Count {
    fn nesting(self) -> Nesting {
        match self {
            Self::Object => Nesting::Single,
            Self::One | Self::Many => Nesting::List,
            Self::Keyed => Nesting::Map,
        }
    }
}
