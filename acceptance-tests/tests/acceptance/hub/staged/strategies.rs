//! `aksfleet_placement_strategy` by itself.

use super::*;

fn alone(rings: &Rings) -> &Workspace {
    let config = rings.tf.read_file("main.tf");
    let [start, end] = ["placement_strategy\"", "release\""]
        .map(|it| config.find(&format!("resource \"aksfleet_{it}")).unwrap());
    rings.tf.config(&config[start..end])
}

#[test]
fn is_stored_as_written_drifts_and_is_found_by_a_query() {
    let Some(rings) = Rings::start("stored") else { return };
    let (tf, path) = (alone(&rings), Definition::STRATEGIES[0].collection(None) + "/stored");
    rings.add("canary", "after_stage_wait_in_seconds = 5400\nafter_gate {}");
    rings.add("prod", &format!("{GATE}\nsorting_label_key = \"order\""));
    tf.converge().assert_warning("has a stage for every member").and("prod: c, b");
    let canary = json!({
        "labelSelector": { "matchLabels": { "ring": "canary" } },
        "maxConcurrency": 1,
        "afterStageTasks": [{ "type": "Approval" }, { "type": "TimedWait", "waitTime": "5400s" }],
    });
    let prod = json!({ "maxConcurrency": "100%", "sortingLabelKey": "order", "beforeStageTasks": [{ "type": "Approval" }] });
    let mut stages = rings.hub().get(&path)["spec"]["stages"].take();
    assert_holds(&stages, &json!([canary, prod]));
    tf.assert_imports(&[STRATEGY]);

    stages[0]["afterStageTasks"] =
        json!([{ "type": "TimedWait", "waitTime": "1h30m" }, { "type": "Approval" }]);
    rings.hub().merge(&path, json!({ "spec": { "stages": stages } }));
    tf.assert_no_changes();
    stages[1]["beforeStageTasks"] = json!([]);
    rings.hub().merge(&path, json!({ "spec": { "stages": stages } }));
    tf.plan().assert_changes(&[(STRATEGY, Action::Update)]).apply();
    assert_holds(&rings.hub().get(&path)["spec"]["stages"][1], &prod);

    if !is_tofu() {
        let list = format!(
            "list \"aksfleet_placement_strategy\" \"all\" {{\nprovider = aksfleet\nconfig {{ kubernetes_fleet_manager_id = {:?} }}\n}}",
            rings.emulator.fleet_id()
        );
        tf.file("hub.tfquery.hcl", &list)
            .run(&["query"])
            .assert_success()
            .assert_contains("placementStrategies/stored");
    }
    tf.destroy();
    assert_eq!(rings.hub().get_opt(&path), None);
}

#[test]
fn mistakes_are_refused_on_their_attribute() {
    let Some(tf) = offline().map(Workspace::in_process) else { return };
    let fleet = fleet_id("f");
    let config =
        CONFIGURATION.replace("NAME", "shop").replace("local.fleet_id", &format!("{fleet:?}"));
    let selector = r#"cluster_selector { match_labels = { ring = "prod" } }"#;
    let budget = |limit| format!("disruption_budget {{\n{limit}\n}}");
    for (from, to, error) in [
        (r#""prod""#, r#""prod-eu""#.to_owned(), "no hyphen"),
        (r#""prod""#, r#""canary""#.to_owned(), "Another stage is named"),
        (selector, String::new(), "would take no member"),
        (selector, "cluster_selector {}".to_owned(), "would match every member"),
        ("# prod", "all_clusters = true".to_owned(), "not both"),
        (r#""100%""#, "0".to_owned(), "a whole number from 1"),
        (
            "aksfleet_placement.it.id",
            format!("\"{fleet}/members/shop\""),
            "The id of a placement is",
        ),
        ("# placement", budget(""), "exactly one"),
        ("# placement", budget("max_unavailable = 1"), "only min_available"),
        ("# placement", budget("min_available = \"50%\""), "as a whole number"),
    ] {
        tf.config(&config.replacen(from, &to, 1)).validate().assert_error(error);
    }
    let ids =
        config.replace("aksfleet_placement.it.id", &format!("\"{fleet}/placements/team/shop\""));
    tf.config(&ids.replace(
        "aksfleet_placement_strategy.it.id",
        &format!("\"{fleet}/placementStrategies/shop\""),
    ));
    tf.validate().assert_error("the same fleet and namespace");
}
