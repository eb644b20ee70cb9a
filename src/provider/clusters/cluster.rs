//! `aksfleet_cluster`: an AKS cluster, as far as upgrades care.

use async_trait::async_trait;

use super::aks;
use crate::arm::ResourceId;
use crate::fleet::readiness::offered_upgrades;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Path, Value};
use crate::provider::lifecycle;
use crate::provider::schema::formats::{AnyCase, AnyText, ArmId, Pattern, RESOURCE_GROUP};
use crate::provider::schema::{BlockDiagnostics, Declared, Field, Fields, Timeout, ids};
use crate::provider::session::errors::{cannot, failed_to};
use crate::provider::session::{Azure, Session};

const ID: &str = "kubernetes_cluster_id";
const NAME: &str = "name";
const GROUP: &str = "resource_group_name";

const CLUSTER_NAME: AnyCase<Pattern> = AnyCase(Pattern {
    regex: "[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?",
    rule: "1 to 63 letters, digits, hyphens or underscores, with a letter or digit at each end",
});

pub struct Cluster(Fields);

impl Cluster {
    pub fn new() -> Self {
        let fields = Fields::new(address()).and(control_plane()).and(lifecycle::metadata());
        let rest = [node_pools(), upgrades(), Timeout::block(&[Timeout::READ])];
        Self(fields.and(rest).rule(check_address))
    }
}

impl Declared for Cluster {
    fn description(&self) -> String {
        "Reads an AKS cluster's versions and state, and the upgrades that AKS offers it. The \
         cluster need not be in a fleet."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for Cluster {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let id = id_for(&azure, config).await?;
        let (cluster, profile) =
            tokio::join!(aks::cluster(&azure, &id), aks::upgrade_profile(&azure, &id));
        let cluster = cluster.map_err(failed_to("read", &id))?;
        let profile = profile.map_err(failed_to("read the upgrades on offer to", &id))?;

        let mut state = self.0.refreshed(&self.0.read_object(&id, &cluster), config);
        let offers = offered_upgrades(&profile).into_iter().map(|offer| {
            Value::object([
                ("kubernetes_version", offer.version.to_string().into()),
                ("is_preview", offer.is_preview.into()),
            ])
        });
        state.set("upgrades", Value::list(offers));
        Ok(state)
    }
}

async fn id_for(azure: &Azure<'_>, config: &Value) -> Result<ResourceId, Diagnostic> {
    let Some((name, group)) = config.text(NAME).zip(config.text(GROUP)) else {
        return ids::required(config, ID, ids::AKS_CLUSTER);
    };
    let subscription = azure.arm.subscription_id(&azure.deadline).await;
    let subscription = subscription.map_err(|error| cannot("find the subscription", &error))?;
    Ok(ResourceId::new(&subscription, group, ids::AKS_CLUSTER, name))
}

fn address() -> [Field; 4] {
    [
        Field::text(
            ID,
            ArmId([ids::AKS_CLUSTER]),
            "The cluster, in any subscription. Give this, or `name` and `resource_group_name`.",
        )
        .in_id(|id| id.to_string().into())
        .chosen_at_create(),
        Field::text(NAME, CLUSTER_NAME, "The name of a cluster in the provider's subscription.")
            .in_id(|id| id.name().into())
            .chosen_at_create(),
        Field::text(GROUP, RESOURCE_GROUP, "The resource group that goes with `name`.")
            .in_id(|id| id.resource_group().into())
            .chosen_at_create(),
        Field::output("id", "Its Azure resource id.").in_id(|id| id.to_string().into()),
    ]
}

fn check_address(config: &Value, report: &mut BlockDiagnostics) {
    let why = format!("Give either {ID}, or both {NAME} and {GROUP}.");
    let (id, parts) = (config.get(ID), [NAME, GROUP].map(|part| config.get(part)));
    if id.is_set() && parts.iter().any(|part| part.is_set()) {
        report.refuse(Path::to(ID), why);
    } else if id.is_null() && parts.iter().any(|part| part.is_null()) {
        report.refuse(Path::default(), why);
    }
}

fn control_plane() -> [Field; 9] {
    [
        Field::output("location", "Its region.").arm("location"),
        Field::map("tags", AnyText, AnyText, "Its tags.").arm("tags").computed(),
        Field::output("kubernetes_version", "The version asked for, which may have no patch.")
            .arm("properties.kubernetesVersion"),
        Field::output("current_kubernetes_version", "The version that the control plane runs.")
            .arm("properties.currentKubernetesVersion"),
        Field::output("power_state", "`Running` or `Stopped`.").arm("properties.powerState.code"),
        Field::output("provisioning_state", "`Succeeded`, unless it is busy or has failed.")
            .arm("properties.provisioningState"),
        Field::output("support_plan", "`KubernetesOfficial` or `AKSLongTermSupport`.")
            .arm("properties.supportPlan"),
        Field::output(
            "upgrade_channel",
            "Its own auto-upgrade channel: `none`, `patch`, `stable`, `rapid` or `node-image`.",
        )
        .arm("properties.autoUpgradeProfile.upgradeChannel")
        .default("none"),
        Field::output(
            "node_os_upgrade_channel",
            "How AKS updates its nodes: `None`, `Unmanaged`, `NodeImage` or `SecurityPatch`.",
        )
        .arm("properties.autoUpgradeProfile.nodeOSUpgradeChannel"),
    ]
}

fn node_pools() -> Field {
    let fields = [
        Field::output("name", "The pool's name.").arm("name"),
        Field::output("mode", "`System` or `User`.").arm("mode"),
        Field::count("node_count", "How many nodes it has.").arm("count"),
        Field::output("vm_size", "The size of its nodes.").arm("vmSize"),
        Field::output("os_type", "`Linux` or `Windows`.").arm("osType"),
        Field::output("os_sku", "Its operating system, such as `Ubuntu`.").arm("osSKU"),
        Field::output("orchestrator_version", "The Kubernetes version asked for.")
            .arm("orchestratorVersion"),
        Field::output("current_orchestrator_version", "The Kubernetes version that it runs.")
            .arm("currentOrchestratorVersion"),
        Field::output("node_image_version", "The image that its nodes run.")
            .arm("nodeImageVersion"),
        Field::output("power_state", "`Running` or `Stopped`.").arm("powerState.code"),
        Field::output("provisioning_state", "`Succeeded`, unless it is busy or has failed.")
            .arm("provisioningState"),
    ];
    Field::blocks("node_pools", "Its node pools.", fields)
        .arm("properties.agentPoolProfiles")
        .computed()
}

fn upgrades() -> Field {
    let fields = [
        Field::output("kubernetes_version", "The version, with its patch."),
        Field::flag("is_preview", "Whether AKS has the version only as a preview."),
    ];
    let description = "The versions that the control plane can go straight to, oldest first.";
    Field::blocks("upgrades", description, fields).computed()
}
