//! The `target` with which a block says which hop it counts for.

use crate::provider::schema::formats::Length;
use crate::provider::schema::{Attribute, Field, Fields, Text};

pub const TARGET: Attribute<Text> = Attribute::new("target");

pub const OF_UPGRADE: &str =
    "The hop that it counts for: `VERSION`, `VERSION/REVISION` or `REVISION`, as in `targets`.";

pub fn fields(description: &str) -> Fields {
    Fields::new([Field::text(TARGET, Length(1..=100), description).required()])
}
