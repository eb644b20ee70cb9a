//! Plan warnings about the clusters on which a run is bound to fail, or to go out of order.

use std::collections::BTreeMap;

use crate::arm::ResourceId;
use crate::fleet::cluster::readiness::{self, Code, Finding};
use crate::fleet::engine::Assignment;
use crate::fleet::lists::by_cause;
use crate::fleet::run::ClusterUpdate;
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::schema::ids;
use crate::provider::session::{Azure, Session};

/// Looks at the clusters of the members that the run `name` has ahead of it.
pub async fn of_members(
    session: &Session,
    azure: &Azure<'_>,
    name: &str,
    update: &ClusterUpdate,
    members: &BTreeMap<String, Assignment>,
) -> Diagnostics {
    let members =
        members.iter().map(|(name, it)| (name.clone(), ids::of_cluster(&it.cluster))).collect();
    let found = match findings(session, azure, update, &members).await {
        Ok(found) => found,
        Err(error) => {
            return vec![Diagnostic::warning("The run's clusters were not checked", error.detail)];
        }
    };
    let dooms = |code| match code {
        Code::NodeAutoProvisioning => update.touches_nodes(),
        // It may well be at rest by the time that the run reaches it.
        Code::Busy => false,
        _ => code.blocks(),
    };
    let lines = |counts: &dyn Fn(Code) -> bool| {
        by_cause(found.iter().filter(|it| counts(it.1.code)).map(|(name, it)| (*name, &it.message)))
    };
    let summary = format!("The update run {name:?} may fail on these members");
    let failures = Diagnostic::listing(summary, lines(&dooms));
    let summary = format!("Clusters of {name:?} also upgrade themselves");
    let channels = Diagnostic::listing(summary, lines(&|code| code == Code::AutoUpgradeChannel));
    failures.into_iter().chain(channels).collect()
}

async fn findings<'a>(
    session: &Session,
    azure: &Azure<'_>,
    update: &ClusterUpdate,
    members: &'a BTreeMap<String, ResourceId>,
) -> Result<Vec<(&'a String, Finding)>, Diagnostic> {
    let reader = session.clusters.reader();
    let clusters = reader.read(azure, members.values()).await?;
    let offers = match update.version {
        Some(target) => reader.offers(azure, &clusters, target).await?,
        None => Default::default(),
    };
    let of_cluster = |id| match clusters.get(id)? {
        // A run for node images leaves each cluster at its own version.
        Ok(it) => {
            let target = update.version.or(it.cluster.version)?;
            Some(readiness::findings(&it.cluster, offers.get(id), target))
        }
        Err(why) => Some(vec![Finding::unreadable(&why.to_string())]),
    };
    let all = members
        .iter()
        .flat_map(|(name, id)| of_cluster(id).into_iter().flatten().map(move |it| (name, it)));
    Ok(all.collect())
}
