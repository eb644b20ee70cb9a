//! The plugin's process: the handshake, then gRPC until the CLI says to end.

use std::env;
use std::error::Error;
use std::future::pending;
use std::io::{self, Write};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::listener::Listener;
use super::service::Service;
use super::wire::controller::Empty;
use super::wire::controller::grpc_controller_server::{GrpcController, GrpcControllerServer};
use super::wire::proto::provider_server::ProviderServer;
use super::{Provider, lifetime, logging, tls};

const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Room for the state of a run over a full fleet, many times over.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// A runner's SIGTERM reaches the CLI too, which needs a moment to stop making calls.
const TERMINATION_GRACE: Duration = Duration::from_secs(2);

/// Whether Terraform or OpenTofu started this process, rather than a person.
pub fn is_started_by_cli() -> bool {
    env::var("TF_PLUGIN_MAGIC_COOKIE").is_ok_and(|cookie| cookie == MAGIC_COOKIE)
}

/// Serves `provider` to the CLI that started this process, until it says to end or is gone.
pub async fn serve<C: Send + Sync + 'static>(provider: Provider<C>) -> Result<(), Box<dyn Error>> {
    logging::start();
    let terminated = lifetime::terminated()?;

    let client_pem = env::var("PLUGIN_CLIENT_CERT").map_err(
        |_| "it needs mutual TLS, and the CLI sent no certificate. Unset TF_DISABLE_PLUGIN_TLS.",
    )?;
    let (acceptor, certificate) = tls::acceptor(&client_pem)?;
    let listener = Listener::bind()
        .await
        .map_err(|error| format!("it cannot listen for the CLI; check TMPDIR: {error}"))?;
    let certificate = BASE64_STANDARD_NO_PAD.encode(certificate);
    writeln!(io::stdout(), "1|6|{}|grpc|{certificate}", listener.address()?)?;
    tracing::debug!("serving version {}", env!("CARGO_PKG_VERSION"));

    // Handshakes run side by side, so that a silent client cannot hold up the CLI.
    let connections = stream::repeat(&listener)
        .then(Listener::accept)
        .map_ok(|connection| acceptor.accept(connection))
        .try_buffer_unordered(usize::MAX)
        .inspect_err(|error| tracing::warn!("refused a connection: {error}"))
        .filter(|connection| std::future::ready(connection.is_ok()));

    let shutdown = CancellationToken::new();
    let service = Service::new(provider);
    let server = tonic::transport::Server::builder()
        .add_service(
            ProviderServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(GrpcControllerServer::new(Controller(shutdown.clone())))
        .serve_with_incoming_shutdown(connections, shutdown.cancelled());
    // The server ends only when the calls under way have told the CLI what they made.
    let wind_down = async {
        terminated.await;
        service.stop();
        sleep(TERMINATION_GRACE).await;
        shutdown.cancel();
        pending().await
    };
    tokio::select! {
        served = server => Ok(served?),
        () = wind_down => Ok(()),
        () = lifetime::cli_gone() => Ok(()),
    }
}

struct Controller(CancellationToken);

#[async_trait::async_trait]
impl GrpcController for Controller {
    async fn shutdown(&self, _: Request<Empty>) -> Result<Response<Empty>, Status> {
        self.0.cancel();
        Ok(Response::new(Empty {}))
    }
}
