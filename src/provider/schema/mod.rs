//! What users may write: fields, the formats of their texts, timeouts and functions' parameters.

mod api;
mod attribute;
mod fields;
pub mod formats;
pub mod functions;
pub mod ids;
pub mod literal;
mod maybe;
mod timeouts;

pub use api::Api;
pub use attribute::{
    Attribute, Block, Blocks, Flag, Int, Number, Object, ObjectMap, Text, TextMap, Texts, TextsMap,
};
pub use fields::{BlockDiagnostics, Codec, Declared, Field, Fields, OWN_LABELS};
pub use maybe::Maybe;
pub use timeouts::{DURATION, Timeout, duration};
