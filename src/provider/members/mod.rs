//! A fleet's members, and the meshes that connect them.

pub mod argument;
mod cluster_mesh_profile;
mod fields;
mod holders;
mod member;
mod membership;
mod under_runs;

use super::{Session, lifecycle};
use crate::plugin::Provider;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, member::Member);
    lifecycle::serve(provider, "aksfleet_membership", membership::Membership::new());
    lifecycle::register(provider, cluster_mesh_profile::ClusterMeshProfile);
}
