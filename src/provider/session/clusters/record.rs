//! What is kept of a cluster's body, most of which is of no use here.

use serde_json::Value as Json;

use crate::arm::ResourceId;
use crate::fleet::cluster::Cluster;

const KEPT: &str = "location tags eTag systemData properties";
const KEPT_PROPERTIES: &str = "kubernetesVersion currentKubernetesVersion powerState \
    provisioningState supportPlan autoUpgradeProfile agentPoolProfiles";
const KEPT_OF_POOLS: &str = "name mode count vmSize osType osSKU orchestratorVersion \
    currentOrchestratorVersion nodeImageVersion powerState provisioningState";

/// A cluster that was read.
#[derive(Debug)]
pub struct Record {
    pub id: ResourceId,
    pub cluster: Cluster,
    /// As JSON text, which takes a tenth of the memory of a parsed object.
    summary: Box<str>,
}

impl Record {
    pub fn new(id: ResourceId, mut body: Json) -> Self {
        let mut cluster = Cluster::from_arm(&body);
        cluster.node_pools.shrink_to_fit();
        keep(&mut body, KEPT);
        if let Some(properties) = body.get_mut("properties") {
            keep(properties, KEPT_PROPERTIES);
            let pools = properties.get_mut("agentPoolProfiles").and_then(Json::as_array_mut);
            pools.into_iter().flatten().for_each(|pool| keep(pool, KEPT_OF_POOLS));
        }
        Self { id, cluster, summary: body.to_string().into() }
    }

    /// The parts of its body that data sources export.
    pub fn summary(&self) -> Json {
        serde_json::from_str(&self.summary).unwrap_or_default()
    }

    pub fn summary_text(&self) -> &str {
        &self.summary
    }
}

fn keep(object: &mut Json, names: &str) {
    if let Json::Object(fields) = object {
        fields.retain(|name, _| names.split(' ').any(|kept| kept == name));
    }
}
