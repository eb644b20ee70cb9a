//! Puts the emulator on a socket.

mod control;
mod gateway;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::any;
use axum::{Extension, Json, Router};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

pub use self::tls::Identity;
use crate::emulator::Emulator;

/// ARM's limit on a request's body.
const BODY_LIMIT: usize = 4 << 20;

/// The emulator as handlers share it.
#[derive(Clone)]
pub struct Shared {
    emulator: Arc<Mutex<Emulator>>,
    started: Instant,
}

impl Shared {
    pub fn new(emulator: Emulator) -> Self {
        Self { emulator: Arc::new(Mutex::new(emulator)), started: Instant::now() }
    }

    /// Locks the emulator and brings it up to the present.
    pub fn lock(&self) -> MutexGuard<'_, Emulator> {
        let mut emulator = self.emulator.lock();
        emulator.arm.advance(self.started.elapsed());
        emulator
    }
}

/// The connection that a request came on.
#[derive(Clone)]
struct Connection {
    number: u64,
    hang_up: Arc<Notify>,
}

/// Serves HTTP/1.1 and HTTP/2 over TLS until the process ends.
pub async fn serve(listener: TcpListener, identity: Identity, shared: Shared) {
    let router = Router::new()
        .nest("/emulator", control::routes())
        .route("/api", any(no_hub))
        .route("/api/{*rest}", any(no_hub))
        .route("/apis", any(no_hub))
        .route("/apis/{*rest}", any(no_hub))
        .fallback(gateway::handle)
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .with_state(shared);
    // One route in front keeps the layer that each connection adds from copying the whole table.
    let router = Router::new().fallback_service(router);
    for number in 1.. {
        match listener.accept().await {
            Ok((socket, _)) => {
                tokio::spawn(converse(socket, identity.acceptor.clone(), router.clone(), number));
            }
            // Out of file descriptors, most likely, until some connections end.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// A kubeconfig leads here when there is no hub, so this answers as Kubernetes would.
async fn no_hub() -> (StatusCode, Json<Value>) {
    let message = "This emulator runs no hub. Start it with --hub.";
    let status = json!({ "kind": "Status", "status": "Failure", "code": 400, "message": message });
    (StatusCode::BAD_REQUEST, Json(status))
}

/// An error here ends one connection, and its client sees why.
async fn converse(
    socket: TcpStream,
    tls: TlsAcceptor,
    router: Router,
    number: u64,
) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(socket).await?);
    let connection = Connection { number, hang_up: Arc::default() };
    let service = TowerToHyperService::new(router.layer(Extension(connection.clone())));
    let http = auto::Builder::new(TokioExecutor::new());
    tokio::select! {
        result = http.serve_connection(stream, service) => result.map_err(std::io::Error::other),
        () = connection.hang_up.notified() => Ok(()),
    }
}
