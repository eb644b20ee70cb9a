//! What AKS offers clusters: from their region's list, or from their own upgrade profile.

use std::collections::HashMap;
use std::sync::Arc;

use super::{ClusterReader, Clusters, Record, Unreadable, aks, side_by_side};
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::Version;
use crate::fleet::cluster::{Offer, Region, Upgrade, offered_upgrades};
use crate::plugin::Diagnostic;
use crate::provider::session::Azure;
use crate::provider::session::errors::{cannot, failed_to};

/// So many clusters are each asked for their own upgrades. That takes one round trip, and is AKS's
/// last word on a cluster.
const SMALL_FLEET: usize = 20;

/// Each region's versions, or why they could not be read, by the region's short name.
pub type Regions = HashMap<String, Result<Arc<Region>, String>>;

type Upgrades = Result<Vec<Upgrade>, String>;

/// The upgrades on offer to one cluster, read afresh.
pub async fn upgrade_profile(azure: &Azure<'_>, id: &ResourceId) -> Result<Vec<Upgrade>, Error> {
    let profile = id.child("upgradeProfiles", "default");
    Ok(offered_upgrades(&aks(azure).get(&profile, &azure.deadline).await?))
}

impl ClusterReader {
    /// The versions in every region that one of these AKS clusters is in.
    pub async fn regions(
        &self,
        azure: &Azure<'_>,
        records: &[&Record],
    ) -> Result<Regions, Diagnostic> {
        let mut subscriptions: HashMap<&str, Vec<String>> = HashMap::new();
        for Record { id, cluster, .. } in records {
            subscriptions
                .entry(&cluster.location)
                .or_default()
                .push(id.subscription().to_lowercase());
        }
        let reads = subscriptions.into_iter().map(|(location, mut subscriptions)| async move {
            subscriptions.sort();
            subscriptions.dedup();
            match self.region(azure, location, &subscriptions).await {
                Ok(region) => Ok((location.to_owned(), region)),
                Err(error) => {
                    Err(cannot(format!("read the Kubernetes versions of {location}"), &error))
                }
            }
        });
        side_by_side(reads.collect()).await
    }

    /// What is on offer to each of `clusters` that is behind `target`, for its `route`.
    pub async fn offers(
        &self,
        azure: &Azure<'_>,
        clusters: &Clusters,
        target: Version,
    ) -> Result<HashMap<ResourceId, Offer>, Diagnostic> {
        let readable = clusters.values().flatten().map(Arc::as_ref);
        let mut behind: Vec<_> = readable.filter(|it| it.cluster.is_behind(target)).collect();
        behind.sort_by_cached_key(|record| record.id.to_string().to_lowercase());
        let regions = self.regions(azure, &behind).await?;

        // Clusters that are alike have the same offer, so one answers for them all.
        let mut alike: HashMap<_, Vec<&Record>> = HashMap::new();
        for record in behind {
            let Record { id, cluster, .. } = record;
            let alone = (clusters.len() <= SMALL_FLEET).then_some(id);
            alike
                .entry((&cluster.location, cluster.version, cluster.plan, alone))
                .or_default()
                .push(record);
        }
        let reads = alike.into_iter().map(|((location, .., alone), records)| {
            let region = &regions[location];
            let listed = region.as_ref().ok().filter(|_| alone.is_none());
            let settled = listed.and_then(|it| it.settled_upgrades(&records[0].cluster, target));
            self.offers_of_alike(azure, records, settled, region)
        });
        let offers: Vec<Vec<_>> = side_by_side(reads.collect()).await?;
        Ok(offers.into_iter().flatten().collect())
    }

    async fn offers_of_alike(
        &self,
        azure: &Azure<'_>,
        records: Vec<&Record>,
        settled: Option<Vec<Upgrade>>,
        region: &Result<Arc<Region>, String>,
    ) -> Result<Vec<(ResourceId, Offer)>, Diagnostic> {
        let shared = match settled {
            Some(upgrades) => Some(upgrades),
            // A refusal is about one cluster, so after one each is asked for itself.
            None => self.own_upgrades(azure, &records[0].id).await?.ok(),
        };
        let shared = &shared;
        let reads = records.into_iter().map(|Record { id, .. }| async move {
            let upgrades = match shared {
                Some(upgrades) => Ok(upgrades.clone()),
                None => Box::pin(self.own_upgrades(azure, id)).await?,
            };
            Ok((id.clone(), Offer { upgrades, region: region.clone() }))
        });
        side_by_side(reads.collect()).await
    }

    async fn own_upgrades(
        &self,
        azure: &Azure<'_>,
        id: &ResourceId,
    ) -> Result<Upgrades, Diagnostic> {
        let answer = self.profiles.answer(azure, id, || upgrade_profile(azure, id)).await;
        let answer = answer.map_err(failed_to("read the upgrades on offer to", id))?;
        Ok(answer.map_err(|why| why.to_string()))
    }

    /// Asks through one subscription after another, since the call needs a role on a whole one.
    async fn region(
        &self,
        azure: &Azure<'_>,
        location: &str,
        subscriptions: &[String],
    ) -> Result<Result<Arc<Region>, String>, Error> {
        let slot = self.regions.get(&location.to_owned());
        let mut answers = azure.deadline.run(slot.lock()).await?;
        for subscription in subscriptions {
            if !answers.values().any(Result::is_ok) && !answers.contains_key(subscription) {
                let answer = Box::pin(read_region(azure, subscription, location)).await?;
                answers.insert(subscription.clone(), answer);
            }
        }
        let refusal = || subscriptions.iter().find_map(|subscription| answers.get(subscription));
        let answer = answers.values().find(|answer| answer.is_ok()).or_else(refusal);
        Ok(answer.cloned().unwrap_or_else(|| Err("No subscription was asked.".to_owned())))
    }
}

async fn read_region(
    azure: &Azure<'_>,
    subscription: &str,
    location: &str,
) -> Result<Result<Arc<Region>, String>, Error> {
    if location.is_empty() {
        return Ok(Err("AKS reported no region for the cluster.".to_owned()));
    }
    let path = format!("Microsoft.ContainerService/locations/{location}/kubernetesVersions");
    let versions = Collection::in_subscription(subscription, &path);
    Ok(match Unreadable::sort(aks(azure).list(&versions, &azure.deadline).await)? {
        Ok(entries) => {
            Region::from_arm(&entries).map(Arc::new).ok_or("AKS listed none.".to_owned())
        }
        Err(why) => Err(why.to_string()),
    })
}
