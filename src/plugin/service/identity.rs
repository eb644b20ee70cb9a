//! Resource identity, which is always the one attribute `id`.

use crate::plugin::wire::{self, proto};
use crate::plugin::{Diagnostic, Resource, Type, Value};

const ID: &str = "id";

fn ty() -> Type {
    Type::object([(ID, Type::String)])
}

pub fn schema() -> proto::IdentitySchema {
    let id = proto::identity_schema::Attribute {
        name: ID.to_owned(),
        r#type: Type::String.notation(),
        required_for_import: true,
        description: "The same as the resource's `id` attribute.".to_owned(),
    };
    proto::IdentitySchema { attributes: vec![id] }
}

/// The identity in a state. It is worked out anew each time, because OpenTofu does not store it.
pub fn of<C>(resource: &dyn Resource<C>, state: &Value) -> Option<proto::Identity> {
    (resource.has_identity() && state.get(ID).is_set())
        .then(|| proto::Identity { data: wire::encode(state, &ty()) })
}

pub fn id_in(identity: proto::Identity) -> Result<String, Diagnostic> {
    Ok(wire::decode(identity.data, &ty())?.get(ID).as_str().unwrap_or_default().to_owned())
}
