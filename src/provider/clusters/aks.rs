//! The two reads of AKS: a cluster, and the upgrades on offer to it.

use serde_json::Value as Json;

use crate::arm::{Error, ResourceId};
use crate::provider::session::Azure;

/// AKS has its own API versions, so the provider's `api_version` does not apply.
const API_VERSION: &str = "2026-09-01";

pub async fn cluster(azure: &Azure<'_>, id: &ResourceId) -> Result<Json, Error> {
    azure.arm.with_api_version(API_VERSION).get(id, &azure.deadline).await
}

pub async fn upgrade_profile(azure: &Azure<'_>, id: &ResourceId) -> Result<Json, Error> {
    let profile = id.child("upgradeProfiles", "default");
    azure.arm.with_api_version(API_VERSION).get(&profile, &azure.deadline).await
}
