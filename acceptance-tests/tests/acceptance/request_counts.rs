//! How many requests each kind of work costs. `make bench` measures the time.

use acceptance_tests::*;

const MEMBERS: &str = r#"
locals {
  names = toset([for n in range(COUNT) : "m${n}"])
}
resource "aksfleet_member" "all" {
  for_each              = local.names
  name                  = each.key
  kubernetes_fleet_id   = local.fleet_id
  kubernetes_cluster_id = "${local.clusters}/fleet1-${substr(each.key, 1, -1)}"
}"#;

/// So many members are read singly before their list is begun.
const SINGLE_READS: usize = 10;

/// A workspace that manages the first `managed` members of a fleet that lists in pages of ten.
fn managing(managed: usize, members: usize) -> Option<(Emulator, Workspace)> {
    let fleet = format!("page_size = 10\nfleets = [{{ name = 'fleet1', members = {members} }}]");
    let (emulator, tf) = on_emulator(&fleet)?;
    let import = r#"import {
        for_each = local.names
        to       = aksfleet_member.all[each.key]
        id       = "${local.fleet_id}/members/${each.key}"
    }"#;
    tf.config(MEMBERS).edit("COUNT", &managed.to_string()).file("import.tf", import).apply();
    tf.remove_file("import.tf");
    emulator.clear_requests();
    Some((emulator, tf))
}

fn count(emulator: &Emulator, kind: &str) -> usize {
    emulator.requests().iter().filter(|request| request.kind == kind).count()
}

fn pages(emulator: &Emulator) -> usize {
    emulator.requests_to("GET", "/members").len()
}

#[test]
fn many_members_are_refreshed_from_their_list_on_one_sign_in() {
    let Some((emulator, tf)) = managing(60, 60) else { return };
    tf.plan_with(&["-parallelism=1"]).assert_changes(&[]);
    assert_eq!(pages(&emulator), 6);
    // The first two refreshes after the single ones may each find their page not yet paid for.
    assert!((6 + SINGLE_READS..=8 + SINGLE_READS).contains(&count(&emulator, "arm")));
    assert_eq!([count(&emulator, "metadata"), count(&emulator, "token")], [1, 1]);

    let mut connections: Vec<_> = emulator.requests().iter().map(|it| it.connection).collect();
    connections.dedup();
    assert_eq!(connections.len(), 1);
}

#[test]
fn a_few_members_of_a_large_fleet_are_not_listed() {
    let Some((emulator, tf)) = managing(SINGLE_READS, 1000) else { return };
    tf.assert_no_changes();
    assert_eq!([pages(&emulator), count(&emulator, "arm")], [0, SINGLE_READS]);

    // Each further member pays for two pages, and no more.
    let Some((emulator, tf)) = managing(SINGLE_READS + 2, 1000) else { return };
    tf.assert_no_changes();
    assert!(pages(&emulator) <= 4);
}

#[test]
fn only_a_read_of_the_member_itself_says_that_it_is_gone() {
    let Some((emulator, tf)) = managing(30, 30) else { return };
    emulator.fault(json!({ "effect": "omit_from_list", "object": "m*", "path": "*/members" }));
    emulator.delete("members/m7");
    tf.plan().assert_changes(&[(r#"aksfleet_member.all["m7"]"#, Action::Create)]);
    assert_eq!(count(emulator.assert_faults_fired(), "arm"), 30 + 1);
}

#[test]
fn a_forbidden_list_is_tried_once() {
    let Some((emulator, tf)) = managing(30, 30) else { return };
    emulator.fault(json!({ "effect": "error", "status": 403, "path": "*/members" }));
    tf.assert_no_changes();
    assert_eq!([pages(&emulator), count(&emulator, "arm")], [1, 30 + 1]);
}

#[test]
fn a_read_after_our_own_write_is_never_an_older_copy() {
    let Some((_emulator, tf)) = managing(30, 30) else { return };
    let reads = |name: &str, after: &str| {
        format!(
            r#"data "aksfleet_member" "{name}" {{
                 for_each            = local.names
                 name                = each.key
                 kubernetes_fleet_id = local.fleet_id
                 depends_on          = [{after}]
               }}"#
        )
    };
    // The first reads happen during the apply, and leave listed copies of the other members.
    tf.edit("each.key\n  kubernetes_fleet_id", "each.key\n  group = \"new\"\n kubernetes_fleet_id");
    tf.edit("for_each   ", "depends_on = [data.aksfleet_member.before]\nfor_each");
    tf.append(r#"resource "terraform_data" "first" {}"#);
    tf.append(&reads("before", "terraform_data.first").replace("local.names", "local.half"));
    tf.append("locals { half = toset(slice(sort(local.names), 0, 15)) }");
    tf.append(&reads("after", "aksfleet_member.all"));
    let groups = "[for all in [data.aksfleet_member.before, data.aksfleet_member.after] :
                   distinct([for member in all : coalesce(member.group, \"none\")])]";
    assert_eq!(tf.evaluate(groups), json!([["none"], ["new"]]));
}

#[test]
fn a_command_that_needs_no_cloud_sends_nothing() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    tf.config(FLEET).validate().assert_success();
    tf.plan().assert_changes(&[("aksfleet_fleet.test", Action::Create)]);
    assert!(emulator.requests().is_empty());
}

#[test]
fn many_joins_are_followed_through_their_list() {
    let scenario = "fleets = [{ name = 'fleet1', members = 1 }]\nholds = [{ on = 'operation' }]
        faults = [{ effect = 'operation_fails', path = '*/m7', message = 'No agent' }]";
    let Some((emulator, tf)) = on_emulator(scenario) else { return };
    let mut apply = tf.config(MEMBERS).edit("COUNT", "31").start_apply(&["-parallelism=40"]);
    apply.wait_for("30 joins", || emulator.held().len() == 30);
    emulator.clear_requests();
    apply.wait_for("three passes", || pages(&emulator) >= 3);
    // The first few may have begun before there were many, and those are followed singly.
    let mut polled: Vec<_> =
        emulator.requests().into_iter().filter(|it| it.kind == "poll").map(|it| it.path).collect();
    polled.sort();
    polled.dedup();
    assert!(polled.len() <= 10, "{polled:?}");

    emulator.release();
    let output = apply.wait();
    output.assert_error_count(2).assert_error("member \"m0\" already exists");
    output.assert_error("member \"m7\"").and("No agent");
    assert_eq!(tf.attributes(r#"aksfleet_member.all["m30"]"#)["provisioning_state"], "Succeeded");
}
