//! Scenarios: what a file or the control API may say about the emulated world.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::aks::{ClusterEntry, ClusterSeed};
use crate::arm::FleetSeed;
use crate::faults::{Chaos, Fault};
use crate::holds::Hold;
use crate::json::{Json, decode};
use crate::monitor::{AlertEntry, HealthEntry};

/// A scenario whose lists have been checked. Its settings are a merge patch on the current ones.
pub struct Scenario {
    pub settings: Value,
    pub clusters: Vec<ClusterEntry>,
    pub existing_clusters: Vec<ClusterSeed>,
    pub fleets: Vec<FleetSeed>,
    pub alerts: Vec<AlertEntry>,
    pub resource_health: Vec<HealthEntry>,
    pub faults: Vec<Fault>,
    pub holds: Vec<Hold>,
    pub chaos: Option<Chaos>,
}

impl Scenario {
    /// Reads TOML or JSON. No TOML document starts with a brace.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        Self::from_json(if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(|error| error.to_string())?
        } else {
            toml::from_str(text).map_err(|error| error.to_string())?
        })
    }

    pub fn from_json(document: Value) -> Result<Self, String> {
        let mut keys: Map<String, Value> = decode("", document)?;
        Ok(Self {
            clusters: take(&mut keys, "clusters")?,
            existing_clusters: take(&mut keys, "existing_clusters")?,
            fleets: take(&mut keys, "fleets")?,
            alerts: take(&mut keys, "alerts")?,
            resource_health: take(&mut keys, "resource_health")?,
            faults: take(&mut keys, "faults")?,
            holds: take(&mut keys, "holds")?,
            chaos: take(&mut keys, "chaos")?,
            settings: keys.into(),
        })
    }

    /// Makes the files that the scenario names relative to its own folder.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        for pointer in ["/hub/ca_file", "/sign_in/certificate_file"] {
            if let Some(file) = self.settings.text(pointer) {
                let file = folder.join(file).display().to_string();
                self.settings.set(pointer, file);
            }
        }
        self
    }
}

fn take<T: DeserializeOwned + Default>(
    keys: &mut Map<String, Value>,
    key: &str,
) -> Result<T, String> {
    keys.remove(key).map_or_else(|| Ok(T::default()), |value| decode(key, value))
}
