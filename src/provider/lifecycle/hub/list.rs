//! Hub objects as a list resource.

use std::marker::PhantomData;

use async_trait::async_trait;

use super::address::{Address, fleet_with_hub};
use super::{HubObject, HubType};
use crate::hub::HubError;
use crate::plugin::{Diagnostic, ListResource, Listed, Value};
use crate::provider::schema::{Declared, Fields, Timeout, ids};
use crate::provider::session::Session;
use crate::provider::session::errors::named;
use crate::provider::session::hub::{NoAccess, recent_objects};

/// With this, `terraform query` finds objects to import.
pub struct FindAll<T> {
    arguments: Fields,
    of_resource: Fields,
    hub_type: PhantomData<T>,
}

impl<T: HubType> FindAll<T> {
    pub fn new(hub_type: &T) -> Self {
        Self {
            arguments: Fields::new([fleet_with_hub()]),
            of_resource: hub_type.fields().and([Timeout::block(T::TIMEOUTS)]),
            hub_type: PhantomData,
        }
    }
}

impl<T: HubType> Declared for FindAll<T> {
    fn description(&self) -> String {
        format!(
            "Finds every {} on a fleet's hub, in both scopes, for `terraform query` to import. \
             Those of managed namespaces are left out.",
            T::NOUN
        )
    }

    fn fields(&self) -> &Fields {
        &self.arguments
    }
}

#[async_trait]
impl<T: HubType> ListResource<Session> for FindAll<T> {
    async fn list(&self, session: &Session, config: &Value) -> Result<Vec<Listed>, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let fleet = ids::required(config, ids::FLEET_ID, ids::FLEET)?;
        let task = format!("list each {} of {}", T::NOUN, named(&fleet));
        let mut found = Vec::new();
        for kind in [T::KINDS.cluster, T::KINDS.namespaced] {
            let objects = match recent_objects(session, &azure, &fleet, kind).await {
                // The namespaced kinds are the newer ones.
                Err(NoAccess::Hub(HubError::NotServed(_))) if kind == T::KINDS.namespaced => break,
                listed => listed.map_err(|why| why.prevents(&task))?,
            };
            for live in objects.iter().filter(|it| !it.is_managed_by_azure && !it.is_deleting) {
                let address =
                    Address::new::<T>(fleet.clone(), live.namespace.clone(), live.name.clone());
                let object = HubObject::<T>::at(session, azure.clone(), &self.of_resource, address);
                let state = object.state(live, &Value::Null);
                found.push(Listed { display_name: object.address.path(), state });
            }
        }
        Ok(found)
    }
}
