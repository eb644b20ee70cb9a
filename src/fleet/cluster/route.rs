//! The upgrades, one after another, that take a cluster to a version.

use std::collections::{HashSet, VecDeque};

use super::{Cluster, Offer, SupportPlan, Upgrade};
use crate::fleet::Version;

/// Where a cluster stands in relation to a target version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// The control plane and every node pool are there. Any patch of a minor target will do.
    AtTarget,
    /// The control plane is there, and the node pools with these names are not.
    PoolsBehind(Vec<String>),
    /// It shows the target, but the operation that took it there is under way or has failed.
    HalfUpgraded,
    /// It runs a later version, and AKS cannot go back.
    Ahead,
    /// The fewest upgrades that get it there, in order. The last one's target is the one asked for.
    Hops(Vec<Hop>),
    NotOffered(NotOffered),
    /// What would have told, and why it could not be read, as a sentence.
    Unknown(String),
}

/// One update run's worth of a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// What the run asks for. Before the last hop it is a minor version.
    pub target: Version,
    /// The patch that the cluster then runs.
    pub lands_on: Upgrade,
}

/// Why no upgrades lead to the target. Each displays as a clause about the cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotOffered {
    /// If the version is only late, a run waits for it. If it does not exist, the run fails.
    #[error("its region, {location}, does not have {target}")]
    NotInRegion { location: String, target: Version },
    #[error("{0} needs long-term support, which the cluster does not have")]
    NeedsLongTermSupport(Version),
    #[error("no upgrades lead from {from} to {target}, and AKS offers it {}", listed(offered))]
    NoPath { from: Version, target: Version, offered: Vec<Upgrade> },
}

/// Upgrades as a message lists them.
pub(super) fn listed(upgrades: &[Upgrade]) -> String {
    let versions: Vec<_> = upgrades.iter().map(|upgrade| upgrade.version.to_string()).collect();
    if versions.is_empty() { "no upgrade".to_owned() } else { versions.join(", ") }
}

impl Cluster {
    /// The way to `target`. Only a cluster that [`is_behind`](Self::is_behind) needs an `offer`.
    pub fn route(&self, offer: Option<&Offer>, target: Version) -> Route {
        match (self.version, offer) {
            (None, _) => Route::Unknown("AKS reported no Kubernetes version for it.".to_owned()),
            (Some(current), _) if target.includes(current) => match self.lagging_pools() {
                _ if self.is_half_upgraded() => Route::HalfUpgraded,
                pools if pools.is_empty() => Route::AtTarget,
                pools => Route::PoolsBehind(pools),
            },
            (Some(current), _) if current > target => Route::Ahead,
            (Some(current), Some(offer)) => self.route_up(current, offer, target),
            (Some(_), None) => Route::Unknown("Its upgrades were not asked for.".to_owned()),
        }
    }

    fn route_up(&self, from: Version, offer: &Offer, target: Version) -> Route {
        let offered = match offer.upgrades_for(self) {
            Ok(upgrades) => upgrades,
            Err(why) => {
                let what = "The upgrades that AKS offers it";
                return Route::Unknown(format!("{what} could not be read: {why}"));
            }
        };
        let onward = |from| offer.region.as_ref().ok()?.upgrades(from, self.plan);
        if let Some(hops) = fewest_hops(offered.clone(), onward, from, target) {
            return Route::Hops(hops);
        }
        Route::NotOffered(match &offer.region {
            // The offer itself covers the next minor version, so only a longer way is in doubt.
            Err(why) if target.without_patch() > from.next_minor() => {
                let what = "The Kubernetes versions of its region";
                return Route::Unknown(format!("{what} could not be read: {why}"));
            }
            Ok(region) if region.newest(target).is_none() => {
                NotOffered::NotInRegion { location: self.location.clone(), target }
            }
            Ok(region)
                if self.plan == SupportPlan::Community && !region.has_plan(target, self.plan) =>
            {
                NotOffered::NeedsLongTermSupport(target)
            }
            _ => NotOffered::NoPath { from, target, offered },
        })
    }
}

/// Searches breadth first, and the longest jump first.
fn fewest_hops(
    offered: Vec<Upgrade>,
    onward: impl Fn(Version) -> Option<Vec<Upgrade>>,
    from: Version,
    target: Version,
) -> Option<Vec<Hop>> {
    let mut visited = HashSet::from([from.without_patch()]);
    let mut ways = VecDeque::from([(Vec::new(), offered)]);
    while let Some((hops, upgrades)) = ways.pop_front() {
        let extended = |target, lands_on| [&hops[..], &[Hop { target, lands_on }]].concat();
        // AKS takes a minor version to mean its newest patch that is not a preview.
        let landing = |target: Version| {
            let fitting = upgrades.iter().filter(|upgrade| target.includes(upgrade.version));
            fitting.max_by_key(|upgrade| (!upgrade.is_preview, upgrade.version)).copied()
        };
        if let Some(upgrade) = landing(target) {
            return Some(extended(target, upgrade));
        }
        let minors = upgrades.iter().rev().map(|upgrade| upgrade.version.without_patch());
        for minor in
            minors.filter(|minor| *minor < target.without_patch() && visited.insert(*minor))
        {
            ways.extend(
                landing(minor).and_then(|it| Some((extended(minor, it), onward(it.version)?))),
            );
        }
    }
    None
}
