use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::fleet::Member;
use crate::fleet::rollout::{self, Strategy};
use crate::fleet::testing::{member, seeded};

const GROUPS: &str = "/subscriptions/s/resourceGroups";
const SUBNET: &str =
    "/subscriptions/s/resourceGroups/n/providers/Microsoft.Network/virtualNetworks/V/subnets/a";

fn cluster_id() -> String {
    format!("{GROUPS}/G/providers/Microsoft.ContainerService/managedClusters/C")
}

/// Its pools have 20 nodes of 4 vCPUs and 30 pods, unless they say otherwise.
fn cluster(pools: &[Value], network: Value) -> Cluster {
    let pool = |own: &Value| {
        let mut pool =
            json!({ "count": 20, "vmSize": "standard_d4", "maxPods": 30, "vnetSubnetID": SUBNET });
        pool.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        pool
    };
    let pools: Value = pools.iter().map(pool).collect();
    let properties =
        json!({ "agentPoolProfiles": pools, "networkProfile": network, "nodeResourceGroup": "MC" });
    Cluster::from_arm(&json!({ "location": "West", "properties": properties }))
}

fn capacity(cpus: u64, addresses: i64) -> Capacity {
    let mut capacity = Capacity::default();
    capacity.add_size(&json!({ "name": "Standard_D4", "family": "D Family", "capabilities": [{ "name": "vCPUs", "value": "4" }] }));
    capacity.add_quota(
        "S",
        "west",
        &json!({ "name": { "value": "dFamily" }, "limit": cpus + 7, "currentValue": 7 }),
    );
    capacity.add_subnet(&json!({ "id": SUBNET, "limit": addresses, "currentValue": 0 }));
    capacity
}

fn candidate<'a>(id: &'a ClusterId, cluster: &'a Cluster, target: &str) -> Candidate<'a> {
    Candidate { id, cluster, target: target.parse().ok(), touches_nodes: true }
}

#[test]
fn only_the_least_surge_that_aks_tries_is_an_obstacle() {
    let surge = |most: &str| json!({ "upgradeSettings": { "maxSurge": most } });
    let (id, flat) = (ClusterId::new(&cluster_id()), || json!({ "networkPlugin": "azure" }));
    let overlay = || json!({ "networkPlugin": "azure", "networkPluginMode": "overlay", "podCidr": "10.0.0.0/19" });
    let blocks = json!({ "vnetSubnetID": null, "podSubnetID": SUBNET, "podIPAllocationMode": "StaticBlock", "maxPods": 32 });
    for (pools, network, target, free, expected) in [
        (vec![surge("33%"), surge("2")], overlay(), "1.34", (27, 99), "28 vCPUs"),
        (vec![surge("33%")], overlay(), "1.34", (28, 7), ""),
        (vec![surge("33%")], overlay(), "1.35", (3, 99), "least 4 vCPUs"),
        (vec![surge("99")], flat(), "1.34", (99, 619), "620 addresses in the subnet v/subnets/a"),
        (vec![json!({})], flat(), "1.34", (4, 31), ""),
        (vec![json!({})], flat(), "1.34", (4, -1), ""),
        (vec![blocks], flat(), "1.34", (99, 47), "48 addresses"),
        (vec![surge("13")], overlay(), "1.34", (99, 99), "13 /24 ranges"),
        (vec![json!({ "scaleSetPriority": "Spot" })], flat(), "1.34", (0, 0), ""),
        (
            vec![json!({ "upgradeSettings": { "maxSurge": "5", "maxUnavailable": "1" } })],
            flat(),
            "1.34",
            (0, 0),
            "",
        ),
    ] {
        let lack = capacity(free.0, free.1).lack(candidate(&id, &cluster(&pools, network), target));
        let message = lack.map(|it| it.message).unwrap_or_default();
        assert!(
            message.contains(expected) && message.is_empty() == expected.is_empty(),
            "{pools:?}: {message}"
        );
    }
}

#[test]
fn a_lock_counts_by_its_scope_and_level() {
    let (id, cluster) = (ClusterId::new(&cluster_id()), cluster(&[], json!({})));
    for (scope, level, expected) in [
        (cluster_id(), "ReadOnly", Some(Code::Locked)),
        (cluster_id(), "CanNotDelete", None),
        (cluster_id() + "2", "ReadOnly", None),
        (format!("{GROUPS}/g"), "ReadOnly", Some(Code::Locked)),
        (format!("{GROUPS}/m"), "ReadOnly", None),
        (
            format!("{GROUPS}/mc/providers/Microsoft.Compute/disks/d"),
            "CanNotDelete",
            Some(Code::Locked),
        ),
        ("/subscriptions/s".into(), "CanNotDelete", Some(Code::MayBeLocked)),
    ] {
        let mut capacity = Capacity::default();
        capacity.add_lock(&json!({ "id": format!("{scope}/providers/Microsoft.Authorization/locks/a"), "properties": { "level": level } }));
        assert_eq!(
            capacity.lock(candidate(&id, &cluster, "1.34")).map(|it| it.code),
            expected,
            "{scope} {level}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// The oracle tries every set of members that the limits allow at once.
    #[test]
    fn a_shortfall_is_the_most_that_a_stage_can_need_at_once(
        surges in prop::collection::vec(1..9_u64, 1..7),
        limits in [1..4_u32, 1..4_u32, 1..5_u32],
    ) {
        let group = |name, limit: u32| json!({ "name": name, "maxConcurrency": limit.to_string() });
        let stage = json!({ "name": "s", "maxConcurrency": limits[2].to_string(), "groups": [group("0", limits[0]), group("1", limits[1])] });
        let strategy: Strategy = serde_json::from_value(json!({ "stages": [stage] })).unwrap();
        let members: Vec<_> = (0..surges.len()).map(|it| Member { group: Some((it % 2).to_string()), ..member(&format!("m{it}"), "") }).collect();
        let clusters: Vec<_> = surges.iter().map(|it| cluster(&[json!({ "upgradeSettings": { "maxSurge": it.to_string() } })], json!({}))).collect();
        let id = ClusterId::new(&cluster_id());
        let candidates = members.iter().zip(&clusters).map(|(it, cluster)| (&it.name, candidate(&id, cluster, "1.34"))).collect();

        let allowed = (0..1_u32 << surges.len()).filter(|set| {
            [set & 0b01_0101, set & 0b10_1010, *set].iter().zip(limits).all(|(part, limit)| part.count_ones() <= limit)
        });
        let most = allowed.map(|set| (0..surges.len()).filter(|it| set & (1 << it) != 0).map(|it| 4 * surges[it]).sum::<u64>()).max().unwrap();
        let needed = |free| capacity(free, 999).shortfalls(&rollout::plan(&members, &strategy.stages), &candidates).pop().map(|it| it.needed);
        prop_assert_eq!([needed(most - 1), needed(most)], [Some(most), None]);
    }
}
