//! Resource ids.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use super::text::shortened_name;

/// The longest real ids have about a quarter as many characters.
const LONGEST_ID: usize = 2048;

/// Namespaces and collections whose usual spelling is restored.
const KEYWORDS: &[&str] = &[
    "Microsoft.ContainerService",
    "Microsoft.Kubernetes",
    "Microsoft.ManagedIdentity",
    "Microsoft.Network",
    "agentPools",
    "autoUpgradeProfiles",
    "clusterMeshProfiles",
    "connectedClusters",
    "fleets",
    "gates",
    "managedClusters",
    "managedNamespaces",
    "members",
    "subnets",
    "taints",
    "updateRuns",
    "updateStrategies",
    "upgradeProfiles",
    "userAssignedIdentities",
    "virtualNetworks",
];

/// The id of an object in a resource group. Names keep their spelling, but compare without case.
/// Copies share their parts, because one id is a key of several maps.
#[derive(Clone)]
pub struct ResourceId(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    subscription: Box<str>,
    resource_group: Box<str>,
    namespace: Cow<'static, str>,
    /// Outermost first.
    ancestors: Vec<Step>,
    own: Step,
}

#[derive(Clone)]
struct Step {
    collection: Cow<'static, str>,
    name: Box<str>,
}

/// Why a text is no resource id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    /// The parts are not those of an id.
    #[error(
        "a resource id has the form \
         /subscriptions/<id>/resourceGroups/<group>/providers/<namespace>/<type>/<name>"
    )]
    Shape,
    /// The text is longer than any real id.
    #[error("a resource id has at most {LONGEST_ID} characters")]
    TooLong,
    /// One part could change the meaning of a URL.
    #[error(
        "{0:?} cannot be part of a resource id: a part is not empty, \".\" or \"..\", \
         and holds no space, control character, /, \\, ?, # or %"
    )]
    Segment(String),
}

impl ResourceId {
    /// The id of a top-level object, whose type reads like `Microsoft.ContainerService/fleets`.
    pub fn new(subscription: &str, resource_group: &str, resource_type: &str, name: &str) -> Self {
        let (namespace, collection) = resource_type.split_once('/').unwrap_or((resource_type, ""));
        Self(Arc::new(Parts {
            subscription: subscription.into(),
            resource_group: resource_group.into(),
            namespace: canonical(namespace),
            ancestors: Vec::new(),
            own: Step::new(collection, name),
        }))
    }

    /// The subscription's id.
    pub fn subscription(&self) -> &str {
        &self.0.subscription
    }

    /// The resource group's name.
    pub fn resource_group(&self) -> &str {
        &self.0.resource_group
    }

    /// The object's own name.
    pub fn name(&self) -> &str {
        &self.0.own.name
    }

    /// The last part of the type, such as `members`.
    pub fn collection(&self) -> &str {
        &self.0.own.collection
    }

    /// The full type, such as `Microsoft.ContainerService/fleets/members`.
    pub fn resource_type(&self) -> String {
        self.steps().fold(self.0.namespace.to_string(), |path, step| path + "/" + &step.collection)
    }

    /// Whether the full type is this one, in any letter case.
    pub fn is(&self, resource_type: &str) -> bool {
        self.resource_type().eq_ignore_ascii_case(resource_type)
    }

    /// The object that holds this one, unless this one is top-level.
    pub fn parent(&self) -> Option<Self> {
        let mut parent = Parts::clone(&self.0);
        parent.own = parent.ancestors.pop()?;
        Some(Self(Arc::new(parent)))
    }

    /// The top-level object that this one is, or is part of.
    pub fn root(&self) -> Self {
        let own = self.0.ancestors.first().unwrap_or(&self.0.own).clone();
        Self(Arc::new(Parts { ancestors: Vec::new(), own, ..Parts::clone(&self.0) }))
    }

    /// The id of an object inside this one.
    pub fn child(&self, collection: &str, name: &str) -> Self {
        let mut child = Parts::clone(&self.0);
        child.ancestors.push(std::mem::replace(&mut child.own, Step::new(collection, name)));
        Self(Arc::new(child))
    }

    /// The parts of the path, not yet encoded.
    pub(super) fn segments(&self) -> impl Iterator<Item = &str> {
        let scope =
            ["subscriptions", &self.0.subscription, "resourceGroups", &self.0.resource_group];
        let steps = self.steps().flat_map(|step| [&*step.collection, &step.name]);
        scope.into_iter().chain(["providers", &*self.0.namespace]).chain(steps)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.0.ancestors.iter().chain([&self.0.own])
    }

    fn folded(&self) -> impl Iterator<Item = char> {
        self.segments().flat_map(|part| part.chars().flat_map(char::to_lowercase).chain(['/']))
    }
}

impl Step {
    fn new(collection: &str, name: &str) -> Self {
        Self { collection: canonical(collection), name: name.into() }
    }
}

fn canonical(word: &str) -> Cow<'static, str> {
    let known = KEYWORDS.iter().copied().find(|keyword| keyword.eq_ignore_ascii_case(word));
    known.map_or_else(|| word.to_owned().into(), Cow::Borrowed)
}

/// Refuses a path part that a server or a proxy might read as more than a name.
pub(super) fn check_segment(segment: &str) -> Result<(), IdError> {
    let special = |c: char| c.is_control() || c.is_whitespace() || "/\\?#%".contains(c);
    if matches!(segment, "" | "." | "..") || segment.contains(special) {
        return Err(IdError::Segment(shortened_name(segment)));
    }
    check_length(segment)
}

fn check_length(text: &str) -> Result<(), IdError> {
    text.chars().nth(LONGEST_ID).map_or(Ok(()), |_| Err(IdError::TooLong))
}

impl FromStr for ResourceId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_length(text.trim())?;
        let parts: Vec<&str> = text.trim().trim_matches('/').split('/').collect();
        let ([subscription, group, provider, [collection, name], children @ ..], []) =
            parts.as_chunks::<2>()
        else {
            return Err(IdError::Shape);
        };
        let after = |keyword: &str, [found, value]: &[&str; 2]| {
            found.eq_ignore_ascii_case(keyword).then(|| Box::from(*value)).ok_or(IdError::Shape)
        };
        let mut id = Parts {
            subscription: after("subscriptions", subscription)?,
            resource_group: after("resourceGroups", group)?,
            namespace: canonical(&after("providers", provider)?),
            ancestors: Vec::new(),
            own: Step::new(collection, name),
        };
        for [collection, name] in children {
            id.ancestors.push(std::mem::replace(&mut id.own, Step::new(collection, name)));
        }
        let id = Self(Arc::new(id));
        id.segments().try_for_each(check_segment)?;
        Ok(id)
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.segments().try_for_each(|segment| write!(f, "/{segment}"))
    }
}

impl fmt::Debug for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for ResourceId {
    fn eq(&self, other: &Self) -> bool {
        self.folded().eq(other.folded())
    }
}

impl Eq for ResourceId {}

impl Hash for ResourceId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.folded().collect::<String>().hash(state);
    }
}
