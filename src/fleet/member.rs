//! What the rules know of a member.

use std::collections::{BTreeMap, BTreeSet};

use super::Labels;
use super::health::Eligibility;
use super::placement::Taint;

/// A member of a fleet. The hub's facts are `None` when they were not read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub group: Option<String>,
    pub labels: Labels,
    /// Quantities by the name that a property expression uses, resource usage included.
    pub properties: Option<BTreeMap<String, String>>,
    pub taints: Option<Vec<Taint>>,
    pub eligibility: Option<Eligibility>,
    /// The namespaces that it has, if it reports them.
    pub namespaces: Option<BTreeSet<String>>,
}

/// A member's resources (`cpu`, `memory`), as quantities.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct ResourceUsage {
    pub capacity: BTreeMap<String, String>,
    pub allocatable: BTreeMap<String, String>,
    pub available: BTreeMap<String, String>,
}

impl ResourceUsage {
    /// Each quantity under the name by which a property expression reads it.
    pub fn as_properties(&self) -> impl Iterator<Item = (String, String)> {
        let kinds = [
            ("total", &self.capacity),
            ("allocatable", &self.allocatable),
            ("available", &self.available),
        ];
        kinds.into_iter().flat_map(|(kind, amounts)| {
            amounts.iter().map(move |(resource, amount)| {
                (format!("resources.kubernetes-fleet.io/{kind}-{resource}"), amount.clone())
            })
        })
    }
}
