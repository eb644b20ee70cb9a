//! What a plan says. `model-test` checks what the engine does.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::fleet::Member;
use crate::fleet::cluster::{Cluster, ClusterId, Offer, Power, Region};
use crate::fleet::rollout::Strategy;
use crate::fleet::run::{Run, RunSummary, Skip, SkipKind};
use crate::fleet::testing::member;
use crate::fleet::upgrade::Request;

/// Each member has a name, a group and a minor version. One named `off` is stopped.
fn snapshot(members: &[(&str, &str, u8)]) -> Snapshot {
    let stages = json!({ "stages": [
        { "name": "a", "groups": [{ "name": "x" }], "afterStageWaitInSeconds": 1000 },
        { "name": "b", "groups": [{ "name": "y", "maxConcurrency": "2" }] },
    ] });
    let strategy: Strategy = serde_json::from_value(stages).unwrap();
    let region = [32, 33, 34].map(|minor| {
        let patch = json!({ "upgrades": [format!("1.{}.0", minor + 1)] });
        json!({ "version": format!("1.{minor}"), "patchVersions": { format!("1.{minor}.0"): patch } })
    });
    let region = Region::from_arm(&region).unwrap();
    let mut fleet = Fleet { strategy: Some(strategy), ..Fleet::default() };
    for (name, group, minor) in members {
        let cluster = Cluster {
            version: format!("1.{minor}.0").parse().ok(),
            power: (*name == "off").then_some(Power::Stopped),
            ..Cluster::default()
        };
        let upgrades =
            region.settled_upgrades(&cluster, "1.34".parse().unwrap()).unwrap_or_default();
        let offer = Some(Offer { upgrades: Ok(upgrades), region: Ok(region.clone().into()) });
        let found = MemberCluster {
            id: ClusterId::new(name),
            read: ClusterRead::Found(cluster.into()),
            offer,
            obstacle: None,
        };
        fleet.clusters.insert((*name).into(), found);
        fleet.members.push(Member { group: Some((*group).into()), ..member(name, "") });
    }
    let mut snapshot = Snapshot::default();
    snapshot.renew(fleet);
    snapshot
}

fn config() -> Config {
    let request = Request { version: "1.34".parse().ok(), revision: None, ..Request::default() };
    Config { name: "main".into(), request: Some(request), skips_blocked: true, ..Config::default() }
}

fn contract(config: &Config, snapshot: &Snapshot) -> Result<Contract, Refusal> {
    plan(config, None, snapshot, Timestamp::UNIX_EPOCH).map(|plan| plan.contract)
}

#[test]
fn each_member_is_upgraded_skipped_or_left_out_of_the_plan() {
    let members = [
        ("done", "y", 34),
        ("early", "y", 35),
        ("far", "y", 32),
        ("half", "y", 32),
        ("off", "y", 32),
        ("spared", "y", 32),
        ("stray", "z", 32),
    ];
    let skip = |target, name| Block::skip(0, target, Skip::new(SkipKind::Member, name));
    let config = Config { skips: vec![skip("1.33", "spared"), skip("1.34", "half")], ..config() };
    let expected = json!({
        "early": "skipped: already at 1.35.0",
        "far": "1.32.0 -> 1.33 -> 1.34, stage b",
        "half": "1.32.0 -> 1.33, stage b",
        "off": "skipped: stopped",
        "spared": "skipped: by a skip block",
        "stray": "skipped: in no stage",
    });
    assert_eq!(json!(contract(&config, &snapshot(&members)).unwrap().changes()), expected);

    let strict = Config { skips_blocked: false, ..config.clone() };
    let refusal = contract(&strict, &snapshot(&members));
    assert!(matches!(refusal, Err(Refusal::Blocked(_, names)) if names.keys().eq(["off"])));
    assert!(matches!(contract(&config, &snapshot(&members[..2])), Err(Refusal::Downgrade(_))));
}

#[test]
fn a_saved_plan_is_refused_once_its_stages_have_changed() {
    let mut snapshot = snapshot(&[("m", "x", 33), ("n", "y", 33)]);
    snapshot.baseline = snapshot.fleet.as_ref().map(Fleet::baseline);
    assert!(contract(&config(), &snapshot).is_ok());
    snapshot.fleet.as_mut().unwrap().strategy.as_mut().unwrap().stages.reverse();
    assert!(matches!(contract(&config(), &snapshot), Err(Refusal::StagesMoved(_))));
}

#[test]
fn the_estimate_counts_waves_and_the_waits_of_stages_with_work() {
    let mut snapshot = snapshot(&[("m", "x", 33), ("n", "y", 32), ("o", "y", 33), ("p", "y", 33)]);
    let contract = contract(&config(), &snapshot).unwrap();
    assert_eq!(contract.estimate(&config(), &snapshot, Timestamp::UNIX_EPOCH), None);
    let mut earlier = RunSummary::new("earlier", &Run::default());
    earlier.upgraded = (3, Duration::from_secs(30));
    snapshot.runs.push(earlier);
    assert_eq!(
        contract.estimate(&config(), &snapshot, Timestamp::UNIX_EPOCH),
        Some(Duration::from_secs(10 + (10 + 1000) + 20))
    );
}

#[test]
fn a_contract_of_a_later_format_is_not_read() {
    let contract = contract(&config(), &snapshot(&[("m", "x", 32)])).unwrap();
    let mut stored = json!(contract);
    assert_eq!(serde_json::from_value::<Contract>(stored.clone()).unwrap(), contract);
    stored["format"] = json!("2");
    assert!(serde_json::from_value::<Contract>(stored).is_err());
}
