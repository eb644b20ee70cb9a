//! Where the hub puts a namespace or a workload, and how far it has got.

mod conflict;
mod departures;
mod filter;
mod progress;
mod rank;
mod select;
mod spread;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use conflict::{Conflict, conflicts};
pub use departures::{Departures, departures};
pub use filter::matching;
pub use progress::{Goal, ObjectRef, Progress, State, Status};
pub use rank::Score;
pub use select::{Picks, Selection, reschedule, select};

use super::Quantity;
use super::keyword::Keyword;

/// Which members a namespace or a workload goes to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub placement_type: PlacementType,
    /// The members of a `PickFixed` placement.
    pub cluster_names: Vec<String>,
    /// Alternatives, for `PickAll` and `PickN`. None at all selects every member.
    pub cluster_selectors: Vec<Term>,
    pub tolerations: Vec<Toleration>,
    /// How many members a `PickN` placement wants.
    pub number_of_clusters: usize,
    pub preferences: Vec<Preference>,
    pub topology_spreads: Vec<TopologySpread>,
}

/// Whether members are chosen by rule or by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlacementType {
    #[default]
    PickAll,
    PickFixed,
    PickN,
}

/// A reason for `PickN` to rank some members above others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preference {
    pub weight: i64,
    /// The members that get the weight. It tests labels alone.
    pub term: Term,
    pub property_sorter: Option<PropertySorter>,
}

/// Scales a preference's weight by where a member's property lies among those of all members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertySorter {
    pub name: String,
    pub sort_order: SortOrder,
}

/// Whether the least or the greatest value gets the whole weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortOrder {
    Ascending,
    Descending,
}

/// Asks `PickN` to pick evenly among the values of a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopologySpread {
    pub topology_key: String,
    pub max_skew: i64,
    pub when_unsatisfiable: WhenUnsatisfiable,
}

/// Whether a pick that passes `max_skew` is ruled out, or only ranked last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenUnsatisfiable {
    #[default]
    DoNotSchedule,
    ScheduleAnyway,
}

/// One `cluster_selector`. All of its parts must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Term {
    pub match_labels: BTreeMap<String, String>,
    pub label_expressions: Vec<LabelExpression>,
    pub property_expressions: Vec<PropertyExpression>,
}

/// A condition on one label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelExpression {
    pub key: String,
    pub operator: LabelOperator,
    pub values: Vec<String>,
}

/// How a label is tested. `NotIn` and `DoesNotExist` hold when the label is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// A condition on one property. The hub takes a list of values, but only ever of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertyExpression {
    pub name: String,
    pub operator: PropertyOperator,
    pub value: Quantity,
}

/// How a member's property is compared with an expression's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyOperator {
    Gt,
    Ge,
    Eq,
    Ne,
    Lt,
    Le,
}

/// Leave to use members that have a taint. What is left out is empty, as in Kubernetes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Toleration {
    pub key: String,
    pub operator: TolerationOperator,
    pub value: String,
    pub effect: String,
}

/// Whether a toleration looks at a taint's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TolerationOperator {
    #[default]
    Equal,
    Exists,
}

/// A mark on a member that keeps new placements off it, unless they tolerate it.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    pub effect: String,
}

impl Placement {
    /// Whether the hub takes `other` for this same policy, and so keeps its picks.
    pub fn differs_at_most_in_number(&self, other: &Self) -> bool {
        *self == Self { number_of_clusters: self.number_of_clusters, ..other.clone() }
    }

    /// The properties that decide its picks. Members report these anew all the time.
    pub fn properties(&self) -> BTreeSet<&str> {
        let tested = self.cluster_selectors.iter().flat_map(|term| &term.property_expressions);
        let sorted = self.preferences.iter().flat_map(|it| &it.property_sorter);
        tested.map(|it| it.name.as_str()).chain(sorted.map(|it| it.name.as_str())).collect()
    }

    /// The labels that decide its picks.
    pub fn label_keys(&self) -> BTreeSet<&str> {
        let terms = self.cluster_selectors.iter().chain(self.preferences.iter().map(|it| &it.term));
        let tested = terms.flat_map(|term| {
            term.match_labels.keys().chain(term.label_expressions.iter().map(|it| &it.key))
        });
        let spread = self.topology_spreads.iter().map(|it| &it.topology_key);
        tested.chain(spread).map(String::as_str).collect()
    }
}

impl Taint {
    /// The only effect that the hub has.
    pub const NO_SCHEDULE: &str = "NoSchedule";
}

impl Toleration {
    /// Whether this lets a placement use a member with `taint`.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let names_it = match self.operator {
            TolerationOperator::Exists => self.key.is_empty() || self.key == taint.key,
            TolerationOperator::Equal => self.key == taint.key && self.value == taint.value,
        };
        names_it && (self.effect.is_empty() || self.effect.eq_ignore_ascii_case(&taint.effect))
    }
}

impl PropertyExpression {
    /// Whether a member whose property is `actual` passes.
    pub fn admits(&self, actual: &Quantity) -> bool {
        let order = actual.cmp(&self.value);
        match self.operator {
            PropertyOperator::Gt => order.is_gt(),
            PropertyOperator::Ge => order.is_ge(),
            PropertyOperator::Eq => order.is_eq(),
            PropertyOperator::Ne => order.is_ne(),
            PropertyOperator::Lt => order.is_lt(),
            PropertyOperator::Le => order.is_le(),
        }
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl Keyword for PlacementType {
    const ALL: &[Self] = &[Self::PickAll, Self::PickFixed, Self::PickN];

    fn as_str(self) -> &'static str {
        match self {
            Self::PickAll => "PickAll",
            Self::PickFixed => "PickFixed",
            Self::PickN => "PickN",
        }
    }
}

impl Keyword for SortOrder {
    const ALL: &[Self] = &[Self::Ascending, Self::Descending];

    fn as_str(self) -> &'static str {
        match self {
            Self::Ascending => "Ascending",
            Self::Descending => "Descending",
        }
    }
}

impl Keyword for WhenUnsatisfiable {
    const ALL: &[Self] = &[Self::DoNotSchedule, Self::ScheduleAnyway];

    fn as_str(self) -> &'static str {
        match self {
            Self::DoNotSchedule => "DoNotSchedule",
            Self::ScheduleAnyway => "ScheduleAnyway",
        }
    }
}

impl Keyword for LabelOperator {
    const ALL: &[Self] = &[Self::In, Self::NotIn, Self::Exists, Self::DoesNotExist];

    fn as_str(self) -> &'static str {
        match self {
            Self::In => "In",
            Self::NotIn => "NotIn",
            Self::Exists => "Exists",
            Self::DoesNotExist => "DoesNotExist",
        }
    }
}

impl Keyword for PropertyOperator {
    const ALL: &[Self] = &[Self::Gt, Self::Ge, Self::Eq, Self::Ne, Self::Lt, Self::Le];

    fn as_str(self) -> &'static str {
        match self {
            Self::Gt => "Gt",
            Self::Ge => "Ge",
            Self::Eq => "Eq",
            Self::Ne => "Ne",
            Self::Lt => "Lt",
            Self::Le => "Le",
        }
    }
}

impl Keyword for TolerationOperator {
    const ALL: &[Self] = &[Self::Equal, Self::Exists];

    fn as_str(self) -> &'static str {
        match self {
            Self::Equal => "Equal",
            Self::Exists => "Exists",
        }
    }
}
