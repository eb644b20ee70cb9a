use std::collections::BTreeMap;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use super::report::{Gate, Progress, Report};
use super::*;
use crate::fleet::rollout::{self, Place, Position, Timing};
use crate::fleet::run::{Skip, SkipKind};
use crate::fleet::testing::{member, seeded};
use crate::fleet::{Member, Version};

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

fn request(version: &str, revision: &str) -> Request {
    let revision = Some(revision.to_owned()).filter(|it| !it.is_empty());
    Request { version: version.parse().ok(), revision, control_plane_only: false }
}

fn changes(lines: &[(&str, &str)]) -> Changes {
    lines.iter().map(|(name, line)| ((*name).to_owned(), line.parse().unwrap())).collect()
}

#[test]
fn the_names_of_runs_never_change() {
    let hop = Some(version("1.33"));
    assert_eq!(request("1.34", "2026-12").run_name("main", hop), "main-1-33-2026-12-0d617a5a");
    assert_eq!(request("", "Week 7!").run_name("main", None), "main-week-7-0d6dea85");
    // Last month's last run is not this month's first hop.
    assert_ne!(
        request("1.33", "").run_name("main", hop),
        request("1.34", "").run_name("main", hop)
    );
    assert_eq!(request("1.34", "W1"), request("v1.34", "w1"));
    assert_eq!(clean_target(" v1.34 / W1"), "1.34/w1");
}

#[test]
fn each_member_is_upgraded_skipped_or_left_out_of_the_plan() {
    let behind =
        Need::Upgrade { from: version("1.32.5"), hops: vec![version("1.33"), version("1.34")] };
    let candidates = [
        ("done", Need::Nothing, Some(Blocker::Stopped)),
        ("early", Need::Ahead(version("1.35.0")), None),
        ("far", behind.clone(), None),
        ("half", behind.clone(), None),
        ("off", behind.clone(), Some(Blocker::Stopped)),
        ("spared", behind.clone(), Some(Blocker::Stopped)),
        ("stray", behind, Some(Blocker::Busy)),
    ]
    .map(|(name, need, blocker)| Candidate { name: name.into(), need, blocker });
    let place = || vec![Place { stage: "prod".into(), group: None }];
    let places: BTreeMap<_, _> =
        candidates[..6].iter().map(|it| (it.name.clone(), place())).collect();
    let skips = |hop: Option<Version>| {
        let name = if hop == Some(version("1.33")) { "spared" } else { "half" };
        vec![Skip { kind: SkipKind::Member, name: name.into() }]
    };
    let propose =
        |candidates| Proposal::new(candidates, Some(&places), Some(version("1.34")), skips);
    let proposal = propose(&candidates);
    let expected = changes(&[
        ("early", "skipped: already at 1.35.0"),
        ("far", "1.32.5 -> 1.33 -> 1.34, stage prod"),
        ("half", "1.32.5 -> 1.33, stage prod"),
        ("off", "skipped: stopped"),
        ("spared", "skipped: by a skip block"),
        ("stray", "skipped: in no stage"),
    ]);
    assert_eq!(proposal.changes, expected);
    assert_eq!(
        (Vec::from_iter(proposal.blocked.keys()), proposal.downgrades.len()),
        (vec![&"off".to_owned()], 0)
    );
    assert_eq!(propose(&candidates[..2]).downgrades["early"], "runs 1.35.0");
}

#[test]
fn the_estimate_counts_waves_and_the_waits_of_stages_with_work() {
    let stages = json!([
        { "name": "a", "groups": [{ "name": "x" }], "afterStageWaitInSeconds": 1000 },
        { "name": "b", "groups": [{ "name": "y", "maxConcurrency": "2" }] },
    ]);
    let strategy =
        rollout::Strategy::from_arm(&json!({ "properties": { "strategy": { "stages": stages } } }));
    let members = [("m", "x"), ("n", "y"), ("o", "y"), ("p", "y")]
        .map(|(name, group)| Member { group: Some(group.into()), ..member(name, "") });
    let (near, far) = ("1.33.0 -> 1.34, stage b", "1.32.0 -> 1.33 -> 1.34, stage b");
    let changes =
        changes(&[("m", "1.33.0 -> 1.34, stage a"), ("n", far), ("o", near), ("p", near)]);
    let time = estimate(&strategy.unwrap(), &members, &changes, Duration::from_secs(10));
    assert_eq!(time.as_secs(), 10 + (10 + 1000) + 20);
}

fn report(text: &str) -> Report {
    let gate = || Gate {
        position: Position { stage: "prod".into(), group: None, timing: Timing::Before },
        display_name: Some(text.to_owned()),
        kind: "Approval".into(),
    };
    let mut changes =
        changes(&[("a", "1.33.2 -> 1.34, stage canary"), ("b", "1.33.2 -> 1.34, stage prod")]);
    changes.insert("c".into(), Change::Skipped(text.to_owned()));
    let progress = Progress {
        state: "Waiting".into(),
        waiting_for: Some(format!("It waits for {text}.")),
        pending_gates: vec![gate()],
        behind: ["b", "c", "late"].map(str::to_owned).into(),
        ..Progress::default()
    };
    Report {
        name: "main".into(),
        targets: vec![format!("1.34/{text}")],
        changes,
        stages: vec!["canary".into(), "prod".into()],
        gates: vec![gate()],
        progress: Some(progress),
    }
}

#[test]
fn the_report_has_counts_members_and_a_chart() {
    let expected = r#"## Upgrade main: Waiting

Its runs, in turn: 1.34/a\|"b".

It waits for a\|"b".

| Stage | Clusters | Behind | Failed |
| --- | --- | --- | --- |
| canary | 1 | 0 | 0 |
| prod | 1 | 1 | 0 |

| Needs attention | Why |
| --- | --- |
| c | skipped: a\|"b" |
| late | left behind |

```mermaid
flowchart LR
  n0["canary<br>1 cluster"]
  n0 --> n1{{"a#124;#34;b#34;<br><b>waiting</b>"}}
  n1 --> n2["prod<br>1 cluster"]
```
"#;
    assert_eq!(report(r#"a|"b""#).markdown(), expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_line_reads_back_as_its_change(minors in vec(20..40_u8, 0..4), stage in proptest::option::of("[a-z-]{1,9}")) {
        let hops = minors.iter().map(|minor| version(&format!("1.{minor}"))).collect();
        let change = Change::Upgrade { from: version("1.19.3"), hops, stage };
        prop_assert_eq!(change.to_string().parse(), Ok(change));
    }

    #[test]
    fn any_name_and_revision_give_valid_names_that_differ_by_hop(
        name in "[a-z]([a-z-]{0,48}[a-z])?",
        revision in "\\PC{0,60}",
    ) {
        let request = request("1.34.12", &revision);
        let [first, last] = ["1.33", "1.34.12"].map(|hop| request.run_name(&name, Some(version(hop))));
        let valid = regex_lite::Regex::new("^[a-z0-9][-a-z0-9]{0,48}[a-z0-9]$").unwrap();
        prop_assert!(valid.is_match(&first) && valid.is_match(&last) && first != last);
        prop_assert!(Request::spelled_target(&name, &last).is_some_and(|it| it.starts_with("1-34-12")));
    }

    #[test]
    fn no_text_changes_the_shape_of_a_report(text in "[ -~\n\r]{0,30}") {
        let markdown = report(&text).markdown();
        let plain = report("x").markdown();
        let (prose, chart) = markdown.split_once("\n```mermaid").unwrap();
        let unescaped = prose.replace("\\\\", "").replace("\\|", "").replace("\\<", "").replace("\\`", "");
        prop_assert_eq!(markdown.lines().count(), plain.lines().count());
        prop_assert_eq!(unescaped.matches(['|', '<', '`']).count(), plain.matches('|').count());
        prop_assert_eq!(chart.matches(['"', '`']).count(), 9);
    }
}
