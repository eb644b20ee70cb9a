//! Azure Resource Manager: sign-in, clouds, ids and one generic client. Knows no Terraform.
//!
//! Every call takes a [`Deadline`] and retries what is worth retrying until it passes.

mod advice;
mod bulk;
mod cache;
mod client;
mod cloud;
mod collection;
mod deadline;
mod early_sign_in;
mod error;
mod file;
mod http;
mod id;
mod list;
mod operation;
mod pace;
mod phase;
mod prometheus;
mod refresh;
mod retry;
mod secret;
mod settings;
mod sign_in;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub use client::Client;
pub use collection::{Collection, Pages};
pub use deadline::{Deadline, Poll};
pub use error::{ApiError, ConnectionFault, Error, SettingsError};
pub use id::{IdError, ResourceId};
pub use operation::Operation;
pub use phase::Phase;
pub use prometheus::Prometheus;
pub use retry::Retry;
pub use secret::Secret;
pub use settings::{DEFAULT_API_VERSION, SETTINGS, Setting, SettingKind, Settings, is_api_version};
pub use write::{Accepted, Write, WriteError};
