//! The ephemeral `aksfleet_hub_credentials`.

use async_trait::async_trait;

use crate::arm::ResourceId;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Value};
use crate::provider::schema::{Declared, Field, Fields, Timeout, ids};
use crate::provider::session::errors::named;
use crate::provider::session::hub::{Credentials, NoAccess, within};
use crate::provider::session::{Azure, Session};

const SKIP_CHECK: &str = "skip_access_check";

pub struct HubCredentials(Fields);

impl HubCredentials {
    pub fn new() -> Self {
        Self(Fields::new([
            super::fleet_argument(),
            Field::flag(
                SKIP_CHECK,
                "Whether to hand out the credentials without first listing the hub's members with \
                 them. Set it for an identity whose role covers only some namespaces.",
            ),
            Field::output("host", "The `https://` address of the hub's API server."),
            Field::output("cluster_ca_certificate", "The hub's certificate authority, in PEM."),
            Field::output(
                "token",
                "An Entra token for the hub, for the identity that the provider signs in as. It is \
                 not renewed during a run.",
            )
            .sensitive(),
            Field::output(
                "kube_config",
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
        let fleet = ids::required(config, ids::FLEET_ARGUMENT, ids::FLEET)?;
        let Credentials { endpoint, token } = open(&azure, &fleet, config)
            .await
            .map_err(|why| why.prevents(format!("sign in to the hub of {}", named(&fleet))))?;
        let found = Value::object([
            ("kube_config", endpoint.kubeconfig(token.expose()).into()),
            ("host", endpoint.host.into()),
            ("cluster_ca_certificate", endpoint.ca_certificate.into()),
            ("token", token.expose().into()),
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
    if !config.get(SKIP_CHECK).is_true() {
        within(azure, credentials.sign_in(azure).await?.check_role()).await?;
    }
    Ok(credentials)
}
