//! `health_check` on Resource Health and alerts, and `aksfleet_health`.

use super::*;

/// A check on the gate before the second stage.
pub(super) fn check(soak: &str, signals: &str) -> String {
    format!(
        "health_check {{\nstage = \"second\"\ntiming = \"Before\"\nhealthy_for = {soak:?}\n{signals}\n}}"
    )
}

/// An upgrade to 1.33 whose canaries were upgraded three hours ago, and that waits at its gate.
pub(super) fn soaked() -> Setting {
    declared("clock_lag_seconds = 10800").inspect(|(emulator, tf)| {
        add(ask_for(add(tf, "second", GATE), "1.33"), "upgrade", r#"max_wait = "1s""#);
        wait_for("the gate", || tf.apply().contains("is Waiting"));
        emulator.scenario("clock_lag_seconds = 0");
    })
}

pub(super) fn health(tf: &Workspace) -> Value {
    export(tf, "health")[0].take()
}

#[test]
fn an_alert_that_came_and_went_between_two_applies_begins_the_soak_again() {
    let Some((emulator, tf)) = soaked() else { return };
    let alert = |rest: &str| emulator.scenario(&format!("[[alerts]]\nname = 'Errors'\n{rest}"));
    alert("cluster = 'c3'\non_workspace = true\nfired_seconds_ago = 100000");
    alert("cluster = 'c0'\nseverity = 'Sev3'");
    alert("cluster = 'c1'");
    add(&tf, "upgrade", &check("2h", "alerts { max_severity = \"sev2\" }"));
    let output = tf.apply_fails();
    output
        .assert_error("held by a health check")
        .and(r#""Errors" is firing on cluster "c3" of member "m3""#)
        .but_not("c0")
        .but_not("c1");
    assert_eq!(
        (export(&tf, "state"), &health(&tf)["verdict"]),
        (json!("Failed"), &json!("Unhealthy"))
    );
    tf.plan().assert_warning("A health check is Unhealthy").and("The apply fails");

    alert("cluster = 'c3'\nresolved_seconds_ago = 3600");
    tf.apply().assert_warning("is Running").and("so the soak ends at").and("fired on");
    assert_eq!((emulator.approvals(), &health(&tf)["verdict"]), (0, &json!("Healthy")));
    let end: jiff::Timestamp =
        export(&tf, "progress")["estimated_end"].as_str().unwrap().parse().unwrap();
    assert!((3500..3700).contains(&end.duration_since(jiff::Timestamp::now()).as_secs()), "{end}");

    tf.edit("\"2h\"", "\"59m\"").edit("max_wait", "# max_wait").converge();
    assert_eq!(
        (emulator.upgraded(), &export(&tf, "approvals")[0]["opened_by"]),
        (EVERYONE.into(), &json!("HealthCheck"))
    );
}

#[test]
fn every_check_on_a_gate_must_pass_and_an_approve_overrides_them() {
    let Some((emulator, tf)) = soaked() else { return };
    emulator
        .scenario("resource_health = [{ cluster = 'c0', state = 'Degraded', seconds_ago = 60 }]");
    add(
        &tf,
        "upgrade",
        &[check("1h", "alerts {}"), check("1h", "resource_health = true")].join("\n"),
    );
    let output = tf.apply_fails();
    output
        .assert_error(r#"shows cluster "c0" of member "m0" as Degraded"#)
        .and(r#"approve block with target = "1.33""#);
    assert_eq!(emulator.upgraded(), "m0 m3");

    let approval = approve("1.33", "second", "Before").replace("}", "reference = \"CHG-7\"\n}");
    add(&tf, "upgrade", &approval).edit("max_wait", "# max_wait").converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
    assert_holds(
        &export(&tf, "approvals"),
        &json!([{ "target": "1.33", "opened_by": "Approve", "reference": "CHG-7" }]),
    );
    assert_eq!(health(&tf)["message"], "Its gate was opened without it.");
}

#[test]
fn a_check_is_shown_only_on_the_gate_that_it_opens() {
    let Some((emulator, tf)) = settled(&format!("before_gate {{}}\n{GATE}")) else { return };
    add(ask_for(&tf, "1.33"), "upgrade", &check("2h", "alerts {}"));
    let place = r#"approval before stage "second""#;
    tf.plan().assert_warning(&format!("Gates ahead: {place} (by a health check), {place}."));

    let by_name = "display_name = \"Change board\"\n}\nmax_wait = \"1s\"";
    add(&tf, "upgrade", &approve("1.33", "second", "Before").replace("}", by_name));
    wait_for("the approval", || tf.apply().succeeded() && emulator.approvals() == 1);
    tf.apply().assert_warning("is waiting for the health check");
    assert_eq!((&health(&tf)["verdict"], emulator.upgraded()), (&json!("Healthy"), "m0 m3".into()));
}

#[test]
fn a_signal_that_is_unknown_opens_nothing_and_in_time_calls_a_person() {
    let Some((emulator, tf)) = soaked() else { return };
    emulator.fault(json!({ "effect": "error", "code": "AuthorizationFailed", "path": "*/alerts" }));
    add(&tf, "upgrade", &check("1s", "resource_health = true\nalerts {}"));
    tf.apply().assert_warning("Unknown since").and("needs the role Monitoring Reader");

    let unknown_for = |seconds| {
        emulator.scenario(&format!(
            "resource_health = [{{ cluster = 'c3', state = 'Unknown', seconds_ago = {seconds} }}]"
        ))
    };
    emulator.clear_faults();
    unknown_for(3700);
    tf.edit("\"1s\"\nresource", "\"2h\"\nresource").apply().assert_warning("Unknown since");
    tf.edit("\"2h\"", "\"10m\"")
        .apply_fails()
        .assert_error("held by a health check")
        .and("Unknown since");
    assert_eq!((emulator.approvals(), emulator.upgraded()), (0, "m0 m3".into()));
}

#[test]
fn a_saved_plan_does_not_vouch_for_the_time_after_it() {
    let Some((emulator, tf)) = soaked() else { return };
    let plan = add(&tf, "upgrade", &check("1h", "alerts {}")).plan();
    emulator.scenario("alerts = [{ name = 'Late', cluster = 'c0' }]");
    plan.try_apply().assert_error("\"Late\" is firing");
    assert_eq!(emulator.approvals(), 0);
}

#[test]
fn canaries_that_needed_no_hop_are_watched_in_place_of_upgraded_ones() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    set_version(&emulator, "c0", "1.33.2");
    set_version(&emulator, "c3", "1.33.2");
    emulator.scenario("alerts = [{ name = 'Errors', cluster = 'c3' }]");
    add(ask_for(&tf, "1.33"), "upgrade", &check("1s", "alerts {}"))
        .apply_fails()
        .assert_error("\"m3\"");
    emulator.scenario("alerts = [{ name = 'Errors', cluster = 'c3', resolved_seconds_ago = 0 }]");
    tf.converge();
    assert_eq!(emulator.upgraded(), "m1 m2 m4 m5");
}

#[test]
fn canaries_with_the_newest_images_are_watched_and_those_that_a_person_skips_are_not() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    add(ask_for(&tf, "1.33"), "upgrade", &check("1s", "alerts {}")).converge();
    let age_images = |clusters: &str| {
        let image = "AKSUbuntu-2204gen2containerd-202501.01.0";
        emulator
            .set_cluster(clusters, &format!("node_pools = [{{ node_image_version = {image:?} }}]"))
    };
    age_images("c1");
    tf.edit("kubernetes_version = \"1.33\"", "revision = \"a\"").converge();
    assert_eq!((emulator.approvals(), &export(&tf, "progress")["completed"]), (2, &json!(6)));

    age_images("*");
    emulator.set_cluster("*", "maintenance_window = 'shut'");
    tf.edit("revision = \"a\"", "revision = \"b\"\nmax_wait = \"1s\"").apply();
    let skip = json!({ "targets": [{ "type": "Group", "name": "canary" }] });
    emulator.post(&format!("{}/skip", run_for(&emulator, "b")), skip);
    tf.apply().assert_warning("there is no cluster to look at");
    assert_eq!(emulator.approvals(), 2);
}

#[test]
fn a_check_needs_a_signal_and_an_approval_gate() {
    let Some((_emulator, tf)) = settled("") else { return };
    add(&tf, "upgrade", &check("1h", "resource_health = false"))
        .validate()
        .assert_error("needs a signal");
    tf.edit("resource_health = false", "resource_health = true");
    tf.plan_fails().assert_error("no such approval gate").and("no gates at all");
    add(&tf, "second", GATE).converge();
    tf.edit("\"1h\"", "\"60m\"").assert_no_changes();
    tf.edit("\"60m\"", "\"31d\"").validate().assert_error("from 1s to 720h");
}

#[test]
fn the_data_source_gives_the_worst_verdict_of_its_time() {
    let Some((emulator, tf)) = defined_on_cli("") else { return };
    let source = |name: &str, rest: &str| {
        format!(
            "data \"aksfleet_health\" {name:?} {{\nkubernetes_fleet_manager_id = local.fleet_id\n\
             resource_health = true\nalerts {{}}\n{rest}\n}}\n"
        )
    };
    emulator.scenario(
        "alerts = [{ name = 'Errors', cluster = 'c0', resolved_seconds_ago = 1800 }]
         resource_health = [{ cluster = 'c1', state = 'Unknown' }]",
    );
    let cases = [
        ("lately", "healthy_for = \"20m\"\ngroup = \"canary\"", "Healthy"),
        ("longer", "healthy_for = \"1h\"\nmember_names = [\"m0\"]", "Unhealthy"),
        ("all", "healthy_for = \"20m\"", "Unknown"),
        ("nobody", "healthy_for = \"20m\"\ngroup = \"typo\"", "Unknown"),
    ];
    tf.config(&cases.map(|(name, rest, _)| source(name, rest)).concat()).apply();
    for (name, _, verdict) in cases {
        assert_eq!(
            tf.attributes(&format!("data.aksfleet_health.{name}"))["verdict"],
            verdict,
            "{name}"
        );
    }
    tf.edit("\"m0\"", "\"m9\"").plan_fails().assert_error("no AKS member of these names: m9");
}
