//! What holds a cluster in a fleet, or a member in a mesh.

use std::time::{Duration, Instant};

use serde_json::Value as Json;

use super::fields::CLUSTER;
use crate::arm::{Collection, Error, Phase, ResourceId};
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::Put;
use crate::provider::schema::{Api, Attribute, Object, Text, ids};
use crate::provider::session::errors::named;
use crate::provider::session::roster::{FleetReader, mesh_of};
use crate::provider::session::{Azure, Session};

pub const MESH: Attribute<Object> = Attribute::new("mesh");
pub const MESH_PROFILE: Attribute<Text> = Attribute::new("cluster_mesh_profile_id");

const WARNING_TIMEOUT: Duration = Duration::from_secs(10);
const ALREADY_JOINED: &str = "ClusterAlreadyJoinedAnotherFleet";

/// The CLI does not order the create of one member after the delete of another.
const TIME_TO_START_LEAVING: Duration = Duration::from_secs(10);

/// After a refused join, waits for the member that holds the cluster to leave, or names it.
pub async fn wait_for_holder(put: &Put<'_>, error: Error) -> Result<(), Error> {
    let Put { azure, id, attempts, .. } = *put;
    let cluster =
        ids::known(&put.planned, CLUSTER).filter(|_| error.code() == Some(ALREADY_JOINED));
    let Some(cluster) = &cluster else { return Err(error) };
    let Some(holder) = find_holder(azure, id, cluster, &error).await else {
        // It may have left since the refusal.
        return if attempts == 1 { Ok(()) } else { Err(error) };
    };
    let start = Instant::now();
    let is_decided = |body: Option<&Json>| {
        let stays = |body| Phase::of_body(body) != Phase::Deleting;
        body.is_none_or(|body| stays(body) && start.elapsed() >= TIME_TO_START_LEAVING)
    };
    let cause = match azure.arm.wait_until(&holder, &azure.deadline, is_decided).await {
        Ok(None) => return Ok(()),
        Err(stopped) if stopped.is_cancelled() => return Err(stopped),
        _ if holder.root() == id.root() => {
            "It is in this same fleet, so Azure Policy or a person may have joined the cluster. \
             Import that member under its own name, or delete it."
        }
        _ => "A cluster is in one fleet at a time. Delete that member.",
    };
    Err(error.advising(format!(
        "The {} of the {} holds the cluster:\n\n  {holder}\n\n{cause}\n\nIf this member replaces \
         that one, the cause is create_before_destroy, here or on a resource that depends on this \
         one: the old member must leave first. Remove that setting. If this apply deletes it later \
         for another reason, apply again.",
        named(&holder),
        named(&holder.root())
    )))
}

/// Looks in this fleet, then in those that the error names, then in the subscription's others.
async fn find_holder(
    azure: &Azure<'_>,
    id: &ResourceId,
    cluster: &ResourceId,
    error: &Error,
) -> Option<ResourceId> {
    let Azure { arm, deadline } = azure;
    let id_in = |text: &Json| text.as_str()?.parse::<ResourceId>().ok();
    let words = error.api()?.message.split([' ', '\'', '"']);
    let mentioned = words.filter_map(|it| it.trim_end_matches('.').parse::<ResourceId>().ok());
    let mut fleets: Vec<_> =
        [id.clone()].into_iter().chain(mentioned).map(|it| it.root()).collect();
    let all = arm.list(&Collection::in_subscription(id.subscription(), ids::FLEET), deadline).await;
    fleets.extend(all.iter().flatten().filter_map(|fleet| id_in(&fleet["id"])));
    for fleet in fleets.iter().filter(|it| it.is(ids::FLEET)) {
        let members = Collection::children(fleet, ids::collection(ids::MEMBER));
        let holder = (arm.list(&members, deadline).await.iter().flatten())
            .filter(|it| id_in(&it["properties"]["clusterResourceId"]).as_ref() == Some(cluster))
            .find_map(|it| id_in(&it["id"]).filter(|other| other != id));
        if holder.is_some() {
            return holder;
        }
    }
    None
}

/// The warning for a planned delete of a member that is in a mesh. Only a preview version shows
/// that, and a plan goes on without the warning if it cannot be read.
pub async fn held_by_mesh(session: &Session, member: &Value) -> Option<Diagnostic> {
    let id = ids::known(member, ids::ID)?;
    let mesh = if session.api() == Api::Preview && !MESH.of(member).is_unknown() {
        ids::known(MESH.of(member), MESH_PROFILE)?
    } else {
        let azure = session.azure(WARNING_TIMEOUT).ok()?;
        mesh_of(&azure.at_least(Api::Preview).refresh(&id, &azure.deadline).await.ok()??)?
    };
    let detail = format!(
        "The service does not let the {} leave the fleet while the {} holds it. Unless this apply \
         destroys that profile first, keep the member for one more apply, and take it out of the \
         mesh: change the profile's member_selector, or the member's labels together with the \
         profile's reconcile_triggers.",
        named(&id),
        named(&mesh)
    );
    Some(Diagnostic::warning("The member is in a cluster mesh", detail))
}

/// Says what becomes of the objects that a hub has placed on a member which leaves.
pub async fn keeps_workloads(session: &Session, member: &Value) -> Option<Diagnostic> {
    let id = ids::known(member, ids::ID)?;
    let roster = FleetReader::of_fleet(session, member, id.root())?.roster().await.ok()??;
    let detail = format!(
        "Whatever the hub has placed on the {} stays there, and gets no more changes. A PickN \
         placement picks another member in its place.",
        named(&id)
    );
    roster.has_hub.then(|| Diagnostic::warning("A member that leaves keeps its workloads", detail))
}
