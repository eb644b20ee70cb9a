//! ARM ids. They keep their spelling, and compare without regard to case.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use super::version::Api;
use crate::json::Json;

pub const PROVIDER: &str = "Microsoft.ContainerService";

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Kind {
    Fleet,
    Member,
    Strategy,
    Run,
    Gate,
    Profile,
    Namespace,
    Mesh,
}

impl Kind {
    pub const CHILDREN: [Self; 7] = [
        Self::Member,
        Self::Strategy,
        Self::Run,
        Self::Gate,
        Self::Profile,
        Self::Namespace,
        Self::Mesh,
    ];

    pub fn child_named(segment: &str) -> Option<Self> {
        Self::CHILDREN.into_iter().find(|kind| kind.segment().eq_ignore_ascii_case(segment))
    }

    pub fn segment(self) -> &'static str {
        match self {
            Self::Fleet => "fleets",
            Self::Member => "members",
            Self::Strategy => "updateStrategies",
            Self::Run => "updateRuns",
            Self::Gate => "gates",
            Self::Profile => "autoUpgradeProfiles",
            Self::Namespace => "managedNamespaces",
            Self::Mesh => "clusterMeshProfiles",
        }
    }

    pub fn resource_type(self) -> String {
        match self {
            Self::Fleet => format!("{PROVIDER}/fleets"),
            child => format!("{PROVIDER}/fleets/{}", child.segment()),
        }
    }

    pub fn since(self) -> Api {
        match self {
            Self::Fleet | Self::Member | Self::Strategy | Self::Run => Api::Original,
            Self::Profile => Api::Spring2025,
            Self::Gate | Self::Namespace => Api::Current,
            Self::Mesh => Api::Preview,
        }
    }

    pub fn longest_name(self) -> usize {
        match self {
            Self::Fleet | Self::Namespace | Self::Mesh => 63,
            _ => 50,
        }
    }
}

/// Any resource in a resource group, split into its parts.
pub struct Parts<'a> {
    pub subscription: &'a str,
    pub group: &'a str,
    pub provider: &'a str,
    /// Types and names in turn.
    pub rest: &'a [&'a str],
}

/// A region's short name: `westeurope` for `West Europe`.
pub fn region(text: &str) -> Result<String, String> {
    let short: String = text.split_whitespace().map(str::to_lowercase).collect();
    if short.is_empty() || !short.chars().all(|letter| letter.is_ascii_alphanumeric()) {
        return Err(format!("{text:?} is not a region, such as westeurope"));
    }
    Ok(short)
}

pub fn segments(path: &str) -> Vec<&str> {
    path.trim_start_matches('/').split('/').collect()
}

impl<'a> Parts<'a> {
    pub fn of(segments: &'a [&'a str]) -> Option<Self> {
        let [subscriptions, subscription, groups, group, providers, provider, rest @ ..] = segments
        else {
            return None;
        };
        let well_formed = subscriptions.eq_ignore_ascii_case("subscriptions")
            && groups.eq_ignore_ascii_case("resourceGroups")
            && providers.eq_ignore_ascii_case("providers")
            && segments.iter().all(|segment| !segment.is_empty());
        well_formed.then_some(Self { subscription, group, provider, rest })
    }

    /// Whether this is an object of a type such as `Microsoft.Network/virtualNetworks/subnets`.
    pub fn is_a(&self, resource_type: &str) -> bool {
        let types: Vec<&str> =
            [self.provider].into_iter().chain(self.rest.iter().copied().step_by(2)).collect();
        self.rest.len().is_multiple_of(2) && types.join("/").eq_ignore_ascii_case(resource_type)
    }
}

/// The id of a fleet or of one of its children.
#[derive(Clone, Debug)]
pub struct ResourceId {
    pub kind: Kind,
    pub subscription: String,
    pub group: String,
    pub fleet_name: String,
    pub name: String,
    /// The whole id in lower case.
    key: String,
}

impl ResourceId {
    fn new(kind: Kind, [subscription, group, fleet_name, name]: [&str; 4]) -> Self {
        let mut id = Self {
            kind,
            subscription: subscription.into(),
            group: group.into(),
            fleet_name: fleet_name.into(),
            name: name.into(),
            key: String::new(),
        };
        id.key = id.to_string().to_lowercase();
        id
    }

    pub fn of_fleet(subscription: &str, group: &str, name: &str) -> Self {
        Self::new(Kind::Fleet, [subscription, group, name, name])
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_segments(&segments(text))
    }

    pub fn from_segments(segments: &[&str]) -> Option<Self> {
        let parts = Parts::of(segments)?;
        let (kind, fleet, name) = match *parts.rest {
            [_, fleet] => (Kind::Fleet, fleet, fleet),
            [_, fleet, child, name] => (Kind::child_named(child)?, fleet, name),
            _ => return None,
        };
        parts
            .is_a(&kind.resource_type())
            .then(|| Self::new(kind, [parts.subscription, parts.group, fleet, name]))
    }

    pub fn fleet(&self) -> Self {
        Self::of_fleet(&self.subscription, &self.group, &self.fleet_name)
    }

    /// An object in the same fleet.
    pub fn child(&self, kind: Kind, name: &str) -> Self {
        Self::new(kind, [&self.subscription, &self.group, &self.fleet_name, name])
    }

    pub fn key(&self) -> &str {
        &self.key
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, subscription, group, fleet_name, name, .. } = self;
        write!(out, "/subscriptions/{subscription}/resourceGroups/{group}")?;
        write!(out, "/providers/{PROVIDER}/fleets/{fleet_name}")?;
        if *kind == Kind::Fleet { Ok(()) } else { write!(out, "/{}/{name}", kind.segment()) }
    }
}

impl PartialEq for ResourceId {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for ResourceId {}

impl Hash for ResourceId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl PartialOrd for ResourceId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ResourceId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

/// The id of an AKS or Arc-enabled cluster.
#[derive(Clone, Debug)]
pub struct ClusterId {
    pub subscription: String,
    pub group: String,
    pub name: String,
    pub is_arc: bool,
}

pub const AKS_TYPE: &str = "Microsoft.ContainerService/managedClusters";
pub const ARC_TYPE: &str = "Microsoft.Kubernetes/connectedClusters";

impl ClusterId {
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_segments(&segments(text))
    }

    pub fn from_segments(segments: &[&str]) -> Option<Self> {
        let parts = Parts::of(segments)?;
        let (name, is_arc) = (*parts.rest.last()?, parts.is_a(ARC_TYPE));
        (is_arc || parts.is_a(AKS_TYPE)).then(|| Self {
            subscription: parts.subscription.into(),
            group: parts.group.into(),
            name: name.into(),
            is_arc,
        })
    }

    pub fn key(&self) -> String {
        self.to_string().to_lowercase()
    }
}

/// The cluster that a member's body names.
pub fn cluster_of(member: &Value) -> Option<ClusterId> {
    ClusterId::parse(member.text("/properties/clusterResourceId")?)
}

/// Spells `resourcegroups` in lower case, as AKS does.
impl fmt::Display for ClusterId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subscription, group, name, is_arc } = self;
        let resource_type = if *is_arc { ARC_TYPE } else { AKS_TYPE };
        write!(
            out,
            "/subscriptions/{subscription}/resourcegroups/{group}/providers/{resource_type}/{name}"
        )
    }
}
