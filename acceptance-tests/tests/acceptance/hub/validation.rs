//! What `validate` refuses in a placement or an override, with no hub.

use acceptance_tests::*;

use super::PLACEMENT;
use super::overrides::OVERRIDE;

/// Makes each edit alone, and expects one error with this summary and this text.
fn assert_refuses(config: &str, edits: &[(&str, &str, &str, &str)]) {
    let _shared = Hub::keep_running();
    let Some(tf) = in_process::offline() else { return };
    tf.config(config).validate().assert_success().assert_no_warnings();
    for (from, to, attribute, text) in edits {
        assert!(config.contains(from), "{from}");
        let output = tf.config(&config.replacen(from, to, 1)).validate();
        output.assert_error_count(1).assert_error(text).and(&format!("Invalid {attribute}"));
    }
}

#[test]
fn a_placement_needs_the_explicit_forms_and_what_the_hub_would_take() {
    let (name, kind, all) = (r#"name        = "shop""#, r#""Namespace""#, r#"type = "PickAll""#);
    let with = |lines: &str| format!("{all}\n{lines}");
    let picking = |lines: &str| format!("type = \"PickN\"\nnumber_of_clusters = 1\n{lines}");
    let sorter = |name: &str| {
        format!(
            "preference {{\nweight = 1\nproperty_sorter {{\nname = {name:?}\nsort_order = \"Ascending\"\n}}\n}}"
        )
    };
    let within = r#"selection_scope = "NamespaceWithResourceSelectors""#;
    let second = "}\nresource_selector {\napi_version = \"v1\"\nkind = \"Namespace\"\nname = \"b\"";
    let external =
        "rolling_update { max_surge = 1 }\nplacement {\nrollout_strategy { type = \"External\" }";
    assert_refuses(
        PLACEMENT,
        &[
            (r#"= "shop""#, &format!("= {:?}", "a".repeat(64)), "name", "1 to 63"),
            ("# more", r#"namespace = """#, "namespace", "1 to 63"),
            (name, "", "kind", "set all = true"),
            (name, "match_labels = {}\nall = false", "kind", "set all = true"),
            (name, r#"name = """#, "name", "1 to 253"),
            (name, "name = \"a\"\nmatch_labels = { a = \"b\" }", "name", "only one way"),
            (name, "all = true\nmatch_labels = { a = \"b\" }", "all", "only one way"),
            (name, &format!("all = true\n{within}"), "selection_scope", "the namespace's name"),
            (name, &format!("{name}\n{within}\n{second}"), "kind", "only one Namespace"),
            (name, "all = true", "all", "reserved namespaces"),
            ("# more", "apply_strategy { force = true }", "force", "ServerSideApply"),
            (
                "# more",
                r#"report_back_strategy { type = "Mirror" }"#,
                "destination",
                "Mirror needs",
            ),
            (kind, r#""namespace""#, "kind", "with a capital first"),
            (kind, r#""ConfigMap""#, "kind", "lies in a namespace"),
            (
                kind,
                "\"Node\"\nselection_scope = \"NamespaceOnly\"",
                "selection_scope",
                "only for a Namespace",
            ),
            ("# more", r#"namespace = "shop""#, "kind", "lies in no namespace"),
            (r#"{ env = "prod" }"#, "{}", "match_labels", "would match every member"),
            (all, r#"type = "PickN""#, "number_of_clusters", "PickN needs"),
            (all, &with("number_of_clusters = 1"), "number_of_clusters", "needs type = \"PickN\""),
            (all, &with(&sorter("cost")), "weight", "needs type = \"PickN\""),
            (all, &with(r#"topology_spread { topology_key = "a" }"#), "topology_key", "needs type"),
            (
                all,
                &picking(r#"cluster_names = ["a"]"#),
                "cluster_names",
                "needs type = \"PickFixed\"",
            ),
            (all, &picking("preference { weight = 1 }"), "match_labels", "empty preference"),
            (all, &picking(&sorter("resources.kubernetes-fleet.io/cpu")), "name", "allocatable-"),
            ("placement {", external, "type", "remove rolling_update"),
            ("# more", r#"rolling_update { max_surge = "101%" }"#, "max_surge", "100%"),
            ("# more", "max_removals = -1", "max_removals", "whole number"),
            ("# more", r#"wait_for = "ready""#, "wait_for", "available"),
        ],
    );
}

#[test]
fn an_override_needs_the_explicit_forms_and_what_the_hub_would_take() {
    let selector = r#"cluster_selector { match_labels = { region = "west" } }"#;
    let patch = &OVERRIDE[OVERRIDE.find("patch {").unwrap()..OVERRIDE.rfind("  }").unwrap()];
    let object =
        &OVERRIDE[OVERRIDE.find("resource_selector").unwrap()..OVERRIDE.find("rule {").unwrap()];
    let namespace = r#"namespace                   = "shop""#;
    assert_refuses(
        OVERRIDE,
        &[
            (r#"= "web""#, &format!("= {:?}", "a".repeat(64)), "name", "1 to 63"),
            (selector, "", "all_clusters", "which members it is for"),
            (selector, &format!("all_clusters = true\n{selector}"), "all_clusters", "not both"),
            (r#"{ region = "west" }"#, "{}", "match_labels", "set all_clusters = true"),
            (patch, "", "delete", "what it does"),
            ("patch {", "delete = true\npatch {", "delete", "not both"),
            (r#""replace""#, r#""remove""#, "value", "remove takes no value"),
            ("value = jsonencode(6)", "", "op", "replace needs a value"),
            ("jsonencode(6)", r#""nginx:1.27""#, "value", "jsonencode"),
            ("/spec/replicas", "/metadata/name", "path", "may not lie under"),
            (object, &object.repeat(2), "name", "already selected"),
            (namespace, r#"placement_scope = "Namespaced""#, "placement_scope", "with a namespace"),
        ],
    );
}
