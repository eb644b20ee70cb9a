//! The ephemeral `aksfleet_hub_credentials`.

use async_trait::async_trait;

use crate::arm::ResourceId;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::fleet_with_hub;
use crate::provider::schema::{Attribute, Declared, Field, Fields, Flag, Text, Timeout, ids};
use crate::provider::session::errors::named;
use crate::provider::session::hub::{Credentials, NoAccess, within};
use crate::provider::session::{Azure, Session};

const SKIP_CHECK: Attribute<Flag> = Attribute::new("skip_access_check");
const HOST: Attribute<Text> = Attribute::new("host");
const CA_CERTIFICATE: Attribute<Text> = Attribute::new("cluster_ca_certificate");
const TOKEN: Attribute<Text> = Attribute::new("token");
const KUBE_CONFIG: Attribute<Text> = Attribute::new("kube_config");

pub struct HubCredentials(Fields);

impl HubCredentials {
    pub fn new() -> Self {
        Self(Fields::new([
            fleet_with_hub(),
            Field::flag(
                SKIP_CHECK,
                "Whether to hand out the credentials without first listing the hub's members with \
                 them. Set it for an identity whose role covers only some namespaces.",
            ),
            Field::output(HOST, "The `https://` address of the hub's API server."),
            Field::output(CA_CERTIFICATE, "The hub's certificate authority, in PEM."),
            Field::output(
                TOKEN,
                "An Entra token for the hub, for the identity that the provider signs in as. It is \
                 not renewed during a run.",
            )
            .sensitive(),
            Field::output(
                KUBE_CONFIG,
                "A kubeconfig that holds the three values above and runs no other program.",
            )
            .sensitive(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

impl Declared for HubCredentials {
    fn description(&self) -> String {
        "Signs in to a fleet's hub, for the kubernetes and helm providers. It needs neither `az` \
         nor `kubelogin`, and nothing of it reaches state or a plan file."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for HubCredentials {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let fleet = ids::required(config, ids::FLEET_ID, ids::FLEET)?;
        let Credentials { endpoint, token } = open(&azure, &fleet, config)
            .await
            .map_err(|why| why.prevents(format!("sign in to the hub of {}", named(&fleet))))?;
        let found = Value::object([
            KUBE_CONFIG.is(endpoint.kubeconfig(token.expose())),
            HOST.is(endpoint.host),
            CA_CERTIFICATE.is(endpoint.ca_certificate),
            TOKEN.is(token.expose()),
        ]);
        Ok(self.0.answer(config, &found))
    }
}

/// The provider that takes the credentials would say only "forbidden" or "no such host", so they
/// are tried here, where the advice is known.
async fn open(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    config: &Value,
) -> Result<Credentials, NoAccess> {
    let credentials = Credentials::fetch(azure, fleet).await?;
    if !SKIP_CHECK.is_true(config) {
        within(azure, credentials.sign_in(azure).await?.check_role()).await?;
    }
    Ok(credentials)
}
