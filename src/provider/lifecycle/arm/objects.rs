//! The objects of one type: their ids, and their translation between ARM and state.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::provisioning::PROVISIONING_STATE;
use super::{ArmType, Definition, Parent};
use crate::arm::{Collection, ResourceId, Write};
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::formats::{ArmId, Name, RESOURCE_GROUP};
use crate::provider::schema::{Attribute, Field, Fields, Text, Timeout, ids};
use crate::provider::session::{Azure, Session, errors, tags};

const GROUP: Attribute<Text> = Attribute::new("resource_group_name");

/// What ARM adds to every object, beyond what fields export.
const READ_ONLY: [&str; 5] = ["id", "name", "type", "eTag", "systemData"];

pub struct Objects {
    pub definition: Definition,
    pub fields: Fields,
    pub rules: Box<dyn ArmType>,
}

impl Objects {
    pub fn new(arm_type: impl ArmType) -> Self {
        let definition = arm_type.definition();
        let id = Field::output(ids::ID, "Its Azure resource id.").in_id(|id| id.to_string().into());
        let provisioning_state = Field::output(
            PROVISIONING_STATE,
            "`Succeeded` once the last write has taken effect. A resource that is `Failed` or \
             `Canceled` is sent again by the next apply.",
        );
        let fields =
            arm_type.fields().led_by(definition.address().map(Field::forces_replacement)).and([
                id.stable(),
                provisioning_state.arm("properties.provisioningState"),
                Timeout::block(&Timeout::ALL),
            ]);
        Self { definition, fields, rules: Box::new(arm_type) }
    }

    pub fn type_name(&self) -> String {
        format!("aksfleet_{}", self.definition.name)
    }

    pub fn has_tags(&self) -> bool {
        self.fields.get(tags::ALL.name).is_some()
    }

    /// The id in a state.
    pub fn id_in(&self, state: &Value) -> Result<ResourceId, Diagnostic> {
        ids::required(state, ids::ID, self.definition.resource_type)
    }

    /// The id that a configuration's name and parent lead to.
    pub async fn id_for(
        &self,
        azure: &Azure<'_>,
        config: &Value,
    ) -> Result<ResourceId, Diagnostic> {
        let resource_type = self.definition.resource_type;
        let name = ids::NAME.known(config).unwrap_or_default();
        Ok(match self.definition.parent {
            Parent::Fleet(argument) => ids::required(config, argument, ids::FLEET)?
                .child(ids::collection(resource_type), name),
            Parent::ResourceGroup => {
                let group = GROUP.known(config).unwrap_or_default();
                ResourceId::new(&subscription(azure).await?, group, resource_type, name)
            }
        })
    }

    /// What `keep` makes of every object under the parent that a configuration names, in order of
    /// name. Only one body is in memory at a time, since that of a large run takes megabytes.
    pub async fn list<T>(
        &self,
        azure: &Azure<'_>,
        config: &Value,
        keep: impl Fn(&ResourceId, Json) -> T,
    ) -> Result<Vec<T>, Diagnostic> {
        let Definition { resource_type, plural, parent, .. } = self.definition;
        let collection = match (parent, parent.attribute().known(config)) {
            (Parent::Fleet(argument), _) => Collection::children(
                &ids::required(config, argument, ids::FLEET)?,
                ids::collection(resource_type),
            ),
            (_, Some(group)) => {
                Collection::in_group(&subscription(azure).await?, group, resource_type)
            }
            (_, None) => Collection::in_subscription(&subscription(azure).await?, resource_type),
        };
        let task = format!("list {}", plural.replace('_', " "));
        let mut found = Vec::new();
        let listed = azure.arm.list_each(&collection, &azure.deadline, |body| {
            let id = ArmId([resource_type]).parse(body["id"].as_str().unwrap_or_default());
            found.push(id.map(|id| {
                ((id.name().to_lowercase(), id.resource_group().to_lowercase()), keep(&id, body))
            }));
        });
        listed.await.map_err(|error| errors::cannot(&task, &error))?;
        let found: Result<BTreeMap<_, _>, _> = found.into_iter().collect();
        let found = found.map_err(|why| Diagnostic::error(format!("Cannot {task}"), why))?;
        Ok(found.into_values().collect())
    }

    /// The state for a body that ARM sent. `prior` gives the spelling, and is null for an import.
    pub fn state(
        &self,
        session: &Session,
        id: &ResourceId,
        mut body: Json,
        prior: &Value,
    ) -> Value {
        self.rules.received(&mut body);
        let mut state = self.fields.refreshed(&self.fields.read_object(id, &body), prior);
        if self.has_tags() {
            session.tags.sort(&mut state, prior);
        }
        state
    }

    /// A PUT that turns `live`, which is null in a create, into `planned`, unless it has changed.
    pub fn put(&self, session: &Session, id: &ResourceId, planned: &Value, live: &Json) -> Write {
        let put = Write::put(id, self.request(session, planned, live));
        match live {
            Json::Null => put.if_absent(),
            // With no tag to match, `*` still keeps the PUT from bringing back a deleted object.
            _ => put.if_match(live["eTag"].as_str().unwrap_or("*")),
        }
    }

    fn request(&self, session: &Session, planned: &Value, live: &Json) -> Json {
        let mut body = Json::Object(live.as_object().cloned().unwrap_or_default());
        self.rules.received(&mut body);
        if let Some(entries) = body.as_object_mut() {
            entries.retain(|key, _| !READ_ONLY.contains(&key.as_str()));
        }
        if let Some(properties) = body.get_mut("properties").and_then(Json::as_object_mut) {
            properties.remove("status");
        }
        self.fields.write(planned, &mut body);
        if self.has_tags() {
            let tags = session.tags.outgoing(planned, &live["tags"]);
            if tags != json!({}) || !live["tags"].is_null() {
                body["tags"] = tags;
            }
        }
        if body["properties"].is_null() {
            body["properties"] = json!({});
        }
        self.rules.sending(&mut body, live);
        body
    }
}

impl Definition {
    /// Its name in a sentence.
    pub fn noun(&self) -> String {
        self.name.replace('_', " ")
    }

    /// The two arguments that say which object is meant.
    pub fn address(&self) -> [Field; 2] {
        let name = Field::text(
            ids::NAME,
            Name(self.longest_name),
            format!("The name of the {}.", self.noun()),
        );
        // Every name is in lower case, however an id spells it.
        [
            name.in_id(|id| id.name().to_lowercase().into()).required(),
            self.parent.field().required(),
        ]
    }
}

impl Parent {
    pub(super) fn attribute(self) -> Attribute<Text> {
        match self {
            Self::ResourceGroup => GROUP,
            Self::Fleet(argument) => argument,
        }
    }

    pub(super) fn field(self) -> Field {
        match self {
            Self::ResourceGroup => Field::text(GROUP, RESOURCE_GROUP, "The resource group.")
                .in_id(|id| id.resource_group().into()),
            Self::Fleet(argument) => Field::text(argument, ArmId([ids::FLEET]), "The fleet.")
                .in_id(|id| id.root().to_string().into()),
        }
    }
}

async fn subscription(azure: &Azure<'_>) -> Result<String, Diagnostic> {
    let found = azure.arm.subscription_id(&azure.deadline).await;
    found.map_err(|error| errors::cannot("find the subscription", &error))
}
