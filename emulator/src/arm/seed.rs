use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Arm;
use crate::aks::ClusterSeed;
use crate::api::id::{Kind, ResourceId};
use crate::api::version::Api;
use crate::json::Json;
use crate::schema::Reader;
use crate::sign_in::{CLIENT_ID, SUBSCRIPTION_ID};

/// A `[[fleets]]` entry: a fleet that exists from the start, with its members.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetSeed {
    name: String,
    resource_group: String,
    location: String,
    hub: bool,
    members: usize,
    member_name: String,
    cluster_name: String,
    cluster_subscriptions: Vec<String>,
    cluster_resource_groups: Vec<String>,
    cluster_locations: Vec<String>,
    groups: Vec<String>,
    labels: BTreeMap<String, String>,
}

impl Default for FleetSeed {
    fn default() -> Self {
        Self {
            name: String::new(),
            resource_group: "rg-fleet".into(),
            location: "westeurope".into(),
            hub: false,
            members: 0,
            member_name: "m{i}".into(),
            cluster_name: "{fleet}-{i}".into(),
            cluster_subscriptions: Vec::new(),
            cluster_resource_groups: Vec::new(),
            cluster_locations: Vec::new(),
            groups: Vec::new(),
            labels: BTreeMap::new(),
        }
    }
}

impl Arm {
    pub fn seed(&mut self, seed: &FleetSeed) -> Result<(), String> {
        let fleet = ResourceId::of_fleet(SUBSCRIPTION_ID, &seed.resource_group, &seed.name);
        if self.store.get(&fleet).is_none() {
            let mut body = json!({ "location": seed.location });
            if seed.hub {
                body.set("/properties/hubProfile", json!({}));
            }
            self.plant(&fleet, &body)?;
        }
        let mut resource_groups = seed.cluster_resource_groups.clone();
        if resource_groups.is_empty() {
            resource_groups.push(seed.resource_group.clone());
        }
        let clusters = self.clusters.seed(&ClusterSeed {
            name: seed.cluster_name.replace("{fleet}", &seed.name),
            count: seed.members,
            subscriptions: seed.cluster_subscriptions.clone(),
            resource_groups,
            locations: seed.cluster_locations.clone(),
            ..ClusterSeed::default()
        });
        let clusters = clusters.map_err(|why| format!("fleets: {why}"))?;
        let mut groups = seed.groups.iter().cycle();
        for (index, cluster) in clusters.iter().enumerate() {
            let expand =
                |name: &str| name.replace("{i}", &index.to_string()).replace("{fleet}", &seed.name);
            let member = fleet.child(Kind::Member, &expand(&seed.member_name));
            let properties = json!({
                "clusterResourceId": cluster.to_string(),
                "group": groups.next(),
                "labels": seed.labels,
            });
            self.plant(&member, &json!({ "properties": properties }))?;
        }
        Ok(())
    }

    fn plant(&mut self, id: &ResourceId, body: &Value) -> Result<(), String> {
        if self.store.get(id).is_some() {
            return Err(format!("fleets: {id} exists already"));
        }
        let body = Reader::new(Api::Preview, &self.settings.rules).read(id.kind, body, None);
        body.and_then(|body| self.save(id, body, CLIENT_ID))
            .map_err(|error| format!("fleets: {id}: {}", error.message))?;
        self.finish_write(id);
        Ok(())
    }
}
