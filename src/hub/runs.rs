//! Staged update runs, with their strategies, their approvals and the snapshots that they release.

use jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::placements::{PARENT_LABEL, Scoped};
use super::{Api, Hub, HubError, Object};
use crate::fleet::engine::{NewRun, StagedNotes};
use crate::fleet::release::ResourceSnapshot;
use crate::fleet::run::{Run, RunSummary, StagedRun};

pub const STRATEGIES: Scoped = Scoped::new("ClusterStagedUpdateStrategy", "StagedUpdateStrategy");
pub const RUNS: Scoped = Scoped::new("ClusterStagedUpdateRun", "StagedUpdateRun");
pub const SNAPSHOTS: Scoped = Scoped::new("ClusterResourceSnapshot", "ResourceSnapshot");
const APPROVALS: Scoped = Scoped::new("ClusterApprovalRequest", "ApprovalRequest");

const INDEX_LABEL: &str = "kubernetes-fleet.io/resource-index";
/// A large snapshot is several objects, of which only the first has this annotation.
const HASH: &str = "kubernetes-fleet.io/resource-hash";
const OUTDATED_AT: &str = "kubernetes-fleet.io/next-resource-snapshot-candidate-detection-time";

/// A run with what ties it to its placement.
#[derive(Clone, Deserialize)]
#[serde(from = "StagedRun")]
pub struct HubRun {
    pub namespace: Option<String>,
    pub placement: String,
    pub strategy: String,
    /// The uid of the placement that it was made for, if it says.
    owner: Option<String>,
    pub is_deleting: bool,
    pub summary: RunSummary,
    pub run: Option<Box<Run>>,
}

/// A run in a list, where one that has completed is kept only as its summary.
#[derive(Deserialize)]
#[serde(from = "HubRun")]
pub struct ListedRun(pub HubRun);

/// The first object of a snapshot, without the objects that it holds.
#[derive(Clone)]
pub struct ListedSnapshot {
    pub namespace: Option<String>,
    pub placement: String,
    pub index: u32,
    pub times: ResourceSnapshot,
}

impl From<StagedRun> for HubRun {
    fn from(staged: StagedRun) -> Self {
        let (metadata, spec) = (&staged.metadata, &staged.spec);
        let (name, namespace) = (metadata.name.clone(), metadata.namespace.clone());
        let (placement, strategy) =
            (spec.placement_name.clone(), spec.staged_rollout_strategy_name.clone());
        let owner = metadata.owner_references.first().map(|it| it.uid.clone());
        let (is_deleting, run) = (metadata.deletion_timestamp.is_some(), Run::from(staged));
        let summary = RunSummary::new(&name, &run);
        Self { namespace, placement, strategy, owner, is_deleting, summary, run: Some(run.into()) }
    }
}

impl From<HubRun> for ListedRun {
    fn from(mut listed: HubRun) -> Self {
        listed.run.take_if(|run| run.state().has_ended());
        Self(listed)
    }
}

impl HubRun {
    /// A new placement numbers its snapshots afresh, so a release's runs for an earlier one of its
    /// name are not its own.
    pub fn is_of(&self, placement: &Object) -> bool {
        let owner = self.owner.as_ref().filter(|_| self.summary.origin.is_some());
        (&self.placement, &self.namespace) == (&placement.name, &placement.namespace)
            && owner.is_none_or(|uid| *uid == placement.uid)
            && !self.is_deleting
    }
}

impl Api {
    /// Makes a run that only works out its stages. It goes when its placement does.
    pub async fn create_run(
        &self,
        (NewRun { name, update, .. }, notes): (&NewRun, &StagedNotes),
        placement: &Object,
        strategy: &str,
    ) -> Result<(), HubError> {
        let kind = super::placements::PLACEMENTS.kind(placement.namespace.as_deref()).name;
        let owner = json!({
            "apiVersion": self.api_version, "kind": kind, "name": placement.name, "uid": placement.uid,
        });
        let annotations = json!({
            StagedRun::ORIGIN: json!(notes.origin).to_string(),
            StagedRun::CLUSTERS: json!(notes.clusters).to_string(),
        });
        let spec = json!({
            "placementName": placement.name,
            "stagedRolloutStrategyName": strategy,
            "resourceSnapshotIndex": update.snapshot.map(|it| it.to_string()).unwrap_or_default(),
            "state": "Initialize",
        });
        let metadata =
            json!({ "name": name, "annotations": annotations, "ownerReferences": [owner] });
        self.create(metadata, spec).await
    }

    /// Starts or stops a run, if it is still as it was read.
    pub async fn set_running(&self, name: &str, run: &Run, runs: bool) -> Result<(), HubError> {
        let stopped_at = run.staged().filter(|_| !runs).map(|it| (it.generation + 1).to_string());
        let metadata = json!({ "resourceVersion": run.etag(), "annotations": { StagedRun::STOPPED_AT: stopped_at } });
        let patch =
            json!({ "metadata": metadata, "spec": { "state": if runs { "Run" } else { "Stop" } } });
        self.merge(name, &patch).await.map(|IgnoredAny| ())
    }

    /// The snapshots of one placement, or of all.
    pub async fn snapshots(
        &self,
        placement: Option<&str>,
    ) -> Result<Vec<ListedSnapshot>, HubError> {
        let selector = placement.map(|name| format!("{PARENT_LABEL}={name}"));
        let snapshot = |metadata: ObjectMeta| {
            let (mut labels, annotations) = (metadata.labels?, metadata.annotations?);
            // A time that cannot be read still says that the objects have changed.
            let outdated_at =
                annotations.get(OUTDATED_AT).map(|it| it.parse().unwrap_or(Timestamp::MAX));
            let created_at =
                Timestamp::from_second(metadata.creation_timestamp?.0.as_second()).ok()?;
            annotations.contains_key(HASH).then_some(ListedSnapshot {
                namespace: metadata.namespace,
                index: labels.get(INDEX_LABEL)?.parse().ok()?,
                placement: labels.remove(PARENT_LABEL)?,
                times: ResourceSnapshot { created_at, outdated_at },
            })
        };
        Ok(self
            .list_metadata(selector.as_deref())
            .await?
            .into_iter()
            .filter_map(snapshot)
            .collect())
    }
}

impl Hub {
    /// Approves the request that a run has made at a gate.
    pub async fn approve(
        &self,
        namespace: Option<&str>,
        request: &str,
        message: &str,
    ) -> Result<(), HubError> {
        let api = self.api(APPROVALS.kind(namespace), namespace).await?;
        let found: Value =
            api.get(request).await?.ok_or_else(|| HubError::NotFound(request.into()))?;
        let approved = json!({
            "type": "Approved",
            "status": "True",
            "reason": "ApprovedByRelease",
            "message": message,
            "observedGeneration": found["metadata"]["generation"],
            "lastTransitionTime": format!("{:.0}", Timestamp::now()),
        });
        let others = found["status"]["conditions"].as_array().into_iter().flatten();
        let conditions = others.filter(|it| it["type"] != "Approved").chain([&approved]);
        let patch = json!({
            "metadata": { "resourceVersion": found["metadata"]["resourceVersion"] },
            "status": { "conditions": Vec::from_iter(conditions) },
        });
        api.merge_status(request, &patch).await
    }
}
