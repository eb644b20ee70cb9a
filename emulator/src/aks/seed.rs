use std::collections::BTreeMap;

use serde::Deserialize;
use uuid::Uuid;

use super::{Clusters, Traits};
use crate::api::id::{ClusterId, region};
use crate::sign_in::SUBSCRIPTION_ID;

const MOST_CLUSTERS: usize = 50_000;

/// An `[[existing_clusters]]` entry: clusters that lists show before anything has named them.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterSeed {
    pub name: String,
    pub count: usize,
    pub arc: bool,
    pub subscriptions: Vec<String>,
    pub resource_groups: Vec<String>,
    pub locations: Vec<String>,
    pub tags: BTreeMap<String, String>,
}

impl Default for ClusterSeed {
    fn default() -> Self {
        Self {
            name: "aks-{i}".into(),
            count: 1,
            arc: false,
            subscriptions: Vec::new(),
            resource_groups: Vec::new(),
            locations: Vec::new(),
            tags: BTreeMap::new(),
        }
    }
}

impl Clusters {
    /// Makes the clusters that do not exist yet, and returns the ids of all.
    pub fn seed(&mut self, seed: &ClusterSeed) -> Result<Vec<ClusterId>, String> {
        if seed.count > MOST_CLUSTERS {
            return Err(format!("{} clusters are more than {MOST_CLUSTERS}", seed.count));
        }
        if let Some(malformed) = seed.subscriptions.iter().find(|id| Uuid::try_parse(id).is_err()) {
            return Err(format!("{malformed:?} is not a subscription id"));
        }
        let plant = |index: usize| {
            let dealt = |all: &[String], default: &str| {
                all.get(index % all.len().max(1)).map_or(default, String::as_str).to_owned()
            };
            let id = ClusterId {
                subscription: dealt(&seed.subscriptions, SUBSCRIPTION_ID),
                group: dealt(&seed.resource_groups, "rg-fleet"),
                name: seed.name.replace("{i}", &index.to_string()),
                is_arc: seed.arc,
            };
            ClusterId::parse(&id.to_string()).ok_or_else(|| format!("{id} is no cluster's id"))?;
            let usual = Traits::default();
            let location = region(&dealt(&seed.locations, &usual.location))?;
            self.get_or_make(&id, || Traits { location, tags: seed.tags.clone(), ..usual });
            Ok(id)
        };
        (0..seed.count).map(plant).collect()
    }
}
