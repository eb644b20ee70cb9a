//! What tells one cluster from another.

use serde::{Deserialize, Serialize};

use crate::fleet::digest;

/// Enough to tell a thousand clusters apart.
const DIGITS: usize = 10;

/// `subscription/resource group/name` in lower case: all that varies in a cluster's resource id.
/// An Arc-enabled cluster has `arc/` before its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ClusterId(String);

impl ClusterId {
    pub fn new(resource_id: &str) -> Self {
        let id = resource_id.to_lowercase();
        match id.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            [_, subscription, _, group, _, _, "connectedclusters", name] => {
                Self(format!("{subscription}/{group}/arc/{name}"))
            }
            [_, subscription, _, group, _, _, _, name] => {
                Self(format!("{subscription}/{group}/{name}"))
            }
            _ => Self(id),
        }
    }

    /// Its subscription, resource group and name.
    pub fn parts(&self) -> Option<[&str; 3]> {
        match self.0.split('/').collect::<Vec<_>>()[..] {
            [subscription, group, name] | [subscription, group, "arc", name] => {
                Some([subscription, group, name])
            }
            _ => None,
        }
    }

    pub fn is_arc(&self) -> bool {
        self.0.split('/').count() == 4
    }

    /// For where a thousand whole ids would not fit.
    pub fn digest(&self) -> String {
        digest::of(self, DIGITS)
    }

    pub fn subscription(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}
