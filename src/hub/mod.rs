//! The Kubernetes API of a fleet's hub. It knows neither ARM nor Terraform.

mod api;
mod client;
mod endpoint;
mod error;
pub mod evictions;
mod members;
mod object;
pub mod placements;
mod reply;
pub mod runs;
mod taints;

pub use api::{Api, Apply, FIELD_MANAGER, Kind, Resource};
pub use client::{Hub, TokenSource};
pub use endpoint::Endpoint;
pub use error::HubError;
pub use members::{HubMember, Identity};
pub use object::Object;

/// The Entra application that a hub's bearer tokens must be issued for.
pub const APPLICATION_ID: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";
