//! What a block of configuration or state may hold.

use super::Type;

/// The body of a provider, resource, data source or action, or of a block within one.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Markdown.
    pub description: String,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<NestedBlock>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: &'static str,
    /// Markdown.
    pub description: String,
    pub shape: Shape,
    pub presence: Presence,
    pub sensitive: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Typed(Type),
    /// An object, or a list of them, whose attributes have descriptions of their own.
    Nested(Nesting, Vec<Attribute>),
}

/// Who gives an attribute its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    /// The user, or else the provider.
    OptionalComputed,
    Computed,
}

#[derive(Clone, Debug)]
pub struct NestedBlock {
    pub name: &'static str,
    pub nesting: Nesting,
    pub min_items: u32,
    pub max_items: Option<u32>,
    pub block: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// An object, or null.
    Single,
    /// A list of objects.
    List,
    /// A map of objects.
    Map,
}

impl Block {
    /// The type of this block's values.
    pub fn ty(&self) -> Type {
        let attributes = self.attributes.iter().map(Attribute::typed);
        let blocks = self.blocks.iter().map(|it| (it.name, it.nesting.wrap(it.block.ty())));
        Type::object(attributes.chain(blocks))
    }
}

impl Attribute {
    fn typed(&self) -> (&'static str, Type) {
        let ty = match &self.shape {
            Shape::Typed(ty) => ty.clone(),
            Shape::Nested(nesting, inner) => {
                nesting.wrap(Type::object(inner.iter().map(Self::typed)))
            }
        };
        (self.name, ty)
    }
}

impl Nesting {
    fn wrap(self, object: Type) -> Type {
        match self {
            Self::Single => object,
            Self::List => Type::list(object),
            Self::Map => Type::map(object),
        }
    }
}
