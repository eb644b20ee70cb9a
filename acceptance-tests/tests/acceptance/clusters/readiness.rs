//! `aksfleet_upgrade_readiness`.

use super::*;

#[test]
fn every_finding_is_reported_and_only_some_block() {
    let scenario = r#"
        page_size = 5
        faults = [{ effect = "error", status = 403, path = "*/no-offer/upgradeProfiles/*" }]
        clusters = [
          { name = "stopped", power_state = "Stopped", auto_upgrade_channel = "rapid" },
          { name = "busy", provisioning_state = "Upgrading" },
          { name = "broken", provisioning_state = "Failed" },
          { name = "old", kubernetes_version = "1.30.14" },
          { name = "lts", kubernetes_version = "1.30.14", support_plan = "AKSLongTermSupport" },
          { name = "done", kubernetes_version = "1.33.2" },
          { name = "half", kubernetes_version = "1.33.2", node_pools = [
            { kubernetes_version = "1.32.5" },
          ] },
          { name = "ahead", kubernetes_version = "1.34.0" },
          { name = "early", upgrades = [], preview_upgrades = ["1.33.2"] },
          { name = "own", auto_upgrade_channel = "stable" },
          { name = "nap", node_auto_provisioning = true },
          { name = "secret", access = "forbidden" },
        ]"#;
    // Each member's codes, with `!` after those that block, and words from its first message.
    let expected = [
        ("ahead", "downgrade!", "cannot go back to 1.33.2"),
        ("arc", "arc_cluster", "Arc-enabled"),
        ("broken", "failed!", "Failed"),
        ("busy", "busy!", "Upgrading"),
        ("deleted", "unreadable!", "ResourceNotFound"),
        ("done", "already_at_target", "1.33.2"),
        ("early", "preview_version", "preview"),
        ("half", "node_pools_behind", "system"),
        ("healthy", "", ""),
        ("leaving", "busy!", "member is busy (Leaving)"),
        ("lts", "", ""),
        ("nap", "node_auto_provisioning", "Use a ControlPlaneOnly run"),
        ("no-offer", "unreadable!", "upgrades that AKS offers it could not be read"),
        ("old", "version_not_offered!", "AKS offers it 1.31.11."),
        ("own", "auto_upgrade_channel", "(stable)"),
        ("secret", "unreadable!", "AuthorizationFailed"),
        ("stopped", "stopped! auto_upgrade_channel", "Start it"),
    ];
    let Some((emulator, tf)) = in_process::on_emulator(scenario) else { return };
    emulator.create_fleet();
    for (name, ..) in expected {
        join(
            &emulator,
            name,
            &if name == "arc" { arc_cluster_id("arc") } else { cluster_id(name) },
        );
    }
    emulator.scenario("clusters = [{ name = 'deleted', access = 'missing' }]");
    emulator.tamper("members/leaving", json!({ "properties": { "provisioningState": "Leaving" } }));
    let whole = format!("output \"all\" {{ value = {READINESS} }}");
    tf.config(&readiness("\"v1.33.2\"")).append(&whole).converge();

    let state = tf.attributes(READINESS);
    let members = state["members"].as_array().unwrap();
    assert_eq!(members.len(), expected.len());
    for (member, (name, codes, words)) in members.iter().zip(expected) {
        let found = member["findings"].as_array().unwrap().iter().map(|it| {
            format!(
                "{}{}",
                it["code"].as_str().unwrap(),
                if it["blocking"] == true { "!" } else { "" }
            )
        });
        assert_eq!([&member["name"], &member["group"]], [name, "all"]);
        assert_eq!(found.collect::<Vec<_>>().join(" "), codes, "{name}");
        assert_eq!(member["ready"], !codes.contains('!'), "{name}");
        assert!(member["findings"][0]["message"].to_string().contains(words), "{member}");
    }
    let blocked = expected.iter().filter(|it| it.1.contains('!')).map(|it| it.0);
    assert_eq!(state["blocked_members"], json!(blocked.collect::<Vec<_>>()));
    assert_eq!(state["ready"], false);
    assert_eq!(members[0]["current_kubernetes_version"], "1.34.0");
    assert!(emulator.requests_to("GET", "/done/upgradeProfiles/default").is_empty());
}

#[test]
fn a_fleet_is_ready_only_once_it_has_an_aks_cluster() {
    let Some((emulator, tf)) = in_process::on_emulator(&fleet_of(0)) else { return };
    join(&emulator, "arc", &arc_cluster_id("arc"));
    tf.config(&readiness("1.33")).apply().assert_warning("has no AKS cluster");
    assert_eq!(tf.attributes(READINESS)["ready"], false);

    join(&emulator, "aks", &cluster_id("aks"));
    tf.apply().assert_no_warnings();
    assert_eq!(tf.attributes(READINESS)["ready"], true);
}

#[test]
fn a_large_fleet_gets_from_lists_the_answers_that_each_cluster_would_give() {
    let scenario = r#"
        long_term_versions = ["1.30", "1.31"]
        preview_versions = ["1.34"]
        regions.eastus.kubernetes_versions = ["1.32.5", "1.33.0"]
        clusters = [
          { name = "*-1", location = "eastus" },
          { name = "*-2", kubernetes_version = "1.32.1" },
          { name = "*-3", kubernetes_version = "1.30.14" },
          { name = "*-4", kubernetes_version = "1.30.14", support_plan = "AKSLongTermSupport" },
          { name = "*-5", support_plan = "AKSLongTermSupport" },
          { name = "*-6", kubernetes_version = "1.33.0" },
          { name = "*-7", access = "forbidden" },
        ]
        fleets = [{ name = "fleet1", members = 8 }]"#;
    let Some((emulator, tf)) = in_process::on_emulator(scenario) else { return };
    let config = readiness("\"1.33.2\"") + &readiness("\"1.34\"").replace("test", "next");
    let findings = || {
        tf.config(&config).apply();
        [READINESS, "data.aksfleet_upgrade_readiness.next"].map(|address| {
            each(&tf.attributes(address)["members"], "findings").as_array().unwrap()[..8].to_vec()
        })
    };
    let profiles = || emulator.requests_to("GET", "/upgradeProfiles/default").len();
    let singly = findings();
    assert_eq!(profiles(), 7);
    assert_eq!(singly[1][5][0]["code"], "preview_version");

    emulator.clear_requests();
    emulator.scenario("fleets = [{ name = 'fleet1', members = 30, member_name = 'n{i}', cluster_name = 'n-{i}' }]");
    assert_eq!(findings(), singly);
    // The patch that is not listed, the version out of support, and the two jumps that are not.
    assert_eq!(profiles(), 4);
}

#[test]
fn a_passing_fault_is_retried_and_a_proxys_page_is_no_finding() {
    let Some((emulator, tf)) = in_process::on_emulator(&fleet_of(2)) else { return };
    emulator.fault(json!({ "effect": "error", "status": 503, "path": "*/fleet1-0", "count": 1 }));
    tf.config(&readiness("1.33")).apply();
    emulator.assert_faults_fired();
    assert_eq!(tf.attributes(READINESS)["ready"], true);

    emulator.fault(json!({ "effect": "html", "status": 403, "path": "*/fleet1-1" }));
    tf.plan_fails().assert_error(r#"Cannot read managed cluster "fleet1-1""#);
}
