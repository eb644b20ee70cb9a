//! Lists of clusters, read whole to find clusters, or in part to save single reads.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use futures::future::join_all;
use serde_json::Value as Json;

use super::{ClusterReader, Record, client_for, cluster_type};
use crate::arm::{Collection, Error, Pages, ResourceId};
use crate::provider::schema::ids;
use crate::provider::session::Azure;

/// So many clusters are read singly, since a page may hold a hundred others.
const FEW: usize = 5;
/// A list gets one page, one more for every so many clusters that are wanted of it,
const WANTED_PER_PAGE: usize = 10;
/// and one more for every so many that it has yielded. So a sparse list is soon given up.
const FOUND_PER_PAGE: usize = 2;
/// Of the clusters that are only listed, so many are kept for the rest of the plan: two full fleets.
const MOST_KEPT: usize = 2000;

/// The clusters of one type in a subscription, or in one of its resource groups.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    resource_type: &'static str,
    subscription: String,
    group: Option<String>,
}

impl Scope {
    pub fn new(resource_type: &'static str, subscription: &str, group: Option<&str>) -> Self {
        let (subscription, group) = (subscription.to_lowercase(), group.map(str::to_lowercase));
        Self { resource_type, subscription, group }
    }

    fn collection(&self) -> Collection {
        match &self.group {
            Some(group) => Collection::in_group(&self.subscription, group, self.resource_type),
            None => Collection::in_subscription(&self.subscription, self.resource_type),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.resource_type == ids::ARC_CLUSTER { "Arc-enabled" } else { "AKS" };
        let group = self.group.as_ref().map(|group| format!("resource group {group:?} of "));
        write!(
            f,
            "the {kind} clusters in {}subscription {}",
            group.unwrap_or_default(),
            self.subscription
        )
    }
}

/// A list, as far as it has been read.
pub(super) struct Listing {
    pages: Pages,
    records: HashMap<ResourceId, Arc<Record>>,
    /// Why it cannot be taken for the whole list.
    failure: Option<Error>,
    /// Some of the clusters on its pages were not kept, so it serves no later caller.
    has_gaps: bool,
}

impl Listing {
    fn new(scope: &Scope) -> Self {
        let pages = Pages::new(scope.collection());
        Self { pages, records: HashMap::new(), failure: None, has_gaps: false }
    }

    fn has_more(&self) -> bool {
        !self.pages.is_done() && self.failure.is_none()
    }
}

impl ClusterReader {
    /// Hands `visit` every cluster in a scope that the caller may read, in no order, or fails. A
    /// list that shifts can show a cluster twice.
    pub async fn list(
        &self,
        azure: &Azure<'_>,
        scope: &Scope,
        visit: impl Fn(&Arc<Record>),
    ) -> Result<(), Error> {
        let slot = self.lists.get(scope);
        let mut slot = azure.deadline.run(slot.lock()).await?;
        // The failure may have been another caller's timeout.
        slot.take_if(|listing| listing.failure.is_some() || listing.has_gaps);
        let listing = slot.get_or_insert_with(|| Listing::new(scope));
        listing.records.values().for_each(&visit);
        let keeps = |record: &Arc<Record>| {
            visit(record);
            self.clusters.len() < MOST_KEPT
        };
        while listing.has_more() {
            self.read_page(azure, scope, listing, keeps).await;
        }
        listing.failure.clone().map_or(Ok(()), Err)
    }

    /// Looks for clusters in their subscription's list, and for the rest in their resource group's,
    /// which is all that some callers may read. A list that fails only leaves more to single reads.
    pub(super) async fn fill_from_lists(&self, azure: &Azure<'_>, ids: &[&ResourceId]) {
        let subscriptions = by_scope(ids, |_| None);
        let searches = subscriptions.iter().map(|(subscription, ids)| async move {
            let groups = by_scope(ids, |id| Some(id.resource_group()));
            // One resource group's list is never the longer, but the other may be there already.
            let is_begun =
                self.lists.get(subscription).try_lock().ok().is_none_or(|it| it.is_some());
            if groups.len() > 1 || is_begun {
                self.search(azure, subscription, ids).await;
            }
            join_all(groups.iter().map(|(group, ids)| self.search(azure, group, ids))).await;
        });
        join_all(searches.collect::<Vec<_>>()).await;
    }

    async fn search(&self, azure: &Azure<'_>, scope: &Scope, ids: &[&ResourceId]) {
        let slots: Vec<_> = ids.iter().map(|id| self.clusters.get(id)).collect();
        let missing = || slots.iter().filter(|slot| !slot.initialized()).count();
        let slot = self.lists.get(scope);
        let Ok(mut slot) = azure.deadline.run(slot.lock()).await else { return };
        let wanted = missing();
        if wanted <= FEW {
            return;
        }
        slot.take_if(|listing| listing.has_gaps);
        let listing = slot.get_or_insert_with(|| Listing::new(scope));
        let allowed = || 1 + ids.len() / WANTED_PER_PAGE + (wanted - missing()) / FOUND_PER_PAGE;
        while listing.has_more() && missing() > 1 && listing.pages.count() < allowed() {
            self.read_page(azure, scope, listing, |_| true).await;
        }
    }

    async fn read_page(
        &self,
        azure: &Azure<'_>,
        scope: &Scope,
        listing: &mut Listing,
        keeps: impl Fn(&Arc<Record>) -> bool,
    ) {
        let client = client_for(azure, scope.resource_type);
        let keep = |body: Json| {
            let Some(id) = body["id"].as_str().and_then(|id| id.parse::<ResourceId>().ok()) else {
                listing.failure = Some(Error::Limit("the list holds a cluster with no id".into()));
                return;
            };
            let record = Arc::new(Record::new(id.clone(), body));
            if !keeps(&record) {
                listing.has_gaps = true;
                return;
            }
            // A cluster that is known already keeps the answer that its callers have had.
            self.clusters.get(&id).set(Ok(Arc::clone(&record))).ok();
            listing.records.insert(id, record);
        };
        if let Err(error) = Box::pin(listing.pages.read_next(&client, &azure.deadline, keep)).await
        {
            tracing::info!("cannot list {scope}: {error}");
            listing.failure = Some(error);
        }
    }
}

fn by_scope<'a>(
    ids: &[&'a ResourceId],
    group: fn(&ResourceId) -> Option<&str>,
) -> HashMap<Scope, Vec<&'a ResourceId>> {
    let mut scopes: HashMap<_, Vec<_>> = HashMap::new();
    for &id in ids {
        scopes
            .entry(Scope::new(cluster_type(id), id.subscription(), group(id)))
            .or_default()
            .push(id);
    }
    scopes
}
