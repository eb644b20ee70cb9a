//! `aksfleet_upgrade_readiness`: what stands between a fleet's clusters and a version.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::fields::CURRENT_VERSION;
use super::fleet::{Behind, FleetClusters, fleet_argument, member_entries, member_fields};
use crate::fleet::Version;
use crate::fleet::cluster::ClusterId;
use crate::fleet::cluster::readiness::{self, Code, Finding};
use crate::fleet::preflight::Candidate;
use crate::fleet::rollout::{self, Strategy};
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Value};
use crate::provider::schema::formats::{AnyText, ArmId, KUBERNETES_VERSION};
use crate::provider::schema::{
    Attribute, Blocks, Declared, Field, Fields, Flag, Text, Texts, Timeout, ids,
};
use crate::provider::session::clusters::{Record, read_capacity};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::roster::Membership;
use crate::provider::session::{Azure, Session};

const TARGET: Attribute<Text> = Attribute::new("kubernetes_version");
const STRATEGY_ID: Attribute<Text> = Attribute::new("fleet_update_strategy_id");
const READY: Attribute<Flag> = Attribute::new("ready");
const BLOCKED_MEMBERS: Attribute<Texts> = Attribute::new("blocked_members");
const MEMBERS: Attribute<Blocks> = Attribute::new("members");
const FINDINGS: Attribute<Blocks> = Attribute::new("findings");
const CODE: Attribute<Text> = Attribute::new("code");
const BLOCKING: Attribute<Flag> = Attribute::new("blocking");
const MESSAGE: Attribute<Text> = Attribute::new("message");

pub struct UpgradeReadiness(Fields);

/// What was found out about one member.
struct Assessment<'a> {
    member: &'a Membership,
    version: Option<Version>,
    findings: Vec<Finding>,
}

impl UpgradeReadiness {
    pub fn new() -> Self {
        Self(Fields::new([
            fleet_argument(),
            Field::text(
                TARGET,
                KUBERNETES_VERSION,
                "The version to upgrade to. Without a patch, any patch of it will do.",
            )
            .required(),
            Field::text(
                STRATEGY_ID,
                ArmId([ids::UPDATE_STRATEGY]),
                "The stages by which to add up the quota and the addresses of clusters that are \
                 upgraded at once. Without it, they go one at a time.",
            ),
            Field::flag(
                READY,
                "Whether every member is ready. It is false for a fleet with no AKS cluster, \
                 because a run would reach nothing.",
            )
            .computed(),
            Field::list(BLOCKED_MEMBERS, AnyText, "The members that are not ready, sorted.")
                .computed(),
            Field::blocks(MEMBERS, "Every member, in order of name.", assessment_fields())
                .computed(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

fn assessment_fields() -> Fields {
    let codes = |blocks: bool| {
        let codes = Code::ALL.iter().filter(|code| code.blocks() == blocks);
        codes.map(|code| format!("`{}`", code.as_str())).collect::<Vec<_>>().join(", ")
    };
    let finding = [
        Field::output(
            CODE,
            format!("These block: {}. These do not: {}.", codes(true), codes(false)),
        ),
        Field::flag(BLOCKING, "Whether it keeps the member from being ready."),
        Field::output(MESSAGE, "What was found, in words."),
    ];
    Fields::new(member_fields()).and([
        Field::output(CURRENT_VERSION, "What its control plane runs, if known."),
        Field::flag(READY, "Whether none of its findings blocks."),
        Field::blocks(FINDINGS, "What to know before upgrading it.", finding),
    ])
}

impl Declared for UpgradeReadiness {
    fn description(&self) -> String {
        "Checks whether one run can upgrade each of a fleet's clusters to a version, by the \
         upgrades that AKS offers it, its operating systems, locks, quota and subnets. A cluster \
         that may not be read is a finding and not an error."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for UpgradeReadiness {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let target =
            TARGET.known(config).unwrap_or_default().parse::<Version>().map_err(|why| {
                Diagnostic::error(format!("Invalid {TARGET}"), why.to_string()).at(TARGET)
            })?;
        let fleet = FleetClusters::read(session, &azure, config, &[ids::AKS_CLUSTER]).await?;
        let mut all = assess(&fleet, &azure, target).await?;
        let strategy = strategy(&azure, config).await?;
        report.extend(preflight(&mut all, &fleet, &strategy, &azure, target).await?);

        let reaches_nothing = all.iter().all(Assessment::is_arc);
        if reaches_nothing {
            let detail = format!("The {} has no AKS cluster, so ready is false.", named(&fleet.id));
            report.push(Diagnostic::warning("Nothing to upgrade", detail));
        }
        let blocked: Vec<_> =
            all.iter().filter(|it| !it.is_ready()).map(|it| it.member.name.as_str()).collect();
        let mut state = config.clone();
        READY.set(&mut state, blocked.is_empty() && !reaches_nothing);
        BLOCKED_MEMBERS.set(&mut state, Value::list(blocked));
        MEMBERS.set(&mut state, Value::list(all.iter().map(Assessment::to_value)));
        Ok(state)
    }
}

async fn assess<'a>(
    fleet: &'a FleetClusters,
    azure: &Azure<'_>,
    target: Version,
) -> Result<Vec<Assessment<'a>>, Diagnostic> {
    let offers = fleet.reader.offers(azure, &fleet.clusters, target).await?;
    let all = fleet.members().into_iter().map(|(member, behind)| {
        let (version, mut findings) = match behind {
            Behind::Aks(Record { id, cluster, .. }) => {
                (cluster.version, readiness::findings(cluster, offers.get(id), target))
            }
            Behind::Unreadable(why) => (None, vec![Finding::unreadable(&why.to_string())]),
            Behind::Arc(_) => {
                return Assessment {
                    member,
                    version: None,
                    findings: vec![Finding::arc_cluster()],
                };
            }
        };
        findings.extend(readiness::membership(&member.provisioning));
        Assessment { member, version, findings }
    });
    Ok(all.collect())
}

async fn strategy(azure: &Azure<'_>, config: &Value) -> Result<Strategy, Diagnostic> {
    let Some(id) = ids::known(config, STRATEGY_ID) else { return Ok(Strategy::default()) };
    let whole = azure.read_whole(&id).await.map_err(failed_to("read", &id))?;
    let strategy = whole.and_then(|it| Strategy::from_arm(&it.body).ok());
    strategy.ok_or_else(|| {
        Diagnostic::error("No such update strategy", format!("Azure has no {id} that can be read."))
            .at(STRATEGY_ID)
    })
}

/// Adds the findings of locks, quotas and subnets, and gives the warning for those it cannot read.
async fn preflight(
    all: &mut [Assessment<'_>],
    fleet: &FleetClusters,
    strategy: &Strategy,
    azure: &Azure<'_>,
    target: Version,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let due = fleet.members().into_iter().filter_map(|(member, behind)| match behind {
        Behind::Aks(it) if it.cluster.is_behind(target) => {
            Some((&member.name, ClusterId::new(&it.id.to_string()), &it.cluster))
        }
        _ => None,
    });
    let due: Vec<_> = due.collect();
    let candidates = due.iter().map(|(name, id, cluster)| {
        (*name, Candidate { id, cluster, target: Some(target), touches_nodes: true })
    });
    let candidates: BTreeMap<_, _> = candidates.collect();
    let (capacity, unread) =
        read_capacity(azure, &Vec::from_iter(candidates.values().copied())).await?;
    let shortfalls = capacity
        .shortfalls(&rollout::plan(&fleet.roster.upgradable(), &strategy.stages), &candidates);
    for Assessment { member, findings, .. } in all {
        let Some(candidate) = candidates.get(&member.name) else { continue };
        let shared = shortfalls.iter().filter(|it| it.members.binary_search(&member.name).is_ok());
        let shared = shared.map(|it| it.code().found(it.to_string()));
        let own = capacity.lock(*candidate).into_iter().chain(capacity.lack(*candidate));
        findings.extend(own.chain(shared).map(Finding::in_a_sentence));
    }
    Ok(unread)
}

impl Assessment<'_> {
    fn is_arc(&self) -> bool {
        self.findings.iter().any(|finding| finding.code == Code::ArcCluster)
    }

    fn is_ready(&self) -> bool {
        !self.findings.iter().any(|finding| finding.code.blocks())
    }

    fn to_value(&self) -> Value {
        let findings = self.findings.iter().map(|Finding { code, message }| {
            Value::object([
                CODE.is(code.as_str()),
                BLOCKING.is(code.blocks()),
                MESSAGE.is(message.as_str()),
            ])
        });
        Value::object(member_entries(self.member).into_iter().chain([
            READY.is(self.is_ready()),
            CURRENT_VERSION.is(self.version.map(|it| it.to_string())),
            FINDINGS.is(Value::list(findings)),
        ]))
    }
}
