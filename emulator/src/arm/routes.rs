//! Finds what a path names, and hands the call on.

use percent_encoding::percent_decode_str;
use serde_json::json;
use uuid::Uuid;

use super::aks::ClusterScope;
use super::list::Collection;
use super::platform::Platform;
use super::{Arm, Call};
use crate::api::id::{AKS_TYPE, ARC_TYPE, ClusterId, Kind, PROVIDER, ResourceId, segments};
use crate::api::version::{self, Api};
use crate::faults::Effect;
use crate::http::{ArmError, ArmResult, Reply};

enum Route {
    List(Collection),
    Object(ResourceId),
    Action(ResourceId, String),
    Clusters(ClusterScope),
    Versions {
        subscription: String,
        location: String,
    },
    Cluster(ClusterId),
    UpgradeProfile(ClusterId),
    /// With the subscription.
    Platform(String, Platform),
    OperationStatus(String),
    OperationResult(String),
}

impl Route {
    fn parse(path: &str) -> Option<Self> {
        let decoded: Vec<_> = segments(path)
            .into_iter()
            .map(|part| percent_decode_str(part).decode_utf8_lossy())
            .collect();
        let spelled: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let lowered: Vec<String> = spelled.iter().map(|part| part.to_lowercase()).collect();
        let lowered: Vec<&str> = lowered.iter().map(String::as_str).collect();
        if spelled.iter().any(|part| part.contains('/')) {
            return None;
        }
        let object = |length| ResourceId::from_segments(spelled.get(..length)?);
        let cluster = || ClusterId::from_segments(spelled.get(..8)?);
        let ours = |provider: &str| provider.eq_ignore_ascii_case(PROVIDER);

        Some(match *lowered.strip_prefix(&["subscriptions"])? {
            [subscription, ref path @ ..]
                if let Some(it) = Platform::parse(path, &lowered, cluster) =>
            {
                Self::Platform(subscription.into(), it)
            }
            [subscription, "providers", provider, collection] => {
                Self::top_level_list(subscription, None, provider, collection)?
            }
            [subscription, "resourcegroups", group, "providers", provider, collection] => {
                Self::top_level_list(subscription, Some(group), provider, collection)?
            }
            [subscription, "providers", provider, "locations", location, "kubernetesversions"]
                if ours(provider) =>
            {
                Self::Versions { subscription: subscription.into(), location: location.into() }
            }
            [_, "providers", _, "locations", _, "operations", name] => {
                Self::OperationStatus(name.into())
            }
            [_, "providers", _, "locations", _, "operationresults", name] => {
                Self::OperationResult(name.into())
            }
            [_, _, _, _, _, "managedclusters" | "connectedclusters", _] => {
                Self::Cluster(cluster()?)
            }
            [_, _, _, _, _, "managedclusters", _, "upgradeprofiles", "default"] => {
                Self::UpgradeProfile(cluster()?)
            }
            [_, _, _, _, _, "fleets", _, last] => match Kind::child_named(last) {
                Some(kind) => Self::List(Collection::Children(object(8)?, kind)),
                None => Self::Action(object(8)?, last.into()),
            },
            [_, _, _, _, _, "fleets", _, _, _, action] => Self::Action(object(10)?, action.into()),
            _ => Self::Object(object(spelled.len())?),
        })
    }

    fn top_level_list(
        subscription: &str,
        group: Option<&str>,
        provider: &str,
        collection: &str,
    ) -> Option<Self> {
        let is = |resource_type: &str| {
            resource_type.eq_ignore_ascii_case(&format!("{provider}/{collection}"))
        };
        let (subscription, group) = (subscription.to_owned(), group.map(str::to_owned));
        if is(&Kind::Fleet.resource_type()) {
            return Some(Self::List(Collection::Fleets { subscription, group }));
        }
        let is_arc = is(ARC_TYPE);
        (is_arc || is(AKS_TYPE)).then_some(Self::Clusters(ClusterScope {
            subscription,
            group,
            is_arc,
        }))
    }
}

/// Whether a path names a collection.
pub fn is_list(path: &str) -> bool {
    matches!(Route::parse(path), Some(Route::List(_) | Route::Clusters(_)))
}

pub(super) fn not_found(id: &ResourceId) -> ArmError {
    let message = format!(
        "The resource '{}/{}' was not found in the resource group '{}'.",
        id.kind.resource_type(),
        id.name,
        id.group
    );
    ArmError::new(404, "ResourceNotFound", message)
}

fn unsupported(call: Call<'_>) -> ArmError {
    let message = format!("{} is not supported on '{}'.", call.request.method, call.request.path);
    ArmError::new(405, "MethodNotAllowed", message)
}

impl Arm {
    pub fn serve(&mut self, call: Call<'_>) -> Reply {
        let reply = self.route(call).unwrap_or_else(Reply::from);
        self.publish_runs();
        reply
    }

    fn route(&mut self, call: Call<'_>) -> ArmResult {
        let request = call.request;
        let route = Route::parse(&request.path).ok_or_else(|| {
            ArmError::new(
                400,
                "InvalidResourceType",
                format!("The emulator does not serve '{}'.", request.path),
            )
        })?;
        version::requested(request)?;
        match (request.method.as_str(), route) {
            ("GET", Route::OperationStatus(name)) => self.operation_status(call, &name),
            ("GET", Route::OperationResult(name)) => self.operation_result(call, &name),
            ("GET", Route::Cluster(id)) => self.read_cluster(call, &id),
            ("GET", Route::UpgradeProfile(id)) => self.read_upgrade_profile(call, &id),
            ("GET", Route::Clusters(scope)) => self.list_clusters(call, &scope),
            ("GET", Route::Versions { subscription, location }) => {
                self.list_versions(call, &subscription, &location)
            }
            ("GET", Route::Platform(subscription, what)) => {
                self.read_platform(call, &subscription, &what)
            }
            ("GET", Route::List(collection)) => self.list(call, &collection),
            (method, Route::Object(id)) => {
                let (id, api) = self.locate(call, &id)?;
                match (method, id.kind) {
                    ("GET", _) => self.read(call, &id, api),
                    ("PATCH", Kind::Gate) => {
                        self.act(call, &id, |arm| arm.patch_gate(call, &id, api))
                    }
                    (_, Kind::Gate) => Err(unsupported(call)),
                    ("PUT", _) => self.put(call, &id, api),
                    ("PATCH", Kind::Fleet | Kind::Member | Kind::Namespace) => {
                        self.act(call, &id, |arm| arm.patch(call, &id, api))
                    }
                    ("DELETE", _) => self.delete(call, &id, api),
                    _ => Err(unsupported(call)),
                }
            }
            ("POST", Route::Action(id, action)) => {
                let (id, api) = self.locate(call, &id)?;
                if (id.kind, action.as_str()) == (Kind::Fleet, "listcredentials") {
                    return self.list_credentials(&id).map(|body| Reply::json(200, body));
                }
                self.act(call, &id, |arm| match (id.kind, action.as_str()) {
                    (Kind::Run, "start") => arm.start_run(&id, api),
                    (Kind::Run, "stop") => arm.stop_run(&id, api),
                    (Kind::Run, "skip") => arm.skip_in_run(&id, api, &request.json()?),
                    (Kind::Profile, "generateupdaterun") => arm.generate_run(call, &id),
                    (Kind::Mesh, "apply") => arm.apply_mesh(&id, api),
                    _ => Err(unsupported(call)),
                })
            }
            _ => Err(unsupported(call)),
        }
    }

    /// Checks everything above an object, and returns its id as the service spells it.
    fn locate(&mut self, call: Call<'_>, id: &ResourceId) -> ArmResult<(ResourceId, Api)> {
        let api = self.api_for(call, id.kind)?;
        self.check_scope(&id.subscription, Some(&id.group))?;
        let id = match (self.store.spelling(id), id.kind) {
            (Some(stored), _) => stored.clone(),
            (None, Kind::Fleet) => id.clone(),
            (None, kind) => self.parent(id)?.child(kind, &id.name),
        };
        if let Some(Effect::MoveEtag { patch }) = call.effect {
            self.store.patch(&id, patch.as_ref().unwrap_or(&json!({})));
        }
        Ok((id, api))
    }

    pub(super) fn api_for(&self, call: Call<'_>, kind: Kind) -> ArmResult<Api> {
        let api = Api::of(call.request, &self.settings.extra_api_versions)?;
        if api < kind.since() {
            let message = format!("This api-version has no type '{}'.", kind.resource_type());
            return Err(ArmError::new(400, "NoRegisteredProviderFound", message));
        }
        Ok(api)
    }

    pub(super) fn check_scope(&self, subscription: &str, group: Option<&str>) -> ArmResult<()> {
        if Uuid::try_parse(subscription).is_err() {
            let message = format!("The subscription id '{subscription}' is malformed.");
            return Err(ArmError::new(400, "InvalidSubscriptionId", message));
        }
        let missing = &self.settings.missing_resource_groups;
        match group.filter(|group| missing.iter().any(|pattern| pattern.matches(group))) {
            Some(group) => {
                let message = format!("The resource group '{group}' could not be found.");
                Err(ArmError::new(404, "ResourceGroupNotFound", message))
            }
            None => Ok(()),
        }
    }

    pub(super) fn parent(&self, id: &ResourceId) -> ArmResult<&ResourceId> {
        self.store.spelling(&id.fleet()).ok_or_else(|| {
            let message = format!("The parent resource '{}' was not found.", id.fleet());
            ArmError::new(404, "ParentResourceNotFound", message)
        })
    }
}
