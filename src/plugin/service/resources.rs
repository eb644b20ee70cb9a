//! The calls on managed resources.

use serde_json::Value as Json;

use super::guard::catch_panic;
use super::{Service, identity};
use crate::plugin::wire::{self, proto};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Plan, Registered, Resource, Stored, Value};

/// A resource's state in the form that every reply gives it.
#[derive(Default)]
pub struct Encoded {
    pub state: Option<proto::DynamicValue>,
    pub private: Vec<u8>,
    pub identity: Option<proto::Identity>,
}

impl Encoded {
    pub fn new<C>(resource: &Registered<dyn Resource<C>>, stored: Stored) -> Self {
        Self {
            state: wire::encode(&stored.value, resource.ty()),
            identity: identity::of(&**resource, &stored.value),
            private: stored.private,
        }
    }
}

impl<C> Service<C> {
    pub(super) fn upgrade(&self, request: proto::UpgradeRequest) -> Result<Encoded, Diagnostic> {
        let resource = self.provider.resources.get(&request.type_name)?;
        if request.version > resource.version() {
            return Err(Diagnostic::error(
                "State is from a newer provider",
                format!("A later release wrote this {}. Upgrade the provider.", request.type_name),
            ));
        }
        let state = (request.version..resource.version())
            .fold(parse(request.raw)?, |state, version| resource.upgrade(version, state));
        Ok(Encoded::new(resource, resource.complete(Value::from(&state)).into()))
    }

    pub(super) fn upgrade_identity(
        &self,
        request: proto::UpgradeRequest,
    ) -> Result<Option<proto::Identity>, Diagnostic> {
        let resource = self.provider.resources.get(&request.type_name)?;
        Ok(identity::of(&**resource, &Value::from(&parse(request.raw)?)))
    }

    pub(super) async fn read(
        &self,
        request: proto::ReadRequest,
        report: &mut Diagnostics,
    ) -> Result<Encoded, Diagnostic> {
        let resource = self.provider.resources.get(&request.type_name)?;
        let value = wire::decode(request.state, resource.ty())?;
        let prior = Stored { value, private: request.private };
        let current = resource.read(self.configured()?, &prior, report).await?;
        Ok(Encoded::new(resource, current.unwrap_or_default()))
    }

    pub(super) async fn plan(
        &self,
        request: proto::PlanRequest,
        report: &mut Diagnostics,
    ) -> Result<(Encoded, Vec<proto::AttributePath>), Diagnostic> {
        let resource = self.provider.resources.get(&request.type_name)?;
        let value = wire::decode(request.prior_state, resource.ty())?;
        let prior = Stored { value, private: request.prior_private };
        let config = wire::decode(request.config, resource.ty())?;
        let Plan { planned, replace } = if config.is_null() {
            resource.plan_delete(self.configured()?, &prior, report).await?;
            Plan { planned: Stored { value: Value::Null, ..prior }, replace: Vec::new() }
        } else {
            resource.plan(self.configured()?, &prior, &config, report).await?
        };
        Ok((Encoded::new(resource, planned), replace.into_iter().map(Into::into).collect()))
    }

    pub(super) async fn apply(
        &self,
        request: proto::ApplyRequest,
        report: &mut Diagnostics,
    ) -> Result<Encoded, Diagnostic> {
        let resource = self.provider.resources.get(&request.type_name)?;
        let provider = self.configured()?;
        let private = request.planned_private;
        let value = wire::decode(request.prior_state, resource.ty())?;
        let prior = Stored { value, private: private.clone() };
        let planned =
            Stored { value: wire::decode(request.planned_state, resource.ty())?, private };
        let outcome = catch_panic(async {
            if planned.value.is_null() {
                resource.delete(provider, &prior, report).await?;
                Ok(Stored::default())
            } else if prior.value.is_null() {
                resource.create(provider, &planned, report).await
            } else {
                resource.update(provider, &prior.value, &planned, report).await
            }
        });
        let stored = outcome.await.unwrap_or_else(|Failure { diagnostic, remains }| {
            report.push(diagnostic);
            remains.map_or(prior, |remains| *remains)
        });
        Ok(Encoded::new(resource, stored))
    }

    pub(super) async fn import(
        &self,
        request: proto::ImportRequest,
    ) -> Result<Vec<proto::import_response::Imported>, Diagnostic> {
        let type_name = request.type_name;
        let resource = self.provider.resources.get(&type_name)?;
        let id = match request.identity {
            Some(identity) if request.id.is_empty() => identity::id_in(identity)?,
            _ => request.id,
        };
        let stored = resource.import(self.configured()?, &id).await?;
        let Encoded { state, private, identity } = Encoded::new(resource, stored);
        Ok(vec![proto::import_response::Imported { type_name, state, private, identity }])
    }

    pub(super) fn move_state(&self, request: proto::MoveRequest) -> Result<Encoded, Diagnostic> {
        let resource = self.provider.resources.get(&request.target_type_name)?;
        let stored =
            resource.move_from(&request.source_type_name, &parse(request.source_state)?)?;
        Ok(Encoded::new(resource, stored))
    }
}

fn parse(raw: Option<proto::RawState>) -> Result<Json, Diagnostic> {
    serde_json::from_slice(&raw.unwrap_or_default().json).map_err(|error| {
        Diagnostic::error("State cannot be read", format!("It is not JSON: {error}."))
    })
}
