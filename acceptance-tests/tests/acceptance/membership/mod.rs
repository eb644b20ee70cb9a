//! `aksfleet_membership`.

mod changes;
mod failures;
mod guards;
mod moving;

use acceptance_tests::*;

const IT: &str = "aksfleet_membership.it";

/// Each comment stands for lines that a test adds.
const MEMBERSHIP: &str = r#"
resource "aksfleet_membership" "it" {
  name                        = "it"
  kubernetes_fleet_manager_id = local.fleet_id
  members = {
    # members
  }
  # arguments
}
"#;

/// A member in the group `blue`, whose cluster has its name.
fn entry(name: &str) -> String {
    format!(
        "{name} = {{ kubernetes_cluster_id = \"${{local.clusters}}/{name}\", group = \"blue\" }}\n"
    )
}

fn config(names: &[impl AsRef<str>]) -> String {
    let entries = String::from_iter(names.iter().map(|name| entry(name.as_ref())));
    MEMBERSHIP.replace("# members", &(entries + "# members"))
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("m{n:02}")).collect()
}

/// A fleet that was made outside Terraform, and a configuration with these members.
fn with_members(names: &[impl AsRef<str>]) -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = on_emulator("")?;
    emulator.create_fleet();
    tf.config(&config(names));
    Some((emulator, tf))
}

/// The same with no CLI, once it is applied.
fn joined(names: &[impl AsRef<str>]) -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = with_members(names)?;
    let tf = tf.in_process();
    tf.apply();
    emulator.clear_requests();
    Some((emulator, tf))
}

fn add<'a>(tf: &'a Workspace, place: &str, lines: &str) -> &'a Workspace {
    tf.edit(&format!("# {place}"), &format!("{lines}\n# {place}"))
}

/// Joins a cluster as someone else would.
fn join(emulator: &Emulator, name: &str, cluster: &str) {
    let properties = json!({ "clusterResourceId": cluster_id(cluster), "group": "blue" });
    emulator.put(&format!("members/{name}"), json!({ "properties": properties }));
}

/// The writes since the last call, sorted, such as `DELETE a, PUT b`.
fn writes(emulator: &Emulator) -> String {
    let line = |it: Request| format!("{} {}", it.method, it.path.rsplit('/').next().unwrap());
    let mut lines: Vec<_> = emulator.writes().into_iter().map(line).collect();
    emulator.clear_requests();
    lines.sort();
    lines.join(", ")
}

fn in_state(tf: &Workspace) -> Vec<String> {
    tf.attributes(IT)["members"].as_object().unwrap().keys().cloned().collect()
}
