//! The client against small loopback servers.

mod errors;
mod ids;
mod lists;
mod managed_identity;
mod operations;
mod requests;
mod server;
mod settings;
mod sign_in;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Deadline, ResourceId, Settings, SettingsError};

const SUBSCRIPTION: &str = "00000000-0000-0000-0000-00000000000a";

fn fleet() -> ResourceId {
    ResourceId::new(SUBSCRIPTION, "rg", "Microsoft.ContainerService/fleets", "prod")
}

fn member(number: usize) -> ResourceId {
    fleet().child("members", &format!("m{number}"))
}

/// A deadline that only a hung test reaches.
fn patient() -> Deadline {
    Deadline::new(Duration::from_secs(120), CancellationToken::new())
}

/// Settings from arguments and variables in one list. The last value of a name wins.
fn resolve(given: &[(&str, &str)]) -> Result<Settings, SettingsError> {
    let find = |name: &str| given.iter().rfind(|it| it.0 == name).map(|it| it.1.to_owned());
    Settings::resolve(find, find)
}
