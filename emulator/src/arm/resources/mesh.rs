//! Cluster mesh profiles. A PUT stores the selector, and `apply` acts on it.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::id::{Kind, ResourceId, cluster_of};
use crate::api::selector::Selector;
use crate::api::version::Api;
use crate::arm::{Arm, Timer};
use crate::http::{ArmError, ArmResult, require};
use crate::json::{Json, compact};

const STATE: &str = "/properties/status/state";
const MEMBERSHIP: &str = "/properties/meshProperties";
const MEMBER_STATE: &str = "/properties/meshProperties/status/state";
const APPLY_SECONDS: f64 = 30.0;
const MOST_MEMBERS: usize = 255;

/// The profile whose mesh a member is in.
pub fn profile_of(member: &Value) -> Option<ResourceId> {
    ResourceId::parse(member.pointer(MEMBERSHIP)?.text("/clusterMeshProfileResourceId")?)
}

pub fn selector_of(profile: &Value) -> Option<Selector> {
    Selector::parse(profile.text("/properties/memberSelector/byLabel")?)
}

/// Here, unlike in Kubernetes, an empty selector selects nobody.
pub fn selects(selector: Option<&Selector>, member: &Value) -> bool {
    selector.is_some_and(|selector| !selector.is_empty() && selector.matches(member))
}

pub(super) fn prepare(body: &mut Value) -> ArmResult<()> {
    let is_plain = selector_of(body).is_none_or(|selector| selector.has_only_equalities());
    require(is_plain, "A mesh's selector takes only key=value terms.")?;
    body.set_default(STATE, "NotConnected");
    Ok(())
}

impl Arm {
    fn mesh_members(&self, profile: &ResourceId) -> Vec<ResourceId> {
        let members = self.store.children(profile, Kind::Member);
        members
            .filter(|(_, member)| profile_of(member).as_ref() == Some(profile))
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub(super) fn check_not_meshed(&self, id: &ResourceId) -> ArmResult<()> {
        if let Some(profile) = self.store.get(id).and_then(profile_of) {
            let message =
                format!("The member '{}' belongs to the cluster mesh '{profile}'.", id.name);
            return Err(ArmError::new(400, "MemberBelongsToClusterMesh", message));
        }
        if id.kind == Kind::Mesh && !self.mesh_members(id).is_empty() {
            let message = "The mesh has members. Apply a selector that matches none of them first.";
            return Err(ArmError::new(400, "ClusterMeshProfileHasMembers", message));
        }
        Ok(())
    }

    pub(in crate::arm) fn apply_mesh(&mut self, id: &ResourceId, api: Api) -> ArmResult<Value> {
        let profile = self.stored(id)?;
        if profile.text(STATE) == Some("Applying") {
            return Err(ArmError::new(
                409,
                "ResourceNotFinalState",
                "The mesh profile is being applied.",
            ));
        }
        let selector = selector_of(profile);
        let mut selected = Vec::new();
        for (member_id, member) in self.store.children(id, Kind::Member) {
            if selects(selector.as_ref(), member) {
                let is_free = profile_of(member).is_none_or(|other| other == *id);
                require(is_free, &format!("The member '{}' is in another mesh.", member_id.name))?;
                selected.push(member_id.clone());
            }
        }
        require(selected.len() <= MOST_MEMBERS, "A mesh can have at most 255 members.")?;

        let operation = Uuid::new_v4().to_string();
        let status = compact(json!({
            "state": "Applying",
            "lastAppliedMemberSelector": profile["properties"]["memberSelector"],
            "lastOperationId": operation,
        }));
        self.store.update(id, |profile| profile.set("/properties/status", status));
        for member in self.mesh_members(id) {
            self.store.update(&member, |member| member.set(MEMBER_STATE, "Disconnecting"));
        }
        for (number, member) in (1..).zip(&selected) {
            let membership = json!({
                "ciliumProperties": { "id": number, "name": member.name },
                "clusterMeshProfileResourceId": id.to_string(),
                "status": {
                    "state": "Connecting",
                    "lastOperationId": operation,
                    "lastUpdatedAt": self.clock.now(),
                },
            });
            self.store.update(member, |member| member.set(MEMBERSHIP, membership));
        }
        self.clock.schedule(self.settings.operation_time(APPLY_SECONDS), Timer::Mesh(id.clone()));
        self.show(id, api)
    }

    pub(in crate::arm) fn end_mesh_apply(&mut self, id: &ResourceId) {
        let (mut connected, mut failed) = (0, 0);
        for member in self.mesh_members(id) {
            let cluster = self.store.get(&member).and_then(cluster_of);
            let error =
                cluster.map(|cluster| self.clusters.get(&cluster).traits.mesh_error.clone());
            self.store.update(&member, |member| match error.filter(|error| !error.is_empty()) {
                _ if member.text(MEMBER_STATE) == Some("Disconnecting") => member.unset(MEMBERSHIP),
                Some(message) => {
                    failed += 1;
                    member.set(MEMBER_STATE, "Failed");
                    let error = json!({ "code": "ConnectivityTimeout", "message": message });
                    member.set(&format!("{MEMBERSHIP}/status/error"), error);
                }
                None => {
                    connected += 1;
                    member.set(MEMBER_STATE, "Connected");
                }
            });
        }
        let state = match (connected, failed) {
            (0, 0) => "NotConnected",
            (_, 0) => "Connected",
            (0, _) => "Failed",
            _ => "Degraded",
        };
        self.store.update(id, |profile| profile.set(STATE, state));
    }
}
