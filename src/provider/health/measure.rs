//! Reading the signals of a check. One that cannot be read is an incident, and no error.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, join, stream};
use jiff::Timestamp;
use serde_json::Value as Json;

use super::signals::{Query, Signals};
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::cluster::ClusterId;
use crate::fleet::health_check::{
    Alert, AlertFilter, Incident, Range, Window, availability, with_clusters,
};
use crate::plugin::{Diagnostic, Path};
use crate::provider::schema::ids;
use crate::provider::session::Azure;
use crate::provider::session::errors::cannot;

const HEALTH_API_VERSION: &str = "2025-05-01";
const ALERTS_API_VERSION: &str = "2019-03-01";
const STATUSES: &str = "Microsoft.ResourceHealth/availabilityStatuses";

/// A signal that takes longer is unknown, so that a refresh before a pause or a destroy goes on.
const TIME_LIMIT: Duration = Duration::from_secs(90);
/// So many clusters are read singly, since a subscription's list has all its other resources too.
const FEW: usize = 5;
const READS_AT_ONCE: usize = 16;

fn briefly<'a>(azure: &Azure<'a>) -> Azure<'a> {
    Azure {
        arm: azure.arm,
        deadline: azure.deadline.limited_to(TIME_LIMIT.min(azure.deadline.limit() / 3)),
    }
}

/// Every incident that the signals show. Alerts are also looked for in the subscription of `fleet`.
pub async fn incidents(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    signals: &Signals,
    window: &Window,
) -> Result<Vec<Incident>, Diagnostic> {
    if window.clusters.is_empty() {
        return Ok(Vec::new());
    }
    let brief = &briefly(azure);
    let mut by_subscription = BTreeMap::<_, Vec<_>>::new();
    for (member, cluster) in &window.clusters {
        by_subscription.entry(cluster.subscription()).or_default().push((member, cluster));
    }
    let health = by_subscription.iter().filter(|_| signals.resource_health);
    let health = health
        .map(|(subscription, clusters)| resource_health(brief, subscription, clusters, window));
    let alerts = signals.alerts.iter().flat_map(|(filter, further)| {
        let own = by_subscription.keys().copied().chain([fleet.subscription()]);
        let all: BTreeSet<_> =
            own.chain(further.iter().map(String::as_str)).map(str::to_lowercase).collect();
        all.into_iter().map(move |subscription| alerts(brief, subscription, filter, window))
    });
    let queries = signals.queries.iter().map(|it| series(brief, it, window));
    let (health, alerts, queries) =
        (Vec::from_iter(health), Vec::from_iter(alerts), Vec::from_iter(queries));
    let (health, alerts, queries) = join!(join_all(health), join_all(alerts), join_all(queries));
    azure.deadline.check().map_err(|error| cannot("read the health of the clusters", &error))?;
    Ok([health, alerts, queries].concat().concat())
}

/// Fails if a server refuses a query itself. One that is down or denies access says nothing of it.
pub async fn refuse_queries(
    azure: &Azure<'_>,
    signals: &Signals,
    check: &Path,
) -> Result<(), Diagnostic> {
    let (clusters, now) = ([(String::new(), ClusterId::new("cluster"))].into(), Timestamp::now());
    let (brief, window) = (briefly(azure), Window::new(clusters, now, signals.soak, now));
    for query in &signals.queries {
        let error = ask(&brief, query, &window).await.err();
        let is_refusal = |it: &Error| matches!(it.code(), Some("bad_data" | "execution"));
        if let Some(error) = error.filter(is_refusal) {
            return Err(Diagnostic::error("Prometheus refuses the query", error.to_string())
                .at(check.join(&query.path)));
        }
    }
    Ok(())
}

async fn ask(azure: &Azure<'_>, query: &Query, window: &Window) -> Result<Json, Error> {
    let (Range { start, end, step }, text) =
        (Range::of(window), with_clusters(&query.text, window));
    azure.arm.query_range(&query.server, &text, [start, end, step], &azure.deadline).await
}

async fn series(azure: &Azure<'_>, query: &Query, window: &Window) -> Vec<Incident> {
    match ask(azure, query, window).await {
        Ok(body) => query.bounds.incidents(&body, &query.text, window),
        Err(error) => {
            let host = query.server.endpoint.host_str().unwrap_or_default();
            let role = query.server.is_workspace().then_some("Monitoring Data Reader");
            vec![unread(&format!("Prometheus at {host}"), &error, role, window)]
        }
    }
}

async fn resource_health(
    azure: &Azure<'_>,
    subscription: &str,
    clusters: &[(&String, &ClusterId)],
    window: &Window,
) -> Vec<Incident> {
    let client = azure.arm.with_api_version(HEALTH_API_VERSION);
    let mut missing: BTreeMap<_, _> = clusters.iter().map(|(member, id)| (*id, *member)).collect();
    let mut incidents = Vec::new();
    if clusters.len() > FEW {
        let keep = |status: Json| {
            let id = status["id"].as_str().unwrap_or_default().to_lowercase();
            let resource = id.split_once(&format!("/providers/{}", STATUSES.to_lowercase()));
            let cluster = resource
                .filter(|it| it.0.contains("/managedclusters/"))
                .map(|it| ClusterId::new(it.0));
            let found = cluster.and_then(|id| missing.remove_entry(&id));
            incidents.extend(found.map(|(id, member)| availability(member, id, &status, window)));
        };
        // A list that fails only leaves more to single reads, which say why.
        client
            .list_each(&Collection::in_subscription(subscription, STATUSES), &azure.deadline, keep)
            .await
            .ok();
    }
    let client = &client;
    let singles = missing.into_iter().map(|(id, member)| async move {
        let (provider, collection) = STATUSES.split_once('/').unwrap_or_default();
        let status = ids::of_cluster(id).child("providers", provider).child(collection, "current");
        match client.get(&status, &azure.deadline).await {
            Ok(status) => availability(member, id, &status, window),
            Err(error) => unread(
                &format!("the Resource Health of member {member:?}"),
                &error,
                Some("Reader"),
                window,
            ),
        }
    });
    incidents.extend(
        stream::iter(Vec::from_iter(singles)).buffered(READS_AT_ONCE).collect::<Vec<_>>().await,
    );
    incidents
}

async fn alerts(
    azure: &Azure<'_>,
    subscription: String,
    filter: &AlertFilter,
    window: &Window,
) -> Vec<Incident> {
    let client = azure.arm.with_api_version(ALERTS_API_VERSION);
    // Which of an alert's times the range tests is not known, so it is the longest.
    let all = Collection::in_subscription(&subscription, "Microsoft.AlertsManagement/alerts")
        .with("timeRange", "30d");
    let (mut incidents, mut workspaces) = (Vec::new(), BTreeSet::new());
    let sort = |body: Json| match Alert::from_arm(&body, filter, window) {
        Some(alert) if alert.needs_context() => drop(workspaces.insert(alert.target)),
        alert => incidents.extend(alert.and_then(|it| it.incident(window))),
    };
    let mut outcome =
        client.list_each(&all.clone().with("pageCount", "250"), &azure.deadline, sort).await;
    // A page with contexts holds a tenth as many, so only those that need one are read again.
    for workspace in workspaces {
        let in_context =
            all.clone().with("targetResource", workspace).with("includeContext", "true");
        let keep = |body: Json| {
            incidents
                .extend(Alert::from_arm(&body, filter, window).and_then(|it| it.incident(window)))
        };
        outcome = outcome.and(client.list_each(&in_context, &azure.deadline, keep).await);
    }
    let what = format!("the alerts of subscription {subscription}");
    incidents.extend(
        outcome.err().map(|error| unread(&what, &error, Some("Monitoring Reader"), window)),
    );
    incidents
}

fn unread(what: &str, error: &Error, role: Option<&str>, window: &Window) -> Incident {
    // An error's own text ends with a request's id, which would make each plan show a change.
    let why =
        error.api().map_or_else(|| error.to_string(), |it| format!("{}: {}", it.code, it.message));
    window.unread(match role.filter(|_| error.status() == Some(403)) {
        Some(role) => format!("reading {what} needs the role {role}"),
        None => format!("{what} could not be read: {why}"),
    })
}
