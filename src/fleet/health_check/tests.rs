use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::fleet::testing::seeded;

const CANARY: &str =
    "/subscriptions/s/resourceGroups/G/providers/Microsoft.ContainerService/managedClusters/Aks-1";
const WORKSPACE: &str = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Monitor/accounts/w";
const NOW: i64 = 10_000_000;

fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(NOW - seconds).unwrap()
}

fn window(soak: i64) -> Window {
    let clusters = [("canary".to_owned(), ClusterId::new(CANARY))].into();
    Window::new(clusters, Timestamp::UNIX_EPOCH, SignedDuration::from_secs(soak), ago(0))
}

/// The verdict, and for how many seconds it has held.
fn outcome(window: &Window, incidents: impl IntoIterator<Item = Incident>) -> (Verdict, i64) {
    let reading = Reading::new(window, incidents.into_iter().collect());
    (reading.verdict, NOW - reading.since.as_second())
}

#[test]
fn an_alert_counts_by_its_target_or_label_and_until_it_clears() {
    let (window, before) = (window(1000), ago(300).to_string());
    let judge = |filter: &AlertFilter, changes: Value, label: Option<&str>| {
        let mut essentials = json!({
            "severity": "Sev2", "monitorCondition": "Fired", "targetResource": CANARY.to_lowercase(),
            "alertRule": "/a/rule/Errors", "startDateTime": ago(500).to_string(), "lastModifiedDateTime": before,
        });
        essentials.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let body = json!({ "properties": { "essentials": essentials, "context": { "labels": { "cluster": label } } } });
        outcome(
            &window,
            Alert::from_arm(&body, filter, &window).and_then(|it| it.incident(&window)),
        )
    };
    let (firing, quiet) = ((Verdict::Unhealthy, 500), (Verdict::Healthy, 1000));
    let on_workspace = || json!({ "targetResource": WORKSPACE, "monitorService": "Prometheus" });
    let severe = AlertFilter { max_severity: Some("Sev2".into()), ..AlertFilter::default() };
    for (changes, label, expected) in [
        (json!({}), None, firing),
        (json!({ "severity": "Sev3" }), None, quiet),
        (json!({ "severity": "Dire" }), None, firing),
        (json!({ "alertState": "Acknowledged" }), None, firing),
        (json!({ "alertState": "Closed" }), None, (Verdict::Healthy, 300)),
        (json!({ "monitorCondition": "Resolved" }), None, (Verdict::Healthy, 300)),
        (json!({ "monitorService": "ActivityLog Administrative" }), None, (Verdict::Healthy, 500)),
        (json!({ "targetResource": format!("{CANARY}/agentPools/a") }), None, firing),
        (json!({ "targetResource": format!("{CANARY}0") }), None, quiet),
        (on_workspace(), Some("AKS-1"), firing),
        (on_workspace(), Some("aks-10"), quiet),
        (on_workspace(), None, quiet),
    ] {
        assert_eq!(judge(&severe, changes.clone(), label), expected, "{changes} {label:?}");
    }
    let named = |name: &str| AlertFilter { rule_names: vec![name.into()], max_severity: None };
    assert_eq!(judge(&named("errors"), on_workspace(), None), firing);
    assert_eq!(judge(&named("latency"), json!({}), None), quiet);
}

#[test]
fn only_a_cluster_that_has_long_been_available_is_healthy() {
    let window = window(1000);
    for (state, changed, expected) in [
        ("Available", Some(5000), (Verdict::Healthy, 1000)),
        ("available", Some(200), (Verdict::Healthy, 200)),
        ("Available", None, (Verdict::Unknown, 0)),
        ("Degraded", Some(200), (Verdict::Unhealthy, 200)),
        ("Pondering", Some(200), (Verdict::Unknown, 200)),
    ] {
        let changed = changed.map(|it| ago(it).to_string());
        let status =
            json!({ "properties": { "availabilityState": state, "occuredTime": changed } });
        let incident = availability("canary", &ClusterId::new(CANARY), &status, &window);
        assert_eq!(outcome(&window, [incident]), expected, "{state}");
    }
}

/// A reply with one series, whose value at so many seconds ago is `value`'s.
fn reply(window: &Window, labels: Value, value: impl Fn(f64) -> Option<&'static str>) -> Value {
    let Range { start, step, end } = Range::of(window);
    let times = (start..=end).step_by(step as usize).map(|at| at as f64 / 1000.0);
    let values: Value = times.filter_map(|at| Some(json!([at, value(NOW as f64 - at)?]))).collect();
    json!({ "data": { "result": [{ "metric": labels, "values": values }] } })
}

#[test]
fn what_a_query_does_not_show_is_never_healthy() {
    let (window, bounds) = (window(1000), Bounds { min: Some(0.0), max: Some(1.0) });
    let judge =
        |body: Value| outcome(&window, bounds.incidents(&body, "up{c=~\"$clusters\"}", &window));
    let lately =
        |text| reply(&window, json!({}), move |ago| if ago < 120.0 { text } else { Some("1") });
    assert_eq!(judge(lately(Some("0"))), (Verdict::Healthy, 1000));
    for unhealthy in ["+Inf", "-1", "1.01"] {
        assert_eq!(judge(lately(Some(unhealthy))), (Verdict::Unhealthy, 100));
    }
    for unknown in [None, Some("NaN"), Some("much")] {
        assert_eq!(judge(lately(unknown)), (Verdict::Unknown, 100));
    }
    let gap = reply(&window, json!({}), |ago| (ago != 500.0).then_some("1"));
    assert_eq!(judge(gap), (Verdict::Healthy, 450));
    let of = |cluster| reply(&window, json!({ "cluster": cluster }), |_| Some("1"));
    assert_eq!([judge(of("AKS-1")).0, judge(of("other")).0], [Verdict::Healthy, Verdict::Unknown]);
    let mut partial = of("aks-1");
    partial["warnings"] = json!(["a store is down"]);
    assert_eq!([judge(partial).0, judge(json!({})).0], [Verdict::Unknown; 2]);
}

#[test]
fn a_check_fails_once_it_has_been_unknown_for_its_soak_and_for_an_hour() {
    for (soak, unknown_for, has_failed) in
        [(60, 3599, false), (60, 3600, true), (7200, 7199, false), (7200, 7200, true)]
    {
        let read = |window: Window| Reading::new(&window, vec![window.unread("403".into())]);
        let first = read(Window { to: ago(unknown_for), ..window(soak) });
        assert!(!first.has_failed());
        assert_eq!(read(window(soak)).after(Some(&first)).has_failed(), has_failed);
    }
    let nobody = Window { clusters: BTreeMap::new(), ..window(60) };
    assert!(!Reading::new(&nobody, Vec::new()).has_passed());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_spike_of_a_tenth_of_the_soak_is_seen(soak in 1..2_592_000_i64, at in 0.0..0.9) {
        let (window, length) = (window(soak), soak as f64);
        let spike = at * length..=(at + 0.1) * length;
        let body = reply(&window, json!({}), |ago| Some(if spike.contains(&ago) { "2" } else { "0" }));
        let incidents = Bounds { min: None, max: Some(1.0) }.incidents(&body, "q", &window);
        prop_assert!(incidents.iter().all(|it| it.verdict == Verdict::Unhealthy));
        prop_assert!(!Reading::new(&window, incidents).has_passed());
        prop_assert!(body["data"]["result"][0]["values"].as_array().unwrap().len() <= 220);
    }

    #[test]
    fn a_name_is_only_text_in_a_query(name in "[ -.0-~]{1,12}") {
        let window = Window { clusters: [(name.clone(), ClusterId::new(&name))].into(), ..window(1) };
        let pattern = with_clusters("^$clusters$", &window);
        prop_assert!(!pattern.contains(['"', '\'', '`', '\\']));
        let pattern = regex_lite::Regex::new(&pattern).unwrap();
        let longer = format!("{name}a");
        prop_assert!(pattern.is_match(&name) && !pattern.is_match(&longer));
    }
}
