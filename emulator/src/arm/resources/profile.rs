//! Auto-upgrade profiles, and the runs that they generate.

use serde_json::{Value, json};

use super::stable_suffix;
use crate::aks::LATEST_NODE_IMAGE;
use crate::api::id::{Kind, ResourceId};
use crate::arm::{Arm, Call};
use crate::http::{ArmError, ArmResult, require};
use crate::json::{Json, compact};

impl Arm {
    pub(super) fn prepare_profile(&self, id: &ResourceId, body: &Value) -> ArmResult<()> {
        let properties = &body["properties"];
        let has_target = properties["channel"] == "TargetKubernetesVersion";
        require(
            has_target == properties.has("/targetKubernetesVersion"),
            "targetKubernetesVersion goes with the channel TargetKubernetesVersion, \
             and only with that.",
        )?;
        require(
            has_target || properties["longTermSupport"] != true,
            "longTermSupport needs the channel TargetKubernetesVersion.",
        )?;
        if self.store.get(id).is_none() {
            self.referenced_strategy(id, body)?;
        }
        Ok(())
    }

    /// The Kubernetes version that a channel is at, if it is one that moves Kubernetes.
    fn channel_version(&self, profile: &Value) -> ArmResult<Option<String>> {
        let versions = self.settings.versions();
        let mut newest_first = versions.iter().rev();
        let version = match profile.text("/channel") {
            Some("Rapid") => newest_first.next(),
            Some("Stable") => newest_first
                .find(|version| versions.last().is_some_and(|last| version.minor < last.minor)),
            Some("TargetKubernetesVersion") => newest_first.find(|version| {
                profile["targetKubernetesVersion"] == format!("{}.{}", version.major, version.minor)
            }),
            _ => return Ok(None),
        };
        let version = version
            .ok_or_else(|| ArmError::invalid("AKS has no Kubernetes version for this channel."))?;
        Ok(Some(version.to_string()))
    }

    pub(in crate::arm) fn generate_run(
        &mut self,
        call: Call<'_>,
        id: &ResourceId,
    ) -> ArmResult<Value> {
        let profile = self.stored(id)?["properties"].clone();
        let version = self.channel_version(&profile)?;
        let target = version.as_deref().unwrap_or(LATEST_NODE_IMAGE);
        let channel = profile.text("/channel").unwrap_or_default();
        let stem = format!("auto-{}-{channel}-{}", id.name, version.as_deref().unwrap_or_default());
        let stem: String = stem.to_lowercase().replace('.', "-").chars().take(42).collect();
        let suffix = stable_suffix(&format!("{}{channel}{target}", id.key()), 7);
        let run = id.child(Kind::Run, &format!("{}-{suffix}", stem.trim_end_matches('-')));

        if self.store.get(&run).is_none() {
            let kind = if version.is_some() { "Full" } else { "NodeImageOnly" };
            let update = compact(json!({
                "upgrade": compact(json!({ "type": kind, "kubernetesVersion": version })),
                "nodeImageSelection": profile["nodeImageSelection"],
            }));
            let properties = compact(json!({
                "autoUpgradeProfileId": id.to_string(),
                "managedClusterUpdate": update,
                "updateStrategyId": profile["updateStrategyId"],
            }));
            self.save(&run, json!({ "properties": properties }), call.client_id)?;
            let status = json!({
                "lastTriggeredAt": self.clock.now(),
                "lastTriggerStatus": "Succeeded",
                "lastTriggerUpgradeVersions": [target],
                "lastTriggerMessage": format!("Generated the update run {}.", run.name),
            });
            self.store
                .update(id, |profile| profile.set("/properties/autoUpgradeProfileStatus", status));
        }
        Ok(json!({ "id": run.to_string() }))
    }
}
