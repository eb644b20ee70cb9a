//! A revert, a destroy and a pause stop the run, whatever state the fleet is in.

use super::*;

#[track_caller]
fn assert_stops_after_the_first_cluster(emulator: &Emulator) {
    let run = run_for(emulator, "1.33");
    emulator.release().wait_until(&run, "/properties/status/status/state", "Stopped");
    assert_eq!(emulator.members_that("started"), ["m0"]);
}

#[test]
fn a_revert_stops_the_run_and_the_version_can_be_asked_for_again() {
    let Some((emulator, tf)) = under_way() else { return };
    set_version(&emulator, "c5", "1.31.11");
    let plan = ask_for(&tf, "1.32").plan();
    plan.assert_warning("The upgrade to 1.33 is abandoned");
    plan.assert_warning("Going back upgrades nothing");
    plan.apply();
    assert_stops_after_the_first_cluster(&emulator);
    tf.assert_no_changes();

    ask_for(&tf, "1.33").edit("300ms", "1h").converge();
    assert_eq!(emulator.upgraded(), "m0 m1 m2 m3 m4 m5 m5");
}

#[test]
fn a_revert_stops_a_run_that_no_state_has_recorded() {
    let Some((emulator, tf)) = settled("") else { return };
    let before = tf.state();
    emulator.hold("upgrade", "*/m0");
    add(ask_for(&tf, "1.33"), "upgrade", r#"max_wait = "300ms""#).apply();
    wait_for("the upgrade of m0", || !emulator.held().is_empty());
    ask_for(tf.set_state(&before), "1.32")
        .apply()
        .assert_warning("stops runs that nothing asks for");
    assert_stops_after_the_first_cluster(&emulator);
}

#[test]
fn a_revert_resumes_no_abandoned_run() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.set_cluster("c3", r#"upgrade_error = "Drain failed""#);
    for version in ["1.33.0", "1.33.2"] {
        ask_for(&tf, version).apply_fails();
    }
    emulator.control("DELETE", "events", Value::Null);
    ask_for(&tf, "1.33.0").converge();
    assert_eq!(emulator.events().len(), 0);
}

#[test]
fn a_destroy_stops_the_run() {
    let Some((emulator, tf)) = under_way() else { return };
    tf.destroy().assert_warning("is stopped");
    assert_stops_after_the_first_cluster(&emulator);
}

#[test]
fn a_removed_block_only_forgets_the_upgrade() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    add(ask_for(&tf, "1.33"), "second", GATE).apply();
    let text = tf.read_file("main.tf");
    let upgrade = &text[text.find(r#"resource "aksfleet_upgrade""#).unwrap()..];
    let removed = format!("removed {{\nfrom = {UPGRADE}\nlifecycle {{ destroy = false }}\n}}");
    tf.edit(upgrade, &removed).apply();
    assert_eq!(state_of(&emulator, &run_for(&emulator, "1.33")), "Pending");
}

#[test]
fn a_tainted_upgrade_is_paused_under_a_new_name() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    emulator.hold("upgrade", "*/m0");
    add(ask_for(&tf, "1.33"), "upgrade", r#"timeouts { create = "3s" }"#).apply_fails();
    tf.edit(r#"timeouts { create = "3s" }"#, "paused = true\nmax_wait = \"300ms\"")
        .edit(r#"= "main""#, r#"= "new""#)
        .apply();
    assert_stops_after_the_first_cluster(&emulator);
}

#[test]
fn a_pause_lands_with_the_removal_of_a_member_whose_cluster_is_gone() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    let depends = "depends_on = [aksfleet_member.gone]";
    add(tf.append(&member("gone", "europe")), "upgrade", depends).apply();
    add(ask_for(&tf, "1.33"), "second", GATE).apply();
    emulator.set_cluster("gone", r#"access = "missing""#);
    tf.edit(&member("gone", "europe"), "").edit(depends, "paused = true").converge();
    assert_eq!(state_of(&emulator, &run_for(&emulator, "1.33")), "Stopped");
    assert_eq!(emulator.get_opt("members/gone"), None);
}

/// The way round that the guide gives.
#[test]
fn a_pause_gets_past_a_dependency_that_fails() {
    let Some((emulator, tf)) = declared_on_cli("") else { return };
    add(ask_for(&tf, "1.33"), "second", GATE).apply();
    let (run, depends) = (run_for(&emulator, "1.33"), "depends_on = [aksfleet_member.lost]");
    emulator.set_cluster("lost", r#"access = "missing""#);
    add(tf.append(&member("lost", "europe")), "upgrade", &format!("paused = true\n{depends}"));
    tf.apply_fails().assert_error("lost");
    assert_eq!(state_of(&emulator, &run), "Pending");

    tf.edit(depends, "").apply_with(&["-target", UPGRADE]);
    assert_eq!(state_of(&emulator, &run), "Stopped");
}

#[test]
fn with_damaged_private_state_only_a_pause_and_a_destroy_work() {
    for destroys in [false, true] {
        let Some((emulator, tf)) = declared_on_cli("") else { return };
        add(ask_for(&tf, "1.33"), "second", GATE).apply();
        let mut state = tf.state();
        let resources = state["resources"].as_array_mut().unwrap();
        let upgrade = resources.iter_mut().find(|it| it["type"] == "aksfleet_upgrade").unwrap();
        let private = &mut upgrade["instances"][0]["private"];
        *private = json!(private.as_str().unwrap()[..40]);
        tf.set_state(&state).apply_fails().assert_error("cannot be read").and("state rm");
        if destroys {
            tf.destroy();
        } else {
            add(&tf, "upgrade", "paused = true").apply();
        }
        assert_eq!(state_of(&emulator, &run_for(&emulator, "1.33")), "Stopped");
    }
}
