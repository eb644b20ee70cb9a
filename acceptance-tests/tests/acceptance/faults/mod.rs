//! Each fault that `docs/guides/failures.md` describes. Most tests give each member of one fleet a
//! fault of its own, and name the member after it.
//!
//! `drop` closes the connection that all requests share, so it can cost any member its reply.

mod create;
mod delete;
mod read;
mod retries;
mod secrets;
mod sign_in;
mod update;

use acceptance_tests::*;

const NAMESPACE: &str = r#"
resource "aksfleet_managed_namespace" "test" {
  name                        = "team"
  kubernetes_fleet_manager_id = local.fleet_id
  labels                      = { tier = "blue" }
}
"#;

/// A fleet with a hub, made outside Terraform, and a configuration of members in the group `blue`.
fn with_members(scenario: &str, names: &[&str]) -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = on_emulator(scenario)?;
    emulator.create_hub_fleet();
    tf.config(&format!(
        r#"
        resource "aksfleet_member" "all" {{
          for_each              = toset({})
          name                  = each.key
          kubernetes_fleet_id   = local.fleet_id
          kubernetes_cluster_id = "${{local.clusters}}/${{each.key}}"
          group                 = "blue"
        }}"#,
        json!(names)
    ));
    Some((emulator, tf))
}

/// Like [`with_members`], for a test that needs no CLI.
fn members_in_process(scenario: &str, names: &[&str]) -> Option<(Emulator, Workspace)> {
    with_members(scenario, names).map(|(emulator, tf)| (emulator, tf.in_process()))
}

fn names<'a, T>(cases: &[(&'a str, T)]) -> Vec<&'a str> {
    cases.iter().map(|(name, _)| *name).collect()
}

fn address(member: &str) -> String {
    format!("aksfleet_member.all[{member:?}]")
}

/// Gives a fault to the requests with this method for the object of this name.
fn inject(emulator: &Emulator, method: &str, name: &str, mut fault: Value) {
    fault["method"] = json!(method);
    fault["path"] = json!(format!("*/{name}"));
    emulator.fault(fault);
}

/// Like [`inject`], for the first such request alone.
fn inject_once(emulator: &Emulator, method: &str, name: &str, mut fault: Value) {
    fault["count"] = json!(1);
    inject(emulator, method, name, fault);
}

/// Joins the cluster of this name to the fleet, as someone else would.
fn join(emulator: &Emulator, name: &str, group: &str) {
    let properties = json!({ "clusterResourceId": cluster_id(name), "group": group });
    emulator.put(&format!("members/{name}"), json!({ "properties": properties }));
}

/// A member's properties in the service.
fn live(emulator: &Emulator, member: &str) -> Value {
    emulator.get(&format!("members/{member}"))["properties"].take()
}

fn count(emulator: &Emulator, method: &str, name: &str) -> usize {
    emulator.requests_to(method, &format!("/{name}")).len()
}

/// Asserts that a member has an error with all these texts, and returns it.
#[track_caller]
fn assert_refused<'a>(output: &'a Output, member: &str, texts: &[&str]) -> &'a Diagnostic {
    let named = format!("member {member:?}");
    let error = output.errors().into_iter().find(|it| it.summary.contains(&named));
    let error = error.filter(|error| texts.iter().all(|text| error.contains(text)));
    error.unwrap_or_else(|| panic!("expected an error on {member} with {texts:?}\n{output}"))
}

#[track_caller]
fn assert_plans(tf: &Workspace, members: &[(&str, Action)]) -> Output {
    let addresses: Vec<_> = members.iter().map(|(name, it)| (address(name), *it)).collect();
    let expected: Vec<_> = addresses.iter().map(|(address, it)| (address.as_str(), *it)).collect();
    tf.plan().assert_changes(&expected).apply()
}

/// Presses Ctrl-C in an apply once it has run into a hold.
fn interrupt_when_held(emulator: &Emulator, tf: &Workspace, args: &[&str]) -> Output {
    let mut apply = tf.start_apply(args);
    emulator.wait_until_held(&mut apply);
    apply.interrupt()
}

/// Applies, and releases the holds only when the apply has read an object that they keep busy.
#[track_caller]
fn apply_while_held(emulator: &Emulator, tf: &Workspace, name: &str) -> Output {
    let mut apply = tf.start_apply(&[]);
    apply.wait_for_output("apply_start");
    let reads = count(emulator, "GET", name);
    apply.wait_for("more reads", || count(emulator, "GET", name) > reads + 1);
    emulator.release();
    apply.wait().assert_success()
}

/// Applies with a `timeouts` block in the members. A loaded machine can use up the time before
/// the test's fault is met, so the limit grows until `is_met`.
fn time_out(tf: &Workspace, operation: &str, is_met: impl Fn(&Output) -> bool) -> Output {
    let config = tf.read_file("main.tf");
    let mut outputs = [1, 4, 16, 64].into_iter().map(|seconds| {
        let timeouts = format!("timeouts {{ {operation} = \"{seconds}s\" }}\nfor_each");
        tf.config(&config).edit("for_each", &timeouts).apply_fails()
    });
    let output = outputs.find(is_met).expect("an apply that meets the fault");
    tf.config(&config);
    output
}
