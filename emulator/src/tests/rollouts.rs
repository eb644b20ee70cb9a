use proptest::prelude::*;

use super::*;

const RUN: &str = "updateRuns/r";

/// Members `m0`, `m1`, ... in the groups `a` and `b` in turn, on the clusters `f-0`, `f-1`, ...
fn fleet_of(members: usize, clusters: &str) -> World {
    World::new(&format!(
        "fleets = [{{ name = 'f', members = {members}, groups = ['a', 'b'] }}]\n\
         clusters = [{clusters}]"
    ))
}

fn definition(kind: &str, stages: Value) -> Value {
    let update = json!({ "upgrade": { "type": kind, "kubernetesVersion": "1.33" } });
    json!({ "properties": { "managedClusterUpdate": update, "strategy": { "stages": stages } } })
}

fn two_stages() -> Value {
    json!([
        { "name": "one", "groups": [{ "name": "a" }] },
        { "name": "two", "groups": [{ "name": "b" }] },
    ])
}

impl World {
    fn start(&mut self, stages: Value) -> &mut Self {
        self.put(RUN, definition("Full", stages));
        self.resume()
    }

    fn resume(&mut self) -> &mut Self {
        self.post("updateRuns/r/start").success();
        self.wait(1)
    }

    fn status(&mut self) -> Value {
        self.get(RUN)["properties"]["status"].take()
    }

    fn state(&mut self) -> Value {
        self.status()["status"]["state"].take()
    }

    fn members_that(&self, event: &str) -> Vec<&str> {
        let events =
            self.emulator.arm.events.entries.iter().filter(|entry| entry["event"] == event);
        events.filter_map(|entry| entry.text("/member")).collect()
    }

    fn pending_gates(&mut self) -> Vec<String> {
        self.names(&format!("gates?{PREVIEW}&$filter=state+eq+Pending"))
    }

    fn approve(&mut self, gate: &str) -> Reply {
        self.call(
            "PATCH",
            &format!("gates/{gate}"),
            json!({ "properties": { "state": "Completed" } }),
        )
    }

    fn skip(&mut self, level: &str, name: &str) -> Reply {
        self.call(
            "POST",
            "updateRuns/r/skip",
            json!({ "targets": [{ "type": level, "name": name }] }),
        )
    }
}

#[test]
fn stages_run_in_order_and_clusters_change_version() {
    let mut world = fleet_of(4, "{ name = 'f-2', kubernetes_version = '1.33.2' }");
    assert_eq!(world.start(two_stages()).state(), "Running");
    assert_eq!(world.get(&cluster("f-0"))["properties"]["provisioningState"], "Upgrading");
    assert_eq!(world.wait(1800).state(), "Completed");
    assert_eq!(world.members_that("completed"), ["m0", "m1", "m3"]);
    assert_eq!(world.members_that("skipped"), ["m2"]);
    assert_eq!(
        world.get(&cluster("f-3"))["properties"]["agentPoolProfiles"][0]["orchestratorVersion"],
        "1.33.2"
    );
    world.post("updateRuns/r/start").refused(409, "Completed");
    world.call("PUT", RUN, definition("Full", two_stages())).refused(409, "cannot be changed");
}

#[test]
fn a_control_plane_upgrade_leaves_the_nodes() {
    let mut world = fleet_of(1, "");
    world.put(RUN, definition("ControlPlaneOnly", two_stages()));
    let cluster = &world.resume().wait(600).get(&cluster("f-0"))["properties"];
    assert_eq!(
        [&cluster["kubernetesVersion"], &cluster["agentPoolProfiles"][0]["orchestratorVersion"]],
        ["1.33.2", "1.32.5"]
    );
}

#[test]
fn a_failed_run_resumes_where_it_left_off() {
    let mut world = fleet_of(4, "{ name = 'f-2', power_state = 'Stopped' }");
    let status = world.start(two_stages()).wait(9000).status();
    assert_eq!(
        [&status["status"]["state"], &status["stages"][1]["status"]["state"]],
        ["Failed", "NotStarted"]
    );
    assert!(
        status
            .text("/stages/0/groups/0/members/1/status/error/message")
            .unwrap()
            .contains("stopped")
    );

    world.apply("clusters = [{ name = 'f-2', power_state = 'Running' }]");
    assert_eq!(world.resume().wait(9000).status()["failureCount"], 0);
    assert_eq!(world.members_that("started"), ["m0", "m2", "m2", "m1", "m3"]);
    assert!(!world.status().to_string().contains("error"));
}

#[test]
fn a_failed_member_can_be_skipped_before_the_resume() {
    let mut world = fleet_of(2, "{ name = 'f-0', upgrades = [] }");
    assert_eq!(world.start(two_stages()).wait(600).state(), "Failed");
    world.skip("Member", "m0").success();
    assert_eq!(world.resume().wait(600).state(), "Completed");
}

#[test]
fn stage_and_group_judge_failures_separately() {
    for (stage, group, state) in
        [("1", "1%", "Completed"), ("0", "1", "Failed"), ("1", "0", "Failed")]
    {
        let mut world = fleet_of(4, "{ name = 'f-0', upgrade_error = 'Drain failed' }");
        let groups = json!([{ "name": "a", "maxAllowedFailures": group }]);
        let stages = json!([{ "name": "s", "maxAllowedFailures": stage, "groups": groups }]);
        let status = world.start(stages).wait(9000).status();
        assert_eq!(
            (&status["status"]["state"], &status["failureCount"]),
            (&json!(state), &json!(1))
        );
    }
}

#[test]
fn a_stop_lets_upgrades_under_way_finish() {
    let mut world = fleet_of(4, "");
    world.start(two_stages()).post("updateRuns/r/stop").success();
    assert_eq!(world.state(), "Stopping");
    assert_eq!(world.wait(9000).state(), "Stopped");
    assert_eq!(world.members_that("completed"), ["m0"]);
    assert_eq!(world.resume().wait(9000).state(), "Completed");
}

#[test]
fn an_after_gate_and_the_wait_must_both_end() {
    let mut world = fleet_of(1, "");
    let gates = json!([{ "type": "Approval" }]);
    world.start(json!([{
        "name": "s", "groups": [{ "name": "a" }],
        "afterStageWaitInSeconds": 60, "afterGates": gates,
    }]));
    assert!(world.pending_gates().is_empty());
    assert_eq!(world.wait(600).state(), "Pending");
    let gate = world.pending_gates().remove(0);
    world.approve(&gate).success();
    world.approve(&gate).refused(409, "Completed already");
    assert_eq!(world.state(), "Running");
    assert_eq!(world.wait(60).state(), "Completed");
    world.delete(RUN).success();
    assert!(world.names("gates").is_empty());
}

#[test]
fn a_scheduled_gate_opens_at_its_time() {
    let mut world = fleet_of(1, "");
    let schedule = json!({ "startDay": "Tuesday", "startTime": "02:30", "utcOffset": "+02:00" });
    let gates = json!([{ "type": "ScheduledStart", "scheduledStartConfiguration": schedule }]);
    world.start(json!([{ "name": "s", "beforeGates": gates, "groups": [{ "name": "a" }] }]));
    let start = "/value/0/properties/scheduledStartProperties/absoluteStartTime";
    assert_eq!(world.get("gates").text(start), Some("2026-06-02T00:30:00Z"));
    assert_eq!(world.wait(24 * 3600).state(), "Pending");
    assert_eq!(world.wait(1800).state(), "Running");
}

#[test]
fn a_shut_window_holds_the_run() {
    let mut world = fleet_of(2, "{ name = 'f-0', maintenance_window = 'shut' }");
    assert_eq!(world.start(two_stages()).wait(9000).state(), "Pending");
    assert_eq!(
        world.apply("clusters = [{ name = '*', maintenance_window = 'open' }]").state(),
        "Running"
    );
}

#[test]
fn skipping_spares_the_upgrade_under_way() {
    let mut world = fleet_of(4, "");
    world.start(two_stages()).skip("Member", "m0").refused(400, "Running");
    world.skip("Group", "c").refused(400, "no Group");
    for stage in ["one", "two"] {
        world.skip("Stage", stage).success();
    }
    assert_eq!(world.wait(600).state(), "Completed");
    assert_eq!(world.members_that("started"), ["m0"]);
}

#[test]
fn selectors_override_names_and_arc_clusters_stay_out() {
    let mut world = fleet_of(4, "");
    let arc =
        cluster("arc").replace("ContainerService/managedClusters", "Kubernetes/connectedClusters");
    world.put("members/arc", json!({ "properties": { "clusterResourceId": arc } }));
    let by = |text| json!({ "byLabel": text });
    world.start(json!([
        {
            "name": "one", "memberSelector": by("fleet.azure.com/member-name!=m1"),
            "groups": [{ "name": "a", "memberSelector": by("fleet.azure.com/group=b") }],
        },
        { "name": "rest", "memberSelector": by("!nothing") },
    ]));
    assert_eq!(world.wait(9000).members_that("started"), ["m3", "m0", "m1", "m2"]);
}

#[test]
fn an_upgrade_outlives_its_run_and_leaves_the_next_one_alone() {
    let mut world = fleet_of(1, "");
    world.start(two_stages()).delete(RUN).success();
    world.put(RUN, definition("Full", two_stages()));
    assert_eq!(
        world.wait(600).status().text("/stages/0/groups/0/members/0/status/state"),
        Some("NotStarted")
    );
    assert_eq!(world.get(&cluster("f-0"))["properties"]["kubernetesVersion"], "1.33.2");
}

#[test]
fn a_profile_generates_one_run_for_each_target() {
    let mut world = fleet_of(1, "");
    world.put("autoUpgradeProfiles/p", json!({ "properties": { "channel": "Stable" } }));
    let [first, second] =
        [(); 2].map(|()| world.post("autoUpgradeProfiles/p/generateUpdateRun").success());
    assert_eq!(first, second);
    let run = world.get(first.text("/id").unwrap());
    assert!(run.text("/name").unwrap().starts_with("auto-p-stable-1-33-2-"));
    assert_eq!(run["properties"]["autoUpgradeProfileId"], world.get("autoUpgradeProfiles/p")["id"]);
}

proptest! {
    #![proptest_config(Config { cases: 64, ..seeded() })]

    #[test]
    fn each_cluster_is_upgraded_once_within_the_limits_whatever_interrupts(
        members in 2..14usize,
        stage_limit in 1..6u64,
        group_limit in 1..4u64,
        moves in prop::collection::vec((0..5, 0..900u64), 0..10),
    ) {
        let mut world = fleet_of(members, "{ name = '*1', upgrade_ms = 50000 }");
        let group = |name| json!({
            "name": name,
            "maxConcurrency": group_limit.to_string(),
            "beforeGates": [{ "type": "Approval" }],
        });
        let (limit, groups) = (stage_limit.to_string(), [group("a"), group("b")]);
        world.start(json!([{ "name": "s", "maxConcurrency": limit, "groups": groups }]));
        let recover = [(0, 9000), (1, 1), (0, 9000), (1, 9000), (0, 9000)];
        for (choice, seconds) in moves.into_iter().chain(recover) {
            match choice {
                0 => {
                    world.apply("clusters = [{ name = '*', upgrade_error = '' }]");
                    world.apply("clusters = [{ name = '*', maintenance_window = 'open' }]");
                    for gate in world.pending_gates() {
                        world.approve(&gate).success();
                    }
                }
                1 => drop(world.post("updateRuns/r/start")),
                2 => drop(world.post("updateRuns/r/stop")),
                3 => _ = world.apply("clusters = [{ name = '*2', upgrade_error = 'No' }]"),
                _ => _ = world.apply("clusters = [{ name = '*3', maintenance_window = 'shut' }]"),
            }
            world.wait(seconds);
        }
        prop_assert_eq!(world.state(), "Completed");
        let mut upgraded = world.members_that("completed");
        upgraded.sort_unstable();
        prop_assert_eq!(upgraded.len(), members);
        prop_assert!(upgraded.windows(2).all(|pair| pair[0] != pair[1]));

        let mut under_way = 0;
        for event in &world.emulator.arm.events.entries {
            under_way = if event["event"] == "started" { under_way + 1 } else { under_way - 1 };
            prop_assert_eq!(&event["in_stage"], under_way);
            prop_assert!(under_way <= stage_limit);
            prop_assert!(event["in_group"].as_u64() <= Some(group_limit));
        }
    }
}

impl World {
    /// Runs every member to `version`, and gives the run's state and each cluster's version.
    fn upgrade(&mut self, version: &str) -> (Value, Vec<Value>) {
        let mut run = definition(
            "Full",
            json!([{ "name": "all", "memberSelector": { "byLabel": "!absent" }, "maxAllowedFailures": "9" }]),
        );
        run.set("/properties/managedClusterUpdate/upgrade/kubernetesVersion", version);
        self.delete(RUN);
        self.wait(60).put(RUN, run);
        self.resume().wait(3600);
        let clusters = self.emulator.arm.dump_clusters();
        let versions = clusters.iter().map(|it| it["properties"]["kubernetesVersion"].clone());
        (self.state(), versions.collect())
    }
}

#[test]
fn a_run_takes_each_cluster_only_where_it_is_offered() {
    let mut world = fleet_of(
        4,
        "{ name = 'f-1', support_plan = 'AKSLongTermSupport' }, \
         { name = 'f-2', node_auto_provisioning = true }, { name = 'f-3', location = 'eastus' }",
    );
    world.apply("regions.'East US'.kubernetes_versions = ['1.32.5', '1.33.0', '1.34.0']");
    assert_eq!(world.upgrade("1.34").1, ["1.32.5", "1.34.2", "1.32.5", "1.32.5"]);
    assert_eq!(world.upgrade("1.33").1, ["1.33.2", "1.34.2", "1.32.5", "1.33.0"]);
    assert_eq!(world.members_that("failed"), ["m0", "m2", "m3", "m1", "m2"]);
    assert_eq!(world.upgrade("1.34").1, ["1.34.2", "1.34.2", "1.32.5", "1.34.0"]);
    assert_eq!(world.members_that("skipped"), ["m1"]);
    let status = world.status();
    for times in [&status["status"], &status["stages"][0]["groups"][0]["members"][0]["status"]] {
        assert!(times.text("/startTime").unwrap() < times.text("/completedTime").unwrap());
    }

    assert_eq!(world.upgrade("1.34.2").0, "Pending");
    assert_eq!(world.apply(r#"{ "regions": null }"#).wait(3600).state(), "Completed");
    world.apply("rules.upgrade_to_any_version = true");
    assert_eq!(world.upgrade("1.40").1, ["1.40.0", "1.40.0", "1.32.5", "1.40.0"]);
}
