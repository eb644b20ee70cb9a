//! `health_check` on a real Prometheus.

use super::health::{check, health, soaked};
use super::*;

/// The last 50 minutes of `errors`, every 15 seconds. `value` takes a cluster and the seconds since.
fn history(value: impl Fn(&str, i64) -> Option<&'static str>) -> String {
    let now = jiff::Timestamp::now().as_second();
    let samples = (0..200).rev().flat_map(|step| ["C0", "c1", "c3"].map(|it| (it, step * 15)));
    let line = |(cluster, ago)| {
        Some(format!("errors{{cluster=\"{cluster}\"}} {} {}000\n", value(cluster, ago)?, now - ago))
    };
    samples.filter_map(line).collect::<String>() + "last 1\n"
}

fn query(endpoint: &str, rest: &str) -> String {
    let query = r#"max by (cluster) (errors{cluster=~\"$clusters\"})"#;
    format!("prometheus {{\nendpoint = {endpoint:?}\nquery = \"{query}\"\nmax = 0.01\n{rest}\n}}")
}

#[test]
fn a_spike_of_a_tenth_of_the_soak_on_a_canary_begins_it_again() {
    let Some((emulator, tf)) = soaked() else { return };
    let Some(server) = Prometheus::start(
        history(|cluster, ago| {
            Some(if cluster == "c1" || (cluster == "C0" && (1200..1440).contains(&ago)) {
                "0.5"
            } else {
                "0"
            })
        }),
        false,
    ) else {
        return;
    };
    add(&tf, "upgrade", &check("40m", &query(&format!("{}/", server.url), "")));
    tf.apply()
        .assert_warning("so the soak ends at")
        .and(r#"0.5, which is above 0.01, for cluster="C0""#);
    assert_eq!((emulator.approvals(), &health(&tf)["verdict"]), (0, &json!("Healthy")));

    let refused = tf.edit("max by", "maximum by").plan_fails();
    refused.assert_error("Prometheus refuses the query").and("parse error");
    tf.edit("maximum by", "max by").edit("max = 0.01", "min = 1");
    tf.apply_fails().assert_error("held by a health check").and("0, which is below 1");

    tf.edit("min = 1", "max = 0.01")
        .edit("\"40m\"", "\"15m\"")
        .edit("max_wait", "# max_wait")
        .converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_gap_no_series_and_a_server_that_is_not_trusted_are_unknown() {
    let Some((emulator, tf)) = soaked() else { return };
    let gap = history(|cluster, ago| (cluster != "c3" || ago > 600).then_some("0"));
    let Some(server) = Prometheus::start(gap, true) else { return };
    add(&tf, "upgrade", &check("30m", &query(&server.url, "# trust")));
    tf.apply().assert_warning("Unknown since").and("could not be read").and("certificate");
    tf.edit("# trust", &format!("ca_certificate = {:?}", server.ca_certificate));
    tf.apply().assert_warning("Unknown since").and(r#"no number for cluster="c3""#);
    tf.edit("(errors", "(absent_metric").apply().assert_warning("gives no series");
    assert_eq!(emulator.approvals(), 0);
    // The run is stopped whatever the server does.
    drop(server);
    add(&tf, "upgrade", "paused = true").apply();
    assert_eq!(state_of(&emulator, &run_for(&emulator, "1.33")), "Stopped");
}

#[test]
fn an_endpoint_gets_its_own_token_over_https_and_never_azures() {
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    let token =
        emulator.control("POST", "tokens", json!({ "client_id": "metrics" }))["access_token"]
            .take();
    let source = |endpoint: &str, rest: &str| {
        let head = "kubernetes_fleet_manager_id = local.fleet_id\nhealthy_for = \"1h\"";
        tf.config(&format!(
            "data \"aksfleet_health\" \"test\" {{\n{head}\n{}\n}}",
            query(endpoint, rest)
        ))
    };
    // The emulator is no Prometheus, but its log says whose token a request had.
    let callers = || {
        let requests = emulator.requests_to("POST", "/metrics/api/v1/query_range");
        emulator.clear_requests();
        requests.into_iter().map(|it| it.client_id).collect::<std::collections::BTreeSet<_>>()
    };
    let (endpoint, own) =
        (format!("{}/metrics", emulator.url()), format!("bearer_token = {token}"));
    source(&endpoint, "").apply();
    assert_eq!(callers(), [None].into());
    source(&endpoint, &own).apply().assert_lacks(token.as_str().unwrap());
    assert_eq!(callers(), [Some("metrics".to_owned())].into());
    source("http://127.0.0.1:1", &own).validate().assert_error("must begin with https://");
}
