//! A fleet's AKS members with their clusters, and whether they have moved since the refresh.

use std::collections::BTreeMap;

use super::record::{Hop, Record, Seen};
use crate::arm::ResourceId;
use crate::fleet::Member;
use crate::fleet::cluster::Cluster;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Run, State};
use crate::fleet::upgrade::{Blocker, Changes, Need, Request, digest};
use crate::plugin::Diagnostic;
use crate::provider::session::Azure;
use crate::provider::session::clusters::{ClusterReader, Clusters};
use crate::provider::session::errors::failed_to;
use crate::provider::session::roster::{AksMembers, Roster};

pub struct Survey {
    pub fleet: AksMembers,
    pub clusters: Clusters,
}

/// What is kept of a member from the refresh to the apply.
pub struct Mark<'a> {
    facts: &'a str,
    labels: &'a str,
    pub blocker: Option<Blocker>,
}

impl Survey {
    pub async fn of(
        azure: &Azure<'_>,
        reader: &ClusterReader,
        fleet: AksMembers,
    ) -> Result<Self, Diagnostic> {
        Ok(Self { clusters: reader.read(azure, fleet.clusters.values()).await?, fleet })
    }

    /// Asks Azure afresh. A fleet that is gone has no members.
    pub async fn read(azure: &Azure<'_>, fleet: &ResourceId) -> Result<Self, Diagnostic> {
        let roster =
            Roster::read(azure, fleet).await.map_err(failed_to("list the members of", fleet))?;
        Self::of(
            azure,
            &ClusterReader::default(),
            roster.map(|it| it.aks_members()).unwrap_or_default(),
        )
        .await
    }

    /// `None` if it cannot be read.
    pub fn cluster(&self, member: &str) -> Option<&Cluster> {
        Some(&self.clusters.get(self.fleet.clusters.get(member)?)?.as_ref().ok()?.cluster)
    }

    /// The members that are not known to be at the version, or past it.
    pub fn behind(&self, request: &Request) -> Vec<String> {
        let names = self.fleet.clusters.keys().filter(|_| request.version.is_some());
        names
            .filter(|name| Need::of(request, self.cluster(name), None).is_behind())
            .cloned()
            .collect()
    }

    pub fn marks(&self) -> BTreeMap<String, String> {
        self.fleet.members.iter().map(|member| (member.name.clone(), self.mark(member))).collect()
    }

    fn mark(&self, member: &Member) -> String {
        let cluster = self.cluster(&member.name);
        let id = self.fleet.clusters.get(&member.name).map(|id| id.to_string().to_lowercase());
        let versions = cluster.map(|it| (it.version, it.lagging_pools()));
        let facts = digest(&format!("{id:?} {:?} {versions:?}", member.group), 6);
        let blocker =
            Blocker::of(cluster).map(|it| format!(" {}", it.as_str())).unwrap_or_default();
        format!("{facts} {}{blocker}", digest(&format!("{:?}", member.labels), 4))
    }

    /// The members that have left, or whose group, cluster or version is not as the refresh found.
    pub fn moved_since<'a>(&self, seen: &'a Seen, minds_labels: bool) -> Vec<&'a String> {
        let now = self.marks();
        let has_moved = |name: &String, then: Mark<'_>| match now.get(name).map(|it| Mark::of(it)) {
            _ if then.blocker == Some(Blocker::Unreadable) => false,
            Some(now) => now.facts != then.facts || (minds_labels && now.labels != then.labels),
            None => true,
        };
        seen.members
            .iter()
            .filter(|(name, it)| has_moved(name, Mark::of(it)))
            .map(|(name, _)| name)
            .collect()
    }

    /// The members that a hop still has ahead of it, and why each of the others that the plan
    /// listed is left out of it.
    pub fn ahead<'a>(
        &self,
        record: &Record,
        hop: &Hop,
        changes: &'a Changes,
        run: Option<&Run>,
    ) -> (Vec<&'a String>, BTreeMap<String, String>) {
        let begun = run.map(Run::members).unwrap_or_default().into_iter();
        let begun: BTreeMap<_, _> = begun.map(|member| (member.name, member.state)).collect();
        let (mut ahead, mut left_out) = (Vec::new(), BTreeMap::new());
        for (name, change) in changes.iter().filter(|(_, it)| it.stage_in(hop.version).is_some()) {
            if begun.get(name).is_some_and(|state| state.has_ended() || *state == State::Running) {
                continue;
            }
            let cluster = self.cluster(name);
            let has_missed = record.hops.iter().any(|earlier| earlier.missed.contains(name));
            let missing = change
                .hop_before(hop.version)
                .filter(|it| has_missed && cluster.is_none_or(|cluster| cluster.is_behind(*it)));
            let of_hop = Request { version: hop.version, ..record.request.clone() };
            let why = match missing {
                _ if !self.fleet.clusters.contains_key(name) => "has left the fleet".to_owned(),
                Some(earlier) => format!("has not reached {earlier}"),
                None if !hop.has_started && !Need::of(&of_hop, cluster, None).is_behind() => {
                    "needs it no more".to_owned()
                }
                None => {
                    ahead.push(name);
                    continue;
                }
            };
            left_out.insert(name.clone(), why);
        }
        (ahead, left_out)
    }

    /// Why each of `members` is blocked that is. A busy one counts only if `minds_busy` says so.
    pub fn blocked(
        &self,
        members: &[&String],
        minds_busy: impl Fn(&str) -> bool,
    ) -> BTreeMap<String, String> {
        let blocker = |name: &&String| {
            let blocker = Blocker::of(self.cluster(name))
                .filter(|it| *it != Blocker::Busy || minds_busy(name))?;
            Some(((*name).clone(), blocker.as_str().to_owned()))
        };
        members.iter().filter_map(blocker).collect()
    }
}

impl<'a> Mark<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut words = text.split(' ');
        let mut next = || words.next().unwrap_or_default();
        Self { facts: next(), labels: next(), blocker: Blocker::parse(next()).ok() }
    }
}
