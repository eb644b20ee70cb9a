//! What would get in the way of upgrading a cluster to a version.

use super::route::listed;
use super::{Cluster, NodePool, Offer, Power, Provisioning, Route};
use crate::fleet::Version;

/// Runs for its nodes are refused, and so are those for its control plane alone.
pub const AUTOMATIC: &str = "it is an AKS Automatic cluster, which only its own channel upgrades";

/// Something to know before an upgrade.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub message: String,
}

/// The kind of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Stopped,
    Busy,
    Failed,
    VersionNotOffered,
    Downgrade,
    Unreadable,
    AlreadyAtTarget,
    HalfUpgraded,
    NodePoolsBehind,
    PreviewVersion,
    AutoUpgradeChannel,
    NodeAutoProvisioning,
    ArcCluster,
    Automatic,
    OutdatedSystem,
    DoubtfulSystem,
    Locked,
    MayBeLocked,
    QuotaExceeded,
    QuotaLow,
    SubnetFull,
    SubnetLow,
}

impl Code {
    pub const ALL: [Self; 22] = [
        Self::Stopped,
        Self::Busy,
        Self::Failed,
        Self::VersionNotOffered,
        Self::Downgrade,
        Self::Unreadable,
        Self::AlreadyAtTarget,
        Self::HalfUpgraded,
        Self::NodePoolsBehind,
        Self::PreviewVersion,
        Self::AutoUpgradeChannel,
        Self::NodeAutoProvisioning,
        Self::ArcCluster,
        Self::Automatic,
        Self::OutdatedSystem,
        Self::DoubtfulSystem,
        Self::Locked,
        Self::MayBeLocked,
        Self::QuotaExceeded,
        Self::QuotaLow,
        Self::SubnetFull,
        Self::SubnetLow,
    ];

    /// The name that configurations test for. It never changes.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Busy => "busy",
            Self::Failed => "failed",
            Self::VersionNotOffered => "version_not_offered",
            Self::Downgrade => "downgrade",
            Self::Unreadable => "unreadable",
            Self::AlreadyAtTarget => "already_at_target",
            Self::HalfUpgraded => "half_upgraded",
            Self::NodePoolsBehind => "node_pools_behind",
            Self::PreviewVersion => "preview_version",
            Self::AutoUpgradeChannel => "auto_upgrade_channel",
            Self::NodeAutoProvisioning => "node_auto_provisioning",
            Self::ArcCluster => "arc_cluster",
            Self::Automatic => "automatic_cluster",
            Self::OutdatedSystem => "outdated_os",
            Self::DoubtfulSystem => "os_not_listed",
            Self::Locked => "locked",
            Self::MayBeLocked => "may_be_locked",
            Self::QuotaExceeded => "quota_exceeded",
            Self::QuotaLow => "quota_low",
            Self::SubnetFull => "subnet_full",
            Self::SubnetLow => "subnet_low",
        }
    }

    /// Whether a cluster with such a finding cannot be called ready.
    pub fn blocks(self) -> bool {
        use Code::*;
        matches!(self, Stopped | Busy | Failed | VersionNotOffered | Downgrade | Unreadable)
            || matches!(self, Automatic | OutdatedSystem | Locked | QuotaExceeded | SubnetFull)
    }

    pub fn found(self, message: impl Into<String>) -> Finding {
        Finding { code: self, message: message.into() }
    }
}

impl Finding {
    /// The finding for a member that is an Arc-enabled cluster.
    pub fn arc_cluster() -> Self {
        Code::ArcCluster.found("It is an Arc-enabled cluster, and update runs leave those out.")
    }

    /// The finding whose message is a clause, with a sentence in its place.
    pub fn in_a_sentence(mut self) -> Self {
        self.message.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        self.message.push('.');
        self
    }

    /// The finding for a cluster that could not be read, for the given reason.
    pub fn unreadable(reason: &str) -> Self {
        Code::Unreadable.found(format!("The cluster could not be read: {reason}"))
    }
}

/// Everything worth knowing before `cluster` goes to `target` in one run. A target with no patch
/// number stands for any patch of that minor version.
pub fn findings(cluster: &Cluster, offer: Option<&Offer>, target: Version) -> Vec<Finding> {
    let reach = reach(cluster, offer, target);
    let found = [power(cluster), activity(cluster), reach, channel(cluster), own_nodes(cluster)];
    let systems = [
        cluster.outdated_system(target).map(|it| Code::OutdatedSystem.found(it)),
        cluster.doubtful_system(target).map(|it| Code::DoubtfulSystem.found(it)),
    ];
    let systems = systems.into_iter().flatten().filter(|_| cluster.is_behind(target));
    let found = found.into_iter().flatten().chain(systems.map(Finding::in_a_sentence));
    // No run need touch one that has got there by itself.
    found.filter(|it| it.code != Code::Automatic || cluster.is_behind(target)).collect()
}

/// The finding for a cluster that is not running.
pub fn power(cluster: &Cluster) -> Option<Finding> {
    match cluster.power.as_ref()? {
        Power::Running => None,
        Power::Stopped => Some(
            Code::Stopped.found("The cluster is stopped, which fails a run. Start it, or skip it."),
        ),
        Power::Other(word) => unsettled("The cluster", &Provisioning::Busy(word.clone())),
    }
}

/// The finding for a member in this provisioning state, unless it has joined.
pub fn membership(state: &Provisioning) -> Option<Finding> {
    unsettled("The fleet member", state)
}

/// The finding for a cluster, or else its first node pool, that is busy or has failed.
pub fn activity(cluster: &Cluster) -> Option<Finding> {
    let of_pool =
        |pool: &NodePool| unsettled(&format!("Node pool {:?}", pool.name), &pool.provisioning);
    let own = unsettled("The cluster", &cluster.provisioning);
    own.or_else(|| cluster.node_pools.iter().find_map(of_pool))
}

fn unsettled(subject: &str, state: &Provisioning) -> Option<Finding> {
    match state {
        Provisioning::Succeeded => None,
        Provisioning::Failed(word) => {
            Some(Code::Failed.found(format!("{subject} is in the state {word}. Repair it.")))
        }
        Provisioning::Busy(word) => {
            Some(Code::Busy.found(format!("{subject} is busy ({word}). Wait for that to end.")))
        }
    }
}

fn reach(cluster: &Cluster, offer: Option<&Offer>, target: Version) -> Option<Finding> {
    let Some(current) = cluster.version else {
        return Some(Finding::unreadable("AKS reported no Kubernetes version for it."));
    };
    let offered = offer.and_then(|offer| offer.upgrades_for(cluster).ok());
    Some(match cluster.route(offer, target) {
        Route::AtTarget => Code::AlreadyAtTarget.found(format!("It already runs {current}.")),
        Route::PoolsBehind(pools) => Code::NodePoolsBehind.found(format!(
            "Its control plane already runs {current}, but these node pools do not: {}.",
            pools.join(", ")
        )),
        Route::HalfUpgraded => Code::HalfUpgraded.found(format!(
            "It shows {current}, but its last operation has not succeeded, so its nodes may not \
             run that."
        )),
        Route::Ahead => {
            Code::Downgrade.found(format!("It runs {current}, and AKS cannot go back to {target}."))
        }
        Route::Hops(hops) if hops.len() == 1 => {
            let message = format!("AKS offers it {target} only as a preview.");
            return hops[0].lands_on.is_preview.then(|| Code::PreviewVersion.found(message));
        }
        Route::Unknown(why) if offered.is_none() => Code::Unreadable.found(why),
        _ => Code::VersionNotOffered.found(format!(
            "It runs {current}, and cannot go straight to {target}. AKS offers it {}.",
            listed(&offered.unwrap_or_default())
        )),
    })
}

fn channel(cluster: &Cluster) -> Option<Finding> {
    let channel = cluster.upgrade_channel.as_deref()?;
    Some(Code::AutoUpgradeChannel.found(format!(
        "It has its own auto-upgrade channel ({channel}), so AKS may upgrade it outside the \
         rollout's order."
    )))
}

/// Does not block, since readiness is not told the kind of run, and one kind works.
fn own_nodes(cluster: &Cluster) -> Option<Finding> {
    if cluster.is_automatic {
        return Some(Code::Automatic.found(AUTOMATIC).in_a_sentence());
    }
    cluster.auto_provisions_nodes.then(|| {
        Code::NodeAutoProvisioning.found(
            "It uses node auto-provisioning, so Fleet Manager can upgrade only its control plane. \
             Use a ControlPlaneOnly run, and skip it in Full and NodeImageOnly runs.",
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::fleet::cluster::offered_upgrades;
    use crate::fleet::testing::seeded;

    /// A cluster on 1.30.5 that may jump to 1.33, with `changes` laid over its properties.
    fn cluster(changes: Value) -> Cluster {
        let mut properties = json!({
            "kubernetesVersion": "1.30",
            "currentKubernetesVersion": "1.30.5",
            "provisioningState": "Succeeded",
            "powerState": { "code": "Running" },
            "autoUpgradeProfile": { "upgradeChannel": "none" },
            "agentPoolProfiles": [{ "name": "system", "orchestratorVersion": "1.30" }],
        });
        properties.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Cluster::from_arm(&json!({ "properties": properties }))
    }

    fn offer() -> Offer {
        let profile = json!({ "properties": { "controlPlaneProfile": { "upgrades": [
            { "kubernetesVersion": "1.33.2" },
            { "kubernetesVersion": "1.34.0", "isPreview": true },
            { "kubernetesVersion": "1.30.10" },
        ]}}});
        Offer { upgrades: Ok(offered_upgrades(&profile)), region: Err("403".into()) }
    }

    /// The codes found, with `!` after each that blocks.
    fn codes(cluster: &Cluster, target: &str) -> String {
        let code =
            |f: &Finding| format!("{}{}", f.code.as_str(), if f.code.blocks() { "!" } else { "" });
        findings(cluster, Some(&offer()), target.parse().unwrap())
            .iter()
            .map(code)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn the_offer_decides_not_the_distance() {
        let healthy = cluster(json!({}));
        for (target, expected) in [
            ("1.33", ""),
            ("1.30.10", ""),
            ("1.31", "version_not_offered!"),
            ("1.33.1", "version_not_offered!"),
            ("1.34", "preview_version"),
            ("1.30", "already_at_target"),
            ("1.30.4", "downgrade!"),
            ("1.29", "downgrade!"),
        ] {
            assert_eq!(codes(&healthy, target), expected, "{target}");
        }
        let found = findings(&healthy, Some(&offer()), "1.31".parse().unwrap());
        assert!(found[0].message.ends_with("AKS offers it 1.30.10, 1.33.2, 1.34.0."));
    }

    #[test]
    fn the_clusters_own_state_is_reported() {
        let pool = |field: &str, value: &str| json!({ "agentPoolProfiles": [{ field: value }] });
        for (changes, target, expected) in [
            (json!({ "powerState": { "code": "Stopped" } }), "1.30", "stopped! already_at_target"),
            (json!({ "provisioningState": "Upgrading" }), "1.33", "busy!"),
            (json!({ "provisioningState": "Upgrading" }), "1.30", "busy! half_upgraded"),
            (json!({ "provisioningState": "Scaling" }), "1.30", "busy! already_at_target"),
            (pool("provisioningState", "Failed"), "1.30", "failed! half_upgraded"),
            (json!({ "provisioningState": "Pondering" }), "1.33", "busy!"),
            (json!({ "powerState": { "code": "Hibernating" } }), "1.33", "busy!"),
            (
                json!({ "nodeProvisioningProfile": { "mode": "Auto" } }),
                "1.33",
                "node_auto_provisioning",
            ),
            (pool("provisioningState", "Failed"), "1.33", "failed!"),
            (pool("currentOrchestratorVersion", "1.29.9"), "1.30", "node_pools_behind"),
            (
                json!({ "autoUpgradeProfile": { "upgradeChannel": "stable" } }),
                "1.33",
                "auto_upgrade_channel",
            ),
        ] {
            assert_eq!(codes(&cluster(changes), target), expected);
        }
    }

    #[test]
    fn what_was_not_read_is_never_ready() {
        assert_eq!(codes(&Cluster::from_arm(&json!([])), "1.33"), "unreadable!");
        let no_offer = Offer { upgrades: Err("403".into()), ..offer() };
        let found = findings(&cluster(json!({})), Some(&no_offer), "1.33".parse().unwrap());
        assert_eq!(found[0].code, Code::Unreadable);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn only_the_present_version_and_those_offered_are_ready(
            target in r"1\.(29|3[0-4])(\.[025])?",
        ) {
            let reachable = ["1.30.5", "1.30.10", "1.33.2", "1.34.0"];
            let is_ready = !codes(&cluster(json!({})), &target).contains('!');
            prop_assert_eq!(is_ready, reachable.iter().any(|version| version.starts_with(&target)));
        }
    }
}
