use std::net::TcpListener;

use super::*;

/// Reads the members of a fleet of this name, which the scenario must have.
fn listing(fleet: &str) -> String {
    let id = fleet_id(fleet);
    format!("data \"aksfleet_members\" {fleet:?} {{ kubernetes_fleet_id = {id:?} }}")
}

#[test]
fn no_reply_can_lead_the_token_to_another_origin() {
    let scenario = r#"fleets = [{ name = "paged" }]"#;
    let Some((emulator, tf)) = members_in_process(scenario, &["polled", "redirected"]) else {
        return;
    };
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", stranger.local_addr().unwrap());
    inject(&emulator, "PUT", "polled", json!({ "effect": "foreign_operation", "url": url }));
    inject(&emulator, "PUT", "redirected", json!({ "effect": "redirect", "url": url }));
    inject(&emulator, "GET", "paged/members", json!({ "effect": "foreign_next_link", "url": url }));

    let output = tf.apply_fails();
    let refusal = format!("Refused to follow a link to {url}");
    assert_refused(&output, "polled", &[&refusal]);
    assert_refused(&output, "redirected", &["redirects are not followed"]);
    assert_eq!(tf.addresses(), [address("polled")]);
    tf.config(&listing("paged")).plan_fails().assert_error(&refusal);

    stranger.set_nonblocking(true).unwrap();
    assert!(stranger.accept().is_err(), "the provider connected to another origin");
}

#[test]
fn no_secret_reaches_a_trace_log_a_diagnostic_or_state() {
    let members = ["dropped", "failed", "fine", "refused"];
    let Some((emulator, tf)) = with_members("", &members) else { return };
    let secret = &emulator.variables()["ARM_CLIENT_SECRET"];
    let issued = emulator.control("POST", "tokens", Value::Null);
    let token = issued["access_token"].as_str().unwrap();
    let message = format!("Got {secret}, Bearer {token} and /operations/1?t=1&s=SIGNATURE1.");
    let quoting =
        |effect, status| json!({ "effect": effect, "status": status, "message": message });
    inject(&emulator, "PUT", "failed", quoting("operation_fails", 400));
    inject(&emulator, "PUT", "refused", quoting("error", 400));
    inject_once(&emulator, "PUT", "dropped", quoting("error", 500));
    emulator.fault(json!({ "effect": "drop", "kind": "poll", "count": 1 }));

    let output = tf.env("TF_LOG", "TRACE").env("TF_LOG_PATH", tf.path("log")).apply_fails();
    emulator.assert_faults_fired();
    // Every token that the emulator issues starts like this one.
    let token_start = token.split('.').next().unwrap();
    for text in [tf.read_file("log"), output.to_string(), tf.state().to_string()] {
        assert!(text.contains("Got [redacted], Bearer [redacted] and"), "{text}");
        for hidden in [secret, token_start, "SIGNATURE"] {
            assert_eq!(text.lines().find(|line| line.contains(hidden)), None);
        }
    }
    assert!(tf.read_file("log").contains("/operations/"));
}

#[test]
fn a_reply_or_a_list_past_its_limit_is_an_error() {
    let cases = [
        ("huge", (json!({ "effect": "huge" }), "is over 32 MiB")),
        ("circle", (json!({ "effect": "endless_pages", "repeat": true }), "already read")),
        ("endless", (json!({ "effect": "endless_pages" }), "has over 2000 pages")),
    ];
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config("");
    for (fleet, (fault, _)) in &cases {
        emulator.scenario(&format!("fleets = [{{ name = {fleet:?} }}]"));
        inject(&emulator, "GET", &format!("{fleet}/members"), fault.clone());
        tf.append(&listing(fleet));
    }
    let output = tf.plan_fails();
    for (_, (_, limit)) in &cases {
        output.assert_error(limit);
    }
    let reads =
        names(&cases).into_iter().map(|it| count(&emulator, "GET", &format!("{it}/members")));
    assert_eq!(reads.collect::<Vec<_>>(), [1, 2, 2000]);
}
