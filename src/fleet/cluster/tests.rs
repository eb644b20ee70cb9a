use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::SupportPlan::{Community, LongTerm};
use super::*;
use crate::fleet::testing::seeded;

fn parse(text: &str) -> Version {
    text.parse().unwrap()
}

/// A region with these patches, in which minors before 1.`community` have only long-term support,
/// and 1.36 is a preview. Each patch lists every later one, jumps and all.
fn region(patches: &[(u64, u64)], community: u64) -> Region {
    let name = |(minor, patch): &(u64, u64)| format!("1.{minor}.{patch}");
    let entry = |own: &(u64, u64)| {
        let plans = &["KubernetesOfficial", "AKSLongTermSupport"][usize::from(own.0 < community)..];
        let later: Vec<_> = patches.iter().filter(|it| *it > own).map(name).collect();
        json!({
            "version": format!("1.{}", own.0),
            "isPreview": own.0 == 36,
            "capabilities": { "supportPlan": plans },
            "patchVersions": { name(own): { "upgrades": later } },
        })
    };
    Region::from_arm(&patches.iter().map(entry).collect::<Vec<_>>()).unwrap()
}

fn usual_region() -> Region {
    region(&[(30, 9), (31, 9), (32, 5), (32, 7), (33, 0), (33, 2), (34, 0), (34, 2), (36, 0)], 32)
}

fn cluster(version: &str, plan: SupportPlan) -> Cluster {
    Cluster { version: Some(parse(version)), plan, location: "eastus".into(), ..Cluster::default() }
}

fn route(cluster: &Cluster, region: &Region, target: Version) -> Route {
    let upgrades = region.upgrades(cluster.version.unwrap(), cluster.plan).unwrap_or_default();
    let offer = Offer { upgrades: Ok(upgrades), region: Ok(Arc::new(region.clone())) };
    cluster.route(Some(&offer), target)
}

#[test]
fn a_route_follows_the_regions_offer() {
    for (from, plan, target, expected) in [
        ("1.32.5", Community, "1.32.7", "1.32.7=1.32.7"),
        ("1.32.5", Community, "1.34", "1.33=1.33.2 1.34=1.34.2"),
        ("1.32.5", Community, "1.34.0", "1.33=1.33.2 1.34.0=1.34.0"),
        ("1.30.9", LongTerm, "1.33", "1.33=1.33.2"),
        ("1.33.0", Community, "1.33", "AtTarget"),
        ("1.33.2", Community, "1.33.0", "Ahead"),
        ("1.32.5", Community, "1.35", "its region, eastus, does not have 1.35"),
        ("1.32.5", Community, "1.33.1", "its region, eastus, does not have 1.33.1"),
        ("1.29.1", Community, "1.31", "1.31 needs long-term support"),
        (
            "1.34.0",
            Community,
            "1.36",
            "no upgrades lead from 1.34.0 to 1.36, and AKS offers it 1.34.2",
        ),
    ] {
        let found = match route(&cluster(from, plan), &usual_region(), parse(target)) {
            Route::Hops(hops) => {
                let hops =
                    hops.iter().map(|hop| format!("{}={}", hop.target, hop.lands_on.version));
                hops.collect::<Vec<_>>().join(" ")
            }
            Route::NotOffered(cause) => cause.to_string(),
            other => format!("{other:?}"),
        };
        assert!(found.starts_with(expected), "{from} to {target}: {found}");
    }
}

#[test]
fn without_the_regions_versions_only_the_first_hop_is_known() {
    let upgrades = usual_region().upgrades(parse("1.32.5"), Community).unwrap();
    let offer = Offer { upgrades: Ok(upgrades), region: Err("403".into()) };
    let to = |target| cluster("1.32.5", Community).route(Some(&offer), parse(target));
    assert!(matches!(to("1.33"), Route::Hops(hops) if hops.len() == 1));
    assert!(matches!(to("1.33.1"), Route::NotOffered(NotOffered::NoPath { .. })));
    assert!(matches!(to("1.34"), Route::Unknown(why) if why.ends_with("403")));
}

#[test]
fn support_and_what_the_list_can_settle_depend_on_the_plan() {
    let region = usual_region();
    for (version, plan, support, is_settled) in [
        ("1.33.2", Community, Some("Supported"), true),
        ("1.33.1", LongTerm, Some("Supported"), false),
        ("1.31.9", LongTerm, Some("LongTermSupport"), true),
        ("1.31.9", Community, Some("Unsupported"), false),
        ("1.29.0", LongTerm, Some("Unsupported"), false),
        ("1.36.0", Community, Some("Preview"), true),
        ("1.37.0", Community, None, false),
    ] {
        let cluster = cluster(version, plan);
        assert_eq!(region.support(&cluster).map(Support::as_str), support, "{version}");
        assert_eq!(
            region.settled_upgrades(&cluster, parse("1.34")).is_some(),
            is_settled,
            "{version}"
        );
    }
    assert_eq!(Region::from_arm(&[json!({ "version": "soon" })]), None);
}

#[test]
fn node_pools_are_compared_by_version_and_by_the_date_of_their_image() {
    let pool = |name, version, image| json!({ "name": name, "currentOrchestratorVersion": version, "nodeImageVersion": image });
    let windows = "AKSWindows-2022-containerd-20348.2582.250716";
    let cluster = Cluster::from_arm(&json!({ "location": "West Europe", "properties": {
        "currentKubernetesVersion": "1.33.10",
        "agentPoolProfiles": [
            pool("a", "1.33.10", "AKSAzureLinux-V3gen2-202601.07.0"),
            pool("b", "1.33.9", "AKSUbuntu-2204gen2containerd-202508.20.1"),
            pool("c", "1.33.10", windows),
            pool("d", "1.33", "custom"),
        ],
    }}));
    assert_eq!(cluster.location, "westeurope");
    assert_eq!(cluster.oldest_node_image(), Some(windows));
    assert_eq!(cluster.route(None, parse("1.33")), Route::PoolsBehind(vec!["b".into()]));
}

#[test]
fn the_last_upgrade_is_the_one_that_began_last() {
    let mut history = History::default();
    for (id, state, day) in
        [("b", "Failed", 2), ("c", "Skipped", 3), ("a", "Completed", 1), ("d", "NotStarted", 4)]
    {
        let status = json!({ "state": state, "startTime": format!("2026-06-0{day}T00:00:00Z") });
        let stage = json!({ "groups": [{ "members": [{ "clusterResourceId": "/Aks", "status": status }] }] });
        history.add(&json!({ "id": id, "properties": { "status": { "stages": [stage] } } }));
    }
    assert_eq!(history.last_upgrade("/aKS").map(|last| last.run_id.as_str()), Some("b"));
}

#[test]
fn a_member_name_never_changes() {
    let id = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/Prod_1";
    assert_eq!(member_name(id), "prod-1-0a909213a8");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn hops_climb_to_the_target_by_upgrades_on_offer(
        patches in prop::collection::btree_set((30..36_u64, 0..3_u64), 1..14),
        from: prop::sample::Index,
        target in r"1\.3[0-6](\.[0-2])?",
        community in 30..34_u64,
        plan in prop_oneof![Just(Community), Just(LongTerm)],
    ) {
        let patches: Vec<_> = patches.into_iter().collect();
        let (region, target) = (region(&patches, community), parse(&target));
        let (minor, patch) = from.get(&patches);
        let mut at = parse(&format!("1.{minor}.{patch}"));
        let start = cluster(&at.to_string(), plan);
        // Without long-term support, a cluster that is out of support goes to the oldest that is
        // not.
        let supported = patches.iter().map(|it| it.0).find(|it| *it >= community).unwrap_or(37);
        let oldest = parse(&format!("1.{supported}"));
        let between = (supported.max(*minor)..37).map(|minor| parse(&format!("1.{minor}")));
        let has_gap = between.filter(|it| *it < target).any(|it| region.newest(it).is_none());
        let is_reachable = region.newest(target).is_some()
            && (plan == LongTerm || (!has_gap && target.without_patch() >= oldest));

        match route(&start, &region, target) {
            Route::Hops(hops) => {
                prop_assert!(start.is_behind(target) && is_reachable);
                prop_assert!(plan == Community || hops.len() == 1);
                for (position, hop) in hops.iter().enumerate() {
                    // Asking again on the way gives the rest of the same route.
                    let rest = route(&cluster(&at.to_string(), plan), &region, target);
                    prop_assert_eq!(rest, Route::Hops(hops[position..].to_vec()));
                    let next = hop.lands_on.version;
                    prop_assert_eq!(Some(next), region.newest(hop.target));
                    prop_assert!(at < next);
                    let allowed = oldest..=oldest.max(at.next_minor());
                    prop_assert!(plan == LongTerm || allowed.contains(&next.without_patch()));
                    at = next;
                }
                prop_assert_eq!(hops.last().map(|hop| hop.target), Some(target));
            }
            Route::NotOffered(_) => prop_assert!(start.is_behind(target) && !is_reachable),
            Route::AtTarget => prop_assert!(target.includes(at)),
            Route::Ahead => prop_assert!(at > target && !target.includes(at)),
            other => prop_assert!(false, "{:?}", other),
        }
    }

    #[test]
    fn a_member_name_is_valid_and_belongs_to_one_cluster(name in "[a-zA-Z0-9_.é-]{1,63}") {
        let [own, namesake] = ["a", "b"].map(|group| member_name(&format!("/{group}/{name}")));
        let rule = regex_lite::Regex::new("^[a-z0-9]([-a-z0-9]{0,48}[a-z0-9])?$").unwrap();
        prop_assert!(rule.is_match(&own), "{}", own);
        prop_assert_eq!(&own, &member_name(&format!("/A/{}", name.to_uppercase())));
        prop_assert_ne!(own, namesake);
    }
}
