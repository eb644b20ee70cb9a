//! The data sources about clusters, and the reader that they share.

mod inventory;
mod one;
mod readiness;
mod requests;
mod search;

use acceptance_tests::*;

const READINESS: &str = "data.aksfleet_upgrade_readiness.test";
const INVENTORY: &str =
    "data \"aksfleet_fleet_inventory\" \"test\" { kubernetes_fleet_manager_id = local.fleet_id }\n";
const OTHER_SUBSCRIPTION: &str = "00000000-0000-0000-0000-00000000000b";

fn search(label: &str, body: &str) -> String {
    format!("data \"aksfleet_clusters\" \"{label}\" {{\n{body}\n}}\n")
}

/// One attribute of each object in a list.
fn each(list: &Value, attribute: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[attribute].clone()).collect()
}

fn readiness(version: &str) -> String {
    format!(
        "data \"aksfleet_upgrade_readiness\" \"test\" {{\n kubernetes_version = {version}\n \
         kubernetes_fleet_manager_id = local.fleet_id\n}}\n"
    )
}

/// A scenario in which the test's fleet has the members `m0` and so on, on `fleet1-0` and so on.
fn fleet_of(members: usize) -> String {
    format!("fleets = [{{ name = '{FLEET_NAME}', members = {members} }}]\n")
}

fn join(emulator: &Emulator, name: &str, cluster: &str) {
    let body = json!({ "properties": { "clusterResourceId": cluster, "group": "all" } });
    emulator.put(&format!("members/{name}"), body);
}

fn reads_of_aks(emulator: &Emulator) -> Vec<Request> {
    emulator.requests().into_iter().filter(|it| it.path.contains("/managedClusters/")).collect()
}
