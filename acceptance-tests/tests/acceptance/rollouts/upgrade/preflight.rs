//! What a plan checks before it promises an upgrade.

use super::*;

const READINESS: &str = r#"
data "aksfleet_upgrade_readiness" "test" {
  kubernetes_fleet_manager_id = local.fleet_id
  kubernetes_version          = "1.33"
  fleet_update_strategy_id    = aksfleet_update_strategy.rings.id
}"#;

/// The codes that readiness finds for one member.
fn codes(tf: &Workspace, member: usize) -> Vec<Value> {
    let found =
        tf.attributes("data.aksfleet_upgrade_readiness.test")["members"][member]["findings"].take();
    found.as_array().unwrap().iter().map(|it| it["code"].clone()).collect()
}

#[test]
fn what_aks_is_sure_to_refuse_blocks_a_cluster_and_can_be_left_out() {
    let Some((emulator, tf)) = settled("") else { return };
    let nodes =
        format!("{}MC_rg-fleet_c2_westeurope", cluster_id("c2").split_once("rg-fleet").unwrap().0);
    emulator.scenario(&format!(
        "locks = [{{ name = 'keep', level = 'CanNotDelete', scope = {nodes:?} }}, {{ name = 'mild', level = 'CanNotDelete', scope = {:?} }}]
         quotas = [{{ name = 'standardESv5Family', limit = 100, used = 93 }}]
         subnets = [{{ name = '*/nodes', limit = 251, used = 1 }}]
         clusters = [
           {{ name = 'c1', node_pools = [{{}}, {{ name = 'win', os_sku = 'Windows2019' }}] }},
           {{ name = 'c4', node_pools = [{{ vm_size = 'standard_e8s_v5' }}] }},
           {{ name = 'c5', overlay_network = false }},
         ]",
        cluster_id("c0")
    ));
    tf.append(READINESS).apply();
    let found = [0, 1, 2, 4, 5].map(|member| codes(&tf, member).into_iter().next());
    assert_eq!(
        json!(found),
        json!([null, "outdated_os", "locked", "quota_exceeded", "subnet_full"])
    );

    let output = ask_for(tf.edit(READINESS, ""), "1.33").plan_fails();
    let error = output.assert_error("cannot be upgraded to 1.33").but_not("m0");
    error.and("m1: node pool \"win\" has Windows2019").and("m2: the lock \"keep\"");
    error
        .and("m4: its surge nodes need at least 8 vCPUs")
        .and("m5: its surge nodes need at least 251 addresses");
    add(&tf, "upgrade", "on_blocked = \"skip\"").converge();
    assert_eq!((emulator.upgraded(), emulator.members_that("failed").len()), ("m0 m3".into(), 0));
}

#[test]
fn what_a_stage_needs_at_once_is_a_warning_with_its_sum() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.scenario("quotas = [{ name = 'cores', limit = 50, used = 43 }]");
    tf.append(READINESS).apply();
    assert_eq!([codes(&tf, 0), codes(&tf, 1)], [vec![], vec![json!("quota_low")]]);
    let plan = ask_for(&tf, "1.33").plan();
    plan.assert_warning("may lack room")
        .and("stage \"second\" upgrades 2 at a time, which may need 8 vCPUs")
        .and("7 are free")
        .but_not("first");
    add(&tf, "second", "max_concurrency = 1").plan().assert_lacks("may lack room");
}

#[test]
fn lists_that_may_not_be_read_give_one_warning_and_block_nothing() {
    let Some((emulator, tf)) = settled("") else { return };
    for path in ["*/locks", "*/usages"] {
        emulator.fault(json!({ "effect": "error", "code": "AuthorizationFailed", "path": path }));
    }
    let plan = ask_for(&tf, "1.33").plan();
    plan.assert_warning("were not made")
        .and("The role Reader")
        .and("locks")
        .and("quotas")
        .and("subnets");
    assert_eq!(plan.warnings().iter().filter(|it| it.contains("Reader")).count(), 1);
    plan.apply();
    assert_eq!(emulator.upgraded(), EVERYONE);
}

#[test]
fn a_control_plane_alone_is_refused_where_aks_refuses_it() {
    let scenario = "long_term_versions = ['1.30', '1.31']";
    let Some((emulator, tf)) = declared(scenario) else { return };
    emulator.set_cluster("c0", "auto_upgrade_channel = 'patch'");
    emulator
        .set_cluster("c1", "node_pools = [{}, { name = 'old', kubernetes_version = '1.29.9' }]");
    emulator.set_cluster("c2", "kubernetes_version = '1.31.11'");
    emulator.set_cluster("c3", "auto_upgrade_channel = 'node-image'");
    let output = add(ask_for(&tf, "1.33"), "upgrade", "control_plane_only = true").plan_fails();
    let error = output.assert_error("cannot be upgraded").but_not("m3");
    error
        .and("m0: AKS does not upgrade a control plane alone under its auto-upgrade channel patch");
    error
        .and("node pool \"old\", which runs 1.29.9")
        .and("m2: AKS does not upgrade a control plane alone that is out of support");
}

#[test]
fn a_cluster_is_offered_only_the_versions_of_its_support_plan() {
    let Some((emulator, tf)) = declared("long_term_versions = ['1.30', '1.31']") else { return };
    emulator.set_cluster("c0", "kubernetes_version = '1.30.14'");
    emulator
        .set_cluster("c3", "kubernetes_version = '1.30.14'\nsupport_plan = 'AKSLongTermSupport'");
    ask_for(&tf, "1.34").converge();
    let changes = json!({ "m0": "1.30.14 -> 1.32 -> 1.33 -> 1.34, stage first", "m3": "1.30.14 -> 1.33 -> 1.34, stage first" });
    assert_holds(&export(&tf, "changes"), &changes);
    assert_eq!(emulator.members_that("failed").len(), 0);
}

#[test]
fn the_plan_names_previews_pools_that_leap_and_profiles_that_compete() {
    let Some((emulator, tf)) = settled("") else { return };
    emulator.scenario("preview_versions = ['1.33']");
    emulator
        .set_cluster("c1", "node_pools = [{}, { name = 'batch', kubernetes_version = '1.30.14' }]");
    for (name, channel, disabled) in
        [("fast", "Rapid", false), ("off", "Stable", true), ("images", "NodeImage", false)]
    {
        emulator.put(
            &format!("autoUpgradeProfiles/{name}"),
            json!({ "properties": { "channel": channel, "disabled": disabled } }),
        );
    }
    let plan = ask_for(&tf, "1.33").plan();
    plan.assert_warning("need a look")
        .and("1.33 only as a preview")
        .and("m1: node pools that lag")
        .and("\"batch\" (1.30.14)");
    plan.assert_warning("compete").and("\"fast\" (Rapid)").but_not("\"off\"").but_not("images");
}
