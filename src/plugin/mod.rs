//! The server side of Terraform's plugin protocol, version 6. It knows nothing of Azure.
//!
//! A [`Provider`] is a registry of things that implement the traits here, and [`serve`] runs it.

mod codec;
mod diagnostics;
mod lifetime;
mod listener;
mod logging;
mod path;
mod provider;
mod resource;
mod schema;
mod server;
mod service;
mod tls;
mod traits;
mod types;
mod value;
mod wire;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use path::{Path, Step};
pub use provider::{Provider, Registered, Registry};
pub use resource::{Failure, Plan, Resource, Stored};
pub use schema::{Attribute, Block, NestedBlock, Nesting, Presence, Shape};
pub use server::{is_started_by_cli, serve};
pub use traits::{
    Action, Configurable, Configure, DataSource, Function, FunctionError, LazyList, ListResource,
    Listed, Parameter, Progress, Signature,
};
pub use types::Type;
pub use value::Value;
