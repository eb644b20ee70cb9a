//! Azure Resource Health as a signal.

use serde_json::Value;

use super::{Incident, Verdict, Window, time};
use crate::fleet::cluster::ClusterId;

/// The incident in a cluster's current availability status. That has the time of its last change, so
/// one status tells how long the cluster has been available.
pub fn availability(
    member: &str,
    cluster: &ClusterId,
    status: &Value,
    window: &Window,
) -> Incident {
    let (properties, name) = (&status["properties"], Window::name(member, cluster));
    let state = properties["availabilityState"].as_str().unwrap_or("Unknown");
    // The service spells it so.
    let changed = time(&properties["occuredTime"]).or_else(|| time(&properties["occurredTime"]));
    let summary = properties["summary"].as_str().map(|it| format!(" ({it})")).unwrap_or_default();
    let lasting = |verdict| Incident {
        verdict,
        from: changed.unwrap_or(window.to),
        until: None,
        cause: format!("Resource Health shows {name} as {state}{summary}"),
    };
    match (state.to_lowercase().as_str(), changed) {
        ("available", Some(since)) => Incident {
            verdict: Verdict::Unhealthy,
            from: window.from,
            until: Some(since),
            cause: format!("Resource Health did not show {name} as available"),
        },
        ("available", None) => {
            window.unread(format!("Resource Health does not say since when {name} is available"))
        }
        ("degraded" | "unavailable", _) => lasting(Verdict::Unhealthy),
        _ => lasting(Verdict::Unknown),
    }
}
