//! Reading what preflight looks at: locks, quotas, sizes and subnets. No call is for one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::READS_AT_ONCE;
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::lists::some_of;
use crate::fleet::preflight::{Candidate, Capacity};
use crate::plugin::Diagnostic;
use crate::provider::session::Azure;
use crate::provider::session::errors::cannot;

/// A list that is slower than this is done without, since preflight only saves a failed upgrade.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// One list.
enum Source<'a> {
    Locks(&'a str),
    /// Of a subscription and a region.
    Quotas(&'a str, &'a str),
    Sizes(&'a str, &'a str),
    Subnets(ResourceId),
}

impl Source<'_> {
    /// The list, its API version, and what a message calls it.
    fn describe(&self) -> (Collection, &'static str, String) {
        let in_subscription = Collection::in_subscription;
        match self {
            Self::Locks(id) => (
                in_subscription(id, "Microsoft.Authorization/locks"),
                "2020-05-01",
                format!("the locks of subscription {id}"),
            ),
            Self::Quotas(id, region) => (
                in_subscription(id, &format!("Microsoft.Compute/locations/{region}/usages")),
                "2026-04-01",
                format!("the quotas of subscription {id}"),
            ),
            Self::Sizes(id, region) => (
                in_subscription(id, "Microsoft.Compute/skus")
                    .filter(format!("location eq '{region}'")),
                "2021-07-01",
                format!("the machine sizes of {region}"),
            ),
            Self::Subnets(id) => (
                Collection::children(id, "usages"),
                "2026-05-01",
                format!("the subnets of network {:?}", id.name()),
            ),
        }
    }

    fn add(&self, capacity: &mut Capacity, entry: &Json) {
        match self {
            Self::Locks(_) => capacity.add_lock(entry),
            Self::Quotas(subscription, region) => capacity.add_quota(subscription, region, entry),
            Self::Sizes(..) => capacity.add_size(entry),
            Self::Subnets(_) => capacity.add_subnet(entry),
        }
    }
}

/// What could be read for these upgrades, and one warning for all that could not.
pub async fn read_capacity(
    azure: &Azure<'_>,
    candidates: &[Candidate<'_>],
) -> Result<(Capacity, Option<Diagnostic>), Diagnostic> {
    let (mut subscriptions, mut regions, mut subnets) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for Candidate { id, cluster, touches_nodes, .. } in candidates {
        let subscription = id.subscription();
        subscriptions.insert(subscription);
        if *touches_nodes {
            regions.insert((subscription, cluster.location.as_str()));
            subnets
                .extend(cluster.node_pools.iter().flat_map(|it| &it.surge.subnets).map(|it| &it.0));
        }
    }
    let networks = subnets.into_iter().filter_map(|id| Some(id.parse::<ResourceId>().ok()?.root()));
    let networks: BTreeMap<_, _> = networks.map(|id| (id.to_string(), id)).collect();
    let sources = (subscriptions.into_iter().map(Source::Locks))
        .chain(regions.iter().map(|it| Source::Quotas(it.0, it.1)))
        .chain(networks.into_values().map(Source::Subnets));
    let deadline = azure.deadline.limited_to(TIME_LIMIT.min(azure.deadline.limit() / 2));
    let (azure_for_lists, capacity) = (Azure { arm: azure.arm, deadline }, Mutex::default());
    let mut failures = read_all(&azure_for_lists, sources.collect(), &capacity).await;

    // A size is the same in every subscription, and its list is long, so a region gives it once.
    regions.retain(|it| !failures.contains_key(&Source::Quotas(it.0, it.1).describe().2));
    let regions: BTreeMap<_, _> = regions.into_iter().map(|(id, region)| (region, id)).collect();
    let sizes = regions.into_iter().map(|(region, id)| Source::Sizes(id, region));
    failures.extend(read_all(&azure_for_lists, sizes.collect(), &capacity).await);
    azure.deadline.check().map_err(|error| cannot("check quotas, networks and locks", &error))?;
    Ok((capacity.into_inner(), warning(&failures)))
}

/// Gives the error of each list that could not be read, by the list's name.
async fn read_all(
    azure: &Azure<'_>,
    sources: Vec<Source<'_>>,
    capacity: &Mutex<Capacity>,
) -> BTreeMap<String, Error> {
    let reads = sources.iter().map(|source| async move {
        let (collection, version, name) = source.describe();
        let add = |entry| source.add(&mut capacity.lock(), &entry);
        let listed =
            azure.arm.with_api_version(version).list_each(&collection, &azure.deadline, add).await;
        listed.err().map(|error| (name, error))
    });
    let outcomes: Vec<_> =
        stream::iter(reads.collect::<Vec<_>>()).buffer_unordered(READS_AT_ONCE).collect().await;
    outcomes.into_iter().flatten().collect()
}

fn warning(failures: &BTreeMap<String, Error>) -> Option<Diagnostic> {
    let cause = match failures.values().find(|error| error.status() == Some(403)) {
        Some(_) => "The role Reader on those subscriptions allows it.".to_owned(),
        None => format!("One error was: {}", failures.values().next()?),
    };
    let detail = format!(
        "Preflight could not read {}, and does not check them. {cause}",
        some_of(failures.keys())
    );
    Some(Diagnostic::warning("Some preflight checks were not made", detail))
}
