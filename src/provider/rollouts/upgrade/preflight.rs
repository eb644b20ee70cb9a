//! What the plan of a request checks beyond the clusters themselves, and the warnings that follow.

use std::collections::BTreeMap;

use crate::arm::{Collection, ResourceId};
use crate::fleet::cluster::Route;
use crate::fleet::engine::{Contract, Fleet, MemberCluster, Snapshot};
use crate::fleet::lists::{by_cause, listed, some_of};
use crate::fleet::preflight::{Candidate, Capacity};
use crate::fleet::rollout;
use crate::fleet::upgrade::{Need, Request};
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::schema::{Api, ids};
use crate::provider::session::Azure;
use crate::provider::session::clusters::read_capacity;

#[derive(Default)]
pub struct Preflight {
    capacity: Capacity,
    /// About what could not be read, and about the fleet as a whole.
    warnings: Diagnostics,
}

fn candidate<'a>(member: &'a MemberCluster, request: &Request) -> Option<Candidate<'a>> {
    let (id, touches_nodes) = (&member.id, !request.control_plane_only);
    Some(Candidate { id, cluster: member.cluster()?, target: request.version, touches_nodes })
}

impl Preflight {
    /// Checks the clusters that `request` may take in after `earlier`, and marks in the snapshot
    /// those that AKS is sure to refuse.
    pub async fn run(
        azure: &Azure<'_>,
        fleet_id: Option<&ResourceId>,
        request: &Request,
        earlier: &Contract,
        snapshot: &mut Snapshot,
    ) -> Result<Self, Diagnostic> {
        // The surge nodes of a run under way are given back before this request starts.
        let is_at_rest = !snapshot.runs.iter().any(|run| run.state.is_under_way());
        let is_new = earlier.request.as_ref() != Some(request);
        let clusters = snapshot.fleet.iter_mut().flat_map(|fleet| &mut fleet.clusters);
        let due = clusters.filter(|(name, it)| {
            matches!(it.need(request), Need::Upgrade { .. })
                && (is_new || earlier.awaits(name, &it.id))
        });
        let due: Vec<_> = due.map(|it| it.1).collect();
        if due.is_empty() {
            return Ok(Self::default());
        }
        let candidates: Vec<_> = due.iter().filter_map(|it| candidate(it, request)).collect();
        let (capacity, unread) = read_capacity(azure, &candidates).await?;
        for member in due {
            let findings = candidate(member, request)
                .map(|it| [capacity.lock(it), capacity.lack(it).filter(|_| is_at_rest)]);
            member.obstacle = findings
                .into_iter()
                .flatten()
                .flatten()
                .find(|it| it.code.blocks())
                .map(|it| it.message);
        }
        let rivals = match fleet_id.filter(|_| is_new) {
            Some(fleet) => rival_profiles(azure, fleet, request).await,
            None => None,
        };
        Ok(Self { capacity, warnings: unread.into_iter().chain(rivals).collect() })
    }

    /// What to know of the clusters that a contract has yet to upgrade.
    pub fn warnings(self, contract: &Contract, fleet: &Fleet) -> Diagnostics {
        let Some(request) = &contract.request else { return Vec::new() };
        let open =
            contract.listed().filter(|(_, it)| it.dropped.is_none() && it.next_hop().is_some());
        let candidates: BTreeMap<_, _> = open
            .filter_map(|(name, _)| Some((name, candidate(fleet.clusters.get(name)?, request)?)))
            .collect();
        let cautions = candidates.iter().flat_map(|(name, it)| {
            self.cautions(*it, &fleet.clusters[*name]).into_iter().flatten().map(|why| (*name, why))
        });
        let cautions =
            Diagnostic::listing("Some clusters need a look before the upgrade", by_cause(cautions));

        let stages = rollout::plan(&fleet.members, &contract.strategy.stages);
        let shortfalls = self.capacity.shortfalls(&stages, &candidates);
        let lines = listed(shortfalls.iter().map(|it| format!("{it} ({})", some_of(&it.members))));
        let advice = "Each sum adds up all the node pools of the heaviest clusters. Make room, or \
            lower max_concurrency or the pools' max surge.";
        let shortfalls = Diagnostic::listing("A stage may lack room for its surge nodes", lines)
            .map(|it| it.and(advice));
        cautions.into_iter().chain(shortfalls).chain(self.warnings).collect()
    }

    fn cautions(&self, candidate: Candidate<'_>, member: &MemberCluster) -> [Option<String>; 4] {
        let Candidate { cluster, target, touches_nodes, .. } = candidate;
        let preview = match target.map(|it| cluster.route(member.offer.as_ref(), it)) {
            Some(Route::Hops(hops)) => hops.into_iter().find(|hop| hop.lands_on.is_preview),
            _ => None,
        };
        let of_nodes = target.filter(|_| touches_nodes);
        [
            preview.map(|hop| {
                format!("AKS offers {} only as a preview, which has no support", hop.target)
            }),
            of_nodes.and_then(|_| cluster.leaping_pools()),
            of_nodes.and_then(|target| cluster.doubtful_system(target)),
            self.capacity.lock(candidate).map(|it| it.message),
        ]
    }
}

/// The warning for the auto-upgrade profiles that make the same kind of upgrade as the request.
async fn rival_profiles(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    request: &Request,
) -> Option<Diagnostic> {
    let all = Collection::children(fleet, ids::collection(ids::AUTO_UPGRADE_PROFILE));
    let client = azure.at_least(Api::of_type(ids::AUTO_UPGRADE_PROFILE));
    let profiles = client.list(&all, &azure.deadline).await.ok()?;
    let rivals = profiles.iter().filter_map(|it| {
        let channel = it["properties"]["channel"].as_str()?;
        let competes = channel.eq_ignore_ascii_case("NodeImage") == request.version.is_none();
        (competes && it["properties"]["disabled"] != true)
            .then(|| format!("{} ({channel})", it["name"]))
    });
    let rivals = Some(some_of(rivals)).filter(|it| !it.is_empty())?;
    let detail = format!(
        "These start runs of their own with no commit, by their own stages, and may take the same \
         clusters further: {rivals}. To leave that to this resource, set disabled = true on them."
    );
    Some(Diagnostic::warning("Auto-upgrade profiles compete with the upgrade", detail))
}
