//! The member of a drain on its hub: tainting it, and evicting its placements.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::fates::{self, Fate, taint};
use crate::arm::{Poll, ResourceId};
use crate::fleet::Member;
use crate::fleet::lists::{listed, some_of};
use crate::hub::placements::PLACEMENTS;
use crate::hub::{Hub, HubError, HubMember, Object};
use crate::plugin::Diagnostic;
use crate::provider::session::hub::{NoAccess, connect, recent_members, recent_objects, within};
use crate::provider::session::{Azure, Session};

/// The hub judges an eviction once, so each try is a new object. They begin a second apart.
const HEAD_START: Duration = Duration::from_secs(6);

pub struct DrainedMember<'a> {
    session: &'a Session,
    azure: Azure<'a>,
    id: ResourceId,
    /// Unlike ARM, the hub minds letter case.
    pub name: String,
    hub: Hub,
}

/// By placement, what a drain is waiting for.
type Waits = BTreeMap<String, String>;

impl<'a> DrainedMember<'a> {
    pub async fn find(
        session: &'a Session,
        azure: Azure<'a>,
        id: &ResourceId,
    ) -> Result<Self, NoAccess> {
        let hub = connect(session, &azure, &id.root()).await?;
        Ok(Self { session, azure, id: id.clone(), name: id.name().to_lowercase(), hub })
    }

    pub async fn is_tainted(&self) -> Result<bool, NoAccess> {
        Ok(within(&self.azure, self.hub.taint(&self.name, &taint())).await?.is_some())
    }

    pub async fn add_taint(&self) -> Result<(), NoAccess> {
        within(&self.azure, self.hub.set_taint(&self.name, &taint(), &taint())).await
    }

    pub async fn undrain(&self) -> Result<(), NoAccess> {
        let undo = async {
            let evictions = self.hub.evictions(&self.name).await?;
            for eviction in evictions.list().await? {
                evictions.forget(&eviction.placement).await?;
            }
            self.hub.remove_taint(&self.name, &taint()).await
        };
        within(&self.azure, undo).await
    }

    /// Whether an earlier apply has stopped before its workloads were available elsewhere.
    pub async fn is_unfinished(&self) -> Result<bool, NoAccess> {
        let list = async { self.hub.evictions(&self.name).await?.list().await };
        Ok(!within(&self.azure, list).await?.is_empty())
    }

    /// From the lists that a plan shares. `draining` are the members that this plan taints.
    pub async fn recent_fates(
        &self,
        draining: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, Fate>, NoAccess> {
        let fleet = self.id.root();
        let mut members = recent_members(self.session, &self.azure, &fleet).await?.to_vec();
        for member in
            members.iter_mut().filter(|it| draining.contains(&it.name) || it.name == self.name)
        {
            member.taints.get_or_insert_default().push(taint());
        }
        let list = |kind| recent_objects(self.session, &self.azure, &fleet, kind);
        let cluster = list(PLACEMENTS.cluster).await?;
        let namespaced = unless_unserved(list(PLACEMENTS.namespaced).await)?;
        Ok(fates::of(&self.name, &Vec::from_iter(cluster.iter().chain(&*namespaced)), &members))
    }

    /// Evicts `planned`, and waits until those and any earlier ones are available elsewhere. Gives
    /// what is left on the member.
    pub async fn evict(&self, planned: &[String]) -> (BTreeMap<String, Fate>, Option<Diagnostic>) {
        let (mut poll, mut left, mut waits) =
            (Poll::after(HEAD_START), BTreeMap::new(), Waits::new());
        let why = loop {
            match self.round(planned, &mut left, &waits).await {
                Ok(none) if none.is_empty() => break None,
                Ok(now) => waits = now,
                Err(NoAccess::Hub(error)) if error.is_transient() || error.is_conflict() => {}
                Err(why) => break Some(why),
            }
            waits.iter().for_each(|(name, wait)| tracing::info!("placement {name:?} {wait}"));
            if let Err(why) = poll.pause(&self.azure.deadline).await {
                break Some(why.into());
            }
        };
        let summary = format!("The member {:?} is not drained", self.name);
        let error = match why {
            Some(why) => {
                let lines = listed(waits.iter().map(|(name, wait)| format!("{name} {wait}")));
                let error = Diagnostic::error(summary, why.prevents("drain").detail);
                Some(if waits.is_empty() { error } else { error.and(lines) })
            }
            None => {
                let kept = left.iter().filter(|(name, _)| planned.contains(name));
                let lines = listed(kept.map(|(name, fate)| format!("{name} {fate}")));
                (!lines.is_empty())
                    .then(|| Diagnostic::error(summary, "Since the plan:").and(lines))
            }
        };
        (left, error.map(|it| it.and("The member keeps its taint, and the next apply carries on.")))
    }

    /// Looks at each placement once, and asks for the evictions that are due.
    async fn round(
        &self,
        planned: &[String],
        left: &mut BTreeMap<String, Fate>,
        earlier: &Waits,
    ) -> Result<Waits, NoAccess> {
        let evictions = within(&self.azure, self.hub.evictions(&self.name)).await?;
        let asked = within(&self.azure, evictions.list()).await?;
        let mut verdicts: BTreeMap<_, _> =
            asked.into_iter().map(|it| (it.placement, it.verdict)).collect();
        let (placements, members) = self.read().await?;
        *left = fates::of(&self.name, &Vec::from_iter(&placements), &members);

        let names: BTreeSet<_> = planned.iter().chain(verdicts.keys()).cloned().collect();
        let mut waits = Waits::new();
        for name in names {
            let placement = placements
                .iter()
                .find(|it| it.name == name && it.namespace.is_none() && !it.is_deleting);
            let (fate, verdict) = (left.get(&name), verdicts.remove(&name));
            let is_due = planned.contains(&name) && fate.is_some_and(Fate::is_evicted);
            let wait = match (&verdict, fate) {
                (Some(None), _) => Some(
                    earlier
                        .get(&name)
                        .cloned()
                        .unwrap_or("waits for the hub to judge its eviction".into()),
                ),
                (Some(Some(Err(why))), _) if is_due => Some(format!("is not evicted: {why}")),
                (Some(Some(Ok(()))), Some(_)) => {
                    Some("is evicted, and the hub still picks the member".to_owned())
                }
                _ if is_due => Some("waits for the hub to judge its eviction".to_owned()),
                (Some(_), None) => placement.and_then(unavailable),
                _ => None,
            };
            match wait {
                Some(wait) => {
                    waits.insert(name.clone(), wait);
                    if is_due && verdict != Some(None) {
                        within(&self.azure, evictions.request(&name)).await?;
                    }
                }
                None if verdict.is_some() => within(&self.azure, evictions.forget(&name)).await?,
                None => {}
            }
        }
        Ok(waits)
    }

    async fn read(&self) -> Result<(Vec<Object>, Vec<Member>), NoAccess> {
        let list = |kind| {
            within(&self.azure, async move { self.hub.api(kind, None).await?.list(None).await })
        };
        let mut placements: Vec<Object> = list(PLACEMENTS.cluster).await?;
        placements.extend(unless_unserved(list(PLACEMENTS.namespaced).await)?);
        let members = within(&self.azure, self.hub.members()).await?;
        Ok((placements, members.iter().map(HubMember::to_member).collect()))
    }
}

fn unavailable(placement: &Object) -> Option<String> {
    let problem = |name: &String| match placement.progress.problems.get(name) {
        Some(problem) => format!("{name} ({problem})"),
        None => name.clone(),
    };
    let members = some_of(fates::awaited(placement)?.into_iter().map(problem));
    Some(format!(
        "is evicted, and not available on {}",
        if members.is_empty() { "any member" } else { &members }
    ))
}

/// The namespaced kinds are the newer ones.
fn unless_unserved<T: Default>(listed: Result<T, NoAccess>) -> Result<T, NoAccess> {
    match listed {
        Err(NoAccess::Hub(HubError::NotServed(_))) => Ok(T::default()),
        listed => listed,
    }
}
