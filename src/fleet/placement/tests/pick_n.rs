use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::fleet::health::Eligibility;
use crate::fleet::placement::*;
use crate::fleet::testing::{member, pairs, seeded};
use crate::fleet::{Labels, Member};

fn pick(number_of_clusters: usize) -> Placement {
    Placement { placement_type: PlacementType::PickN, number_of_clusters, ..Placement::default() }
}

fn labelled(labels: &str) -> Term {
    Term { match_labels: pairs(labels), ..Term::default() }
}

fn preferring(weight: i64, labels: &str, placement: Placement) -> Placement {
    let preference = Preference { weight, term: labelled(labels), property_sorter: None };
    Placement { preferences: vec![preference], ..placement }
}

fn sorted_by_cpu(weight: i64, sort_order: SortOrder, placement: Placement) -> Placement {
    let property_sorter = Some(PropertySorter { name: "cpu".into(), sort_order });
    let preference = Preference { weight, property_sorter, ..Preference::default() };
    Placement { preferences: vec![preference], ..placement }
}

fn over_zones(when_unsatisfiable: WhenUnsatisfiable, placement: Placement) -> Placement {
    let spread = TopologySpread { topology_key: "zone".into(), max_skew: 1, when_unsatisfiable };
    Placement { topology_spreads: vec![spread], ..placement }
}

/// Members `a`, `b` and so on, with these labels.
fn fleet(labels: &[&str]) -> Vec<Member> {
    labels.iter().zip('a'..).map(|(labels, name)| member(&name.to_string(), labels)).collect()
}

fn with_cpu(name: &str, properties: &str) -> Member {
    Member { properties: Some(pairs(properties)), ..member(name, "") }
}

fn edit(members: &[Member], before: &Placement, picks: &Picks, after: &Placement) -> Vec<String> {
    reschedule(members, after, None, Some((before, picks))).selected
}

#[test]
fn preferences_rank_first_and_then_the_last_names() {
    let members = fleet(&["tier=gold", "", "", "tier=lead"]);
    assert_eq!(select(&members, &pick(2)).selected, ["c", "d"]);
    assert_eq!(select(&members, &preferring(1, "tier=gold", pick(2))).selected, ["a", "d"]);
    let selection = select(&members, &preferring(-1, "tier=lead", pick(2)));
    assert_eq!(selection.selected, ["b", "c"]);
    assert_eq!(selection.rejected["d"], "number_of_clusters is 2, and others rank higher");
}

#[test]
fn a_sorter_scales_between_the_extremes_of_all_members() {
    let leaving = Member { eligibility: Some(Eligibility::Leaving), ..with_cpu("z", "cpu=8") };
    let members = [with_cpu("a", "cpu=0"), with_cpu("b", "cpu=1000m"), with_cpu("c", ""), leaving];
    let scores = |members: &[Member], weight, order| -> Vec<_> {
        let selection = select(members, &sorted_by_cpu(weight, order, pick(9)));
        selection.scores.values().map(|score| score.affinity).collect()
    };
    assert_eq!(scores(&members, 100, SortOrder::Descending), [0, 13, 0]);
    assert_eq!(scores(&members, -100, SortOrder::Ascending), [-100, -88, 0]);
    assert_eq!(scores(&members[1..3], 100, SortOrder::Ascending), [0, 0]);
}

#[test]
fn a_zone_that_cannot_be_picked_still_limits_the_spread() {
    let members = fleet(&["zone=1,env=prod", "zone=1,env=prod", "zone=2"]);
    let prod = Placement { cluster_selectors: vec![labelled("env=prod")], ..pick(2) };
    let strict = select(&members, &over_zones(WhenUnsatisfiable::DoNotSchedule, prod.clone()));
    assert_eq!(strict.selected, ["b"]);
    assert!(strict.rejected["a"].contains(r#"spread over "zone" past max_skew = 1"#));
    assert_eq!(Vec::from_iter(strict.passed_over), ["a"]);
    let lenient = select(&members, &over_zones(WhenUnsatisfiable::ScheduleAnyway, prod));
    assert_eq!(lenient.scores["a"].topology_spread, -1000);
}

#[test]
fn a_member_outside_a_single_domain_ranks_above_it() {
    let placement = over_zones(WhenUnsatisfiable::DoNotSchedule, pick(2));
    assert_eq!(select(&fleet(&["", "zone=1", "zone=1"]), &placement).selected, ["a", "c"]);
}

#[test]
fn a_new_number_keeps_the_picks_and_their_old_scores() {
    let gold = |number| preferring(10, "tier=gold", pick(number));
    let picks = select(&fleet(&["tier=gold", "", ""]), &gold(2)).scores;
    let mut members = fleet(&["", "tier=gold", "", ""]);
    assert_eq!(edit(&members, &gold(2), &picks, &gold(1)), ["a"]);
    assert_eq!(edit(&members, &gold(2), &picks, &gold(3)), ["a", "b", "c"]);

    members[0].eligibility = Some(Eligibility::Ineligible("it is unwell".into()));
    members[2].eligibility = Some(Eligibility::Leaving);
    assert_eq!(edit(&members, &gold(2), &picks, &gold(2)), ["a", "b"]);
}

#[test]
fn earlier_picks_win_ties_but_under_a_spread_only_the_first() {
    let members = fleet(&["zone=1", "zone=2", "zone=1", "zone=2"]);
    let picks = ["a", "b"].map(|name| (name.to_owned(), Score::default())).into();
    let after_edit = |after| edit(&members, &pick(2), &picks, &after);
    assert_eq!(after_edit(preferring(1, "tier=gold", pick(2))), ["a", "b"]);
    assert_eq!(after_edit(over_zones(WhenUnsatisfiable::DoNotSchedule, pick(2))), ["b", "c"]);
}

#[test]
fn a_namespaced_placement_passes_over_a_member_known_to_lack_its_namespace() {
    let mut members = fleet(&["", "", ""]);
    members[0].namespaces = Some(["shop".to_owned()].into());
    members[1].namespaces = Some([].into());
    let selection = reschedule(&members, &Placement::default(), Some("shop"), None);
    assert_eq!(selection.selected, ["a", "c"]);
    assert_eq!(selection.rejected["b"], r#"it has no namespace "shop""#);
}

#[test]
fn a_missing_fact_leaves_every_rank_open_unless_all_fit() {
    let members = [with_cpu("a", "cpu=1"), member("b", "")];
    let by_cpu = |number| select(&members, &sorted_by_cpu(1, SortOrder::Ascending, pick(number)));
    assert!(by_cpu(1).selected.is_empty());
    assert!(by_cpu(1).undetermined["a"].contains(r#"for "b", its property "cpu" was not given"#));
    assert_eq!(by_cpu(2).selected, ["a", "b"]);
}

/// A member's zone, whether it is preferred, and whether it can be picked.
type Facts = (Option<u8>, bool, bool);

/// The rules as they are written, with every count made afresh for each pick.
fn plain_picks(facts: &[Facts], wanted: usize, is_strict: bool) -> Vec<usize> {
    let skew = |picks: &[usize]| {
        let mut counts: BTreeMap<_, i64> = facts.iter().filter_map(|it| Some((it.0?, 0))).collect();
        picks
            .iter()
            .filter_map(|at| facts[*at].0)
            .for_each(|zone| *counts.get_mut(&zone).unwrap() += 1);
        counts.values().max().unwrap() - counts.values().min().unwrap()
    };
    let mut picks = Vec::new();
    while picks.len() < wanted {
        let open = (0..facts.len()).filter(|at| facts[*at].2 && !picks.contains(at));
        let ranks = open.filter_map(|at| {
            let after = skew(&[&picks[..], &[at]].concat());
            let spread = match facts[at].0 {
                None => 0,
                Some(_) if after <= 1 => skew(&picks) - after,
                Some(_) => (!is_strict).then_some(-1000)?,
            };
            Some((spread, facts[at].1, at))
        });
        let Some((.., best)) = ranks.max() else { break };
        picks.push(best);
    }
    picks.sort();
    picks
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn picks_agree_with_the_rules_applied_plainly(
        others in prop::collection::vec(
            (prop::option::weighted(0.9, 0..4_u8), any::<bool>(), prop::bool::weighted(0.8)),
            0..12,
        ),
        wanted in 0..10_usize,
        is_strict: bool,
    ) {
        let facts = [vec![(Some(0), false, true), (Some(1), true, true)], others].concat();
        let describe = |(at, (zone, gold, usable)): (usize, &Facts)| {
            let zone = zone.map(|zone| format!("zone={zone}")).unwrap_or_default();
            let labels = Labels::complete(pairs(&format!("{zone},gold={gold},usable={usable}")));
            Member { labels, ..member(&format!("{at:02}"), "") }
        };
        let members: Vec<_> = facts.iter().enumerate().map(describe).rev().collect();
        let when = [WhenUnsatisfiable::ScheduleAnyway, WhenUnsatisfiable::DoNotSchedule];
        let usable = Placement { cluster_selectors: vec![labelled("usable=true")], ..pick(wanted) };
        let placement = over_zones(when[usize::from(is_strict)], preferring(9, "gold=true", usable));

        let Selection { selected, rejected, .. } = select(&members, &placement);
        prop_assert_eq!(selected.len() + rejected.len(), members.len());
        let picks: Vec<usize> = selected.iter().map(|name| name.parse().unwrap()).collect();
        prop_assert_eq!(picks, plain_picks(&facts, wanted, is_strict));
    }
}
