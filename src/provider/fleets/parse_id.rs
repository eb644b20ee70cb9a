//! `provider::aksfleet::parse_id`.

use crate::arm::ResourceId;
use crate::plugin::{Function, FunctionError, Signature, Type, Value};
use crate::provider::schema::functions::{argument, text_parameter};
use crate::provider::schema::ids;

const PARTS: [&str; 5] = ["subscription_id", "resource_group_name", "fleet_name", "type", "name"];

pub struct ParseId;

impl Function for ParseId {
    fn signature(&self) -> Signature {
        Signature {
            summary: "Splits a resource id into its parts.",
            description: "Returns `subscription_id`, `resource_group_name`, `fleet_name`, `type` \
                and `name`. `type` is the whole ARM type, such as \
                `Microsoft.ContainerService/fleets/members`. `fleet_name` is null for an id that \
                is not of a fleet or of something in one, such as a cluster's.",
            parameters: vec![text_parameter("id", "A resource id, in any letter case.")],
            returns: Type::object(PARTS.map(|part| (part, Type::String))),
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let id = argument(arguments, 0, |id| {
            id.as_str().unwrap_or_default().parse::<ResourceId>().map_err(|why| why.to_string())
        })?;
        let root = id.root();
        let values: [Value; 5] = [
            id.subscription().into(),
            id.resource_group().into(),
            root.is(ids::FLEET).then(|| root.name()).into(),
            id.resource_type().into(),
            id.name().into(),
        ];
        Ok(Value::object(PARTS.into_iter().zip(values)))
    }
}
