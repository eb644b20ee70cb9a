//! The Kubernetes versions that AKS has in a region, and those that it offers one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{Cluster, SupportPlan, items, version};
use crate::fleet::Version;

/// A version that a control plane can go straight to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upgrade {
    pub version: Version,
    pub is_preview: bool,
}

/// What AKS offers one cluster. Each part is there, or says why it could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// From the version that it runs now, oldest first.
    pub upgrades: Result<Vec<Upgrade>, String>,
    /// Its region's versions, which say what comes after those.
    pub region: Result<Arc<Region>, String>,
}

impl Offer {
    /// The upgrades that the cluster's support plan lets it take.
    pub fn upgrades_for(&self, cluster: &Cluster) -> Result<Vec<Upgrade>, &String> {
        let allows =
            |it: &&Upgrade| self.region.iter().all(|region| region.allows(cluster, it.version));
        Ok(self.upgrades.as_ref()?.iter().filter(allows).copied().collect())
    }
}

/// The versions that AKS has in one region.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    minors: BTreeMap<Version, Minor>,
    /// Each patch, with the upgrades that the region lists for it under any support plan.
    patches: BTreeMap<Version, Vec<Version>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Minor {
    is_preview: bool,
    plans: Vec<SupportPlan>,
}

/// How AKS supports the version that a cluster runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Supported,
    /// Community support has ended, and the cluster has long-term support.
    LongTermSupport,
    Preview,
    Unsupported,
}

impl Support {
    /// The name that configurations test for.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Supported => "Supported",
            Self::LongTermSupport => "LongTermSupport",
            Self::Preview => "Preview",
            Self::Unsupported => "Unsupported",
        }
    }
}

impl Region {
    /// Reads the entries of a region's `kubernetesVersions`. `None` if none of them is a version.
    pub fn from_arm(entries: &[Value]) -> Option<Self> {
        let mut region = Self::default();
        for entry in entries {
            let Some(minor) = version(&entry["version"]) else { continue };
            let plans = match entry["capabilities"]["supportPlan"].as_array() {
                Some(plans) => plans.iter().filter_map(SupportPlan::parse).collect(),
                None => vec![SupportPlan::default()],
            };
            let is_preview = entry["isPreview"] == true;
            region.minors.insert(minor.without_patch(), Minor { is_preview, plans });
            let patches = entry["patchVersions"].as_object().into_iter().flatten();
            region.patches.extend(patches.filter_map(|(patch, about)| {
                Some((patch.parse().ok()?, items(&about["upgrades"]).filter_map(version).collect()))
            }));
        }
        (!region.minors.is_empty()).then_some(region)
    }

    /// The newest patch that `target` includes, which is what a run to `target` installs.
    pub fn newest(&self, target: Version) -> Option<Version> {
        self.patches.keys().rfind(|patch| target.includes(**patch)).copied()
    }

    /// `None` if the cluster's version is unknown, or newer than any that the region lists.
    pub fn support(&self, cluster: &Cluster) -> Option<Support> {
        let current = cluster.version?.without_patch();
        let Some(minor) = self.minors.get(&current) else {
            return self.minors.range(current..).next().map(|_| Support::Unsupported);
        };
        Some(if minor.is_preview {
            Support::Preview
        } else if minor.plans.contains(&SupportPlan::Community) {
            Support::Supported
        } else if minor.plans.contains(&cluster.plan) {
            Support::LongTermSupport
        } else {
            Support::Unsupported
        })
    }

    /// The minor version that is the next to leave the support of a plan. The list has no dates,
    /// and AKS always drops the oldest.
    pub fn next_to_leave(&self, plan: SupportPlan) -> Option<Version> {
        let mut supported =
            self.minors.iter().filter(|(_, it)| !it.is_preview && it.plans.contains(&plan));
        supported.next().map(|(version, _)| *version)
    }

    /// A cluster's upgrades, if the region's list settles whether `target` is among them. It does
    /// not for a version out of support, whose way back only AKS knows, nor for a jump that
    /// long-term support may allow though the list lacks it.
    pub fn settled_upgrades(&self, cluster: &Cluster, target: Version) -> Option<Vec<Upgrade>> {
        let current = cluster.version.filter(|current| self.has_plan(*current, cluster.plan))?;
        let upgrades = self.upgrades(current, cluster.plan)?;
        let is_settled = cluster.plan == SupportPlan::Community
            || upgrades.iter().any(|upgrade| target.includes(upgrade.version));
        is_settled.then_some(upgrades)
    }

    /// The upgrades from a patch that the region lists, for a cluster on `plan`. Only long-term
    /// support may skip a minor version.
    pub(super) fn upgrades(&self, from: Version, plan: SupportPlan) -> Option<Vec<Upgrade>> {
        let is_allowed = |to: &&Version| {
            self.has_plan(**to, plan)
                && (plan == SupportPlan::LongTerm || to.without_patch() <= self.furthest(from))
        };
        let upgrade = |&version: &Version| {
            let minor = self.minors.get(&version.without_patch());
            Upgrade { version, is_preview: minor.is_some_and(|minor| minor.is_preview) }
        };
        let later = self.patches.get(&from)?.iter().filter(|to| **to > from);
        let mut upgrades: Vec<_> = later.filter(is_allowed).map(upgrade).collect();
        upgrades.sort();
        Some(upgrades)
    }

    /// Without long-term support a cluster goes to the next minor version or, if that is out of
    /// support too, to the oldest that is not.
    fn furthest(&self, from: Version) -> Version {
        let mut supported =
            self.minors.iter().filter(|it| it.1.plans.contains(&SupportPlan::Community));
        supported.next().map_or(from, |it| *it.0).max(from.next_minor())
    }

    /// Whether a cluster may take an upgrade of its own profile, which lists those of every plan.
    pub(super) fn allows(&self, cluster: &Cluster, to: Version) -> bool {
        let lacks_plan = |version: Version| {
            self.minors.contains_key(&version.without_patch())
                && !self.has_plan(version, cluster.plan)
        };
        let too_far = |from: Version| lacks_plan(from) && to.without_patch() > self.furthest(from);
        !lacks_plan(to) && !cluster.version.is_some_and(too_far)
    }

    pub(super) fn has_plan(&self, version: Version, plan: SupportPlan) -> bool {
        self.minors.get(&version.without_patch()).is_some_and(|minor| minor.plans.contains(&plan))
    }
}

/// The control plane's upgrades in the body of an `upgradeProfiles/default`, oldest first.
pub fn offered_upgrades(profile: &Value) -> Vec<Upgrade> {
    let upgrade = |offer: &Value| {
        let version = version(&offer["kubernetesVersion"])?;
        Some(Upgrade { version, is_preview: offer["isPreview"] == true })
    };
    let offers = items(&profile["properties"]["controlPlaneProfile"]["upgrades"]);
    let mut upgrades: Vec<_> = offers.filter_map(upgrade).collect();
    upgrades.sort();
    upgrades
}
