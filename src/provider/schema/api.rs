//! The generations of the Fleet API, and which `api_version` has which.

use super::ids;
use crate::arm::DEFAULT_API_VERSION;

/// Each generation has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    Original,
    V2025,
    V2026,
    Preview,
}

impl Api {
    /// The first generation that has objects of this type.
    pub fn of_type(resource_type: &str) -> Self {
        match resource_type {
            ids::AUTO_UPGRADE_PROFILE => Self::V2025,
            ids::MANAGED_NAMESPACE | ids::GATE => Self::V2026,
            ids::CLUSTER_MESH_PROFILE => Self::Preview,
            _ => Self::Original,
        }
    }

    /// The newest generation that `api_version` surely has whole. An older preview has parts of
    /// the next one too.
    pub fn of_version(api_version: &str) -> Self {
        let is_preview = api_version.ends_with("-preview");
        let first_of_2026 = if is_preview { "2026-02-01" } else { Self::V2026.version() };
        match api_version {
            version if is_preview && version >= Self::Preview.version() => Self::Preview,
            version if version >= first_of_2026 => Self::V2026,
            version if version >= Self::V2025.version() => Self::V2025,
            _ => Self::Original,
        }
    }

    /// The `api_version` to ask for.
    pub fn version(self) -> &'static str {
        match self {
            Self::Original => "2023-10-15",
            Self::V2025 => "2025-03-01",
            Self::V2026 => DEFAULT_API_VERSION,
            Self::Preview => "2026-06-02-preview",
        }
    }
}
