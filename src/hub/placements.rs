//! The kinds by which a hub places objects on members.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Hub, HubError, Kind};
use crate::fleet::placement::{Picks, Score};

/// The hub stores `v1beta1`, and a write through `v1` would drop any field that it lacks.
pub(super) const VERSIONS: &[&str] =
    &["placement.kubernetes-fleet.io/v1beta1", "placement.kubernetes-fleet.io/v1"];

pub const PLACEMENTS: Scoped = Scoped::new("ClusterResourcePlacement", "ResourcePlacement");
pub const OVERRIDES: Scoped = Scoped::new("ClusterResourceOverride", "ResourceOverride");
const BINDINGS: Scoped = Scoped::new("ClusterResourceBinding", "ResourceBinding");
const WORK: Kind = Kind { name: "Work", api_versions: VERSIONS };

/// On a binding or a work, these labels name its placement.
pub(super) const PARENT_LABEL: &str = "kubernetes-fleet.io/parent-CRP";
const PARENT_NAMESPACE_LABEL: &str = "kubernetes-fleet.io/parent-placement-namespace";

/// Two kinds with one meaning, of which one lies in a namespace.
#[derive(Clone, Copy, Debug)]
pub struct Scoped {
    pub cluster: Kind,
    pub namespaced: Kind,
}

impl Scoped {
    pub(super) const fn new(cluster: &'static str, namespaced: &'static str) -> Self {
        Self {
            cluster: Kind { name: cluster, api_versions: VERSIONS },
            namespaced: Kind { name: namespaced, api_versions: VERSIONS },
        }
    }

    /// The kind of an object that lies in `namespace`.
    pub fn kind(self, namespace: Option<&str>) -> Kind {
        if namespace.is_some() { self.namespaced } else { self.cluster }
    }
}

impl Hub {
    /// The members that have a work of this placement, and so may still have its objects.
    pub async fn members_with_work(
        &self,
        namespace: Option<&str>,
        placement: &str,
    ) -> Result<BTreeSet<String>, HubError> {
        let scope = match namespace {
            Some(namespace) => format!("{PARENT_NAMESPACE_LABEL}={namespace}"),
            None => format!("!{PARENT_NAMESPACE_LABEL}"),
        };
        let selector = format!("{PARENT_LABEL}={placement},{scope}");
        let works = self.api(WORK, None).await?.list_metadata(Some(&selector)).await?;
        let namespaces = works.iter().filter_map(|work| work.namespace.as_deref());
        Ok(namespaces.map(|it| it.strip_prefix("fleet-member-").unwrap_or(it).to_owned()).collect())
    }

    /// The score that each member of a placement had when it was picked, where the hub kept it.
    pub async fn scores(
        &self,
        namespace: Option<&str>,
        placement: &str,
    ) -> Result<Picks, HubError> {
        let scored = |Binding { spec, .. }| {
            let score = spec.cluster_decision.cluster_score?;
            let score =
                Score { topology_spread: score.priority_score, affinity: score.affinity_score };
            (spec.state != "Unscheduled").then_some((spec.target_cluster, score))
        };
        Ok(self.bindings(namespace, placement).await?.into_iter().filter_map(scored).collect())
    }

    /// The members that a placement has picked before, and that it has yet to be taken off.
    pub async fn unpicked(
        &self,
        namespace: Option<&str>,
        placement: &str,
    ) -> Result<Vec<String>, HubError> {
        let bindings = self.bindings(namespace, placement).await?.into_iter().map(|it| it.spec);
        Ok(bindings.filter(|it| it.state == "Unscheduled").map(|it| it.target_cluster).collect())
    }

    /// The members that a placement is evicted from, and that have yet to delete its objects.
    pub async fn evicted(
        &self,
        namespace: Option<&str>,
        placement: &str,
    ) -> Result<Vec<String>, HubError> {
        let mut bindings = self.bindings(namespace, placement).await?;
        bindings.retain(|it| {
            it.metadata.deletion_timestamp.is_some() && it.spec.state != "Unscheduled"
        });
        Ok(bindings.into_iter().map(|it| it.spec.target_cluster).collect())
    }

    async fn bindings(
        &self,
        namespace: Option<&str>,
        placement: &str,
    ) -> Result<Vec<Binding>, HubError> {
        let api = self.api(BINDINGS.kind(namespace), namespace).await?.in_large_pages();
        api.list(Some(&format!("{PARENT_LABEL}={placement}"))).await
    }
}

#[derive(Deserialize)]
struct Binding {
    metadata: BindingMetadata,
    spec: BindingSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BindingMetadata {
    deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingSpec {
    state: String,
    target_cluster: String,
    cluster_decision: Decision,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Decision {
    cluster_score: Option<StoredScore>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredScore {
    affinity_score: i64,
    /// The hub's name for the score of the spread.
    priority_score: i64,
}
