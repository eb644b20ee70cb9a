//! A fleet's members, read for a plan's warnings or before a run starts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::hub::{self, NoAccess};
use super::recent::Recent;
use super::{Azure, Session};
use crate::arm::{Collection, Error, ResourceId};
use crate::fleet::cluster::Provisioning;
use crate::fleet::health::Eligibility;
use crate::fleet::{Labels, Member};
use crate::hub::HubMember;
use crate::plugin::Value;
use crate::provider::schema::{Maybe, Timeout, ids};

/// A warning is not worth a longer wait, unless the `timeouts` block says so.
pub const WARNING_TIMEOUT: Timeout = Timeout::new("read", SignedDuration::from_mins(1));

/// What ARM says of a fleet.
pub struct Roster {
    pub has_hub: bool,
    /// With their names, groups and labels.
    pub members: Vec<Member>,
    /// By its member's name, each cluster that a run can upgrade. Arc-enabled ones are left out.
    pub aks_clusters: BTreeMap<String, ResourceId>,
    /// The name of each member that is in a cluster mesh, with the mesh's profile.
    pub meshed: Vec<(String, ResourceId)>,
    pub memberships: Vec<Membership>,
}

/// The tie between a fleet and a cluster of any type.
pub struct Membership {
    pub name: String,
    pub group: Option<String>,
    /// The cluster's id as ARM spells it.
    pub cluster_text: String,
    pub cluster: Option<ResourceId>,
    pub provisioning: Provisioning,
}

impl Roster {
    /// Asks ARM afresh. `None` if the fleet does not exist.
    pub async fn read(azure: &Azure<'_>, id: &ResourceId) -> Result<Option<Self>, Error> {
        let Azure { arm, deadline } = azure;
        let Some(fleet) = arm.get_opt(id, deadline).await? else { return Ok(None) };
        let members = Collection::children(id, ids::collection(ids::MEMBER));
        let bodies = arm.list(&members, deadline).await?;
        Ok(Some(Self {
            has_hub: hub::has_hub(&fleet),
            members: bodies.iter().map(member).collect(),
            aks_clusters: bodies.iter().filter_map(|it| Some((name(it), aks_of(it)?))).collect(),
            meshed: bodies.iter().filter_map(|it| Some((name(it), mesh_of(it)?))).collect(),
            memberships: bodies.iter().map(membership).collect(),
        }))
    }

    /// The members that a run can upgrade.
    pub fn upgradable(&self) -> Vec<Member> {
        self.members.iter().filter(|it| self.aks_clusters.contains_key(&it.name)).cloned().collect()
    }
}

/// What a session has read so far.
#[derive(Default)]
pub struct Rosters {
    from_arm: Recent<Result<Option<Arc<Roster>>, Error>>,
    from_hub: Recent<Result<Arc<[Member]>, NoAccess>>,
    /// By name, whether each fleet that this plan makes may get a hub.
    new_fleets: Mutex<BTreeMap<String, bool>>,
}

impl Rosters {
    pub fn note_new_fleet(&self, planned: &Value, may_have_hub: bool) {
        let name = ids::NAME.known(planned).unwrap_or_default().to_owned();
        *self.new_fleets.lock().entry(name).or_default() |= may_have_hub;
    }

    /// The name of the one fleet that this plan makes, which an unknown id most likely refers to.
    pub fn only_new_fleet(&self) -> Option<String> {
        let new = self.new_fleets.lock();
        new.keys().next().filter(|_| new.len() == 1).cloned()
    }

    /// Whether this plan makes the fleet with no hub. A new fleet's id is unknown to the blocks
    /// that refer to it, so for an unknown id this must hold for every new fleet.
    pub fn is_planned_without_hub(&self, fleet: &Maybe<ResourceId>) -> bool {
        let new = self.new_fleets.lock();
        match fleet {
            Maybe::Known(id) => new.get(&id.name().to_lowercase()) == Some(&false),
            _ => !new.is_empty() && !new.values().any(|may_have_hub| *may_have_hub),
        }
    }
}

impl Session {
    /// The roster that the plan shares, or a fresh one once the apply has written to the fleet.
    pub(in crate::provider) async fn roster(
        &self,
        azure: &Azure<'_>,
        fleet: &ResourceId,
    ) -> Result<Option<Arc<Roster>>, Error> {
        let reader = FleetReader { session: self, azure: azure.clone(), fleet: fleet.clone() };
        if azure.arm.has_written(fleet) { reader.ask_arm().await } else { reader.roster().await }
    }
}

/// Reads one fleet while a plan is made.
pub struct FleetReader<'a> {
    session: &'a Session,
    pub azure: Azure<'a>,
    fleet: ResourceId,
}

impl<'a> FleetReader<'a> {
    /// `None` if Azure cannot be asked yet, or if it is too late to warn: the CLI plans each object
    /// again during the apply, when the fleet may be half changed.
    pub fn of(session: &'a Session, planned: &Value) -> Option<Self> {
        Self::of_fleet(session, planned, ids::known(planned, ids::FLEET_ID)?)
    }

    /// The same for a block that names its fleet in another way.
    pub fn of_fleet(session: &'a Session, planned: &Value, fleet: ResourceId) -> Option<Self> {
        let azure = session.azure(WARNING_TIMEOUT.of(planned)).ok()?;
        (!azure.arm.has_written(&fleet)).then_some(Self { session, azure, fleet })
    }

    /// `None` if the fleet does not exist.
    pub async fn roster(&self) -> Result<Option<Arc<Roster>>, Error> {
        let ask = Box::pin(self.ask_arm());
        self.session.rosters.from_arm.get(&self.fleet, &self.azure.deadline, ask).await
    }

    /// The roster's members with all that the hub's scheduler knows of them.
    pub async fn hub_view(&self, roster: &Roster) -> Result<Arc<[Member]>, NoAccess> {
        let ask = Box::pin(self.ask_hub(roster));
        self.session.rosters.from_hub.get(&self.fleet, &self.azure.deadline, ask).await
    }

    async fn ask_arm(&self) -> Result<Option<Arc<Roster>>, Error> {
        Ok(Roster::read(&self.azure, &self.fleet).await?.map(Arc::new))
    }

    async fn ask_hub(&self, roster: &Roster) -> Result<Arc<[Member]>, NoAccess> {
        let on_hub = hub::read_members(self.session, &self.azure, &self.fleet).await?;
        let names: BTreeSet<_> = on_hub.iter().map(|member| &member.name).collect();
        let absent =
            roster.members.iter().filter(|it| !names.contains(&it.name)).map(|it| Member {
                eligibility: Some(Eligibility::Ineligible("it is not on the hub".to_owned())),
                ..it.clone()
            });
        Ok(on_hub.iter().map(HubMember::to_member).chain(absent).collect())
    }
}

/// The profile of the mesh that the member with this body is in.
pub fn mesh_of(member: &Json) -> Option<ResourceId> {
    member["properties"]["meshProperties"]["clusterMeshProfileResourceId"].as_str()?.parse().ok()
}

fn aks_of(member: &Json) -> Option<ResourceId> {
    let cluster: ResourceId = member["properties"]["clusterResourceId"].as_str()?.parse().ok()?;
    cluster.is(ids::AKS_CLUSTER).then_some(cluster)
}

fn name(body: &Json) -> String {
    body["name"].as_str().unwrap_or_default().to_lowercase()
}

fn membership(body: &Json) -> Membership {
    let properties = &body["properties"];
    let cluster = properties["clusterResourceId"].as_str().unwrap_or_default();
    Membership {
        name: name(body),
        group: properties["group"].as_str().filter(|group| !group.is_empty()).map(str::to_owned),
        cluster_text: cluster.to_owned(),
        cluster: cluster.parse().ok(),
        provisioning: Provisioning::of(properties),
    }
}

fn member(body: &Json) -> Member {
    let labels = body["properties"]["labels"].as_object().into_iter().flatten();
    let labels = labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())));
    let group = body["properties"]["group"].as_str().map(str::to_owned);
    Member {
        name: name(body),
        group,
        labels: Labels::complete(labels.collect()),
        ..Member::default()
    }
}
