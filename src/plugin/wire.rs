//! The generated protocol messages, and our types in their form.

use super::{
    Attribute, Block, Diagnostic, Diagnostics, NestedBlock, Nesting, Path, Presence, Severity,
    Shape, Signature, Step, Type, Value, codec,
};

pub mod controller {
    tonic::include_proto!("plugin");
}

pub mod proto {
    tonic::include_proto!("tfplugin6");
}

const MARKDOWN: i32 = proto::StringKind::Markdown as i32;

pub fn decode(value: Option<proto::DynamicValue>, ty: &Type) -> Result<Value, Diagnostic> {
    codec::decode(&value.unwrap_or_default().msgpack, ty)
}

pub fn encode(value: &Value, ty: &Type) -> Option<proto::DynamicValue> {
    Some(proto::DynamicValue { msgpack: codec::encode(value, ty, None) })
}

pub fn diagnostics(report: Diagnostics) -> Vec<proto::Diagnostic> {
    report.into_iter().map(Into::into).collect()
}

pub fn schema(version: i64, block: Block) -> proto::Schema {
    proto::Schema { version, block: Some(block.into()) }
}

impl From<Diagnostic> for proto::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { severity, summary, detail, path } = diagnostic.shortened();
        let severity = match severity {
            Severity::Error => proto::diagnostic::Severity::Error,
            Severity::Warning => proto::diagnostic::Severity::Warning,
        };
        let attribute = (!path.steps().is_empty()).then(|| path.into());
        Self { severity: severity.into(), summary, detail, attribute }
    }
}

impl From<Path> for proto::AttributePath {
    fn from(path: Path) -> Self {
        use proto::attribute_path::step::Selector;
        let steps = path.steps().iter().map(|step| proto::attribute_path::Step {
            selector: Some(match step {
                Step::Attribute(name) => Selector::Attribute((*name).to_owned()),
                Step::Key(key) => Selector::Key(key.clone()),
                Step::Index(index) => Selector::Index(i64::try_from(*index).unwrap_or(i64::MAX)),
            }),
        });
        Self { steps: steps.collect() }
    }
}

impl From<Block> for proto::Block {
    fn from(block: Block) -> Self {
        Self {
            attributes: block.attributes.into_iter().map(Into::into).collect(),
            block_types: block.blocks.into_iter().map(Into::into).collect(),
            description: block.description,
            description_kind: MARKDOWN,
        }
    }
}

impl From<NestedBlock> for proto::NestedBlock {
    fn from(nested: NestedBlock) -> Self {
        Self {
            type_name: nested.name.to_owned(),
            block: Some(nested.block.into()),
            nesting: nesting(nested.nesting),
            min_items: nested.min_items.into(),
            max_items: nested.max_items.unwrap_or(0).into(),
        }
    }
}

impl From<Attribute> for proto::Attribute {
    fn from(attribute: Attribute) -> Self {
        let (notation, nested_type) = match attribute.shape {
            Shape::Typed(ty) => (ty.notation(), None),
            Shape::Nested(mode, inner) => {
                let attributes = inner.into_iter().map(Into::into).collect();
                (Vec::new(), Some(proto::NestedType { attributes, nesting: nesting(mode) }))
            }
        };
        let presence = attribute.presence;
        Self {
            name: attribute.name.to_owned(),
            r#type: notation,
            nested_type,
            description: attribute.description,
            description_kind: MARKDOWN,
            required: presence == Presence::Required,
            optional: matches!(presence, Presence::Optional | Presence::OptionalComputed),
            computed: matches!(presence, Presence::Computed | Presence::OptionalComputed),
            sensitive: attribute.sensitive,
        }
    }
}

fn nesting(nesting: Nesting) -> i32 {
    match nesting {
        Nesting::Single => proto::Nesting::Single.into(),
        Nesting::List => proto::Nesting::List.into(),
        Nesting::Map => proto::Nesting::Map.into(),
    }
}

impl From<Signature> for proto::Function {
    fn from(signature: Signature) -> Self {
        let parameters = signature.parameters.iter().map(|parameter| proto::function::Parameter {
            name: parameter.name.to_owned(),
            r#type: parameter.ty.notation(),
            allow_null_value: parameter.allow_null,
            allow_unknown_values: parameter.allow_unknown,
            description: parameter.description.to_owned(),
            description_kind: MARKDOWN,
        });
        Self {
            parameters: parameters.collect(),
            r#return: Some(proto::function::Return { r#type: signature.returns.notation() }),
            summary: signature.summary.to_owned(),
            description: signature.description.to_owned(),
            description_kind: MARKDOWN,
        }
    }
}
