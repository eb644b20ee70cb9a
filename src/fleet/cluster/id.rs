//! What tells one AKS cluster from another.

use serde::{Deserialize, Serialize};

/// `subscription/resource group/name` in lower case: all that varies in a cluster's resource id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ClusterId(String);

impl ClusterId {
    pub fn new(resource_id: &str) -> Self {
        let id = resource_id.to_lowercase();
        match id.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            [_, subscription, _, group, _, _, _, name] => {
                Self(format!("{subscription}/{group}/{name}"))
            }
            _ => Self(id),
        }
    }

    /// Its subscription, resource group and name.
    pub fn parts(&self) -> Option<[&str; 3]> {
        self.0.split('/').collect::<Vec<_>>().try_into().ok()
    }

    pub fn subscription(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}
