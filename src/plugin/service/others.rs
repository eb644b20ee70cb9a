//! The calls on data sources, ephemeral resources, lists, actions and functions.

use super::Service;
use super::resources::Encoded;
use crate::plugin::wire::{self, proto};
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Progress, Registry, codec};

impl<C> Service<C> {
    pub(super) async fn read_from(
        &self,
        sources: &Registry<dyn DataSource<C>>,
        request: proto::ConfigRequest,
        report: &mut Diagnostics,
    ) -> Result<Option<proto::DynamicValue>, Diagnostic>
    where
        C: Sync,
    {
        let source = sources.get(&request.type_name)?;
        let config = wire::decode(request.config, source.ty())?;
        let (state, list) = source.read_lazily(self.configured()?, &config, report).await?;
        Ok(Some(proto::DynamicValue { msgpack: codec::encode(&state, source.ty(), list) }))
    }

    pub(super) async fn list(
        &self,
        request: proto::ListRequest,
    ) -> Result<Vec<proto::ListEvent>, Diagnostic>
    where
        C: Sync,
    {
        let lister = self.provider.list_resources.get(&request.type_name)?;
        let resource = self.provider.resources.get(&request.type_name)?;
        let config = wire::decode(request.config, lister.ty())?;
        let found = match request.include_resource_object {
            true => lister.list(self.configured()?, &config).await?,
            false => lister.identities(self.configured()?, &config).await?,
        };
        let limit = usize::try_from(request.limit).ok().filter(|limit| *limit > 0);
        let (total, limit) = (found.len(), limit.unwrap_or(usize::MAX));
        let events = found.into_iter().take(limit).map(|listed| {
            let Encoded { state, identity, .. } = Encoded::new(resource, listed.state.into());
            proto::ListEvent {
                identity,
                display_name: listed.display_name,
                resource_object: state.filter(|_| request.include_resource_object),
                diagnostics: Vec::new(),
            }
        });
        let mut events: Vec<_> = events.collect();
        // The CLI says nothing of its limit, and reads no event beyond it.
        if let Some(last) = events.last_mut().filter(|_| total > limit) {
            let detail = format!(
                "These are the first {limit} of {total}. To list them all, set limit = {total} in \
                 the list block."
            );
            let warning = Diagnostic::warning("The list is incomplete", detail);
            last.diagnostics = wire::diagnostics(vec![warning]);
        }
        Ok(events)
    }

    pub(super) async fn preview(
        &self,
        request: proto::ConfigRequest,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let action = self.provider.actions.get(&request.type_name)?;
        action.plan(self.configured()?, &wire::decode(request.config, action.ty())?, report).await;
        Ok(())
    }

    pub(super) async fn invoke(
        &self,
        request: proto::ConfigRequest,
        progress: Progress<'_>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let action = self.provider.actions.get(&request.type_name)?;
        let config = wire::decode(request.config, action.ty())?;
        action.invoke(self.configured()?, &config, progress, report).await
    }

    pub(super) fn call(
        &self,
        request: proto::CallRequest,
    ) -> Result<proto::CallResponse, Diagnostic> {
        let function = self.provider.functions.get(&request.name)?;
        let signature = function.signature();
        let mut given = request.arguments.into_iter();
        let arguments = signature.parameters.iter().map(|it| wire::decode(given.next(), &it.ty));
        Ok(match function.call(&arguments.collect::<Result<Vec<_>, _>>()?) {
            Ok(result) => proto::CallResponse {
                result: wire::encode(&result, &signature.returns),
                error: None,
            },
            Err(error) => failed_call(error.text, error.argument),
        })
    }
}

pub fn failed_call(text: String, argument: Option<u8>) -> proto::CallResponse {
    let error = proto::call_response::Error { text, argument: argument.map(Into::into) };
    proto::CallResponse { result: None, error: Some(error) }
}
