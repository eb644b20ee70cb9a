//! The order of a rollout: its stages and groups, with their gates, waits and limits.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    #[serde(deserialize_with = "or_default")]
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
    #[serde(rename = "type")]
    kind: Option<String>,
    pub display_name: Option<String>,
    #[serde(rename = "scheduledStartConfiguration")]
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GateKind {
    /// A person. A kind that is not known counts as this, so that nobody waits for it in vain.
    #[default]
    Approval,
    /// The clock, at a time such as `Monday 09:00 +01:00`.
    ScheduledStart(String),
}

/// Which side of its stage or group a gate is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before,
    After,
}

/// A place for gates. It displays as `before stage "canary"`.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let all = self.stages.iter().flat_map(|stage| stage.groups.iter().chain([&stage.own]));
        all.filter_map(|it| it.member_selector.as_ref())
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

    /// The places where `other` would pass by a gate of this strategy. A gate's name is free.
    pub fn gates_missing_from(&self, other: &Self) -> Vec<Position> {
        let theirs: Vec<_> = other.gates().collect();
        let is_kept = |position: &Position, gates: &[GateRule]| {
            let kept = theirs.iter().find(|(at, _)| at == position).map_or(&[][..], |it| it.1);
            let like = |all: &[GateRule], gate: &GateRule| {
                all.iter().filter(|it| it.kind() == gate.kind()).count()
            };
            gates.iter().all(|gate| like(kept, gate) >= like(gates, gate))
        };
        self.gates().filter(|(at, gates)| !is_kept(at, gates)).map(|(at, _)| at).collect()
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
        let second = "b (ring=1; 25% at a time; start on Monday 09:00 +01:00 before; approval after; wait 60 s)";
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
            prop_assert_eq!(ours.gates_missing_from(&theirs).len(), expected);
        }
    }
}
