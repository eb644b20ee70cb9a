//! Clusters as AKS shows them: finding them, what they run, and whether they are ready to upgrade.

mod cluster;
mod fields;
mod fleet;
mod found;
mod inventory;
mod search;
mod upgrade_readiness;

use crate::plugin::Provider;
use crate::provider::session::Session;

pub fn register(provider: &mut Provider<Session>) {
    let sources = &mut provider.data_sources;
    sources.add("aksfleet_cluster", Box::new(cluster::Cluster::new()));
    sources.add("aksfleet_clusters", Box::new(search::ClusterSearch::new()));
    sources.add("aksfleet_fleet_inventory", Box::new(inventory::Inventory::new()));
    sources.add("aksfleet_upgrade_readiness", Box::new(upgrade_readiness::UpgradeReadiness::new()));
}
