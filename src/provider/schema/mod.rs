//! What users may write: fields, the formats of their texts, timeouts and functions' parameters.

pub mod blocks;
mod fields;
pub mod formats;
pub mod functions;
pub mod ids;
pub mod literal;
mod timeouts;

pub use fields::{BlockDiagnostics, Codec, Declared, Field, Fields, OWN_LABELS};
pub use timeouts::Timeout;
