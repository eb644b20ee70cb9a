//! Clusters as AKS shows them, and whether they are ready for an upgrade.

mod aks;
mod cluster;
mod upgrade_readiness;

use crate::plugin::Provider;
use crate::provider::session::Session;

pub fn register(provider: &mut Provider<Session>) {
    let sources = &mut provider.data_sources;
    sources.add("aksfleet_cluster", Box::new(cluster::Cluster::new()));
    sources.add("aksfleet_upgrade_readiness", Box::new(upgrade_readiness::UpgradeReadiness::new()));
}
