//! From a fleet's id to its hub, and why that can fail.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::recent::Recent;
use super::{Azure, Session, errors};
use crate::arm::{self, Deadline, ResourceId, Secret, Write};
use crate::fleet::Member;
use crate::hub::runs::{ListedRun, ListedSnapshot, RUNS};
use crate::hub::{
    APPLICATION_ID, Api, Endpoint, Hub, HubError, HubMember, Kind, Object, TokenSource,
};
use crate::plugin::Diagnostic;

type RecentList<T> = Recent<Result<Arc<[T]>, NoAccess>>;
/// By kind and namespace. A list with no namespace has all the objects of its kind.
type Lists<T> = Mutex<HashMap<(Kind, Option<String>), Arc<RecentList<T>>>>;

/// What the resources of one plan share of their hubs.
#[derive(Default)]
pub(super) struct Hubs {
    connections: Recent<Result<Hub, NoAccess>>,
    members: RecentList<Member>,
    objects: Lists<Object>,
    runs: Lists<ListedRun>,
    snapshots: Lists<ListedSnapshot>,
}

/// Why the hub gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoAccess {
    #[error("Azure has no {0}.")]
    NoFleet(Box<ResourceId>),
    #[error(
        "The fleet {:?} has no hub. Add a hub_profile block to it, which cannot be undone. If this \
         apply adds one, make this block wait for the fleet with depends_on.",
        .0.name()
    )]
    NoHub(Box<ResourceId>),
    #[error(transparent)]
    Arm(#[from] arm::Error),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl NoAccess {
    /// Whether a write that ended in this way may have been made all the same.
    pub fn may_have_applied(&self) -> bool {
        matches!(self, Self::Arm(_)) || matches!(self, Self::Hub(error) if error.is_transient())
    }

    /// Says that `task` failed, why, and what to do about it.
    pub fn prevents(&self, task: impl Display) -> Diagnostic {
        match self {
            Self::Arm(error) => errors::cannot(task, error),
            _ => Diagnostic::error(format!("Cannot {task}"), self.to_string()),
        }
    }
}

/// What it takes to sign in to a hub.
pub struct Credentials {
    pub endpoint: Endpoint,
    pub token: Secret,
}

impl Credentials {
    /// Asks ARM where the hub is, and Entra for a token. The hub itself is not contacted.
    pub async fn fetch(azure: &Azure<'_>, fleet: &ResourceId) -> Result<Self, NoAccess> {
        let Azure { arm, deadline } = azure;
        // The service's own error for a fleet with no hub is not known, so the fleet is read first.
        match arm.get_opt(fleet, deadline).await? {
            None => return Err(NoAccess::NoFleet(fleet.clone().into())),
            Some(body) if !has_hub(&body) => return Err(NoAccess::NoHub(fleet.clone().into())),
            Some(_) => {}
        }
        let answer = arm.write(Write::query(fleet, "listCredentials"), deadline).await;
        let answer = answer.map_err(arm::Error::from)?.body.unwrap_or_default();
        Ok(Self {
            endpoint: Endpoint::from_credentials(&answer)?,
            token: token(arm, deadline).await?,
        })
    }

    pub async fn sign_in(&self, azure: &Azure<'_>) -> Result<Hub, NoAccess> {
        let mut endpoint = self.endpoint.clone();
        if let Some(path) = azure.arm.settings().ca_certificate_path() {
            let unreadable = |why| HubError::Setup(format!("ca_certificate_path {path:?}: {why}"));
            let roots = tokio::fs::read(path).await.map_err(unreadable)?;
            endpoint = endpoint.also_trusting(&String::from_utf8_lossy(&roots));
        }
        Ok(Hub::new(&endpoint, HubTokens(azure.arm.clone()))?)
    }
}

/// Entra's tokens for the hub, which the client keeps and renews.
struct HubTokens(arm::Client);

#[async_trait]
impl TokenSource for HubTokens {
    async fn token(&self) -> Result<String, HubError> {
        // The deadline of the call that needs the token covers this as well.
        let unlimited = Deadline::new(Duration::MAX, CancellationToken::new());
        match token(&self.0, &unlimited).await {
            Ok(token) => Ok(token.expose().to_owned()),
            Err(error) => Err(HubError::SignIn(errors::cannot("sign in", &error).detail)),
        }
    }

    async fn discard(&self, token: &str) {
        self.0.discard_token(&Secret::new(token)).await;
    }
}

async fn token(arm: &arm::Client, deadline: &Deadline) -> Result<Secret, arm::Error> {
    arm.token(&format!("{APPLICATION_ID}/.default"), deadline).await
}

/// Whether the fleet with this body has a hub.
pub fn has_hub(fleet: &Json) -> bool {
    fleet["properties"]["hubProfile"].is_object()
}

/// The fleet's hub. Callers share the connection, since asking for credentials counts against the
/// subscription's writes.
pub async fn connect(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
) -> Result<Hub, NoAccess> {
    let sign_in = async { Credentials::fetch(azure, fleet).await?.sign_in(azure).await };
    session.hubs.connections.get(fleet, &azure.deadline, Box::pin(sign_in)).await
}

/// Runs a call to the hub under the operation's deadline.
pub async fn within<T>(
    azure: &Azure<'_>,
    call: impl Future<Output = Result<T, HubError>>,
) -> Result<T, NoAccess> {
    Ok(azure.deadline.run(call).await??)
}

/// Every member on the fleet's hub, as it is now.
pub async fn read_members(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
) -> Result<Vec<HubMember>, NoAccess> {
    within(azure, connect(session, azure, fleet).await?.members()).await
}

/// What the scheduler knows of each member, read once for all the resources of a plan.
pub async fn recent_members(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
) -> Result<Arc<[Member]>, NoAccess> {
    let read = async {
        Ok(read_members(session, azure, fleet).await?.iter().map(HubMember::to_member).collect())
    };
    session.hubs.members.get(fleet, &azure.deadline, Box::pin(read)).await
}

/// The objects of one kind in all namespaces, read once for all the resources of a plan.
pub async fn recent_objects(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
    kind: Kind,
) -> Result<Arc<[Object]>, NoAccess> {
    let list = |api: Api| async move { api.list(None).await };
    recent_list(&session.hubs.objects, session, azure, fleet, kind, list).await
}

/// The same for staged runs.
pub async fn recent_runs(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
    kind: Kind,
) -> Result<Arc<[ListedRun]>, NoAccess> {
    let list = |api: Api| async move { api.list(None).await };
    recent_list(&session.hubs.runs, session, azure, fleet, kind, list).await
}

/// The runs of `api`, which are those in `namespace`, as they are now. The hub cannot list one
/// placement's alone, so the releases of an apply that ask together share one list.
pub async fn fresh_runs(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
    namespace: Option<&str>,
    api: &Api,
) -> Result<Arc<[ListedRun]>, NoAccess> {
    let read = async { Ok(within(azure, api.list(None)).await?.into()) };
    let scope = (RUNS.kind(namespace), namespace.map(str::to_owned));
    let recent = Arc::clone(session.hubs.runs.lock().entry(scope).or_default());
    recent.get_fresh(fleet, &azure.deadline, Box::pin(read)).await
}

/// As [`recent_objects`], for the snapshots of placed objects.
pub async fn recent_snapshots(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
    kind: Kind,
) -> Result<Arc<[ListedSnapshot]>, NoAccess> {
    let list = |api: Api| async move { api.snapshots(None).await };
    recent_list(&session.hubs.snapshots, session, azure, fleet, kind, list).await
}

async fn recent_list<T, F: Future<Output = Result<Vec<T>, HubError>>>(
    lists: &Lists<T>,
    session: &Session,
    azure: &Azure<'_>,
    fleet: &ResourceId,
    kind: Kind,
    list: impl FnOnce(Api) -> F,
) -> Result<Arc<[T]>, NoAccess> {
    let read = async {
        let api = within(azure, connect(session, azure, fleet).await?.api(kind, None)).await?;
        Ok(within(azure, list(api)).await?.into())
    };
    let recent = Arc::clone(lists.lock().entry((kind, None)).or_default());
    recent.get(fleet, &azure.deadline, Box::pin(read)).await
}
