//! What a plan says that a run will do, to which clusters and in which order.
//!
//! The apply of a new resource learns nothing from its plan, except that the CLI refuses it if a
//! known value has changed. So the scope is a planned value, and that keeps an apply inside it.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::arm::{Error, ResourceId};
use crate::fleet::rollout::{Place, Strategy};
use crate::fleet::run::{ClusterUpdate, Run};
use crate::plugin::Value;
use crate::provider::rollouts::blocks::stages::{self, STRATEGY_ID};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, Field, Maybe, Object, Text, TextMap, Texts};
use crate::provider::session::errors::some_of;
use crate::provider::session::roster::AksMembers;
use crate::provider::session::{Azure, Session};

pub const SCOPE: Attribute<Object> = Attribute::new("scope");
pub const UPGRADE: Attribute<Text> = Attribute::new("upgrade");
const STAGES: Attribute<Texts> = Attribute::new("stages");
const MEMBERS: Attribute<TextMap> = Attribute::new("members");

pub const GUARANTEE: &str = "If it is no longer true when a saved plan is applied, the CLI \
                             refuses that plan as inconsistent, and says what has moved.";

pub fn field() -> Field {
    let fields = [
        upgrade_field(),
        Field::list(STAGES, AnyText, "A line for each stage, with its groups, limits and gates."),
        Field::map(MEMBERS, AnyText, AnyText, "Each member's stage, group and cluster."),
    ];
    let description = format!("What the plan showed that the run would do. {GUARANTEE}");
    Field::object(SCOPE, description, fields).computed().stable()
}

pub fn upgrade_field() -> Field {
    Field::output(UPGRADE, "What is done to each cluster, such as `Full 1.33.2`.")
}

/// Each part is `None` while it is not known.
#[derive(Clone, Default)]
pub struct Scope {
    pub upgrade: Option<String>,
    stages: Option<Vec<String>>,
    members: Option<BTreeMap<String, String>>,
}

impl Scope {
    /// The scope of a run that is written with these members.
    pub fn new(
        update: Option<&ClusterUpdate>,
        strategy: Option<&Strategy>,
        fleet: Option<&AksMembers>,
    ) -> Self {
        let members = strategy.zip(fleet).and_then(|(strategy, fleet)| {
            let places = strategy.places(&fleet.members)?.into_iter();
            let lines = places.filter_map(|(name, places)| {
                let line = describe(places.first()?, fleet.clusters.get(&name)?.name());
                Some((name, line))
            });
            Some(lines.collect())
        });
        let upgrade = update.map(ToString::to_string);
        Self { upgrade, stages: strategy.map(Strategy::outline), members }
    }

    /// The scope of the run with this body, and the members that it holds.
    pub fn of_run(body: &Json) -> Self {
        let strategy = Strategy::from_arm(body).unwrap_or_default();
        let members =
            Run::from_arm(body).unwrap_or_default().members().into_iter().rev().map(|it| {
                let cluster = it.cluster_id.rsplit('/').next().unwrap_or_default();
                (it.name.to_lowercase(), describe(&strategy.place(&it.stage, &it.group), cluster))
            });
        let known = Self::new(Some(&ClusterUpdate::from_arm(body)), Some(&strategy), None);
        Self { members: Some(members.collect()), ..known }
    }

    pub fn from_value(scope: &Value) -> Self {
        Self {
            upgrade: UPGRADE.of(scope).parse().known(),
            stages: STAGES.of(scope).known(),
            members: MEMBERS.of(scope).known(),
        }
    }

    /// What the run is for, with no claim about whom it has reached.
    pub fn upgrade_only(self) -> Value {
        Value::object([
            UPGRADE.is(self.upgrade),
            STAGES.is(Value::List(Vec::new())),
            MEMBERS.is(Value::object::<String>([])),
        ])
    }

    pub fn to_value(&self) -> Value {
        let Self { upgrade, stages, members } = self.clone();
        let members = members.map(|all| Value::object(all.into_iter().map(|(k, v)| (k, v.into()))));
        Value::object([
            UPGRADE.is(upgrade.map_or(Value::Unknown, Value::from)),
            STAGES.is(stages.map_or(Value::Unknown, Value::list)),
            MEMBERS.is(members.unwrap_or(Value::Unknown)),
        ])
    }

    pub fn member_names(&self) -> impl Iterator<Item = &String> {
        self.members.iter().flat_map(BTreeMap::keys)
    }

    /// This scope, with `other` for what it does not know.
    pub fn or(self, other: Self) -> Self {
        Self {
            upgrade: self.upgrade.or(other.upgrade),
            stages: self.stages.or(other.stages),
            members: self.members.or(other.members),
        }
    }

    /// A sentence for each way in which `now` goes beyond this scope. A member may have left.
    pub fn exceeded_by(&self, now: &Self) -> Vec<String> {
        let changed = |what, planned: Option<String>, now: Option<String>| {
            let (planned, now) = planned.zip(now).filter(|(planned, now)| planned != now)?;
            Some(format!("The plan showed {what} {planned:?}, and the run now has {now:?}."))
        };
        let line = |scope: &Self| scope.stages.as_ref().map(|lines| lines.join(" > "));
        let strays = self.members.as_ref().zip(now.members.as_ref()).and_then(|(planned, now)| {
            let strays = now.iter().filter(|(name, place)| planned.get(*name) != Some(place));
            let strays = some_of(strays.map(|(name, place)| format!("{name} ({place})")));
            (!strays.is_empty())
                .then(|| format!("The plan did not show these members where they are: {strays}."))
        });
        let upgrade = changed("the upgrade", self.upgrade.clone(), now.upgrade.clone());
        [upgrade, changed("the stages", line(self), line(now)), strays]
            .into_iter()
            .flatten()
            .collect()
    }
}

fn describe(Place { stage, group }: &Place, cluster: &str) -> String {
    let group = group.as_ref().map(|group| format!("/{group}")).unwrap_or_default();
    format!("{stage}{group}: {}", cluster.to_lowercase())
}

/// The stages that a block with a strategy or `stage` blocks leads to, if they are known.
pub async fn planned_strategy(
    session: &Session,
    azure: &Azure<'_>,
    block: &Value,
) -> Result<Option<Strategy>, Error> {
    match STRATEGY_ID.of(block).parse() {
        Maybe::Known(id) => strategy(session, azure, &id).await,
        Maybe::Null => Ok(stages::read_whole(block)),
        Maybe::Unknown => Ok(None),
    }
}

/// A strategy as this plan leaves it. `None` if it is gone, or not known yet.
pub async fn strategy(
    session: &Session,
    azure: &Azure<'_>,
    id: &ResourceId,
) -> Result<Option<Strategy>, Error> {
    if let Some(planned) = session.pending.strategy(id) {
        return Ok(planned);
    }
    Ok(azure.read_whole(id).await?.and_then(|whole| Strategy::from_arm(&whole.body).ok()))
}

/// A fleet's AKS members as this plan leaves them. `None` if they are not known yet.
pub async fn planned_members(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
) -> Result<Option<AksMembers>, Error> {
    session.pending.members_at_rest(&azure.deadline).await?;
    let roster = session.roster(azure, fleet).await?;
    Ok(roster.and_then(|roster| session.pending.members(fleet, &roster)))
}
