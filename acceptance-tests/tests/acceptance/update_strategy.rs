//! `aksfleet_update_strategy`, and with it the `stage` blocks that runs share.

use acceptance_tests::*;

#[test]
fn lifecycle() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    cloud.create_fleet();
    let stage = |rest: &str| format!("/properties/strategy/stages/0/{rest}");
    let group = |rest: &str| stage(&format!("groups/0/{rest}"));
    let gate = |name: &str| json!([{ "type": "Approval", "displayName": name }]);
    let schedule = json!({ "startDay": "Monday", "startTime": "22:00", "utcOffset": "+01:00" });
    let scheduled = |key: &str| {
        format!("/properties/strategy/stages/1/beforeGates/0/scheduledStartConfiguration/{key}")
    };
    Subject {
        resource_type: "aksfleet_update_strategy",
        collection: "updateStrategies",
        body: r#"
            kubernetes_fleet_manager_id = local.fleet_id
            stage {
              name = "first"
              after_stage_wait_in_seconds = 60
              max_concurrency = 7
              max_allowed_failures = "10%"
              member_selector = "env=dev"
              before_gate { display_name = "Board" }
              after_gate { display_name = "Review" }
              group {
                name = "canary"
                max_concurrency = "25%"
                max_allowed_failures = 2
                member_selector = "tier in (a, b)"
                before_gate { display_name = "Owner" }
                after_gate { display_name = "Smoke" }
              }
              group { name = "spare" }
            }
            stage {
              name = "second"
              group { name = "prod" }
              before_gate {
                type = "ScheduledStart"
                start_day = "Monday"
                start_time = "22:00"
                utc_offset = "+01:00"
              }
            }"#,
        stored: json!({ "properties": { "strategy": { "stages": [
            {
                "name": "first",
                "afterStageWaitInSeconds": 60,
                "maxConcurrency": "7",
                "maxAllowedFailures": "10%",
                "memberSelector": { "byLabel": "env=dev" },
                "beforeGates": gate("Board"),
                "afterGates": gate("Review"),
                "groups": [
                    {
                        "name": "canary",
                        "maxConcurrency": "25%",
                        "maxAllowedFailures": "2",
                        "memberSelector": { "byLabel": "tier in (a,b)" },
                        "beforeGates": gate("Owner"),
                        "afterGates": gate("Smoke"),
                    },
                    { "name": "spare" },
                ],
            },
            {
                "name": "second",
                "groups": [{ "name": "prod" }],
                "beforeGates": [
                    { "type": "ScheduledStart", "scheduledStartConfiguration": schedule },
                ],
            },
        ] } } }),
        edits: &[
            change("first", "start", &stage("name"), "start"),
            change("= 60", "= 90", &stage("afterStageWaitInSeconds"), 90),
            change("after_stage_wait_in_seconds = 60", "", &stage("afterStageWaitInSeconds"), 0),
            change("= 7", r#"= "50%""#, &stage("maxConcurrency"), "50%"),
            remove("max_concurrency = 7", &stage("maxConcurrency")),
            change("10%", "3", &stage("maxAllowedFailures"), "3"),
            remove(r#"max_allowed_failures = "10%""#, &stage("maxAllowedFailures")),
            change("env=dev", "env!=dev", &stage("memberSelector/byLabel"), "env!=dev"),
            remove(r#"member_selector = "env=dev""#, &stage("memberSelector")),
            change("Board", "CAB", &stage("beforeGates"), gate("CAB")),
            remove(r#"display_name = "Board""#, &stage("beforeGates/0/displayName")),
            remove(r#"before_gate { display_name = "Board" }"#, &stage("beforeGates")),
            change("Review", "QA", &stage("afterGates"), gate("QA")),
            remove(r#"after_gate { display_name = "Review" }"#, &stage("afterGates")),
            change("canary", "early", &group("name"), "early"),
            change("25%", "3", &group("maxConcurrency"), "3"),
            remove(r#"max_concurrency = "25%""#, &group("maxConcurrency")),
            change("failures = 2", "failures = 1", &group("maxAllowedFailures"), "1"),
            remove("max_allowed_failures = 2", &group("maxAllowedFailures")),
            change("(a, b)", "(a)", &group("memberSelector/byLabel"), "tier in (a)"),
            remove(r#"member_selector = "tier in (a, b)""#, &group("memberSelector")),
            change("Owner", "Lead", &group("beforeGates"), gate("Lead")),
            remove(r#"before_gate { display_name = "Owner" }"#, &group("beforeGates")),
            change("Smoke", "Soak", &group("afterGates"), gate("Soak")),
            remove(r#"after_gate { display_name = "Smoke" }"#, &group("afterGates")),
            remove(r#"group { name = "spare" }"#, &stage("groups/1")),
            change("Monday", "friday", &scheduled("startDay"), "Friday"),
            change("22:00", "03:30", &scheduled("startTime"), "03:30"),
            change("+01:00", "-08:00", &scheduled("utcOffset"), "-08:00"),
        ],
    }
    .assert_lifecycle(&cloud, tf.preview());
}

#[test]
fn each_preview_field_on_a_stable_version_names_the_setting() {
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(
        r#"resource "aksfleet_update_strategy" "a" {
             name                        = "a"
             kubernetes_fleet_manager_id = local.fleet_id
             stage {
               name                 = "a"
               max_allowed_failures = 1
               group {
                 name            = "a"
                 member_selector = "env=dev"
               }
             }
           }"#,
    );
    let refusal = tf.plan_fails();
    refusal.assert_error_count(2).assert_error_on("max_allowed_failures", "api_version");
    refusal.assert_error_on("member_selector", "api_version");

    emulator.create_fleet();
    tf.append(&format!("provider \"aksfleet\" {{ api_version = {PREVIEW_API_VERSION:?} }}"))
        .apply();
    let query = emulator.writes().remove(0).query;
    assert_eq!(query, Some(format!("api-version={PREVIEW_API_VERSION}")));
}
