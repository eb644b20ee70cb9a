//! A local stand-in for Azure Kubernetes Fleet Manager.
//!
//! [`emulator::Emulator`] holds all state and does no waiting: time is passed in, and whatever fell
//! due is worked off before each request. [`server`] puts it on a socket.

mod aks;
mod api;
mod arm;
mod emulator;
mod faults;
mod holds;
mod http;
mod hub;
mod json;
mod launch;
mod monitor;
mod pattern;
mod request_log;
mod scenario;
mod schema;
mod server;
mod settings;
mod sign_in;
#[cfg(test)]
mod tests;
mod throttle;

use std::error::Error;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use jiff::Timestamp;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::block_in_place;

use crate::emulator::Emulator;
use crate::scenario::Scenario;

/// Serves the Fleet API of Azure Resource Manager, AKS reads and Entra tokens on loopback.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The loopback address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", value_parser = loopback)]
    listen: SocketAddr,

    /// Divides every duration [default: 600]
    #[arg(long, value_name = "N", value_parser = speed)]
    speed: Option<f64>,

    /// A TOML file of settings, clusters and faults
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,

    /// Runs a hub for placements, with etcd and kube-apiserver from PATH
    #[arg(long)]
    hub: bool,

    /// Runs against the emulator, which exits with its status. Without one, prints shell exports
    /// and serves
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address: Option<SocketAddr> = text.replace("localhost", "127.0.0.1").parse().ok();
    address
        .filter(|address| address.ip().is_loopback())
        .ok_or("expected a loopback address and a port, such as 127.0.0.1:8443")
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed: Option<f64> = text.parse().ok();
    speed.filter(|speed| speed.is_finite() && *speed > 0.0).ok_or("expected a number above 0")
}

fn load(emulator: &mut Emulator, file: &Path) -> Result<(), Box<dyn Error>> {
    let scenario = Scenario::parse(&std::fs::read_to_string(file)?)?;
    Ok(emulator.apply(scenario.relative_to(file.parent().unwrap_or(file)))?)
}

async fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let listener = TcpListener::bind(arguments.listen)
        .await
        .map_err(|error| format!("cannot listen on {}: {error}", arguments.listen))?;
    let address = listener.local_addr()?;

    let identity = server::Identity::generate(address.ip())?;
    let mut emulator =
        Emulator::new(format!("https://{address}"), identity.ca_pem.clone(), Timestamp::now());
    if let Some(file) = &arguments.scenario {
        load(&mut emulator, file).map_err(|error| format!("{}: {error}", file.display()))?;
    }
    if let Some(speed) = arguments.speed {
        emulator.apply(Scenario::from_json(json!({ "speed": speed }))?)?;
    }

    let folder = tempfile::Builder::new().prefix("aksfleet-emulator-").tempdir()?;
    let ca_file = folder.path().join("ca.pem");
    std::fs::write(&ca_file, &identity.ca_pem)?;
    let variables =
        launch::variables(address, &ca_file, &emulator.settings().sign_in.client_secret);

    let shared = server::Shared::new(emulator);
    let start_hub = || block_in_place(|| hub::Hub::start(shared.clone()));
    let _hub =
        arguments.hub.then(start_hub).transpose().map_err(|error| format!("--hub: {error}"))?;
    tokio::spawn(server::serve(listener, identity, shared));
    match arguments.command.split_first() {
        Some((program, rest)) => launch::run_command(program, rest, &variables).await,
        None => launch::print_and_wait(address, &variables).await,
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    run(Arguments::parse()).await.unwrap_or_else(|error| {
        eprintln!("aksfleet-emulator: {error}");
        ExitCode::FAILURE
    })
}
