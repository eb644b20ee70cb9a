//! A fleet's hub on loopback, for the emulator's `--hub` and for the tests.
//!
//! A [`Cluster`] is a real `etcd` and `kube-apiserver`. [`Controllers`] stand in for KubeFleet's,
//! and share no code with the provider.

mod bindings;
mod client;
mod cluster;
mod conditions;
mod controllers;
mod definitions;
mod evictions;
pub mod members;
mod namespaces;
mod objects;
mod picks;
mod placements;
mod runs;
mod snapshots;
mod status;
#[cfg(test)]
mod tests;

use bindings::Bindings;
pub use client::{Client, items};
pub use cluster::Cluster;
pub use controllers::{Controllers, Script, Trouble};
pub use definitions::Definition;
pub use status::Report;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
