//! The order of a rollout: its stages and groups, with their gates, waits and limits.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Order;
use crate::fleet::json::{as_text, or_default};
use crate::fleet::keyword::Keyword;
use crate::fleet::{Limit, Selector};

/// A strategy, in ARM's shape. With no stages, a run takes every member, one at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Strategy {
    #[serde(deserialize_with = "or_default")]
    pub stages: Vec<Stage>,
}

/// One step of a rollout. With a selector and no groups, it has one group of its own name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stage {
    #[serde(flatten)]
    pub own: Group,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    #[serde(deserialize_with = "or_default")]
    pub after_stage_wait_in_seconds: u64,
}

/// A group, or what a stage has in common with one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Group {
    pub name: String,
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub max_concurrency: Option<Limit>,
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub max_allowed_failures: Option<Limit>,
    /// Chooses a group's members in place of its name, and narrows a stage's.
    #[serde(with = "by_label", skip_serializing_if = "Option::is_none")]
    pub member_selector: Option<Selector>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub before_gates: Vec<GateRule>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub after_gates: Vec<GateRule>,
}

/// A gate as it is configured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GateRule {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(rename = "scheduledStartConfiguration", skip_serializing_if = "Option::is_none")]
    schedule: Option<Schedule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Schedule {
    start_day: String,
    start_time: String,
    utc_offset: String,
}

/// What ends a gate.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GateKind {
    /// A person. A kind that is not known counts as this, so that nobody waits for it in vain.
    #[default]
    Approval,
    /// The clock, at a time such as `Monday 09:00 +01:00`.
    ScheduledStart(String),
}

/// Which side of its stage or group a gate is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Timing {
    Before,
    After,
}

/// A place for gates. It displays as `before stage "canary"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Position {
    pub stage: String,
    /// `None` for a gate of the stage itself.
    pub group: Option<String>,
    pub timing: Timing,
}

impl Strategy {
    /// The stages in the body of a run or a strategy.
    pub fn from_arm(body: &Value) -> Result<Self, serde_json::Error> {
        or_default(&body["properties"]["strategy"])
    }

    /// The same without the limits that the service may fill in, so that equal means the same.
    pub fn without_defaults(mut self) -> Self {
        let clean = |it: &mut Group, concurrency| {
            it.max_concurrency.take_if(|limit| *limit == concurrency);
            it.max_allowed_failures.take_if(|limit| *limit == Limit::DEFAULT_FAILURES);
        };
        for stage in &mut self.stages {
            clean(&mut stage.own, Limit::DEFAULT_STAGE_CONCURRENCY);
            stage.groups.iter_mut().for_each(|it| clean(it, Limit::DEFAULT_GROUP_CONCURRENCY));
        }
        self
    }

    pub fn order(&self) -> Order<'_> {
        Order::new(self.stages.iter().map(|stage| stage.own.name.as_str()))
    }

    /// Each stage, after its groups.
    pub fn scopes(&self) -> impl Iterator<Item = &Group> {
        self.stages.iter().flat_map(|stage| stage.groups.iter().chain([&stage.own]))
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.scopes().filter_map(|it| it.member_selector.as_ref())
    }

    /// Each place that has gates, with those gates, stage by stage.
    pub fn gates(&self) -> impl Iterator<Item = (Position, &[GateRule])> {
        let all = self.stages.iter().flat_map(|stage| {
            let groups = stage.groups.iter().map(|group| (group, Some(group.name.clone())));
            [(&stage.own, None)].into_iter().chain(groups).flat_map(|(holder, group)| {
                let at = |timing| Position {
                    stage: stage.own.name.clone(),
                    group: group.clone(),
                    timing,
                };
                [
                    (at(Timing::Before), &*holder.before_gates),
                    (at(Timing::After), &*holder.after_gates),
                ]
            })
        });
        all.filter(|(_, gates)| !gates.is_empty())
    }

    /// Whether it has the stage and the group of a position.
    pub fn has(&self, at: &Position) -> bool {
        let stage = self.stages.iter().find(|stage| stage.own.name == at.stage);
        stage.is_some_and(|it| {
            at.group.as_ref().is_none_or(|own| it.groups.iter().any(|it| it.name == *own))
        })
    }

    /// The gates at a position, if it has that stage and group.
    pub fn gates_at_mut(&mut self, at: &Position) -> Option<&mut Vec<GateRule>> {
        let stage = self.stages.iter_mut().find(|stage| stage.own.name == at.stage)?;
        let holder = match &at.group {
            Some(group) => stage.groups.iter_mut().find(|it| it.name == *group)?,
            None => &mut stage.own,
        };
        Some(match at.timing {
            Timing::Before => &mut holder.before_gates,
            Timing::After => &mut holder.after_gates,
        })
    }

    /// Each gate with its position.
    pub fn each_gate(&self) -> impl Iterator<Item = (Position, &GateRule)> {
        self.gates().flat_map(|(at, rules)| rules.iter().map(move |rule| (at.clone(), rule)))
    }

    /// The gates of this strategy that are not among `others`. A gate's name is free.
    pub fn gates_missing_from<'a>(
        &self,
        others: impl IntoIterator<Item = (Position, &'a GateRule)>,
    ) -> Vec<(Position, &GateRule)> {
        let mut unmatched = BTreeMap::<_, Vec<_>>::new();
        for (at, rule) in others {
            unmatched.entry((at, rule.kind())).or_default().push(&rule.display_name);
        }
        let mut missing: Vec<_> = self.each_gate().collect();
        // Namesakes are paired first, so that the gate which is left over is the new one.
        for minds_name in [true, false] {
            missing.retain(|(at, rule)| {
                let Some(names) = unmatched.get_mut(&(at.clone(), rule.kind())) else {
                    return true;
                };
                let twin = names.iter().position(|it| !minds_name || **it == rule.display_name);
                twin.map(|index| names.swap_remove(index)).is_none()
            });
        }
        missing
    }

    /// Whether `other` has these stages, groups, limits and waits, whatever its gates.
    pub fn has_stages_of(&self, other: &Self) -> bool {
        let bare = |strategy: &Self| {
            let mut bare = strategy.clone().without_defaults();
            for stage in &mut bare.stages {
                for it in stage.groups.iter_mut().chain([&mut stage.own]) {
                    (it.before_gates, it.after_gates) = Default::default();
                }
            }
            bare
        };
        self == other || bare(self) == bare(other)
    }

    /// A line for each stage. Two strategies that do the same have the same lines.
    pub fn outline(&self) -> Vec<String> {
        let line = |stage: &Stage| {
            let wait = stage.after_stage_wait_in_seconds;
            let wait = (wait > 0).then(|| format!("wait {wait} s"));
            let own = stage.own.outline(Limit::DEFAULT_STAGE_CONCURRENCY, wait);
            let groups =
                stage.groups.iter().map(|it| it.outline(Limit::DEFAULT_GROUP_CONCURRENCY, None));
            let groups = groups.collect::<Vec<_>>().join(", ");
            if groups.is_empty() { own } else { format!("{own}: {groups}") }
        };
        self.stages.iter().map(line).collect()
    }
}

impl Group {
    fn outline(&self, default_concurrency: Limit, wait: Option<String>) -> String {
        let concurrency = self.max_concurrency.filter(|it| *it != default_concurrency);
        let failures = self.max_allowed_failures.filter(|it| *it != Limit::DEFAULT_FAILURES);
        let settings: Vec<_> = (self.member_selector.iter().map(ToString::to_string))
            .chain(concurrency.map(|limit| format!("{limit} at a time")))
            .chain(failures.map(|limit| format!("{limit} may fail")))
            .chain(self.before_gates.iter().map(|gate| format!("{} before", gate.kind())))
            .chain(self.after_gates.iter().map(|gate| format!("{} after", gate.kind())))
            .chain(wait)
            .collect();
        match settings.is_empty() {
            true => self.name.clone(),
            false => format!("{} ({})", self.name, settings.join("; ")),
        }
    }
}

impl GateRule {
    pub fn kind(&self) -> GateKind {
        if !self.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("ScheduledStart")) {
            return GateKind::Approval;
        }
        let time = |it: &Schedule| format!("{} {} {}", it.start_day, it.start_time, it.utc_offset);
        GateKind::ScheduledStart(self.schedule.as_ref().map(time).unwrap_or_default())
    }
}

impl GateKind {
    /// The service's spelling.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Approval => "Approval",
            Self::ScheduledStart(_) => "ScheduledStart",
        }
    }
}

impl fmt::Display for GateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approval => f.write_str("approval"),
            Self::ScheduledStart(time) => write!(f, "start on {time}"),
        }
    }
}

impl Keyword for Timing {
    const ALL: &[Self] = &[Self::Before, Self::After];

    fn as_str(self) -> &'static str {
        match self {
            Self::Before => "Before",
            Self::After => "After",
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.timing.as_str().to_lowercase())?;
        if let Some(group) = &self.group {
            write!(f, "group {group:?} of ")?;
        }
        write!(f, "stage {:?}", self.stage)
    }
}

/// ARM wraps a selector's text in an object.
mod by_label {
    use serde::{Deserializer, Serializer};

    use super::*;

    #[derive(Default, Deserialize, Serialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Wrapper {
        #[serde(with = "as_text")]
        by_label: Option<Selector>,
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Selector>, D::Error> {
        or_default(from).map(|wrapper: Wrapper| wrapper.by_label)
    }

    pub fn serialize<S: Serializer>(it: &Option<Selector>, to: S) -> Result<S::Ok, S::Error> {
        Wrapper { by_label: it.clone() }.serialize(to)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::{any, prop_assert_eq, proptest};
    use serde_json::json;

    use super::*;
    use crate::fleet::testing::seeded;

    fn strategy(stages: Value) -> Strategy {
        Strategy::from_arm(&json!({ "properties": { "strategy": { "stages": stages } } })).unwrap()
    }

    #[test]
    fn the_outline_has_every_setting_but_the_defaults() {
        let schedule = json!({ "startDay": "Monday", "startTime": "09:00", "utcOffset": "+01:00" });
        let read = strategy(json!([
            { "name": "a", "maxConcurrency": "50", "afterStageWaitInSeconds": 0, "beforeGates": null,
              "groups": [{ "name": "x", "maxConcurrency": "1" }, { "name": "y", "maxAllowedFailures": "2" }] },
            { "name": "b", "memberSelector": { "byLabel": "ring=1" }, "maxConcurrency": "25%",
              "beforeGates": [{ "type": "ScheduledStart", "scheduledStartConfiguration": schedule }],
              "afterGates": [{ "type": "Approval" }], "afterStageWaitInSeconds": 60 },
        ]));
        let second = "b (ring=1; 25% at a time; start on Monday 09:00 +01:00 before; approval \
            after; wait 60 s)";
        assert_eq!(read.outline(), ["a: x, y (2 may fail)", second]);
        assert_eq!(Strategy::deserialize(json!(read)).unwrap(), read);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_gate_is_missing_where_the_other_has_fewer(counts in vec(any::<[bool; 2]>(), 0..5)) {
            let [ours, theirs] = [0, 1].map(|side| {
                strategy(counts.iter().enumerate().map(|(n, has)| {
                    json!({ "name": n.to_string(), "afterGates": vec![json!({}); usize::from(has[side])] })
                }).collect())
            });
            let expected = counts.iter().filter(|has| has[0] && !has[1]).count();
            prop_assert_eq!(ours.gates_missing_from(theirs.each_gate()).len(), expected);
        }
    }
}
