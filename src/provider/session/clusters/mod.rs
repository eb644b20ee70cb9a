//! The one reader of clusters and of the versions on offer to them.

mod capacity;
mod lists;
mod offers;
mod record;
mod support;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

pub use capacity::read_capacity;
pub use lists::Scope;
pub use offers::{Regions, upgrade_profile};
pub use record::Record;
pub use support::Supports;

use super::Azure;
use super::errors::failed_to;
use crate::arm::{Client, Error, ResourceId};
use crate::fleet::cluster::Upgrade;
use crate::plugin::Diagnostic;
use crate::provider::schema::ids;

/// It has every field of an Arc-enabled cluster that is read here, and is old enough for any cloud.
const ARC_API_VERSION: &str = "2021-10-01";

/// Longer than a plan of 1,000 members, and shorter than AKS takes to change a cluster.
const LIFETIME: Duration = Duration::from_secs(120);

/// Enough to use all 25 reads a second that ARM allows, even if each takes a second.
const READS_AT_ONCE: usize = 32;

/// Reads each thing once, however many callers ask. A new reader knows nothing, and so reads
/// afresh.
#[derive(Default)]
pub struct ClusterReader {
    clusters: Answers<ResourceId, Arc<Record>>,
    lists: Slots<Scope, tokio::sync::Mutex<Option<lists::Listing>>>,
    /// By region, and the subscription through which it was asked.
    regions: Slots<String, tokio::sync::Mutex<Regions>>,
    profiles: Answers<ResourceId, Vec<Upgrade>>,
}

/// Azure's refusal to show one thing. Any other failure says nothing of that thing, so it is an
/// error for the caller that met it, and is not kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    Refused(String),
}

/// Each cluster that was asked for, by its id.
pub type Clusters = HashMap<ResourceId, Result<Arc<Record>, Unreadable>>;

impl ClusterReader {
    /// Reads clusters from lists where that is cheaper, and singly where it is not. ARM leaves
    /// out of a list what the caller may not read, so only a single read says why one is missing.
    pub async fn read(
        &self,
        azure: &Azure<'_>,
        ids: impl IntoIterator<Item = &ResourceId>,
    ) -> Result<Clusters, Diagnostic> {
        let ids: Vec<_> = ids.into_iter().collect();
        self.fill_from_lists(azure, &ids).await;
        side_by_side(ids.into_iter().map(|id| self.read_one(azure, id)).collect()).await
    }

    async fn read_one(
        &self,
        azure: &Azure<'_>,
        id: &ResourceId,
    ) -> Result<(ResourceId, Result<Arc<Record>, Unreadable>), Diagnostic> {
        let read = || async { Ok(Arc::new(Record::new(id.clone(), body(azure, id).await?))) };
        let answer = self.clusters.answer(azure, id, read).await.map_err(failed_to("read", id))?;
        Ok((id.clone(), answer))
    }
}

/// A cluster's whole body, read afresh.
pub async fn body(azure: &Azure<'_>, id: &ResourceId) -> Result<Json, Error> {
    client_for(azure, cluster_type(id)).get(id, &azure.deadline).await
}

fn cluster_type(id: &ResourceId) -> &'static str {
    if id.is(ids::ARC_CLUSTER) { ids::ARC_CLUSTER } else { ids::AKS_CLUSTER }
}

fn client_for(azure: &Azure<'_>, cluster_type: &str) -> Client {
    match cluster_type {
        ids::ARC_CLUSTER => azure.arm.with_api_version(ARC_API_VERSION),
        _ => aks(azure),
    }
}

fn aks(azure: &Azure<'_>) -> Client {
    azure.arm.with_api_version(azure.arm.settings().aks_api_version())
}

async fn side_by_side<T, All: Default + Extend<T>>(
    reads: Vec<impl Future<Output = Result<T, Diagnostic>>>,
) -> Result<All, Diagnostic> {
    stream::iter(reads).buffer_unordered(READS_AT_ONCE).try_collect().await
}

impl Unreadable {
    /// The request's id is left out, or every plan would show a change.
    fn sort<T>(read: Result<T, Error>) -> Result<Result<T, Self>, Error> {
        let error = match read {
            Ok(found) => return Ok(Ok(found)),
            Err(error) => error,
        };
        let Some(refusal) = error.api() else { return Err(error) };
        let why = format!("{}: {}", refusal.code, refusal.message);
        Ok(Err(if error.is_not_found() { Self::Gone(why) } else { Self::Refused(why) }))
    }
}

/// One shared value for each key, made when it is first asked for.
struct Slots<K, V>(Mutex<HashMap<K, Arc<V>>>);

type Answers<K, T> = Slots<K, OnceCell<Result<T, Unreadable>>>;

impl<K, V> Default for Slots<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Default> Slots<K, V> {
    fn get(&self, key: &K) -> Arc<V> {
        Arc::clone(self.0.lock().entry(key.clone()).or_default())
    }

    fn len(&self) -> usize {
        self.0.lock().len()
    }
}

impl<K: Clone + Eq + Hash, T: Clone> Answers<K, T> {
    /// The answer that is known, or else that of `read`, for which other callers wait.
    async fn answer<F: Future<Output = Result<T, Error>>>(
        &self,
        azure: &Azure<'_>,
        key: &K,
        read: impl FnOnce() -> F,
    ) -> Result<Result<T, Unreadable>, Error> {
        let slot = self.get(key);
        // Boxed, or a thousand answers that are known already would each hold a request's future.
        let answer = slot.get_or_try_init(|| async { Unreadable::sort(Box::pin(read()).await) });
        azure.deadline.run(answer).await?.cloned()
    }
}

/// The reader that everything in a plan shares.
#[derive(Default)]
pub struct SharedReader(Mutex<Option<(Instant, Arc<ClusterReader>)>>);

impl SharedReader {
    /// For when an apply has done, or waited for, something that may have changed clusters.
    pub fn forget(&self) {
        self.0.lock().take();
    }

    pub fn reader(&self) -> Arc<ClusterReader> {
        let mut current = self.0.lock();
        current.take_if(|(made, _)| made.elapsed() > LIFETIME);
        Arc::clone(&current.get_or_insert_with(|| (Instant::now(), Arc::default())).1)
    }
}
