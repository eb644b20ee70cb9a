//! Fields that several types of object have.

use crate::plugin::Value;
use crate::provider::schema::{Attribute, Field, Fields, Flag};

pub const FORCE_DESTROY: Attribute<Flag> = Attribute::new("force_destroy");

/// Not every type has the field.
pub fn is_forced(object: &Value) -> bool {
    object.get(FORCE_DESTROY.name).is_true()
}

pub fn force_destroy(description: &str) -> Field {
    let timing =
        "It counts for a replacement in the same apply, but must be applied before a destroy.";
    Field::flag(FORCE_DESTROY, format!("{description} {timing}")).default(false)
}

pub fn last_operation_error() -> Field {
    error("last_operation_error", "Why the last operation failed, if it did.")
        .arm("properties.status.lastOperationError")
}

/// A computed error, in ARM's shape.
pub fn error(name: &'static str, description: &str) -> Field {
    let parts = || {
        [
            Field::output("code", "The service's name for the error.").arm("code"),
            Field::output("message", "What went wrong.").arm("message"),
            Field::output("target", "The field or object at fault.").arm("target"),
        ]
    };
    let details = Field::blocks("details", "The errors behind this one.", parts()).arm("details");
    Field::object(name, description, Fields::new(parts()).and([details])).computed()
}

/// What data sources export on top of their resource's attributes.
pub fn metadata() -> [Field; 2] {
    let system_data = [
        Field::output("created_at", "When it was created. Some writes reset this.")
            .arm("createdAt"),
        Field::output("created_by", "Who created it.").arm("createdBy"),
        Field::output("created_by_type", "The kind of identity that created it.")
            .arm("createdByType"),
        Field::output("last_modified_at", "When it was last written.").arm("lastModifiedAt"),
        Field::output("last_modified_by", "Who last wrote it.").arm("lastModifiedBy"),
        Field::output("last_modified_by_type", "The kind of identity that last wrote it.")
            .arm("lastModifiedByType"),
    ];
    [
        Field::output("etag", "A tag that changes whenever the object does.").arm("eTag"),
        Field::object("system_data", "Who wrote the object, and when.", system_data)
            .arm("systemData")
            .computed(),
    ]
}
