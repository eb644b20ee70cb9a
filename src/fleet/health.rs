//! Whether the hub's scheduler will place anything on a member.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const MEMBER_AGENT: &str = "MemberAgent";
const GRACE_MINUTES: i64 = 5;

/// Whether a member can take new placements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Eligibility {
    #[default]
    Eligible,
    /// It keeps what it has. The reason is a clause, such as "its member agent has not joined".
    Ineligible(String),
    /// It also loses what it has.
    Leaving,
}

impl Eligibility {
    /// Why the member takes no new placements, if it takes none.
    pub fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Eligible => None,
            Self::Ineligible(reason) => Some(reason),
            Self::Leaving => Some("it is leaving the fleet"),
        }
    }
}

/// One of the agents that run on a member and report to the hub.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    #[serde(rename = "type")]
    pub agent_type: String,
    pub conditions: Vec<Condition>,
    #[serde(rename = "lastReceivedHeartbeat")]
    pub last_heartbeat: Option<Timestamp>,
}

/// A Kubernetes condition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub condition_type: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub const JOINED: &str = "Joined";
    pub const HEALTHY: &str = "Healthy";

    /// The condition of one type.
    pub fn find<'a>(conditions: &'a [Self], condition_type: &str) -> Option<&'a Self> {
        conditions.iter().find(|condition| condition.condition_type == condition_type)
    }

    /// Whether its status is `True`.
    pub fn holds(&self) -> bool {
        self.status == "True"
    }

    /// Whether its status is `False`, and not merely `Unknown`.
    pub fn fails(&self) -> bool {
        self.status == "False"
    }
}

/// The agent whose reports the scheduler goes by.
pub fn member_agent(agents: &[Agent]) -> Option<&Agent> {
    agents.iter().find(|agent| agent.agent_type == MEMBER_AGENT)
}

/// What the scheduler makes of a member at the time `now`.
pub fn eligibility(is_leaving: bool, agents: &[Agent], now: Timestamp) -> Eligibility {
    match is_leaving {
        true => Eligibility::Leaving,
        false => obstacle(agents, now).map_or(Eligibility::Eligible, Eligibility::Ineligible),
    }
}

fn obstacle(agents: &[Agent], now: Timestamp) -> Option<String> {
    let grace = SignedDuration::from_mins(GRACE_MINUTES);
    let is_recent = |time: Option<Timestamp>| time.is_some_and(|t| now.duration_since(t) <= grace);
    let Some(agent) = member_agent(agents) else {
        return Some("its member agent has not reported to the hub".to_owned());
    };
    if !Condition::find(&agent.conditions, Condition::JOINED).is_some_and(Condition::holds) {
        return Some("its member agent has not joined".to_owned());
    }
    if !is_recent(agent.last_heartbeat) {
        return Some(format!("it has sent no heartbeat in the last {GRACE_MINUTES} minutes"));
    }
    match Condition::find(&agent.conditions, Condition::HEALTHY) {
        None => Some("its member agent has not reported its health".to_owned()),
        Some(health) if health.holds() || is_recent(health.last_transition_time) => None,
        Some(_) => Some(format!("it has been unhealthy for over {GRACE_MINUTES} minutes")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn ago(seconds: i64) -> Option<Timestamp> {
        Some(NOW - SignedDuration::from_secs(seconds))
    }

    fn condition(condition_type: &str, holds: bool, age: i64) -> Condition {
        Condition {
            condition_type: condition_type.into(),
            status: if holds { "True" } else { "Unknown" }.into(),
            last_transition_time: ago(age),
            ..Condition::default()
        }
    }

    fn agent(conditions: Vec<Condition>, silence: i64) -> Agent {
        Agent { agent_type: MEMBER_AGENT.into(), conditions, last_heartbeat: ago(silence) }
    }

    #[test]
    fn a_missing_report_is_an_obstacle() {
        let joined = agent(vec![condition("Joined", true, 0)], 0);
        let other = Agent { agent_type: "ServiceExportImportAgent".into(), ..joined.clone() };
        assert!(obstacle(&[other], NOW).unwrap().contains("not reported to the hub"));
        assert!(obstacle(&[joined], NOW).unwrap().contains("not reported its health"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn five_minutes_of_trouble_are_forgiven(
            [leaving, joined, healthy] in any::<[bool; 3]>(),
            [silence, health_age] in [299..302_i64, 299..302],
        ) {
            let conditions =
                vec![condition("Joined", joined, 999), condition("Healthy", healthy, health_age)];
            prop_assert_eq!(
                eligibility(leaving, &[agent(conditions, silence)], NOW) == Eligibility::Eligible,
                !leaving && joined && silence <= 300 && (healthy || health_age <= 300)
            );
        }
    }
}
