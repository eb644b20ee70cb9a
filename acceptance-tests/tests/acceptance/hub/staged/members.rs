//! Members that the placement picks, drops, or that change their stage.

use super::*;

fn only(names: &str) -> String {
    format!(
        "cluster_selector {{\nlabel_expression {{\nkey = \"name\"\noperator = \"In\"\nvalues = [{names}]\n}}\n}}"
    )
}

fn wait_for_picks(rings: &Rings, count: usize) {
    wait_for("the picks", || {
        let picks = rings.placement()["status"]["placementStatuses"].take();
        picks.as_array().is_some_and(|it| it.len() == count)
    });
}

#[test]
fn the_last_step_deletes_only_what_the_plan_named_within_the_limit() {
    let Some(rings) = Rings::start("dropped").map(Rings::in_process) else { return };
    rings.add("policy", &only(r#""a", "b", "c""#));
    let tf = rings.add("placement", "max_removals = 1");
    tf.apply();
    tf.edit(r#", "c"]"#, "]").converge().assert_warning("only with its next release");
    tf.edit(r#", "b"]"#, "]").converge();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    rings
        .commit("v2")
        .plan_fails()
        .assert_error("too many clusters")
        .and("b, c")
        .and("max_removals = 2");

    let plan = tf.edit(r#""a"]"#, r#""a", "b"]"#).plan();
    let changes = json!({ "a": "v2, stage canary", "b": "v2, stage prod", "c": "loses the objects, after the last stage" });
    assert_eq!(plan.after(RELEASE)["changes"], changes);
    plan.apply();
    rings.wait_for_tags("a=v2 b=v2");
    rings.save("run_with_removal", &rings.wait_for_run("UpdateRunSucceeded"));

    tf.edit(r#""b"]"#, r#""b", "c"]"#).apply();
    tf.converge().assert_warning("Members are behind").and(": c.");
    assert_eq!((rings.export("behind_members"), rings.tags()), (json!(["c"]), "a=v2 b=v2".into()));
}

#[test]
fn stages_that_cannot_take_the_members_fail_the_plan() {
    let Some(rings) = Rings::start("misdealt").map(Rings::in_process) else { return };
    let (tf, whole) = (&rings.tf, rings.tf.read_file("main.tf"));
    let output = tf.edit(r#"ring = "prod""#, r#"name = "b""#).plan_fails();
    output.assert_error("its stages cannot take").and("c: in no stage");
    output.assert_warning("cannot take every member").and("prod: b");
    tf.config(&whole)
        .edit(r#"cluster_selector { match_labels = { ring = "prod" } }"#, "all_clusters = true");
    tf.plan_fails().assert_error("a: in more than one stage (canary, prod)");
    tf.config(&whole);
    rings
        .add("prod", r#"sorting_label_key = "ring""#)
        .plan_fails()
        .assert_error("b, c: its sorting label \"ring\"");
    tf.config(&whole);
    rings
        .add("policy", &only(r#""b", "c""#))
        .plan_fails()
        .assert_error("has an empty stage")
        .and("\"canary\"");
    tf.edit(r#""b", "c""#, r#""z""#).plan_fails().assert_error("reaches no cluster");
    assert!(rings.runs().is_empty());
}

#[test]
fn a_member_that_is_picked_in_mid_run_waits_for_a_plan_and_for_the_gate() {
    let Some(rings) = Rings::alone("joined").map(Rings::in_process) else { return };
    rings.relabel("c", "none");
    let selector = "cluster_selector {\nlabel_expression {\nkey = \"ring\"\noperator = \"NotIn\"\nvalues = [\"none\"]\n}\n}";
    rings.add("policy", selector);
    let tf = rings.add("prod", GATE);
    tf.apply().assert_warning("is Waiting");
    let saved = rings.approve("v1").plan();
    rings.relabel("c", "prod");
    wait_for_picks(&rings, 3);
    saved.try_apply().assert_failure().assert_error("has changed since the plan").and(": c.");
    rings.save("run_failed", &rings.wait_for_run("UpdateRunFailed"));
    assert_eq!(rings.tags(), "a=v1");

    let plan = tf.plan();
    assert_eq!(plan.after(RELEASE)["changes"]["c"], "v1, stage prod");
    plan.apply();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
}

#[test]
fn a_saved_plan_is_refused_though_its_members_have_moved_back_to_fit_the_run() {
    let Some(rings) = Rings::start("returned").map(Rings::in_process) else { return };
    let own = &rings.emulator.cluster_ids[2];
    let give_c = |cluster: &str| {
        rings.emulator.delete("members/c");
        rings.emulator.put("members/c", json!({ "properties": { "clusterResourceId": cluster } }));
    };
    rings.add("prod", GATE).apply().assert_warning("is Waiting");
    give_c(&format!("{own}-other"));
    let saved = rings.approve("v1").plan();
    saved.assert_warning("goes on in a further run");
    give_c(own);
    saved.try_apply().assert_failure().assert_error("has changed since the plan").and(": c.");
    assert_eq!(rings.tags(), "a=v1");

    rings.tf.apply();
    assert_eq!((rings.runs().len(), rings.tags()), (1, "a=v1 b=v1 c=v1".into()));
}

#[test]
fn a_run_that_a_person_has_started_with_an_empty_canary_is_stopped_and_not_approved() {
    let Some(rings) = Rings::start("hollow").map(Rings::in_process) else { return };
    rings.add("policy", &only(r#""a", "b", "c""#));
    let tf = rings.add("prod", GATE);
    tf.apply().assert_warning("is Waiting");
    rings.add("release", "paused = true").edit(r#""a", "b""#, r#""b""#).apply();
    wait_for_picks(&rings, 2);

    // It is what a killed job would have written, had the canary left just before.
    let (kind, mut old) = (Definition::RUNS[0], rings.delete_run());
    let metadata = old["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| ["name", "annotations", "ownerReferences"].contains(&key.as_str()));
    old["spec"]["state"] = json!("Run");
    rings
        .hub()
        .post(&kind.collection(None), kind.object(old["metadata"].take(), old["spec"].take()));
    rings.wait_for_run("UpdateRunWaiting");

    rings.approve("v1").forget(RELEASE).edit("paused = true", "");
    tf.apply_fails().assert_error("has an empty stage").and("\"canary\"");
    assert_eq!((rings.states(), rings.tags()), (vec![json!("Stop")], "a=v1".into()));
}

#[test]
fn a_relabelled_member_overtakes_no_gate_unless_a_commit_says_so() {
    let Some(rings) = Rings::alone("moved").map(Rings::in_process) else { return };
    let tf = rings.add("prod", GATE);
    tf.apply();
    rings.relabel("b", "canary");
    rings.wait_for_run("UpdateRunFailed");
    tf.apply_fails().assert_error("out of their order").and(": b.").and("change triggers");
    assert_eq!(rings.tags(), "a=v1");
    rings.add("release", "triggers = { order = 2 }").apply().assert_warning("is Waiting");
    assert_eq!(rings.tags(), "a=v1 b=v1");
}

#[test]
fn a_plan_that_changes_members_leaves_the_release_to_the_next() {
    let Some(rings) = Rings::start("blind").map(Rings::with_objects) else { return };
    let member = |name: &str| {
        format!(
            r#"resource "aksfleet_member" "{name}" {{
                 name                        = "{name}"
                 kubernetes_fleet_id = local.fleet_id
                 kubernetes_cluster_id       = "${{local.clusters}}/{name}"
               }}"#
        )
    };
    let tf = rings.tf.append(&member("d"));
    rings
        .add("placement", "depends_on = [aksfleet_member.d]")
        .apply()
        .assert_warning("waits for the next plan");
    rings.save("external_unreleased", &rings.placement());
    assert_eq!(rings.tags(), "");
    tf.converge();
    rings
        .commit("v2")
        .append(&member("e"))
        .edit("member.d]", "member.d, aksfleet_member.e]")
        .apply();
    assert_eq!(rings.tags(), "a=v1 b=v1 c=v1");
    tf.converge();
    assert_eq!(rings.tags(), "a=v2 b=v2 c=v2");
}
