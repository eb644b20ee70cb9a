//! A fleet's members with their clusters, as the data sources about a fleet show them.

use std::sync::Arc;

use crate::arm::{ApiError, Error, ResourceId};
use crate::plugin::{Diagnostic, Value};
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Attribute, Field, Text, ids};
use crate::provider::session::clusters::{ClusterReader, Clusters, Record, Unreadable};
use crate::provider::session::errors::failed_to;
use crate::provider::session::roster::{Membership, Roster};
use crate::provider::session::{Azure, Session};

const GROUP: Attribute<Text> = Attribute::new("group");
pub const CLUSTER_ID: Attribute<Text> = Attribute::new("kubernetes_cluster_id");

pub struct FleetClusters {
    pub id: ResourceId,
    pub reader: Arc<ClusterReader>,
    pub clusters: Clusters,
    pub roster: Arc<Roster>,
}

/// What is behind a member.
pub enum Behind<'a> {
    Aks(&'a Record),
    /// With its record, if such clusters were asked for.
    Arc(Option<&'a Record>),
    Unreadable(Unreadable),
}

impl FleetClusters {
    /// Reads the members, and those of their clusters that have one of `types`.
    pub async fn read(
        session: &Session,
        azure: &Azure<'_>,
        config: &Value,
        types: &[&str],
    ) -> Result<Self, Diagnostic> {
        let id = ids::required(config, ids::FLEET_ID, ids::FLEET)?;
        let absent =
            || Error::Api(Box::new(ApiError::new("ResourceNotFound", "It does not exist.")));
        let roster = session.roster(azure, &id).await.and_then(|roster| roster.ok_or_else(absent));
        let roster = roster.map_err(failed_to("list the members of", &id))?;
        let is_changed = azure.arm.has_written(&id);
        let reader = if is_changed { Arc::default() } else { session.clusters.reader() };
        let all = roster.memberships.iter().flat_map(|member| &member.cluster);
        let wanted: Vec<_> = all.filter(|id| types.iter().any(|it| id.is(it))).collect();
        let clusters = reader.read(azure, wanted).await?;
        Ok(Self { id, reader, clusters, roster })
    }

    /// Every member, in order of name.
    pub fn members(&self) -> Vec<(&Membership, Behind<'_>)> {
        let behind = |id: &ResourceId| match self.clusters.get(id) {
            Some(Ok(record)) if id.is(ids::ARC_CLUSTER) => Some(Behind::Arc(Some(record))),
            Some(Ok(record)) => Some(Behind::Aks(record)),
            Some(Err(why)) => Some(Behind::Unreadable(why.clone())),
            None => id.is(ids::ARC_CLUSTER).then_some(Behind::Arc(None)),
        };
        let neither = || {
            let why = "it is neither an AKS nor an Arc-enabled cluster.";
            Behind::Unreadable(Unreadable::Refused(why.to_owned()))
        };
        let members = self.roster.memberships.iter();
        let mut members: Vec<_> = members
            .map(|it| (it, it.cluster.as_ref().and_then(behind).unwrap_or_else(neither)))
            .collect();
        members.sort_by_key(|(member, _)| &member.name);
        members
    }
}

pub fn fleet_argument() -> Field {
    Field::text(ids::FLEET_ID, ArmId([ids::FLEET]), "The fleet.").required()
}

/// The fields that [`member_entries`] fills.
pub fn member_fields() -> [Field; 3] {
    [
        Field::output(ids::NAME, "The member's name."),
        Field::output(GROUP, "Its update group."),
        Field::output(CLUSTER_ID, "Its cluster."),
    ]
}

pub fn member_entries(member: &Membership) -> [(&'static str, Value); 3] {
    [
        ids::NAME.is(member.name.as_str()),
        GROUP.is(member.group.as_deref()),
        CLUSTER_ID.is(member.cluster_text.as_str()),
    ]
}
