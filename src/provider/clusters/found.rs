//! The clusters that a search has found, in no more memory than their exports need.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::arm::ResourceId;
use crate::provider::schema::ids;
use crate::provider::session::clusters::Record;

#[derive(Default)]
pub struct Found {
    /// End to end in one block, which the allocator can give back before the reply is copied. It
    /// keeps small blocks for itself.
    summaries: String,
    clusters: Vec<(ResourceId, Range<usize>)>,
    /// By subscription and region.
    samples: HashMap<(String, String), Arc<Record>>,
}

impl Found {
    pub fn add(&mut self, record: &Arc<Record>) {
        let start = self.summaries.len();
        self.summaries.push_str(record.summary_text());
        self.clusters.push((record.id.clone(), start..self.summaries.len()));
        if record.id.is(ids::AKS_CLUSTER) {
            let place = (record.id.subscription().to_owned(), record.cluster.location.clone());
            self.samples.entry(place).or_insert_with(|| Arc::clone(record));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty()
    }

    /// One AKS cluster of each region in each subscription.
    pub fn samples(&self) -> Vec<&Record> {
        self.samples.values().map(Arc::as_ref).collect()
    }

    /// Each cluster once, in order of id, with only what its summary says of it.
    pub fn into_records(self) -> impl ExactSizeIterator<Item = Record> {
        let Self { summaries, mut clusters, .. } = self;
        clusters.sort_by_cached_key(|(id, _)| id.to_string().to_lowercase());
        clusters.dedup_by(|(one, _), (other, _)| one == other);
        clusters.into_iter().map(move |(id, range)| {
            Record::new(id, serde_json::from_str(&summaries[range]).unwrap_or_default())
        })
    }
}
