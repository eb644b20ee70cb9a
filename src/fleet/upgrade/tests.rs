use proptest::prelude::*;

use super::report::{Gate, Member, Progress, Report};
use super::*;
use crate::fleet::Version;
use crate::fleet::rollout::{Position, Timing};
use crate::fleet::testing::seeded;

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

fn request(version: &str, revision: &str) -> Request {
    let revision = Some(revision.to_owned()).filter(|it| !it.is_empty());
    Request { version: version.parse().ok(), revision, ..Request::default() }
}

#[test]
fn the_names_of_runs_never_change() {
    let name = |request: Request, hop: &str, serial| {
        RunName::new("main", &request, hop.parse().ok(), serial).to_string()
    };
    assert_eq!(name(request("1.34", "2026-12"), "1.33", 0), "main-1-33-2026-12-0d617a5a");
    assert_eq!(name(request("1.34", "2026-12"), "1.33", 2), "main-1-33-2026-12-0d617a5a-2");
    assert_eq!(name(request("", "Week 7!"), "", 0), "main-week-7-0d6dea85");
    // Last month's last run is not this month's first hop.
    assert_ne!(name(request("1.33", ""), "1.33", 0), name(request("1.34", ""), "1.33", 0));
    assert_eq!(request("1.34", "W1"), request("v1.34", "w1"));
    assert_eq!(clean_target(" v1.34 / W1"), "1.34/w1");
}

fn report(text: &str) -> Report {
    let gate = || Gate {
        position: Position { stage: "prod".into(), group: None, timing: Timing::Before },
        display_name: Some(text.to_owned()),
        kind: "Approval".into(),
    };
    let skipped = format!("skipped: {text}");
    let changes = [
        ("a", "1.33.2 -> 1.34, stage canary"),
        ("b", "1.33.2 -> 1.34, stage prod"),
        ("c", &skipped),
    ];
    let progress = Progress {
        state: "Waiting".into(),
        waiting_for: Some(format!("It waits for {text}.")),
        pending_gates: vec![gate()],
        behind: ["b", "c", "late"].map(str::to_owned).into(),
        members: [
            ("a", Some("canary"), MemberState::Completed),
            ("b", Some("prod"), MemberState::Pending),
            ("c", None, MemberState::Skipped),
            ("d", Some("prod"), MemberState::Failed),
        ]
        .map(|(name, stage, state)| {
            (name.into(), Member { stage: stage.map(Into::into), state, reason: Some(text.into()) })
        })
        .into(),
        estimated_end: Some("2027-01-01T00:00:00Z".into()),
        health: vec![["before prod", "Unknown", text].map(Into::into)],
        approvals: vec![["1.33", "before prod", "noon", text].map(Into::into)],
    };
    Report {
        is_release: false,
        name: "main".into(),
        targets: vec![format!("1.34/{text}")],
        changes: changes.map(|(name, line)| (name.to_owned(), line.to_owned())).into(),
        stages: vec![("canary".into(), 1), ("prod".into(), 2)],
        gates: vec![gate()],
        progress: Some(progress),
    }
}

#[test]
fn the_report_has_counts_members_and_a_chart() {
    let expected = r#"## Upgrade main: Waiting

Its runs, in turn: 1.34/a\|"b".

It waits for a\|"b".

It should end at about 2027-01-01T00:00:00Z, plus any wait for a person or a window.

| Stage | Clusters | Progress |
| --- | --- | --- |
| canary | 1 | 1 upgraded |
| prod | 2 | 0 upgraded, 1 failed |

| Health check | Verdict | Detail |
| --- | --- | --- |
| before prod | Unknown | a\|"b" |

| Target | Gate passed | When | Opened by |
| --- | --- | --- | --- |
| 1.33 | before prod | noon | a\|"b" |

| Needs attention | Why |
| --- | --- |
| d | failed: a\|"b" |
| c | skipped: a\|"b" |
| late | left behind |

```mermaid
flowchart LR
  n0["canary<br>1 cluster"]
  n0 --> n1{{"a#124;#34;b#34;<br><b>waiting</b>"}}
  n1 --> n2["prod<br>2 clusters"]
```
"#;
    assert_eq!(report(r#"a|"b""#).markdown(), expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_name_and_revision_give_valid_names_that_differ_by_hop(
        name in "[a-z]([a-z-]{0,48}[a-z])?",
        revision in "\\PC{0,60}",
        serial in 0..1000_u32,
    ) {
        let request = request("1.34.12", &revision);
        let [first, last] = ["1.33", "1.34.12"].map(|hop| RunName::new(&name, &request, Some(version(hop)), serial));
        let valid = regex_lite::Regex::new("^[a-z0-9][-a-z0-9]{0,48}[a-z0-9]$").unwrap();
        prop_assert!(valid.is_match(&first.to_string()) && valid.is_match(&last.to_string()) && first != last);
        prop_assert!(first.has_request_of(&last) && last.spells(&request.last_target()));
        prop_assert_eq!(RunName::parse(&name, &last.to_string()), Some(last));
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
