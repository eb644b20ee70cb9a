//! `aksfleet_cluster`: an AKS cluster, as far as upgrades care.

use async_trait::async_trait;

use super::fields::{GROUP, VERSION, exports};
use super::fleet::CLUSTER_ID;
use crate::arm::ResourceId;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Path, Value};
use crate::provider::schema::formats::{AnyCase, ArmId, Pattern, RESOURCE_GROUP};
use crate::provider::schema::ids::{self, NAME};
use crate::provider::schema::{
    Attribute, BlockDiagnostics, Blocks, Declared, Field, Fields, Flag, Timeout,
};
use crate::provider::session::errors::{cannot, failed_to};
use crate::provider::session::{Azure, Session, clusters};

const UPGRADES: Attribute<Blocks> = Attribute::new("upgrades");
const IS_PREVIEW: Attribute<Flag> = Attribute::new("is_preview");

const CLUSTER_NAME: AnyCase<Pattern> = AnyCase(Pattern {
    regex: "[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?",
    rule: "1 to 63 letters, digits, hyphens or underscores, with a letter or digit at each end",
});

pub struct Cluster(Fields);

impl Cluster {
    pub fn new() -> Self {
        let fields = Fields::new(address()).and(exports().iter().cloned());
        let rest = [upgrades(), Timeout::block(&[Timeout::READ])];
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
            tokio::join!(clusters::body(&azure, &id), clusters::upgrade_profile(&azure, &id));
        let cluster = cluster.map_err(failed_to("read", &id))?;
        let profile = profile.map_err(failed_to("read the upgrades on offer to", &id))?;

        let mut state = self.0.refreshed(&self.0.read_object(&id, &cluster), config);
        let offers = profile.into_iter().map(|offer| {
            Value::object([VERSION.is(offer.version.to_string()), IS_PREVIEW.is(offer.is_preview)])
        });
        UPGRADES.set(&mut state, Value::list(offers));
        Ok(state)
    }
}

async fn id_for(azure: &Azure<'_>, config: &Value) -> Result<ResourceId, Diagnostic> {
    let Some((name, group)) = NAME.known(config).zip(GROUP.known(config)) else {
        return ids::required(config, CLUSTER_ID, ids::AKS_CLUSTER);
    };
    let subscription = azure.arm.subscription_id(&azure.deadline).await;
    let subscription = subscription.map_err(|error| cannot("find the subscription", &error))?;
    Ok(ResourceId::new(&subscription, group, ids::AKS_CLUSTER, name))
}

fn address() -> [Field; 4] {
    [
        Field::text(
            CLUSTER_ID,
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
        Field::output(ids::ID, "Its Azure resource id.").in_id(|id| id.to_string().into()),
    ]
}

fn check_address(config: &Value, report: &mut BlockDiagnostics) {
    let why = format!("Give either {CLUSTER_ID}, or both {NAME} and {GROUP}.");
    let (id, parts) = (CLUSTER_ID.value(config), [NAME, GROUP].map(|part| part.value(config)));
    if id.is_set() && parts.iter().any(|part| part.is_set()) {
        report.refuse(CLUSTER_ID, why);
    } else if id.is_null() && parts.iter().any(|part| part.is_null()) {
        report.refuse(Path::default(), why);
    }
}

fn upgrades() -> Field {
    let fields = [
        Field::output(VERSION, "The version, with its patch."),
        Field::flag(IS_PREVIEW, "Whether AKS has the version only as a preview."),
    ];
    let description = "The versions that the control plane can go straight to, oldest first.";
    Field::blocks(UPGRADES, description, fields).computed()
}
