//! Whether the subscriptions and networks of clusters let them be upgraded.
//!
//! What AKS is sure to refuse is an obstacle of one cluster. What the clusters of a stage need
//! together is an estimate, and gives a [`Shortfall`].

mod locks;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::Version;
use super::cluster::readiness::{Code, Finding};
use super::cluster::{Cluster, ClusterId};
use super::rollout::{Plan, PlannedStage};
use locks::Lock;

/// The quota that every family counts against.
const ALL_FAMILIES: &str = "cores";

/// What could be read of quotas, networks and locks. What it lacks, it takes for no limit.
#[derive(Clone, Debug, Default)]
pub struct Capacity {
    free: BTreeMap<Resource, u64>,
    /// By name, the family and the vCPUs of each size of machine.
    sizes: BTreeMap<String, (String, u64)>,
    locks: Vec<Lock>,
}

/// Something that surge nodes use up. Its names are in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Resource {
    Quota { subscription: String, region: String, family: String },
    Subnet(String),
    PodRange(ClusterId),
}

/// One cluster's upgrade.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub id: &'a ClusterId,
    pub cluster: &'a Cluster,
    /// `None` for node images.
    pub target: Option<Version>,
    pub touches_nodes: bool,
}

/// The clusters that a stage upgrades at once may need more of something than is free.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub stage: String,
    /// Those that need the most.
    pub members: Vec<String>,
    resource: Resource,
    needed: u64,
    free: u64,
}

/// Of one resource: the least that an upgrade can do with, and what all its pools ask for.
type Demands = BTreeMap<Resource, [u64; 2]>;

impl Capacity {
    /// Takes in one entry of a region's compute `usages`.
    pub fn add_quota(&mut self, subscription: &str, region: &str, usage: &Value) {
        let family = usage["name"]["value"].as_str().map(family_name);
        let quota = family.map(|family| Resource::Quota {
            subscription: subscription.to_lowercase(),
            region: region.to_owned(),
            family,
        });
        self.free.extend(quota.zip(headroom(usage)));
    }

    /// Takes in one entry of the compute `skus`.
    pub fn add_size(&mut self, sku: &Value) {
        let mut capabilities = sku["capabilities"].as_array().into_iter().flatten();
        let cpus = capabilities
            .find(|it| it["name"] == "vCPUs")
            .and_then(|it| it["value"].as_str()?.parse().ok());
        let size = sku["family"].as_str().map(family_name).zip(cpus);
        self.sizes.extend(sku["name"].as_str().map(str::to_lowercase).zip(size));
    }

    /// Takes in one entry of a virtual network's `usages`.
    pub fn add_subnet(&mut self, usage: &Value) {
        let subnet = usage["id"].as_str().map(|id| Resource::Subnet(id.to_lowercase()));
        self.free.extend(subnet.zip(headroom(usage)));
    }

    pub fn add_lock(&mut self, lock: &Value) {
        self.locks.extend(Lock::from_arm(lock));
    }

    /// What the locks on a cluster and its nodes mean for its upgrade.
    pub fn lock(&self, candidate: Candidate<'_>) -> Option<Finding> {
        self.locks
            .iter()
            .filter_map(|lock| lock.finding(candidate))
            .max_by_key(|it| it.code.blocks())
    }

    /// What a cluster lacks for even the least surge that AKS tries. The message leaves out how
    /// much is free, since a saved plan is held to it.
    pub fn lack(&self, candidate: Candidate<'_>) -> Option<Finding> {
        self.demands(candidate).into_iter().find_map(|(resource, [least, _])| {
            self.free(&resource, candidate.cluster).filter(|free| *free < least)?;
            let code = if matches!(resource, Resource::Quota { .. }) {
                Code::QuotaExceeded
            } else {
                Code::SubnetFull
            };
            Some(code.found(format!(
                "its surge nodes need at least {least} {resource}, and fewer are free"
            )))
        })
    }

    /// By stage, what its heaviest clusters would lack if they were upgraded at the same time.
    pub fn shortfalls(
        &self,
        plan: &Plan,
        candidates: &BTreeMap<&String, Candidate<'_>>,
    ) -> Vec<Shortfall> {
        let of_stage = |stage: &PlannedStage| {
            let mut loads = BTreeMap::<_, Vec<_>>::new();
            for group in &stage.groups {
                let mut own = BTreeMap::<_, Vec<_>>::new();
                for (name, it) in group.members.iter().filter_map(|it| candidates.get_key_value(it))
                {
                    for (resource, [_, wanted]) in self.demands(*it) {
                        own.entry(resource).or_default().push((Reverse(wanted), *name));
                    }
                }
                for (resource, all) in own {
                    loads.entry(resource).or_default().extend(heaviest(all, group.max_concurrency));
                }
            }
            let shortfall = |(resource, all): (Resource, Vec<(Reverse<u64>, &String)>)| {
                let all = heaviest(all, stage.max_concurrency);
                let needed = all.iter().fold(0, |sum: u64, it| sum.saturating_add(it.0.0));
                let free = self
                    .free(&resource, candidates[all.first()?.1].cluster)
                    .filter(|it| *it < needed)?;
                let mut members: Vec<_> = all.into_iter().map(|it| it.1.clone()).collect();
                members.sort();
                Some(Shortfall { stage: stage.name.clone(), members, resource, needed, free })
            };
            loads.into_iter().filter_map(shortfall).collect::<Vec<_>>()
        };
        plan.stages.iter().flat_map(of_stage).collect()
    }

    fn free(&self, resource: &Resource, cluster: &Cluster) -> Option<u64> {
        let nodes = cluster
            .node_pools
            .iter()
            .fold(0, |sum: u64, it| sum.saturating_add(it.surge.pool_size));
        match resource {
            Resource::PodRange(_) => Some(cluster.pod_ranges?.saturating_sub(nodes)),
            _ => self.free.get(resource).copied(),
        }
    }

    /// Pools are upgraded in turn, so the largest is the least. Their sum is on the safe side.
    fn demands(&self, Candidate { id, cluster, target, touches_nodes }: Candidate<'_>) -> Demands {
        let mut demands = Demands::new();
        let quota = |family: &str| Resource::Quota {
            subscription: id.subscription().to_owned(),
            region: cluster.location.clone(),
            family: family.to_owned(),
        };
        for surge in cluster.node_pools.iter().filter(|_| touches_nodes).map(|pool| &pool.surge) {
            let size = surge.vm_size.as_ref().and_then(|it| self.sizes.get(it));
            let cpus = size
                .into_iter()
                .flat_map(|(family, cpus)| [(quota(family), *cpus), (quota(ALL_FAMILIES), *cpus)]);
            let addresses =
                surge.subnets.iter().map(|(id, each)| (Resource::Subnet(id.clone()), *each));
            for (resource, each) in
                cpus.chain(addresses).chain([(Resource::PodRange(id.clone()), 1)])
            {
                let [least, wanted] =
                    surge.nodes(target.or(cluster.version)).map(|it| it.saturating_mul(each));
                let sum = demands.entry(resource).or_default();
                *sum = [sum[0].max(least), sum[1].saturating_add(wanted)];
            }
        }
        demands.retain(|_, [_, wanted]| *wanted > 0);
        demands
    }
}

fn heaviest<T: Ord>(mut loads: Vec<T>, at_once: Option<u64>) -> Vec<T> {
    loads.sort();
    loads.truncate(at_once.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX));
    loads
}

/// Some families have spaces in one list and none in the other.
fn family_name(text: &str) -> String {
    text.to_lowercase().replace(' ', "")
}

/// A network reports -1 for a subnet whose use it does not know.
fn headroom(usage: &Value) -> Option<u64> {
    let number = |key: &str| {
        usage[key].as_f64().or_else(|| usage[key].as_str()?.parse().ok()).filter(|it| *it >= 0.0)
    };
    Some((number("limit")? - number("currentValue")?) as u64)
}

impl Shortfall {
    pub fn code(&self) -> Code {
        if matches!(self.resource, Resource::Quota { .. }) {
            Code::QuotaLow
        } else {
            Code::SubnetLow
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stage, members, resource, needed, free } = self;
        let count = members.len();
        write!(
            f,
            "stage {stage:?} upgrades {count} at a time, which may need {needed} {resource}, and \
             {free} are free"
        )
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quota { subscription, region, family } => {
                write!(f, "vCPUs of the quota {family} in {region} of subscription {subscription}")
            }
            Self::Subnet(id) => write!(
                f,
                "addresses in the subnet {}",
                id.split_once("/virtualnetworks/").map_or(&**id, |it| it.1)
            ),
            Self::PodRange(_) => f.write_str("/24 ranges of its podCidr"),
        }
    }
}
