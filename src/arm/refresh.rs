//! Serves the refresh of many children of one object from their list.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::cache::Listing;
use super::list::named_text;
use super::{Client, Collection, Deadline, Error, Pages, ResourceId};

/// So many children are read singly before a list is begun.
const SINGLE_READS: usize = 10;
/// Each further refresh pays for so many pages, so a list is read only as far as demand warrants.
const PAGES_PER_REFRESH: usize = 2;
/// A page that takes longer leaves the rest of the deadline to single reads.
const PAGE_TIMEOUT: Duration = Duration::from_secs(20);

impl Listing {
    fn new(parent: &ResourceId, collection: &str) -> Self {
        let pages = Some(Pages::new(Collection::children(parent, collection)));
        Self { begun: Instant::now(), refreshes: 0, pages, unclaimed: HashMap::new() }
    }

    /// Hands out an object's copy, reading on in the list as far as has been paid for.
    async fn claim(&mut self, name: &str, client: &Client, deadline: &Deadline) -> Option<Value> {
        self.refreshes += 1;
        let allowed = self.refreshes.saturating_sub(SINGLE_READS) * PAGES_PER_REFRESH;
        loop {
            if let Some(text) = self.unclaimed.remove(name) {
                return serde_json::from_str(&text).ok();
            }
            let pages = self.pages.as_mut().filter(|pages| pages.count() < allowed)?;
            let keep = |item: Value| self.unclaimed.extend(named_text(&item));
            match pages.read_next(client, &deadline.limited_to(PAGE_TIMEOUT), keep).await {
                Ok(()) if pages.is_done() => self.pages = None,
                Ok(()) => {}
                Err(error) => {
                    tracing::info!("reading singly, since the list failed: {error}");
                    self.pages = None;
                }
            }
        }
    }
}

impl Client {
    /// Whether this client has written to, or under, the top-level object that holds `id`.
    pub fn has_written(&self, id: &ResourceId) -> bool {
        self.shared.cache.written.lock().contains(&id.root())
    }

    /// Like [`get_opt`](Self::get_opt), but when many siblings are asked for, most come from
    /// their list. Only a read of the object itself ever says that it is gone.
    pub async fn refresh(
        &self,
        id: &ResourceId,
        deadline: &Deadline,
    ) -> Result<Option<Value>, Error> {
        match deadline.run(self.listed_copy(id, deadline)).await? {
            Some(object) => Ok(Some(object)),
            None => self.get_opt(id, deadline).await,
        }
    }

    /// Says that `count` refreshes of `id` and its siblings are coming, so that even the first of
    /// them are served from the list.
    pub async fn expect_refreshes(&self, id: &ResourceId, count: usize) {
        if let Some(mut listing) = self.listing(id).await.filter(|_| count > SINGLE_READS) {
            listing.refreshes += count;
        }
    }

    async fn listed_copy(&self, id: &ResourceId, deadline: &Deadline) -> Option<Value> {
        let mut listing = self.listing(id).await?;
        let copy = listing.claim(&id.name().to_lowercase(), self, deadline).await;
        // Both may have changed while a page was on its way.
        copy.filter(|_| !self.is_old(&listing) && !self.has_written(id))
    }

    /// The list that has `id`, unless a write has made it useless.
    async fn listing(&self, id: &ResourceId) -> Option<OwnedMutexGuard<Listing>> {
        let parent = id.parent().filter(|_| !self.has_written(id))?;
        let fresh = || Listing::new(&parent, id.collection());
        let key = (parent.clone(), id.collection().to_owned(), self.api_version.clone());
        let all = &self.shared.cache.listings;
        let listing = all.lock().entry(key).or_insert_with(|| Arc::new(fresh().into())).clone();
        let mut listing = listing.lock_owned().await;
        if self.is_old(&listing) {
            *listing = fresh();
        }
        Some(listing)
    }

    fn is_old(&self, listing: &Listing) -> bool {
        listing.begun.elapsed() > self.shared.timing.list_lifetime
    }
}
