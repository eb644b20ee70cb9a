//! The reads of other services: locks, compute quotas, networks, alerts and Resource Health.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::list::start_of_page;
use super::{Arm, Call};
use crate::aks::{Access, SIZES};
use crate::api::id::ClusterId;
use crate::http::{ArmError, ArmResult, Reply};
use crate::pattern::Pattern;
use crate::settings::{Lock, Usage};

/// A quota or a subnet of which no scenario has spoken has this much room.
const PLENTY: u64 = 1_000_000;

/// Each is in lower case.
pub(super) enum Platform {
    Locks,
    Quotas(String),
    Sizes,
    /// With the network's id.
    Subnets(String),
    Alerts,
    Statuses,
    History(ClusterId),
    Status(ClusterId),
}

impl Platform {
    /// `path` follows a subscription's id, and is in lower case.
    pub(super) fn parse(
        path: &[&str],
        whole: &[&str],
        cluster: impl Fn() -> Option<ClusterId>,
    ) -> Option<Self> {
        const HEALTH: &str = "microsoft.resourcehealth";
        Some(match *path {
            ["providers", "microsoft.authorization", "locks"] => Self::Locks,
            ["providers", "microsoft.compute", "locations", region, "usages"] => {
                Self::Quotas(region.into())
            }
            ["providers", "microsoft.compute", "skus"] => Self::Sizes,
            ["providers", "microsoft.alertsmanagement", "alerts"] => Self::Alerts,
            ["providers", HEALTH, "availabilitystatuses"] => Self::Statuses,
            [_, _, _, "microsoft.network", "virtualnetworks", _, "usages"] => {
                Self::Subnets(format!("/{}/", whole.get(..8)?.join("/")))
            }
            [.., "providers", HEALTH, "availabilitystatuses"] => Self::History(cluster()?),
            [.., "providers", HEALTH, "availabilitystatuses", "current"] => {
                Self::Status(cluster()?)
            }
            _ => return None,
        })
    }
}

impl Arm {
    pub(super) fn read_platform(
        &mut self,
        call: Call<'_>,
        subscription: &str,
        what: &Platform,
    ) -> ArmResult {
        self.check_scope(subscription, None)?;
        let (scope, started) = (format!("/subscriptions/{subscription}"), self.clock.started());
        let entries: Vec<Value> = match what {
            Platform::Locks => {
                let locks = self.settings.locks.iter();
                locks.filter(|it| it.scope.to_lowercase().starts_with(&scope)).map(lock).collect()
            }
            Platform::Quotas(region) => {
                let families = BTreeSet::from_iter(SIZES.map(|it| it.1));
                let entry = |family: &str| {
                    let names = [family, &format!("{region}/{family}")];
                    usage(&self.settings.quotas, &names, json!({ "name": { "value": family } }))
                };
                families.into_iter().chain(["cores"]).map(entry).collect()
            }
            Platform::Sizes => SIZES.map(size).into(),
            Platform::Subnets(network) => {
                let pools = self.clusters.all().flat_map(|it| &it.traits.node_pools);
                let subnets: BTreeSet<_> = pools.map(|it| &it.subnet_id).collect();
                let own = subnets.into_iter().filter(|id| id.to_lowercase().starts_with(network));
                own.map(|id| usage(&self.settings.subnets, &[id], json!({ "id": id }))).collect()
            }
            Platform::Alerts => self.alerts(call, subscription, &scope)?,
            Platform::Statuses => {
                let clusters = self.clusters.all().filter(|it| it.traits.access == Access::Allowed);
                let own =
                    clusters.filter(|it| it.id.subscription.eq_ignore_ascii_case(subscription));
                own.filter_map(|it| self.monitor.statuses(&it.id, started).next()).collect()
            }
            Platform::History(cluster) | Platform::Status(cluster) => {
                self.check_access(cluster)?;
                let mut statuses = self.monitor.statuses(cluster, started);
                if let Platform::Status(_) = what {
                    return Ok(Reply::json(200, statuses.next().unwrap_or_default()));
                }
                statuses.collect()
            }
        };
        let (keys, from) = (
            Vec::from_iter((0..entries.len()).map(|it| format!("{it:08}"))),
            start_of_page(call.request)?,
        );
        let rest = keys.iter().zip(entries).filter(|(key, _)| **key >= from);
        self.page(call, rest.map(|(key, entry)| (key.as_str(), "", entry)), |entry| entry)
    }

    /// The time range tests an alert's start, which hides the most.
    fn alerts(&self, call: Call<'_>, subscription: &str, scope: &str) -> ArmResult<Vec<Value>> {
        let parameter = |name| call.request.parameter(name).map(|it| it.to_lowercase());
        let hours = match parameter("timeRange").as_deref() {
            Some("1h") => 1,
            None | Some("1d") => 24,
            Some("7d") => 7 * 24,
            Some("30d") => 30 * 24,
            Some(other) => {
                return Err(ArmError::invalid(format!("The timeRange '{other}' is invalid.")));
            }
        };
        let (wanted, with_context) = (
            parameter("targetResource"),
            parameter("includeContext").is_some_and(|it| it == "true"),
        );
        let recent = self.monitor.alerts.iter().filter(|it| {
            self.clock.now().duration_since(it.fired_at) <= SignedDuration::from_hours(hours)
        });
        let found = recent.filter_map(|alert| {
            let target = alert.target(self.clusters.all().map(|it| &it.id))?;
            let is_asked_for =
                target.starts_with(scope) && wanted.as_ref().is_none_or(|it| *it == target);
            is_asked_for.then(|| alert.describe(subscription, &target, with_context))
        });
        Ok(found.collect())
    }
}

fn lock(Lock { name, scope, level }: &Lock) -> Value {
    let scope = scope.trim_end_matches('/');
    let id = format!("{scope}/providers/Microsoft.Authorization/locks/{name}");
    json!({ "id": id, "name": name, "properties": { "level": level } })
}

fn size((name, family, cpus): (&str, &str, u8)) -> Value {
    json!({
        "resourceType": "virtualMachines",
        "name": name,
        "family": family,
        "capabilities": [{ "name": "vCPUs", "value": cpus.to_string() }],
    })
}

/// `entry` with the last of the scenario's usages that has one of these names.
fn usage(usages: &[Usage], names: &[&str], mut entry: Value) -> Value {
    let is_meant = |pattern: &Pattern| names.iter().any(|name| pattern.matches(name));
    let own = usages.iter().rfind(|it| is_meant(&it.name));
    (entry["limit"], entry["currentValue"]) =
        (own.map_or(PLENTY, |it| it.limit).into(), own.map_or(0, |it| it.used).into());
    entry
}
