//! What goes on which members: namespaces, taints, and the hub that decides.

mod cluster_selector;
mod hub_credentials;
mod hub_members;
mod managed_namespace;
mod member_taint;
mod namespace_checks;
mod namespace_reach;
mod policy;
mod select_members;

use super::schema::formats::ArmId;
use super::schema::{Field, ids};
use super::{Session, lifecycle};
use crate::plugin::Provider;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, managed_namespace::ManagedNamespace);
    provider.resources.add("aksfleet_member_taint", Box::new(member_taint::MemberTaint::new()));
    provider.data_sources.add("aksfleet_hub_members", Box::new(hub_members::HubMembers::new()));
    let credentials = Box::new(hub_credentials::HubCredentials::new());
    provider.ephemeral_resources.add("aksfleet_hub_credentials", credentials);
    provider.functions.add("select_members", Box::new(select_members::SelectMembers));
}

fn fleet_argument() -> Field {
    Field::text(ids::FLEET_ARGUMENT, ArmId([ids::FLEET]), "The fleet. It needs a hub.").required()
}
