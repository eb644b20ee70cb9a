//! One object on a hub: finding it, and reading it into state.

use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::Value as Json;
use tokio::sync::OnceCell;

use super::HubType;
use super::address::Address;
use crate::hub::{Api, Hub, HubError, Kind, Object};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::shell::{Call, ResourcePlan};
use crate::provider::schema::{Field, Fields, Timeout, ids};
use crate::provider::session::hub::{NoAccess, connect, recent_objects, within};
use crate::provider::session::{Azure, Session};

/// The object that a resource stands for, during one call.
pub struct HubObject<'a, T> {
    pub session: &'a Session,
    pub azure: Azure<'a>,
    pub address: Address,
    pub(super) fields: &'a Fields,
    /// Kept for the whole call, so that a long wait asks ARM for the hub's address only once.
    api: OnceCell<Api>,
    hub_type: PhantomData<T>,
}

impl<'a, T: HubType> HubObject<'a, T> {
    /// The arguments that say where the object is, and its `id`.
    pub fn address_fields() -> [Field; 4] {
        Address::fields::<T>()
    }

    /// For [`ResourceType::place`](crate::provider::lifecycle::ResourceType::place).
    pub fn place(value: &Value) -> Option<String> {
        Address::of::<T>(value).map(|address| address.key())
    }

    /// What messages call the object of a state.
    pub fn name(value: &Value) -> String {
        Address::of::<T>(value).map_or_else(|| T::NOUN.to_owned(), |address| address.to_string())
    }

    /// The object of a state, or of a plan that is being applied.
    pub fn of(call: &Call<'a>, value: &Value) -> Result<Self, Diagnostic> {
        let address = Address::of::<T>(value)
            .ok_or_else(|| Diagnostic::bug(format!("The {} has no address.", T::NOUN)))?;
        Ok(Self::at(call.session, call.azure.clone(), call.fields, address))
    }

    /// The object of a plan. `None` while its address or a setting of the provider is unknown.
    pub fn planned(session: &'a Session, fields: &'a Fields, value: &Value) -> Option<Self> {
        let azure = session.azure(Timeout::READ.of(value)).ok()?;
        Some(Self::at(session, azure, fields, Address::of::<T>(value)?))
    }

    /// Makes the id of a new object known in its plan, so that a release can find what is planned
    /// for it.
    pub fn plan_id<P>(&self, plan: &mut ResourcePlan<'_, P>) {
        if plan.prior.is_null() {
            ids::ID.set(&mut plan.planned, self.address.id());
        }
    }

    pub(super) fn at(
        session: &'a Session,
        azure: Azure<'a>,
        fields: &'a Fields,
        address: Address,
    ) -> Self {
        Self { session, azure, address, fields, api: OnceCell::new(), hub_type: PhantomData }
    }

    /// The state of the object that `id` names.
    pub async fn import(call: &Call<'a>, id: &str) -> Result<Value, Diagnostic> {
        let address = Address::parse::<T>(id).map_err(|why| {
            let form = format!("The id must be {}.", Address::pattern::<T>());
            Diagnostic::error("Invalid import id", form).and(why)
        })?;
        let object = Self::at(call.session, call.azure.clone(), call.fields, address);
        let live = object.recent().await.map_err(object.failed_to("import"))?.ok_or_else(|| {
            let summary = format!("Cannot import {}", object.address);
            Diagnostic::error(summary, format!("The hub has no such {}.", object.address.kind.name))
        })?;
        object.refuse_if_azures(&live)?;
        Ok(object.state(&live, &Value::Null))
    }

    /// The object for a refresh. It is gone if its fleet or its hub is.
    pub async fn refresh(&self) -> Result<Option<Object>, Diagnostic> {
        unless_hub_is_gone(self.recent().await).map_err(self.failed_to("read"))
    }

    /// The object, from a list that all the resources of a plan share.
    pub async fn recent(&self) -> Result<Option<Object>, NoAccess> {
        let Address { namespace, name, kind, .. } = &self.address;
        let is_it = |it: &&Object| it.name == *name && it.namespace == *namespace;
        match self.recent_of_kind(*kind).await {
            // A role may cover only one namespace, or one name.
            Err(NoAccess::Hub(HubError::MissingRole(_))) => self.get().await,
            listed => Ok(listed?.iter().find(is_it).cloned()),
        }
    }

    /// Every object of a kind on this one's hub, from the shared list.
    pub async fn recent_of_kind(&self, kind: Kind) -> Result<Arc<[Object]>, NoAccess> {
        recent_objects(self.session, &self.azure, &self.address.fleet, kind).await
    }

    /// The object as it is now.
    pub async fn get(&self) -> Result<Option<Object>, NoAccess> {
        within(&self.azure, self.api().await?.get(&self.address.name)).await
    }

    pub async fn hub(&self) -> Result<Hub, NoAccess> {
        connect(self.session, &self.azure, &self.address.fleet).await
    }

    /// The objects of this one's kind and namespace.
    pub async fn api(&self) -> Result<&Api, NoAccess> {
        let Address { kind, namespace, .. } = &self.address;
        let find = || async {
            within(&self.azure, self.hub().await?.api(*kind, namespace.as_deref())).await
        };
        self.api.get_or_try_init(find).await
    }

    /// The state for `live`, spelled as in `prior` where that means the same.
    pub fn state(&self, live: &Object, prior: &Value) -> Value {
        let mut view = T::view(live);
        for (name, value) in self.address.values().entries() {
            view[name] = Json::from(value);
        }
        self.fields.refreshed(&self.fields.read(&view), prior)
    }

    /// The state after a write: `planned`, with what it left unknown taken from `live`.
    pub fn applied(&self, live: &Object, planned: &Value) -> Value {
        planned.resolved_from(&self.state(live, planned))
    }

    /// Fails for an object that belongs to a managed namespace.
    pub fn refuse_if_azures(&self, live: &Object) -> Result<(), Diagnostic> {
        if live.is_managed_by_azure { Err(self.belongs_to_azure()) } else { Ok(()) }
    }

    pub fn belongs_to_azure(&self) -> Diagnostic {
        Diagnostic::error(
            format!("The {} belongs to a managed namespace", self.address),
            "Azure writes it, and would undo any other change. Change it through the \
             aksfleet_managed_namespace, or give this resource another name. To place what runs in \
             a managed namespace, set namespace on this resource.",
        )
    }

    /// The warning for a plan that creates the object while the hub has `live` in its place.
    pub fn in_the_way(&self, live: &Object) -> Option<Diagnostic> {
        let detail = format!(
            "An object is never taken over, so the apply fails unless it first destroys this one. \
             To manage it, import the id {:?}.",
            self.address.id()
        );
        let summary = format!("The hub already has the {}", self.address);
        (!live.is_deleting).then(|| Diagnostic::warning(summary, detail).at(ids::NAME))
    }

    /// The warning for a plan that could not read the hub. A fleet that is yet to be made has none.
    pub fn unchecked(&self, why: &NoAccess) -> Option<Diagnostic> {
        let summary = format!("The plan cannot say which clusters the {} reaches", self.address);
        let cause = why.prevents("read the hub").detail;
        (!matches!(why, NoAccess::NoFleet(_))).then(|| Diagnostic::warning(summary, cause))
    }

    /// For `map_err`: says that the object could not be read, created and so on.
    pub fn failed_to(&self, verb: &str) -> impl FnOnce(NoAccess) -> Diagnostic + use<T> {
        let task = format!("{verb} {}", self.address);
        move |why| why.prevents(task)
    }
}

pub(super) fn unless_hub_is_gone(
    found: Result<Option<Object>, NoAccess>,
) -> Result<Option<Object>, NoAccess> {
    match found {
        Err(NoAccess::NoFleet(_) | NoAccess::NoHub(_)) => Ok(None),
        other => other,
    }
}
