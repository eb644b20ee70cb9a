//! What AKS refuses, or may, by what a cluster itself shows. Each reason is a clause about it.

use super::{Cluster, NodePool, Offer, Support};
use crate::fleet::Version;

/// How many minor versions a node pool may be behind its control plane.
const MOST_SKEW: usize = 3;

/// The last minor version that AKS lists for each system, and whether it is known to end there.
const LAST_VERSIONS: [(&str, &str, bool); 4] = [
    ("Windows2019", "1.32", true),
    ("Windows2022", "1.36", false),
    ("Ubuntu2204", "1.36", false),
    ("AzureLinux3", "1.36", false),
];

impl Cluster {
    /// Why AKS is sure to refuse to take the nodes to `target`.
    pub fn outdated_system(&self, target: Version) -> Option<String> {
        self.system_past_its_end(target, true)
            .map(|it| format!("{it}, and AKS runs no later one on it"))
    }

    /// Why it may.
    pub fn doubtful_system(&self, target: Version) -> Option<String> {
        self.system_past_its_end(target, false)
            .map(|it| format!("{it}, so check that AKS runs {target} on it"))
    }

    fn system_past_its_end(&self, target: Version, is_sure: bool) -> Option<String> {
        let past = |pool: &NodePool| {
            let own = pool.system.as_deref()?;
            let (system, last, _) = LAST_VERSIONS
                .iter()
                .find(|it| it.0.eq_ignore_ascii_case(own) && it.2 == is_sure)?;
            (last.parse().ok() < Some(target.without_patch())).then(|| {
                format!(
                    "node pool {:?} has {system}, which is listed up to version {last}",
                    pool.name
                )
            })
        };
        self.node_pools.iter().find_map(past)
    }

    /// Why AKS refuses to take the control plane alone to `target`.
    pub fn needs_whole_upgrade(&self, offer: Option<&Offer>, target: Version) -> Option<String> {
        const ALONE: &str = "AKS does not upgrade a control plane alone";
        // Whether the channel for node images counts is not known.
        let channel =
            self.upgrade_channel.as_ref().filter(|it| !it.eq_ignore_ascii_case("node-image"));
        let furthest = |from: Version| (0..MOST_SKEW).fold(from, |it, _| it.next_minor());
        let stranded = self.node_pools.iter().find_map(|pool| {
            pool.version
                .filter(|it| furthest(*it) < target.without_patch())
                .map(|it| (&pool.name, it))
        });
        let support = offer.and_then(|it| it.region.as_ref().ok()?.support(self));
        match (channel, stranded) {
            (Some(channel), _) => Some(format!("{ALONE} under its auto-upgrade channel {channel}")),
            (_, Some((pool, version))) => Some(format!(
                "{ALONE} to more than {MOST_SKEW} minor versions past node pool {pool:?}, which \
                 runs {version}"
            )),
            _ => (support == Some(Support::Unsupported))
                .then(|| format!("{ALONE} that is out of support")),
        }
    }

    /// The node pools that an upgrade of the whole cluster takes over a minor version or more.
    pub fn leaping_pools(&self) -> Option<String> {
        let leaps = |pool: &NodePool| {
            let own = pool
                .version
                .filter(|it| Some(it.without_patch()) < self.version.map(Version::without_patch))?;
            Some(format!("{:?} ({own})", pool.name))
        };
        let pools: Vec<_> = self.node_pools.iter().filter_map(leaps).collect();
        (!pools.is_empty()).then(|| {
            format!(
                "node pools that lag behind go straight to its new version: {}",
                pools.join(", ")
            )
        })
    }
}
