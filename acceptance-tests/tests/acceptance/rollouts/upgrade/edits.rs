//! Stages that are edited during a request.

use super::*;

const FIRST: &str = "stage {\n    name = \"first\"";

#[test]
fn reordered_stages_leave_the_request_its_order_and_its_gate() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.34").apply();
    tf.edit(r#""canary""#, r#""later""#).edit(r#""europe""#, r#""canary""#);
    tf.edit(r#""later""#, r#""europe""#);
    let output = add(&tf, "upgrade", &approve("1.33", "second", "Before")).apply();
    output.assert_warning("Edited stages wait for the next request");
    assert_eq!(emulator.upgraded(), "m0 m0 m1 m2 m3 m3 m4 m5");
    add(&tf, "upgrade", &approve("1.34", "second", "Before")).converge();
    assert_eq!(emulator.members_that("completed").len(), 12);
}

#[test]
fn an_added_gate_holds_a_run_that_is_under_way_or_paused() {
    for pause in ["paused = true", "paused = false"] {
        let Some((emulator, tf)) = under_way() else { return };
        add(&tf, "upgrade", pause).apply();
        let plan = add(&tf, "second", GATE).edit(pause, "").plan();
        plan.assert_warning("New gates hold the upgrade").and(r#"before stage "second""#);
        plan.apply();
        emulator.release();
        tf.edit("300ms", "1h").converge().assert_warning("is Waiting");
        assert_eq!(emulator.upgraded(), "m0 m3");
        add(&tf, "upgrade", &approve("1.33", "second", "Before")).converge();
        assert_eq!(emulator.upgraded(), EVERYONE);
    }
}

#[test]
fn the_gate_of_a_new_stage_holds_its_clusters_in_their_old_one() {
    let Some((emulator, tf)) = under_way() else { return };
    let split = "}\nstage {\nname = \"third\"\nbefore_gate {}\ngroup { name = \"america\" }";
    tf.edit(r#"group { name = "america" }"#, split).apply();
    emulator.release();
    tf.edit("300ms", "1h").converge().assert_warning("Gate, from before stage third");
    assert_eq!(emulator.upgraded(), "m0 m3");
    // The block names the gate as the configuration has it.
    add(&tf, "upgrade", &approve("1.33", "third", "Before")).converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_renamed_stage_gains_no_second_gate() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.33").apply();
    tf.edit(r#"name = "second""#, r#"name = "production""#);
    add(&tf, "upgrade", &approve("1.33", "second", "Before")).converge();
    assert_eq!((emulator.upgraded(), emulator.posts("start")), (EVERYONE.into(), 1));
}

#[test]
fn the_gate_after_a_stage_with_no_member_still_holds_the_next() {
    let Some((emulator, tf)) = declared("") else { return };
    let empty = "stage {\nname = \"lab\"\nafter_gate {}\ngroup { name = \"lab\" }\n}\n";
    ask_for(tf.edit(FIRST, &format!("{empty}{FIRST}")), "1.33")
        .apply()
        .assert_warning("is Waiting");
    assert_eq!(emulator.upgraded(), "");
    add(&tf, "upgrade", &approve("1.33", "lab", "After")).converge();
    assert_eq!(emulator.upgraded(), EVERYONE);
}
