//! The tests that a member must pass before it can be picked.

use std::collections::HashSet;

use super::{LabelOperator, Placement, PropertyExpression, Term};
use crate::fleet::keyword::Keyword;
use crate::fleet::labels::Lookup;
use crate::fleet::spelling::excerpt;
use crate::fleet::{Member, Quantity};

/// A reason is given for each member, so it counts a longer list of values and does not quote it.
const MOST_QUOTED_VALUES: usize = 4;

/// The outcome of a test. Reasons are clauses, such as "it has no label ...".
pub(super) enum Verdict {
    Holds,
    Fails(String),
    Unknown(String),
}

impl Verdict {
    /// The first failure, or else the first unknown.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut verdict = Self::Holds;
        for part in parts {
            match (&verdict, &part) {
                (_, Self::Fails(_)) => return part,
                (Self::Holds, Self::Unknown(_)) => verdict = part,
                _ => {}
            }
        }
        verdict
    }
}

/// The members that are known to pass one of `terms`, whatever their health and taints.
pub fn matching<'a>(members: &'a [Member], terms: &[Term]) -> Vec<&'a Member> {
    let terms: Vec<_> = terms.iter().map(Matcher::new).collect();
    members.iter().filter(|member| matches!(Matcher::any(&terms, member), Verdict::Holds)).collect()
}

/// A term, prepared for testing many members.
pub(super) struct Matcher<'a> {
    labels: Vec<LabelTest<'a>>,
    properties: &'a [PropertyExpression],
}

struct LabelTest<'a> {
    key: &'a str,
    operator: LabelOperator,
    values: &'a [String],
    lookup: HashSet<&'a str>,
}

impl<'a> Matcher<'a> {
    pub fn new(term: &'a Term) -> Self {
        let test = |key: &'a str, operator, values: &'a [String]| {
            let lookup = values.iter().map(String::as_str).collect();
            LabelTest { key, operator, values, lookup }
        };
        let exact = (term.match_labels.iter())
            .map(|(key, value)| test(key, LabelOperator::In, std::slice::from_ref(value)));
        let others = term.label_expressions.iter().map(|it| test(&it.key, it.operator, &it.values));
        Self { labels: exact.chain(others).collect(), properties: &term.property_expressions }
    }

    pub fn test(&self, member: &Member) -> Verdict {
        let labels = self.labels.iter().map(|label| label.test(member));
        Verdict::all(labels.chain(self.properties.iter().map(|it| test_property(member, it))))
    }

    /// Whether the member passes one of `terms`. With no terms, every member does.
    pub fn any(terms: &[Self], member: &Member) -> Verdict {
        let (mut failures, mut unknowns) = (Vec::new(), Vec::new());
        for (index, term) in terms.iter().enumerate() {
            let located = |reason| match terms.len() {
                1 => reason,
                _ => format!("cluster_selector[{index}]: {reason}"),
            };
            match term.test(member) {
                Verdict::Holds => return Verdict::Holds,
                Verdict::Fails(reason) => failures.push(located(reason)),
                Verdict::Unknown(reason) => unknowns.push(located(reason)),
            }
        }
        if !unknowns.is_empty() {
            Verdict::Unknown(unknowns.join("; "))
        } else if !failures.is_empty() {
            Verdict::Fails(failures.join("; "))
        } else {
            Verdict::Holds
        }
    }
}

impl LabelTest<'_> {
    fn test(&self, member: &Member) -> Verdict {
        use LabelOperator::{DoesNotExist, Exists, In, NotIn};
        let key = self.key;
        let actual = match label(member, key) {
            Ok(actual) => actual,
            Err(reason) => return Verdict::Unknown(reason),
        };
        Verdict::Fails(match (actual, self.operator) {
            (None, In | Exists) => format!("it has no label {key:?}"),
            (Some(_), DoesNotExist) => format!("it has the label {key:?}, which is ruled out"),
            (Some(actual), In) if !self.lookup.contains(actual) => {
                format!("its label {key:?} is {:?}, not {}", excerpt(actual), self.wanted())
            }
            (Some(actual), NotIn) if self.lookup.contains(actual) => {
                format!("its label {key:?} is {actual:?}, which is ruled out")
            }
            (None, NotIn | DoesNotExist) | (Some(_), In | NotIn | Exists) => return Verdict::Holds,
        })
    }

    fn wanted(&self) -> String {
        if self.values.len() > MOST_QUOTED_VALUES {
            return format!("one of the {} listed values", self.values.len());
        }
        self.values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(" or ")
    }
}

/// The member's label, if it has it. The error says why that is not known.
pub(super) fn label<'a>(member: &'a Member, key: &str) -> Result<Option<&'a str>, String> {
    match member.labels.get(key) {
        Lookup::Value(value) => Ok(Some(value)),
        Lookup::Absent => Ok(None),
        Lookup::Unknown => Err(format!("the service's own label {key:?} was not given")),
    }
}

/// The member's property, if it has it. The error says why that is not known.
pub(super) fn property(member: &Member, name: &str) -> Result<Option<Quantity>, String> {
    let Some(properties) = &member.properties else {
        return Err(format!("its property {name:?} was not given; the hub has it"));
    };
    let Some(text) = properties.get(name) else { return Ok(None) };
    let malformed =
        |_| format!("its property {name:?} is {:?}, which is not a quantity", excerpt(text));
    text.parse().map(Some).map_err(malformed)
}

fn test_property(member: &Member, expression: &PropertyExpression) -> Verdict {
    let PropertyExpression { name, operator, value } = expression;
    match property(member, name) {
        Ok(Some(actual)) if expression.admits(&actual) => Verdict::Holds,
        Ok(Some(actual)) => Verdict::Fails(format!(
            "its property {name:?} is {actual}, which is not {} {value}",
            operator.as_str()
        )),
        Ok(None) => Verdict::Fails(format!("it has no property {name:?}")),
        Err(reason) => Verdict::Unknown(reason),
    }
}

pub(super) fn eligibility(member: &Member) -> Verdict {
    match member.eligibility.as_ref().and_then(|it| it.obstacle()) {
        Some(reason) => Verdict::Fails(reason.to_owned()),
        None => Verdict::Holds,
    }
}

pub(super) fn taints(placement: &Placement, member: &Member) -> Verdict {
    let mut taints = member.taints.iter().flatten();
    match taints.find(|taint| !placement.tolerations.iter().any(|it| it.tolerates(taint))) {
        Some(taint) => Verdict::Fails(format!("its taint {taint} has no toleration")),
        None => Verdict::Holds,
    }
}

/// A member that does not report its namespaces is taken to have them all.
pub(super) fn namespace(namespace: Option<&str>, member: &Member) -> Verdict {
    match (namespace, &member.namespaces) {
        (Some(wanted), Some(reported)) if !reported.contains(wanted) => {
            Verdict::Fails(format!("it has no namespace {wanted:?}"))
        }
        _ => Verdict::Holds,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::health::Eligibility;
    use crate::fleet::placement::{
        LabelExpression, PlacementType, PropertyOperator, Selection, Taint, Toleration,
        TolerationOperator, select,
    };
    use crate::fleet::testing::{member, pairs, seeded};
    use crate::fleet::{Labels, Selector};

    fn pick_all(cluster_selectors: Vec<Term>) -> Placement {
        Placement { cluster_selectors, ..Placement::default() }
    }

    fn labelled(labels: &str) -> Term {
        Term { match_labels: pairs(labels), ..Term::default() }
    }

    fn with_memory(operator: PropertyOperator, value: &str, term: Term) -> Term {
        let (name, value) = ("memory".into(), value.parse().unwrap());
        Term { property_expressions: vec![PropertyExpression { name, operator, value }], ..term }
    }

    fn tainted(name: &str) -> Member {
        let taint = Taint { key: "gpu".into(), value: "a".into(), effect: "NoSchedule".into() };
        Member { taints: Some(vec![taint]), ..member(name, "") }
    }

    #[test]
    fn properties_compare_exactly_and_must_exist() {
        let having = |name, text| Member { properties: Some(pairs(text)), ..member(name, "") };
        let members = [
            having("more", "memory=1073741825"),
            having("same", "memory=1024Mi"),
            having("lacking", ""),
            having("odd", "memory=lots"),
            member("unread", ""),
        ];
        let term = with_memory(PropertyOperator::Ne, "1Gi", Term::default());
        let selection = select(&members, &pick_all(vec![term]));
        assert_eq!(selection.selected, ["more"]);
        assert_eq!(selection.rejected["lacking"], r#"it has no property "memory""#);
        assert!(selection.rejected["same"].ends_with("is 1024Mi, which is not Ne 1Gi"));
        assert_eq!(Vec::from_iter(selection.undetermined.keys()), ["odd", "unread"]);
    }

    #[test]
    fn a_definite_answer_outweighs_an_unknown() {
        let members = [member("a", "env=dev"), member("b", "env=prod"), member("c", "env=qa")];
        let large_prod = with_memory(PropertyOperator::Gt, "1", labelled("env=prod"));
        let selection = select(&members, &pick_all(vec![large_prod, labelled("env=dev")]));
        assert_eq!(selection.selected, ["a"]);
        assert!(selection.undetermined["b"].starts_with("cluster_selector[0]: its property"));
        assert!(selection.rejected["c"].ends_with(r#"[1]: its label "env" is "qa", not "dev""#));

        let in_the_west = pick_all(vec![labelled("fleet.azure.com/location=westus")]);
        let selection = select(&[tainted("t")], &in_the_west);
        assert_eq!(selection.rejected["t"], "its taint gpu=a:NoSchedule has no toleration");
    }

    #[test]
    fn a_toleration_must_name_the_taint() {
        use TolerationOperator::{Equal, Exists};
        for (operator, key, value, effect, tolerated) in [
            (Exists, "", "", "", true),
            (Exists, "gpu", "", "NoSchedule", true),
            (Exists, "cpu", "", "", false),
            (Equal, "gpu", "a", "", true),
            (Equal, "gpu", "", "", false),
            (Equal, "gpu", "a", "NoExecute", false),
        ] {
            let (key, value, effect) = (key.into(), value.into(), effect.into());
            let tolerations = vec![Toleration { key, operator, value, effect }];
            let placement = Placement { tolerations, ..Placement::default() };
            let selected = select(&[tainted("t")], &placement).selected;
            assert_eq!(selected == ["t"], tolerated, "{placement:?}");
        }
    }

    #[test]
    fn fixed_names_pass_taints_but_not_ineligibility() {
        let eligibility = Some(Eligibility::Leaving);
        let members = [tainted("t"), Member { eligibility, ..member("l", "") }, member("west", "")];
        let placement = Placement {
            placement_type: PlacementType::PickFixed,
            cluster_names: vec!["t".into(), "l".into(), "wets".into()],
            ..Placement::default()
        };
        let Selection { selected, rejected, .. } = select(&members, &placement);
        assert_eq!(selected, ["t"]);
        assert_eq!(rejected["l"], "it is leaving the fleet");
        assert_eq!(rejected["west"], "it is not in cluster_names");
        assert!(rejected["wets"].ends_with(r#"is not a member (did you mean "west"?)"#));
    }

    #[test]
    fn a_reason_does_not_repeat_a_long_selector() {
        let reason = |count: usize| {
            let values = (0..count).map(|number| format!("s{number}")).collect();
            let test = LabelExpression { key: "site".into(), operator: LabelOperator::In, values };
            let term = Term { label_expressions: vec![test], ..Term::default() };
            select(&[member("m", "site=x")], &pick_all(vec![term])).rejected["m"].clone()
        };
        assert_eq!(reason(2), r#"its label "site" is "x", not "s0" or "s1""#);
        assert_eq!(reason(500), r#"its label "site" is "x", not one of the 500 listed values"#);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn terms_are_alternatives_that_agree_with_selector_text(
            labels in "(a=[xy],)?(b=[xy])?",
            terms in prop::collection::vec(prop::collection::vec(("[ab]", 0..4_usize), 1..3), 1..3),
        ) {
            let member = Member { labels: Labels::complete(pairs(&labels)), ..member("m", "") };
            let mut expected = false;
            let mut placement = Placement::default();
            for parts in terms {
                let (mut term, mut texts) = (Term::default(), Vec::new());
                for (key, at) in parts {
                    texts.push(["K in (x)", "K notin (x)", "K", "!K"][at].replace('K', &key));
                    let (operator, values) = (LabelOperator::ALL[at], vec!["x".into()]);
                    term.label_expressions.push(LabelExpression { key, operator, values });
                }
                let selector: Selector = texts.join(",").parse().unwrap();
                expected |= selector.matches(&member.labels) == true.into();
                placement.cluster_selectors.push(term);
            }
            let selection = select(&[member], &placement);
            prop_assert_eq!(selection.selected.len(), usize::from(expected));
            prop_assert_eq!(selection.rejected.len(), usize::from(!expected));
        }
    }
}
