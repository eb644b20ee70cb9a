//! Management locks, which keep AKS from changing a cluster or from replacing its nodes.

use serde_json::Value;

use super::Candidate;
use crate::fleet::cluster::readiness::{Code, Finding};

const COLLECTION: &str = "providers/microsoft.authorization/locks/";

#[derive(Clone, Debug)]
pub(super) struct Lock {
    name: String,
    /// In lower case, with a slash at its end.
    scope: String,
    is_read_only: bool,
}

impl Lock {
    pub fn from_arm(lock: &Value) -> Option<Self> {
        let id = lock["id"].as_str()?.to_lowercase();
        let (scope, name) = id.rsplit_once(COLLECTION)?;
        let level = lock["properties"]["level"].as_str().unwrap_or_default();
        Some(Self {
            name: name.to_owned(),
            scope: scope.to_owned(),
            is_read_only: level.eq_ignore_ascii_case("ReadOnly"),
        })
    }

    pub fn finding(
        &self,
        Candidate { id, cluster, touches_nodes, .. }: Candidate<'_>,
    ) -> Option<Finding> {
        let ([subscription, group, name], lock) = (id.parts()?, &self.name);
        let in_group =
            |group: &str| format!("/subscriptions/{subscription}/resourcegroups/{group}/");
        let own = format!(
            "{}providers/microsoft.containerservice/managedclusters/{name}/",
            in_group(group)
        );
        if self.is_read_only && own.starts_with(&self.scope) {
            return Some(Code::Locked.found(format!("the ReadOnly lock {lock:?} holds it")));
        }
        let nodes = in_group(cluster.node_resource_group.as_deref()?);
        let is_on_nodes = self.scope.starts_with(&nodes);
        if is_on_nodes && touches_nodes {
            return Some(
                Code::Locked.found(format!("the lock {lock:?} holds its node resource group")),
            );
        }
        // What AKS makes of an inherited lock, or of any for a control plane alone, is not known.
        (is_on_nodes || (touches_nodes && nodes.starts_with(&self.scope))).then(|| {
            Code::MayBeLocked.found(format!(
                "the lock {lock:?} covers its node resource group, which may fail the upgrade"
            ))
        })
    }
}
