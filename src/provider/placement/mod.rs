//! What goes on which members: namespaces, workloads, overrides, releases, drains, and the hub that
//! decides.

mod cluster_selector;
mod drain;
mod hub_credentials;
mod hub_members;
mod kinds;
mod managed_namespace;
mod member_taint;
mod namespace_checks;
mod namespace_policy;
mod namespace_reach;
mod overrides;
mod policy;
mod reasons;
mod release;
mod removals;
mod select_members;
mod siblings;
mod strategy;
mod workload;

use std::sync::Arc;

use super::driver::rollout;
use super::{Session, lifecycle};
use crate::plugin::Provider;

pub fn register(provider: &mut Provider<Session>) {
    lifecycle::register(provider, managed_namespace::ManagedNamespace);
    let siblings = Arc::<siblings::Siblings>::default();
    lifecycle::register_on_hub(provider, workload::Workload(Arc::clone(&siblings)));
    lifecycle::register_on_hub(provider, overrides::Override(Arc::clone(&siblings)));
    lifecycle::register_on_hub(provider, strategy::PlacementStrategy(Arc::clone(&siblings)));
    rollout::serve(provider, release::Release(Arc::clone(&siblings)));
    lifecycle::serve(provider, "aksfleet_member_drain", drain::MemberDrain::new(siblings));
    lifecycle::serve(provider, "aksfleet_member_taint", member_taint::MemberTaint);
    provider.data_sources.add("aksfleet_hub_members", Box::new(hub_members::HubMembers::new()));
    let credentials = Box::new(hub_credentials::HubCredentials::new());
    provider.ephemeral_resources.add("aksfleet_hub_credentials", credentials);
    provider.functions.add("select_members", Box::new(select_members::SelectMembers));
}
