//! `aksfleet_member_taint`.

use acceptance_tests::*;

use super::{on_hub, on_hub_in_process, proxy, tainted};

const GPU: &str = "aksfleet_member_taint.gpu";
const TAINT: &str = r#"
resource "aksfleet_member_taint" "gpu" {
  member_id = "${local.fleet_id}/members/a"
  key       = "example.com/gpu"
  value     = "a100"
}
"#;

#[test]
fn is_created_imported_changed_repaired_and_removed() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    hub.create_member("a", tainted(&["theirs=1"]));
    let assert_ours_is = |ours: &str| {
        assert_eq!(hub.taints("a"), [format!("{ours}:NoSchedule"), "theirs=1:NoSchedule".into()]);
    };
    tf.config(TAINT).apply();
    assert_ours_is("example.com/gpu=a100");
    assert_eq!(tf.id(GPU), emulator.id("members/a/taints/example.com/gpu"));
    tf.assert_imports(&[GPU]);

    tf.edit("${local.fleet_id}/members/a", "${upper(local.fleet_id)}/members/A");
    tf.edit("value ", "effect = \"noschedule\"\nvalue ").assert_no_changes();

    for drifted in [&["theirs=1", "example.com/gpu=t4"][..], &["theirs=1"]] {
        hub.patch_member("a", tainted(drifted));
        let action = if drifted.len() == 2 { Action::Update } else { Action::Create };
        tf.plan().assert_changes(&[(GPU, action)]).apply();
        assert_ours_is("example.com/gpu=a100");
    }

    let plan = tf.edit(r#""a100""#, "null").plan();
    hub.patch_member("a", tainted(&["theirs=1", "example.com/gpu=h100"]));
    plan.try_apply().assert_error("nothing was overwritten").and("example.com/gpu=h100");
    assert_ours_is("example.com/gpu=h100");
    tf.converge();
    assert_ours_is("example.com/gpu=");

    tf.edit("example.com/gpu", "spot").plan().assert_changes(&[(GPU, Action::Replace)]).apply();
    assert_ours_is("spot=");
    tf.destroy();
    assert_eq!(hub.taints("a"), ["theirs=1:NoSchedule"]);
}

#[test]
fn many_on_one_member_all_survive_and_share_one_sign_in() {
    let Some((hub, emulator, tf)) = on_hub_in_process() else { return };
    hub.create_member("a", tainted(&["theirs=1", "theirs=2"]));
    let theirs = hub.taints("a");
    tf.config(
        r#"resource "aksfleet_member_taint" "many" {
             count     = 12
             member_id = "${local.fleet_id}/members/a"
             key       = "k${format("%02d", count.index)}"
             value     = "old"
           }"#,
    );
    let assert_all_are = |value: &str| {
        let ours = (0..12).map(|number| format!("k{number:02}={value}:NoSchedule"));
        assert_eq!(hub.taints("a"), ours.chain(theirs.clone()).collect::<Vec<_>>());
    };
    tf.apply();
    assert_all_are("old");
    // On a slow machine the shared connection may be renewed.
    assert!(emulator.requests_to("POST", "/listCredentials").len() < 6);
    tf.edit(r#""old""#, "terraform_data.later.output");
    tf.append(r#"resource "terraform_data" "later" { input = "new" }"#).apply();
    assert_all_are("new");
    tf.destroy();
    assert_eq!(hub.taints("a"), theirs);
}

#[test]
fn takes_over_nothing_and_goes_with_its_member_or_fleet() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    tf.config(TAINT).apply_fails().assert_error("The hub has no member \"a\"").and("triggers");

    hub.create_member("a", tainted(&["example.com/gpu=theirs"]));
    let id = emulator.id("members/a/taints/example.com/gpu");
    tf.apply_fails().assert_error("already has the taint example.com/gpu=theirs").and(&id);
    assert_eq!(hub.taints("a"), ["example.com/gpu=theirs:NoSchedule"]);
    assert!(tf.addresses().is_empty());

    // OpenTofu cannot import by identity.
    let by =
        if is_tofu() { format!("id = {id:?}") } else { format!("identity = {{ id = {id:?} }}") };
    tf.edit("a100", "theirs").file("import.tf", &format!("import {{\nto = {GPU}\n{by}\n}}"));
    tf.plan().assert_changes(&[(GPU, Action::Import)]).apply();
    tf.remove_file("import.tf");
    assert_eq!(tf.attributes(GPU)["value"], "theirs");
    let state = tf.state();
    hub.delete_member("a");
    tf.plan().assert_changes(&[(GPU, Action::Create)]);
    tf.apply_with(&["-destroy", "-refresh=false"]);
    emulator.delete("");
    tf.set_state(&state).plan().assert_changes(&[(GPU, Action::Create)]);
}

#[test]
fn is_in_state_although_a_proxy_lost_the_reply() {
    let Some((hub, _emulator, tf)) = on_hub_in_process() else { return };
    let hub = hub.create_member("a", json!({}));
    let is_written = || !hub.taints("a").is_empty();
    assert!(proxy::losing_a_reply(hub, is_written, |proxy| {
        tf.env("HTTPS_PROXY", proxy).config(TAINT).apply();
    }));
    assert_eq!(hub.taints("a"), ["example.com/gpu=a100:NoSchedule"]);
    assert!(!tf.is_tainted(GPU));
}

#[test]
fn refuses_what_the_hub_could_not_take() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = in_process::on_emulator("") else { return };
    tf.config(
        r#"resource "aksfleet_member_taint" "bad" {
             member_id = local.fleet_id
             key       = "gpu=a100"
             value     = "two words"
             effect    = "NoExecute"
           }"#,
    );
    let output = tf.validate();
    output.assert_error_count(4).assert_error_on("member_id", "/members/<name>");
    output.assert_error_on("key", "is not a valid key");
    output.assert_error_on("value", "is not a valid value");
    output.assert_error_on("effect", "NoSchedule");

    tf.config(TAINT).edit("key ", "count = 3\nkey ");
    for (index, id) in ["members/a", "taints/gpu", "members/a/taints/"].into_iter().enumerate() {
        tf.append(&format!("import {{\nto = {GPU}[{index}]\nid = {:?}\n}}", emulator.id(id)));
    }
    let output = tf.plan_fails();
    for cause in ["has no /taints/", "/members/<name>", "is not a valid key"] {
        output.assert_error(cause).and("<member id>/taints/<key>");
    }
    assert!(emulator.requests().is_empty());
}
