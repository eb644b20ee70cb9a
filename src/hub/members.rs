//! The hub's view of each member: its `MemberCluster` object.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Hub, HubError, Kind};
use crate::fleet::health::{self, Agent, Condition, Eligibility};
use crate::fleet::placement::Taint;
use crate::fleet::{Labels, Member, ResourceUsage};

/// The version whose members have no taints, properties or available resources.
pub(super) const OLDER_API: &str = "fleet.azure.com/v1alpha1";
/// The hub stores `v1beta1`, and a write through another version would drop any field that the
/// other lacks.
pub(super) const MEMBER_CLUSTER: Kind = Kind {
    name: "MemberCluster",
    api_versions: &[
        "cluster.kubernetes-fleet.io/v1beta1",
        "cluster.kubernetes-fleet.io/v1",
        OLDER_API,
    ],
};
/// A member that has this condition, true or false, reports its namespaces.
const NAMESPACES_COLLECTED: &str = "NamespaceCollectionSucceeded";

/// A member as the hub sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Whole")]
pub struct HubMember {
    pub name: String,
    /// `Join` or `Leave`. Only the older API has it.
    pub state: Option<String>,
    /// Whether the hub's own `Joined` condition holds.
    pub joined: bool,
    /// Whether the member agent last said that the cluster is healthy.
    pub healthy: bool,
    /// Whether it could take new placements at the time of reading.
    pub eligible: bool,
    pub ineligible_reason: Option<String>,
    pub identity: Identity,
    pub heartbeat_period_seconds: Option<i64>,
    /// The member agent's.
    pub last_heartbeat: Option<Timestamp>,
    pub agents: Vec<Agent>,
    pub conditions: Vec<Condition>,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub properties: BTreeMap<String, String>,
    pub resources: ResourceUsage,
    #[serde(skip)]
    eligibility: Eligibility,
    #[serde(skip)]
    namespaces: Option<BTreeSet<String>>,
}

/// The Kubernetes subject as which a member's agents sign in to the hub.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub api_group: Option<String>,
}

impl Hub {
    /// Every member, sorted by name.
    pub async fn members(&self) -> Result<Vec<HubMember>, HubError> {
        let mut members: Vec<HubMember> =
            self.api(MEMBER_CLUSTER, None).await?.in_large_pages().list(None).await?;
        members.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(members)
    }

    /// Fails with [`HubError::MissingRole`] unless this identity may list members.
    pub async fn check_role(&self) -> Result<(), HubError> {
        self.api(MEMBER_CLUSTER, None).await?.check_access().await
    }
}

impl HubMember {
    /// What the scheduler knows of this member.
    pub fn to_member(&self) -> Member {
        let properties = self.properties.clone().into_iter().chain(self.resources.as_properties());
        Member {
            name: self.name.clone(),
            group: None,
            labels: Labels::complete(self.labels.clone()),
            properties: Some(properties.collect()),
            taints: Some(self.taints.clone()),
            eligibility: Some(self.eligibility.clone()),
            namespaces: self.namespaces.clone(),
        }
    }
}

impl From<Whole> for HubMember {
    fn from(Whole { metadata, spec, status }: Whole) -> Self {
        let holds =
            |conditions, kind| Condition::find(conditions, kind).is_some_and(Condition::holds);
        let agent = health::member_agent(&status.agent_status);
        let is_leaving =
            metadata.deletion_timestamp.is_some() || spec.state.as_deref() == Some("Leave");
        let eligibility = health::eligibility(is_leaving, &status.agent_status, Timestamp::now());
        Self {
            name: metadata.name.unwrap_or_default(),
            namespaces: Condition::find(&status.conditions, NAMESPACES_COLLECTED)
                .map(|_| status.namespaces.into_keys().collect()),
            state: spec.state,
            joined: holds(&status.conditions, Condition::JOINED),
            healthy: agent.is_some_and(|agent| holds(&agent.conditions, Condition::HEALTHY)),
            eligible: eligibility == Eligibility::Eligible,
            ineligible_reason: eligibility.obstacle().map(str::to_owned),
            eligibility,
            identity: spec.identity,
            heartbeat_period_seconds: spec.heartbeat_period_seconds,
            last_heartbeat: agent.and_then(|agent| agent.last_heartbeat),
            agents: status.agent_status,
            conditions: status.conditions,
            labels: metadata.labels.unwrap_or_default(),
            taints: spec.taints,
            properties: status.properties.into_iter().map(|(name, it)| (name, it.value)).collect(),
            resources: ResourceUsage {
                capacity: quantities(status.resource_usage.capacity),
                allocatable: quantities(status.resource_usage.allocatable),
                available: quantities(status.resource_usage.available),
            },
        }
    }
}

/// Kubernetes writes a quantity as a string or as an integer.
fn quantities(amounts: BTreeMap<String, Value>) -> BTreeMap<String, String> {
    let text = |amount: Value| amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
    amounts.into_iter().map(|(resource, amount)| (resource, text(amount))).collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    state: Option<String>,
    identity: Identity,
    heartbeat_period_seconds: Option<i64>,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    agent_status: Vec<Agent>,
    conditions: Vec<Condition>,
    properties: BTreeMap<String, Property>,
    resource_usage: Usage,
    namespaces: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Property {
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    capacity: BTreeMap<String, Value>,
    allocatable: BTreeMap<String, Value>,
    available: BTreeMap<String, Value>,
}
