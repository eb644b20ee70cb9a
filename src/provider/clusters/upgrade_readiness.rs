//! `aksfleet_upgrade_readiness`: what stands between a fleet's clusters and a version.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value as Json;

use super::aks;
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::Version;
use crate::fleet::readiness::{self, Cluster, Code, Finding};
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Path, Value};
use crate::provider::schema::formats::{AnyText, ArmId, KUBERNETES_VERSION};
use crate::provider::schema::{Declared, Field, Fields, Timeout, ids};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

const TARGET: &str = "kubernetes_version";

/// Enough to use all 25 reads a second that ARM allows, even if each takes a second. The client
/// keeps to that rate.
const CLUSTERS_AT_ONCE: usize = 32;

pub struct UpgradeReadiness(Fields);

/// What was found out about one member.
struct Assessment {
    member: Value,
    version: Option<Version>,
    findings: Vec<Finding>,
}

impl UpgradeReadiness {
    pub fn new() -> Self {
        Self(Fields::new([
            Field::text(ids::FLEET_ARGUMENT, ArmId([ids::FLEET]), "The fleet.").required(),
            Field::text(
                TARGET,
                KUBERNETES_VERSION,
                "The version to upgrade to. Without a patch, any patch of it will do.",
            )
            .required(),
            Field::flag(
                "ready",
                "Whether every member is ready. It is false for a fleet with no AKS cluster, \
                 because a run would reach nothing.",
            )
            .computed(),
            Field::list("blocked_members", AnyText, "The members that are not ready, sorted.")
                .computed(),
            Field::blocks("members", "Every member, in order of name.", member_fields()).computed(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

fn member_fields() -> Fields {
    let codes = |blocks: bool| {
        let codes = Code::ALL.iter().filter(|code| code.blocks() == blocks);
        codes.map(|code| format!("`{}`", code.as_str())).collect::<Vec<_>>().join(", ")
    };
    let finding = [
        Field::output(
            "code",
            format!("These block: {}. These do not: {}.", codes(true), codes(false)),
        ),
        Field::flag("blocking", "Whether it keeps the member from being ready."),
        Field::output("message", "What was found, in words."),
    ];
    Fields::new([
        Field::output("name", "The member's name.").arm("name"),
        Field::output("group", "Its update group.").arm("properties.group"),
        Field::output("kubernetes_cluster_id", "Its cluster.").arm("properties.clusterResourceId"),
        Field::output("current_kubernetes_version", "What its control plane runs, if known."),
        Field::flag("ready", "Whether none of its findings blocks."),
        Field::blocks("findings", "What to know before upgrading it.", finding),
    ])
}

impl Declared for UpgradeReadiness {
    fn description(&self) -> String {
        "Checks whether each of a fleet's clusters can be upgraded to a version, by the upgrades \
         that AKS offers it. A cluster that may not be read is a finding and not an error. It \
         takes up to two reads for each cluster, and ARM allows 25 a second in each subscription."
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
        let fleet = ids::required(config, ids::FLEET_ARGUMENT, ids::FLEET)?;
        let target = config.text(TARGET).unwrap_or_default().parse::<Version>().map_err(|why| {
            Diagnostic::error(format!("Invalid {TARGET}"), why.to_string()).at(Path::to(TARGET))
        })?;
        let all = assess_fleet(&azure, &fleet, target).await?;

        let reaches_nothing = all.iter().all(Assessment::is_arc);
        if reaches_nothing {
            let detail = format!("The {} has no AKS cluster, so ready is false.", named(&fleet));
            report.push(Diagnostic::warning("Nothing to upgrade", detail));
        }
        let blocked: Vec<_> =
            all.iter().filter(|it| !it.is_ready()).map(Assessment::name).collect();
        let mut state = config.clone();
        state.set("ready", blocked.is_empty() && !reaches_nothing);
        state.set("blocked_members", Value::list(blocked));
        state.set("members", Value::list(all.into_iter().map(Assessment::into_value)));
        Ok(state)
    }
}

async fn assess_fleet(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    target: Version,
) -> Result<Vec<Assessment>, Diagnostic> {
    let members = Collection::children(fleet, ids::collection(ids::MEMBER));
    let members = azure.arm.list(&members, &azure.deadline).await;
    let members = members.map_err(failed_to("list the members of", fleet))?;
    let fields = member_fields();
    let assessments =
        stream::iter(members).map(|body| assess(azure, fields.read(&body), body, target));
    let mut all: Vec<_> = assessments.buffer_unordered(CLUSTERS_AT_ONCE).try_collect().await?;
    all.sort_by(|one, other| one.name().cmp(other.name()));
    Ok(all)
}

async fn assess(
    azure: &Azure<'_>,
    member: Value,
    body: Json,
    target: Version,
) -> Result<Assessment, Diagnostic> {
    let (version, findings) = match ids::known(&member, "kubernetes_cluster_id") {
        Some(id) if id.is(ids::ARC_CLUSTER) => (None, vec![Finding::arc_cluster()]),
        Some(id) if id.is(ids::AKS_CLUSTER) => {
            let (version, mut findings) = examine(azure, &id, target).await?;
            let state = body["properties"]["provisioningState"].as_str();
            findings.extend(state.and_then(readiness::membership));
            (version, findings)
        }
        _ => (None, vec![Finding::unreadable("it is neither an AKS nor an Arc-enabled cluster.")]),
    };
    Ok(Assessment { member, version, findings })
}

/// The version that a cluster runs, and what there is to know about it.
async fn examine(
    azure: &Azure<'_>,
    id: &ResourceId,
    target: Version,
) -> Result<(Option<Version>, Vec<Finding>), Diagnostic> {
    let mut cluster = match aks::cluster(azure, id).await {
        Ok(body) => Cluster::from_arm(&body),
        Err(error) => return Ok((None, vec![Finding::unreadable(&refusal(id, error)?)])),
    };
    if cluster.is_behind(target) {
        cluster.upgrades = match aks::upgrade_profile(azure, id).await {
            Ok(profile) => Ok(readiness::offered_upgrades(&profile)),
            Err(error) => Err(refusal(id, error)?),
        };
    }
    Ok((cluster.version, readiness::findings(&cluster, target)))
}

/// Why Azure refused to show one cluster. Any other error says nothing of that cluster, and ends
/// the read. The request's id is left out, or every plan would show a change.
fn refusal(id: &ResourceId, error: Error) -> Result<String, Diagnostic> {
    match error.api() {
        Some(refusal) => Ok(format!("{}: {}", refusal.code, refusal.message)),
        None => Err(failed_to("read", id)(error)),
    }
}

impl Assessment {
    fn name(&self) -> &str {
        self.member.text("name").unwrap_or_default()
    }

    fn is_arc(&self) -> bool {
        self.findings.iter().any(|finding| finding.code == Code::ArcCluster)
    }

    fn is_ready(&self) -> bool {
        !self.findings.iter().any(|finding| finding.code.blocks())
    }

    fn into_value(mut self) -> Value {
        self.member.set("ready", self.is_ready());
        self.member.set("current_kubernetes_version", self.version.map(|it| it.to_string()));
        let findings = self.findings.into_iter().map(|Finding { code, message }| {
            Value::object([
                ("code", code.as_str().into()),
                ("blocking", code.blocks().into()),
                ("message", message.into()),
            ])
        });
        self.member.set("findings", Value::list(findings));
        self.member
    }
}
