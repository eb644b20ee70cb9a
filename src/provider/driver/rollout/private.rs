//! The private state of an upgrade or a release.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::fleet::engine::{Baseline, Contract, Record};
use crate::fleet::json::is_default;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// As the last apply or refresh left it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<Contract>,
    /// The fleet as the refresh found it. A saved plan carries this to its apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(flatten)]
    pub legacy: Legacy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<Import>,
    /// The create has failed. The CLI does not tell a provider that a resource is tainted.
    #[serde(skip_serializing_if = "is_default")]
    pub is_tainted: bool,
    /// Stands in for a private state that cannot be decoded.
    #[serde(skip)]
    pub is_unreadable: bool,
    /// Only in a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned: Option<Planned>,
}

/// What an upgrade kept in schema version 0.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Legacy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Record>,
    /// An import could leave this and no record.
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Json>,
}

/// An import, until its first apply.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Import {
    /// The names of the runs may not spell the request, or a run is still to end.
    Partial,
    /// The first plan may be empty, and then nothing is applied. The second refresh ends the
    /// import.
    Whole,
    Refreshed,
}

/// What a plan hands to its apply. In a replacement the delete gets it too, and hands the rest of
/// the private state on to the create, which would otherwise get nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Planned {
    pub contract: Contract,
    /// The `scope` before this plan.
    pub scope: Option<String>,
    /// The plan could name no cluster for a new request.
    pub is_blind: bool,
    /// For a create: its `name`, and whether its predecessor's runs must not go on.
    pub successor: Option<(Option<String>, bool)>,
}

impl Private {
    /// Whether it has lost its contract. Every apply and import leaves one.
    pub fn is_damaged(&self) -> bool {
        let Legacy { record, seen } = &self.legacy;
        self.is_unreadable || (self.contract.is_none() && record.is_none() && seen.is_none())
    }
}
