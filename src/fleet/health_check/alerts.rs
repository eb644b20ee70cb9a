//! Azure Monitor alerts as a signal.

use jiff::Timestamp;
use serde_json::Value;

use super::{Incident, Verdict, Window, time};
use crate::fleet::cluster::ClusterId;

/// Which alerts count.
#[derive(Clone, Debug, Default)]
pub struct AlertFilter {
    /// The mildest that counts, such as `Sev2`. With none, all do.
    pub max_severity: Option<String>,
    /// With none, every rule counts.
    pub rule_names: Vec<String>,
}

/// One alert that counts.
#[derive(Clone, Debug)]
pub struct Alert {
    /// The id of the resource that it is about.
    pub target: String,
    rule: String,
    severity: String,
    from: Option<Timestamp>,
    until: Option<Timestamp>,
    is_from_prometheus: bool,
    is_named: bool,
    cluster_label: Option<String>,
}

impl Alert {
    /// `None` if the filter leaves it out, or it had cleared before the window.
    pub fn from_arm(body: &Value, filter: &AlertFilter, window: &Window) -> Option<Self> {
        let essentials = &body["properties"]["essentials"];
        let text = |key: &str| essentials[key].as_str().unwrap_or_default();
        let is = |key: &str, word: &str| text(key).eq_ignore_ascii_case(word);
        let (own_name, severity) = (body["name"].as_str(), text("severity"));
        let rule = text("alertRule").rsplit('/').next().filter(|it| !it.is_empty());
        let is_named = filter.rule_names.iter().any(|name| {
            rule.iter().chain(&own_name).any(|it| it.eq_ignore_ascii_case(name.trim()))
        });
        let level = |word: &str| word.to_lowercase().strip_prefix("sev")?.parse::<u8>().ok();
        let levels = level(severity).zip(filter.max_severity.as_deref().and_then(level));
        let is_mild = levels.is_some_and(|(own, mildest)| own > mildest);

        let (from, modified) =
            (time(&essentials["startDateTime"]), time(&essentials["lastModifiedDateTime"]));
        let until = if is("monitorCondition", "Resolved") {
            time(&essentials["monitorConditionResolvedDateTime"]).or(modified)
        } else if text("monitorService").to_lowercase().starts_with("activitylog") {
            // It tells of one event, and is never resolved.
            from
        } else {
            // Closing is the only end that a stateless alert has.
            modified.filter(|_| is("alertState", "Closed"))
        };
        let label = body["properties"]["context"]["labels"]["cluster"].as_str();
        let counts = !is_mild
            && (is_named || filter.rule_names.is_empty())
            && until.is_none_or(|until| until > window.from);
        counts.then(|| Self {
            target: text("targetResource").to_owned(),
            rule: own_name.or(rule).unwrap_or_default().to_owned(),
            severity: severity.to_owned(),
            from,
            until,
            is_from_prometheus: is("monitorService", "Prometheus"),
            is_named,
            cluster_label: label.map(str::to_lowercase),
        })
    }

    /// Whether it is about a workspace, so that only the labels in its context can name a cluster.
    pub fn needs_context(&self) -> bool {
        self.is_from_prometheus && self.cluster().is_none()
    }

    fn cluster(&self) -> Option<ClusterId> {
        let parts: Vec<_> = self.target.trim_matches('/').split('/').take(8).collect();
        let is_cluster = parts.get(6).is_some_and(|it| {
            matches!(&*it.to_lowercase(), "managedclusters" | "connectedclusters")
        });
        is_cluster.then(|| ClusterId::new(&parts.join("/")))
    }

    /// `None` if it is about none of the window's clusters. One that names no cluster at all counts
    /// only if its rule was asked for by name.
    pub fn incident(&self, window: &Window) -> Option<Incident> {
        let mut clusters = window.clusters.iter();
        let found = match (self.cluster(), &self.cluster_label) {
            (Some(target), _) => Some(clusters.find(|it| *it.1 == target)?),
            (None, Some(label)) => Some(clusters.find(|it| it.1.name() == label || it.0 == label)?),
            (None, None) if self.is_named => None,
            (None, None) => return None,
        };
        let on = found.map(|(member, id)| format!(" on {}", Window::name(member, id)));
        let verb = if self.until.is_some() { "fired" } else { "is firing" };
        Some(Incident {
            verdict: Verdict::Unhealthy,
            from: self.from.unwrap_or(window.to),
            until: self.until,
            cause: format!(
                "the {} alert {:?} {verb}{}",
                self.severity,
                self.rule,
                on.unwrap_or_default()
            ),
        })
    }
}
