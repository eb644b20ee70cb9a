//! `provider::aksfleet::fleet_id`.

use uuid::Uuid;

use crate::arm::ResourceId;
use crate::plugin::{Function, FunctionError, Signature, Type, Value};
use crate::provider::schema::formats::{Format, Name, Parsed, RESOURCE_GROUP};
use crate::provider::schema::functions::{argument, text_parameter};
use crate::provider::schema::ids;

const SUBSCRIPTION: Parsed = Parsed {
    rule: "a GUID",
    clean: |text| {
        let text = text.trim().to_lowercase();
        let guid = Uuid::try_parse(text.strip_prefix("/subscriptions/").unwrap_or(&text));
        guid.map(|guid| guid.to_string()).map_err(|_| {
            "A subscription's id is a GUID, such as 00000000-0000-0000-0000-000000000000.".into()
        })
    },
};

pub struct FleetId;

impl Function for FleetId {
    fn signature(&self) -> Signature {
        Signature {
            summary: "Builds a fleet's resource id.",
            description: "Returns the id that a fleet has or will have, without asking Azure.",
            parameters: vec![
                text_parameter("subscription_id", "A GUID, with or without `/subscriptions/`."),
                text_parameter("resource_group_name", "The fleet's resource group."),
                text_parameter("name", "The fleet's name."),
            ],
            returns: Type::String,
        }
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let part = |position, format: &dyn Format| {
            argument(arguments, position, |text| format.clean(text.as_str().unwrap_or_default()))
        };
        let (subscription, group) = (part(0, &SUBSCRIPTION)?, part(1, &RESOURCE_GROUP)?);
        let id = ResourceId::new(&subscription, &group, ids::FLEET, &part(2, &Name(63))?);
        Ok(id.to_string().into())
    }
}
