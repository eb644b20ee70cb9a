//! What Azure knows of the health of clusters: alerts, and the history of Resource Health.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::id::ClusterId;
use crate::json::compact;
use crate::pattern::Pattern;
use crate::sign_in::SUBSCRIPTION_ID;

const STATUSES: &str = "Microsoft.ResourceHealth/availabilityStatuses";
const ALERTS: &str = "Microsoft.AlertsManagement/alerts";
const WORKSPACE: &str = "resourcegroups/rg-monitor/providers/microsoft.monitor/accounts/metrics";

/// A cluster that no scenario has touched has been available for this long.
const UNEVENTFUL: SignedDuration = SignedDuration::from_hours(24 * 40);

/// An `[[alerts]]` entry. A later one of the same name and cluster changes that alert.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlertEntry {
    name: String,
    /// The name of a cluster.
    cluster: String,
    severity: Option<Severity>,
    fired_seconds_ago: Option<u32>,
    resolved_seconds_ago: Option<u32>,
    /// It comes from a Prometheus rule, and names its cluster only in a label.
    #[serde(default)]
    on_workspace: bool,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Severity {
    Sev0,
    Sev1,
    Sev2,
    Sev3,
    Sev4,
}

/// A `[[resource_health]]` entry: one change in the availability of the clusters that it names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HealthEntry {
    cluster: Pattern,
    state: Availability,
    #[serde(default)]
    seconds_ago: u32,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Availability {
    Available,
    Degraded,
    Unavailable,
    Unknown,
}

pub struct Alert {
    entry: AlertEntry,
    number: usize,
    pub fired_at: Timestamp,
    resolved_at: Option<Timestamp>,
}

#[derive(Default)]
pub struct Monitor {
    pub alerts: Vec<Alert>,
    /// Newest first.
    changes: Vec<(Timestamp, HealthEntry)>,
}

fn before(now: Timestamp, seconds: u32) -> Timestamp {
    now.saturating_sub(SignedDuration::from_secs(seconds.into())).unwrap_or(now)
}

impl Monitor {
    pub fn add(&mut self, alerts: Vec<AlertEntry>, health: Vec<HealthEntry>, now: Timestamp) {
        for mut entry in alerts {
            let is_same =
                |it: &Alert| (&it.entry.name, &it.entry.cluster) == (&entry.name, &entry.cluster);
            let earlier =
                self.alerts.iter().position(is_same).map(|index| self.alerts.remove(index));
            let resolved_at = entry.resolved_seconds_ago.map(|it| before(now, it));
            let fired_at = entry.fired_seconds_ago.map(|it| before(now, it));
            let fired_at =
                fired_at.or(earlier.as_ref().map(|it| it.fired_at)).or(resolved_at).unwrap_or(now);
            entry.severity = entry.severity.or(earlier.as_ref().and_then(|it| it.entry.severity));
            entry.on_workspace |= earlier.as_ref().is_some_and(|it| it.entry.on_workspace);
            let number = earlier.map_or(self.alerts.len(), |it| it.number);
            self.alerts.push(Alert { entry, number, fired_at, resolved_at });
        }
        self.changes.extend(health.into_iter().map(|it| (before(now, it.seconds_ago), it)));
        self.changes.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    }

    /// A cluster's availability statuses, the current one first.
    pub fn statuses(&self, cluster: &ClusterId, started: Timestamp) -> impl Iterator<Item = Value> {
        let own = self.changes.iter().filter(|(_, it)| it.cluster.matches(&cluster.name));
        let first =
            (started.saturating_sub(UNEVENTFUL).unwrap_or(started), Availability::Available);
        let all = own.map(|(at, it)| (*at, it.state)).chain([first]);
        all.enumerate().map(move |(index, (at, state))| {
            let name = if index == 0 { "current".to_owned() } else { index.to_string() };
            json!({
                "id": format!("{cluster}/providers/{STATUSES}/{name}"),
                "name": name,
                "properties": { "availabilityState": state, "occuredTime": at.to_string() },
            })
        })
    }
}

impl Alert {
    /// The id of what it is about, given the ids of all clusters.
    pub fn target<'a>(&self, mut clusters: impl Iterator<Item = &'a ClusterId>) -> Option<String> {
        match self.entry.on_workspace {
            true => Some(format!("/subscriptions/{SUBSCRIPTION_ID}/{WORKSPACE}")),
            false => clusters
                .find(|it| it.name.eq_ignore_ascii_case(&self.entry.cluster))
                .map(|it| it.to_string().to_lowercase()),
        }
    }

    pub fn describe(&self, subscription: &str, target: &str, with_context: bool) -> Value {
        let Self { entry, number, fired_at, resolved_at } = self;
        let essentials = compact(json!({
            "severity": entry.severity.unwrap_or(Severity::Sev1),
            "alertState": "New",
            "monitorCondition": if resolved_at.is_some() { "Resolved" } else { "Fired" },
            "monitorService": if entry.on_workspace { "Prometheus" } else { "Platform" },
            "targetResource": target,
            "alertRule": entry.name,
            "startDateTime": fired_at.to_string(),
            "lastModifiedDateTime": resolved_at.unwrap_or(*fired_at).to_string(),
            "monitorConditionResolvedDateTime": resolved_at.map(|it| it.to_string()),
        }));
        let context = (with_context && entry.on_workspace)
            .then(|| json!({ "labels": { "cluster": entry.cluster } }));
        let id = format!("00000000-0000-0000-0000-{number:012}");
        json!({
            "id": format!("/subscriptions/{subscription}/providers/{ALERTS}/{id}"),
            "name": entry.name,
            "properties": compact(json!({ "essentials": essentials, "context": context })),
        })
    }
}
