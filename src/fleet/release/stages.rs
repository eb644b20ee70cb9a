//! The stages of a staged update strategy, and how the hub deals members into them.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::fleet::json::or_default;
use crate::fleet::keyword::Keyword;
use crate::fleet::placement::{LabelExpression, LabelOperator, Term, matching};
use crate::fleet::rollout::{self, GateRule, Group, Strategy};
use crate::fleet::{Limit, Member, digest};

#[derive(Clone, Debug)]
pub struct Stages {
    /// Their order, limits, gates and waits. Only [`Stages::deal`] tells whom they take.
    pub strategy: Strategy,
    /// It changes with any edit.
    pub digest: String,
    stages: Vec<Stage>,
}

/// Where the hub puts some members. It refuses a run unless the last three are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deal {
    /// Each stage, with its members in the order in which they are taken.
    pub stages: Vec<(String, Vec<String>)>,
    pub in_no_stage: Vec<String>,
    /// By member, the stages that match it. It is dealt into the first.
    pub in_several_stages: BTreeMap<String, Vec<String>>,
    /// By member, the sorting label for which it has no whole number.
    pub unsortable: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stage {
    name: String,
    /// Without one, the stage takes nobody.
    #[serde(default, deserialize_with = "label_selector")]
    label_selector: Option<Term>,
    sorting_label_key: Option<String>,
    max_concurrency: Option<Value>,
    #[serde(default, deserialize_with = "or_default")]
    before_stage_tasks: Vec<Task>,
    #[serde(default, deserialize_with = "or_default")]
    after_stage_tasks: Vec<Task>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type")]
enum Task {
    Approval,
    TimedWait {
        #[serde(rename = "waitTime")]
        wait: SignedDuration,
    },
}

impl Stages {
    /// Reads the `spec` of a strategy, or a run's copy of it.
    pub fn from_hub(spec: &Value) -> Result<Self, serde_json::Error> {
        let stages: Vec<Stage> = or_default(&spec["stages"])?;
        let strategy =
            Strategy { stages: stages.iter().map(Stage::rules).collect::<Result<_, _>>()? };
        Ok(Self { strategy, digest: digest::of(spec, 8), stages })
    }

    pub fn deal(&self, members: &[Member]) -> Deal {
        let (mut deal, mut matched) = (Deal::default(), BTreeMap::<_, Vec<_>>::new());
        for stage in &self.stages {
            let terms = stage.label_selector.as_slice();
            let own = if terms.is_empty() { Vec::new() } else { matching(members, terms) };
            let mut ranked = Vec::new();
            for member in own {
                let stages = matched.entry(&member.name).or_default();
                stages.push(stage.name.clone());
                if stages.len() > 1 {
                    continue;
                }
                let key = stage.sorting_label_key.as_ref();
                let rank = key.and_then(|key| member.labels.values().get(key)?.parse::<i64>().ok());
                if let Some(key) = key.filter(|_| rank.is_none()) {
                    deal.unsortable.insert(member.name.clone(), key.clone());
                }
                ranked.push((rank, member.name.clone()));
            }
            ranked.sort();
            deal.stages.push((stage.name.clone(), ranked.into_iter().map(|it| it.1).collect()));
        }
        let names = members.iter().map(|it| &it.name);
        deal.in_no_stage = names.filter(|it| !matched.contains_key(it)).cloned().collect();
        deal.in_no_stage.sort();
        let shared = matched.into_iter().filter(|(_, stages)| stages.len() > 1);
        deal.in_several_stages = shared.map(|(name, stages)| (name.clone(), stages)).collect();
        deal
    }
}

impl Deal {
    pub fn is_valid(&self) -> bool {
        self.in_no_stage.is_empty()
            && self.in_several_stages.is_empty()
            && self.unsortable.is_empty()
    }

    /// Each member that is in a stage, with that stage.
    pub fn members(&self) -> impl Iterator<Item = (&String, &String)> {
        self.stages.iter().flat_map(|(stage, members)| members.iter().map(move |it| (it, stage)))
    }
}

impl Stage {
    fn rules(&self) -> Result<rollout::Stage, serde_json::Error> {
        let gates = |tasks: &[Task]| {
            let approvals = tasks.iter().filter(|it| matches!(it, Task::Approval));
            approvals.map(|_| GateRule::default()).collect::<Vec<_>>()
        };
        let (before_gates, after_gates) =
            (gates(&self.before_stage_tasks), gates(&self.after_stage_tasks));
        let waits = self.after_stage_tasks.iter().filter_map(|task| match task {
            Task::TimedWait { wait } => Some(wait.as_secs_f64().ceil() as u64),
            Task::Approval => None,
        });
        let waits: Vec<_> = waits.collect();
        if self.before_stage_tasks.len() > before_gates.len().min(1)
            || after_gates.len().max(waits.len()) > 1
        {
            return Err(Error::custom(format!(
                "stage {:?} has tasks that no run takes",
                self.name
            )));
        }
        let limit = match &self.max_concurrency {
            None => Limit::Count(1),
            Some(Value::String(share)) => share.parse().map_err(Error::custom)?,
            Some(count) => Limit::Count(u32::deserialize(count)?),
        };
        let name = self.name.clone();
        Ok(rollout::Stage {
            own: Group {
                name,
                max_concurrency: Some(limit),
                before_gates,
                after_gates,
                ..Group::default()
            },
            groups: Vec::new(),
            after_stage_wait_in_seconds: waits.first().copied().unwrap_or_default(),
        })
    }
}

fn label_selector<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Term>, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Selector {
        #[serde(default, deserialize_with = "or_default")]
        match_labels: BTreeMap<String, String>,
        #[serde(default, deserialize_with = "or_default")]
        match_expressions: Vec<Expression>,
    }

    #[derive(Deserialize)]
    struct Expression {
        key: String,
        operator: String,
        #[serde(default, deserialize_with = "or_default")]
        values: Vec<String>,
    }

    let Some(selector) = Option::<Selector>::deserialize(from)? else { return Ok(None) };
    let expressions = selector.match_expressions.into_iter().map(|it| {
        let operator = LabelOperator::parse(&it.operator).map_err(Error::custom)?;
        Ok(LabelExpression { key: it.key, operator, values: it.values })
    });
    let label_expressions = expressions.collect::<Result<_, D::Error>>()?;
    Ok(Some(Term { match_labels: selector.match_labels, label_expressions, ..Term::default() }))
}
