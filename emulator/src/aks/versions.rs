//! The Kubernetes versions that a region has, and those of them that a cluster is offered.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::{Value, json};

use super::Traits;
use crate::json::compact;
use crate::settings::Settings;

const COMMUNITY: &str = "KubernetesOfficial";
const LONG_TERM: &str = "AKSLongTermSupport";
/// In minor versions, as in the recorded list of a region.
const LONGEST_JUMP: u64 = 3;

fn minor(version: &Version) -> String {
    format!("{}.{}", version.major, version.minor)
}

fn is_long_term_only(settings: &Settings, version: &Version) -> bool {
    settings.long_term_versions.contains(&minor(version))
}

fn is_preview(settings: &Settings, version: &Version) -> bool {
    settings.preview_versions.contains(&minor(version))
}

/// Long-term support may skip two minor versions. Without it, only a cluster that is out of support
/// may, and only to the oldest one that is supported.
fn upgrades(settings: &Settings, location: &str, from: &Version, may_jump: bool) -> Vec<Version> {
    let mut versions = settings.versions_in(location);
    versions.retain(|version| may_jump || !is_long_term_only(settings, version));
    let furthest = from.minor.saturating_add(1).max(versions.first().map_or(0, |it| it.minor));
    versions.retain(|version| {
        version > from
            && version.minor
                <= if may_jump { from.minor.saturating_add(LONGEST_JUMP) } else { furthest }
    });
    versions
}

/// The reply of `kubernetesVersions`.
pub fn describe_region(settings: &Settings, location: &str) -> Value {
    let versions = settings.versions_in(location);
    let minors = versions.chunk_by(|one, other| one.minor == other.minor).rev().map(|patches| {
        let is_long_term = is_long_term_only(settings, &patches[0]);
        let describe_patch = |patch: &Version| {
            let upgrades = upgrades(settings, location, patch, is_long_term);
            let upgrades: Vec<_> = upgrades.iter().map(Version::to_string).collect();
            (patch.to_string(), json!({ "upgrades": upgrades }))
        };
        let plans = if is_long_term { vec![LONG_TERM] } else { vec![COMMUNITY, LONG_TERM] };
        compact(json!({
            "version": minor(&patches[0]),
            "isPreview": is_preview(settings, &patches[0]).then_some(true),
            "capabilities": { "supportPlan": plans },
            "patchVersions": patches.iter().map(describe_patch).collect::<BTreeMap<_, _>>(),
        }))
    });
    json!({ "values": minors.collect::<Value>() })
}

impl Traits {
    /// The versions that AKS offers this cluster, each with whether it is a preview.
    pub fn offered(&self, settings: &Settings) -> Vec<(String, bool)> {
        let Ok(current) = Version::parse(&self.kubernetes_version) else { return Vec::new() };
        let parsed = |listed: &[String]| -> Vec<Version> {
            listed.iter().filter_map(|version| version.parse().ok()).collect()
        };
        let usual = || upgrades(settings, &self.location, &current, self.support_plan == LONG_TERM);
        let versions = self.upgrades.as_deref().map_or_else(usual, parsed).into_iter();
        let previews = parsed(&self.preview_upgrades).into_iter().map(|version| (version, true));
        (versions.map(|version| (version.clone(), is_preview(settings, &version))).chain(previews))
            .filter(|(version, _)| *version > current)
            .map(|(version, is_preview)| (version.to_string(), is_preview))
            .collect()
    }

    /// What its upgrade profile lists, which for a version out of support is every plan's upgrades.
    pub fn in_profile(&self, settings: &Settings) -> Vec<(String, bool)> {
        let mut listed = self.offered(settings);
        let current =
            Version::parse(&self.kubernetes_version).ok().filter(|_| self.upgrades.is_none());
        if let Some(current) = current.filter(|it| is_long_term_only(settings, it)) {
            let all = upgrades(settings, &self.location, &current, true);
            listed.extend(all.iter().map(|it| (it.to_string(), is_preview(settings, it))));
            listed.sort();
            listed.dedup();
        }
        listed
    }

    /// The patch that `wanted`, a minor version or a patch, means for this cluster. `None` while
    /// the version has reached other regions and not this one.
    pub fn resolve(&self, wanted: &str, settings: &Settings) -> Option<String> {
        let fits = |version: &Version| wanted == minor(version) || wanted == version.to_string();
        let newest = |versions: Vec<Version>| versions.into_iter().filter(fits).max();
        let offered = self.offered(settings).into_iter().map(|(version, _)| version);
        let own = offered.chain([self.kubernetes_version.clone()]).filter_map(|it| it.parse().ok());
        let found = newest(own.collect()).or_else(|| newest(settings.versions_in(&self.location)));
        match (found, newest(settings.versions())) {
            (Some(version), _) => Some(version.to_string()),
            (None, Some(late)) if !self.is_newer_than(&late.to_string()) => None,
            (None, _) if wanted.matches('.').count() == 1 => Some(format!("{wanted}.0")),
            (None, _) => Some(wanted.to_owned()),
        }
    }
}
