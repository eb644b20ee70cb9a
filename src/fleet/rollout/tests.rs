use proptest::prelude::*;
use proptest::strategy::Strategy;

use super::*;
use crate::fleet::Labels;
use crate::fleet::testing::{member, pairs, seeded};

const REGION: &str = "fleet.azure.com/location";

fn grouped(name: &str, group: &str, labels: &str) -> Member {
    Member { group: Some(group.into()), ..member(name, labels) }
}

/// An empty `limit` or `selector` is one that is left out.
fn group(name: &str, limit: &str, selector: &str) -> Group {
    let (max_concurrency, member_selector) =
        (Limit::concurrency(limit).ok(), selector.parse().ok());
    Group { name: name.into(), max_concurrency, member_selector, ..Group::default() }
}

fn stage(own: Group, groups: &[Group]) -> Stage {
    Stage { own, groups: groups.to_vec(), ..Stage::default() }
}

/// A line for each group: `stage*concurrency/group*concurrency: members`.
fn outline(plan: &Plan) -> Vec<String> {
    let shown = |limit: Option<u64>| limit.map_or("?".to_owned(), |limit| limit.to_string());
    let groups = plan.stages.iter().flat_map(|s| s.groups.iter().map(move |g| (s, g)));
    let line = |(s, g): (&PlannedStage, &PlannedGroup)| {
        let (outer, inner) = (shown(s.max_concurrency), shown(g.max_concurrency));
        format!("{}*{outer}/{}*{inner}: {}", s.name, g.name, g.members.join(" "))
    };
    groups.map(line).collect()
}

#[test]
fn no_stages_means_everyone_one_by_one() {
    let plan = plan(&[member("b", ""), grouped("a", "x", "")], &[]);
    assert_eq!(outline(&plan), ["default*50/default*1: a b"]);
    assert!(plan.unassigned_members.is_empty());
}

#[test]
fn a_misspelt_group_is_empty_and_leaves_its_members_out() {
    let members = [grouped("a", "canary", ""), grouped("b", "prod", ""), member("c", "")];
    let groups = [group("canery", "100%", ""), group("prod", "50%", "")];
    let plan = plan(&members, &[stage(group("s", "7", ""), &groups)]);
    assert_eq!(outline(&plan), ["s*7/canery*1: ", "s*7/prod*1: b"]);
    assert_eq!(plan.unassigned_members, ["a", "c"]);
    let nearest = Some("canary".into());
    assert_eq!(
        plan.empty_groups,
        [EmptyGroup { stage: "s".into(), name: "canery".into(), nearest }]
    );
}

#[test]
fn the_search_for_typos_does_not_grow_with_the_groups() {
    let members: Vec<_> =
        (0..50).map(|n| grouped(&format!("m{n}"), &format!("store-{n}"), "")).collect();
    let groups: Vec<_> = (0..50).map(|n| group(&format!("stare-{n}"), "", "")).collect();
    let empty = plan(&members, &[stage(group("s", "", ""), &groups)]).empty_groups;
    assert_eq!(
        (empty.len(), empty.iter().filter(|it| it.nearest.is_some()).count()),
        (50, MOST_HINTS)
    );
}

#[test]
fn selectors_narrow_a_stage_and_override_a_groups_name() {
    let members = [
        grouped("a", "x", "env=dev"),
        grouped("b", "x", "env=prod"),
        grouped("c", "y", "env=prod"),
    ];
    let stages = [
        stage(group("implicit", "", "env=dev"), &[]),
        stage(group("narrow", "", "env=prod"), &[group("x", "", "")]),
        stage(group("last", "50%", ""), &[group("y", "9", "env=prod")]),
    ];
    let plan = plan(&members, &stages);
    assert_eq!(
        outline(&plan),
        ["implicit*50/implicit*50: a", "narrow*50/x*1: b", "last*1/y*1: b c"]
    );
    assert_eq!(plan.duplicate_members, [("b".into(), vec!["x".into(), "y".into()])].into());
}

#[test]
fn unknown_service_labels_are_not_guessed() {
    let members = [member("a", "env=prod"), member("b", "env=prod"), member("c", "env=dev")];
    let west = group("west", "100%", &format!("env=prod,{REGION}=westus"));
    let plan = plan(&members, &[stage(group("s", "", ""), &[west])]);
    assert_eq!(outline(&plan), ["s*50/west*?: "]);
    assert_eq!(Vec::from_iter(plan.undetermined.keys()), ["a", "b"]);
    assert_eq!(plan.unassigned_members, ["c"]);
    assert_eq!(plan.empty_groups, []);
}

fn any_stages() -> impl Strategy<Value = Vec<Stage>> {
    let settings = || {
        let selector = format!("|env=[xy]|{REGION}!?=[xy]|env=x,{REGION}=y");
        ("[gh]", "|2|50%|100%", prop::string::string_regex(&selector).unwrap())
            .prop_map(|(name, limit, selector)| group(&name, &limit, &selector))
    };
    let stages = (settings(), prop::collection::vec(settings(), 0..3));
    prop::collection::vec(stages.prop_map(|(settings, groups)| stage(settings, &groups)), 0..3)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_said_without_the_services_labels_stays_true_with_them(
        facts in prop::collection::vec(("[gh]", "env=[xy]", "[xy]"), 0..6),
        stages in any_stages(),
    ) {
        let (mut partial, mut complete) = (Vec::new(), Vec::new());
        for (index, (group, label, region)) in facts.iter().enumerate() {
            let member = grouped(&format!("m{index}"), group, label);
            let labels = Labels::complete(pairs(&format!("{label},{REGION}={region}")));
            complete.push(Member { labels, ..member.clone() });
            partial.push(member);
        }
        let (early, late) = (plan(&partial, &stages), plan(&complete, &stages));
        prop_assert!(late.undetermined.is_empty());

        let settled = |names: &[String]| -> Vec<String> {
            names.iter().filter(|name| !early.undetermined.contains_key(*name)).cloned().collect()
        };
        prop_assert_eq!(&early.unassigned_members, &settled(&late.unassigned_members));
        let mut placed = BTreeSet::new();
        for (before, after) in early.stages.iter().zip(&late.stages) {
            prop_assert_eq!(before.max_concurrency.or(after.max_concurrency), after.max_concurrency);
            for (before, after) in before.groups.iter().zip(&after.groups) {
                prop_assert_eq!(before.max_concurrency.or(after.max_concurrency), after.max_concurrency);
                prop_assert_eq!(settled(&before.members), settled(&after.members));
                placed.extend(&after.members);
            }
        }
        prop_assert_eq!(placed.len() + late.unassigned_members.len(), facts.len());

        complete.reverse();
        prop_assert_eq!(plan(&complete, &stages), late);
    }
}
