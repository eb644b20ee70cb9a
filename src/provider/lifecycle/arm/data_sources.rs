//! ARM objects as data sources and as a list resource.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::objects::Objects;
use super::{Parent, common};
use crate::arm::ResourceId;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, ListResource, Listed, Value};
use crate::provider::schema::{Attribute, Declared, Field, Fields, Flag, Object, Timeout, ids};
use crate::provider::session::{Session, tags};

const STATUS: Attribute<Object> = Attribute::new("status");
const INCLUDE_STATUS: Attribute<Flag> = Attribute::new("include_status");

/// The objects of one type, as the data source or list resource that `Use` names shows them.
pub struct View<Use> {
    objects: Arc<Objects>,
    fields: Fields,
    description: String,
    used_as: PhantomData<Use>,
}

/// The data source for one object.
pub enum ReadOne {}

/// The data source for all objects of one parent.
pub enum ReadAll {}

/// The list resource, with which `terraform query` finds objects to import.
pub enum FindAll {}

impl<Use: Send + Sync> Declared for View<Use> {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn fields(&self) -> &Fields {
        &self.fields
    }
}

impl View<ReadOne> {
    pub fn new(objects: &Arc<Objects>) -> Self {
        let fields = objects.exports().led_by(objects.definition.address());
        let description = format!("Reads one {} by its name.", objects.definition.noun());
        Self::of(objects, fields.and([Timeout::block(&[Timeout::READ])]), description)
    }
}

#[async_trait]
impl DataSource<Session> for View<ReadOne> {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let Self { objects, fields, .. } = self;
        let azure = session.azure(Timeout::READ.of(config))?;
        let (id, body) =
            objects.fetch(&azure, session, objects.id_for(&azure, config).await?).await?;
        Ok(fields.answer(config, &objects.export(session, &id, body)))
    }
}

impl View<ReadAll> {
    pub fn new(objects: &Arc<Objects>) -> Self {
        let plural = objects.definition.plural;
        let found = Field::blocks(plural, "What was found, in order of name.", objects.exports());
        let description = format!("Reads {}.", objects.all_in_scope());
        let include_status = objects.fields.get(STATUS.name).map(|_| {
            let description = "Set this to `false` to leave each `status` null. With 1,000 members, \
                               one takes over half a megabyte of state.";
            Field::flag(INCLUDE_STATUS, description)
        });
        let fields = Fields::new([objects.scope()]).and(include_status);
        Self::of(
            objects,
            fields.and([found.computed(), Timeout::block(&[Timeout::READ])]),
            description,
        )
    }
}

#[async_trait]
impl DataSource<Session> for View<ReadAll> {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let objects = &self.objects;
        let drops_status = *config.get(INCLUDE_STATUS.name) == Value::Bool(false);
        let export = |id: &ResourceId, body| {
            let mut export = objects.export(session, id, body);
            if drops_status {
                STATUS.set(&mut export, Value::Null);
            }
            export
        };
        let exports = self.find(session, config, export).await?;
        let mut state = config.clone();

        state.set(objects.definition.plural, Value::List(exports));
        Ok(state)
    }
}

impl View<FindAll> {
    pub fn new(objects: &Arc<Objects>) -> Self {
        let description =
            format!("Finds {}, for `terraform query` to import.", objects.all_in_scope());
        Self::of(objects, Fields::new([objects.scope()]), description)
    }
}

#[async_trait]
impl ListResource<Session> for View<FindAll> {
    async fn list(&self, session: &Session, config: &Value) -> Result<Vec<Listed>, Diagnostic> {
        let listed = |id: &ResourceId, body| Listed {
            display_name: id.name().to_owned(),
            state: self.objects.state(session, id, body, &Value::Null),
        };
        self.find(session, config, listed).await
    }

    async fn identities(
        &self,
        session: &Session,
        config: &Value,
    ) -> Result<Vec<Listed>, Diagnostic> {
        let listed = |id: &ResourceId, _| Listed {
            display_name: id.name().to_owned(),
            state: Value::object([ids::ID.is(id.to_string())]),
        };
        self.find(session, config, listed).await
    }
}

impl<Use> View<Use> {
    fn of(objects: &Arc<Objects>, fields: Fields, description: String) -> Self {
        Self { objects: Arc::clone(objects), fields, description, used_as: PhantomData }
    }

    async fn find<T>(
        &self,
        session: &Session,
        config: &Value,
        keep: impl Fn(&ResourceId, Json) -> T,
    ) -> Result<Vec<T>, Diagnostic> {
        self.objects.check_api_version(session)?;
        self.objects.list(&session.azure(Timeout::READ.of(config))?, config, keep).await
    }
}

impl Objects {
    fn exports(&self) -> Fields {
        self.fields.as_computed().and(common::metadata())
    }

    fn export(&self, session: &Session, id: &ResourceId, body: Json) -> Value {
        let metadata = Fields::new(common::metadata()).read(&body);
        let mut state = self.state(session, id, body, &Value::Null);
        metadata.entries().for_each(|(name, value)| state.set(name, value.clone()));
        if self.has_tags() {
            // Nothing is planned from these, so the defaults need not be told apart.
            let all = tags::ALL.value(&state).clone();
            tags::OWN.set(&mut state, all);
        }
        state
    }

    /// The argument that says where to look for all objects.
    fn scope(&self) -> Field {
        match self.definition.parent {
            parent @ Parent::ResourceGroup => parent.field(),
            parent @ Parent::Fleet(_) => parent.field().required(),
        }
    }

    fn all_in_scope(&self) -> String {
        let scope = match self.definition.parent {
            Parent::ResourceGroup => "the subscription, or in one resource group",
            Parent::Fleet(_) => "a fleet",
        };
        format!("every {} in {scope}", self.definition.noun())
    }
}
