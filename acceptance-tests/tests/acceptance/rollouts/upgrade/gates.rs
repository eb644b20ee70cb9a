//! `approve` and `skip` blocks.

use super::*;

#[test]
fn waiting_for_a_person_is_an_empty_plan_whose_warning_has_the_block() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    ask_for(&tf, "1.33").apply().assert_warning("is Waiting").and("Change board");
    let gate = json!({ "target": "1.33", "stage": "second", "timing": "Before" });
    assert_holds(&tf.attributes(UPGRADE), &json!({ "state": "Waiting", "pending_gates": [gate] }));
    let plan = tf.assert_no_changes();
    let (_, block) = plan.assert_warning("is Waiting").detail.split_once("block:").unwrap();
    assert_eq!(emulator.upgraded(), "m0 m3");

    add(&tf, "upgrade", block).converge().assert_no_warnings();
    assert_eq!((emulator.upgraded(), export(&tf, "waiting_for")), (EVERYONE.into(), Value::Null));
}

#[test]
fn approvals_stand_ahead_in_any_order_and_count_for_their_own_target() {
    let Some((emulator, tf)) = settled("before_gate {}\nafter_gate {}") else { return };
    let blocks = [("v1.34", "After"), ("1.33", "After"), ("1.33", "Before")];
    add(
        &tf,
        "upgrade",
        &blocks.map(|(target, timing)| approve(target, "second", timing)).join("\n"),
    );
    let plan = ask_for(&tf, "1.34").plan();
    plan.assert_warning("Gates ahead in each run")
        .and(r#"before stage "second" (approved for 1.33)"#);
    plan.apply();
    assert_eq!((emulator.approvals(), emulator.upgraded()), (2, "m0 m0 m1 m2 m3 m3 m4 m5".into()));
    assert_eq!(export(&tf, "pending_gates")[0]["target"], "1.34");
}

#[test]
fn blocks_left_from_last_month_do_nothing() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    let (approval, skip) = (approve("1.33", "second", "Before"), skip_for("1.33", "Member", "m4"));
    add(ask_for(&tf, "1.33"), "upgrade", &format!("{approval}\n{skip}")).converge();
    assert_eq!(
        (emulator.upgraded(), &export(&tf, "changes")["m4"]),
        ("m0 m1 m2 m3 m5".into(), &json!("skipped: by a skip block"))
    );

    // The straggler needs a hop to 1.33, whose target is last month's too.
    let plan = ask_for(tf.edit(&skip, ""), "1.34").plan();
    plan.assert_warning("do nothing").and("has used its blocks");
    plan.apply();
    assert_eq!((emulator.approvals(), export(&tf, "state")), (1, json!("Waiting")));
    tf.edit(&approval, "").apply();
    add(&tf, "upgrade", &format!("{approval}\n{}", skip_for("1.32", "Member", "m0")));
    let plan = tf.plan();
    plan.assert_warning("No run has the target 1.32").and("1.33, 1.34");
    plan.apply();
    assert_eq!((emulator.approvals(), emulator.upgraded()), (2, "m0 m0 m1 m2 m3 m3 m4 m5".into()));
}

#[test]
fn a_block_that_names_nothing_in_its_run_is_an_error() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    let (approval, typo) =
        (approve("1.33", "first", "Before"), skip_for("1.33", "Group", "eurpoe"));
    add(ask_for(&tf, "1.33"), "upgrade", &approval)
        .plan_fails()
        .assert_error("no such gate")
        .and("Change board");
    tf.edit(&approval, &typo).plan_fails().assert_error(r#"Did you mean "europe"?"#);

    add(tf.edit("eurpoe", "europe"), "upgrade", &approve("1.33", "second", "Before")).converge();
    assert_eq!(emulator.upgraded(), "m0 m2 m3 m5");
}

#[test]
fn stages_after_the_last_straggler_need_no_approval() {
    let Some((emulator, tf)) = settled(GATE) else { return };
    set_version(&emulator, "*", "1.33.2");
    set_version(&emulator, "c3", "1.32.5");
    ask_for(&tf, "1.33").converge();
    assert_eq!((emulator.upgraded(), export(&tf, "state")), ("m3".into(), json!("Completed")));
}
