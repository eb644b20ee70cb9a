//! Maps each gRPC method to its handler, and the handler's outcome to the method's reply.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status};

use super::guard::catch_panic;
use super::others::failed_call;
use super::resources::Encoded;
use super::{Service, validate};
use crate::plugin::wire::proto::action_event::{Kind, Progress};
use crate::plugin::wire::proto::provider_server::Provider;
use crate::plugin::wire::proto::{self, ConfigRequest, Empty, Report};
use crate::plugin::{Configurable, Diagnostic, Diagnostics, Registry, wire};

type Reply<T> = Result<Response<T>, Status>;
type Events<T> = BoxStream<'static, Result<T, Status>>;

/// A handler's result, or the default if it failed, with everything that it has to report.
fn conclude<T: Default>(
    outcome: Result<T, Diagnostic>,
    mut report: Diagnostics,
) -> (T, Vec<proto::Diagnostic>) {
    let result = outcome.map_err(|error| report.push(error)).unwrap_or_default();
    (result, wire::diagnostics(report))
}

fn reply_with(outcome: Result<(), Diagnostic>, report: Diagnostics) -> Reply<Report> {
    Ok(Response::new(Report { diagnostics: conclude(outcome, report).1 }))
}

async fn validate_in<T: Configurable + ?Sized>(
    registry: &Registry<T>,
    request: Request<ConfigRequest>,
) -> Reply<Report> {
    let ConfigRequest { type_name, config } = request.into_inner();
    let mut report = Vec::new();
    let outcome = catch_panic(async { validate(registry.get(&type_name)?, config, &mut report) });
    reply_with(outcome.await, report)
}

#[async_trait::async_trait]
impl<C: Send + Sync + 'static> Provider for Arc<Service<C>> {
    type ListResourceStream = Events<proto::ListEvent>;
    type InvokeActionStream = Events<proto::ActionEvent>;

    async fn get_provider_schema(&self, _: Request<Empty>) -> Reply<proto::ProviderSchema> {
        Ok(Response::new(self.schema()))
    }

    async fn get_resource_identity_schemas(
        &self,
        _: Request<Empty>,
    ) -> Reply<proto::IdentitySchemas> {
        Ok(Response::new(self.identity_schemas()))
    }

    async fn get_functions(&self, _: Request<Empty>) -> Reply<proto::Functions> {
        Ok(Response::new(proto::Functions { functions: self.functions() }))
    }

    async fn validate_provider_config(
        &self,
        request: Request<proto::ValidateProviderRequest>,
    ) -> Reply<proto::ValidateProviderResponse> {
        let config = request.into_inner().config;
        let mut report = Vec::new();
        let outcome = catch_panic(async { validate(&self.provider.settings, config, &mut report) });
        let ((), diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::ValidateProviderResponse { diagnostics }))
    }

    async fn configure_provider(&self, request: Request<proto::ConfigureRequest>) -> Reply<Report> {
        reply_with(catch_panic(async { self.configure(request.into_inner()) }).await, Vec::new())
    }

    async fn stop_provider(&self, _: Request<Empty>) -> Reply<Empty> {
        tracing::info!("the CLI asked to stop");
        self.stop();
        Ok(Response::new(Empty {}))
    }

    async fn validate_resource_config(&self, request: Request<ConfigRequest>) -> Reply<Report> {
        validate_in(&self.provider.resources, request).await
    }

    async fn validate_data_resource_config(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<Report> {
        validate_in(&self.provider.data_sources, request).await
    }

    async fn validate_ephemeral_resource_config(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<Report> {
        validate_in(&self.provider.ephemeral_resources, request).await
    }

    async fn validate_list_resource_config(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<Report> {
        validate_in(&self.provider.list_resources, request).await
    }

    async fn validate_action_config(&self, request: Request<ConfigRequest>) -> Reply<Report> {
        validate_in(&self.provider.actions, request).await
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<proto::UpgradeRequest>,
    ) -> Reply<proto::ValueResponse> {
        let outcome = catch_panic(async { self.upgrade(request.into_inner()) });
        let (upgraded, diagnostics) = conclude(outcome.await, Vec::new());
        Ok(Response::new(proto::ValueResponse { value: upgraded.state, diagnostics }))
    }

    async fn upgrade_resource_identity(
        &self,
        request: Request<proto::UpgradeRequest>,
    ) -> Reply<proto::IdentityResponse> {
        let (identity, diagnostics) =
            conclude(self.upgrade_identity(request.into_inner()), Vec::new());
        Ok(Response::new(proto::IdentityResponse { identity, diagnostics }))
    }

    async fn read_resource(
        &self,
        request: Request<proto::ReadRequest>,
    ) -> Reply<proto::ReadResponse> {
        let mut report = Vec::new();
        let outcome = catch_panic(self.read(request.into_inner(), &mut report));
        let (Encoded { state, private, identity }, diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::ReadResponse { state, private, identity, diagnostics }))
    }

    async fn plan_resource_change(
        &self,
        request: Request<proto::PlanRequest>,
    ) -> Reply<proto::PlanResponse> {
        let mut report = Vec::new();
        let outcome = catch_panic(self.plan(request.into_inner(), &mut report));
        let ((planned, requires_replace), diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::PlanResponse {
            planned_state: planned.state,
            planned_private: planned.private,
            identity: planned.identity,
            requires_replace,
            diagnostics,
        }))
    }

    async fn apply_resource_change(
        &self,
        request: Request<proto::ApplyRequest>,
    ) -> Reply<proto::ApplyResponse> {
        let mut report = Vec::new();
        let outcome = catch_panic(self.apply(request.into_inner(), &mut report));
        let (Encoded { state, private, identity }, diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::ApplyResponse { state, private, identity, diagnostics }))
    }

    async fn import_resource_state(
        &self,
        request: Request<proto::ImportRequest>,
    ) -> Reply<proto::ImportResponse> {
        let outcome = catch_panic(self.import(request.into_inner()));
        let (resources, diagnostics) = conclude(outcome.await, Vec::new());
        Ok(Response::new(proto::ImportResponse { resources, diagnostics }))
    }

    async fn move_resource_state(
        &self,
        request: Request<proto::MoveRequest>,
    ) -> Reply<proto::MoveResponse> {
        let outcome = catch_panic(async { self.move_state(request.into_inner()) });
        let (Encoded { state, private, identity }, diagnostics) =
            conclude(outcome.await, Vec::new());
        Ok(Response::new(proto::MoveResponse { state, private, identity, diagnostics }))
    }

    async fn read_data_source(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<proto::ValueResponse> {
        let (sources, mut report) = (&self.provider.data_sources, Vec::new());
        let outcome = catch_panic(self.read_from(sources, request.into_inner(), &mut report));
        let (value, diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::ValueResponse { value, diagnostics }))
    }

    async fn open_ephemeral_resource(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<proto::OpenResponse> {
        let (sources, mut report) = (&self.provider.ephemeral_resources, Vec::new());
        let outcome = catch_panic(self.read_from(sources, request.into_inner(), &mut report));
        let (result, diagnostics) = conclude(outcome.await, report);
        Ok(Response::new(proto::OpenResponse { result, diagnostics }))
    }

    async fn close_ephemeral_resource(&self, _: Request<Empty>) -> Reply<Report> {
        Ok(Response::new(Report::default()))
    }

    async fn list_resource(
        &self,
        request: Request<proto::ListRequest>,
    ) -> Reply<Self::ListResourceStream> {
        let events = catch_panic(self.list(request.into_inner())).await.unwrap_or_else(|error| {
            vec![proto::ListEvent {
                diagnostics: wire::diagnostics(vec![error]),
                ..Default::default()
            }]
        });
        Ok(Response::new(stream::iter(events).map(Ok).boxed()))
    }

    async fn plan_action(&self, request: Request<ConfigRequest>) -> Reply<Report> {
        let mut report = Vec::new();
        reply_with(catch_panic(self.preview(request.into_inner(), &mut report)).await, report)
    }

    async fn invoke_action(
        &self,
        request: Request<ConfigRequest>,
    ) -> Reply<Self::InvokeActionStream> {
        let (sender, events) = futures::channel::mpsc::unbounded();
        let service = Arc::clone(self);
        tokio::spawn(async move {
            // A send fails only once the CLI has stopped listening.
            let send = |kind| drop(sender.unbounded_send(proto::ActionEvent { kind: Some(kind) }));
            let progress = |message| send(Kind::Progress(Progress { message }));
            let mut report = Vec::new();
            let outcome = catch_panic(service.invoke(request.into_inner(), &progress, &mut report));
            let ((), diagnostics) = conclude(outcome.await, report);
            send(Kind::Completed(Report { diagnostics }));
        });
        Ok(Response::new(events.map(Ok).boxed()))
    }

    async fn call_function(
        &self,
        request: Request<proto::CallRequest>,
    ) -> Reply<proto::CallResponse> {
        let outcome = catch_panic(async { self.call(request.into_inner()) }).await;
        Ok(Response::new(
            outcome.unwrap_or_else(|error: Diagnostic| failed_call(error.detail, None)),
        ))
    }
}
