//! Evicting placements from a member. The hub has this only for those without a namespace.

use serde::Deserialize;
use serde_json::json;

use super::placements::VERSIONS;
use super::{Api, Hub, HubError, Kind};
use crate::fleet::health::Condition;

pub const BUDGET: Kind =
    Kind { name: "ClusterResourcePlacementDisruptionBudget", api_versions: VERSIONS };
const EVICTION: Kind = Kind { name: "ClusterResourcePlacementEviction", api_versions: VERSIONS };

/// On an eviction of a drain, this label names the member.
const DRAIN_LABEL: &str = "aksfleet/drain";

/// The evictions of one member's drain. Each stays on the hub until its workload is available
/// elsewhere, so that a later apply knows what is left to wait for.
pub struct Evictions {
    api: Api,
    member: String,
}

#[derive(Deserialize)]
#[serde(from = "Whole")]
pub struct Eviction {
    pub placement: String,
    /// `None` until the hub has judged it, which it does once. A refusal has the hub's message.
    pub verdict: Option<Result<(), String>>,
}

#[derive(Deserialize)]
struct Whole {
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    placement_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

impl From<Whole> for Eviction {
    fn from(Whole { spec, status: Status { conditions } }: Whole) -> Self {
        let refusal = conditions.iter().find(|it| it.fails()).map(|it| Err(it.message.clone()));
        let executed = Condition::find(&conditions, "Executed").filter(|it| it.holds());
        Self { placement: spec.placement_name, verdict: refusal.or(executed.map(|_| Ok(()))) }
    }
}

impl Hub {
    pub async fn evictions(&self, member: &str) -> Result<Evictions, HubError> {
        Ok(Evictions { api: self.api(EVICTION, None).await?, member: member.to_owned() })
    }
}

impl Evictions {
    pub async fn list(&self) -> Result<Vec<Eviction>, HubError> {
        self.api.list(Some(&format!("{DRAIN_LABEL}={}", self.member))).await
    }

    /// Asks for an eviction, in place of any earlier one of the placement.
    pub async fn request(&self, placement: &str) -> Result<(), HubError> {
        self.forget(placement).await?;
        let metadata =
            json!({ "name": self.name(placement), "labels": { DRAIN_LABEL: self.member } });
        let spec = json!({ "placementName": placement, "clusterName": self.member });
        self.api.create(metadata, spec).await
    }

    /// Deletes an eviction, which undoes nothing.
    pub async fn forget(&self, placement: &str) -> Result<(), HubError> {
        self.api.delete(&self.name(placement), None).await
    }

    /// A member's name has no dot.
    fn name(&self, placement: &str) -> String {
        format!("drain-{}.{placement}", self.member)
    }
}

#[cfg(test)]
mod tests {
    use super::Eviction;
    use crate::fleet::testing::real_status;

    #[test]
    fn reads_the_verdicts_that_the_real_controllers_wrote() {
        let verdict = |name| serde_json::from_value::<Eviction>(real_status(name)).unwrap().verdict;
        assert_eq!(verdict("eviction_executed"), Some(Ok(())));
        assert!(verdict("eviction_blocked").unwrap().unwrap_err().contains("DisruptionBudget"));
    }
}
